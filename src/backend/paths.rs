//! The back ends that a user can name, and counts of what each has run.

use std::fmt;
use std::ops::AddAssign;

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
