//! Runs a graph's steps, and holds its memory and generators between runs.

mod options;
mod run;
mod streams;
mod written;

use std::fmt;

use tilesim_codelets::num::FloatMode;
use tilesim_codelets::rng::Generator;
use tilesim_codelets::simd::SimdLevel;
use tilesim_codelets::vertex::WORKERS;

pub use options::Options;
use run::{Positions, Run};
pub(crate) use streams::Streams;
pub(crate) use written::Written;

use crate::backend::cpp::Cpp;
use crate::backend::cpu::Cpu;
use crate::backend::opencl::{Device, Forecast, OpenCl};
use crate::backend::{Backend, CancelHandle, Executor, Paths, StepRecord, Threads};
use crate::builder::{Graph, Sequence, check_worker};
use crate::check::check_vertices;
use crate::cycles::CountedCycles;
use crate::diag::{Code, Diagnostic, Error, Result, refuse};
use crate::graph::{Kind, Layout, Role, SequenceId, Step, Tensor};
use crate::limits;
use crate::plan::Plan;
use crate::state::State;
use crate::tensor::Array;

/// A loaded program. Tensors and generators keep their state from one run to the next.
pub struct Engine {
    graph: Graph,
    plan: Plan,
    state: State,
    /// In the order in which they are offered work. The CPU's comes last.
    executors: Vec<Box<dyn Executor>>,
    has_codelets: bool,
    /// Under `auto`, until a GPU has been taken or ruled out.
    forecast: Option<Forecast>,
    /// By step id.
    records: Vec<StepRecord>,
    positions: Positions,
    /// The starting values, and all that [`write`](Self::write) has set.
    written_by_host: Written,
    options: Options,
    threads: Threads,
    cancel: CancelHandle,
}

impl Engine {
    /// Loads a graph with the default options.
    pub fn new(graph: Graph) -> Result<Self> {
        Self::with_options(graph, Options::default())
    }

    /// Loads a graph, or refuses it if some step needs more memory than a tile has.
    pub fn with_options(mut graph: Graph, options: Options) -> Result<Self> {
        if let Some(threads) =
            options.threads.filter(|threads| !(1..=limits::THREADS).contains(threads))
        {
            refuse!(at "threads", "{threads} is not allowed; use 1 to {} threads", limits::THREADS);
        }
        if let Some(trace) = options.trace {
            graph.check_tile(trace.tile).map_err(|error| error.at("trace"))?;
        }
        let description = &mut graph.description;
        let mut on_tiles =
            description.variables.iter().filter(|variable| variable.kind != Kind::Host);
        on_tiles.try_for_each(|variable| variable.check_mapped())?;
        check_vertices(&options.allowances, description)?;
        let threads = Threads::new(options.threads, options.eager_threads);
        let plan = Plan::new(description, Some(threads.count()));
        match plan.check_memory(description) {
            Err(Error::Found(sum)) if options.as_poplar => {
                let warning = plan.check_live_memory(description, *sum)?;
                description.warnings.push(warning);
            }
            checked => checked?,
        }

        let mut state = State::new(description, options.check)?;
        state.findings.allow(&options.allowances);
        (state.findings.is_lenient, state.prints_plainly) = (options.as_poplar, options.as_poplar);
        let mut executors: Vec<Box<dyn Executor>> = Vec::new();
        if let Some(cpp) =
            Cpp::new(description, &plan, &mut state, options.for_cpp(threads.count()))?
        {
            executors.push(Box::new(cpp));
        }
        let has_codelets = !executors.is_empty();
        if options.backend == Backend::OpenCl {
            let device = options.device.clone().map_or_else(Device::preferred, Ok)?;
            if !options.check {
                executors.push(Box::new(OpenCl::named(device, description)?));
            }
        }
        executors.push(Box::new(Cpu::new(options.simd_level.unwrap_or_else(SimdLevel::best))));
        let forecast = (options.backend == Backend::Auto && !options.check)
            .then(|| Forecast::new(description, &plan, options.threads, options.device.clone()));

        let mut written_by_host = Written::default();
        for (tensor, values) in &description.initial {
            written_by_host.add(&tensor.layout);
            state.write(tensor, values)?;
        }
        // Only a Poplar program can be loaded again.
        if !options.as_poplar {
            description.initial = Vec::new();
        }
        description.warnings.drain(..).for_each(|warning| state.findings.add(warning));
        if options.check && matches!(options.backend, Backend::Simd | Backend::OpenCl) {
            let message = format!("the {} back end does not track accesses", options.backend);
            let help = "a checked run takes the reference path";
            state.findings.add(Diagnostic::new(Code::Declined, message, help));
        }
        let (records, cancel) =
            (vec![StepRecord::default(); description.steps.len()], CancelHandle::default());
        Ok(Self {
            graph,
            plan,
            state,
            executors,
            has_codelets,
            forecast,
            records,
            positions: Positions::default(),
            written_by_host,
            options,
            threads,
            cancel,
        })
    }

    /// The graph that is loaded.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Runs all the steps once.
    ///
    /// A checked run goes on past a finding where it can, and then gives the first of its own that
    /// is an error; [`findings`](Self::findings) has those of all runs.
    pub fn run(&mut self) -> Result<()> {
        self.run_with_progress(&mut || {})
    }

    /// As [`run`](Self::run), calling `progress` after each step, nested ones too.
    pub fn run_with_progress(&mut self, progress: &mut dyn FnMut()) -> Result<()> {
        self.run_steps(self.graph.description.main_id(), None, progress)
    }

    /// As [`run`](Self::run), for the steps of a sequence that the graph recorded.
    pub fn run_sequence(&mut self, sequence: Sequence) -> Result<()> {
        self.run_steps(self.graph.sequence_id(sequence)?, None, &mut || {})
    }

    /// The same, for steps that use streams. Printed text goes to the host as it comes.
    pub(crate) fn run_with_streams(
        &mut self,
        sequence: Sequence,
        streams: &mut dyn Streams,
    ) -> Result<()> {
        self.run_steps(self.graph.sequence_id(sequence)?, Some(streams), &mut || {})
    }

    /// The engine as it was when it was loaded.
    pub(crate) fn reloaded(self) -> Result<Self> {
        Self::with_options(self.graph, self.options)
    }

    /// For an engine that will only be read: gives back its codelets' processes and files.
    #[doc(hidden)]
    pub fn retire(&mut self) -> Result<()> {
        if self.has_codelets {
            self.state.fetch_all()?;
            self.executors.clear();
        }
        Ok(())
    }

    /// A handle by which another thread, or a signal handler, can stop a run.
    pub fn cancel_handle(&self) -> CancelHandle {
        self.cancel.clone()
    }

    fn run_steps(
        &mut self,
        sequence: SequenceId,
        streams: Option<&mut dyn Streams>,
        progress: &mut dyn FnMut(),
    ) -> Result<()> {
        if self.executors.is_empty() {
            refuse!("the engine has been retired, and can only be read");
        }
        self.consider_gpu(sequence);
        self.state.findings.take_first_error();
        let run = Run {
            graph: &self.graph.description,
            plan: &self.plan,
            state: &mut self.state,
            executors: &mut self.executors,
            records: &mut self.records,
            positions: &mut self.positions,
            options: &self.options,
            threads: &self.threads,
            cancel: &self.cancel,
            streams: streams.map(|streams| streams as &mut dyn Streams),
            progress,
            deadline: None,
        };
        let ran = run.complete(sequence);
        // A finding that stops the engine is kept with the others.
        if let Err(Error::Found(finding)) = &ran {
            self.state.findings.add((**finding).clone());
        }
        ran.and_then(|()| self.first_error())
    }

    fn first_error(&mut self) -> Result<()> {
        match self.state.findings.take_first_error() {
            Some(finding) => Err(finding.clone().into()),
            None => Ok(()),
        }
    }

    /// Under `auto`, takes a GPU once the runs so far would have paid for starting it.
    fn consider_gpu(&mut self, sequence: SequenceId) {
        let Some(forecast) = self.forecast.take_if(|forecast| forecast.count_run(sequence)) else {
            return;
        };
        let graph = &self.graph.description;
        let device = forecast.faster_device(graph, &self.plan, sequence, self.state.mode);
        if let Some(opencl) = device.and_then(|device| OpenCl::optional(device, graph)) {
            self.executors.insert(self.executors.len() - 1, Box::new(opencl));
        }
    }

    /// The contents of a tensor. In a checked run, an element that nothing wrote is an error.
    pub fn read(&mut self, tensor: &Tensor) -> Result<Array> {
        let values = self.peek(tensor)?;
        self.check_output(tensor).map(|()| values)
    }

    /// As [`read`](Self::read), straight into a buffer of the tensor's size.
    pub fn read_into(&mut self, tensor: &Tensor, bytes: &mut [u8]) -> Result<()> {
        self.graph.check_access(&tensor.layout, Role::Input)?;
        if bytes.len() != tensor.byte_len() {
            refuse!("the tensor has {} bytes, but the buffer {}", tensor.byte_len(), bytes.len());
        }
        self.state.read_into(tensor, bytes)?;
        self.check_output(tensor)
    }

    /// The reverse of [`read_into`](Self::read_into).
    pub(crate) fn write_from(&mut self, tensor: &Tensor, bytes: &[u8]) -> Result<()> {
        self.state.write_from(tensor, bytes)
    }

    fn check_output(&mut self, tensor: &Tensor) -> Result<()> {
        let unwritten =
            self.state.shadow.as_ref().and_then(|shadow| shadow.check(&tensor.layout, "output"));
        self.state.findings.take_first_error();
        if let Some(finding) = unwritten {
            self.state.findings.add(finding);
        }
        self.first_error()
    }

    /// The contents of a tensor, written or not.
    pub fn peek(&mut self, tensor: &Tensor) -> Result<Array> {
        self.graph.check_access(&tensor.layout, Role::Input)?;
        self.state.read(tensor)
    }

    /// Sets a tensor from values of the same type and element count.
    pub fn write(&mut self, tensor: &Tensor, values: &Array) -> Result<()> {
        self.graph.check_access(&tensor.layout, Role::Output)?;
        if (values.dtype(), values.len()) != (tensor.dtype(), tensor.len()) {
            refuse!(
                "the tensor is {} {:?}, but the values are {} {:?}",
                tensor.dtype(),
                tensor.shape(),
                values.dtype(),
                values.shape()
            );
        }
        self.written_by_host.add(&tensor.layout);
        self.state.write(tensor, values)
    }

    /// Every worker's generator, by tile and then worker.
    pub fn generators(&mut self) -> Result<&[[Generator; WORKERS]]> {
        self.state.generators()
    }

    /// Replaces one worker's generator.
    pub fn set_generator(&mut self, tile: u32, worker: u32, generator: Generator) -> Result<()> {
        self.graph.check_tile(tile)?;
        check_worker(worker)?;
        self.state.generators_mut()?[(tile - self.graph.tiles().start) as usize][worker as usize] =
            generator;
        Ok(())
    }

    /// The floating-point switches of all tiles, to read or change between runs.
    pub fn float_mode(&mut self) -> &mut FloatMode {
        &mut self.state.mode
    }

    /// The warnings and errors so far, with repeats folded together.
    pub fn findings(&self) -> &[Diagnostic] {
        self.state.findings.list()
    }

    /// How many vertices each path has run so far.
    pub fn paths(&self) -> Paths {
        let mut total = Paths::default();
        self.records.iter().for_each(|record| total += record.paths);
        total
    }

    /// The cycles of the assembly that has run so far, if the options ask for them.
    pub fn counted_cycles(&self) -> &CountedCycles {
        &self.state.cycles
    }

    /// What the program has printed so far.
    pub fn printed(&self) -> &str {
        self.state.printed()
    }

    pub(crate) fn is_checked(&self) -> bool {
        self.state.shadow.is_some()
    }

    /// In a checked run, whether each element of a view has been written.
    pub(crate) fn checked_as_written(&self, layout: &Layout) -> Option<Vec<bool>> {
        Some(self.state.shadow.as_ref()?.written(layout))
    }

    pub(crate) fn written_by_host(&self) -> &Written {
        &self.written_by_host
    }

    /// What a step has done so far.
    pub(crate) fn record(&self, step: &Step) -> StepRecord {
        self.records[step.id]
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("graph", &self.graph)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
