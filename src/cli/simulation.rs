//! What `run` and `record` share: a program, loaded with its inputs and run.

use std::io::Write;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use super::flags::EngineFlags;
use super::progress::Progress;
use super::{Result, tell};
use crate::diag::Error;
use crate::engine::Engine;
use crate::graph::Tensor;
use crate::io::{self, Wanted};
use crate::program::Program;
use crate::tensor::Array;

/// `NAME=FILE`.
#[derive(Clone)]
pub struct Binding(String);

impl FromStr for Binding {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.contains('=') {
            Ok(Self(text.to_owned()))
        } else {
            Err("write a tensor's name, then =, then a file")
        }
    }
}

/// A tensor, by the name that the user gave, and a file.
pub struct Bound {
    pub name: String,
    pub tensor: Tensor,
    pub path: PathBuf,
}

impl Binding {
    pub fn resolve_all(
        all: &[Self],
        program: &Program,
        flag: &str,
    ) -> crate::diag::Result<Vec<Bound>> {
        all.iter().map(|binding| binding.resolve(program, flag)).collect()
    }

    /// Either side may hold `=` itself, so the split is the first that names a tensor.
    fn resolve(&self, program: &Program, flag: &str) -> crate::diag::Result<Bound> {
        let split = |(at, _)| {
            let (name, path) = (&self.0[..at], &self.0[at + 1..]);
            Ok(Bound { name: name.to_owned(), tensor: program.tensor(name)?, path: path.into() })
        };
        let splits = self.0.match_indices('=').map(split);
        splits
            .reduce(|first: crate::diag::Result<_>, next| {
                first.or_else(|error| next.or(Err(error)))
            })
            .expect("there is an =")
            .map_err(|error| error.at(flag))
    }
}

impl Bound {
    /// Reads the file as the tensor's type and shape, printing any warnings.
    pub fn read(&self) -> crate::diag::Result<Array> {
        let loaded = io::read(&self.path, &Wanted::for_tensor(&self.name, &self.tensor))?;
        loaded.warnings.iter().for_each(tell);
        Ok(loaded.array)
    }
}

#[derive(clap::Args)]
pub struct SimulationFlags {
    /// The program file
    #[arg(value_name = "PROGRAM.json")]
    pub program: PathBuf,
    /// Read a tensor from a file: .npy, .npz, .csv, .json or .bin; repeatable
    #[arg(long, value_name = "x=FILE", allow_hyphen_values = true)]
    pub input: Vec<Binding>,
    /// Track every access, and report what would go wrong on a chip
    #[arg(long)]
    pub check: bool,
    /// Stop a C++ codelet or a `while` loop that runs for longer [default: 60 for a codelet]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    engine: EngineFlags,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a positive number of seconds")
}

pub struct Simulation {
    pub engine: Engine,
    pub inputs: Vec<(String, Array)>,
}

impl Simulation {
    pub fn load(program: Program, flags: &SimulationFlags) -> Result<Self> {
        let bound = Binding::resolve_all(&flags.input, &program, "--input")?;
        let mut options = flags.engine.options()?.check(flags.check);
        options.timeout = flags.timeout;
        let mut engine = program.load(options)?;
        let mut inputs: Vec<(String, Array)> = Vec::new();
        for input in bound {
            if inputs.iter().any(|(name, _)| *name == input.name) {
                return Err(Error::invalid(format!("`{}` is given twice; keep one", input.name))
                    .at("--input")
                    .into());
            }
            let values = input.read()?;
            engine.write(&input.tensor, &values).map_err(|error| error.at("--input"))?;
            inputs.push((input.name, values));
        }
        Ok(Self { engine, inputs })
    }

    /// Runs the program, and reads `wanted`. It prints the findings, and what the program printed
    /// to `printed`. If any finding is an error, there are no values.
    pub fn run<'a>(
        &mut self,
        wanted: impl IntoIterator<Item = &'a Tensor>,
        printed: &mut impl Write,
    ) -> Result<Option<Vec<Array>>> {
        let mut progress = Progress::new(None, "steps");
        let ran = self.engine.run_with_progress(&mut || progress.advance(1));
        drop(progress);
        let values = ran.and_then(|()| {
            let all: Vec<_> = wanted.into_iter().map(|tensor| self.engine.read(tensor)).collect();
            all.into_iter().collect()
        });
        let flushed =
            printed.write_all(self.engine.printed().as_bytes()).and_then(|()| printed.flush());
        self.engine.findings().iter().for_each(tell);
        match values {
            Ok(values) => Ok(flushed.map(|()| Some(values))?),
            Err(Error::Found(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}
