//! The simulated machine's state, and the steps that change it.

use std::time::Instant;

use tilesim_codelets::num::FloatMode;
use tilesim_codelets::rng::Generator;
use tilesim_codelets::simd::SimdLevel;
use tilesim_codelets::vertex::WORKERS;

use super::{Backend, Options, Paths};
use crate::backend::cpp::{self, Executor, Workbench};
use crate::backend::cpu::{Cpu, Generators, Path};
use crate::backend::opencl::{Access, Device, Forecast, HostState, Launched, Session};
use crate::builder::Graph;
use crate::check::{Findings, Shadow, fault_error};
use crate::diag::{Code, Diagnostic, Place, Result};
use crate::graph::{Action, Host, Step, Tensor};
use crate::limits;
use crate::memory::Memory;
use crate::plan::{Launch, Plan};
use crate::tensor::Array;

/// What one step has done so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct StepRecord {
    pub runs: u64,
    pub paths: Paths,
    /// Whether the user has been told that the chosen back end declined it.
    declined: bool,
}

pub struct Machine {
    pub options: Options,
    level: SimdLevel,
    cpu: Cpu,
    /// While there is one, it must hear of every use of `memory` and `generators`.
    opencl: Option<Session>,
    forecast: Option<Forecast>,
    /// Present if the graph has C++ vertices.
    native: Option<Executor>,
    memory: Memory,
    first_tile: u32,
    generators: Vec<[Generator; WORKERS]>,
    pub mode: FloatMode,
    /// Present in a checked run.
    pub shadow: Option<Shadow>,
    pub findings: Findings,
    /// By step id.
    pub records: Vec<StepRecord>,
    pub printed: String,
    /// When the `while` loop that is running must have ended.
    deadline: Option<Instant>,
}

impl Machine {
    pub fn new(graph: &Graph, options: Options) -> Result<Self> {
        let loaded =
            |tile| std::array::from_fn(|worker| Generator::at_program_load(tile, worker as u32));
        let mut findings = Findings::default();
        let native =
            Executor::new(graph, options.threads, options.check, options.timeout, &mut findings)?;
        let device = || options.device.clone().map_or_else(Device::preferred, Ok);
        let device = (options.backend == Backend::OpenCl).then(device).transpose()?;
        let is_auto = options.backend == Backend::Auto && !options.check;
        Ok(Self {
            opencl: device
                .filter(|_| !options.check)
                .map(|device| Session::named(device, graph))
                .transpose()?,
            forecast: is_auto.then(|| Forecast::new(options.threads, options.device.clone())),
            native,
            level: options.simd_level.unwrap_or_else(SimdLevel::best),
            cpu: Cpu::new(options.threads),
            memory: Memory::new(&graph.variables)?,
            first_tile: graph.tiles().start,
            generators: graph.tiles().map(loaded).collect(),
            mode: FloatMode::default(),
            shadow: options.check.then(|| Shadow::new(&graph.variables)).transpose()?,
            findings,
            records: vec![StepRecord::default(); graph.step_count],
            printed: String::new(),
            deadline: None,
            options,
        })
    }

    fn before_host(&mut self, access: Access, tensor: &Tensor) -> Result<()> {
        let Some(session) = &mut self.opencl else { return Ok(()) };
        session.before_host(access, &tensor.layout, &mut self.memory)
    }

    fn before_host_draws(&mut self, access: Access) -> Result<()> {
        let Some(session) = &mut self.opencl else { return Ok(()) };
        session.before_host_draws(access, &mut self.generators)
    }

    fn device(&mut self) -> Option<(&mut Session, HostState<'_>)> {
        let host = HostState { memory: &mut self.memory, generators: &mut self.generators };
        self.opencl.as_mut().map(|session| (session, host))
    }

    pub fn read(&mut self, tensor: &Tensor) -> Result<Array> {
        self.before_host(Access::Read, tensor)?;
        self.memory.read(tensor)
    }

    pub fn write(&mut self, tensor: &Tensor, values: &Array) -> Result<()> {
        if let Some(shadow) = &mut self.shadow {
            shadow.mark_written(&tensor.layout)?;
        }
        self.before_host(Access::Replace, tensor)?;
        self.memory.write(tensor, values)
    }

    pub fn generators(&mut self) -> Result<&[[Generator; WORKERS]]> {
        self.before_host_draws(Access::Read)?;
        Ok(&self.generators)
    }

    pub fn generators_mut(&mut self) -> Result<&mut [[Generator; WORKERS]]> {
        self.before_host_draws(Access::Change)?;
        Ok(&mut self.generators)
    }

    /// Runs all of a graph's steps, and waits for the device if there is one.
    pub fn run_all(&mut self, graph: &Graph, progress: &mut dyn FnMut()) -> Result<()> {
        let forecast = self.forecast.as_mut();
        if let Some(device) =
            forecast.and_then(|forecast| forecast.device_for_run(graph, self.mode))
        {
            self.opencl = Session::optional(device, graph);
        }
        self.run(graph, graph.steps(), progress)?;
        self.opencl.as_mut().map_or(Ok(()), Session::finish)
    }

    /// `progress` is called after each step.
    fn run(&mut self, graph: &Graph, steps: &[Step], progress: &mut dyn FnMut()) -> Result<()> {
        self.check_deadline()?;
        for step in steps {
            self.records[step.id].runs += 1;
            for action in &step.actions {
                self.act(graph, step, action, progress)
                    .map_err(|error| error.in_step(&step.label))?;
            }
            progress();
        }
        Ok(())
    }

    fn act(
        &mut self,
        graph: &Graph,
        step: &Step,
        action: &Action,
        progress: &mut dyn FnMut(),
    ) -> Result<()> {
        match action {
            Action::Compute(plan) => self.compute(step, plan, true)?,
            Action::Copy(transfer) => {
                self.check_written(step, &transfer.from, "copied");
                if let Some(shadow) = &mut self.shadow {
                    shadow.mark_written(&transfer.to.layout)?;
                }
                if !self
                    .device()
                    .map_or(Ok(false), |(session, host)| session.copy(transfer, host))?
                {
                    self.before_host(Access::Read, &transfer.from)?;
                    self.before_host(Access::Replace, &transfer.to)?;
                    self.memory.copy(transfer)?;
                }
            }
            Action::Host { action, first_worker, .. } => {
                let set = action.prepare(&mut HostView { machine: self, step })?;
                self.compute(step, &Plan::new(graph, set, *first_worker)?, false)?;
            }
            Action::SetMode(change) => change(&mut self.mode),
            Action::Print { name, tensor } => {
                self.check_written(step, tensor, "printed");
                let line = format!("{name}: {:?}\n", self.read(tensor)?);
                self.print(&line);
            }
            Action::Repeat { body, .. } if body.is_empty() => {}
            Action::Repeat { count, body } => {
                (0..*count).try_for_each(|_| self.run(graph, body, progress))?
            }
            Action::If { condition, then, otherwise } => {
                let branch = if self.holds(step, condition)? { then } else { otherwise };
                self.run(graph, branch, progress)?;
            }
            Action::While { before, condition, body } => {
                // The outermost loop's time runs out first, and bounds all that is inside it.
                let outer = self.deadline;
                self.deadline = outer.or_else(|| Instant::now().checked_add(self.options.timeout?));
                let mut iterate = || loop {
                    self.run(graph, before, progress)?;
                    if !self.holds(step, condition)? {
                        return Ok(());
                    }
                    self.run(graph, body, progress)?;
                };
                let ended: Result<()> = iterate();
                self.deadline = outer;
                ended?;
            }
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

    /// Keeps printed text, up to the limit.
    fn print(&mut self, text: &str) {
        if self.printed.len() < limits::PRINTED_BYTES {
            self.printed.push_str(text);
        } else {
            let message = format!(
                "the program printed over {} bytes; the rest is dropped",
                limits::PRINTED_BYTES
            );
            self.findings.add(Diagnostic::new(
                Code::Suspicious,
                message,
                "print less, or write tensors to files",
            ));
        }
    }

    fn holds(&mut self, step: &Step, condition: &Tensor) -> Result<bool> {
        self.check_written(step, condition, "tested");
        Ok(self.read(condition)?.words().any(|bits| condition.dtype().decode(bits).to_f64() != 0.0))
    }

    fn check_written(&mut self, step: &Step, tensor: &Tensor, used: &'static str) {
        if let Some(mut finding) =
            self.shadow.as_ref().and_then(|shadow| shadow.check(&tensor.layout, used))
        {
            finding.place.step = Some(step.label.clone());
            self.findings.add(finding);
        }
    }

    fn report(&mut self, step: &Step, mut finding: Diagnostic) {
        finding.place.step = Some(step.label.clone());
        self.findings.add(finding);
    }

    /// `recurs` says that the plan lives as long as the graph.
    fn compute(&mut self, step: &Step, plan: &Plan, recurs: bool) -> Result<()> {
        for launches in cpp::stretches(&plan.launches) {
            if cpp::is_cpp(&launches[0]) {
                self.launch_cpp(step, launches)?;
                continue;
            }
            for launch in launches {
                if !self.launch_on_device(step, launch, recurs)? {
                    self.launch_on_cpu(step, launch)?;
                }
            }
        }
        Ok(())
    }

    /// Whether a device took the launch. If none did, the host has all that it needs.
    fn launch_on_device(&mut self, step: &Step, launch: &Launch, recurs: bool) -> Result<bool> {
        let mode = self.mode;
        let Some((session, host)) = self.device() else { return Ok(false) };
        match session.launch(launch, recurs, mode, host)? {
            Launched::Done => {
                self.records[step.id].paths.opencl += launch.vertices.len() as u64;
                Ok(true)
            }
            Launched::Declined(reason) => {
                if self.options.backend == Backend::OpenCl {
                    self.declined(step, launch, &reason);
                }
                Ok(false)
            }
            Launched::Failed(position, fault) => {
                let vertex = &launch.vertices[position];
                Err(fault_error(
                    &fault,
                    vertex.first_worker(),
                    launch.fields_of(vertex),
                    launch.place(vertex),
                ))
            }
        }
    }

    /// C++ vertices have one form, which counts as the reference path.
    fn launch_cpp(&mut self, step: &Step, launches: &[Launch]) -> Result<()> {
        let native = self.native.as_mut().expect("the graph has C++ vertices");
        if let Some(session) = &mut self.opencl {
            for layout in native.reachable(launches) {
                session.before_host(Access::Change, &layout, &mut self.memory)?;
            }
            session.before_host_draws(Access::Change, &mut self.generators)?;
        }
        let mut printed = String::new();
        let bench = Workbench {
            memory: &mut self.memory,
            first_tile: self.first_tile,
            generators: &mut self.generators,
            mode: self.mode,
            shadow: self.shadow.as_mut(),
            findings: &mut self.findings,
            printed: &mut printed,
        };
        let ran = native.run(&step.label, launches, bench);
        printed.split_inclusive('\n').for_each(|line| self.print(line));
        let vertices = launches.iter().map(|launch| launch.vertices.len() as u64);
        self.records[step.id].paths.reference += vertices.sum::<u64>();
        if matches!(self.options.backend, Backend::Simd | Backend::OpenCl) && self.shadow.is_none()
        {
            self.declined(step, &launches[0], "a C++ vertex has only its own code");
        }
        ran
    }

    fn launch_on_cpu(&mut self, step: &Step, launch: &Launch) -> Result<()> {
        let backend = self.options.backend;
        for wave in &launch.waves {
            let path = match (&self.shadow, backend) {
                (Some(shadow), _) => Path::Checked(shadow),
                (None, Backend::Auto | Backend::Simd) => Path::Simd(self.level),
                (None, _) => Path::Reference,
            };
            let generators =
                Generators { first_tile: self.first_tile, tiles: &mut self.generators };
            let ran =
                self.cpu.run((launch, wave), path, self.mode, &mut self.memory, generators)?;
            self.records[step.id].paths += ran.paths;
            if let Some(shadow) = &mut self.shadow {
                for (vertex, tracked) in
                    launch.vertices[wave.vertices.clone()].iter().zip(ran.tracked)
                {
                    shadow.absorb(
                        tracked,
                        launch.fields_of(vertex),
                        &step.label,
                        &mut self.findings,
                    )?;
                }
            }
            if let Some(reason) = ran.declined.filter(|_| backend == Backend::Simd) {
                self.declined(step, launch, reason);
            }
            ran.error.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// Tells the user, once a step, that the back end they named did not run a launch.
    fn declined(&mut self, step: &Step, launch: &Launch, reason: &str) {
        if !std::mem::replace(&mut self.records[step.id].declined, true) {
            let message =
                format!("the {} back end declined this step: {reason}", self.options.backend);
            let finding = Diagnostic::new(
                Code::Declined,
                message,
                "the reference path ran it, with the same result",
            );
            self.report(
                step,
                finding.at(Place { tile: None, ..launch.place(&launch.vertices[0]) }),
            );
        }
    }
}

struct HostView<'a> {
    machine: &'a mut Machine,
    step: &'a Step,
}

fn host_variable(tensor: &Tensor) -> usize {
    tensor.layout.whole_variable().expect("a host action uses whole variables").id
}

impl Host for HostView<'_> {
    fn bytes(&mut self, tensor: &Tensor) -> Result<&[u8]> {
        self.machine.before_host(Access::Read, tensor)?;
        Ok(self.machine.memory.bytes(host_variable(tensor)))
    }

    fn bytes_mut(&mut self, tensor: &Tensor) -> Result<&mut [u8]> {
        self.machine.before_host(Access::Change, tensor)?;
        Ok(self.machine.memory.storage_mut(host_variable(tensor))?)
    }

    fn warn(&mut self, warning: Diagnostic) {
        self.machine.report(self.step, warning);
    }
}
