//! Tile memory: what each tile holds, and whether it fits. Only data is counted, so a pass does not
//! prove that code, stacks and vertex state fit as well.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Graph;
use crate::diag::{Code, Diagnostic, Place, Result};
use crate::graph::{Kind, Step};
use crate::target::Target;

impl Graph {
    /// The most bytes that each tile holds at any step: its tensors, and that step's copies and
    /// temporaries.
    pub fn peak_memory(&self) -> Vec<u64> {
        let mut peaks = self.resident.clone();
        for (tile, bytes) in self.all_steps().into_iter().flat_map(extra_memory) {
            let at = (tile - self.tiles.start) as usize;
            peaks[at] = peaks[at].max(self.resident[at] + bytes);
        }
        peaks
    }

    /// The bytes that the tensors so far, and the open step's temporaries, leave on the fullest tile.
    pub(crate) fn free_memory(&self) -> u64 {
        let scratch = self.sequence.open.iter().flat_map(scratch_memory);
        let with_scratch = scratch.map(|(tile, bytes)| self.resident_on(tile) + bytes);
        let fullest = self.resident.iter().copied().chain(with_scratch).max().unwrap_or(0);
        self.target.tile_bytes().saturating_sub(fullest)
    }

    fn resident_on(&self, tile: u32) -> u64 {
        self.resident[(tile - self.tiles.start) as usize]
    }

    /// Refuses a program with a step during which some tile holds too much.
    pub(crate) fn check_memory(&self) -> Result<()> {
        for step in self.all_steps() {
            let is_full = |&(tile, extra): &(u32, u64)| {
                self.resident_on(tile) + extra > self.target.tile_bytes()
            };
            let full: Vec<_> = extra_memory(step).into_iter().filter(is_full).collect();
            if let Some(&(tile, extra)) = full.iter().min() {
                let help = "map the operands to the tiles that use them, split the step, or use more tiles";
                let mut finding =
                    does_not_fit(self.target, tile, self.resident_on(tile) + extra, help)
                        .note(self.holdings(tile))
                        .note(format!("this step adds {extra} bytes of copies and temporaries"));
                (finding.count, finding.place.step) = (full.len() as u64, Some(step.label.clone()));
                return Err(finding.into());
            }
        }
        Ok(())
    }

    /// Counts a new variable, or refuses it if it does not fit beside the others.
    pub(super) fn reserve(&mut self, name: &str, shares: &[(u32, u64)]) -> Result<()> {
        let start = self.tiles.start;
        shares.iter().for_each(|(tile, bytes)| self.resident[(tile - start) as usize] += bytes);
        let mut full: Vec<_> = shares.iter().map(|(tile, _)| *tile).collect();
        full.retain(|&tile| self.resident_on(tile) > self.target.tile_bytes());
        full.sort_unstable();
        full.dedup();
        let Some(&tile) = full.first() else { return Ok(()) };

        let help = spread_over_more(self.target, self.resident.iter().sum());
        let own: u64 =
            shares.iter().filter(|(home, _)| *home == tile).map(|(_, bytes)| bytes).sum();
        let finding = does_not_fit(self.target, tile, self.resident_on(tile), &help)
            .note(format!("`{name}` puts {own} bytes there"))
            .note(self.holdings(tile));
        shares.iter().for_each(|(tile, bytes)| self.resident[(tile - start) as usize] -= bytes);
        Err(Diagnostic { count: full.len() as u64, ..finding }.into())
    }

    fn holdings(&self, tile: u32) -> String {
        const SHOWN: usize = 4;
        let lasting = self.variables.iter().filter(|variable| variable.kind != Kind::Scratch);
        let mut held: Vec<_> =
            lasting.map(|variable| (Reverse(variable.bytes_on(tile)), &variable.name)).collect();
        held.retain(|(bytes, _)| bytes.0 > 0);
        held.sort();
        let largest: Vec<_> = held
            .iter()
            .take(SHOWN)
            .map(|(bytes, name)| format!("`{name}` ({} bytes)", bytes.0))
            .collect();
        match held.len() {
            0 => "no other tensor is on the tile".to_owned(),
            1..=SHOWN => format!("the tile holds {}", largest.join(", ")),
            count => format!("the tile holds {} and {} more", largest.join(", "), count - SHOWN),
        }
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

fn scratch_memory(step: &Step) -> HashMap<u32, u64> {
    let mut scratch = HashMap::new();
    for (tile, bytes) in step.scratch.iter().flat_map(|variable| variable.bytes_by_tile()) {
        *scratch.entry(tile).or_default() += bytes;
    }
    scratch
}

/// The most that a step adds to each tile that it adds to.
fn extra_memory(step: &Step) -> HashMap<u32, u64> {
    let scratch = scratch_memory(step);
    let mut extra = scratch.clone();
    for cost in step.costs().flat_map(|cost| &cost.tiles).filter(|cost| cost.copies > 0) {
        let peak = extra.entry(cost.tile).or_default();
        *peak = (*peak).max(cost.copies + scratch.get(&cost.tile).unwrap_or(&0));
    }
    extra
}
