//! How an engine runs a graph. Nothing here changes a result.

use std::fmt;
use std::ops::AddAssign;
use std::time::Duration;

use tilesim_codelets::simd::SimdLevel;

use crate::backend::opencl::Device;

/// Which form of the vertices to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Whichever is fastest for each step.
    #[default]
    Auto,
    /// Each worker's readable scalar code.
    Reference,
    /// SIMD code. A step that has none runs on the reference path, with a warning.
    Simd,
    /// An OpenCL device. A step that cannot run there runs on the CPU, with a warning.
    OpenCl,
}

impl Backend {
    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Reference => "reference",
            Self::Simd => "simd",
            Self::OpenCl => "opencl",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Settings of an [`Engine`](crate::Engine), built up from `Options::default()`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) backend: Backend,
    pub(crate) device: Option<Device>,
    pub(crate) threads: Option<usize>,
    pub(crate) simd_level: Option<SimdLevel>,
    pub(crate) check: bool,
    pub(crate) timeout: Option<Duration>,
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

    /// Stops a `while` loop or a C++ codelet that runs for longer than this. Without it, a C++
    /// vertex has a minute and a loop has no limit.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }
}

/// How many vertices each path has really run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Paths {
    /// By their readable per-worker code.
    pub reference: u64,
    /// By SIMD code.
    pub simd: u64,
    /// On an OpenCL device.
    pub opencl: u64,
}

impl Paths {
    /// The plainest path that ran any vertex: it is [`Backend::OpenCl`] only if all ran there.
    pub fn backend(self) -> Option<Backend> {
        let counts = [
            (Backend::Reference, self.reference),
            (Backend::Simd, self.simd),
            (Backend::OpenCl, self.opencl),
        ];
        counts.into_iter().find(|(_, count)| *count > 0).map(|(backend, _)| backend)
    }
}

impl AddAssign for Paths {
    fn add_assign(&mut self, other: Self) {
        self.reference += other.reference;
        self.simd += other.simd;
        self.opencl += other.opencl;
    }
}
