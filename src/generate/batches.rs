//! Computes a random tensor a batch of tiles at a time.

use std::ops::Range;

use super::tensor::RandomTensor;
use crate::backend::Backend;
use crate::check::Findings;
use crate::diag::{Diagnostic, Result};
use crate::engine::{Engine, Options};
use crate::graph::Region;
use crate::program::registry::Context;
use crate::tensor::{Array, Buffer};

/// A batch holds about this much. A GPU needs more to be worth its transfers, and a batch in the
/// caller's memory can have more at no cost.
const BATCH_BYTES: usize = 16 << 20;
const LARGE_BATCH_BYTES: usize = 256 << 20;
/// Even a tile with little data costs the memory of its vertices and generators.
const LEAST_TILE_BYTES: usize = 4096;

/// What some consecutive tiles hold of a [`RandomTensor`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch {
    /// The tiles, and the flat indices that each holds of the whole tensor.
    pub regions: Vec<Region>,
    /// Those elements, in one dimension.
    pub values: Array,
    /// The warnings that no earlier batch had.
    pub warnings: Vec<Diagnostic>,
}

impl Batch {
    /// Each region, with the bytes of its elements.
    pub fn shares(&self) -> impl Iterator<Item = (&Region, &[u8])> {
        let (mut bytes, size) = (self.values.bytes(), self.values.dtype().size());
        self.regions.iter().map_while(move |region| {
            Some((region, bytes.split_off(..region.elements.len() * size)?))
        })
    }
}

/// The iterator of [`RandomTensor::batches`]. It ends after an error.
pub struct Batches<'a> {
    tensor: &'a RandomTensor,
    options: Options,
    /// The tiles to come; `None` after the last batch.
    tiles: Option<Range<u32>>,
    context: Context,
    findings: Findings,
}

impl RandomTensor {
    /// Computes these tiles, in batches of some megabytes. There is always at least one batch, so
    /// that the parameters are checked.
    pub fn batches(&self, tiles: Range<u32>, options: &Options) -> Batches<'_> {
        let end = tiles.end.min(self.tiles_used());
        Batches {
            tensor: self,
            options: options.clone(),
            tiles: Some(tiles.start.min(end)..end),
            context: Context::default(),
            findings: Findings::default(),
        }
    }
}

impl Batches<'_> {
    /// Computes the next batch in the caller's memory, with no copy. `buffer_for` gets the batch's
    /// flat indices, and gives room for exactly those, which starts on a multiple of 8 bytes. The
    /// batch's values hold that buffer. A dropout whose request has no input reads what it holds.
    pub fn next_in(
        &mut self,
        buffer_for: impl FnOnce(Range<usize>) -> Buffer,
    ) -> Option<Result<Batch>> {
        self.advance(LARGE_BATCH_BYTES, |elements| Some(buffer_for(elements)))
    }

    fn advance(
        &mut self,
        budget: usize,
        buffer_for: impl FnOnce(Range<usize>) -> Option<Buffer>,
    ) -> Option<Result<Batch>> {
        let tiles = self.tiles.take()?;
        let tile_bytes = self.tensor.largest_share * self.tensor.dtype().size();
        let count = (budget / tile_bytes.max(LEAST_TILE_BYTES)).next_multiple_of(4) as u32;
        let end = tiles.end.min(tiles.start + count);
        let buffer = buffer_for(self.tensor.elements(tiles.start..end));
        let batch = self.compute(tiles.start..end, buffer);
        if batch.is_ok() && end < tiles.end {
            self.tiles = Some(end..tiles.end);
        }
        Some(batch)
    }

    fn compute(&mut self, tiles: Range<u32>, buffer: Option<Buffer>) -> Result<Batch> {
        let (graph, out) = self.tensor.graph(tiles.clone(), buffer, &mut self.context)?;
        let mut engine = Engine::with_options(graph, self.options.clone())?;
        engine.run()?;
        let values = engine.read(&out)?;
        let earlier = self.findings.list().len();
        for mut finding in engine.findings().iter().cloned() {
            // The user wrote no steps, so their numbers would mean nothing.
            finding.place.step = None;
            self.findings.add(finding);
        }
        let warnings = self.findings.list()[earlier..].to_vec();
        Ok(Batch { regions: self.tensor.regions(tiles).collect(), values, warnings })
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_gpu = self.options.backend == Backend::OpenCl;
        self.advance(if is_gpu { LARGE_BATCH_BYTES } else { BATCH_BYTES }, |_| None)
    }
}
