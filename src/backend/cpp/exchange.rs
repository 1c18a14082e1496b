//! The copies between variables and a packed buffer, worked out once and replayed.
//!
//! A halo crosses many shares, and cutting its rows at their edges takes longer than copying them.
//! So the pieces that come from one share are gathered into slabs: a block's interior is one move,
//! and so is each face and edge.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::variables::{Placement, VariableAddresses};
use crate::cpp::runner::protocol::ARENA_BASE;
use crate::diag::Result;
use crate::graph::{Dimension, Slab, SlabList, Use, Uses, Variable};
use crate::memory::{Memory, copy_slab};

/// Bytes that one thread gathers at a time.
const CHUNK_BYTES: usize = 1 << 18;

struct Move {
    /// The variable whose host buffer `spread` is in. Without one, it is in the arena.
    host: Option<usize>,
    element_size: usize,
    spread: Slab,
    packed: Slab,
}

/// Consecutive moves, which fill a part of the buffer that no other move touches.
#[derive(Clone, Copy)]
struct Chunk {
    first_move: usize,
    first_byte: usize,
}

#[derive(Default)]
pub struct Exchange {
    moves: Vec<Move>,
    /// The positions of the moves that also go back.
    written: Vec<usize>,
    chunks: Vec<Chunk>,
    /// The variables that are on the host.
    pub uses: Vec<Use>,
}

/// Builds an [`Exchange`] from views, each of which lies after the one before in the buffer.
pub struct ExchangeBuilder<'a> {
    variables: &'a VariableAddresses,
    exchange: Exchange,
    uses: Uses,
    /// For each share that the slab at hand touches: its pieces, spread and packed.
    by_share: IndexMap<usize, SlabList<2>, foldhash::fast::RandomState>,
}

impl<'a> ExchangeBuilder<'a> {
    pub fn new(variables: &'a VariableAddresses) -> Self {
        Self {
            variables,
            exchange: Exchange::default(),
            uses: Uses::default(),
            by_share: IndexMap::default(),
        }
    }

    /// Adds a slab that goes to the buffer's bytes from `offset` on, and moves `offset` past it.
    pub fn add(&mut self, variable: &Variable, slab: Slab, offset: &mut usize, is_written: bool) {
        let Exchange { moves, written, chunks, .. } = &mut self.exchange;
        if chunks.last().is_none_or(|chunk| *offset >= chunk.first_byte + CHUNK_BYTES) {
            chunks.push(Chunk { first_move: moves.len(), first_byte: *offset });
        }
        let (element_size, first_move) = (variable.dtype.size(), moves.len());
        let in_arena = |address: u64| (address - ARENA_BASE) as usize / element_size;
        let packed = slab.packed(*offset / element_size);
        *offset += slab.len() * element_size;
        match self.variables.image(variable.id) {
            None => {
                self.uses.add(variable, is_written);
                moves.push(Move { host: Some(variable.id), element_size, spread: slab, packed });
            }
            Some(Placement::Flat(address)) => {
                let spread = slab.at(in_arena(*address) + slab.start);
                moves.push(Move { host: None, element_size, spread, packed });
            }
            Some(Placement::ByTile(map, shares)) => {
                let mut next = packed.start;
                for piece in map.pieces(slab) {
                    let (home, len) =
                        (piece.home.expect("the graph is mapped"), piece.elements.len);
                    let spread =
                        Slab::new(in_arena(shares[home.share]) + home.offset, &[piece.elements]);
                    let packed = Slab::new(next, &[Dimension { len, stride: 1 }]);
                    self.by_share.entry(home.share).or_default().push([spread, packed]);
                    next += len;
                }
                for [spread, packed] in self.by_share.drain(..).flat_map(|(_, list)| list.finish())
                {
                    moves.push(Move { host: None, element_size, spread, packed });
                }
            }
        }
        if is_written {
            written.extend(first_move..moves.len());
        }
    }

    pub fn finish(mut self) -> Exchange {
        self.exchange.moves.shrink_to_fit();
        Exchange { uses: self.uses.finish(), ..self.exchange }
    }
}

impl Exchange {
    /// The memory that keeping it takes.
    pub fn size(&self) -> usize {
        size_of_val(&self.moves[..]) + size_of_val(&self.written[..])
    }

    pub fn is_worth_threads(&self) -> bool {
        self.chunks.len() > 2
    }

    /// Fills `buffer`. `arena` is the start of the arena, with all the images.
    pub fn gather(&self, memory: &Memory, arena: &[u8], mut buffer: &mut [u8], threads: usize) {
        let (mut parts, mut moves) = (Vec::new(), self.moves.as_slice());
        for chunk in self.chunks.iter().rev() {
            let part = buffer.split_off_mut(chunk.first_byte..).expect("the buffer holds all");
            parts.push((
                moves.split_off(chunk.first_move..).expect("chunks are in order"),
                chunk.first_byte,
                part,
            ));
        }
        let fill = |(moves, first_byte, part): (&[Move], usize, &mut [u8])| {
            for Move { host, element_size, spread, packed } in moves {
                let from = host.map_or(arena, |variable| memory.bytes(variable));
                let skipped = packed.start * element_size - first_byte;
                copy_slab(from, *spread, &mut part[skipped..], packed.at(0), *element_size);
            }
        };
        if threads == 1 {
            parts.into_iter().rev().for_each(fill);
        } else {
            parts.into_par_iter().for_each(fill);
        }
    }

    /// Copies the written views back from `buffer`.
    pub fn scatter(&self, memory: &mut Memory, arena: &mut [u8], buffer: &[u8]) -> Result<()> {
        for Move { host, element_size, spread, packed } in
            self.written.iter().map(|&at| &self.moves[at])
        {
            let to = match host {
                Some(variable) => memory.storage_mut(*variable)?,
                None => &mut *arena,
            };
            copy_slab(buffer, *packed, to, *spread, *element_size);
        }
        Ok(())
    }
}
