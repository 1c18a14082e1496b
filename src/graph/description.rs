//! A whole program as data. It says nothing of how it will run.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::group::{Group, Role};
use super::layout::Layout;
use super::mapping::check_tile;
use super::step::{SequenceId, Step};
use super::tensor::Tensor;
use super::variable::{Kind, Variable};
use crate::diag::{Diagnostic, Result, refuse};
use crate::limits;
use crate::target::Target;
use crate::tensor::Array;

/// A shorter view may be a small slice of very many parts, and is quicker to walk.
const LONG_VIEW: usize = 1 << 20;

/// All lists only grow while a graph is built, and their items name each other by position.
pub struct Description {
    /// Unique in this process.
    pub id: u64,
    pub target: Target,
    /// The tiles that are simulated.
    pub tiles: Range<u32>,
    pub variables: Vec<Arc<Variable>>,
    /// What some of the elements hold at the start.
    pub initial: Vec<(Tensor, Array)>,
    /// What the host reads or writes between runs, so that it can never share its memory.
    pub handles: Vec<Tensor>,
    /// Each compute set's groups, in the order they run.
    pub sets: Vec<Vec<Arc<Group>>>,
    pub steps: Vec<Step>,
    /// The steps of each sequence.
    pub sequences: Vec<Vec<usize>>,
    /// The top-level steps.
    pub main: Vec<usize>,
    pub warnings: Vec<Diagnostic>,
}

/// The lengths of a description's lists at some time.
pub struct Mark {
    variables: usize,
    initial: usize,
    sets: usize,
    steps: usize,
    sequences: usize,
    warnings: usize,
    /// The step that was being built, with its numbers of actions and temporaries.
    open: Option<(usize, usize, usize)>,
}

impl Description {
    pub fn new(target: Target, tiles: Range<u32>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            target,
            tiles,
            variables: Vec::new(),
            initial: Vec::new(),
            handles: Vec::new(),
            sets: Vec::new(),
            steps: Vec::new(),
            sequences: Vec::new(),
            main: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// `open` is the step that is being built.
    pub fn mark(&self, open: Option<usize>) -> Mark {
        Mark {
            variables: self.variables.len(),
            initial: self.initial.len(),
            sets: self.sets.len(),
            steps: self.steps.len(),
            sequences: self.sequences.len(),
            warnings: self.warnings.len(),
            open: open.map(|id| (id, self.steps[id].actions.len(), self.steps[id].scratch.len())),
        }
    }

    /// Removes all that was added since the mark.
    pub fn undo(&mut self, mark: Mark) {
        self.variables.truncate(mark.variables);
        self.initial.truncate(mark.initial);
        self.sets.truncate(mark.sets);
        self.steps.truncate(mark.steps);
        self.sequences.truncate(mark.sequences);
        self.warnings.truncate(mark.warnings);
        if let Some((id, actions, scratch)) = mark.open {
            self.steps[id].actions.truncate(actions);
            self.steps[id].scratch.truncate(scratch);
        }
    }

    /// The id of the top-level steps, which follows those of all the sequences.
    pub fn main_id(&self) -> SequenceId {
        self.sequences.len()
    }

    pub fn steps_of(&self, sequence: SequenceId) -> impl ExactSizeIterator<Item = &Step> {
        self.sequences.get(sequence).unwrap_or(&self.main).iter().map(|&step| &self.steps[step])
    }

    pub fn check_tile(&self, tile: u32) -> Result<()> {
        check_tile(tile, self.tiles.end)
    }

    /// The bytes of all the target's tiles.
    pub fn capacity(&self) -> u64 {
        u64::from(self.target.tiles()) * self.target.tile_bytes()
    }

    /// Refuses a view that only repeats make so long, before any time goes into its elements.
    pub fn check_len(&self, len: usize, element_size: usize) -> Result<()> {
        if len > limits::STEP_ELEMENTS && (len * element_size) as u64 > self.capacity() {
            refuse!(
                "{len} elements are past the limit: a step may use {} elements, or as many as its tiles hold; \
                 use a smaller view",
                limits::STEP_ELEMENTS
            );
        }
        Ok(())
    }

    /// Refuses a view past the limit, another graph's tensor, and a write to a constant.
    pub fn check_access(&self, layout: &Layout, role: Role) -> Result<()> {
        if let Some(variable) = layout.variable_at(0) {
            self.check_len(layout.len(), variable.dtype.size())?;
        }
        // A long view is walked only if something that it was made from would be refused.
        let is_allowed = |variable| self.check_variable(variable, role).is_ok();
        if layout.len() > LONG_VIEW && layout.sources().into_iter().all(is_allowed) {
            return Ok(());
        }
        let mut result = Ok(());
        layout.all_slabs(|variable, _| {
            result = self.check_variable(variable, role);
            result.is_ok()
        });
        result
    }

    pub fn check_variable(&self, variable: &Arc<Variable>, role: Role) -> Result<()> {
        let name = &variable.name;
        if variable.graph != self.id {
            refuse!("tensor `{name}` belongs to another graph");
        } else if self.variables.get(variable.id) != Some(variable) {
            refuse!("tensor `{name}` was added by a step that was then refused; add it again");
        } else if role != Role::Input && variable.kind == Kind::Constant {
            refuse!("`{name}` is a constant; write to another tensor");
        }
        Ok(())
    }
}
