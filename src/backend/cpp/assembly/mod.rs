//! What the runners' interpreter of tile assembly is given, and what it gives back.

mod encoding;
mod images;
mod layout;
mod trace;

pub use images::{Images, Position};
pub use layout::TileMemory;
pub use trace::{Trace, changes, register_name};
