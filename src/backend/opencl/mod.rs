//! The OpenCL back end.

mod batch;
mod cache;
mod compiler;
mod device;
mod error;
mod executor;
mod forecast;
mod mirror;
mod moves;
mod queue;
mod script;

pub use device::{Device, DeviceKind};
pub use executor::OpenCl;
pub use forecast::Forecast;
