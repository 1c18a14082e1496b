//! What the engine asks of a back end.

use super::cancel::CancelHandle;
use super::paths::{Backend, Paths};
use super::threads::Threads;
use crate::diag::{Code, Diagnostic, Place, Result};
use crate::graph::{Step, Transfer};
use crate::plan::{Launch, StepAddresses};
use crate::state::State;

/// The engine offers each piece of work to its executors in turn, until one takes it. One that
/// declines has changed nothing.
pub trait Executor: Send + Sync {
    /// Runs one of a compute set's [`stretches`], or declines it.
    fn compute(&mut self, launches: &[Launch], context: &mut StepContext<'_>) -> Result<bool>;

    /// Makes a copy, or leaves it to the host. It is worth taking while the data is here.
    fn copy(&mut self, _transfer: &Transfer, _state: &mut State) -> Result<bool> {
        Ok(false)
    }

    /// Waits for work that is still going on.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// A compute set's launches, as executors get them: one launch of Rust vertices, or consecutive
/// launches of C++ vertices. Those run as one, so that a tile's vertices overlap as on the chip.
pub fn stretches(launches: &[Launch]) -> impl Iterator<Item = &[Launch]> {
    launches.chunk_by(|a, b| a.group.code.is_cpp() && b.group.code.is_cpp())
}

/// What one step has done so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct StepRecord {
    pub runs: u64,
    pub paths: Paths,
    /// Whether the user has been told that the chosen back end declined it.
    declined: bool,
}

/// The step that is running, and what it runs on.
pub struct StepContext<'a> {
    pub state: &'a mut State,
    pub step: &'a Step,
    pub record: &'a mut StepRecord,
    pub addresses: StepAddresses<'a>,
    /// The one that the user chose.
    pub backend: Backend,
    pub threads: &'a Threads,
    pub cancel: &'a CancelHandle,
}

impl StepContext<'_> {
    /// Tells the user, once a step, if `backend` is the one that they named.
    pub fn declined(&mut self, backend: Backend, launch: &Launch, reason: &str) {
        if backend != self.backend || self.record.declined || self.state.shadow.is_some() {
            return;
        }
        self.record.declined = true;
        let message = format!("the {backend} back end declined this step: {reason}");
        let finding = Diagnostic::new(
            Code::Declined,
            message,
            "the reference path ran it, with the same result",
        );
        let place = Place { tile: None, ..launch.group.place(&launch.group.vertices[0]) };
        self.state.report(self.step, finding.at(place));
    }
}
