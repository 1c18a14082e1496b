//! Runs Rust vertices on the CPU: lends each its memory, and spreads the tiles over threads.

use rayon::prelude::*;
use tilesim_codelets::num::FloatMode;
use tilesim_codelets::rng::Generator;
use tilesim_codelets::simd::SimdLevel;
use tilesim_codelets::vertex::{Buffer, Copies, Tile, WORKERS};

use super::executor::{Executor, StepContext};
use super::paths::{Backend, Paths};
use crate::check::{Checked, Shadow, Tracked, Tracker, fault_error};
use crate::diag::{Error, Result};
use crate::graph::{Placed, RustVertices, VertexCode};
use crate::memory::{Loan, Memory};
use crate::plan::{Connection, Launch, Source, StepAddresses, Wave};
use crate::state::HostState;

/// Several chunks a thread even out tiles of unequal cost.
const CHUNKS_A_THREAD: usize = 4;
/// A SIMD chunk holds a multiple of this many tiles, which fills the widest lanes.
const LANE_TILES: usize = 4;
/// The unit of the staging area, which keeps every staged field aligned.
type Word = u64;

pub struct Cpu {
    level: SimdLevel,
    staging: Vec<Word>,
}

impl Cpu {
    pub fn new(level: SimdLevel) -> Self {
        Self { level, staging: Vec::new() }
    }
}

impl Executor for Cpu {
    fn compute(&mut self, launches: &[Launch], context: &mut StepContext<'_>) -> Result<bool> {
        let launch = &launches[0];
        let VertexCode::Rust(code) = &launch.group.code else { return Ok(false) };
        let (mode, first_tile) = (context.state.mode, context.state.first_tile);
        for wave in &launch.waves {
            context.cancel.check()?;
            let HostState { memory, generators, shadow } = context.state.host(&launch.uses)?;
            let path = match (shadow, context.backend) {
                (Some(shadow), _) => Path::Checked(shadow),
                (None, Backend::Auto | Backend::Simd) => Path::Simd(self.level),
                (None, _) => Path::Reference,
            };
            let (addresses, code) = (context.addresses, &**code);
            let generators = Generators { first_tile, tiles: generators };
            let run = |threads| {
                let copies = &Copies::default();
                let work = Work { launch, code, wave, addresses, path, mode, threads, copies };
                work.run(&mut self.staging, memory, generators)
            };
            let ran = context.threads.run(wave.worth_threads, run)?;
            ran?.report(launch, context)?;
        }
        Ok(true)
    }
}

/// Which form of the vertices runs.
#[derive(Clone, Copy)]
enum Path<'a> {
    Reference,
    Simd(SimdLevel),
    Checked(&'a Shadow),
}

/// What running some vertices came to.
#[derive(Default)]
struct Ran {
    paths: Paths,
    /// Why the SIMD path declined some of them.
    declined: Option<&'static str>,
    /// For each vertex in order, if they were checked.
    tracked: Vec<(Tracked, Vec<Connection>)>,
    /// The fault on the lowest tile, which does not depend on the threads.
    error: Option<Error>,
}

impl Ran {
    fn then(mut self, next: Self) -> Self {
        if self.error.is_none() {
            self.paths += next.paths;
            self.declined = self.declined.or(next.declined);
            self.tracked.extend(next.tracked);
            self.error = next.error;
        }
        self
    }

    fn report(self, launch: &Launch, context: &mut StepContext<'_>) -> Result<()> {
        context.record.paths += self.paths;
        let state = &mut *context.state;
        if let Some(shadow) = &mut state.shadow {
            for (tracked, fields) in self.tracked {
                shadow.absorb(tracked, &fields, &context.step.label, &mut state.findings)?;
            }
        }
        if let Some(reason) = self.declined {
            context.declined(Backend::Simd, launch, reason);
        }
        match self.error {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }
}

/// The generators of consecutive tiles.
struct Generators<'a> {
    first_tile: u32,
    tiles: &'a mut [[Generator; WORKERS]],
}

impl Generators<'_> {
    /// Takes those up to and including a tile's.
    fn take_through(&mut self, tile: u32) -> Self {
        let first_tile = std::mem::replace(&mut self.first_tile, tile + 1);
        let tiles = self.tiles.split_off_mut(..=(tile - first_tile) as usize);
        Self { first_tile, tiles: tiles.expect("tiles are checked and sorted") }
    }
}

/// A field, and its room in the staging area.
type Staged<'a> = (usize, &'a mut [u8]);

/// One wave, and how to run it.
#[derive(Clone, Copy)]
struct Work<'a> {
    launch: &'a Launch,
    code: &'a dyn RustVertices,
    wave: &'a Wave,
    addresses: StepAddresses<'a>,
    path: Path<'a>,
    mode: FloatMode,
    threads: usize,
    copies: &'a Copies,
}

impl<'a> Work<'a> {
    fn run(
        self,
        staging: &mut Vec<Word>,
        memory: &mut Memory,
        generators: Generators<'_>,
    ) -> Result<Ran> {
        let group = &self.launch.group;
        let mut staged = self.stage(staging);
        // Outputs are gathered too, so that an element which is not written stays as it was.
        let gather = |(field, room): &mut Staged<'_>| {
            let mut room = &mut **room;
            group.slabs(*field, |variable, slab| memory.gather_slab(variable, slab, &mut room));
        };
        if self.threads == 1 {
            staged.iter_mut().for_each(gather);
        } else {
            let per_thread = staged.len().div_ceil(self.threads).max(1);
            staged.par_iter_mut().with_min_len(per_thread).for_each(gather);
        }
        let mut buffers = self.buffers(memory.lend(&self.launch.uses)?, &mut staged);
        let ran = self.run_chunks(&mut buffers, generators);

        let mut scattered = Ok(());
        for (field, room) in staged.iter().filter(|(field, _)| group.kind(*field).is_written()) {
            let mut room = &**room;
            group.slabs(*field, |variable, slab| {
                if scattered.is_ok() {
                    scattered = memory.scatter_slab(variable, slab, &mut room);
                }
            });
        }
        scattered.map(|()| ran)
    }

    fn source(self, field: usize) -> Source {
        self.launch.sources[self.launch.group.fields[field].kind as usize]
    }

    /// Gives each staged field its room.
    fn stage(self, staging: &mut Vec<Word>) -> Vec<Staged<'_>> {
        if staging.len() < self.wave.staged_words {
            staging.resize(self.wave.staged_words, 0);
        }
        let (mut free, mut staged) = (staging.as_mut_slice(), Vec::new());
        for field in self.wave.fields.clone().filter(|&field| self.source(field) == Source::Staged)
        {
            let bytes = self.launch.group.bytes(field);
            let room = free.split_off_mut(..bytes.div_ceil(size_of::<Word>()));
            staged.push((
                field,
                &mut bytemuck::cast_slice_mut(room.expect("the area holds them all"))[..bytes],
            ));
        }
        staged
    }

    /// The memory of each of the wave's fields.
    fn buffers<'m>(
        self,
        mut loans: Vec<Loan<'m>>,
        staged: &'m mut [Staged<'_>],
    ) -> Vec<Buffer<'m>> {
        let (group, first) = (&self.launch.group, self.wave.fields.start);
        let bytes = |field: usize| {
            let (start, size) = (group.fields[field].start, group.kind(field).dtype.size());
            start * size..(start + group.len(field)) * size
        };
        // A variable that staged fields write is lent for writing, though none does so in place.
        let mut read: Vec<&[u8]> = vec![&[]; loans.len()];
        for source in &self.launch.sources {
            if let Source::Read(at) = *source {
                read[at] = loans[at].share();
            }
        }
        let buffer = |field: usize| match self.source(field) {
            Source::Read(at) => Buffer::Read(&read[at][bytes(field)]),
            Source::Write(_) | Source::Staged => Buffer::Read(&[]),
        };
        let mut buffers: Vec<_> = self.wave.fields.clone().map(buffer).collect();

        // Each writer's piece is cut off the front of what is left of its variable.
        let mut taken = vec![0; loans.len()];
        for field in self.wave.written.iter().map(|&field| field as usize) {
            let Source::Write(at) = self.source(field) else {
                unreachable!("the list has only those")
            };
            let Loan::Write(rest) = &mut loans[at] else { unreachable!("the variable is written") };
            let bytes = bytes(field);
            let through =
                rest.split_off_mut(..bytes.end - taken[at]).expect("the pieces are in order");
            buffers[field - first] = Buffer::Write(&mut through[bytes.start - taken[at]..]);
            taken[at] = bytes.end;
        }
        for (field, room) in staged {
            let is_written = group.kind(*field).is_written();
            buffers[*field - first] =
                if is_written { Buffer::Write(room) } else { Buffer::Read(room) };
        }
        for (field, &(slot, offset)) in self.launch.aliases.range(self.wave.fields.clone()) {
            buffers[field - first] = Buffer::Alias { slot, offset };
        }
        buffers
    }

    fn run_chunks<'m>(
        self,
        mut buffers: &'m mut [Buffer<'m>],
        mut generators: Generators<'m>,
    ) -> Ran
    where
        'a: 'm,
    {
        let vertices = &self.launch.group.vertices[self.wave.vertices.clone()];
        if self.threads == 1 {
            return self.run_chunk(vertices, buffers, generators);
        }
        let mut per_chunk = vertices.len().div_ceil(self.threads * CHUNKS_A_THREAD);
        if matches!(self.path, Path::Simd(_)) && vertices.len() >= self.threads * LANE_TILES {
            per_chunk = per_chunk.next_multiple_of(LANE_TILES);
        }
        let cut = |chunk: &'a [Placed]| {
            let (first, last) = (&chunk[0], &chunk[chunk.len() - 1]);
            let buffers = buffers.split_off_mut(..last.fields().end - first.fields().start);
            (chunk, buffers.expect("each field has a buffer"), generators.take_through(last.tile))
        };
        let chunks: Vec<_> = vertices.chunks(per_chunk).map(cut).collect();
        let run = |(chunk, buffers, generators)| self.run_chunk(chunk, buffers, generators);
        chunks.into_par_iter().with_max_len(1).map(run).reduce(Ran::default, Ran::then)
    }

    fn run_chunk<'m>(
        self,
        vertices: &[Placed],
        mut buffers: &'m mut [Buffer<'m>],
        mut generators: Generators<'m>,
    ) -> Ran
    where
        'a: 'm,
    {
        let tile = |vertex: &Placed| Tile {
            id: vertex.tile,
            first_worker: vertex.first_worker(),
            mode: self.mode,
            buffers: buffers.split_off_mut(..vertex.fields.len()).expect("each field has a buffer"),
            generators: generators
                .take_through(vertex.tile)
                .tiles
                .last_mut()
                .expect("the tile's own"),
            copies: self.copies,
        };
        let mut tiles: Vec<_> = vertices.iter().map(tile).collect();
        let mut ran = Ran::default();
        match self.path {
            Path::Simd(_) if self.mode.traps() => {
                ran.declined = Some("a floating-point trap is on")
            }
            Path::Simd(_)
                if self.launch.aliases.range(self.wave.fields.clone()).next().is_some() =>
            {
                ran.declined = Some("an input is also an output")
            }
            Path::Simd(level) => match self.code.batch(vertices, tiles, level) {
                Ok(()) => {
                    ran.paths.simd = vertices.len() as u64;
                    return ran;
                }
                Err((reason, untouched)) => (ran.declined, tiles) = (Some(reason), untouched),
            },
            Path::Reference | Path::Checked(_) => {}
        }
        for (vertex, tile) in vertices.iter().zip(tiles) {
            self.run_workers(vertex, tile, &mut ran);
            if ran.error.is_some() {
                break;
            }
        }
        ran
    }

    /// Runs the readable code of one vertex.
    fn run_workers(self, vertex: &Placed, tile: Tile<'_>, ran: &mut Ran) {
        let Tile { mut buffers, generators, .. } = tile;
        let connections = || self.launch.connections(vertex, self.addresses);
        let result = if let Path::Checked(shadow) = self.path {
            let fields = connections();
            let mut tracker = Tracker::new(&fields, shadow);
            let memory = &mut Checked { buffers, tracker: &mut tracker };
            let result = self.code.compute(vertex, self.mode, generators, memory);
            ran.tracked.push((tracker.finish(self.launch, vertex), fields));
            result
        } else {
            self.code.compute(vertex, self.mode, generators, &mut buffers)
        };
        ran.paths.reference += 1;
        if let Err((worker, fault)) = result {
            ran.error =
                Some(fault_error(&fault, worker, &connections(), self.launch.group.place(vertex)));
        }
    }
}
