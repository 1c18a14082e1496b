//! The back ends, and the one seam between them and the engine.

mod cancel;
pub mod cpp;
pub mod cpu;
mod executor;
pub mod opencl;
mod paths;
mod threads;

pub use cancel::CancelHandle;
pub use executor::{Executor, StepContext, StepRecord, stretches};
pub use paths::{Backend, Paths};
pub use threads::Threads;
