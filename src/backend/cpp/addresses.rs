//! Where a variable lies while C++ vertices use it in place. Its address there never changes.
//!
//! Usually the engine's own buffer is moved into the arena, and nothing is ever copied. Where that
//! buffer would not give a field the chip's alignment or contiguity, the arena holds an image of
//! the variable as the tiles would, which is copied in and out around each compute set.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::arena::{Arena, PAGE};
use crate::diag::Result;
use crate::graph::{Layout, Variable};
use crate::memory::Memory;
use crate::plan::{Connection, Site};
use crate::tensor::Storage;

/// The widest alignment that an ordinary load or store needs.
const WIDEST_ACCESS: usize = 8;
const GAP: usize = 16 * PAGE;

enum Home {
    Shared {
        address: u64,
    },
    /// The address of each tile's share.
    Image {
        shares: HashMap<u32, u64>,
    },
}

#[derive(Default)]
pub struct VariableAddresses(BTreeMap<usize, (Arc<Variable>, Home)>);

/// Where a field that is used in place starts in the engine's buffer, if that will serve.
fn buffer_offset(field: &Connection) -> Option<usize> {
    let Layout::Span { start, .. } = field.layout else { return None };
    let (offset, align) = (start * field.dtype.size(), field.align.max(WIDEST_ACCESS));
    (align <= PAGE && offset % align == field.address() % align).then_some(offset)
}

impl VariableAddresses {
    /// `fields` are those of every C++ vertex of the program.
    pub fn new<'a>(
        variables: &[Arc<Variable>],
        fields: impl Iterator<Item = &'a Connection>,
        arena: &mut Arena,
    ) -> Result<Self> {
        let mut needs = BTreeMap::<usize, (bool, usize)>::new();
        for field in fields {
            if let Site::InPlace { variable, .. } = field.site {
                let (needs_image, align) = needs.entry(variable).or_insert((false, 16));
                *needs_image |= buffer_offset(field).is_none();
                *align = field.align.max(*align);
            }
        }
        let mut homes = Self::default();
        for (id, (needs_image, align)) in needs {
            let variable = &variables[id];
            let home = if needs_image {
                let mut sizes = BTreeMap::<u32, usize>::new();
                variable
                    .bytes_by_tile()
                    .for_each(|(tile, bytes)| *sizes.entry(tile).or_default() += bytes as usize);
                arena.allocate(0, 1, GAP)?;
                let shares = sizes
                    .into_iter()
                    .map(|(tile, size)| Ok((tile, arena.allocate(size, align, 32)?)));
                let shares = shares.collect::<Result<_>>()?;
                arena.allocate(0, 1, GAP)?;
                Home::Image { shares }
            } else {
                Home::Shared {
                    address: arena.allocate(variable.len() * variable.dtype.size(), PAGE, GAP)?,
                }
            };
            homes.0.insert(id, (variable.clone(), home));
        }
        Ok(homes)
    }

    pub fn variables(&self) -> impl Iterator<Item = Arc<Variable>> {
        self.0.values().map(|(variable, _)| variable.clone())
    }

    /// The address of a field of a vertex on `tile`, if it is used in place.
    pub fn address(&self, field: &Connection, tile: u32) -> Option<u64> {
        let Site::InPlace { variable, address: offset } = field.site else { return None };
        Some(match &self.0[&variable].1 {
            Home::Shared { address } => address + buffer_offset(field)? as u64,
            Home::Image { shares } => shares[&tile] + offset as u64,
        })
    }

    /// Brings every home up to date: a codelet may have kept a pointer into any of them.
    pub fn enter(&self, arena: &mut Arena, memory: &mut Memory) -> Result<()> {
        for (&id, (variable, home)) in &self.0 {
            match home {
                Home::Shared { .. } if memory.storage(id).is_shared() => {}
                Home::Shared { address } => {
                    let mut map = arena.lend(*address, memory.bytes(id).len())?;
                    map.copy_from_slice(memory.bytes(id));
                    memory.replace(id, Storage::Shared(map));
                }
                Home::Image { shares } => {
                    for (bytes, address) in pieces(variable, shares) {
                        arena
                            .bytes_mut(address, bytes.len())
                            .copy_from_slice(&memory.bytes(id)[bytes]);
                    }
                }
            }
        }
        Ok(())
    }

    /// Copies the images back.
    pub fn leave(&self, arena: &Arena, memory: &mut Memory) -> Result<()> {
        for (&id, (variable, home)) in &self.0 {
            let Home::Image { shares } = home else { continue };
            let buffer = memory.storage_mut(id)?;
            for (bytes, address) in pieces(variable, shares) {
                buffer[bytes.clone()].copy_from_slice(arena.bytes(address, bytes.len()));
            }
        }
        Ok(())
    }
}

/// Each region's bytes in the engine's buffer, and its address in the image.
fn pieces(
    variable: &Variable,
    shares: &HashMap<u32, u64>,
) -> impl Iterator<Item = (std::ops::Range<usize>, u64)> {
    let size = variable.dtype.size();
    variable.regions.iter().zip(&variable.offsets).map(move |(region, offset)| {
        (
            region.elements.start * size..region.elements.end * size,
            shares[&region.tile] + (offset * size) as u64,
        )
    })
}
