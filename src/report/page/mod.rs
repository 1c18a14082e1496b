//! One offline HTML page about a run or a comparison.

mod cycles;
mod elements;
mod figures;
mod findings;
mod html;
mod tiles;
mod values;

use std::collections::HashSet;
use std::path::Path;

use super::compare::Comparison;
use super::mapped::MappedArray;
use crate::backend::Paths;
use crate::builder::Graph;
use crate::cycles::CountedCycles;
use crate::diag::{Diagnostic, Result};
use crate::engine::Engine;
use crate::graph::{Step, Tensor};
use crate::io::{self, Pending};
use crate::target::Target;

/// Most tensors, steps, findings, notes of one finding and comparisons that a page lists. With the bounds in `tiles`, these keep it
/// to a few megabytes whatever the program.
const TENSORS: usize = 100;
const STEPS: usize = 500;
const FINDINGS: usize = 200;
const NOTES: usize = 8;
const COMPARISONS: usize = 100;
/// Of a view that is larger than all the tensors together, a page shows this many elements.
const VIEW_ELEMENTS: usize = 1 << 20;

/// One HTML page about a run or a comparison, which loads nothing else. It leaves out the parts
/// that were never added.
#[derive(Default)]
pub struct Page {
    title: String,
    target: Option<Target>,
    /// By tile, if there was a program.
    loads: Vec<TileLoad>,
    steps: Vec<StepRow>,
    cycles: CountedCycles,
    /// Whether the steps ran. If not, each is counted once.
    ran: bool,
    /// Whether they ran under the checker.
    checked: bool,
    tensors: Vec<MappedArray>,
    /// By name.
    tensors_left_out: Vec<String>,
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

impl Page {
    /// An empty page. The tile map needs a target: this one, or that of a graph that is added.
    pub fn new(title: &str, target: Option<Target>) -> Self {
        Self { title: title.to_owned(), target, ..Self::default() }
    }

    /// Shows a program that may never run, such as one that does not fit its tiles.
    pub fn add_graph(&mut self, graph: &Graph) {
        self.count(graph, &|_| (1, Paths::default()));
    }

    /// Shows what an engine has done, and what `tensors` now hold.
    pub fn add_run(&mut self, engine: &mut Engine, tensors: &[(String, Tensor)]) -> Result<()> {
        self.count(engine.graph(), &|step| (engine.record(step).runs, engine.record(step).paths));
        (self.ran, self.checked) = (true, engine.is_checked());
        self.add_findings(engine.findings());
        self.cycles = engine.counted_cycles().clone();
        let whole = tensors.iter().filter(|(_, tensor)| tensor.layout.whole_variable().is_some());
        let held: usize = whole.map(|(_, tensor)| tensor.len()).sum();
        for (name, tensor) in self.choose(tensors) {
            let (mut name, mut tensor) = (name.clone(), tensor.clone());
            if tensor.len() > held.max(VIEW_ELEMENTS) {
                name = format!("{} (the start of {:?})", clipped(&name, 60), tensor.shape());
                tensor = tensor.window(0..VIEW_ELEMENTS);
            }
            let values = engine.peek(&tensor)?;
            self.add_array(MappedArray::of_run(&name, values, &tensor, engine)?);
        }
        Ok(())
    }

    /// The tensors to list, in the order of their declaration and with views last. Those that
    /// findings name are the last to be left out.
    fn choose<'a>(&mut self, tensors: &'a [(String, Tensor)]) -> Vec<&'a (String, Tensor)> {
        let order = |(_, tensor): &&(String, Tensor)| {
            tensor.layout.whole_variable().map_or(usize::MAX, |variable| variable.id)
        };
        let findings = self.findings.iter().take(FINDINGS);
        let named: HashSet<_> =
            findings.flat_map(elements::element_names).map(elements::tensor_name).collect();
        let mut chosen: Vec<_> = tensors.iter().collect();
        chosen.sort_by_cached_key(|each| (!named.contains(each.0.as_str()), order(each)));
        let left_out = chosen.split_off(chosen.len().min(TENSORS));
        self.tensors_left_out = left_out.into_iter().map(|(name, _)| name.clone()).collect();
        chosen.sort_by_key(order);
        chosen
    }

    /// Shows an array's histogram, and its values on each tile. A tensor is shown only once.
    pub fn add_array(&mut self, array: MappedArray) {
        if !array.is_tensor || self.tensors.iter().all(|shown| shown.name != array.name) {
            self.tensors_left_out.retain(|name| *name != array.name);
            self.tensors.push(array);
        }
    }

    /// Shows a comparison, and lets the tiles be coloured by its mismatches. Those that differ come
    /// first.
    pub fn add_comparison(&mut self, comparison: Comparison) {
        self.comparisons.push(comparison);
        self.comparisons.sort_by_key(|comparison| comparison.differing() == 0);
    }

    /// Shows findings, errors first.
    pub fn add_findings(&mut self, findings: &[Diagnostic]) {
        self.findings.extend_from_slice(findings);
        self.findings.sort_by_key(|finding| !finding.is_error());
    }

    /// Writes the page to a file, which appears when it is committed.
    pub fn write(&self, path: &Path) -> Result<Pending> {
        io::write_bytes(path, self.html().as_bytes())
    }

    /// The first of the tiles that need the most memory.
    fn fullest_tile(&self) -> Option<usize> {
        (0..self.loads.len()).rev().max_by_key(|&tile| self.loads[tile].peak_bytes)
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
            for cost in graph.costs(step) {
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
