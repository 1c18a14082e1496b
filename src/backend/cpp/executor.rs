//! Runs the C++ vertices of one engine.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tilesim_codelets::num::FloatMode;
use tilesim_codelets::rng::Generator;
use tilesim_codelets::vertex::WORKERS;

use super::addresses::VariableAddresses;
use super::arena::{Arena, PAGE};
use super::libraries::Libraries;
use super::prepared::{Planner, PreparedSet, instances, staging_size};
use super::process::{self, Message, Runner};
use super::wording::Decoder;
use crate::builder::Graph;
use crate::check::{Findings, Shadow};
use crate::cpp::Codelets;
use crate::cpp::compile::build::Variant;
use crate::cpp::compile::class::Direction;
use crate::cpp::runner::protocol::{Event, Request, mode_bits};
use crate::diag::{Code, Diagnostic, Place, Result};
use crate::graph::cpp_vertex::Instance;
use crate::graph::{Action, Layout, Step};
use crate::limits;
use crate::memory::Memory;
use crate::plan::{Launch, Site};

/// The most runners. Each takes a process and two descriptors.
const RUNNERS: usize = 128;
/// A cache line for each runner's `Progress`.
const PROGRESS: usize = 64;

/// The parts of the machine that a compute set works on.
pub struct Workbench<'a> {
    pub memory: &'a mut Memory,
    pub first_tile: u32,
    pub generators: &'a mut [[Generator; WORKERS]],
    pub mode: FloatMode,
    pub shadow: Option<&'a mut Shadow>,
    pub findings: &'a mut Findings,
    /// Receives what the vertices print.
    pub printed: &'a mut String,
}

pub struct Executor {
    /// Started when first needed. They come first, so that they end before their files can go.
    runners: BTreeMap<usize, Runner>,
    libraries: Option<Libraries>,
    codelets: Vec<Codelets>,
    arena: Arena,
    homes: VariableAddresses,
    /// By the id of their first launch.
    batches: HashMap<u64, PreparedSet>,
    progress: u64,
    timeout: Duration,
    /// Whether a step turns a floating-point trap on.
    sets_traps: bool,
}

/// Whether a launch is of C++ vertices.
pub fn is_cpp(launch: &Launch) -> bool {
    instances(launch).is_some()
}

/// A plan's launches in stretches, each all of C++ vertices or of none. The former run as one, so
/// that a tile's vertices overlap as on the chip.
pub fn stretches(launches: &[Launch]) -> impl Iterator<Item = &[Launch]> {
    launches.chunk_by(|a, b| is_cpp(a) == is_cpp(b))
}

fn same(a: &Codelets, b: &Codelets) -> bool {
    Arc::ptr_eq(&a.0, &b.0)
}

impl Executor {
    /// None if the graph has no C++ vertices. Warnings about those that it has go to `findings`.
    pub fn new(
        graph: &Graph,
        threads: Option<usize>,
        check: bool,
        timeout: Option<Duration>,
        findings: &mut Findings,
    ) -> Result<Option<Self>> {
        let mut sets: Vec<(&Step, &[Launch])> = Vec::new();
        let mut sets_traps = false;
        for step in graph.all_steps() {
            for action in &step.actions {
                if let Action::SetMode(change) = action {
                    let mut mode = FloatMode::default();
                    change(&mut mode);
                    sets_traps |= mode.traps();
                }
                let Action::Compute(plan) = action else { continue };
                sets.extend(
                    stretches(&plan.launches)
                        .filter(|stretch| is_cpp(&stretch[0]))
                        .map(|stretch| (step, stretch)),
                );
            }
        }
        if sets.is_empty() {
            return Ok(None);
        }
        let launches = || sets.iter().flat_map(|(_, launches)| *launches);
        let mut codelets: Vec<Codelets> = Vec::new();
        for instance in launches().filter_map(instances).flatten() {
            if !codelets.iter().any(|known| same(known, &instance.codelets)) {
                instance.codelets.warnings().into_iter().for_each(|warning| findings.add(warning));
                codelets.push(instance.codelets.clone());
            }
        }
        sets.iter().for_each(|(step, launches)| warn(step, launches, findings));

        let mut arena = Arena::new()?;
        let progress = arena.allocate(RUNNERS * PROGRESS, PROGRESS, 0)?;
        let homes = VariableAddresses::new(
            &graph.variables,
            launches().flat_map(|launch| &launch.fields),
            &mut arena,
        )?;
        let staging = sets
            .iter()
            .map(|(_, launches)| staging_size(launches, check))
            .max()
            .unwrap_or_default();
        let library_of = |instance: &Instance| {
            let earlier = codelets.iter().take_while(|known| !same(known, &instance.codelets));
            earlier.map(Codelets::file_count).sum::<usize>() + instance.class.0
        };
        let mut planner = Planner {
            staging: arena.allocate(staging, PAGE, 16 * PAGE)?,
            arena: &mut arena,
            homes: &homes,
            check,
            runners: threads.unwrap_or_else(rayon::current_num_threads).clamp(1, RUNNERS),
            runner_of: HashMap::new(),
            library_of: &library_of,
        };
        let batches = sets
            .iter()
            .map(|(_, launches)| Ok((launches[0].id, planner.plan(launches)?)))
            .collect::<Result<_>>()?;
        Ok(Some(Self {
            runners: BTreeMap::new(),
            libraries: None,
            codelets,
            arena,
            homes,
            batches,
            progress,
            timeout: timeout.unwrap_or(Duration::from_secs(limits::CODELET_SECONDS)),
            sets_traps,
        }))
    }

    /// What these launches may touch: their fields, and whatever a codelet may have a pointer to.
    pub fn reachable(&self, launches: &[Launch]) -> Vec<Layout> {
        let fields = launches.iter().flat_map(|launch| &launch.fields);
        let copied =
            fields.filter(|field| field.site == Site::Copy).map(|field| field.layout.clone());
        self.homes.variables().map(Layout::whole).chain(copied).collect()
    }

    /// Runs a stretch of C++ launches.
    pub fn run(&mut self, step: &str, launches: &[Launch], mut bench: Workbench<'_>) -> Result<()> {
        let (arena, batch) = (&mut self.arena, &self.batches[&launches[0].id]);
        let variant =
            Variant { check: bench.shadow.is_some(), traps: self.sets_traps || bench.mode.traps() };
        let libraries = match &mut self.libraries {
            Some(libraries) => libraries,
            none => none.insert(Libraries::new(&self.codelets, variant)?),
        };
        for &runner in batch.jobs.keys() {
            if let std::collections::btree_map::Entry::Vacant(entry) = self.runners.entry(runner) {
                entry.insert(libraries.start_runner(arena)?);
            }
        }

        self.homes.enter(arena, bench.memory)?;
        batch.enter(launches, arena, bench.memory, (bench.first_tile, bench.generators));
        if let Some(shadow) = &bench.shadow {
            batch.vertices.iter().for_each(|vertex| {
                vertex.tracking.track(vertex.locate(launches).fields(), shadow, arena)
            });
        }
        let (arena_size, mode) = (arena.size(), mode_bits(bench.mode, variant.check));
        let work = self.runners.iter_mut().filter_map(|(number, runner)| {
            let (jobs, job_count) = *batch.jobs.get(number)?;
            let progress = self.progress + (number * PROGRESS) as u64;
            arena.bytes_mut(progress, 24).copy_from_slice(bytemuck::bytes_of(&[0, u64::MAX, 0]));
            Some((
                runner,
                Request {
                    arena_size,
                    mode,
                    jobs,
                    job_count,
                    progress,
                    print_room: limits::PRINTED_BYTES as u64,
                },
            ))
        });
        let (messages, stop) = process::run(work.collect(), arena, self.timeout);

        let mut decoder = Decoder { batch, launches, libraries, timeout: self.timeout };
        print(&messages, &decoder, bench.printed);
        for message in &messages {
            if let Some(mut finding) = decoder.finding(&message.record) {
                finding.place.step = Some(step.to_owned());
                bench.findings.add(finding);
            }
        }
        if let Some(stop) = stop {
            self.runners.clear();
            return Err(decoder.failure(&stop));
        }
        if let Some(shadow) = &mut bench.shadow {
            let wrote_inputs =
                messages.iter().any(|message| message.record.event() == Event::InputWritten);
            for vertex in &batch.vertices {
                let fields = vertex.locate(launches).fields();
                shadow.absorb(
                    vertex.tracking.tracked(fields, arena, wrote_inputs),
                    fields,
                    step,
                    bench.findings,
                )?;
            }
        }
        self.homes.leave(arena, bench.memory)?;
        batch.leave(launches, arena, bench.memory, (bench.first_tile, bench.generators))
    }
}

/// Says, once for each class in a step, how its vertices differ here from what was written.
fn warn(step: &Step, launches: &[Launch], findings: &mut Findings) {
    let mut seen = HashSet::new();
    for instance in launches.iter().filter_map(instances).flatten() {
        let class = instance.class();
        let mut add = |message: String, help: String| {
            let place = Place {
                step: Some(step.label.clone()),
                vertex: Some(class.name.clone()),
                ..Place::default()
            };
            findings.add(Diagnostic::new(Code::Codelet, message, help).at(place));
        };
        if class.is_external && seen.insert((&class.name, None)) {
            add(
                "the chip runs this vertex's assembly, and its C++ body runs here".to_owned(),
                "their results may differ; with \"ipu\": false most files declare the C++ body to be the real one".to_owned(),
            );
        }
        for (member, value) in class.members.iter().zip(&*instance.values) {
            let is_state =
                member.shape.as_ref().is_some_and(|shape| shape.direction == Direction::State);
            if is_state && value.is_none() && seen.insert((&class.name, Some(&member.name))) {
                add(
                    format!("field `{}` has no value, so it starts as zero or empty", member.name),
                    format!(
                        "give `{}` a value; a vertex's constructor and default initialisers never run",
                        member.name
                    ),
                );
            }
        }
    }
}

/// Appends the printed text in whole lines, each tagged with its tile and worker.
fn print(messages: &[Message], decoder: &Decoder<'_>, printed: &mut String) {
    for messages in messages.chunk_by(|a, b| a.record.job == b.record.job) {
        let mut finish = |worker: usize, line: &mut Vec<u8>| {
            let text = String::from_utf8_lossy(line);
            *printed += &format!(
                "[{}] {}\n",
                decoder.speaker(messages[0].record.job, worker),
                text.trim_end_matches('\n')
            );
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
