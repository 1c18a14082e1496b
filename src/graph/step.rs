//! A program: steps, each made of actions.

use std::sync::Arc;

use tilesim_codelets::num::FloatMode;

use super::{ComputeSet, Tensor, Variable};
use crate::diag::{Diagnostic, Result};
use crate::plan::{Cost, Plan, Transfer};

/// One call of an op, or one piece of control flow.
pub struct Step {
    /// Counts all of a graph's steps, nested ones too, in the order they were begun.
    pub id: usize,
    /// Its position, counted from 0, and its op: `3.0 (add)` is the first step inside step 3.
    pub label: String,
    pub actions: Vec<Action>,
    /// Variables that take tile memory during this step only.
    pub scratch: Vec<Arc<Variable>>,
}

pub enum Action {
    Compute(Plan),
    Copy(Box<Transfer>),
    /// A compute set that depends on host state, and the cost of a typical one.
    Host {
        action: Box<dyn HostAction>,
        first_worker: u32,
        cost: Cost,
    },
    SetMode(Box<dyn Fn(&mut FloatMode) + Send + Sync>),
    Print {
        name: String,
        tensor: Tensor,
    },
    Repeat {
        count: u64,
        body: Vec<Step>,
    },
    If {
        condition: Tensor,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    While {
        before: Vec<Step>,
        condition: Tensor,
        body: Vec<Step>,
    },
}

/// Host code that runs as a step begins, for generators whose state lives on the host.
pub trait HostAction: Send + Sync {
    /// Updates the host's variables, and gives the vertices to run, if any.
    fn prepare(&self, host: &mut dyn Host) -> Result<ComputeSet>;
}

/// What a [`HostAction`] may use. The tensors must be whole host variables.
pub trait Host {
    fn bytes(&mut self, tensor: &Tensor) -> Result<&[u8]>;
    fn bytes_mut(&mut self, tensor: &Tensor) -> Result<&mut [u8]>;
    fn warn(&mut self, warning: Diagnostic);
}

impl Action {
    pub fn cost(&self) -> Option<&Cost> {
        match self {
            Self::Compute(Plan { cost, .. }) | Self::Host { cost, .. } => Some(cost),
            Self::Copy(transfer) => Some(&transfer.cost),
            _ => None,
        }
    }

    pub fn nested(&self) -> [&[Step]; 2] {
        match self {
            Self::Repeat { body, .. } => [body, &[]],
            Self::If { then, otherwise, .. } => [then, otherwise],
            Self::While { before, body, .. } => [before, body],
            _ => [&[], &[]],
        }
    }
}

impl Step {
    /// The costs of this step's own compute sets and copies, in order.
    pub fn costs(&self) -> impl Iterator<Item = &Cost> {
        self.actions.iter().filter_map(Action::cost)
    }

    /// Appends `steps` and all the steps inside them, in program order.
    pub fn flatten<'a>(steps: &'a [Self], all: &mut Vec<&'a Self>) {
        for step in steps {
            all.push(step);
            step.actions
                .iter()
                .flat_map(Action::nested)
                .for_each(|inner| Self::flatten(inner, all));
        }
    }
}
