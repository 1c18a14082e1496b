//! How an engine runs a graph. Nothing here changes a result.

use std::time::Duration;

use tilesim_codelets::simd::SimdLevel;

use crate::backend::Backend;
use crate::backend::cpp::{self, Debugger, Trace};
use crate::backend::opencl::Device;
use crate::check::Allowance;
use crate::limits;

/// Settings of an [`Engine`](crate::Engine), built up from `Options::default()`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) backend: Backend,
    pub(crate) device: Option<Device>,
    pub(crate) threads: Option<usize>,
    /// Shares even small steps among the threads, as a test of them must.
    pub(crate) eager_threads: bool,
    pub(crate) simd_level: Option<SimdLevel>,
    pub(crate) check: bool,
    pub(crate) allowances: Vec<Allowance>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) debugger: Option<Debugger>,
    pub(crate) trace: Option<Trace>,
    pub(crate) counts_cycles: bool,
    /// The rules for Poplar host programs. Variables that no step uses together may share memory,
    /// a copy carries the mark of unwritten data along, and only what stops a chip fails a run.
    pub(crate) as_poplar: bool,
}

impl Options {
    /// Chooses the back end. One that this machine lacks is an error.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Uses this OpenCL device, if any is used, and not [`Device::preferred`].
    pub fn device(self, device: Device) -> Self {
        Self { device: Some(device), ..self }
    }

    /// Uses this many threads of the engine's own, not rayon's current pool.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Uses these SIMD instructions, not the widest that the CPU has.
    pub fn simd_level(self, level: SimdLevel) -> Self {
        Self { simd_level: Some(level), ..self }
    }

    /// Tracks every access, and reports races, reads of unwritten memory and misalignment.
    /// A checked run takes the reference path.
    pub fn check(self, check: bool) -> Self {
        Self { check, ..self }
    }

    /// Makes a kind of finding of a checked run a warning, besides those already allowed.
    pub fn allow(mut self, allowance: Allowance) -> Self {
        self.allowances.push(allowance);
        self
    }

    /// Stops a `while` loop or a C++ codelet that runs for longer than this. Without it, a C++
    /// vertex has a minute and a loop has no limit.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Builds C++ codelets without optimisation, turns the time limits off, and stops in a debugger.
    pub fn debug(self, debugger: Debugger) -> Self {
        Self { debugger: Some(debugger), ..self }
    }

    /// Prints each instruction of assembly that a tile or one of its workers issues.
    pub fn trace(self, trace: Trace) -> Self {
        Self { trace: Some(trace), ..self }
    }

    /// Keeps the cycles of assembly, for [`Engine::counted_cycles`](crate::Engine::counted_cycles).
    pub fn count_cycles(self, counts_cycles: bool) -> Self {
        Self { counts_cycles, ..self }
    }

    pub(super) fn loop_timeout(&self) -> Option<Duration> {
        self.timeout.filter(|_| self.debugger.is_none())
    }

    pub(super) fn for_cpp(&self, threads: usize) -> cpp::Settings {
        let timeout = match self.debugger {
            Some(_) => Duration::MAX,
            None => self.timeout.unwrap_or(Duration::from_secs(limits::CODELET_SECONDS)),
        };
        let Self { check, trace, counts_cycles, .. } = *self;
        let debugger = self.debugger.clone();
        cpp::Settings { check, threads, timeout, debugger, trace, counts_cycles }
    }
}
