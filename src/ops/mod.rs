//! The built-in operations. Each is a typed function that turns its arguments into vertices.

pub(crate) mod cast;
mod destination;
pub mod math;
pub mod poprand;
pub mod portable;
mod staging;

pub use destination::Destination;
