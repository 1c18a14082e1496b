//! The vertex model: what a codelet implements, and what it sees while it runs.

mod fault;
mod field;
mod kernel;
mod tile;
mod worker;

pub use fault::{Fault, FaultKind};
pub use field::{Field, Handle, InOut, Input, Output, Readable, Writable};
pub use kernel::{Feature, Kernel, KernelCode};
pub use tile::{Buffer, Copies, Memory, Tile};
pub use worker::{Worker, run_workers};

use crate::num::FloatMode;
use crate::simd::SimdLevel;

/// Workers on a tile.
pub const WORKERS: usize = 6;

/// Which of a tile's workers run a vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Workers {
    /// One, like Poplar's `Vertex`. A tile's vertices take the workers in turn.
    One,
    /// All six, like Poplar's `MultiVertex`.
    All,
}

/// What a fast path did with its vertices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// Memory and generators are as [`Vertex::compute`] would have left them.
    Done,
    /// Nothing was changed, for this reason.
    Declined(&'static str),
}

/// A codelet: one piece of work on one tile.
///
/// The value holds the vertex's parameters and the handles of its fields. State that must last
/// between runs belongs in a tensor, connected as an [`InOut`].
pub trait Vertex: Send + Sync + Sized + 'static {
    /// What one worker does. This defines the vertex: every faster path must agree with it.
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault>;

    /// Which workers run [`compute`](Self::compute); all six unless overridden.
    fn workers(&self) -> Workers {
        Workers::All
    }

    /// The name in findings and reports; that of the type unless overridden.
    fn name(&self) -> String {
        let path = std::any::type_name::<Self>();
        let before_generics = path.split('<').next().unwrap_or(path);
        path[before_generics.rfind(':').map_or(0, |colon| colon + 1)..].to_owned()
    }

    /// An estimate of the instructions that the busiest worker issues, for reports. Without one,
    /// tilesim counts an instruction for each 8 bytes of the fields.
    fn instructions(&self) -> Option<u64> {
        None
    }

    /// Runs whole vertices of several tiles at once, which lets them share SIMD lanes.
    ///
    /// It must leave the memory and generators that `compute` would, or decline with both as they
    /// were. It is not called when a floating-point trap is on.
    fn batch(_group: &mut [(&Self, Tile<'_>)], _level: SimdLevel) -> Outcome {
        Outcome::Declined("the vertex has no SIMD form")
    }

    /// The OpenCL form of this vertex under `mode`, or the reason that it has none.
    ///
    /// The kernel must leave the memory and generators that `compute` would. It is not asked for
    /// when a floating-point trap is on.
    fn kernel(&self, _mode: FloatMode) -> Result<Kernel, &'static str> {
        Err("the vertex has no OpenCL kernel")
    }
}
