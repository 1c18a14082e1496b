//! Which elements have been written.

use std::sync::Arc;

use super::{Findings, Tracked};
use crate::diag::{Code, Diagnostic, Place, Result};
use crate::graph::{Kind, Layout, Variable};
use crate::memory::Memory;
use crate::plan::Connection;

/// A byte for each element of each variable: 1 once something has written it.
pub struct Shadow(Memory);

impl Shadow {
    pub fn new(variables: &[Arc<Variable>]) -> Result<Self> {
        let mut memory = Memory::with_element_size(variables, |_| 1)?;
        for variable in variables.iter().filter(|variable| variable.kind == Kind::Host) {
            memory.storage_mut(variable.id)?.fill(1);
        }
        Ok(Self(memory))
    }

    pub fn get(&self, layout: &Layout) -> Vec<u8> {
        let mut written = vec![0; layout.len()];
        self.0.gather(layout, &mut written);
        written
    }

    pub fn mark_written(&mut self, layout: &Layout) -> Result<()> {
        self.0.scatter(layout, &vec![1; layout.len()])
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
        tracked
            .written
            .iter()
            .try_for_each(|(slot, written)| self.0.scatter(&fields[*slot].layout, written))
    }

    /// The finding for a use, such as "output", of elements that are not all written.
    pub fn check(&self, layout: &Layout, used: &str) -> Option<Diagnostic> {
        let written = self.get(layout);
        let first = written.iter().position(|&written| written == 0)?;
        let (variable, index) = layout.resolve(first)?;
        let (name, element) = (&variable.name, variable.element(index));
        let tile = variable.regions.get(variable.region_of(index)).map(|region| region.tile);
        let finding = Diagnostic::new(
            Code::Uninitialised,
            format!("`{element}` is {used}, but nothing wrote it"),
            format!(
                "give `{name}` starting values, or make a step write all of it; a chip shows old data there"
            ),
        );
        let count = written.iter().filter(|&&written| written == 0).count() as u64;
        Some(Diagnostic { count, ..finding }.at(Place {
            element: Some(element),
            tile,
            ..Place::default()
        }))
    }
}
