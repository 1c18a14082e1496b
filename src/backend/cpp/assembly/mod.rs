//! What the runners' interpreter of tile assembly is given, and what it gives back.

mod counting;
mod encoding;
mod images;
mod layout;
mod trace;

pub use counting::count;
pub use images::{Images, Position};
pub use layout::TileMemory;
pub use trace::{Trace, register_name, trace_line};
