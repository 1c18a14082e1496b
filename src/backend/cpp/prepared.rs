//! The C++ vertices of a compute set, laid out in the arena once and run any number of times.
//!
//! Only the vertices' objects last, since they hold state. Copies of fields and all that the runner
//! is told share one area with every other set, and are written afresh for each run.

use std::sync::Arc;

use super::arena::Arena;
use super::assembly::TileMemory;
use super::exchange::{Exchange, ExchangeBuilder, Relayed};
use super::kept::KeptPointers;
use super::located::Located;
use super::tracking::{Owner, StatePart, Tracking};
use super::variables::VariableAddresses;
use crate::cpp::runner::protocol::Pointer;
use crate::cpp::{Direction, Member};
use crate::diag::Result;
use crate::graph::{Instance, Interner};
use crate::plan::{Launch, StepAddresses};

/// Unused bytes between the copies of fields.
const COPY_GAP: usize = 64;
/// Unused bytes around the parts of a vertex's state, in which the checker sees a stray access.
const STATE_GAP: usize = 32;
/// What the widest vector type needs.
const MAX_OBJECT_ALIGN: usize = 64;

/// Gives the number of a tile's runner.
pub type RunnerOf<'a> = &'a dyn Fn(u32) -> usize;

/// One vertex, and where its memory starts.
#[derive(PartialEq, Eq, Hash)]
pub struct Scheduled {
    launch: u32,
    position: u32,
    /// From the set's first object.
    object: usize,
    /// From the start of the staging area.
    copies: usize,
}

/// What all the sets of a program have in common.
pub struct ArenaLayout {
    pub variables: VariableAddresses,
    /// Where a set keeps its copies of fields while it runs.
    pub staging: u64,
    pub check: bool,
}

/// The order of a set's vertices, and their places relative to each other.
pub struct Schedule {
    /// By tile, and then in the order added. A job's id is its position here.
    order: Arc<Vec<Scheduled>>,
    /// The bytes of the objects, and their alignment.
    objects: usize,
    objects_align: usize,
    /// The end of its copies in the staging area.
    pub staging: usize,
    inbox: Option<usize>,
}

pub struct PreparedSet {
    order: Arc<Vec<Scheduled>>,
    objects: u64,
    /// If the runners make its copies: where the pieces from other tiles start in the staging area.
    inbox: Option<usize>,
    /// By job, for the vertices that have assembly.
    tile_memories: foldhash::HashMap<usize, TileMemory>,
}

/// All that the checker and its findings need of one vertex.
pub struct Prepared<'a> {
    pub vertex: Located<'a>,
    pub tracking: Tracking,
}

/// Takes `size` aligned bytes from `free` on.
fn take(free: &mut usize, size: usize, align: usize) -> usize {
    let start = free.next_multiple_of(align);
    *free = start + size;
    start
}

/// Takes the room for the copy of a field.
fn take_copy(free: &mut usize, launch: &Launch, field: usize) -> usize {
    take(free, launch.group.bytes(field) + COPY_GAP, launch.group.kind(field).align.max(16))
}

/// Takes the room for a vertex's object, which comes first, and for the lists that it points to.
fn take_state(free: &mut usize, instance: &Instance, check: bool) -> Vec<StatePart> {
    let (class, gap) = (instance.class(), if check { STATE_GAP } else { 0 });
    // A size is a multiple of its type's alignment.
    let align = MAX_OBJECT_ALIGN.min(1 << class.size.max(1).trailing_zeros()).max(8);
    let address = take(free, class.size + gap, align) as u64;
    let mut parts =
        vec![StatePart { owner: Owner::Object, address, size: class.size, is_writable: true }];
    for (member, Member { shape, .. }) in class.members.iter().enumerate() {
        let shape = shape.as_ref().expect("such a class is refused");
        let is_state = shape.direction == Direction::State;
        let size = match &instance.values[member] {
            _ if is_state && shape.is_single => continue,
            values if is_state => values.as_ref().map_or(0, Vec::len),
            _ if shape.has_rows => instance.slots[member].len() * size_of::<Pointer>(),
            _ => continue,
        };
        let address = take(free, size + gap, shape.align.max(16)) as u64;
        parts.push(StatePart {
            owner: Owner::Member(member),
            address,
            size,
            is_writable: is_state,
        });
    }
    parts
}

/// Moves the copies of all of a runner's tiles into one buffer. Gives the end of the last buffer.
fn share_buffers(
    order: &mut [Scheduled],
    launches: &[Launch],
    runner_of: RunnerOf<'_>,
    align: usize,
) -> usize {
    let tile_of = |entry: &Scheduled| entry.locate(launches).placed.tile;
    let mut size = 0;
    for order in order.chunk_by_mut(|a, b| tile_of(a) == tile_of(b)) {
        let mut free = 0;
        for entry in order {
            let Located { launch, placed } = entry.locate(launches);
            entry.copies = free;
            for field in placed.fields().filter(|&field| launch.is_copy(field)) {
                take_copy(&mut free, launch, field);
            }
        }
        size = size.max(free.next_multiple_of(align));
    }
    let mut end = 0;
    for entry in order {
        let start = runner_of(tile_of(entry)) * size;
        entry.copies += start;
        end = end.max(start + size);
    }
    end
}

impl Schedule {
    /// Its copies start `first_copy` bytes into the staging area, unless runners are to make them.
    pub fn new(
        launches: &[Launch],
        first_copy: usize,
        relayed_by: Option<RunnerOf<'_>>,
        check: bool,
        tables: &mut Interner<Vec<Scheduled>>,
    ) -> Self {
        let mut order = Vec::new();
        for (launch, Launch { group, .. }) in (0..).zip(launches) {
            let positions = 0..group.vertices.len() as u32;
            order.extend(positions.map(|position| Scheduled {
                launch,
                position,
                object: 0,
                copies: 0,
            }));
        }
        order.sort_by_key(|entry| entry.locate(launches).placed.tile);
        order.shrink_to_fit();

        let (mut objects, mut objects_align, mut staging) = (0, MAX_OBJECT_ALIGN, first_copy);
        for entry in &mut order {
            let vertex @ Located { launch, placed } = entry.locate(launches);
            let class = vertex.instance().class();
            let shapes = class.members.iter().flat_map(|member| &member.shape);
            objects_align = shapes.map(|shape| shape.align).fold(objects_align, usize::max);
            entry.object = take_state(&mut objects, vertex.instance(), check)[0].address as usize;
            entry.copies = staging;
            for field in placed.fields().filter(|&field| launch.is_copy(field)) {
                take_copy(&mut staging, launch, field);
            }
        }
        let mut inbox = None;
        if let Some(runner_of) = relayed_by {
            let end = share_buffers(&mut order, launches, runner_of, objects_align);
            (inbox, staging) = (Some(end), end + staging);
        }
        Self { order: tables.intern(order), objects, objects_align, staging, inbox }
    }

    /// Makes the vertex objects. No constructor runs: their fields are written into zeroed memory.
    pub fn prepare(
        self,
        launches: &[Launch],
        layout: &ArenaLayout,
        arena: &mut Arena,
    ) -> Result<PreparedSet> {
        let objects = arena.allocate(self.objects, self.objects_align, STATE_GAP)?;
        let mut tile_memories = foldhash::HashMap::default();
        for (job, entry) in self.order.iter().enumerate() {
            let vertex = entry.locate(launches);
            let addresses = layout.field_addresses(entry, vertex);
            let object = entry.object(objects, vertex, layout);
            write_object(vertex, &addresses, &object, arena);
            let instance = vertex.instance();
            if instance.class().assembly().is_some() || instance.codelets.has_inline_assembly() {
                tile_memories.insert(job, TileMemory::write(vertex, &addresses, &object, arena)?);
            }
        }
        Ok(PreparedSet { order: self.order, objects, inbox: self.inbox, tile_memories })
    }
}

fn write_object(vertex: Located<'_>, addresses: &[u64], state: &[StatePart], arena: &mut Arena) {
    let instance = vertex.instance();
    let pointer = |slot: usize| {
        let (group, field) = (&vertex.launch.group, vertex.placed.fields().start + slot);
        Pointer::new(addresses[slot], group.len(field), group.kind(field).dtype)
    };
    let mut write =
        |address: u64, bytes: &[u8]| arena.bytes_mut(address, bytes.len()).copy_from_slice(bytes);
    let mut lists = state[1..].iter().map(|list| list.address);
    for (member, Member { offset, shape, .. }) in instance.class().members.iter().enumerate() {
        let shape = shape.as_ref().expect("such a class is refused");
        let (slots, place) = (instance.slots[member].clone(), state[0].address + *offset as u64);
        let values = instance.values[member].as_deref().unwrap_or_default();
        let mut list = |bytes: &[u8], count: usize| {
            let address = lists.next().expect("each list has its room");
            write(address, bytes);
            Pointer::new(address, count, shape.element.dtype())
        };
        let pointer = match shape.direction {
            Direction::State if shape.is_single => {
                write(place, values);
                continue;
            }
            Direction::State => list(values, values.len() / shape.element.dtype().size()),
            _ if shape.has_rows => {
                let rows: Vec<_> = slots.map(pointer).collect();
                list(bytemuck::cast_slice(&rows), rows.len())
            }
            _ => pointer(slots.start),
        };
        write(place, bytemuck::bytes_of(&pointer));
    }
}

impl Scheduled {
    fn locate<'a>(&self, launches: &'a [Launch]) -> Located<'a> {
        let launch = &launches[self.launch as usize];
        Located { launch, placed: &launch.group.vertices[self.position as usize] }
    }

    /// The parts of its C++ object, in a set whose first is at `objects`.
    fn object(&self, objects: u64, vertex: Located<'_>, layout: &ArenaLayout) -> Vec<StatePart> {
        take_state(&mut (objects as usize + self.object), vertex.instance(), layout.check)
    }
}

impl ArenaLayout {
    /// The address of each of a vertex's fields.
    fn field_addresses(&self, entry: &Scheduled, vertex: Located<'_>) -> Vec<u64> {
        let (Located { launch, placed }, mut free) = (vertex, entry.copies);
        let address = |field| {
            let in_place = self.variables.address(launch, field, placed.tile);
            in_place.unwrap_or_else(|| self.staging + take_copy(&mut free, launch, field) as u64)
        };
        placed.fields().map(address).collect()
    }
}

impl PreparedSet {
    /// Each vertex in the order of the jobs, with the address of its object.
    pub fn vertices<'a>(&self, launches: &'a [Launch]) -> impl Iterator<Item = (Located<'a>, u64)> {
        self.order.iter().map(|entry| (entry.locate(launches), self.objects + entry.object as u64))
    }

    pub fn tile_memory(&self, job: usize) -> Option<&TileMemory> {
        self.tile_memories.get(&job)
    }

    /// The vertices in full, in the order of the jobs.
    pub fn expand<'a>(
        &self,
        launches: &'a [Launch],
        layout: &ArenaLayout,
        tile_addresses: StepAddresses<'_>,
        kept: &KeptPointers,
    ) -> Vec<Prepared<'a>> {
        let expand = |(job, entry): (usize, &Scheduled)| {
            let vertex = entry.locate(launches);
            let fields = vertex.launch.connections(vertex.placed, tile_addresses);
            let fields = fields.into_iter().zip(layout.field_addresses(entry, vertex)).collect();
            let state = match self.tile_memory(job).and_then(TileMemory::state_part) {
                Some(state) => vec![state],
                None => entry.object(self.objects, vertex, layout),
            };
            Prepared { vertex, tracking: Tracking::new(fields, state, kept.on(vertex.placed.tile)) }
        };
        self.order.iter().enumerate().map(expand).collect()
    }

    /// The copies between the variables and the staging area.
    pub fn exchange(&self, launches: &[Launch], layout: &ArenaLayout) -> Exchange {
        let (mut builder, mut inbox) = (ExchangeBuilder::new(&layout.variables), self.inbox);
        for entry in self.order.iter() {
            let (Located { launch, placed }, mut free) = (entry.locate(launches), entry.copies);
            for field in placed.fields().filter(|&field| launch.is_copy(field)) {
                let mut offset = take_copy(&mut free, launch, field);
                let is_written = launch.group.kind(field).is_written();
                launch.group.slabs(field, |variable, slab| {
                    let Some(inbox) = &mut inbox else {
                        return builder.add(variable, slab, &mut offset, is_written);
                    };
                    let (tile, buffer) = (placed.tile, layout.staging);
                    let target = Relayed { tile, buffer, offset: &mut offset, inbox };
                    builder.add_relayed(variable, slab, target, is_written);
                });
            }
        }
        builder.finish()
    }
}
