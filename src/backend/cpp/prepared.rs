//! The C++ vertices of a compute set, laid out in the arena once and run any number of times.

use std::collections::{BTreeMap, HashMap};

use tilesim_codelets::rng::Generator;
use tilesim_codelets::vertex::WORKERS;

use super::addresses::VariableAddresses;
use super::arena::Arena;
use super::tracking::{Owner, State, Tracking, scratch_size};
use crate::cpp::compile::class::{Direction, Member};
use crate::cpp::runner::protocol::{Job, Pointer};
use crate::diag::Result;
use crate::graph::cpp_vertex::Instance;
use crate::memory::Memory;
use crate::plan::{Connection, Launch, Placed, Site};

const TILE_GENERATORS: usize = size_of::<[Generator; WORKERS]>();
/// Unused bytes between the copies of fields.
const GAP: usize = 64;

/// A C++ vertex of a plan.
#[derive(Clone, Copy)]
pub struct Located<'a> {
    pub launch: &'a Launch,
    pub placed: &'a Placed,
}

impl<'a> Located<'a> {
    pub fn instance(self) -> &'a Instance {
        &instances(self.launch).expect("the launch is of C++ vertices")[self.placed.index]
    }

    pub fn fields(self) -> &'a [Connection] {
        self.launch.fields_of(self.placed)
    }
}

pub fn instances(launch: &Launch) -> Option<&Vec<Instance>> {
    (&*launch.group as &dyn std::any::Any).downcast_ref()
}

/// One vertex in the arena.
pub struct Prepared {
    launch: usize,
    position: usize,
    object: u64,
    /// Of each connection's elements.
    pub addresses: Vec<u64>,
    pub tracking: Tracking,
}

pub struct PreparedSet {
    /// By tile, and then in the order added. A job's id is its position here.
    pub vertices: Vec<Prepared>,
    /// For each runner that has any: the address and the number of its jobs.
    pub jobs: BTreeMap<usize, (u64, u64)>,
    tiles: Vec<u32>,
    generators: u64,
}

/// What all the batches of a program share while they are laid out.
pub struct Planner<'a> {
    pub arena: &'a mut Arena,
    pub homes: &'a VariableAddresses,
    pub check: bool,
    /// Where each batch keeps its copies of fields while it runs.
    pub staging: u64,
    pub runners: usize,
    /// A tile's runner holds its globals, so it never changes.
    pub runner_of: HashMap<u32, usize>,
    /// The position of a vertex's file among all that the runners load.
    pub library_of: &'a dyn Fn(&Instance) -> usize,
}

/// The staging area that these launches need.
pub fn staging_size(launches: &[Launch], check: bool) -> usize {
    let copy = |field: &Connection| {
        if field.site == Site::Copy { field.bytes() + field.align.max(16) + GAP } else { 0 }
    };
    let mut size = 0;
    for launch in launches {
        size += launch.fields.iter().map(copy).sum::<usize>();
        for placed in launch.vertices.iter().filter(|_| check) {
            let vertex = Located { launch, placed };
            size += scratch_size(vertex.fields(), vertex.instance().class());
        }
    }
    size
}

impl Planner<'_> {
    pub fn plan(&mut self, launches: &[Launch]) -> Result<PreparedSet> {
        let mut order: Vec<_> = (0..launches.len())
            .flat_map(|launch| (0..launches[launch].vertices.len()).map(move |at| (launch, at)))
            .collect();
        order.sort_by_key(|&(launch, at)| launches[launch].vertices[at].tile);
        let mut tiles: Vec<_> =
            order.iter().map(|&(launch, at)| launches[launch].vertices[at].tile).collect();
        tiles.dedup();
        let generators = self.arena.allocate(tiles.len() * TILE_GENERATORS, 64, 4096)?;

        let (mut vertices, mut jobs) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        let mut free = self.staging;
        for (launch, position) in order {
            let vertex =
                Located { launch: &launches[launch], placed: &launches[launch].vertices[position] };
            let prepared = self.prepare(vertex, (launch, position), &mut free)?;
            let (tile, class) = (vertex.placed.tile, vertex.instance().class());
            let next_runner = self.runner_of.len() % self.runners;
            jobs.entry(*self.runner_of.entry(tile).or_insert(next_runner)).or_default().push(Job {
                id: vertices.len() as u64,
                tile: tile.into(),
                library: (self.library_of)(vertex.instance()) as u64,
                entry: class.entry,
                kind: class.base as u64,
                first_worker: vertex.placed.first_worker().into(),
                object: prepared.object,
                generators: generators
                    + (tiles.partition_point(|&earlier| earlier < tile) * TILE_GENERATORS) as u64,
                spans: prepared.tracking.table(),
                span_count: if self.check { prepared.tracking.spans.len() as u64 } else { 0 },
            });
            vertices.push(prepared);
        }
        let store = |(runner, jobs): (usize, Vec<Job>)| {
            Ok((runner, (self.arena.store(&jobs, 64)?, jobs.len() as u64)))
        };
        Ok(PreparedSet {
            vertices,
            jobs: jobs.into_iter().map(store).collect::<Result<_>>()?,
            tiles,
            generators,
        })
    }

    fn prepare(
        &mut self,
        vertex: Located<'_>,
        (launch, position): (usize, usize),
        free: &mut u64,
    ) -> Result<Prepared> {
        let mut take = |size: usize, align: usize| {
            let address = free.next_multiple_of(align as u64);
            *free = address + size as u64;
            address
        };
        let (fields, mut addresses, mut state) = (vertex.fields(), Vec::new(), Vec::new());
        for field in fields {
            let home = self.homes.address(field, vertex.placed.tile);
            addresses.push(home.unwrap_or_else(|| take(field.bytes() + GAP, field.align.max(16))));
        }
        let object = self.object(vertex, &addresses, &mut state)?;
        let size = if self.check { scratch_size(fields, vertex.instance().class()) } else { 0 };
        let tracking = Tracking::new(fields, &addresses, &state, take(size, 1));
        Ok(Prepared { launch, position, object, addresses, tracking })
    }

    /// Makes the vertex object. No constructor runs: its fields are written into zeroed memory.
    fn object(
        &mut self,
        vertex: Located<'_>,
        addresses: &[u64],
        state: &mut Vec<State>,
    ) -> Result<u64> {
        let (instance, fields) = (vertex.instance(), vertex.fields());
        let mut object = vec![0u8; instance.class().size];
        for (member, Member { offset, shape, .. }) in instance.class().members.iter().enumerate() {
            let shape = shape.as_ref().expect("such a class is refused");
            let pointer = |slot: usize| Pointer {
                address: addresses[slot],
                count: fields[slot].layout.len() as u64,
            };
            let (slots, values) = (
                instance.slots[member].clone(),
                instance.values[member].as_deref().unwrap_or_default(),
            );
            let mut list = |bytes: &[u8], count: usize| -> Result<Pointer> {
                let address = self.arena.store(bytes, shape.align)?;
                let (size, is_writable) = (bytes.len(), !shape.has_rows);
                state.push(State { owner: Owner::Member(member), address, size, is_writable });
                Ok(Pointer { address, count: count as u64 })
            };
            let pointer = match shape.direction {
                Direction::State if shape.is_single => None,
                Direction::State => {
                    Some(list(values, values.len() / shape.element.dtype().size())?)
                }
                _ if shape.has_rows => {
                    let rows: Vec<_> = slots.map(pointer).collect();
                    Some(list(bytemuck::cast_slice(&rows), rows.len())?)
                }
                _ => Some(pointer(slots.start)),
            };
            // The compiler may keep the next member in the padding after the count.
            let bytes =
                pointer.as_ref().map_or(values, |pointer| &bytemuck::bytes_of(pointer)[..12]);
            object[*offset..][..bytes.len()].copy_from_slice(bytes);
        }
        let address = self.arena.store(&object, 64)?;
        state.push(State { owner: Owner::Object, address, size: object.len(), is_writable: true });
        Ok(address)
    }
}

impl Prepared {
    pub fn locate<'a>(&self, launches: &'a [Launch]) -> Located<'a> {
        let launch = &launches[self.launch];
        Located { launch, placed: &launch.vertices[self.position] }
    }

    fn copies<'a>(&self, launches: &'a [Launch]) -> impl Iterator<Item = (&'a Connection, u64)> {
        let fields = self.locate(launches).fields().iter().zip(self.addresses.iter().copied());
        fields.filter(|(field, _)| field.site == Site::Copy)
    }
}

impl PreparedSet {
    /// Gives the vertices their copies and their generators. `generators` start at tile `first`.
    pub fn enter(
        &self,
        launches: &[Launch],
        arena: &mut Arena,
        memory: &Memory,
        (first, generators): (u32, &[[Generator; WORKERS]]),
    ) {
        // Outputs are gathered too, so that an element which is not written stays as it was.
        for (field, address) in self.vertices.iter().flat_map(|vertex| vertex.copies(launches)) {
            memory.gather(&field.layout, arena.bytes_mut(address, field.bytes()));
        }
        let shared = arena.bytes_mut(self.generators, self.tiles.len() * TILE_GENERATORS);
        for (tile, shared) in self.tiles.iter().zip(bytemuck::cast_slice_mut(shared)) {
            *shared = generators[(tile - first) as usize];
        }
    }

    pub fn leave(
        &self,
        launches: &[Launch],
        arena: &Arena,
        memory: &mut Memory,
        (first, generators): (u32, &mut [[Generator; WORKERS]]),
    ) -> Result<()> {
        let shared = arena.bytes(self.generators, self.tiles.len() * TILE_GENERATORS);
        for (tile, shared) in self.tiles.iter().zip(bytemuck::cast_slice(shared)) {
            generators[(tile - first) as usize] = *shared;
        }
        let mut outputs = self
            .vertices
            .iter()
            .flat_map(|vertex| vertex.copies(launches))
            .filter(|(field, _)| field.is_written());
        outputs.try_for_each(|(field, address)| {
            memory.scatter(&field.layout, arena.bytes(address, field.bytes()))
        })
    }
}
