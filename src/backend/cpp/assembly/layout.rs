//! Where assembly finds a vertex's fields and state.
//!
//! Each vertex has the tile's addresses to itself. Fields that are parts of one variable's share
//! keep their distances. Between all others is a gap, in which the checker sees a stray access.

use std::collections::BTreeMap;

use crate::backend::cpp::arena::Arena;
use crate::backend::cpp::located::Located;
use crate::backend::cpp::tracking::{Owner, StatePart};
use crate::cpp::runner::protocol::{FIELD_GAP, INTERLEAVED_BEGIN, Mapping, TILE_BEGIN, TILE_END};
use crate::diag::Result;
use crate::graph::chip_state;

/// What the widest load needs.
const ALIGN: u64 = 16;

/// What is written in the arena for a vertex that has assembly.
pub struct TileMemory {
    pub mappings: u64,
    pub mapping_count: u64,
    /// The state in the chip's layout, if the vertex is all assembly.
    pub state: Option<Mapping>,
}

/// A variable's share as far as the fields reach into it, or the copy of one field.
#[derive(Default)]
struct Block {
    /// Each field's slot, its offset in the share, and its bytes.
    fields: Vec<(usize, u64, u64)>,
    align: u64,
    is_interleaved: bool,
}

impl Block {
    fn begin(&self) -> u64 {
        let lowest = self.fields.iter().map(|&(_, offset, _)| offset).min().unwrap_or(0);
        lowest / self.align * self.align
    }

    fn size(&self) -> u64 {
        let end = self.fields.iter().map(|&(_, offset, bytes)| offset + bytes).max().unwrap_or(0);
        end - self.begin()
    }
}

/// Those that must be in interleaved memory come last.
fn blocks(vertex: Located<'_>) -> Vec<Block> {
    let (Located { launch, placed }, instance) = (vertex, vertex.instance());
    let (mut blocks, mut of_variable) = (Vec::<Block>::new(), BTreeMap::new());
    for (member, slots) in instance.class().members.iter().zip(&instance.slots) {
        for slot in slots.clone() {
            let field = placed.fields().start + slot;
            let (position, offset) = match launch.in_place(field) {
                Some((variable, offset)) => {
                    (*of_variable.entry(variable.id).or_insert(blocks.len()), offset)
                }
                None => (blocks.len(), 0),
            };
            if position == blocks.len() {
                blocks.push(Block { align: ALIGN, ..Block::default() });
            }
            let block = &mut blocks[position];
            block.fields.push((slot, offset as u64, launch.group.bytes(field) as u64));
            block.align = block.align.max(launch.group.kind(field).align as u64);
            block.is_interleaved |= member.shape.as_ref().is_some_and(|shape| shape.is_interleaved);
        }
    }
    blocks.sort_by_key(|block| block.is_interleaved);
    blocks
}

/// The tile address of each of a vertex's fields, and the first address after them all.
fn addresses(vertex: Located<'_>) -> (Vec<u64>, u64) {
    let blocks = blocks(vertex);
    let taken: u64 = blocks.iter().map(|block| block.size() + block.align).sum();
    let spare = (TILE_END - TILE_BEGIN).saturating_sub(taken) / 2;
    let gap = (spare / (blocks.len() as u64 + 1)).min(FIELD_GAP);
    let (mut addresses, mut free) = (vec![0; vertex.placed.fields().len()], TILE_BEGIN + gap);
    for block in blocks {
        if block.is_interleaved {
            free = free.max(INTERLEAVED_BEGIN + gap);
        }
        let (start, begin) = (free.next_multiple_of(block.align), block.begin());
        for &(slot, offset, _) in &block.fields {
            addresses[slot] = start + offset - begin;
        }
        free = start + block.size() + gap;
    }
    (addresses, free.next_multiple_of(ALIGN))
}

/// Sorts mappings, and joins those that go on from each other in the arena too.
fn joined(mut mappings: Vec<Mapping>) -> Vec<Mapping> {
    mappings.retain(|mapping| mapping.size > 0);
    mappings.sort_by_key(|mapping| mapping.address);
    mappings.dedup_by(|next, last| {
        let distance = next.address - last.address;
        let continues = distance <= last.size && next.host == last.host + distance;
        if continues {
            last.size = last.size.max(distance + next.size);
        }
        continues
    });
    mappings
}

impl TileMemory {
    /// `hosts` has the arena's address of each field, and `object` the parts of the C++ object.
    pub fn write(
        vertex: Located<'_>,
        hosts: &[u64],
        object: &[StatePart],
        arena: &mut Arena,
    ) -> Result<Self> {
        let (group, first) = (&vertex.launch.group, vertex.placed.fields().start);
        let (addresses, mut free) = addresses(vertex);
        let mut mappings = Vec::new();
        for (slot, (&address, &host)) in addresses.iter().zip(hosts).enumerate() {
            mappings.push(Mapping { address, size: group.bytes(first + slot) as u64, host });
        }

        let mut state = None;
        if vertex.instance().class().assembly().is_some() {
            let field = |slot: usize| (addresses[slot] as u32, group.len(first + slot));
            let mut bytes = chip_state(vertex.instance(), free as u32, field)?;
            bytes.resize(bytes.len().next_multiple_of(4), 0);
            let host = arena.allocate(bytes.len(), ALIGN as usize, 0)?;
            arena.write(host, &bytes);
            state = Some(Mapping { address: free, size: bytes.len() as u64, host });
            mappings.extend(state);
        } else {
            for part in object {
                let (address, size) = (free + part.address % ALIGN, part.size as u64);
                mappings.push(Mapping { address, size, host: part.address });
                free = (address + size + FIELD_GAP).next_multiple_of(ALIGN);
            }
        }

        let mappings = joined(mappings);
        let table = arena.allocate(size_of_val(&mappings[..]), align_of::<Mapping>(), 0)?;
        arena.write(table, &mappings);
        Ok(Self { mappings: table, mapping_count: mappings.len() as u64, state })
    }

    /// The state as the checker is told of it, if it is in the chip's layout.
    pub fn state_part(&self) -> Option<StatePart> {
        let Mapping { host, size, .. } = self.state?;
        Some(StatePart {
            owner: Owner::Object,
            address: host,
            size: size as usize,
            is_writable: true,
        })
    }
}
