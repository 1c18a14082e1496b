//! What `run`, `compare` and `record` share: a program, loaded with its inputs and run.

use std::path::PathBuf;
use std::time::Duration;

use tilesim::{Allowance, Array, Engine, Error, Options, Program, Result};

use super::binding::{Binding, BindingText};
use super::claims::{Claims, Use};
use super::flags::EngineFlags;
use super::printing::tell;
use super::progress::Progress;

#[derive(clap::Args)]
pub struct SimulationFlags {
    /// The program file
    #[arg(value_name = "PROGRAM.json")]
    pub program: PathBuf,
    /// Read a tensor from a file: .npy, .npz, .safetensors, .csv, .tsv, .json, .bin or .hex; repeatable
    #[arg(long, value_name = "x=FILE", allow_hyphen_values = true)]
    input: Vec<BindingText>,
    /// Track every access, and report what would go wrong on a chip
    #[arg(long)]
    pub check: bool,
    /// Make a finding of --check a warning, everywhere or in one vertex; `over-read` names the
    /// reads among `out-of-bounds`; repeatable
    #[arg(long, value_name = "CODE[:VERTEX]")]
    pub allow: Vec<Allowance>,
    /// Stop a codelet or a `while` loop that runs for longer [default: 60 for a codelet]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    engine: EngineFlags,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a positive number of seconds")
}

impl SimulationFlags {
    /// The `--input` flags, and the claims of all the files that the run reads.
    pub fn inputs(&self, program: &Program) -> Result<(Vec<Binding>, Claims)> {
        let inputs = Binding::resolve_all(&self.input, program, "--input")?;
        let mut claims = Claims::default();
        claims.add(&self.program, Use::Sole("the program"));
        claims.add_sources(program);
        for (position, input) in inputs.iter().enumerate() {
            if inputs[..position].iter().any(|other| other.name == input.name) {
                let message = format!("`{}` is given twice; keep one", input.name);
                return Err(Error::invalid(message).at("--input"));
            }
            claims.add(&input.path, Use::Input);
        }
        Ok((inputs, claims))
    }

    pub fn options(&self) -> Result<Options> {
        let mut options = self.engine.options()?.check(self.check);
        if let Some(timeout) = self.timeout {
            options = options.timeout(timeout);
        }
        Ok(self.allow.iter().cloned().fold(options, Options::allow))
    }

    /// Loads the program, and writes its inputs. `written` sees each input's name and values.
    pub fn load(
        program: Program,
        options: Options,
        inputs: &[Binding],
        mut written: impl FnMut(&str, &Array) -> Result<()>,
    ) -> Result<Engine> {
        let mut engine = program.load(options)?;
        for input in inputs {
            let values = input.read()?;
            engine.write(&input.tensor, &values).map_err(|error| error.at("--input"))?;
            written(&input.name, &values)?;
        }
        Ok(engine)
    }
}

/// Runs the program, has `read` take its results, and prints the findings of both. `print` gets
/// what the program printed. If any finding is an error, there are no results.
pub fn simulate<T>(
    engine: &mut Engine,
    read: impl FnOnce(&mut Engine) -> Result<T>,
    print: impl FnOnce(&str),
) -> Result<Option<T>> {
    let mut progress = Progress::new(None, "steps");
    let ran = engine.run_with_progress(&mut || progress.advance(1));
    drop(progress);
    let results = ran.and_then(|()| read(engine));
    print(engine.printed());
    engine.findings().iter().for_each(tell);
    match results {
        Err(Error::Found(_)) => Ok(None),
        results => results.map(Some),
    }
}

/// Where a program's printed text goes when stdout is for something that must parse.
pub fn print_to_stderr(text: &str) {
    let _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
}
