//! Runs C++ vertices in runner processes, on memory that they share with the engine.

mod arena;
mod assembly;
mod checking;
mod counting;
mod debugger;
mod exchange;
mod executor;
mod kept;
mod libraries;
mod located;
mod pool;
mod prepared;
mod printing;
mod process;
mod records;
mod relay;
mod tracking;
mod variables;
mod warnings;
mod wording;

pub use assembly::Trace;
pub use debugger::Debugger;
pub use executor::Cpp;
pub use pool::Settings;
