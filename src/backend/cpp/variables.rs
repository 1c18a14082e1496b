//! Where a variable lies while C++ vertices use it in place. Its address there never changes.
//!
//! Usually the host's own buffer is moved into the arena, and nothing is ever copied. Where that
//! buffer would not give a field the chip's alignment or contiguity, the arena holds an image of
//! the variable as the tiles do, share by share. An image stays the newest copy until the host
//! asks for it, so a loop of C++ steps never copies it back.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use tilesim_codelets::rng::Generator;
use tilesim_codelets::vertex::WORKERS;

use super::arena::{Arena, PAGE, SharedArena};
use crate::diag::Result;
use crate::graph::{Description, Selection, Slab, TileMap, Use};
use crate::plan::{Launch, WIDEST_ACCESS};
use crate::state::{Item, Replica, State, Version, ZEROS};
use crate::tensor::Storage;

pub const TILE_GENERATORS: usize = size_of::<[Generator; WORKERS]>();
/// Unused addresses around a variable, where a stray index does no harm. All the gaps together are
/// bounded, since addresses must fit 32 bits for as long as the tensors can.
const MAX_GAP: usize = 16 * PAGE;
const ALL_GAPS: usize = 128 << 20;
const MIN_GAP: usize = 32;
/// From this size, a variable's own pages waste little.
const LARGE: usize = 64 * PAGE;

/// Where the elements of an item are in the arena.
pub enum Placement {
    /// In the host's order, from this address.
    Flat(u64),
    /// The address of each of the map's shares.
    ByTile(Arc<TileMap>, Vec<u64>),
}

/// The arena's copy of an item.
struct Image {
    arena: SharedArena,
    placement: Placement,
    element_size: usize,
    /// The only bytes that it keeps, if runners can reach no others.
    only: Option<Vec<Range<usize>>>,
}

struct Entry {
    item: Item,
    image: Arc<Image>,
    /// That of the image's bytes. None if they are the host's buffer itself.
    version: Option<Version>,
}

pub struct VariableAddresses {
    variables: BTreeMap<usize, Entry>,
    generators: Entry,
}

/// What the fields that are used in place ask of a variable.
struct Needs {
    align: usize,
    by_tile: bool,
}

fn needs<'a>(launches: impl Iterator<Item = &'a Launch>) -> BTreeMap<usize, Needs> {
    let mut all = BTreeMap::new();
    for launch in launches {
        for field in 0..launch.group.fields.len() {
            let Some((variable, offset)) = launch.in_place(field) else { continue };
            let align = launch.group.kind(field).align.max(WIDEST_ACCESS);
            let suits_host_order = launch.group.range(field).is_some_and(|(_, elements)| {
                align <= PAGE && elements.start * variable.dtype.size() % align == offset % align
            });
            let needs = all.entry(variable.id).or_insert(Needs { align: 16, by_tile: false });
            needs.align = needs.align.max(align);
            needs.by_tile |= !suits_host_order;
        }
    }
    all
}

/// The bytes of the generators of the tiles that these launches use.
fn generator_bytes<'a>(
    graph: &Description,
    launches: impl Iterator<Item = &'a Launch>,
) -> Vec<Range<usize>> {
    let mut is_used = vec![false; graph.tiles.len()];
    for vertex in launches.flat_map(|launch| launch.group.vertices.iter()) {
        is_used[(vertex.tile - graph.tiles.start) as usize] = true;
    }
    let tiles = (0..is_used.len()).filter(|&tile| is_used[tile]);
    let bytes: Selection =
        tiles.map(|tile| tile * TILE_GENERATORS..(tile + 1) * TILE_GENERATORS).collect();
    bytes.ranges().collect()
}

impl VariableAddresses {
    /// `launches` are all of the program's that have C++ vertices.
    pub fn new<'a>(
        graph: &Description,
        launches: impl Iterator<Item = &'a Launch> + Clone,
        shared: &SharedArena,
    ) -> Result<Self> {
        let (needs, arena) = (needs(launches.clone()), &mut *shared.lock());
        let gap = (ALL_GAPS / 2 / needs.len().max(1)).clamp(MIN_GAP, MAX_GAP);
        let image = |placement, element_size, only| {
            Arc::new(Image { arena: shared.clone(), placement, element_size, only })
        };
        let address = arena.allocate(graph.tiles.len() * TILE_GENERATORS, 64, 4096)?;
        let generators = image(Placement::Flat(address), 1, Some(generator_bytes(graph, launches)));
        let generators = Entry { item: Item::Generators, image: generators, version: Some(ZEROS) };

        let mut variables = BTreeMap::new();
        for (id, Needs { align, by_tile }) in needs {
            let variable = &graph.variables[id];
            let moves_buffer = !by_tile && (gap >= PAGE || variable.bytes() >= LARGE);
            let placement = if by_tile {
                arena.allocate(0, 1, gap / 2)?;
                let shares = variable
                    .bytes_by_tile()
                    .map(|(_, bytes)| arena.allocate(bytes as usize, align, MIN_GAP));
                let shares = shares.collect::<Result<_>>()?;
                arena.allocate(0, 1, gap / 2)?;
                Placement::ByTile(variable.tile_map(), shares)
            } else {
                let align = if moves_buffer { PAGE } else { align };
                Placement::Flat(arena.allocate(variable.bytes(), align, gap)?)
            };
            let version = (!moves_buffer).then_some(ZEROS);
            let image = image(placement, variable.dtype.size(), None);
            variables.insert(id, Entry { item: Item::Variable(id), image, version });
        }
        Ok(Self { variables, generators })
    }

    /// The address of the first tile's generators.
    pub fn generators(&self) -> u64 {
        self.generators.image.address(0, 0)
    }

    /// The address of a field of a vertex on `tile`, if it is used in place.
    pub fn address(&self, launch: &Launch, field: usize, tile: u32) -> Option<u64> {
        let (variable, offset) = launch.in_place(field)?;
        Some(match &self.variables[&variable.id].image.placement {
            Placement::Flat(address) => {
                address + (launch.group.range(field)?.1.start * variable.dtype.size()) as u64
            }
            Placement::ByTile(map, shares) => shares[map.share_on(tile)?] + offset as u64,
        })
    }

    /// Where a variable's image is, if it has one apart from the host's buffer.
    pub fn image(&self, variable: usize) -> Option<&Placement> {
        let entry = self.variables.get(&variable)?;
        entry.version.map(|_| &entry.image.placement)
    }

    /// Whether some field of these launches is a copy of an image that is kept by tile.
    pub fn copies_by_tile(&self, launches: &[Launch]) -> bool {
        launches.iter().any(|launch| {
            let copies = (0..launch.group.fields.len()).filter(|&field| launch.is_copy(field));
            let mut variables = copies.filter_map(|field| launch.group.first_variable(field));
            variables.any(|variable| matches!(self.image(variable.id), Some(Placement::ByTile(..))))
        })
    }

    /// Whether a variable's image has bytes that the host lacks.
    pub fn is_newer(&self, variable: usize, state: &State) -> bool {
        self.variables.get(&variable).is_some_and(|Entry { item, version, .. }| {
            *version == Some(state.version(*item)) && !state.is_on_host(*item)
        })
    }

    /// Readies a variable's image, if it has one, for a copy.
    pub fn acquire(&mut self, variable: usize, state: &mut State, is_written: bool) -> Result<()> {
        match self.variables.get_mut(&variable) {
            Some(entry) if entry.version.is_some() => entry.acquire(state, is_written),
            _ => Ok(()),
        }
    }

    /// Readies everything for vertices. A codelet may have kept a pointer into any variable.
    pub fn acquire_all(&mut self, state: &mut State) -> Result<()> {
        // Any other is still as the last call left it: up to date here, and nowhere else.
        for variable in state.take_touched() {
            if let Some(entry) = self.variables.get_mut(&variable) {
                entry.acquire(state, true)?;
            }
        }
        state.take_touched();
        self.generators.acquire(state, true)
    }
}

impl Entry {
    fn acquire(&mut self, state: &mut State, is_written: bool) -> Result<()> {
        let Some(own) = &mut self.version else { return self.move_buffer(state) };
        let version = state.version(self.item);
        if *own != version {
            let host = state.bytes(self.item)?;
            let arena = &mut *self.image.arena.lock();
            self.image.pieces(0..host.len(), |bytes, address| {
                arena.bytes_mut(address, bytes.len()).copy_from_slice(&host[bytes]);
            });
        }
        *own = if is_written { state.change_on(self.image.clone(), self.item) } else { version };
        Ok(())
    }

    /// Makes the arena's pages the host's buffer, unless they are already.
    fn move_buffer(&self, state: &mut State) -> Result<()> {
        let Item::Variable(variable) = self.item else {
            unreachable!("the generators have an image")
        };
        let is_zeros = state.version(self.item) == ZEROS;
        let memory = state.memory(&[Use { variable, is_written: true }])?;
        if !memory.storage(variable).is_shared() {
            let host = memory.bytes(variable);
            let mut pages = self.image.arena.lock().lend(self.image.address(0, 0), host.len())?;
            if !is_zeros {
                pages.copy_from_slice(host);
            }
            memory.replace(variable, Storage::Shared(pages));
        }
        Ok(())
    }
}

impl Image {
    /// The address of the element at `offset` in a share, or in all of a flat image.
    fn address(&self, share: usize, offset: usize) -> u64 {
        self.placement.start(share) + (offset * self.element_size) as u64
    }

    /// Cuts bytes of the host's buffer into runs that are consecutive here too, each with its address.
    fn pieces(&self, bytes: Range<usize>, mut visit: impl FnMut(Range<usize>, u64)) {
        let size = self.element_size;
        let Placement::ByTile(map, _) = &self.placement else {
            let kept = self.only.as_deref().unwrap_or(std::slice::from_ref(&bytes));
            return kept
                .iter()
                .for_each(|run| visit(run.clone(), self.address(0, run.start / size)));
        };
        let mut start = bytes.start;
        for piece in map.pieces(Slab::from_range(bytes.start / size..bytes.end / size)) {
            let (home, end) =
                (piece.home.expect("the graph is mapped"), start + piece.elements.len * size);
            visit(start..end, self.address(home.share, home.offset));
            start = end;
        }
    }
}

impl Placement {
    /// The address of a share, or of all of a flat image.
    pub fn start(&self, share: usize) -> u64 {
        match self {
            Self::Flat(address) => *address,
            Self::ByTile(_, shares) => shares[share],
        }
    }
}

impl Replica for Image {
    fn fetch(&self, host: &mut [u8], bytes: Range<usize>) -> Result<()> {
        let arena: &Arena = &self.arena.lock();
        self.pieces(bytes, |bytes, address| {
            let len = bytes.len();
            host[bytes].copy_from_slice(arena.bytes(address, len));
        });
        Ok(())
    }
}
