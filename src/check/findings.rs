//! Collects findings, folding repeats into one with a count.

use std::collections::HashMap;
use std::mem::Discriminant;

use super::allowance::Allowance;
use super::finding::{Finding, Hazard};
use super::wording::describe;
use crate::diag::{Code, Diagnostic, Place};

/// A finding of the checker, or anything else that has been put into words already.
pub enum Report {
    Checked(Finding),
    Worded(Diagnostic),
}

impl From<Finding> for Report {
    fn from(finding: Finding) -> Self {
        Self::Checked(finding)
    }
}

impl From<Diagnostic> for Report {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Worded(diagnostic)
    }
}

/// The part of a place that repeats share: all but the tile, the workers and the element.
#[derive(PartialEq, Eq, Hash)]
struct Origin {
    step: Option<String>,
    vertex: Option<String>,
    source: Option<String>,
}

impl Origin {
    fn of(place: &Place) -> Self {
        Self {
            step: place.step.clone(),
            vertex: place.vertex.clone(),
            source: place.source.clone(),
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Checked { origin: Origin, hazard: Discriminant<Hazard>, subject: Option<String> },
    Worded { origin: Origin, code: Code, message: String, notes: Vec<String> },
}

fn stops_a_chip(hazard: &Hazard) -> bool {
    matches!(hazard, Hazard::OverWrite { .. })
        || matches!(hazard.code(), Code::Misaligned | Code::TileMemory)
}

#[derive(Default)]
pub struct Findings {
    allowances: Vec<Allowance>,
    /// Whether unwritten data may go to the host with a warning, and a run fails only by what
    /// would stop a chip.
    pub is_lenient: bool,
    list: Vec<Diagnostic>,
    /// The position of each in the list, and what it was worded from.
    known: HashMap<Key, (usize, Option<Finding>)>,
    /// The position of the first error since it was last taken.
    first_error: Option<usize>,
}

impl Findings {
    pub fn allow(&mut self, allowances: &[Allowance]) {
        self.allowances.extend_from_slice(allowances);
    }

    pub fn add(&mut self, report: impl Into<Report>) {
        let report = report.into();
        let goes_on = matches!(&report, Report::Checked(finding) if !stops_a_chip(&finding.hazard));
        let position = match report {
            Report::Checked(finding) => self.add_checked(finding),
            Report::Worded(diagnostic) => self.add_worded(diagnostic),
        };
        if self.list[position].is_error() && !(self.is_lenient && goes_on) {
            self.first_error.get_or_insert(position);
        }
    }

    fn add_checked(&mut self, finding: Finding) -> usize {
        let key = Key::Checked {
            origin: Origin::of(&finding.place),
            hazard: finding.hazard.kind(),
            subject: finding.subject.name().map(str::to_owned),
        };
        let goes_to_host = matches!(finding.hazard, Hazard::Unwritten("printed" | "output"));
        let is_allowed = self.is_lenient && goes_to_host
            || self.allowances.iter().any(|allowance| allowance.covers(&finding));
        let describe = |finding: &Finding| Diagnostic { is_allowed, ..describe(finding) };
        if let Some((position, Some(known))) = self.known.get_mut(&key) {
            known.extend(finding);
            self.list[*position] = describe(known);
            *position
        } else {
            self.list.push(describe(&finding));
            self.known.insert(key, (self.list.len() - 1, Some(finding)));
            self.list.len() - 1
        }
    }

    fn add_worded(&mut self, diagnostic: Diagnostic) -> usize {
        let key = Key::Worded {
            origin: Origin::of(&diagnostic.place),
            code: diagnostic.code,
            message: diagnostic.message.clone(),
            notes: diagnostic.notes.clone(),
        };
        let (position, _) = *self.known.entry(key).or_insert((self.list.len(), None));
        match self.list.get_mut(position) {
            Some(first) if first.is_error() => first.count += diagnostic.count,
            Some(_) => {}
            None => self.list.push(diagnostic),
        }
        position
    }

    /// The first error that was added since the last call.
    pub fn take_first_error(&mut self) -> Option<&Diagnostic> {
        self.first_error.take().map(|position| &self.list[position])
    }

    /// In the order they were first made.
    pub fn list(&self) -> &[Diagnostic] {
        &self.list
    }
}
