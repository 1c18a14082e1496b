//! Tests a vertex or a graph of your own on every path, and holds the paths to one result.
//!
//! ```
//! use tilesim::testing::Agreement;
//! use tilesim::{Backend, DType, Target, poprand};
//!
//! let agreed = Agreement::on(Target::default().with_tiles(4)?)
//!     .require(Backend::Simd) // a path that always declined would agree with anything
//!     .graph(|graph| {
//!         let x = graph.tensor("x", DType::F32, &[1000])?;
//!         poprand::uniform(graph, &x, 2.0, 3.0)?;
//!         Ok(x)
//!     })?;
//! assert!(agreed.output.values::<f32>()?.iter().all(|x| (2.0..=3.0).contains(x)));
//! println!("{agreed}"); // what each path ran and declined
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `docs/testing.md` says more, and `examples/own_vertex.rs` tests a random vertex.

mod outcome;
mod snapshot;

pub use outcome::{Agreed, Cause, Failure, Run};

use tilesim_codelets::num::DType;
use tilesim_codelets::simd::SimdLevel;
use tilesim_codelets::vertex::Vertex;

use crate::backend::Backend;
use crate::backend::opencl::Device;
use crate::builder::Graph;
use crate::diag::{Error, Result};
use crate::engine::{Engine, Options};
use crate::graph::{ComputeSet, Connector, Tensor};
use crate::target::Target;
use snapshot::Snapshot;

/// More than one, and odd, so that the threads get unequal shares.
const SEVERAL_THREADS: usize = 3;

/// Adds a test's tensors and steps to an empty graph, and gives its output.
type Build<'a> = &'a dyn Fn(&mut Graph) -> Result<Tensor>;

/// Runs a graph under the checker, on the reference path, on every SIMD level of this CPU with one
/// thread and with several, and on an OpenCL device if there is one.
///
/// The checker must find no error, and every path must leave the same bits in every tensor and
/// every generator.
#[derive(Clone, Debug)]
#[must_use]
pub struct Agreement {
    target: Target,
    required: Vec<Backend>,
    skipped: Vec<Backend>,
    further: Vec<Options>,
    runs: u32,
    exact_nans: bool,
}

impl Agreement {
    /// A test on this machine. A few tiles are enough, and quick.
    pub fn on(target: Target) -> Self {
        let (required, skipped, further) = Default::default();
        Self { target, required, skipped, further, runs: 1, exact_nans: false }
    }

    /// Fails unless this back end is there and runs every vertex itself.
    pub fn require(mut self, backend: Backend) -> Self {
        self.required.push(backend);
        self
    }

    /// Leaves out the usual runs of [`Backend::Simd`] or [`Backend::OpenCl`].
    pub fn skip(mut self, backend: Backend) -> Self {
        self.skipped.push(backend);
        self
    }

    /// Adds a run with these options, such as those of a second device.
    pub fn also(mut self, options: Options) -> Self {
        self.further.push(options);
        self
    }

    /// Runs the graph this many times on each path, and compares what the last leaves.
    pub fn runs(self, runs: u32) -> Self {
        Self { runs: runs.max(1), ..self }
    }

    /// Tells one NaN from another. Otherwise they are all equal, as in [`Array`](crate::Array).
    pub fn exact_nans(self) -> Self {
        Self { exact_nans: true, ..self }
    }

    /// Tests a vertex on each tile that holds part of a new tensor, which it must fill.
    pub fn vertex<V: Vertex>(
        &self,
        dtype: DType,
        shape: &[usize],
        connect: impl Fn(&mut Connector<'_>, &Tensor) -> V,
    ) -> Result<Agreed, Failure> {
        self.graph(|graph| {
            let out = graph.tensor("out", dtype, shape)?;
            let mut set = ComputeSet::new();
            set.add_on(&out, |vertex| connect(vertex, &out));
            graph.execute(set)?;
            Ok(out)
        })
    }

    /// Tests the steps that `build` adds to an empty graph. It is called once for each path, and
    /// must build the same graph each time. It gives the output, all of which must be written.
    pub fn graph(&self, build: impl Fn(&mut Graph) -> Result<Tensor>) -> Result<Agreed, Failure> {
        let [checker, reference] = reference_paths();
        let (mut engine, output) = self.run(&build, &checker, None)?;
        let output = engine.read(&output).map_err(|error| checker.failed(error))?;
        let checked = Snapshot::of(&mut engine).map_err(|error| checker.failed(error))?;
        let mut runs = vec![checker.record(&engine)];

        // The checker sees unwritten memory for itself, and poison would count as written. So that
        // run comes first, and shows which values no other run may start with.
        let poison = checked.poison().map_err(|error| checker.failed(error))?;
        let (expected, run) = self.snapshot(&build, &reference, &poison)?;
        if let Some(difference) = expected.written_difference(&checked, &poison, self.exact_nans) {
            return Err(reference.failure(Cause::Differs(difference)));
        }
        runs.push(run);

        let (paths, no_device) = self.fast_paths()?;
        for path in paths {
            let (found, run) = self.snapshot(&build, &path, &poison)?;
            if let Some(difference) = found.difference(&expected, &poison, self.exact_nans) {
                return Err(path.failure(Cause::Differs(difference)));
            } else if self.required.contains(&run.backend) && !run.ran_all() {
                return Err(path.failure(Cause::Declined(run.summary())));
            }
            runs.push(run);
        }
        Ok(Agreed { output, generators: checked.generators, runs, no_device })
    }

    /// The paths to hold to the reference, and why OpenCL is not among them, if it should be.
    fn fast_paths(&self) -> Result<(Vec<Path>, Option<String>), Failure> {
        let on = |backend| Options::default().backend(backend);
        let (mut paths, mut no_device) = (Vec::new(), None);
        if !self.skipped.contains(&Backend::Simd) {
            for level in SimdLevel::available() {
                for threads in [1, SEVERAL_THREADS] {
                    paths.push(Path::new(on(Backend::Simd).simd_level(level).threads(threads)));
                }
            }
        }
        if !self.skipped.contains(&Backend::OpenCl) {
            match Device::preferred() {
                Ok(device) => paths.push(Path::new(on(Backend::OpenCl).device(device))),
                Err(error) => no_device = Some(error.to_string()),
            }
        }
        paths.extend(self.further.iter().cloned().map(Path::new));

        for &backend in self.required.iter().filter(|&&backend| backend != Backend::Reference) {
            if !paths.iter().any(|path| path.options.backend == backend) {
                let why = no_device.filter(|_| backend == Backend::OpenCl);
                let why = why.unwrap_or("it is required, but the test has no run of it".into());
                return Err(Path::new(on(backend)).failed(Error::Unavailable(why)));
            }
        }
        Ok((paths, no_device))
    }

    fn snapshot(
        &self,
        build: Build,
        path: &Path,
        poison: &Snapshot,
    ) -> Result<(Snapshot, Run), Failure> {
        let (mut engine, _) = self.run(build, path, Some(poison))?;
        let snapshot = Snapshot::of(&mut engine).map_err(|error| path.failed(error))?;
        Ok((snapshot, path.record(&engine)))
    }

    fn run(
        &self,
        build: Build,
        path: &Path,
        poison: Option<&Snapshot>,
    ) -> Result<(Engine, Tensor), Failure> {
        let attempt = || {
            let mut graph = Graph::new(self.target);
            let output = build(&mut graph)?;
            if let Some(poison) = poison {
                poison.start(&mut graph)?;
            }
            let mut engine = Engine::with_options(graph, path.options.clone())?;
            (0..self.runs).try_for_each(|_| engine.run())?;
            Ok((engine, output))
        };
        attempt().map_err(|error| path.failed(error))
    }
}

fn reference_paths() -> [Path; 2] {
    let reference = Options::default().backend(Backend::Reference);
    [reference.clone().check(true).threads(SEVERAL_THREADS), reference.threads(1)].map(Path::new)
}

/// One way to run a graph.
struct Path {
    name: String,
    options: Options,
}

impl Path {
    fn new(options: Options) -> Self {
        let mut name = if options.check { "checker".into() } else { options.backend.to_string() };
        if let Some(level) = options.simd_level {
            name += &format!(" {level}");
        }
        if let Some(device) = &options.device {
            name += &format!(" on {}", device.name);
        }
        if let Some(threads @ 2..) = options.threads {
            name += &format!(", {threads} threads");
        }
        Self { name, options: Options { eager_threads: true, ..options } }
    }

    fn record(&self, engine: &Engine) -> Run {
        Run {
            path: self.name.clone(),
            backend: self.options.backend,
            vertices: engine.paths(),
            warnings: engine.findings().to_vec(),
        }
    }

    fn failure(&self, cause: Cause) -> Failure {
        Failure { path: self.name.clone(), cause }
    }

    fn failed(&self, error: Error) -> Failure {
        self.failure(Cause::Error(error))
    }
}
