//! One run: goes through the steps, and offers their work to the back ends.

use std::sync::Arc;
use std::time::Instant;

use super::options::Options;
use super::streams::Streams;
use crate::backend::{CancelHandle, Executor, StepContext, StepRecord, Threads, stretches};
use crate::diag::{Code, Diagnostic, Result};
use crate::graph::{Action, Description, Host, MovingCopy, SequenceId, Step, Tensor, Transfer};
use crate::plan::{Plan, SetPlan, validate_copy, validate_set};
use crate::state::{Item, State};
use crate::tensor::{Array, read_word};

const HAS_STREAMS: &str = "only a front end that has streams adds steps for them";

/// The next item of each stream, by the id of its variable.
pub type Positions = foldhash::HashMap<usize, usize>;

pub struct Run<'a> {
    pub graph: &'a Description,
    pub plan: &'a Plan,
    pub state: &'a mut State,
    /// In the order in which they are offered work.
    pub executors: &'a mut [Box<dyn Executor>],
    /// By step id.
    pub records: &'a mut [StepRecord],
    pub positions: &'a mut Positions,
    pub options: &'a Options,
    pub threads: &'a Threads,
    pub cancel: &'a CancelHandle,
    pub streams: Option<&'a mut dyn Streams>,
    /// Called after each step.
    pub progress: &'a mut dyn FnMut(),
    /// When the `while` loop that is running must have ended.
    pub deadline: Option<Instant>,
}

impl Run<'_> {
    /// Runs a sequence, and waits for the back ends.
    pub fn complete(mut self, sequence: SequenceId) -> Result<()> {
        self.sequence(sequence)?;
        self.executors.iter_mut().try_for_each(|executor| executor.finish())
    }

    fn sequence(&mut self, sequence: SequenceId) -> Result<()> {
        self.cancel.check()?;
        self.check_deadline()?;
        for step in self.graph.steps_of(sequence) {
            self.records[step.id].runs += 1;
            for action in &step.actions {
                self.cancel.check()?;
                let acted = self.act(step, action);
                self.pass_on_printed()?;
                acted.map_err(|error| error.in_step(&step.label))?;
            }
            (self.progress)();
        }
        Ok(())
    }

    fn act(&mut self, step: &Step, action: &Action) -> Result<()> {
        match *action {
            Action::Execute(set) => self.compute(step, &self.plan.sets[set]),
            Action::Copy(ref transfer) => self.copy(step, transfer),
            Action::MovingCopy(ref copy) => self.moving_copy(step, copy),
            Action::Host { ref action, first_worker, .. } => {
                let set = action.prepare(&mut HostView { state: self.state, step })?;
                let groups: Vec<_> = set.finish(first_worker)?.into_iter().map(Arc::new).collect();
                validate_set(self.graph, &groups)?;
                self.compute(step, &SetPlan::new(&groups))
            }
            Action::SetMode(ref change) => {
                change.apply(&mut self.state.mode);
                self.state.mode_changes += 1;
                Ok(())
            }
            Action::Print { ref name, ref shape, ref tensor } => {
                self.check_written(step, tensor, "printed");
                let head = self.state.read(&tensor.window(0..tensor.len().min(Array::SHOWN)))?;
                self.state.print(&format!("{name}: {}\n", head.preview(shape)));
                Ok(())
            }
            Action::Repeat { body, .. } if self.graph.steps_of(body).len() == 0 => Ok(()),
            Action::Repeat { count, body } => (0..count).try_for_each(|_| self.sequence(body)),
            Action::If { ref condition, then, otherwise } => {
                let branch = if self.holds(step, condition)? { then } else { otherwise };
                self.sequence(branch)
            }
            Action::While { before, ref condition, wanted, body } => {
                // The outermost loop's time runs out first, and bounds all that is inside it.
                let outer = self.deadline;
                self.deadline =
                    outer.or_else(|| Instant::now().checked_add(self.options.loop_timeout()?));
                self.sequence(before)?;
                while self.holds(step, condition)? == wanted {
                    self.sequence(body)?;
                    self.sequence(before)?;
                }
                self.deadline = outer;
                Ok(())
            }
            Action::Switch { ref value, ref cases, otherwise } => {
                self.check_written(step, value, "tested");
                let bits = read_word(self.state.read(value)?.bytes());
                let value = value.dtype().decode(bits).to_integer();
                let case = cases.iter().find(|(case, _)| Some(i128::from(*case)) == value);
                self.sequence(case.map_or(otherwise, |(_, steps)| *steps))
            }
            Action::CountCycles { ref tensor, subtracts } => {
                let mut start = [0; 8];
                if subtracts {
                    self.state.read_into(tensor, &mut start)?;
                }
                let steps = self.records.iter().zip(self.plan.cycles(self.graph));
                let now: u64 = steps.map(|(record, cycles)| record.runs * cycles).sum();
                self.state
                    .write_from(tensor, &now.wrapping_sub(u64::from_le_bytes(start)).to_le_bytes())
            }
            Action::Forget(ref tensor) => match &mut self.state.shadow {
                Some(shadow) => shadow.mark_unwritten(&tensor.layout),
                None => Ok(()),
            },
            Action::Receive { stream, ref tensor } => {
                let streams = self.streams.as_mut().expect(HAS_STREAMS);
                self.state.write_from(tensor, streams.receive(stream, tensor.byte_len())?)
            }
            Action::Send { stream, ref tensor, used } => {
                self.check_written(step, tensor, used);
                let streams = self.streams.as_mut().expect(HAS_STREAMS);
                self.state.read_into(tensor, streams.buffer(tensor.byte_len())?)?;
                streams.send(stream, tensor.byte_len())
            }
        }
    }

    fn pass_on_printed(&mut self) -> Result<()> {
        match &mut self.streams {
            Some(streams) if !self.state.printed().is_empty() => {
                streams.print(&self.state.take_printed())
            }
            _ => Ok(()),
        }
    }

    fn compute(&mut self, step: &Step, set: &SetPlan) -> Result<()> {
        let mut context = StepContext {
            state: self.state,
            step,
            record: &mut self.records[step.id],
            addresses: self.plan.addresses.during(&step.scratch),
            backend: self.options.backend,
            threads: self.threads,
            cancel: self.cancel,
        };
        for launches in stretches(&set.launches) {
            let mut executors = self.executors.iter_mut();
            while !executors
                .next()
                .expect("each kind of code has an executor")
                .compute(launches, &mut context)?
            {}
        }
        Ok(())
    }

    fn copy(&mut self, step: &Step, transfer: &Transfer) -> Result<()> {
        self.track_copy(step, transfer)?;
        for executor in self.executors.iter_mut() {
            if executor.copy(transfer, self.state)? {
                return Ok(());
            }
        }
        self.state.copy(transfer)
    }

    /// Back ends keep what they work out for a copy, so this one is made on the host.
    fn moving_copy(&mut self, step: &Step, copy: &MovingCopy) -> Result<()> {
        let Some(offsets) = self.offsets(step, copy)? else { return Ok(()) };
        let (from, to) = copy.ends(&offsets)?;
        let transfer = validate_copy(self.graph, &from, &to)?;
        self.track_copy(step, &transfer)?;
        self.state.copy(&transfer)
    }

    /// Where a copy's block starts this time, unless that is outside its tensor.
    fn offsets(&mut self, step: &Step, copy: &MovingCopy) -> Result<Option<Vec<usize>>> {
        let shape = copy.whole.shape();
        let Some(tensor) = &copy.offsets else {
            let position = self.positions.entry(host_variable(&copy.whole)).or_default();
            let item = *position % shape[0];
            *position = item + 1;
            return Ok(Some(vec![item]));
        };
        self.check_written(step, tensor, "tested");
        let mut offsets = Vec::new();
        for (bits, &axis) in self.state.read(tensor)?.words().zip(&copy.axes) {
            let offset = tensor.dtype().decode(bits).to_integer().expect("offsets are integers");
            if !(0..shape[axis] as i128).contains(&offset) {
                let message = format!(
                    "an offset is outside dimension {axis} of shape {shape:?}, so nothing is copied"
                );
                let warning = Diagnostic::new(
                    Code::Suspicious,
                    message,
                    "keep each offset below the length of its dimension",
                );
                self.state.report(step, warning);
                return Ok(None);
            }
            offsets.push(offset as usize);
        }
        Ok(Some(offsets))
    }

    fn track_copy(&mut self, step: &Step, transfer: &Transfer) -> Result<()> {
        if !self.options.as_poplar {
            self.check_written(step, &transfer.from, "copied");
        }
        match &mut self.state.shadow {
            Some(shadow) if self.options.as_poplar => {
                shadow.carry(&transfer.from.layout, &transfer.to.layout)?;
            }
            Some(shadow) => shadow.mark_written(&transfer.to.layout)?,
            None => {}
        }
        Ok(())
    }

    fn check_deadline(&self) -> Result<()> {
        if self.deadline.is_none_or(|deadline| Instant::now() < deadline) {
            return Ok(());
        }
        let limit = self.options.timeout.unwrap_or_default();
        let message = format!("a `while` loop was still running after {limit:?}");
        let help = "make a step of the loop set its condition to zero, or allow more time";
        Err(Diagnostic::new(Code::Timeout, message, help).into())
    }

    fn holds(&mut self, step: &Step, condition: &Tensor) -> Result<bool> {
        self.check_written(step, condition, "tested");
        let value = self.state.read(condition)?;
        Ok(value.words().any(|bits| condition.dtype().decode(bits).to_f64() != 0.0))
    }

    fn check_written(&mut self, step: &Step, tensor: &Tensor, used: &'static str) {
        let Some(shadow) = &self.state.shadow else { return };
        if let Some(finding) = shadow.check(&tensor.layout, used) {
            self.state.report(step, finding);
        }
    }
}

struct HostView<'a> {
    state: &'a mut State,
    step: &'a Step,
}

fn host_variable(tensor: &Tensor) -> usize {
    tensor.layout.whole_variable().expect("a host action uses whole variables").id
}

impl Host for HostView<'_> {
    fn bytes(&mut self, tensor: &Tensor) -> Result<&[u8]> {
        self.state.bytes(Item::Variable(host_variable(tensor)))
    }

    fn bytes_mut(&mut self, tensor: &Tensor) -> Result<&mut [u8]> {
        Ok(self.state.bytes_mut(host_variable(tensor))?)
    }

    fn warn(&mut self, warning: Diagnostic) {
        self.state.report(self.step, warning);
    }
}
