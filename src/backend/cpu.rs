//! Runs a launch on the CPU: lends each vertex its memory, and spreads the tiles over threads.

use std::sync::OnceLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tilesim_codelets::num::FloatMode;
use tilesim_codelets::rng::Generator;
use tilesim_codelets::simd::SimdLevel;
use tilesim_codelets::vertex::{Buffer, Tile, WORKERS};

use crate::check::{Checked, Shadow, Tracked, Tracker, fault_error};
use crate::diag::{Error, Result};
use crate::engine::Paths;
use crate::memory::Memory;
use crate::plan::{Connection, Launch, Placed, Source, Wave};

/// Several chunks a thread even out tiles of unequal cost.
const CHUNKS_A_THREAD: usize = 4;
/// A SIMD chunk holds a multiple of this many tiles, which fills the widest lanes.
const LANE_TILES: usize = 4;
/// The unit of the staging area, which keeps every staged field aligned.
type Word = u64;

/// Which form of the vertices runs.
#[derive(Clone, Copy)]
pub enum Path<'a> {
    Reference,
    Simd(SimdLevel),
    Checked(&'a Shadow),
}

/// What running some vertices came to.
#[derive(Default)]
pub struct Ran {
    pub paths: Paths,
    /// Why the SIMD path declined some of them.
    pub declined: Option<&'static str>,
    /// For each vertex in order, if they were checked.
    pub tracked: Vec<Tracked>,
    /// The fault on the lowest tile, which does not depend on the threads.
    pub error: Option<Error>,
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
}

/// The generators of consecutive tiles.
pub struct Generators<'a> {
    pub first_tile: u32,
    pub tiles: &'a mut [[Generator; WORKERS]],
}

impl<'a> Generators<'a> {
    /// Takes those up to and including a tile's.
    fn take_through(&mut self, tile: u32) -> Self {
        let first_tile = std::mem::replace(&mut self.first_tile, tile + 1);
        let tiles = self
            .tiles
            .split_off_mut(..=(tile - first_tile) as usize)
            .expect("tiles are checked and sorted");
        Self { first_tile, tiles }
    }
}

pub struct Cpu {
    threads: Option<usize>,
    /// Started by the first job that is worth it.
    pool: OnceLock<ThreadPool>,
    staging: Vec<Word>,
}

impl Cpu {
    pub fn new(threads: Option<usize>) -> Self {
        Self { threads, pool: OnceLock::new(), staging: Vec::new() }
    }

    pub fn run(
        &mut self,
        (launch, wave): (&Launch, &Wave),
        path: Path<'_>,
        mode: FloatMode,
        memory: &mut Memory,
        generators: Generators<'_>,
    ) -> Result<Ran> {
        let threads = if wave.worth_threads {
            self.threads.unwrap_or_else(rayon::current_num_threads)
        } else {
            1
        };
        if threads > 1 && self.threads.is_some() && self.pool.get().is_none() {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build();
            let pool = pool.map_err(|error| {
                Error::Unavailable(format!("cannot start {threads} threads ({error}); use fewer"))
            })?;
            self.pool.get_or_init(|| pool);
        }
        let job = Job { launch, wave, path, mode, threads };
        let staging = &mut self.staging;
        match self.pool.get().filter(|_| threads > 1) {
            Some(pool) => pool.install(|| job.run(staging, memory, generators)),
            None => job.run(staging, memory, generators),
        }
    }
}

#[derive(Clone, Copy)]
struct Job<'a> {
    launch: &'a Launch,
    wave: &'a Wave,
    path: Path<'a>,
    mode: FloatMode,
    threads: usize,
}

impl<'a> Job<'a> {
    fn run(
        self,
        staging: &mut Vec<Word>,
        memory: &mut Memory,
        generators: Generators<'_>,
    ) -> Result<Ran> {
        let mut staged = self.stage(staging);
        // Outputs are gathered too, so that an element which is not written stays as it was.
        let gather =
            |(field, bytes): &mut (&Connection, &mut [u8])| memory.gather(&field.layout, bytes);
        match self.threads {
            1 => staged.iter_mut().for_each(gather),
            _ => staged
                .par_iter_mut()
                .with_min_len(self.wave.staged.len().div_ceil(self.threads).max(1))
                .for_each(gather),
        }
        let ran = memory.lend(self.wave.written.keys().copied(), |memory, written| {
            let mut buffers = self.buffers(memory, written, &mut staged);
            self.run_chunks(&mut buffers, generators)
        })?;
        for (field, bytes) in staged.iter().filter(|(field, _)| field.is_written()) {
            memory.scatter(&field.layout, bytes)?;
        }
        Ok(ran)
    }

    /// Gives each staged field its room.
    fn stage<'s>(self, staging: &'s mut Vec<Word>) -> Vec<(&'a Connection, &'s mut [u8])> {
        let fields =
            self.wave.staged.iter().map(|at| &self.launch.fields[self.wave.fields.start + at]);
        let words = |field: &Connection| field.bytes().div_ceil(size_of::<Word>());
        staging.resize(staging.len().max(fields.clone().map(words).sum()), 0);
        let mut free = staging.as_mut_slice();
        let room = |field: &'a Connection| {
            let room = free.split_off_mut(..words(field)).expect("the area holds them all");
            (field, &mut bytemuck::cast_slice_mut(room)[..field.bytes()])
        };
        fields.map(room).collect()
    }

    /// The memory of each of the wave's fields.
    fn buffers<'m>(
        self,
        memory: &'m Memory,
        written: Vec<&'m mut [u8]>,
        staged: &'m mut [(&Connection, &mut [u8])],
    ) -> Vec<Buffer<'m>> {
        let buffer = |source: &Source| match *source {
            Source::Read { variable, ref bytes } => {
                Buffer::Read(&memory.bytes(variable)[bytes.clone()])
            }
            Source::Alias { slot, offset } => Buffer::Alias { slot, offset },
            Source::Write | Source::Staged => Buffer::Read(&[]),
        };
        let mut buffers: Vec<_> = self.wave.sources.iter().map(buffer).collect();
        for (pieces, mut rest) in self.wave.written.values().zip(written) {
            let mut taken = 0;
            for (bytes, at) in pieces {
                let through =
                    rest.split_off_mut(..bytes.end - taken).expect("the pieces are in order");
                buffers[*at] = Buffer::Write(&mut through[bytes.start - taken..]);
                taken = bytes.end;
            }
        }
        for (at, (field, bytes)) in self.wave.staged.iter().zip(staged) {
            buffers[*at] =
                if field.is_written() { Buffer::Write(bytes) } else { Buffer::Read(bytes) };
        }
        buffers
    }

    fn run_chunks<'m>(
        self,
        mut buffers: &'m mut [Buffer<'m>],
        mut generators: Generators<'m>,
    ) -> Ran {
        let vertices = &self.launch.vertices[self.wave.vertices.clone()];
        if self.threads == 1 {
            return self.run_chunk(vertices, buffers, generators);
        }
        let mut per_chunk = vertices.len().div_ceil(self.threads * CHUNKS_A_THREAD);
        if matches!(self.path, Path::Simd(_)) && vertices.len() >= self.threads * LANE_TILES {
            per_chunk = per_chunk.next_multiple_of(LANE_TILES);
        }
        let cut = |chunk: &'a [Placed]| {
            let (first, last) = (&chunk[0], &chunk[chunk.len() - 1]);
            let buffers = buffers
                .split_off_mut(..last.fields.end - first.fields.start)
                .expect("each field has a buffer");
            (chunk, buffers, generators.take_through(last.tile))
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
    ) -> Ran {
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
        };
        let mut tiles: Vec<_> = vertices.iter().map(tile).collect();
        let mut ran = Ran::default();
        match self.path {
            Path::Simd(_) if self.mode.traps() => {
                ran.declined = Some("a floating-point trap is on")
            }
            Path::Simd(_) if self.wave.has_aliases => {
                ran.declined = Some("an input is also an output")
            }
            Path::Simd(level) => match self.launch.group.batch(vertices, tiles, level) {
                Ok(()) => {
                    return Ran {
                        paths: Paths { simd: vertices.len() as u64, ..Paths::default() },
                        ..ran
                    };
                }
                Err((reason, untouched)) => (ran.declined, tiles) = (Some(reason), untouched),
            },
            Path::Reference | Path::Checked(_) => {}
        }
        for (vertex, Tile { mut buffers, generators, .. }) in vertices.iter().zip(tiles) {
            let (group, fields) = (&self.launch.group, self.launch.fields_of(vertex));
            let result = if let Path::Checked(shadow) = self.path {
                let mut tracker = Tracker::new(fields, shadow);
                let result = group.compute(
                    vertex,
                    self.mode,
                    generators,
                    &mut Checked { buffers, tracker: &mut tracker },
                );
                ran.tracked.push(tracker.finish(self.launch, vertex));
                result
            } else {
                group.compute(vertex, self.mode, generators, &mut buffers)
            };
            ran.paths.reference += 1;
            if let Err((worker, fault)) = result {
                ran.error = Some(fault_error(&fault, worker, fields, self.launch.place(vertex)));
                break;
            }
        }
        ran
    }
}
