//! The runner: a small C++ program that loads compiled codelets and runs them in its own process.

pub mod protocol;

macro_rules! sources {
    ($($name:literal),* $(,)?) => {
        &[("protocol.h", protocol::HEADER), $(($name, include_str!($name))),*]
    };
}

/// The name and text of each of its files. A file includes only those before it.
pub const SOURCES: &[(&str, &str)] = sources!(
    "state.h",
    "report.h",
    "traps.h",
    "memory.h",
    "libraries.h",
    "findings.h",
    "windows.h",
    "suspects.h",
    "races.h",
    "strays.h",
    "stacks.h",
    "checker.h",
    "kept.h",
    "debugger.h",
    "tiles.h",
    "workers.h",
    "calls.h",
    "hooks.h",
    "atomics.h",
    "faults.h",
    "relays.h",
    "assembly/context.h",
    "assembly/space.h",
    "assembly/marks.h",
    "assembly/primed.h",
    "assembly/tracked.h",
    "assembly/access.h",
    "assembly/transfers.h",
    "assembly/control.h",
    "assembly/csrs.h",
    "assembly/mnemonics.h",
    "assembly/code.h",
    "assembly/counts.h",
    "assembly/issue.h",
    "assembly/vertex.h",
    "assembly/statement.h",
    "interpreter.h",
    "main.cpp",
);
