//! Runs the C++ vertices of one engine.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tilesim_codelets::num::FloatMode;
use tilesim_codelets::rng::Generator;
use tilesim_codelets::vertex::WORKERS;

use super::arena::{Arena, PAGE, SharedArena};
use super::exchange::{Exchange, ExchangeBuilder};
use super::libraries::Libraries;
use super::prepared::{Layout, Prepared, PreparedSet, Schedule};
use super::process::{self, Message, Runner};
use super::variables::VariableAddresses;
use super::warnings::warn;
use super::wording::Decoder;
use crate::backend::executor::{Context, Executor, stretches};
use crate::backend::paths::Backend;
use crate::backend::threads::Threads;
use crate::cpp::runner::protocol::{Event, Job, Request, mode_bits};
use crate::cpp::{Codelets, Variant};
use crate::diag::Result;
use crate::graph::{Action, Code, Description, Instance, Interner, Step, Tensor, Transfer};
use crate::limits;
use crate::plan::{Launch, LaunchId, Plan};
use crate::state::State;
use crate::tensor::Storage;

/// The most runners. Each takes a process and two descriptors.
const MAX_RUNNERS: usize = 128;
/// A cache line for each runner's `Progress`.
const PROGRESS: usize = 64;
const TILE_GENERATORS: usize = size_of::<[Generator; WORKERS]>();
/// Exchanges are kept until they take this much, or half as much as the variables if that is more.
const MIN_EXCHANGE_BYTES: usize = 16 << 20;

#[derive(PartialEq, Eq, Hash)]
enum ExchangeKey {
    Set(LaunchId),
    /// One side of a copy, by its address, which is fixed while the graph lives.
    Copy(usize),
}

pub struct Cpp {
    /// Started when first needed. They come first, so that they end before their files can go.
    runners: BTreeMap<usize, Runner>,
    libraries: Option<Libraries>,
    codelets: Vec<Codelets>,
    arena: SharedArena,
    layout: Layout,
    /// The bytes of the staging area.
    staging: usize,
    /// By the id of their first launch.
    sets: HashMap<LaunchId, PreparedSet>,
    exchanges: HashMap<ExchangeKey, Arc<Exchange>>,
    /// The bytes that further exchanges may take. Past that, one is made again for each run.
    exchange_room: usize,
    /// A tile's runner holds its globals, so it never changes.
    runner_of: foldhash::HashMap<u32, usize>,
    /// Where the runners' jobs and their progress go.
    jobs: u64,
    progress: u64,
    timeout: Duration,
    /// Whether a step turns a floating-point trap on.
    sets_traps: bool,
}

fn instances(launches: &[Launch]) -> impl Iterator<Item = &Instance> {
    launches.iter().flat_map(|launch| match &launch.group.code {
        Code::Cpp(instances) => instances.as_slice(),
        Code::Rust(_) => &[],
    })
}

/// Each stretch of C++ launches, with the step that it belongs to.
fn cpp_stretches<'a>(graph: &'a Description, plan: &'a Plan) -> Vec<(&'a Step, &'a [Launch])> {
    let mut all = Vec::new();
    for step in &graph.steps {
        for set in step.actions.iter().filter_map(Action::set) {
            let own = stretches(&plan.sets[set].launches)
                .filter(|launches| launches[0].group.code.is_cpp());
            all.extend(own.map(|launches| (step, launches)));
        }
    }
    all
}

fn sets_traps(graph: &Description) -> bool {
    graph.steps.iter().flat_map(|step| &step.actions).any(|action| {
        let mut mode = FloatMode::default();
        if let Action::SetMode(change) = action {
            change.apply(&mut mode);
        }
        mode.traps()
    })
}

fn id(launches: &[Launch]) -> LaunchId {
    launches[0].id.expect("only a graph's own sets have C++ vertices")
}

fn same(a: &Codelets, b: &Codelets) -> bool {
    Arc::ptr_eq(&a.0, &b.0)
}

impl Cpp {
    /// None if the graph has no C++ vertices. Warnings about those that it has go to the state.
    pub fn new(
        graph: &Description,
        plan: &Plan,
        state: &mut State,
        threads: &Threads,
        timeout: Option<Duration>,
    ) -> Result<Option<Self>> {
        let stretches = cpp_stretches(graph, plan);
        if stretches.is_empty() {
            return Ok(None);
        }
        let mut codelets: Vec<Codelets> = Vec::new();
        for instance in stretches.iter().flat_map(|(_, launches)| instances(launches)) {
            if !codelets.iter().any(|known| same(known, &instance.codelets)) {
                instance
                    .codelets
                    .warnings()
                    .into_iter()
                    .for_each(|warning| state.findings.add(warning));
                codelets.push(instance.codelets.clone());
            }
        }
        let (check, runners) = (state.shadow.is_some(), threads.count().min(MAX_RUNNERS));
        let (mut schedules, mut tables) = (Vec::new(), Interner::default());
        let (mut runner_of, mut most_jobs) = (foldhash::HashMap::default(), 0);
        for (step, launches) in &stretches {
            warn(step, instances(launches), &mut state.findings);
            let addresses = check.then(|| plan.addresses.during(&step.scratch));
            schedules.push(Schedule::new(launches, addresses, &mut tables));
            let vertices = || launches.iter().flat_map(|launch| launch.group.vertices.iter());
            for vertex in vertices() {
                let next = runner_of.len() % runners;
                runner_of.entry(vertex.tile).or_insert(next);
            }
            most_jobs = vertices().count().max(most_jobs);
        }

        // The variables come before the staging area, so that one slice has them all.
        let shared = SharedArena::new()?;
        let launches = stretches.iter().flat_map(|(_, launches)| *launches);
        let variables =
            VariableAddresses::new(graph, launches, graph.tiles.len() * TILE_GENERATORS, &shared)?;
        let mut arena = shared.lock();
        let staging = schedules.iter().map(|schedule| schedule.staging).max().unwrap_or(0);
        let layout =
            Layout { variables, staging: arena.allocate(staging, PAGE, 16 * PAGE)?, check };
        let progress = arena.allocate(MAX_RUNNERS * PROGRESS, PROGRESS, 0)?;
        let jobs = arena.allocate(most_jobs * size_of::<Job>(), 64, 4096)?;
        let mut sets = HashMap::new();
        for ((_, launches), schedule) in stretches.iter().zip(schedules) {
            sets.insert(id(launches), schedule.prepare(launches, &layout, &mut arena)?);
        }
        drop(arena);

        let variable_bytes: usize = graph.variables.iter().map(|variable| variable.bytes()).sum();
        Ok(Some(Self {
            runners: BTreeMap::new(),
            libraries: None,
            codelets,
            arena: shared,
            layout,
            staging,
            sets,
            exchanges: HashMap::new(),
            exchange_room: MIN_EXCHANGE_BYTES.max(variable_bytes / 2),
            runner_of,
            jobs,
            progress,
            timeout: timeout.unwrap_or(Duration::from_secs(limits::CODELET_SECONDS)),
            sets_traps: sets_traps(graph),
        }))
    }

    fn exchange(
        &mut self,
        key: ExchangeKey,
        make: impl FnOnce(&Self) -> Exchange,
    ) -> Arc<Exchange> {
        if let Some(exchange) = self.exchanges.get(&key) {
            return exchange.clone();
        }
        let exchange = Arc::new(make(self));
        if let Some(room) = self.exchange_room.checked_sub(exchange.size()) {
            self.exchange_room = room;
            self.exchanges.insert(key, exchange.clone());
        }
        exchange
    }

    /// The exchange between one side of a copy and the start of a buffer.
    fn side(&mut self, tensor: &Tensor, is_written: bool) -> Arc<Exchange> {
        self.exchange(ExchangeKey::Copy(std::ptr::from_ref(tensor).addr()), |this| {
            let (mut builder, mut offset) = (ExchangeBuilder::new(&this.layout.variables), 0);
            tensor
                .layout
                .slabs(|variable, slab| builder.add(variable, slab, &mut offset, is_written));
            builder.finish()
        })
    }

    /// The position of a vertex's file among all that the runners load.
    fn library_of(&self, instance: &Instance) -> usize {
        let earlier = self.codelets.iter().take_while(|known| !same(known, &instance.codelets));
        earlier.map(Codelets::file_count).sum::<usize>() + instance.class.0
    }

    /// Each runner's jobs. `checked` has the vertices in a checked run.
    fn jobs(
        &self,
        launches: &[Launch],
        checked: &[Prepared<'_>],
        first_tile: u32,
    ) -> BTreeMap<usize, Vec<Job>> {
        let mut jobs = BTreeMap::<_, Vec<_>>::new();
        let generators = self.layout.variables.generators();
        for (id, (vertex, object)) in self.sets[&id(launches)].vertices(launches).enumerate() {
            let (tile, class) = (vertex.placed.tile, vertex.instance().class());
            let tracking = checked.get(id).map(|vertex| &vertex.tracking);
            jobs.entry(self.runner_of[&tile]).or_default().push(Job {
                id: id as u64,
                tile: tile.into(),
                library: self.library_of(vertex.instance()) as u64,
                entry: class.entry,
                kind: class.base as u64,
                first_worker: vertex.placed.first_worker().into(),
                object,
                generators: generators + u64::from(tile - first_tile) * TILE_GENERATORS as u64,
                spans: tracking.map_or(0, |tracking| tracking.table()),
                span_count: tracking.map_or(0, |tracking| tracking.spans.len() as u64),
            });
        }
        jobs
    }

    /// Has the runners do their jobs. Gives what they said, and the message of one that stopped.
    fn run_jobs(
        &mut self,
        jobs: &BTreeMap<usize, Vec<Job>>,
        arena: &mut Arena,
        context: &Context<'_>,
    ) -> Result<(Vec<Message>, Option<Message>)> {
        let (mode, check) = (context.state.mode, self.layout.check);
        let libraries = match &mut self.libraries {
            Some(libraries) => libraries,
            none => {
                let variant = Variant { check, traps: self.sets_traps || mode.traps() };
                none.insert(Libraries::new(&self.codelets, variant)?)
            }
        };
        for &runner in jobs.keys() {
            if let Entry::Vacant(entry) = self.runners.entry(runner) {
                entry.insert(libraries.start_runner(arena)?);
            }
        }
        let (mut work, mut address) = (Vec::new(), self.jobs);
        for (number, runner) in &mut self.runners {
            let Some(jobs) = jobs.get(number) else { continue };
            let (bytes, progress) =
                (bytemuck::cast_slice(jobs), self.progress + (number * PROGRESS) as u64);
            arena.bytes_mut(address, bytes.len()).copy_from_slice(bytes);
            arena.bytes_mut(progress, 24).copy_from_slice(bytemuck::bytes_of(&[0, u64::MAX, 0]));
            let request = Request {
                arena_size: arena.size(),
                mode: mode_bits(mode, check),
                jobs: address,
                job_count: jobs.len() as u64,
                progress,
                print_room: limits::PRINTED_BYTES as u64,
            };
            work.push((runner, request));
            address += bytes.len() as u64;
        }
        let said = process::run(work, arena, self.timeout, context.cancel);
        let cancelled = context.cancel.check();
        if said.1.is_some() || cancelled.is_err() {
            self.runners.clear();
        }
        cancelled.map(|()| said)
    }

    fn run(&mut self, launches: &[Launch], context: &mut Context<'_>) -> Result<()> {
        let set = id(launches);
        let exchange = self.exchange(ExchangeKey::Set(set), |this| {
            this.sets[&set].exchange(launches, &this.layout)
        });
        self.layout.variables.acquire_all(context.state)?;
        let (memory, shared) = (&*context.state.memory(&exchange.uses)?, self.arena.clone());
        let arena = &mut *shared.lock();

        // Every copy is made before any vertex runs, as on the chip. Outputs are gathered too, so
        // that an element which is not written stays as it was.
        let (images, staging) = arena.split(self.layout.staging, self.staging);
        context.threads.run(exchange.is_worth_threads(), |threads| {
            exchange.gather(memory, images, staging, threads)
        })?;

        let expand =
            |this: &Self| this.sets[&set].expand(launches, &this.layout, context.addresses);
        let mut vertices = Vec::new();
        if let Some(shadow) = &context.state.shadow {
            vertices = expand(self);
            vertices.iter().for_each(|vertex| vertex.tracking.track(&vertex.fields, shadow, arena));
        }
        let jobs = self.jobs(launches, &vertices, context.state.first_tile);
        let (messages, stop) = self.run_jobs(&jobs, arena, context)?;
        if vertices.is_empty() && (stop.is_some() || !messages.is_empty()) {
            vertices = expand(self);
        }

        let (state, step) = (&mut *context.state, context.step);
        let libraries = self.libraries.as_mut().expect("the runners have run");
        let mut decoder = Decoder { vertices: &vertices, libraries, timeout: self.timeout };
        print(&messages, &decoder, state);
        for finding in messages.iter().filter_map(|message| decoder.finding(&message.record)) {
            state.report(step, finding);
        }
        if let Some(stop) = stop {
            return Err(decoder.failure(&stop));
        }
        if let Some(shadow) = &mut state.shadow {
            let wrote_inputs =
                messages.iter().any(|message| message.record.event() == Event::InputWritten);
            for Prepared { fields, tracking, .. } in &vertices {
                let tracked = tracking.tracked(fields, arena, wrote_inputs);
                shadow.absorb(tracked, fields, &step.label, &mut state.findings)?;
            }
        }
        let (images, staging) = arena.split(self.layout.staging, self.staging);
        exchange.scatter(state.memory(&exchange.uses)?, images, staging)
    }
}

impl Executor for Cpp {
    /// C++ vertices have one form, which counts as the reference path.
    fn compute(&mut self, launches: &[Launch], context: &mut Context<'_>) -> Result<bool> {
        if !launches[0].group.code.is_cpp() {
            return Ok(false);
        }
        let vertices = launches.iter().map(|launch| launch.group.vertices.len() as u64);
        context.record.paths.reference += vertices.sum::<u64>();
        let ran = self.run(launches, context);
        for backend in [Backend::Simd, Backend::OpenCl] {
            context.declined(backend, &launches[0], "a C++ vertex has only its own code");
        }
        ran.map(|()| true)
    }

    /// Copying halos between images saves fetching the whole of them.
    fn copy(&mut self, transfer: &Transfer, state: &mut State) -> Result<bool> {
        let variables = &mut self.layout.variables;
        if !transfer.uses.iter().any(|used| variables.is_newer(used.variable, state)) {
            return Ok(false);
        }
        for used in &transfer.uses {
            variables.acquire(used.variable, state, used.is_written)?;
        }
        let (from, to) = (self.side(&transfer.from, false), self.side(&transfer.to, true));
        state.memory(&from.uses)?;
        let memory = state.memory(&to.uses)?;
        let mut buffer = Storage::zeroed(transfer.from.len() * transfer.from.dtype().size())?;
        let arena = &mut *self.arena.lock();
        let (images, _) = arena.split(self.layout.staging, 0);
        from.gather(memory, images, &mut buffer, 1);
        to.scatter(memory, images, &buffer).map(|()| true)
    }
}

/// Passes on the printed text in whole lines, each tagged with its tile and worker.
fn print(messages: &[Message], decoder: &Decoder<'_>, state: &mut State) {
    for messages in messages.chunk_by(|a, b| a.record.job == b.record.job) {
        let mut finish = |worker: usize, line: &mut Vec<u8>| {
            let text = String::from_utf8_lossy(line);
            state.print(&format!(
                "[{}] {}\n",
                decoder.speaker(messages[0].record.job, worker),
                text.trim_end_matches('\n')
            ));
            line.clear();
        };
        let mut lines: [Vec<u8>; WORKERS] = Default::default();
        for Message { record, text } in
            messages.iter().filter(|message| message.record.event() == Event::Text)
        {
            let worker = record.worker as usize % WORKERS;
            for piece in text.split_inclusive(|&byte| byte == b'\n') {
                lines[worker].extend(piece);
                if piece.ends_with(b"\n") {
                    finish(worker, &mut lines[worker]);
                }
            }
        }
        lines
            .iter_mut()
            .enumerate()
            .filter(|(_, line)| !line.is_empty())
            .for_each(|(worker, line)| finish(worker, line));
    }
}
