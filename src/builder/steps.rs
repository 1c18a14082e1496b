//! Adding steps to a graph's program.

use tilesim_codelets::num::FloatMode;

use super::Graph;
use crate::diag::{Diagnostic, Error, Result, refuse};
use crate::graph::{Action, ComputeSet, HostAction, Role, Step, Tensor};
use crate::limits;
use crate::plan::{Plan, Transfer};

/// The steps being added to, at the top level or inside control flow.
#[derive(Default)]
pub(super) struct Sequence {
    /// What its steps' positions start with.
    prefix: String,
    depth: usize,
    in_loop: bool,
    pub steps: Vec<Step>,
    pub open: Option<Step>,
}

impl Graph {
    /// Adds a compute set.
    pub fn execute(&mut self, set: ComputeSet) -> Result<()> {
        self.act("execute", |graph| Plan::new(graph, set, graph.first_worker).map(Action::Compute))
    }

    /// Adds a copy, bit for bit in row-major order, between tensors of one type and element count.
    pub fn copy(&mut self, from: &Tensor, to: &Tensor) -> Result<()> {
        self.act("copy", |graph| Ok(Action::Copy(Box::new(Transfer::new(graph, from, to)?))))
    }

    /// Adds a step that changes the floating-point switches of all tiles.
    pub fn set_float_mode(
        &mut self,
        change: impl Fn(&mut FloatMode) + Send + Sync + 'static,
    ) -> Result<()> {
        self.act("set_mode", |_| Ok(Action::SetMode(Box::new(change))))
    }

    /// Adds a step that prints a tensor to [`Engine::printed`](crate::Engine::printed).
    pub fn print(&mut self, name: &str, tensor: &Tensor) -> Result<()> {
        self.check_access(&tensor.layout, Role::Input)?;
        self.act("print", |_| Ok(Action::Print { name: name.to_owned(), tensor: tensor.clone() }))
    }

    /// Runs the steps that `body` adds `count` times.
    pub fn repeat(&mut self, count: u64, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.act("repeat", |graph| {
            Ok(Action::Repeat { count, body: graph.nest("", count > 1, body)? })
        })
    }

    /// Runs the steps that `then` adds if the one element of `condition` is not zero, and
    /// otherwise those that `otherwise` adds.
    pub fn if_else(
        &mut self,
        condition: &Tensor,
        then: impl FnOnce(&mut Self) -> Result<()>,
        otherwise: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.act("if", |graph| {
            let condition = graph.condition(condition)?;
            Ok(Action::If {
                condition,
                then: graph.nest("then.", false, then)?,
                otherwise: graph.nest("else.", false, otherwise)?,
            })
        })
    }

    /// Runs the steps of `before`; stops if the one element of `condition` is zero; runs those of
    /// `body`; and starts again.
    pub fn repeat_while(
        &mut self,
        before: impl FnOnce(&mut Self) -> Result<()>,
        condition: &Tensor,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.act("while", |graph| {
            let condition = graph.condition(condition)?;
            Ok(Action::While {
                before: graph.nest("before.", true, before)?,
                condition,
                body: graph.nest("", true, body)?,
            })
        })
    }

    /// Adds a compute set that host code builds each time the step runs. `typical` stands in for it
    /// in the memory check and the report, so it must need as much memory as any.
    pub(crate) fn execute_from_host(
        &mut self,
        action: impl HostAction + 'static,
        typical: ComputeSet,
    ) -> Result<()> {
        self.act("execute", |graph| {
            let first_worker = graph.first_worker;
            let cost = Plan::new(graph, typical, first_worker)?.cost;
            Ok(Action::Host { action: Box::new(action), first_worker, cost })
        })
    }

    /// Makes all that `build` adds one step, named `op`. Inside another step it joins that one.
    /// If `build` fails, the program stays as it was.
    pub(crate) fn step<T>(
        &mut self,
        op: &str,
        build: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.sequence.open.is_some() {
            return build(self);
        }
        self.open_step(op);
        let built = build(self);
        let step = self.sequence.open.take().expect("only this function closes a step");
        match built {
            Ok(value) => {
                self.sequence.steps.push(step);
                Ok(value)
            }
            Err(error) => Err(error.in_step(&step.label)),
        }
    }

    fn open_step(&mut self, op: &str) {
        let label = format!("{}{} ({op})", self.sequence.prefix, self.sequence.steps.len());
        self.sequence.open =
            Some(Step { id: self.step_count, label, actions: Vec::new(), scratch: Vec::new() });
        self.step_count += 1;
    }

    /// Whether the step being built is inside a `while`, or a `repeat` of more than once.
    pub(crate) fn in_loop(&self) -> bool {
        self.sequence.in_loop
    }

    /// Records a warning about the step being built, or about the graph.
    pub(crate) fn warn(&mut self, mut warning: Diagnostic) {
        warning.place.step = self.sequence.open.as_ref().map(|step| step.label.clone());
        self.warnings.push(warning);
    }

    fn act(&mut self, op: &str, make: impl FnOnce(&mut Self) -> Result<Action>) -> Result<()> {
        self.step(op, |graph| {
            let action = make(graph)?;
            graph.sequence.open.as_mut().expect("a step is open").actions.push(action);
            Ok(())
        })
    }

    fn nest(
        &mut self,
        branch: &str,
        loops: bool,
        build: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<Step>> {
        let Sequence { prefix, depth, steps, .. } = &self.sequence;
        if *depth == limits::NESTING {
            refuse!("steps may nest {} deep; flatten the program", limits::NESTING);
        }
        let inner = Sequence {
            prefix: format!("{prefix}{}.{branch}", steps.len()),
            depth: depth + 1,
            in_loop: loops || self.in_loop(),
            ..Sequence::default()
        };
        let outer = std::mem::replace(&mut self.sequence, inner);
        let built = build(self);
        let inner = std::mem::replace(&mut self.sequence, outer);
        built.map(|()| inner.steps)
    }

    fn condition(&self, tensor: &Tensor) -> Result<Tensor> {
        self.check_access(&tensor.layout, Role::Input).map_err(|error| error.at("condition"))?;
        if tensor.len() != 1 {
            refuse!(at "condition", "a condition has one element, not shape {:?}; slice or reduce it", tensor.shape());
        }
        Ok(tensor.clone())
    }
}

impl Error {
    /// Names the step of a finding that has none yet.
    pub(crate) fn in_step(mut self, label: &str) -> Self {
        if let Self::Found(finding) = &mut self {
            finding.place.step.get_or_insert_with(|| label.to_owned());
        }
        self
    }
}
