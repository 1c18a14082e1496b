//! Values on the host, together with the tiles and workers that they belong to.

use std::num::NonZeroUsize;
use std::sync::Arc;

use tilesim_codelets::poprand::Profile;

use super::origin::{WorkerSplit, Writers};
use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::engine::Engine;
use crate::graph::{Mapping, Part, Role, Tensor};
use crate::limits;
use crate::target::Target;
use crate::tensor::Array;

/// An array with a name and a tile for each element, and with its worker where that is known.
#[derive(Clone, Debug)]
pub struct MappedArray {
    pub(super) name: String,
    /// Whether the name is a tensor's, which an index can follow, and not a file's.
    pub(super) is_tensor: bool,
    pub(super) values: Array,
    pub(super) parts: Vec<Part>,
    pub(super) split: Option<WorkerSplit>,
    /// A flag for each element, if some were never written.
    pub(super) written: Option<Arc<[bool]>>,
}

impl MappedArray {
    /// The values of a tensor, on its tiles. Those of a stream, which is on none, count as tile 0's.
    pub fn of_tensor(name: &str, values: Array, tensor: &Tensor) -> Result<Self> {
        let (name, values) = (name.to_owned(), values.reshape(tensor.shape())?);
        let mut parts = tensor.parts();
        if parts.iter().map(Part::len).sum::<usize>() < tensor.len() {
            parts = vec![Part { tile: 0, ranges: std::iter::once(0..tensor.len()).collect() }];
        }
        Ok(Self { name, is_tensor: true, values, parts, split: None, written: None })
    }

    /// The same, with what an engine knows of them: which were never written, and which worker
    /// wrote each, if built-in steps alone wrote the tensor.
    pub fn of_run(name: &str, values: Array, tensor: &Tensor, engine: &Engine) -> Result<Self> {
        engine.graph().check_access(&tensor.layout, Role::Input)?;
        let (array, writers) =
            (Self::of_tensor(name, values, tensor)?, Writers::of(engine, tensor));
        Ok(Self { split: writers.split(), written: writers.written(), ..array })
    }

    /// Values from elsewhere, mapped linearly over a target's tiles. Their workers are taken to be
    /// those of the profile's generators: in the hardware profile they take 8 bytes at a time in
    /// turn, and in the others worker 0 takes all.
    pub fn linear(name: &str, values: Array, target: Target, profile: Profile) -> Result<Self> {
        let regions = Mapping::default().regions(values.dtype(), values.len(), target.tiles())?;
        let parts = regions
            .into_iter()
            .map(|region| Part { tile: region.tile, ranges: vec![region.elements] })
            .collect();
        let split = Some(WorkerSplit::of(profile, values.dtype()));
        Ok(Self { name: name.to_owned(), is_tensor: false, values, parts, split, written: None })
    }

    /// Has the workers take this many elements at a time, in turn.
    #[must_use]
    pub fn with_grain(self, elements: NonZeroUsize) -> Self {
        Self { split: Some(WorkerSplit::Grains(elements.get())), ..self }
    }

    pub(super) fn is_written(&self, index: usize) -> bool {
        self.written.as_ref().is_none_or(|written| written[index])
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
