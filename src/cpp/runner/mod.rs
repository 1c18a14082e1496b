//! The runner: a small C++ program that loads compiled codelets and runs them in its own process.

pub mod protocol;

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!($name))),*] };
}

/// The name and text of each of its files.
pub const SOURCES: &[(&str, &str)] =
    sources!("main.cpp", "protocol.h", "report.h", "workers.h", "checker.h", "hooks.h");
