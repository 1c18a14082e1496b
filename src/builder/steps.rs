//! Adding steps to a graph's program.

use std::hash::BuildHasher;
use std::sync::Arc;

use tilesim_codelets::num::FloatMode;

use super::Graph;
use crate::diag::{Diagnostic, Result, refuse};
use crate::graph::{
    Action, ComputeSet, Group, HostAction, ModeChange, Role, SequenceId, SetId, Step, Tensor,
};
use crate::limits;
use crate::plan::{check_written_once, validate_copy, validate_set};
use crate::tensor::Array;

/// Temporaries that are kept for later steps to use again.
const MAX_SPARE: usize = 16;

/// Steps that [`Graph::sequence`] has recorded, to be run from any number of places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sequence {
    graph: u64,
    id: SequenceId,
    /// How deep its steps nest.
    depth: usize,
}

/// Where the next step goes.
#[derive(Default)]
pub(super) struct Cursor {
    /// The steps so far inside the control flow that is being built. At the top level they are the
    /// description's `main`.
    nested: Option<Vec<usize>>,
    /// What their positions start with.
    prefix: String,
    depth: usize,
    /// The greatest depth inside them.
    deepest: usize,
    in_loop: bool,
    /// The step that is being built.
    pub open: Option<usize>,
}

impl Graph {
    /// Adds a compute set.
    pub fn execute(&mut self, set: ComputeSet) -> Result<()> {
        self.act("execute", |graph| graph.add_set(set).map(Action::Execute))
    }

    /// Adds a copy, bit for bit in row-major order, between tensors of one type and element count.
    pub fn copy(&mut self, from: &Tensor, to: &Tensor) -> Result<()> {
        self.act("copy", |graph| {
            Ok(Action::Copy(Box::new(validate_copy(&graph.description, from, to)?)))
        })
    }

    /// Adds a step that changes the floating-point switches of all tiles.
    pub fn set_float_mode(
        &mut self,
        change: impl Fn(&mut FloatMode) + Send + Sync + 'static,
    ) -> Result<()> {
        self.change_mode(ModeChange::Function(Box::new(change)))
    }

    pub(crate) fn change_mode(&mut self, change: ModeChange) -> Result<()> {
        self.act("set_mode", |_| Ok(Action::SetMode(change)))
    }

    /// Adds a step that prints a tensor's first elements to
    /// [`Engine::printed`](crate::Engine::printed).
    pub fn print(&mut self, name: &str, tensor: &Tensor) -> Result<()> {
        let head = tensor.window(0..tensor.len().min(Array::SHOWN));
        // All of the tensor counts as used, unless repeats make it longer than any tiles hold.
        let fits = (tensor.len() * tensor.dtype().size()) as u64 <= self.description.capacity();
        let used = if fits { tensor.clone() } else { head };
        self.check_access(&used.layout, Role::Input)?;
        let (name, shape) = (name.to_owned(), tensor.shape().to_vec());
        self.act("print", |_| Ok(Action::Print { name, shape, tensor: used }))
    }

    /// Records the steps that `build` adds, without making them part of the program.
    /// [`call`](Self::call) and [`Engine::run_sequence`](crate::Engine::run_sequence) run them,
    /// always with the same vertices. It cannot be used inside another step.
    pub fn sequence(&mut self, build: impl FnOnce(&mut Self) -> Result<()>) -> Result<Sequence> {
        if self.cursor.depth > 0 || self.cursor.open.is_some() {
            refuse!(
                "a sequence cannot be recorded inside another step; record it first, and call it there"
            );
        }
        // It may be called while any other step's temporaries are in use.
        self.spare.clear();
        (self.cursor.deepest, self.loop_warning) = (0, None);
        let prefix = format!("sequence {}.", self.recorded.len());
        let id = self.undo_on_error(|graph| graph.record(prefix, false, build));
        self.spare.clear();
        let id = id?;
        self.recorded.insert(id, self.loop_warning.take());
        Ok(Sequence { graph: self.description.id, id, depth: self.cursor.deepest })
    }

    /// Runs a recorded sequence.
    pub fn call(&mut self, sequence: Sequence) -> Result<()> {
        self.act("call", |graph| {
            let body = graph.sequence_id(sequence)?;
            graph.reach_depth(graph.cursor.depth + sequence.depth)?;
            if let Some(warning) = graph.recorded[&body].clone() {
                graph.warn_in_loop(warning);
            }
            Ok(Action::Repeat { count: 1, body })
        })
    }

    pub(crate) fn sequence_id(&self, sequence: Sequence) -> Result<SequenceId> {
        if sequence.graph != self.description.id {
            refuse!("the sequence belongs to another graph");
        }
        Ok(sequence.id)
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
            let condition = graph.scalar("condition", condition)?;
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
        self.repeat_while_is(true, before, condition, body)
    }

    /// The same, for as long as the condition's truth is `wanted`.
    pub(crate) fn repeat_while_is(
        &mut self,
        wanted: bool,
        before: impl FnOnce(&mut Self) -> Result<()>,
        condition: &Tensor,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.act("while", |graph| {
            let condition = graph.scalar("condition", condition)?;
            Ok(Action::While {
                before: graph.nest("before.", true, before)?,
                condition,
                wanted,
                body: graph.nest("", true, body)?,
            })
        })
    }

    /// Runs the one branch whose case equals the one integer in `value`.
    ///
    /// `branch` adds the steps of each case, given its position in `cases`, and then, given `None`,
    /// those that run if no case matches.
    pub fn switch(
        &mut self,
        value: &Tensor,
        cases: &[i64],
        mut branch: impl FnMut(&mut Self, Option<usize>) -> Result<()>,
    ) -> Result<()> {
        self.act("switch", |graph| {
            let value = graph.scalar("value", value)?;
            if value.dtype().is_float() {
                refuse!(at "value", "a switch needs an integer, not {}; cast it first", value.dtype());
            }
            let (mut branches, mut seen) = (Vec::new(), foldhash::HashSet::default());
            for (position, &case) in cases.iter().enumerate() {
                if !seen.insert(case) {
                    refuse!(at "cases", "there are two cases for {case}; keep one");
                }
                let steps = |graph: &mut Self| branch(graph, Some(position));
                branches.push((case, graph.nest(&format!("case {case}."), false, steps)?));
            }
            let otherwise = graph.nest("else.", false, |graph| branch(graph, None))?;
            Ok(Action::Switch { value, cases: branches, otherwise })
        })
    }

    /// Adds a step that fills a tensor from the host program's port with this number.
    pub(crate) fn receive_from_port(&mut self, stream: usize, to: &Tensor) -> Result<()> {
        self.act("receive", |graph| {
            graph.check_access(&to.layout, Role::Output)?;
            check_written_once(&to.layout)?;
            Ok(Action::Receive { stream, tensor: to.clone() })
        })
    }

    /// Adds a step that hands a tensor to the host program's port with this number.
    pub(crate) fn send_to_port(
        &mut self,
        from: &Tensor,
        stream: usize,
        used: &'static str,
    ) -> Result<()> {
        self.check_access(&from.layout, Role::Input)?;
        self.act("send", |_| Ok(Action::Send { stream, tensor: from.clone(), used }))
    }

    /// Adds a compute set that host code builds each time the step runs. `typical` stands in for it
    /// in the memory check and the report, so it must need as much memory as any.
    pub(crate) fn execute_from_host(
        &mut self,
        action: impl HostAction + 'static,
        typical: ComputeSet,
    ) -> Result<()> {
        self.act("execute", |graph| {
            let typical = graph.add_set(typical)?;
            for group in graph.description.sets[typical].iter_mut().filter_map(Arc::get_mut) {
                group.code = group.code.estimates(&group.vertices);
            }
            Ok(Action::Host { action: Box::new(action), first_worker: graph.first_worker, typical })
        })
    }

    fn add_set(&mut self, set: ComputeSet) -> Result<SetId> {
        let (mut groups, equality) = (Vec::new(), set.equality());
        for mut group in set.finish(self.first_worker)? {
            group.vertices = self.vertices.intern(group.vertices);
            group.fields = self.fields.intern(group.fields);
            groups.push(Arc::new(group));
        }
        // Built-in vertices have no state, so an unrolled loop can run one set many times.
        let fingerprint = equality.map(|_| self.fingerprint(&groups));
        if let (Some(equal), Some(&id)) =
            (equality, fingerprint.and_then(|key| self.built_in.get(&key)))
            && let Some(known) = self.description.sets.get(id)
            && known.len() == groups.len()
            && known.iter().zip(&groups).all(|(a, b)| a.has_fields_of(b) && equal(&a.code, &b.code))
        {
            return Ok(id);
        }
        validate_set(&self.description, &groups)?;
        let id = self.description.sets.len();
        self.description.sets.push(groups);
        self.built_in.extend(fingerprint.map(|key| (key, id)));
        Ok(id)
    }

    /// A number that equal sets share, and that few others do.
    fn fingerprint(&self, groups: &[Arc<Group>]) -> u64 {
        let identity = |group: &Arc<Group>| {
            self.built_in.hasher().hash_one((
                Arc::as_ptr(&group.vertices),
                Arc::as_ptr(&group.fields),
                &group.kinds,
            ))
        };
        groups.iter().map(identity).fold(0, u64::wrapping_add)
    }

    /// Makes all that `build` adds one step, named `op`. Inside another step it joins that one.
    /// If `build` fails, the graph stays as it was.
    pub(crate) fn step<T>(
        &mut self,
        op: &str,
        build: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.cursor.open.is_some() {
            return self.undo_on_error(build);
        }
        let label = format!("{}{} ({op})", self.cursor.prefix, self.position());
        self.labelled_step(label, build)
    }

    /// The same, outside any other step, under a label of the user's.
    pub(crate) fn labelled_step<T>(
        &mut self,
        label: String,
        build: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let built = self.undo_on_error(|graph| {
            let id = graph.description.steps.len();
            let step = Step { id, label: label.clone(), actions: Vec::new(), scratch: Vec::new() };
            graph.description.steps.push(step);
            graph.cursor.open = Some(id);
            let built = build(graph);
            graph.cursor.open = None;
            built.inspect(|_| graph.close_step(id))
        });
        built.map_err(|error| error.in_step(&label))
    }

    /// The position in its sequence of the step that is being built, or of the next.
    fn position(&self) -> usize {
        self.cursor.nested.as_ref().unwrap_or(&self.description.main).len()
    }

    fn close_step(&mut self, id: usize) {
        self.cursor.nested.as_mut().unwrap_or(&mut self.description.main).push(id);
        self.description.steps[id].actions.shrink_to_fit();
        self.spare.extend_from_slice(&self.description.steps[id].scratch);
        self.spare.drain(..self.spare.len().saturating_sub(MAX_SPARE));
    }

    pub(super) fn open_step(&mut self) -> &mut Step {
        &mut self.description.steps[self.cursor.open.expect("a step is open")]
    }

    /// Takes back all that `build` added, if it fails.
    pub(crate) fn undo_on_error<T>(
        &mut self,
        build: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mark = self.description.mark(self.cursor.open);
        let built = build(self);
        if built.is_err() {
            self.description.undo(mark);
            self.resident.take();
            self.spare.clear();
        }
        built
    }

    /// Records a warning that holds only if the step being built runs in a `while`, or in a `repeat`
    /// of more than once. In a recorded sequence, that is known only where it is called.
    pub(crate) fn warn_in_loop(&mut self, warning: Diagnostic) {
        if self.cursor.in_loop {
            self.warn(warning);
        } else if self.cursor.depth > 0 {
            self.loop_warning.get_or_insert(warning);
        }
    }

    /// Records a warning about the step being built, or about the graph.
    pub(crate) fn warn(&mut self, mut warning: Diagnostic) {
        warning.place.step =
            self.cursor.open.map(|step| self.description.steps[step].label.clone());
        self.description.warnings.push(warning);
    }

    pub(crate) fn act(
        &mut self,
        op: &str,
        make: impl FnOnce(&mut Self) -> Result<Action>,
    ) -> Result<()> {
        self.step(op, |graph| {
            let action = make(graph)?;
            graph.open_step().actions.push(action);
            Ok(())
        })
    }

    /// Records one branch of the open step.
    fn nest(
        &mut self,
        branch: &str,
        loops: bool,
        build: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<SequenceId> {
        let prefix = format!("{}{}.{branch}", self.cursor.prefix, self.position());
        self.record(prefix, loops || self.cursor.in_loop, build)
    }

    fn record(
        &mut self,
        prefix: String,
        in_loop: bool,
        build: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<SequenceId> {
        let depth = self.cursor.depth + 1;
        self.reach_depth(depth)?;
        let inner =
            Cursor { nested: Some(Vec::new()), prefix, depth, deepest: depth, in_loop, open: None };
        let outer = std::mem::replace(&mut self.cursor, inner);
        let built = build(self);
        let inner = std::mem::replace(&mut self.cursor, outer);
        built?;
        self.reach_depth(inner.deepest)?;
        self.description.sequences.push(inner.nested.unwrap_or_default());
        Ok(self.description.sequences.len() - 1)
    }

    fn reach_depth(&mut self, depth: usize) -> Result<()> {
        if depth > limits::NESTING {
            refuse!("steps may nest {} deep; flatten the program", limits::NESTING);
        }
        self.cursor.deepest = self.cursor.deepest.max(depth);
        Ok(())
    }

    fn scalar(&self, key: &str, tensor: &Tensor) -> Result<Tensor> {
        self.check_access(&tensor.layout, Role::Input).map_err(|error| error.at(key))?;
        if tensor.len() != 1 {
            refuse!(at key, "a {key} has one element, not shape {:?}; slice or reduce it", tensor.shape());
        }
        Ok(tensor.clone())
    }
}
