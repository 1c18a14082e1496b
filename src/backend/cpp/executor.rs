//! Runs the C++ vertices of one engine.

use std::collections::HashMap;
use std::sync::Arc;

use bytemuck::Zeroable;
use tilesim_codelets::num::FloatMode;

use super::arena::{Arena, PAGE, Scratch, SharedArena};
use super::assembly::Images;
use super::checking::Checking;
use super::counting::count;
use super::exchange::{Exchange, ExchangeBuilder};
use super::libraries::Libraries;
use super::located::Located;
use super::pool::{Pool, Settings};
use super::prepared::{ArenaLayout, Prepared, PreparedSet, RunnerOf, Schedule};
use super::printing::print;
use super::process::Replies;
use super::relay::RelayTable;
use super::variables::{TILE_GENERATORS, VariableAddresses};
use super::warnings::warn;
use super::wording::Decoder;
use crate::asm::Image;
use crate::backend::executor::{Executor, StepContext, stretches};
use crate::backend::paths::Backend;
use crate::cpp::runner::protocol::Job;
use crate::cpp::{Codelets, Variant};
use crate::diag::Result;
use crate::graph::{Action, Description, Instance, Interner, Step, Tensor, Transfer, VertexCode};
use crate::plan::{Launch, LaunchId, Plan};
use crate::state::State;
use crate::target::Chip;
use crate::tensor::Storage;

/// Exchanges are kept until they take this much, or half as much as the variables if that is more.
const MIN_EXCHANGE_BYTES: usize = 16 << 20;
/// In a checked run, sets have their copies at different addresses until they take this much, so
/// that a pointer to a dead copy does not land in a live one.
const SEPARATE_STAGING: usize = 64 << 20;

#[derive(PartialEq, Eq, Hash)]
enum ExchangeKey {
    Set(LaunchId),
    /// One side of a copy, by its address, which is fixed while the graph lives.
    Copy(usize),
}

pub struct Cpp {
    /// It comes first, so that the runners end before their files can go.
    pool: Pool,
    libraries: Option<Libraries>,
    codelets: Vec<Codelets>,
    /// The linked `.S` files that vertices run.
    linked: Vec<Arc<Image>>,
    chip: Chip,
    arena: SharedArena,
    layout: ArenaLayout,
    /// The bytes of the staging area.
    staging: usize,
    /// By the id of their first launch.
    sets: HashMap<LaunchId, PreparedSet>,
    exchanges: HashMap<ExchangeKey, Arc<Exchange>>,
    /// The bytes that further exchanges may take. Past that, one is made again for each run.
    exchange_room: usize,
    /// For the relays of the set that is running.
    relays: Scratch,
    checking: Option<Checking>,
    /// Whether a step turns a floating-point trap on.
    sets_traps: bool,
}

fn instances(launches: &[Launch]) -> impl Iterator<Item = &Instance> {
    launches.iter().flat_map(|launch| match &launch.group.code {
        VertexCode::Cpp(instances) => instances.as_slice(),
        _ => &[],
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

/// The position of a vertex's file among all that the runners load.
fn library_of(instance: &Instance, codelets: &[Codelets]) -> usize {
    let earlier = codelets.iter().take_while(|known| !same(known, &instance.codelets));
    earlier.map(Codelets::file_count).sum::<usize>() + instance.class.0
}

impl Cpp {
    /// None if the graph has no C++ vertices. Warnings about those that it has go to the state.
    pub fn new(
        graph: &Description,
        plan: &Plan,
        state: &mut State,
        settings: Settings,
    ) -> Result<Option<Self>> {
        let stretches = cpp_stretches(graph, plan);
        let launches = || stretches.iter().flat_map(|(_, launches)| *launches);
        if let Some(debugger) = &settings.debugger {
            let vertices: Vec<_> = launches().flat_map(Located::all).collect();
            debugger.check(&vertices).map_err(|error| error.at("debug"))?;
        }
        if stretches.is_empty() {
            return Ok(None);
        }
        let (mut codelets, mut linked) = (Vec::<Codelets>::new(), Vec::new());
        for instance in stretches.iter().flat_map(|(_, launches)| instances(launches)) {
            if let Some(assembly) = instance.class().assembly()
                && !linked.iter().any(|known| Arc::ptr_eq(known, &assembly.image))
            {
                linked.push(assembly.image.clone());
            }
            if !codelets.iter().any(|known| same(known, &instance.codelets)) {
                instance
                    .codelets
                    .warnings()
                    .into_iter()
                    .for_each(|warning| state.findings.add(warning));
                codelets.push(instance.codelets.clone());
            }
        }
        let check = settings.check;
        // The variables come before the staging area, so that one slice has them all.
        let shared = SharedArena::new()?;
        let variables = VariableAddresses::new(graph, launches(), &shared)?;
        let mut arena = shared.lock();
        let tiles = launches().flat_map(Located::all).map(|vertex| vertex.placed.tile);
        let jobs =
            stretches.iter().map(|(_, launches)| launches.iter().flat_map(Located::all).count());
        let pool = Pool::new(settings, tiles, jobs.max().unwrap_or(0), &mut arena)?;

        let (mut schedules, mut tables) = (Vec::<Schedule>::new(), Interner::default());
        for (step, launches) in &stretches {
            warn(step, instances(launches), &mut state.findings);
            let taken = schedules.last().map_or(0, |schedule| schedule.staging);
            let first_copy = if check && taken < SEPARATE_STAGING { taken } else { 0 };
            // The checker needs each copy at an address of its own.
            let runner_of: RunnerOf<'_> = &|tile| pool.runner_of(tile);
            let relayed_by = (!check && variables.copies_by_tile(launches)).then_some(runner_of);
            schedules.push(Schedule::new(launches, first_copy, relayed_by, check, &mut tables));
        }
        let staging = schedules.iter().map(|schedule| schedule.staging).max().unwrap_or(0);
        let layout =
            ArenaLayout { variables, staging: arena.allocate(staging, PAGE, 16 * PAGE)?, check };
        let mut sets = HashMap::new();
        for ((_, launches), schedule) in stretches.iter().zip(schedules) {
            sets.insert(id(launches), schedule.prepare(launches, &layout, &mut arena)?);
        }
        drop(arena);

        let variable_bytes: usize = graph.variables.iter().map(|variable| variable.bytes()).sum();
        Ok(Some(Self {
            pool,
            libraries: None,
            codelets,
            linked,
            chip: graph.target.chip(),
            arena: shared,
            layout,
            staging,
            sets,
            exchanges: HashMap::new(),
            exchange_room: MIN_EXCHANGE_BYTES.max(variable_bytes / 2),
            relays: Scratch::EMPTY,
            checking: check.then(|| Checking::new(graph, plan)),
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

    /// Has the runners do a set's jobs. `checked` has the vertices in a checked run.
    fn run_jobs(
        &mut self,
        launches: &[Launch],
        checked: &[Prepared<'_>],
        relays: &RelayTable<'_>,
        arena: &mut Arena,
        context: &StepContext<'_>,
    ) -> Result<Replies> {
        let (mode, first_tile) = (context.state.mode, context.state.first_tile);
        let debugger = self.pool.settings.debugger.clone();
        let libraries = match &mut self.libraries {
            Some(libraries) => libraries,
            none => {
                let (check, traps) = (self.layout.check, self.sets_traps || mode.traps());
                let variant = Variant { check, traps, debug: debugger.is_some() };
                let images = Images::new(self.chip, self.linked.clone());
                none.insert(Libraries::new(&self.codelets, variant, images)?)
            }
        };
        let generators = self.layout.variables.generators();
        let (set, trace) = (&self.sets[&id(launches)], self.pool.settings.trace);
        let job = |(id, (vertex, object)): (usize, (Located<'_>, u64))| {
            let (tile, class) = (vertex.placed.tile, vertex.instance().class());
            let tracking = checked.get(id).map(|vertex| &vertex.tracking);
            let mut job = Job {
                id: id as u64,
                tile: tile.into(),
                library: library_of(vertex.instance(), &self.codelets) as u64,
                entry: class.entry,
                kind: class.base as u64,
                first_worker: vertex.placed.first_worker().into(),
                object,
                generators: generators + u64::from(tile - first_tile) * TILE_GENERATORS as u64,
                spans: tracking.map_or(0, |tracking| tracking.table),
                span_count: tracking.map_or(0, |tracking| tracking.spans.len() as u64),
                chosen_workers: debugger.as_ref().map_or(0, |own| own.chosen_workers(vertex)),
                traced: trace.map_or(0, |trace| trace.contexts_on(tile)),
                ..Job::zeroed()
            };
            if let Some(memory) = set.tile_memory(id) {
                (job.mappings, job.mapping_count) = (memory.mappings, memory.mapping_count);
                if let (Some(assembly), Some(state)) = (class.assembly(), memory.state) {
                    let is_own = |known| Arc::ptr_eq(known, &assembly.image);
                    job.code =
                        self.linked.iter().take_while(|known| !is_own(known)).count() as u64 + 1;
                    (job.entry, job.state) = (assembly.entry.into(), state.address);
                }
            }
            relays.fill_in(job)
        };
        let jobs = set.vertices(launches).enumerate().map(job);
        self.pool.run(jobs, context.state, libraries, arena, context.cancel)
    }

    fn run(&mut self, launches: &[Launch], context: &mut StepContext<'_>) -> Result<()> {
        let set = id(launches);
        let exchange = self.exchange(ExchangeKey::Set(set), |this| {
            this.sets[&set].exchange(launches, &this.layout)
        });
        let relays = exchange.relays.write(&mut self.relays, &mut self.arena.lock())?;
        self.layout.variables.acquire_all(context.state)?;
        let (memory, shared) = (&*context.state.memory(&exchange.uses)?, self.arena.clone());
        let arena = &mut *shared.lock();

        // What comes from other tiles is read before any vertex runs, as on the chip. Outputs are
        // gathered too, so that an element which is not written stays as it was.
        let (images, staging) = arena.split(self.layout.staging, self.staging);
        context.threads.run(exchange.is_worth_threads(), |threads| {
            exchange.gather(memory, images, staging, threads)
        })?;

        let mut vertices = Vec::new();
        if let (Some(checking), Some(shadow)) = (&mut self.checking, &context.state.shadow) {
            let (layout, kept) = (&self.layout, &checking.kept);
            vertices = self.sets[&set].expand(launches, layout, context.addresses, kept);
            checking.begin(&mut vertices, shadow, arena)?;
        }
        let Replies { messages, stop } =
            self.run_jobs(launches, &vertices, &relays, arena, context)?;
        if vertices.is_empty() && (stop.is_some() || !messages.is_empty()) {
            let kept = &Default::default();
            vertices = self.sets[&set].expand(launches, &self.layout, context.addresses, kept);
        }

        let state = &mut *context.state;
        let libraries = self.libraries.as_mut().expect("the runners have run");
        let timeout = self.pool.settings.timeout;
        let mut decoder = Decoder { vertices: &vertices, libraries, timeout };
        print(&messages, &mut decoder, state);
        count(&messages, &mut decoder, &mut state.cycles);
        if let Some(checking) = &mut self.checking {
            checking.report(&messages, &mut decoder, context.step, state);
        }
        if let Some(stop) = stop {
            return Err(decoder.failure(&stop));
        }
        if let (Some(checking), Some(shadow)) = (&mut self.checking, &mut state.shadow) {
            checking.end(&vertices, &messages, shadow, arena)?;
        }
        let (images, staging) = arena.split(self.layout.staging, self.staging);
        exchange.scatter(state.memory(&exchange.uses)?, images, staging)
    }
}

impl Executor for Cpp {
    /// C++ vertices have one form, which counts as the reference path.
    fn compute(&mut self, launches: &[Launch], context: &mut StepContext<'_>) -> Result<bool> {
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
