//! A program: sequences of steps, each made of actions.

use std::sync::Arc;

use tilesim_codelets::num::FloatMode;

use super::compute_set::ComputeSet;
use super::moving::MovingCopy;
use super::tensor::Tensor;
use super::variable::{Use, Variable};
use crate::diag::{Diagnostic, Result};

/// A position among a graph's compute sets.
pub type SetId = usize;
/// A position among a graph's sequences. A sequence runs only earlier ones.
pub type SequenceId = usize;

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
    Execute(SetId),
    Copy(Box<Transfer>),
    MovingCopy(Box<MovingCopy>),
    /// A compute set that depends on host state. `typical` stands in for it in memory and cost.
    Host {
        action: Box<dyn HostAction>,
        first_worker: u32,
        typical: SetId,
    },
    SetMode(ModeChange),
    /// `tensor` may be only the start of what has the `shape`.
    Print {
        name: String,
        shape: Vec<usize>,
        tensor: Tensor,
    },
    Repeat {
        count: u64,
        body: SequenceId,
    },
    If {
        condition: Tensor,
        then: SequenceId,
        otherwise: SequenceId,
    },
    /// The loop goes on for as long as the condition's truth is `wanted`.
    While {
        before: SequenceId,
        condition: Tensor,
        wanted: bool,
        body: SequenceId,
    },
    Switch {
        value: Tensor,
        cases: Vec<(i64, SequenceId)>,
        otherwise: SequenceId,
    },
    /// Puts the estimated cycles so far in two 32-bit words, less what those held if `subtracts`.
    CountCycles {
        tensor: Tensor,
        subtracts: bool,
    },
    /// Marks a tensor as unwritten.
    Forget(Tensor),
    /// Fills a tensor with the next item of a stream from the host.
    Receive {
        stream: usize,
        tensor: Tensor,
    },
    /// Hands a tensor to the host. `used` says what becomes of it there, as in "printed".
    Send {
        stream: usize,
        tensor: Tensor,
        used: &'static str,
    },
}

impl Action {
    /// The compute set that stands for this action in memory and cost.
    pub fn set(&self) -> Option<SetId> {
        match self {
            Self::Execute(set) | Self::Host { typical: set, .. } => Some(*set),
            _ => None,
        }
    }
}

/// A copy between tensors of one type and element count.
pub struct Transfer {
    pub from: Tensor,
    pub to: Tensor,
    /// Whether all of `from` must be read before any of `to` is written.
    pub overlapping: bool,
    /// The variables of both sides.
    pub uses: Vec<Use>,
}

pub enum ModeChange {
    /// `inv`, `div0`, `oflo`, `esr` and `nanoo`. A switch with no value stays as it is.
    Switches([Option<bool>; 5]),
    /// A Rust program's own function.
    Function(Box<dyn Fn(&mut FloatMode) + Send + Sync>),
}

impl ModeChange {
    pub fn apply(&self, mode: &mut FloatMode) {
        match self {
            Self::Switches(values) => {
                let FloatMode { inv, div0, oflo, esr, nanoo, .. } = mode;
                for (switch, value) in [inv, div0, oflo, esr, nanoo].into_iter().zip(values) {
                    *switch = value.unwrap_or(*switch);
                }
            }
            Self::Function(change) => change(mode),
        }
    }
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
