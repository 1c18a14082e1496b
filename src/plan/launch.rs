//! The unit that a back end runs: a group of vertices, with a place on the tile for each field.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use tilesim_codelets::num::DType;

use super::addresses::{StepAddresses, WIDEST_ACCESS};
use super::wave::{Source, Wave, sources};
use crate::graph::{Group, Interner, Layout, Placed, Role, Use, Variable};

/// Where a field's elements are while the vertex runs on the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// The tensor's own memory, `offset` bytes into the tile's share of the variable.
    InPlace { variable: usize, offset: usize },
    /// An aligned copy, because the elements are elsewhere, scattered or not aligned as asked.
    Copy,
}

/// A [`Site`] as a launch stores it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Location {
    is_copy: bool,
    /// Whether an earlier field on the tile has a copy of the same input, which serves for both.
    is_shared: bool,
    /// Bytes from the start of the share, or of the tile's copies.
    offset: u32,
}

/// All that is known of one field of one vertex. Launches make these on demand.
#[derive(Clone, Debug)]
pub struct Connection {
    pub name: Arc<str>,
    pub role: Role,
    pub dtype: DType,
    pub layout: Layout,
    pub site: Site,
    /// The tile address of the first element.
    pub address: usize,
    /// Whether it is an input that the vertex's own stores cannot reach, wherever it lies.
    pub is_snapshot: bool,
    /// For an input that lies inside one of its vertex's outputs and sees their writes: that
    /// output's slot, and the input's offset in it in bytes.
    pub alias: Option<(u32, usize)>,
}

impl Connection {
    pub fn is_written(&self) -> bool {
        self.role != Role::Input
    }

    pub fn bytes(&self) -> usize {
        self.layout.len() * self.dtype.size()
    }
}

/// The positions of a launch's set in the graph, and of the launch in the set.
pub type LaunchId = (usize, usize);

pub struct Launch {
    /// Lets a back end keep what it derives from the launch. One that will not recur has none.
    pub id: Option<LaunchId>,
    pub group: Arc<Group>,
    /// The variables that the fields name, in ascending order.
    pub uses: Vec<Use>,
    /// One for each field.
    locations: Arc<Vec<Location>>,
    /// The alignment of the set's first copy on each tile.
    copies_align: usize,
    /// By field: see [`Connection::alias`].
    pub aliases: BTreeMap<usize, (u32, usize)>,
    /// For each kind of field, how the CPU reaches it.
    pub sources: Vec<Source>,
    pub waves: Vec<Wave>,
}

impl Launch {
    /// The variable of a field that is used in place, and the field's offset in the tile's share.
    pub fn in_place(&self, field: usize) -> Option<(&Arc<Variable>, usize)> {
        let Location { is_copy: false, offset, .. } = self.locations[field] else { return None };
        Some((self.group.first_variable(field)?, offset as usize))
    }

    pub fn is_copy(&self, field: usize) -> bool {
        self.locations[field].is_copy
    }

    /// Whether a field is a copy that no earlier field has brought to the tile.
    pub fn needs_exchange(&self, field: usize) -> bool {
        self.is_copy(field) && !self.locations[field].is_shared
    }

    /// The end of a vertex's highest copy, if it has any.
    pub fn copies_end(&self, vertex: &Placed, addresses: StepAddresses<'_>) -> Option<usize> {
        let copies = vertex.fields().filter(|&field| self.is_copy(field));
        let end = copies
            .map(|field| self.locations[field].offset as usize + self.group.bytes(field))
            .max()?;
        Some(addresses.copies(vertex.tile, self.copies_align) + end)
    }

    /// A vertex's fields in slot order.
    pub fn connections(&self, vertex: &Placed, addresses: StepAddresses<'_>) -> Vec<Connection> {
        let connection = |field: usize| {
            let (site, start) = match self.in_place(field) {
                Some((variable, offset)) => (
                    Site::InPlace { variable: variable.id, offset },
                    addresses.share(variable, vertex.tile),
                ),
                None => (Site::Copy, addresses.copies(vertex.tile, self.copies_align)),
            };
            Connection {
                name: self.group.field_name(vertex, field),
                role: self.group.kind(field).role,
                dtype: self.group.kind(field).dtype,
                layout: self.group.layout(field),
                site,
                address: start + self.locations[field].offset as usize,
                is_snapshot: !self.group.kind(field).may_alias
                    && !self.group.kind(field).is_written(),
                alias: self.aliases.get(&field).copied(),
            }
        };
        vertex.fields().map(connection).collect()
    }
}

/// The tables that a plan's launches share.
#[derive(Default)]
pub(super) struct Tables {
    locations: Interner<Vec<Location>>,
    pub written: Interner<Vec<u32>>,
    /// How many will run the launches, if that is known.
    threads: Option<usize>,
    pub copies: Interner<Vec<(u32, u64)>>,
}

impl Tables {
    pub fn for_threads(threads: Option<usize>) -> Self {
        Self { threads, ..Self::default() }
    }
}

/// A tile's copies so far.
#[derive(Default)]
struct Copies {
    bytes: u64,
    /// The same, with the padding that aligns them.
    end: usize,
}

/// Places the fields of one compute set.
pub(super) struct Lowering {
    tiles: foldhash::HashMap<u32, Copies>,
    /// The offsets of the copies of inputs, which a tile's vertices share: by tile, variable and
    /// elements.
    fetched: foldhash::HashMap<(u32, usize, Range<usize>), usize>,
    copies_align: usize,
}

impl Lowering {
    pub fn new(groups: &[Arc<Group>]) -> Self {
        let kinds = groups.iter().flat_map(|group| &group.kinds);
        let copies_align = kinds.map(|kind| kind.align).fold(WIDEST_ACCESS, usize::max);
        Self { tiles: Default::default(), fetched: Default::default(), copies_align }
    }

    pub fn launch(
        &mut self,
        group: &Arc<Group>,
        id: Option<LaunchId>,
        tables: &mut Tables,
    ) -> Launch {
        let mut locations = Vec::with_capacity(group.fields.len());
        for vertex in group.vertices.iter() {
            for field in vertex.fields() {
                // Past 32 bits the tile is far too full, and the graph will be refused.
                locations.push(match offset_in_place(group, field, vertex.tile) {
                    Some(offset) => {
                        Location { is_copy: false, is_shared: false, offset: offset as u32 }
                    }
                    None => self.copy(group, field, vertex.tile),
                });
            }
        }
        let uses = group.uses();
        let sources = sources(group, &uses);
        let mut launch = Launch {
            id,
            group: group.clone(),
            locations: tables.locations.intern(locations),
            copies_align: self.copies_align,
            aliases: BTreeMap::new(),
            waves: Wave::cut(
                group,
                &sources,
                tables.threads.unwrap_or(usize::MAX),
                &mut tables.written,
            ),
            uses,
            sources,
        };
        launch.aliases = find_aliases(&launch);
        launch
    }

    /// Makes room for a copy of a field.
    fn copy(&mut self, group: &Group, field: usize, tile: u32) -> Location {
        let (kind, bytes) = (group.kind(field), group.bytes(field));
        // A shared copy must suit every field of the set.
        let shared = group.range(field).filter(|_| !kind.is_written());
        let align =
            if shared.is_some() { self.copies_align } else { kind.align.max(WIDEST_ACCESS) };
        let copies = self.tiles.entry(tile).or_default();
        let offset = copies.end.next_multiple_of(align);
        if let Some((variable, elements)) = shared {
            let first = *self.fetched.entry((tile, variable.id, elements)).or_insert(offset);
            if first != offset {
                return Location { is_copy: true, is_shared: true, offset: first as u32 };
            }
        }
        copies.bytes += bytes as u64;
        copies.end = offset + bytes;
        Location { is_copy: true, is_shared: false, offset: offset as u32 }
    }

    pub fn copies(self) -> Vec<(u32, u64)> {
        let mut copies: Vec<_> =
            self.tiles.iter().map(|(&tile, copies)| (tile, copies.bytes)).collect();
        copies.sort_unstable();
        copies
    }
}

/// Local, contiguous, aligned data is used in place, at this offset in the tile's share; the rest
/// is copied. Grade: inferred.
fn offset_in_place(group: &Group, field: usize, tile: u32) -> Option<usize> {
    let first = group.first_variable(field)?;
    let (mut start, mut len, mut fits) = (None, 0, true);
    group.slabs(field, |variable, slab| {
        fits = fits
            && variable == first
            && variable.tile_map().pieces(slab).all(|piece| {
                let Some(home) = piece.home.filter(|home| home.tile == tile) else { return false };
                let continues = home.offset == *start.get_or_insert(home.offset) + len;
                len += piece.elements.len;
                continues && (piece.elements.stride == 1 || piece.elements.len == 1)
            });
    });
    let offset = start? * first.dtype.size();
    (fits && offset.is_multiple_of(group.kind(field).align)).then_some(offset)
}

fn find_aliases(launch: &Launch) -> BTreeMap<usize, (u32, usize)> {
    let (group, mut aliases) = (&launch.group, BTreeMap::new());
    if !group.kinds.iter().any(|kind| kind.may_alias && !kind.is_written()) {
        return aliases;
    }
    let mut outputs = Vec::new();
    for vertex in group.vertices.iter() {
        // Outputs are disjoint, so the one that holds an input is the last to start at or before it.
        outputs.clear();
        for (slot, field) in (0..).zip(vertex.fields()) {
            if let Some((variable, offset)) = launch.in_place(field)
                && group.kind(field).is_written()
            {
                outputs.push((variable.id, offset, group.bytes(field), slot));
            }
        }
        outputs.sort_unstable();
        for field in vertex.fields() {
            let kind = group.kind(field);
            let Some((variable, offset)) = launch.in_place(field) else { continue };
            let after =
                outputs.partition_point(|&(id, start, ..)| (id, start) <= (variable.id, offset));
            if let Some(&(id, start, bytes, slot)) = outputs[..after].last()
                && kind.may_alias
                && !kind.is_written()
                && id == variable.id
                && offset + group.bytes(field) <= start + bytes
            {
                aliases.insert(field, (slot, offset - start));
            }
        }
    }
    aliases
}
