//! Runs a graph's steps, and holds its memory and generators between runs.

mod machine;
mod options;

use machine::Machine;
pub(crate) use machine::StepRecord;
pub use options::{Backend, Options, Paths};

use tilesim_codelets::num::FloatMode;
use tilesim_codelets::rng::Generator;
use tilesim_codelets::vertex::WORKERS;

use crate::builder::{Graph, check_worker};
use crate::diag::{Code, Diagnostic, Error, Result, refuse};
use crate::graph::{Role, Step, Tensor};
use crate::limits;
use crate::tensor::Array;

/// A loaded program. Tensors and generators keep their state from one run to the next.
pub struct Engine {
    graph: Graph,
    machine: Machine,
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
        graph.check_memory()?;
        let mut machine = Machine::new(&graph, options)?;
        for (tensor, values) in std::mem::take(&mut graph.initial) {
            machine.write(&tensor, &values)?;
        }
        graph.warnings.drain(..).for_each(|warning| machine.findings.add(warning));
        if machine.options.check
            && matches!(machine.options.backend, Backend::Simd | Backend::OpenCl)
        {
            let message =
                format!("the {} back end does not track accesses", machine.options.backend);
            machine.findings.add(Diagnostic::new(
                Code::Declined,
                message,
                "a checked run takes the reference path",
            ));
        }
        Ok(Self { graph, machine })
    }

    /// The graph that is loaded.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Runs all the steps once.
    ///
    /// A checked run goes on past a finding where it can, and then gives the first that is an
    /// error; [`findings`](Self::findings) has them all.
    pub fn run(&mut self) -> Result<()> {
        self.run_with_progress(&mut || {})
    }

    /// As [`run`](Self::run), calling `progress` after each step, nested ones too.
    pub fn run_with_progress(&mut self, progress: &mut dyn FnMut()) -> Result<()> {
        let ran = self.machine.run_all(&self.graph, progress);
        self.note(ran)?;
        let first_error = self.findings().iter().find(|finding| finding.is_error());
        first_error.map_or(Ok(()), |finding| Err(finding.clone().into()))
    }

    /// Keeps a finding that stops the engine with the others.
    fn note(&mut self, result: Result<()>) -> Result<()> {
        if let Err(Error::Found(finding)) = &result {
            self.machine.findings.add((**finding).clone());
        }
        result
    }

    /// The contents of a tensor. In a checked run, an element that nothing wrote is an error.
    pub fn read(&mut self, tensor: &Tensor) -> Result<Array> {
        let values = self.peek(tensor)?;
        let unwritten =
            self.machine.shadow.as_ref().and_then(|shadow| shadow.check(&tensor.layout, "output"));
        self.note(unwritten.map_or(Ok(()), |finding| Err(finding.into())))?;
        Ok(values)
    }

    /// The contents of a tensor, written or not.
    pub fn peek(&mut self, tensor: &Tensor) -> Result<Array> {
        self.graph.check_access(&tensor.layout, Role::Input)?;
        self.machine.read(tensor)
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
        self.machine.write(tensor, values)
    }

    /// Every worker's generator, by tile and then worker.
    pub fn generators(&mut self) -> Result<&[[Generator; WORKERS]]> {
        self.machine.generators()
    }

    /// Replaces one worker's generator.
    pub fn set_generator(&mut self, tile: u32, worker: u32, generator: Generator) -> Result<()> {
        self.graph.check_tile(tile)?;
        check_worker(worker)?;
        self.machine.generators_mut()?[(tile - self.graph.tiles().start) as usize]
            [worker as usize] = generator;
        Ok(())
    }

    /// The floating-point switches of all tiles, to read or change between runs.
    pub fn float_mode(&mut self) -> &mut FloatMode {
        &mut self.machine.mode
    }

    /// The warnings and errors so far, with repeats folded together.
    pub fn findings(&self) -> &[Diagnostic] {
        self.machine.findings.list()
    }

    /// How many vertices each path has run so far.
    pub fn paths(&self) -> Paths {
        let mut total = Paths::default();
        self.machine.records.iter().for_each(|record| total += record.paths);
        total
    }

    /// What the program has printed so far.
    pub fn printed(&self) -> &str {
        &self.machine.printed
    }

    /// What a step has done so far.
    pub(crate) fn record(&self, step: &Step) -> StepRecord {
        self.machine.records[step.id]
    }
}
