//! Tile memory where variables that are never live together share space, as they do in Poplar.
//!
//! Rule: a step needs what it touches, and all that has a handle or an initial value. That is a
//! lower bound, so only a program that cannot fit is refused.

use std::collections::BTreeSet;

use super::Plan;
use super::usage::does_not_fit;
use crate::diag::{Diagnostic, Result};
use crate::graph::{Action, Description, Kind, Step, Use};

impl Plan {
    /// For a graph whose variables overfill a tile in `sum`: refuses it if one step does too, and
    /// otherwise gives a warning.
    pub fn check_live_memory(&self, graph: &Description, sum: Diagnostic) -> Result<Diagnostic> {
        let lasting = graph.initial.iter().map(|(tensor, _)| tensor).chain(&graph.handles);
        let lasting: BTreeSet<_> = lasting
            .flat_map(|tensor| tensor.layout.uses(false))
            .map(|used| used.variable)
            .collect();
        let mut always = vec![0; graph.tiles.end as usize];
        add_bytes(graph, &lasting, &mut always);
        check(graph, &always, &lasting, None)?;
        for step in &graph.steps {
            let touched: BTreeSet<_> = uses(graph, step).iter().map(|used| used.variable).collect();
            let mut bytes = always.clone();
            add_bytes(graph, touched.difference(&lasting), &mut bytes);
            for (tile, extra) in self.extra_memory(step) {
                bytes[tile as usize] += extra;
            }
            check(graph, &bytes, touched.union(&lasting), Some(step))?;
        }
        let note = "it may fit on a chip, where variables that are never live together share space";
        Ok(Diagnostic { is_allowed: true, ..sum.note(note) })
    }
}

fn uses(graph: &Description, step: &Step) -> Vec<Use> {
    let of_action = |action: &Action| match (action, action.set()) {
        (_, Some(set)) => graph.sets[set].iter().flat_map(|group| group.uses()).collect(),
        (Action::Copy(transfer), _) => transfer.uses.clone(),
        (Action::Receive { tensor, .. } | Action::Send { tensor, .. }, _) => {
            tensor.layout.uses(false)
        }
        _ => Vec::new(),
    };
    step.actions.iter().flat_map(of_action).collect()
}

fn add_bytes<'a>(graph: &Description, ids: impl IntoIterator<Item = &'a usize>, sums: &mut [u64]) {
    let variables = ids.into_iter().map(|&id| &graph.variables[id]);
    for variable in variables.filter(|variable| variable.kind != Kind::Scratch) {
        variable.bytes_by_tile().for_each(|(tile, bytes)| sums[tile as usize] += bytes);
    }
}

fn check<'a>(
    graph: &Description,
    bytes: &[u64],
    live: impl IntoIterator<Item = &'a usize>,
    step: Option<&Step>,
) -> Result<()> {
    let Some(tile) = bytes.iter().position(|&bytes| bytes > graph.target.tile_bytes()) else {
        return Ok(());
    };
    let help = "spread the variables over more tiles, map them to the tiles that use them, or make them smaller";
    let mut finding = does_not_fit(graph.target, tile as u32, bytes[tile], help);
    let live = live.into_iter().map(|&id| &graph.variables[id]);
    if let Some(largest) = live.max_by_key(|variable| variable.bytes_on(tile as u32)) {
        let (name, bytes) = (&largest.name, largest.bytes_on(tile as u32));
        finding = finding.note(format!("the largest variable there is `{name}` ({bytes} bytes)"));
    }
    finding.place.step = step.map(|step| step.label.clone());
    Err(finding.into())
}
