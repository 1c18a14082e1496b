//! The C++ vertices of a compute set, laid out in the arena once and run any number of times.

use std::collections::{BTreeMap, HashMap};

use tilesim_codelets::rng::Generator;
use tilesim_codelets::vertex::WORKERS;

use super::addresses::VariableAddresses;
use super::arena::Arena;
use crate::check::{Shadow, Tracked};
use crate::cpp::compile::class::{Direction, Member};
use crate::cpp::runner::protocol::{Access, FRESH, Job, Pointer, STALE, Span, UNSET};
use crate::diag::Result;
use crate::graph::Role;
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

/// Whose memory a span is.
#[derive(Clone, Copy)]
pub enum Owner {
    /// The connection in this slot.
    Field(usize),
    /// The vertex object.
    Object,
    /// The values or the row pointers of this member.
    Member(usize),
}

/// One vertex in the arena.
pub struct Prepared {
    launch: usize,
    position: usize,
    object: u64,
    /// For each connection: its elements, and in a checked run a flag for each.
    pub addresses: Vec<u64>,
    flags: Vec<u64>,
    /// Sorted by address. Only a checked run hands them over.
    pub spans: Vec<(Span, Owner)>,
    spans_address: u64,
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
    let fields = launches.iter().flat_map(|launch| &launch.fields);
    fields.map(|field| copy(field) + if check { field.layout.len() } else { 0 }).sum()
}

fn span(begin: u64, size: usize, access: Access, element: usize) -> Span {
    Span {
        begin,
        size: size as u64,
        reach: 0,
        access: access as u64,
        shift: element.ilog2().into(),
        written: 0,
    }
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
                spans: prepared.spans_address,
                span_count: if self.check { prepared.spans.len() as u64 } else { 0 },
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
        let (mut addresses, mut flags, mut spans) = (Vec::new(), Vec::new(), Vec::new());
        for (slot, field) in vertex.fields().iter().enumerate() {
            let home = self.homes.address(field, vertex.placed.tile);
            let address = home.unwrap_or_else(|| take(field.bytes() + GAP, field.align.max(16)));
            let access =
                if field.is_written() { Access::TensorOutput } else { Access::TensorInput };
            addresses.push(address);
            flags.extend(self.check.then(|| take(field.layout.len(), 1)));
            spans.push((
                span(address, field.bytes(), access, field.dtype.size()),
                Owner::Field(slot),
            ));
        }
        let object = self.object(vertex, &addresses, &mut spans)?;
        spans.sort_by_key(|(span, _)| span.begin);
        let mut reach = 0;
        for (span, _) in &mut spans {
            reach = reach.max(span.begin + span.size);
            span.reach = reach;
        }
        let spans_address = if self.check {
            self.arena.allocate(spans.len() * size_of::<Span>(), 16, 32)?
        } else {
            0
        };
        Ok(Prepared { launch, position, object, addresses, flags, spans, spans_address })
    }

    /// Makes the vertex object. No constructor runs: its fields are written into zeroed memory.
    fn object(
        &mut self,
        vertex: Located<'_>,
        addresses: &[u64],
        spans: &mut Vec<(Span, Owner)>,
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
            let mut list = |bytes: &[u8], count: usize, access: Access| -> Result<Pointer> {
                let address = self.arena.store(bytes, shape.align)?;
                spans.push((span(address, bytes.len(), access, 1), Owner::Member(member)));
                Ok(Pointer { address, count: count as u64 })
            };
            let pointer = match shape.direction {
                Direction::State if shape.is_single => None,
                Direction::State => Some(list(
                    values,
                    values.len() / shape.element.dtype().size(),
                    Access::VertexState,
                )?),
                _ if shape.has_rows => {
                    let rows: Vec<_> = slots.map(pointer).collect();
                    Some(list(bytemuck::cast_slice(&rows), rows.len(), Access::ReadOnly)?)
                }
                _ => Some(pointer(slots.start)),
            };
            // The compiler may keep the next member in the padding after the count.
            let bytes =
                pointer.as_ref().map_or(values, |pointer| &bytemuck::bytes_of(pointer)[..12]);
            object[*offset..][..bytes.len()].copy_from_slice(bytes);
        }
        let address = self.arena.store(&object, 64)?;
        spans.push((span(address, object.len(), Access::VertexState, 1), Owner::Object));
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

    /// Tells the runner's checker which elements have content.
    pub fn track(&self, fields: &[Connection], shadow: &Shadow, arena: &mut Arena) {
        let is_also_input = |output: &Connection| {
            let variable = |field: &Connection| {
                if let Site::InPlace { variable, .. } = field.site { Some(variable) } else { None }
            };
            fields.iter().any(|field| !field.is_written() && variable(field) == variable(output))
        };
        let mut spans = Vec::new();
        for &(mut span, owner) in &self.spans {
            if let Owner::Field(slot) = owner {
                let field = &fields[slot];
                let content = match (field.role, field.site) {
                    // The copy of an output is fresh memory.
                    (Role::Output, Site::Copy) => UNSET,
                    (Role::Output, _) if !is_also_input(field) => STALE,
                    _ => FRESH,
                };
                let flags = arena.bytes_mut(self.flags[slot], field.layout.len());
                flags
                    .iter_mut()
                    .zip(shadow.get(&field.layout))
                    .for_each(|(flag, written)| *flag = written * content);
                let differing = flags.iter().fold(0, |differing, flag| differing | flag ^ FRESH);
                span.written = if differing == 0 { 0 } else { self.flags[slot] };
            }
            spans.push(span);
        }
        arena
            .bytes_mut(self.spans_address, size_of_val(&spans[..]))
            .copy_from_slice(bytemuck::cast_slice(&spans));
    }

    /// Which elements have content after the run. A store to an input that is in place counts.
    pub fn tracked(&self, fields: &[Connection], arena: &Arena, wrote_inputs: bool) -> Tracked {
        let changed =
            |field: &Connection| field.is_written() || wrote_inputs && field.site != Site::Copy;
        let mut slots: Vec<_> = (0..fields.len()).filter(|&slot| changed(&fields[slot])).collect();
        // An output knows better than an input that is the same memory.
        slots.sort_by_key(|&slot| fields[slot].is_written());
        let written = |slot: usize| {
            let flags = arena.bytes(self.flags[slot], fields[slot].layout.len());
            (slot, flags.iter().map(|&flag| u8::from(flag != UNSET)).collect())
        };
        Tracked { findings: Vec::new(), written: slots.into_iter().map(written).collect() }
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
