//! What a test came to: the result that all paths gave, or the first path that failed.

use std::fmt;

use tilesim_codelets::rng::Generator;
use tilesim_codelets::vertex::WORKERS;

use crate::backend::{Backend, Paths};
use crate::diag::{Code, Diagnostic, Error};
use crate::tensor::Array;

/// What every path gave. It prints as a line for each, which says what ran there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Agreed {
    /// The contents of the output.
    pub output: Array,
    /// Every worker's generator at the end, by tile and then worker.
    pub generators: Vec<[Generator; WORKERS]>,
    /// The runs, in order: the checked one is first, and those added by
    /// [`also`](super::Agreement::also) are last.
    pub runs: Vec<Run>,
    /// Why OpenCL was not tried, if this computer has no usable device.
    pub no_device: Option<String>,
}

impl Agreed {
    /// The warnings about the graph, the checker's among them.
    pub fn warnings(&self) -> &[Diagnostic] {
        self.runs.first().map_or(&[], |checked| &checked.warnings)
    }
}

impl fmt::Display for Agreed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for run in &self.runs {
            writeln!(f, "{}: {}", run.path, run.summary())?;
        }
        match &self.no_device {
            Some(reason) => writeln!(f, "opencl: skipped, since {reason}"),
            None => Ok(()),
        }
    }
}

/// What one path did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// Its name, such as `simd avx2, 3 threads`.
    pub path: String,
    /// The back end that was asked for.
    pub backend: Backend,
    /// How many vertices each back end really ran.
    pub vertices: Paths,
    /// Its warnings. Those with [`Code::Declined`] say why the back end left a step to another.
    pub warnings: Vec<Diagnostic>,
}

impl Run {
    /// Whether the back end that was asked for ran every vertex.
    pub fn ran_all(&self) -> bool {
        self.backend == Backend::Auto
            || self.vertices.backend().is_none_or(|plainest| plainest == self.backend)
    }

    pub(super) fn summary(&self) -> String {
        let Paths { reference, simd, opencl, .. } = self.vertices;
        let all = reference + simd + opencl;
        let own = match self.backend {
            Backend::Auto => all,
            Backend::Reference => reference,
            Backend::Simd => simd,
            Backend::OpenCl => opencl,
        };
        let mut summary = format!("ran {own} of {all} vertices");
        for declined in self.warnings.iter().filter(|warning| warning.code == Code::Declined) {
            summary += &format!("; {} ({})", declined.message, declined.place);
        }
        summary
    }
}

/// The first path that failed, and how. `unwrap` shows it as a plain message.
#[derive(thiserror::Error)]
#[error("{path}: {cause}")]
#[non_exhaustive]
pub struct Failure {
    /// The path's name, as in [`Run::path`].
    pub path: String,
    /// What went wrong there.
    pub cause: Cause,
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// How a path failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The graph was refused, a run stopped, the checker found an error, or a back end is missing.
    #[error(transparent)]
    Error(Error),
    /// It left other bits in a tensor or a generator than the reference did.
    #[error("{0}")]
    Differs(String),
    /// Its back end is required, but left vertices to another.
    #[error("it is required, but {0}")]
    Declined(String),
}
