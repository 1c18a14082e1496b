//! Tile memory: what each tile holds, and whether it fits. Only data and globals are counted, so a
//! pass does not prove that code, stacks and vertex state fit as well.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Plan;
use super::statics::globals;
use crate::cpp::compile::names;
use crate::diag::{Code, Diagnostic, Place, Result};
use crate::graph::{Description, Kind, Step, Variable};
use crate::target::Target;

/// The bytes of lasting variables on each tile.
pub struct Resident {
    first_tile: u32,
    bytes: Vec<u64>,
    /// The greatest of them.
    fullest: u64,
}

impl Resident {
    pub fn new(graph: &Description) -> Self {
        let mut resident =
            Self { first_tile: graph.tiles.start, bytes: vec![0; graph.tiles.len()], fullest: 0 };
        graph.variables.iter().for_each(|variable| resident.add(variable));
        resident
    }

    /// With the globals of the graph's C++ vertices too.
    fn with_globals(graph: &Description) -> Self {
        let mut resident = Self::new(graph);
        for (tile, global) in globals(graph) {
            resident.bytes[(tile - resident.first_tile) as usize] += global.bytes;
        }
        resident
    }

    pub fn add(&mut self, variable: &Variable) {
        if variable.kind != Kind::Scratch {
            for (tile, bytes) in variable.bytes_by_tile() {
                self.bytes[(tile - self.first_tile) as usize] += bytes;
                self.fullest = self.fullest.max(self.on(tile));
            }
        }
    }

    fn on(&self, tile: u32) -> u64 {
        self.bytes[(tile - self.first_tile) as usize]
    }

    /// The bytes that the lasting variables and a step's temporaries leave on the fullest tile.
    pub fn free(&self, target: Target, step: Option<&Step>) -> u64 {
        let scratch = step.into_iter().flat_map(scratch_memory);
        let with_scratch = scratch.map(|(tile, bytes)| self.on(tile) + bytes);
        let fullest = with_scratch.fold(self.fullest, u64::max);
        target.tile_bytes().saturating_sub(fullest)
    }

    /// Refuses lasting variables that overfill one of `tiles`, which come in ascending order.
    pub fn check(&self, graph: &Description, tiles: impl Iterator<Item = u32>) -> Result<()> {
        let mut full = tiles.filter(|&tile| self.on(tile) > graph.target.tile_bytes());
        let Some(tile) = full.next() else { return Ok(()) };
        let help = spread_over_more(graph.target, self.bytes.iter().sum());
        let finding =
            does_not_fit(graph.target, tile, self.on(tile), &help).note(holdings(graph, tile));
        Err(Diagnostic { count: 1 + full.count() as u64, ..finding }.into())
    }
}

impl Plan {
    /// The most bytes that each tile holds at any step.
    pub fn peak_memory(&self, graph: &Description) -> Vec<u64> {
        let resident = Resident::with_globals(graph);
        let mut peaks = resident.bytes.clone();
        for (tile, bytes) in graph.steps.iter().flat_map(|step| self.extra_memory(step)) {
            let peak = &mut peaks[(tile - resident.first_tile) as usize];
            *peak = (*peak).max(resident.on(tile) + bytes);
        }
        peaks
    }

    /// Refuses a program with a step during which some tile holds too much.
    pub fn check_memory(&self, graph: &Description) -> Result<()> {
        let resident = Resident::with_globals(graph);
        resident.check(graph, graph.tiles.clone())?;
        for step in &graph.steps {
            let mut full = self.extra_memory(step).into_iter();
            let is_full =
                |&(tile, extra): &(u32, u64)| resident.on(tile) + extra > graph.target.tile_bytes();
            let Some((tile, extra)) = full.find(is_full) else { continue };
            let help =
                "map the operands to the tiles that use them, split the step, or use more tiles";
            let mut finding = does_not_fit(graph.target, tile, resident.on(tile) + extra, help)
                .note(holdings(graph, tile))
                .note(format!("this step adds {extra} bytes of copies and temporaries"));
            finding.count = 1 + full.filter(is_full).count() as u64;
            finding.place.step = Some(step.label.clone());
            return Err(finding.into());
        }
        Ok(())
    }

    /// The most that a step adds to each tile that it adds to.
    pub(super) fn extra_memory(&self, step: &Step) -> BTreeMap<u32, u64> {
        let mut extra = BTreeMap::<u32, u64>::new();
        for set in step.actions.iter().filter_map(|action| action.set()) {
            for &(tile, bytes) in self.sets[set].copies.iter() {
                let most = extra.entry(tile).or_default();
                *most = (*most).max(bytes);
            }
        }
        for (tile, bytes) in scratch_memory(step) {
            *extra.entry(tile).or_default() += bytes;
        }
        extra
    }
}

fn scratch_memory(step: &Step) -> foldhash::HashMap<u32, u64> {
    let mut scratch = foldhash::HashMap::default();
    for (tile, bytes) in step.scratch.iter().flat_map(|variable| variable.bytes_by_tile()) {
        *scratch.entry(tile).or_default() += bytes;
    }
    scratch
}

/// A note that names the largest lasting variables and globals on a tile.
fn holdings(graph: &Description, tile: u32) -> String {
    const SHOWN: usize = 4;
    let lasting = graph.variables.iter().filter(|variable| variable.kind != Kind::Scratch);
    let mut held: Vec<_> = lasting
        .map(|variable| (Reverse(variable.bytes_on(tile)), format!("`{}`", variable.name)))
        .collect();
    for (_, global) in globals(graph).filter(|&(home, _)| home == tile) {
        held.push((
            Reverse(global.bytes),
            format!("global `{}`", names::of_symbol(&global.symbol)),
        ));
    }
    held.retain(|(bytes, _)| bytes.0 > 0);
    held.sort();
    let largest: Vec<_> = held
        .iter()
        .take(SHOWN)
        .map(|(bytes, name)| format!("{name} ({} bytes)", bytes.0))
        .collect();
    match held.len() {
        0 => "no tensor is on the tile".to_owned(),
        1..=SHOWN => format!("the tile holds {}", largest.join(", ")),
        count => format!("the tile holds {} and {} more", largest.join(", "), count - SHOWN),
    }
}

pub fn does_not_fit(target: Target, tile: u32, needed: u64, help: &str) -> Diagnostic {
    let message = format!(
        "tile {tile} needs {needed} bytes, but a {} tile has {}",
        target.chip(),
        target.tile_bytes()
    );
    Diagnostic::new(Code::TileMemory, message, help)
        .at(Place { tile: Some(tile), ..Place::default() })
}

/// Advice for tensors of this many bytes in all.
pub fn spread_over_more(target: Target, bytes: u64) -> String {
    let fewest = target.tiles_in_words(bytes.div_ceil(target.tile_bytes()).max(2));
    format!("spread the data evenly over at least {fewest}, or make it smaller")
}
