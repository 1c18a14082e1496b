//! The mapping of stencils: a grid of blocks, one to a tile.

use super::tile_map::{Region, TileMap};
use crate::diag::{Result, refuse};
use crate::limits;

/// Cuts each dimension into near-equal parts. The blocks go to tiles in row-major order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blocks {
    counts: Vec<usize>,
    border: usize,
}

impl Blocks {
    /// The number of parts of each dimension, from the first. Later dimensions stay whole.
    pub fn new(counts: &[usize]) -> Self {
        Self { counts: counts.to_vec(), border: 0 }
    }

    /// Leaves this many elements at both ends of each listed dimension out of the cut, and gives
    /// them to the blocks beside them. The interior of a grid with a fixed boundary is then shared
    /// evenly.
    pub fn border(self, border: usize) -> Self {
        Self { border, ..self }
    }

    /// Where the parts of each listed dimension begin, and where its last ends.
    fn edges(&self, shape: &[usize], tiles: usize) -> Result<Vec<Vec<usize>>> {
        let Self { counts, border } = self;
        if counts.len() > shape.len() {
            refuse!("{counts:?} has more dimensions than shape {shape:?}");
        }
        let blocks = counts.iter().fold(1usize, |blocks, &count| blocks.saturating_mul(count));
        if blocks > tiles {
            refuse!(
                "{counts:?} makes {blocks} blocks, but there are {tiles} tiles; use fewer blocks, or a larger target"
            );
        }
        let mut all = Vec::new();
        for (axis, (&count, &len)) in counts.iter().zip(shape).enumerate() {
            let inside = len.saturating_sub(border.saturating_mul(2));
            if !(1..=inside).contains(&count) {
                let place = if *border > 0 { " inside its border" } else { "" };
                refuse!(
                    "dimension {axis} has {inside} elements{place}, so it cannot have {count} parts"
                );
            }
            let inner = (1..count).map(|part| border + part * inside / count);
            all.push([0].into_iter().chain(inner).chain([len]).collect());
        }
        Ok(all)
    }

    /// The elements of the first block, which is found without listing any region.
    pub(crate) fn first_len(&self, shape: &[usize], tiles: usize) -> Result<usize> {
        let edges = self.edges(shape, tiles)?;
        Ok(edges.iter().map(|edges| edges[1]).chain(shape[edges.len()..].iter().copied()).product())
    }

    pub(super) fn tile_map(&self, shape: &[usize], tiles: std::ops::Range<u32>) -> Result<TileMap> {
        let edges = self.edges(shape, tiles.len())?;
        // A line runs along the last dimension that is cut, and has a region in each of its parts.
        let Some(axis) = edges.iter().rposition(|edges| edges.len() > 2) else {
            let len = shape.iter().product();
            return Ok(TileMap::new(len, [Region::new(tiles.start, 0..len)]));
        };
        let inner: usize = shape[axis + 1..].iter().product();
        let first_block = |mut line: usize| {
            let (mut block, mut stride) = (0, self.counts[axis]);
            for outer in (0..axis).rev() {
                let index = line % shape[outer];
                block += (edges[outer].partition_point(|&edge| edge <= index) - 1) * stride;
                line /= shape[outer];
                stride *= self.counts[outer];
            }
            tiles.start + block as u32
        };
        let lines = if inner == 0 { 0 } else { shape[..axis].iter().product() };
        if lines * self.counts[axis] > limits::BLOCK_REGIONS {
            refuse!(
                "the blocks have {} rows in all, past the limit of {}; cut dimension {axis} into fewer parts",
                lines * self.counts[axis],
                limits::BLOCK_REGIONS
            );
        }
        let regions = (0..lines).flat_map(|line| {
            let start = line * shape[axis];
            (first_block(line)..).zip(edges[axis].array_windows()).map(
                move |(tile, [begin, end])| {
                    Region::new(tile, (start + begin) * inner..(start + end) * inner)
                },
            )
        });
        Ok(TileMap::new(shape.iter().product(), regions))
    }
}
