//! The copies between variables and a packed buffer, worked out once and replayed.
//!
//! A halo crosses many shares, and cutting its rows at their edges takes longer than copying them.
//! So the pieces that come from one share are gathered into slabs: a block's interior is one move,
//! and so is each face and edge.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::relay::Relays;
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
    /// What is left for the runners to do.
    pub relays: Relays,
}

/// Builds an [`Exchange`] from views, each of which lies after the one before in the buffer.
pub struct ExchangeBuilder<'a> {
    variables: &'a VariableAddresses,
    exchange: Exchange,
    uses: Uses,
    /// For each tile that the slab at hand touches: its pieces, spread and packed.
    by_tile: IndexMap<u32, SlabList<2>, foldhash::fast::RandomState>,
}

/// Where a relayed slab goes.
pub struct Relayed<'a> {
    pub tile: u32,
    /// The address of the exchange's buffer.
    pub buffer: u64,
    /// The next byte of the buffer for the copy, and for pieces from other tiles.
    pub offset: &'a mut usize,
    pub inbox: &'a mut usize,
}

/// An address as an index in the arena, taken as elements of `size` bytes.
fn elements_before(address: u64, size: usize) -> usize {
    (address - ARENA_BASE) as usize / size
}

impl<'a> ExchangeBuilder<'a> {
    pub fn new(variables: &'a VariableAddresses) -> Self {
        Self {
            variables,
            exchange: Exchange::default(),
            uses: Uses::default(),
            by_tile: IndexMap::default(),
        }
    }

    /// Adds a slab that goes to the buffer's bytes from `offset` on, and moves `offset` past it.
    pub fn add(&mut self, variable: &Variable, slab: Slab, offset: &mut usize, is_written: bool) {
        self.begin_part(*offset);
        for (next, _) in self.cut(variable, slab, offset, is_written) {
            self.push(next, is_written);
        }
    }

    /// As [`add`](Self::add), for a copy that the runner of `tile` puts together. Only the pieces
    /// from other tiles are gathered, next to each other from `inbox` on, which moves past them.
    pub fn add_relayed(
        &mut self,
        variable: &Variable,
        slab: Slab,
        target: Relayed<'_>,
        is_written: bool,
    ) {
        let Relayed { tile, buffer, offset, inbox } = target;
        let size = variable.dtype.size();
        let in_arena = |slab: Slab| slab.at(elements_before(buffer, size) + slab.start);
        *inbox = inbox.next_multiple_of(size);
        self.begin_part(*inbox);
        for (piece, home) in self.cut(variable, slab, offset, is_written) {
            let (mut source, copy) = (piece.spread, in_arena(piece.packed));
            if home != Some(tile) {
                let packed = piece.spread.packed(*inbox / size);
                *inbox += packed.len() * size;
                source = in_arena(packed);
                self.push(Move { packed, ..piece }, is_written);
            }
            self.exchange.relays.add(tile, source, copy, size, is_written);
        }
    }

    /// Lets a new chunk start at this byte of the buffer, which no earlier move reaches.
    fn begin_part(&mut self, offset: usize) {
        let Exchange { moves, chunks, .. } = &mut self.exchange;
        if chunks.last().is_none_or(|chunk| offset >= chunk.first_byte + CHUNK_BYTES) {
            chunks.push(Chunk { first_move: moves.len(), first_byte: offset });
        }
    }

    fn push(&mut self, next: Move, is_written: bool) {
        let Exchange { moves, written, .. } = &mut self.exchange;
        written.extend(is_written.then_some(moves.len()));
        moves.push(next);
    }

    /// The moves that pack a slab from `offset` on. One that stays in a share comes with its tile.
    fn cut(
        &mut self,
        variable: &Variable,
        slab: Slab,
        offset: &mut usize,
        is_written: bool,
    ) -> Vec<(Move, Option<u32>)> {
        let element_size = variable.dtype.size();
        let packed = slab.packed(*offset / element_size);
        *offset += slab.len() * element_size;
        let (map, shares) = match self.variables.image(variable.id) {
            None => {
                self.uses.add(variable, is_written);
                return vec![(
                    Move { host: Some(variable.id), element_size, spread: slab, packed },
                    None,
                )];
            }
            Some(Placement::Flat(address)) => {
                let spread = slab.at(elements_before(*address, element_size) + slab.start);
                return vec![(Move { host: None, element_size, spread, packed }, None)];
            }
            Some(Placement::ByTile(map, shares)) => (map, shares),
        };
        let mut next = packed.start;
        for piece in map.pieces(slab) {
            let (home, len) = (piece.home.expect("the graph is mapped"), piece.elements.len);
            let start = elements_before(shares[home.share], element_size) + home.offset;
            let spread = Slab::new(start, &[piece.elements]);
            let packed = Slab::new(next, &[Dimension { len, stride: 1 }]);
            self.by_tile.entry(home.tile).or_default().push([spread, packed]);
            next += len;
        }
        let mut moves = Vec::new();
        for (tile, list) in self.by_tile.drain(..) {
            let each = |[spread, packed]: [Slab; 2]| {
                (Move { host: None, element_size, spread, packed }, Some(tile))
            };
            moves.extend(list.finish().into_iter().map(each));
        }
        moves
    }

    pub fn finish(mut self) -> Exchange {
        self.exchange.moves.shrink_to_fit();
        Exchange { uses: self.uses.finish(), ..self.exchange }
    }
}

impl Exchange {
    /// The memory that keeping it takes.
    pub fn size(&self) -> usize {
        size_of_val(&self.moves[..]) + size_of_val(&self.written[..]) + self.relays.size()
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
