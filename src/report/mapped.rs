//! Values on the host, together with the tiles and workers that they belong to.

use std::num::NonZeroUsize;

use tilesim_codelets::num::DType;
use tilesim_codelets::poprand::Profile;
use tilesim_codelets::vertex::WORKERS;

use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::graph::{Mapping, Part, Tensor};
use crate::limits;
use crate::target::Target;
use crate::tensor::Array;

/// How the workers of a tile share its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkerSplit {
    /// In turn, this many elements at a time, as in the built-in codelets.
    Grains(usize),
    /// This worker takes them all, as worker 0 does in the vendor's host model.
    One(usize),
}

impl WorkerSplit {
    /// How the generators of `profile` share out elements of this type.
    pub fn of(profile: Profile, dtype: DType) -> Self {
        if profile == Profile::Hardware { Self::Grains(dtype.grain()) } else { Self::One(0) }
    }

    /// The worker of the element at `offset` in a tile's share.
    pub fn worker(self, offset: usize) -> usize {
        match self {
            Self::Grains(grain) => offset / grain % WORKERS,
            Self::One(worker) => worker,
        }
    }
}

/// An array with a name, and a tile and a worker for each element.
///
/// Values do not record who wrote them, so the workers are those of the profile's generators: in
/// the hardware profile they take 8 bytes at a time in turn, and in the others worker 0 takes all.
#[derive(Clone, Debug)]
pub struct MappedArray {
    pub(super) name: String,
    /// Whether the name is a tensor's, which an index can follow, and not a file's.
    pub(super) is_tensor: bool,
    pub(super) values: Array,
    pub(super) parts: Vec<Part>,
    pub(super) split: WorkerSplit,
}

impl MappedArray {
    /// The values of a tensor, on its tiles.
    pub fn of_tensor(name: &str, values: Array, tensor: &Tensor, profile: Profile) -> Result<Self> {
        let (values, split) =
            (values.reshape(tensor.shape())?, WorkerSplit::of(profile, values.dtype()));
        Ok(Self { name: name.to_owned(), is_tensor: true, values, parts: tensor.parts(), split })
    }

    /// Values from elsewhere, mapped linearly over a target's tiles.
    pub fn linear(name: &str, values: Array, target: Target, profile: Profile) -> Result<Self> {
        let regions = Mapping::default().regions(values.dtype(), values.len(), target.tiles())?;
        let parts = regions
            .into_iter()
            .map(|region| Part { tile: region.tile, ranges: vec![region.elements] })
            .collect();
        let split = WorkerSplit::of(profile, values.dtype());
        Ok(Self { name: name.to_owned(), is_tensor: false, values, parts, split })
    }

    /// Has the workers take this many elements at a time, in turn.
    #[must_use]
    pub fn with_grain(self, elements: NonZeroUsize) -> Self {
        Self { split: WorkerSplit::Grains(elements.get()), ..self }
    }
}

/// Refuses a view that is too large to list, compare or record. A broadcast can be far larger than
/// all that the graph holds, and those uses need it whole in memory.
pub fn check_size(graph: &Graph, view: &Tensor) -> Result<()> {
    let bytes = (view.len() * view.dtype().size()) as u64;
    if bytes > limits::REPEATING_VIEW_BYTES && bytes > graph.peak_memory().iter().sum() {
        refuse!(
            "this view repeats elements to fill {bytes} bytes, past the limit of {} MiB; name a \
             slice of it, or the tensor that it repeats",
            limits::REPEATING_VIEW_BYTES >> 20
        );
    }
    Ok(())
}
