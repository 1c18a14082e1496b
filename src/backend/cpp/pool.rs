//! An engine's runners: which has each tile, and handing them the jobs of a compute set.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use super::arena::Arena;
use super::assembly::Trace;
use super::debugger::Debugger;
use super::libraries::Libraries;
use super::process::{self, Replies, Runner};
use crate::backend::cancel::CancelHandle;
use crate::cpp::runner::protocol::{Job, Mode, NONE, Progress, Request, mode_bits};
use crate::diag::Result;
use crate::limits;
use crate::state::State;

/// The most runners. Each takes a process and two descriptors.
const MAX_RUNNERS: usize = 128;
/// A cache line for each runner's [`Progress`].
const PROGRESS: usize = 64;

/// How an engine's C++ vertices are to run.
pub struct Settings {
    pub check: bool,
    pub threads: usize,
    /// For one vertex.
    pub timeout: Duration,
    pub debugger: Option<Debugger>,
    pub trace: Option<Trace>,
    pub counts_cycles: bool,
}

pub struct Pool {
    pub settings: Settings,
    /// Started when first needed.
    runners: BTreeMap<usize, Runner>,
    /// A tile's runner holds its globals, so it never changes.
    runner_of: foldhash::HashMap<u32, usize>,
    /// Where the runners' jobs and their progress go.
    jobs: u64,
    progress: u64,
}

impl Pool {
    /// For at most `max_jobs` at a time, on these tiles.
    pub fn new(
        settings: Settings,
        tiles: impl Iterator<Item = u32>,
        max_jobs: usize,
        arena: &mut Arena,
    ) -> Result<Self> {
        // A debugger follows one process.
        let count = if settings.debugger.is_some() { 1 } else { settings.threads.min(MAX_RUNNERS) };
        let mut runner_of = foldhash::HashMap::default();
        for tile in tiles {
            let next = runner_of.len() % count;
            runner_of.entry(tile).or_insert(next);
        }
        Ok(Self {
            settings,
            runners: BTreeMap::new(),
            runner_of,
            progress: arena.allocate(MAX_RUNNERS * PROGRESS, PROGRESS, 0)?,
            jobs: arena.allocate(max_jobs * size_of::<Job>(), 64, 4096)?,
        })
    }

    /// The number of the runner that has a tile.
    pub fn runner_of(&self, tile: u32) -> usize {
        self.runner_of[&tile]
    }

    /// Has the runners do their jobs. After one has stopped, all start afresh.
    pub fn run(
        &mut self,
        jobs: impl Iterator<Item = Job>,
        state: &State,
        libraries: &mut Libraries,
        arena: &mut Arena,
        cancel: &CancelHandle,
    ) -> Result<Replies> {
        let mut by_runner = BTreeMap::<_, Vec<_>>::new();
        for job in jobs {
            by_runner.entry(self.runner_of(job.tile as u32)).or_default().push(job);
        }
        for &number in by_runner.keys() {
            if let Entry::Vacant(entry) = self.runners.entry(number) {
                entry.insert(libraries.start_runner(arena, self.settings.debugger.clone())?);
            }
        }

        let counting = if self.settings.counts_cycles { Mode::Count as u64 } else { 0 };
        let (mut work, mut address) = (Vec::new(), self.jobs);
        for (number, runner) in &mut self.runners {
            let Some(jobs) = by_runner.get(number) else { continue };
            let progress = self.progress + (number * PROGRESS) as u64;
            arena.write(address, jobs);
            arena.write(progress, &[Progress { started: 0, job: NONE, worker: 0 }]);
            let request = Request {
                arena_size: arena.size(),
                mode: mode_bits(state.mode, self.settings.check) | counting,
                mode_changes: state.mode_changes,
                jobs: address,
                job_count: jobs.len() as u64,
                progress,
                print_room: limits::PRINTED_BYTES as u64,
            };
            work.push((runner, request));
            address += size_of_val(&jobs[..]) as u64;
        }
        let answer = &mut |question: &_| libraries.images.answer(question).ok();
        let replies = process::run(work, arena, answer, self.settings.timeout, cancel);
        let cancelled = cancel.check();
        if replies.stop.is_some() || cancelled.is_err() {
            self.runners.clear();
        }
        cancelled.map(|()| replies)
    }
}
