//! Collects findings, folding repeats into one with a count.

use std::collections::HashMap;

use crate::diag::{Code, Diagnostic};

/// Findings are alike if they share a code, step, vertex, source line and advice. The advice names
/// the field, but never the tile or element. Warnings about no vertex must share their notes too.
#[derive(PartialEq, Eq, Hash)]
struct FindingKey(Code, [Option<String>; 3], String, Vec<String>);

#[derive(Default)]
pub struct Findings {
    list: Vec<Diagnostic>,
    positions: HashMap<FindingKey, usize>,
}

impl Findings {
    pub fn add(&mut self, finding: Diagnostic) {
        let place = &finding.place;
        let is_general = !finding.is_error() && place.vertex.is_none();
        let notes = if is_general { finding.notes.clone() } else { Vec::new() };
        let place = [&place.step, &place.vertex, &place.source].map(Clone::clone);
        let position = *self
            .positions
            .entry(FindingKey(finding.code, place, finding.help.clone(), notes))
            .or_insert(self.list.len());
        match self.list.get_mut(position) {
            Some(first) if first.is_error() => first.count += finding.count,
            Some(_) => {}
            None => self.list.push(finding),
        }
    }

    /// In the order they were first made.
    pub fn list(&self) -> &[Diagnostic] {
        &self.list
    }
}
