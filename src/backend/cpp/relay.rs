//! The copies of fields that a runner makes itself, a tile at a time.
//!
//! The copies of a stencil's blocks are larger than its whole grid, so making them all before any
//! vertex runs sends the grid through memory twice more. But only what comes from other tiles must
//! be read first, since nothing else can change a tile's own memory. So the engine gathers just the
//! halos, packed, and the runner puts each tile's copies together in one buffer that stays in cache.

use std::ops::Range;

use indexmap::IndexSet;

use super::arena::{Arena, Scratch};
use crate::cpp::runner::protocol::{ARENA_BASE, Job, Relay, RelayShape};
use crate::diag::Result;
use crate::graph::Slab;

#[derive(Default)]
pub struct Relays {
    /// Those of one tile follow each other.
    relays: Vec<Relay>,
    shapes: IndexSet<RelayShape, foldhash::fast::RandomState>,
    by_tile: foldhash::HashMap<u32, Range<usize>>,
}

/// Relays that have been written to the arena.
pub struct RelayTable<'a> {
    by_tile: &'a foldhash::HashMap<u32, Range<usize>>,
    relays: u64,
    shapes: u64,
}

impl Relays {
    /// The slabs count elements of `size` bytes from the start of the arena.
    pub fn add(&mut self, tile: u32, source: Slab, copy: Slab, size: usize, is_written: bool) {
        let strides =
            |slab: Slab| slab.dimensions.map(|dimension| (dimension.stride * size) as u64);
        let (shape, _) = self.shapes.insert_full(RelayShape {
            element_size: size as u64,
            is_written: is_written.into(),
            lens: source.dimensions.map(|dimension| dimension.len as u64),
            source_strides: strides(source),
            copy_strides: strides(copy),
        });
        let [source, copy] = [source, copy].map(|slab| ARENA_BASE + (slab.start * size) as u64);
        let position = self.relays.len();
        self.by_tile.entry(tile).or_insert(position..position).end += 1;
        self.relays.push(Relay { source, copy, shape: shape as u64 });
    }

    pub fn size(&self) -> usize {
        size_of_val(&self.relays[..]) + self.shapes.len() * size_of::<RelayShape>()
    }

    pub fn write(&self, scratch: &mut Scratch, arena: &mut Arena) -> Result<RelayTable<'_>> {
        let relays = scratch.reserve(self.size(), arena)?;
        let shapes = relays + size_of_val(&self.relays[..]) as u64;
        arena.write(relays, &self.relays);
        arena.write(shapes, &Vec::from_iter(self.shapes.iter().copied()));
        Ok(RelayTable { by_tile: &self.by_tile, relays, shapes })
    }
}

impl RelayTable<'_> {
    /// Gives a job the relays of its tile.
    pub fn fill_in(&self, job: Job) -> Job {
        let own = self.by_tile.get(&(job.tile as u32)).cloned().unwrap_or_default();
        let relays = self.relays + (own.start * size_of::<Relay>()) as u64;
        Job { relays, relay_count: own.len() as u64, shapes: self.shapes, ..job }
    }
}
