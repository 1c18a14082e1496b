//! Where things lie in each tile's memory. From the lowest address on, a tile holds its globals and
//! vertex state, its shares of the lasting variables, the running step's temporaries, and the
//! running compute set's copies. Its workers' stacks have what is left above the highest of those.
//!
//! The order is ours, since Poplar's is not public. What follows from it is only what a chip
//! promises: distinct memory has distinct addresses, aligned as the fields ask.

use std::sync::Arc;

use super::statics::static_bytes;
use crate::graph::{Description, Kind, Variable};

/// The widest alignment that an ordinary load or store needs.
pub const WIDEST_ACCESS: usize = 8;

pub struct Addresses {
    first_tile: u32,
    /// For each variable, the alignment of its shares.
    aligns: Vec<usize>,
    /// For each lasting variable, the address of each share.
    shares: Vec<Vec<usize>>,
    /// For each tile, the end of its last share.
    ends: Vec<usize>,
}

/// The addresses while one step runs.
#[derive(Clone, Copy)]
pub struct StepAddresses<'a> {
    lasting: &'a Addresses,
    scratch: &'a [Arc<Variable>],
}

impl Addresses {
    /// `aligns` has, for each variable, the most that a field asks of it in place.
    pub fn new(graph: &Description, aligns: Vec<usize>) -> Self {
        let first_tile = graph.tiles.start;
        let first_address = graph.target.chip().facts().first_address;
        let mut ends: Vec<_> =
            static_bytes(graph).iter().map(|bytes| first_address + bytes).collect();
        let mut shares = vec![Vec::new(); graph.variables.len()];
        for variable in graph.variables.iter().filter(|variable| variable.kind != Kind::Scratch) {
            let place = |(tile, bytes): (u32, u64)| {
                let end = &mut ends[(tile - first_tile) as usize];
                let address = end.next_multiple_of(aligns[variable.id]);
                *end = address + bytes as usize;
                address
            };
            shares[variable.id] = variable.bytes_by_tile().map(place).collect();
        }
        Self { first_tile, aligns, shares, ends }
    }

    /// During a step with these temporaries.
    pub fn during<'a>(&'a self, scratch: &'a [Arc<Variable>]) -> StepAddresses<'a> {
        StepAddresses { lasting: self, scratch }
    }
}

impl StepAddresses<'_> {
    /// The address of a variable's share on a tile that has one.
    pub fn share(self, variable: &Variable, tile: u32) -> usize {
        let share = variable.tile_map().share_on(tile);
        match share.and_then(|share| self.lasting.shares[variable.id].get(share)) {
            Some(&address) => address,
            None => {
                let below = self.scratch.iter().take_while(|other| other.id != variable.id).count();
                self.end_of(below, tile).next_multiple_of(self.lasting.aligns[variable.id])
            }
        }
    }

    /// The end of a tile's shares and temporaries.
    pub fn end(self, tile: u32) -> usize {
        self.end_of(self.scratch.len(), tile)
    }

    /// Where a tile's copies of fields start.
    pub fn copies(self, tile: u32, align: usize) -> usize {
        self.end(tile).next_multiple_of(align)
    }

    /// The end of the lasting shares and of this many temporaries.
    fn end_of(self, temporaries: usize, tile: u32) -> usize {
        let Addresses { first_tile, aligns, ends, .. } = self.lasting;
        let mut end = ends[(tile - first_tile) as usize];
        for variable in &self.scratch[..temporaries] {
            end = end.next_multiple_of(aligns[variable.id]) + variable.bytes_on(tile) as usize;
        }
        end
    }
}
