//! Runs C++ vertices in runner processes, on memory that they share with the engine.

#![allow(unsafe_code, reason = "shared memory and signals, at the border with the runner")]

mod arena;
mod exchange;
mod executor;
mod libraries;
mod prepared;
mod process;
mod records;
mod tracking;
mod variables;
mod warnings;
mod wording;

pub use executor::Cpp;
