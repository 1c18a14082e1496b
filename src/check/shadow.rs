//! Which bytes have been written.

use std::sync::Arc;

use super::finding::{Elements, Finding, Hazard, Subject};
use super::findings::Findings;
use crate::diag::{Place, Result};
use crate::graph::{Kind, Layout, Role, Variable};
use crate::memory::Memory;
use crate::plan::{Connection, Site};

/// The mark of an element whose bytes are all written. Any other has bit `n` set if byte `n` is.
pub const WRITTEN: u8 = u8::MAX;

/// A mark for each element of each variable.
pub struct Shadow(Memory);

/// What the checker saw of one vertex.
#[derive(Default)]
pub struct Tracked {
    pub findings: Vec<Finding>,
    /// The slots of the fields whose marks may have changed, each with its marks.
    pub written: Vec<(usize, Vec<u8>)>,
}

/// Whether a field is fresh memory, whatever its tensor holds.
fn starts_unwritten(field: &Connection) -> bool {
    field.role == Role::Output && field.site == Site::Copy
}

pub fn all_written(marks: &[u8]) -> bool {
    // Unlike `all`, this is vectorised.
    marks.iter().fold(WRITTEN, |all, mark| all & mark) == WRITTEN
}

impl Shadow {
    pub fn new(variables: &[Arc<Variable>]) -> Result<Self> {
        let mut memory = Memory::with_element_size(variables, |_| 1)?;
        for variable in variables.iter().filter(|variable| variable.kind == Kind::Host) {
            memory.storage_mut(variable.id)?.fill(WRITTEN);
        }
        Ok(Self(memory))
    }

    fn marks(&self, layout: &Layout) -> Vec<u8> {
        let mut marks = vec![0; layout.len()];
        self.0.gather(layout, &mut marks);
        marks
    }

    /// Whether each element is written in full.
    pub fn written(&self, layout: &Layout) -> Vec<bool> {
        self.marks(layout).into_iter().map(|mark| mark == WRITTEN).collect()
    }

    /// The marks of a field when its vertex starts.
    pub fn marks_of(&self, field: &Connection) -> Vec<u8> {
        if starts_unwritten(field) {
            vec![0; field.layout.len()]
        } else {
            self.marks(&field.layout)
        }
    }

    /// Gives the target of a copy the marks of its source.
    pub fn carry(&mut self, from: &Layout, to: &Layout) -> Result<()> {
        self.0.scatter(to, &self.marks(from))
    }

    pub fn mark_unwritten(&mut self, layout: &Layout) -> Result<()> {
        self.0.scatter(layout, &vec![0; layout.len()])
    }

    pub fn mark_written(&mut self, layout: &Layout) -> Result<()> {
        self.0.scatter(layout, &vec![WRITTEN; layout.len()])
    }

    /// Takes in what a vertex with these fields did, during the step with this label.
    pub fn absorb(
        &mut self,
        tracked: Tracked,
        fields: &[Connection],
        step: &str,
        findings: &mut Findings,
    ) -> Result<()> {
        for mut finding in tracked.findings {
            finding.place.step = Some(step.to_owned());
            findings.add(finding);
        }
        tracked.written.into_iter().try_for_each(|(slot, marks)| self.update(&fields[slot], marks))
    }

    /// Takes in the marks that a vertex has left a field with.
    pub fn update(&mut self, field: &Connection, mut marks: Vec<u8>) -> Result<()> {
        // Another field may be the same memory, and know of other stores to it.
        if field.site != Site::Copy && !all_written(&marks) {
            for (mark, known) in marks.iter_mut().zip(self.marks(&field.layout)) {
                *mark |= known;
            }
        }
        self.0.scatter(&field.layout, &marks)
    }

    /// The finding for a use, such as "output", of elements that are not all written.
    pub fn check(&self, layout: &Layout, used: &'static str) -> Option<Finding> {
        let marks = self.marks(layout);
        let is_unwritten = |mark: &u8| *mark != WRITTEN;
        let first = marks.iter().position(is_unwritten)?;
        let last = marks.iter().rposition(is_unwritten)?;
        let (variable, index) = layout.resolve(first)?;
        let tile = variable.tile_of(index);
        let subject = Subject::Tensor { name: variable.name.clone(), dtype: variable.dtype };
        Some(Finding {
            elements: Elements::of(layout, [first, first, last]),
            count: marks.iter().filter(|mark| is_unwritten(mark)).count() as u64,
            ..Finding::new(Hazard::Unwritten(used), subject, Place { tile, ..Place::default() })
        })
    }
}
