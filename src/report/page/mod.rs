//! One offline HTML page about a run or a comparison.

mod html;
mod tiles;

use std::io::Write;
use std::path::Path;

use super::compare::{Comparison, WorkerSplit};
use crate::builder::Graph;
use crate::diag::{Diagnostic, Error, Result, refuse};
use crate::engine::{Engine, Paths};
use crate::graph::{Part, Step, Tensor};
use crate::io::{self, AtomicFile};
use crate::target::Target;
use crate::tensor::Array;

/// Most tensors, steps and findings that a page lists. With the bounds in `tiles`, these keep it
/// to a few megabytes whatever the program.
const TENSORS: usize = 100;
const STEPS: usize = 500;
const FINDINGS: usize = 200;

/// All that a page shows. Parts that a failed run never reached stay empty.
#[derive(Default)]
pub struct Page {
    title: String,
    target: Option<Target>,
    /// By tile, if there was a program.
    loads: Vec<TileLoad>,
    steps: Vec<StepRow>,
    /// Whether the steps ran. If not, each is counted once.
    ran: bool,
    tensors: Vec<Shown>,
    tensors_left_out: usize,
    comparisons: Vec<Comparison>,
    findings: Vec<Diagnostic>,
}

/// One tile over the whole run.
#[derive(Clone, Copy, Default)]
struct TileLoad {
    peak_bytes: u64,
    cycles: u64,
    sent: u64,
    received: u64,
}

struct StepRow {
    label: String,
    runs: u64,
    paths: Paths,
    /// The most tiles that one of its actions uses.
    tiles: usize,
    /// In one run.
    exchanged: u64,
    cycles: u64,
}

impl StepRow {
    fn total_cycles(&self) -> u64 {
        self.cycles.saturating_mul(self.runs)
    }
}

struct Shown {
    name: String,
    values: Array,
    parts: Vec<Part>,
    split: WorkerSplit,
}

impl Page {
    pub fn new(title: String, target: Option<Target>) -> Self {
        Self { title, target, ..Self::default() }
    }

    /// Shows a program that may never run, such as one that does not fit its tiles.
    pub fn add_graph(&mut self, graph: &Graph) {
        self.count(graph, &|_| (1, Paths::default()));
    }

    /// Shows what an engine has done, and what `tensors` now hold.
    pub fn add_run(&mut self, engine: &mut Engine, tensors: &[(&str, &Tensor)]) -> Result<()> {
        self.count(engine.graph(), &|step| (engine.record(step).runs, engine.record(step).paths));
        self.ran = true;
        self.add_findings(engine.findings());
        // In the order of their declaration, and views last.
        let mut tensors = tensors.to_vec();
        tensors.sort_by_key(|(_, tensor)| {
            tensor.layout.whole_variable().map_or(usize::MAX, |variable| variable.id)
        });
        for (name, tensor) in tensors.iter().take(TENSORS) {
            let split = WorkerSplit::of(engine.graph().profile(), tensor.dtype());
            self.add_tensor(name, engine.peek(tensor)?, tensor.parts(), split);
        }
        self.tensors_left_out = tensors.len().saturating_sub(TENSORS);
        Ok(())
    }

    pub fn add_tensor(&mut self, name: &str, values: Array, parts: Vec<Part>, split: WorkerSplit) {
        self.tensors.push(Shown { name: name.to_owned(), values, parts, split });
    }

    pub fn add_comparison(&mut self, comparison: Comparison) {
        self.comparisons.push(comparison);
    }

    pub fn add_findings(&mut self, findings: &[Diagnostic]) {
        self.findings.extend_from_slice(findings);
        self.findings.sort_by_key(|finding| !finding.is_error());
    }

    /// Refuses, before a long run, a path that cannot be written or that the command also uses.
    pub fn check_path<'a>(path: &Path, in_use: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        let resolved = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if in_use.into_iter().any(|other| resolved(other) == resolved(path)) {
            refuse!(at "--report", "the page would replace {}; name an .html file of its own", path.display());
        }
        io::check_writable(path)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let mut file = AtomicFile::create(path)?;
        file.write_all(self.html().as_bytes()).map_err(|error| Error::io(path, error))?;
        file.finish()?.commit()
    }

    fn count(&mut self, graph: &Graph, record: &dyn Fn(&Step) -> (u64, Paths)) {
        self.target = Some(graph.target());
        let load = |peak_bytes| TileLoad { peak_bytes, ..TileLoad::default() };
        self.loads = graph.peak_memory().into_iter().map(load).collect();
        self.steps.clear();
        for step in graph.all_steps() {
            let (runs, paths) = record(step);
            let mut row = StepRow {
                label: step.label.clone(),
                runs,
                paths,
                tiles: 0,
                exchanged: 0,
                cycles: 0,
            };
            for cost in step.costs() {
                row.tiles = row.tiles.max(cost.tiles.len());
                row.exchanged += cost.exchanged;
                row.cycles = row.cycles.saturating_add(cost.cycles);
                for tile in &cost.tiles {
                    let TileLoad { cycles, sent, received, .. } =
                        &mut self.loads[tile.tile as usize];
                    for (total, each) in
                        [(cycles, tile.cycles), (sent, tile.sent), (received, tile.received)]
                    {
                        *total = total.saturating_add(each.saturating_mul(runs));
                    }
                }
            }
            self.steps.push(row);
        }
    }
}

/// Cuts text that is longer than anyone would read.
fn clipped(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A name as the page shows it.
fn short(name: &str) -> String {
    clipped(name, 120)
}
