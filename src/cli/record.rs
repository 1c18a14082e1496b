//! `tilesim record`: pins a run's results as a case of a vector file.

use std::path::PathBuf;

use tilesim::Result;
use tilesim::verify::Recording;

use super::printing::{Status, Stdout, unless_closed};
use super::simulation::{SimulationFlags, print_to_stderr, simulate};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tilesim record model.json --input x=x.npy -o pinned.jsonl
  tilesim record other.json --tensor y --append -o pinned.jsonl
  tilesim verify pinned.jsonl")]
pub struct Args {
    /// The vector file [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add the case to those that the file has
    #[arg(long, requires = "output")]
    append: bool,
    /// The case's id [default: the program file's name]
    #[arg(long)]
    id: Option<String>,
    /// A tensor or slice to pin; repeatable [default: all but the constants, and the generators]
    #[arg(long, value_name = "y", allow_hyphen_values = true)]
    tensor: Vec<String>,
    #[command(flatten)]
    simulation: SimulationFlags,
}

pub fn run(args: &Args, out: &mut Stdout) -> Result<Status> {
    let flags = &args.simulation;
    let (mut recording, mut program) = Recording::open(&flags.program, flags.check)?;
    if let Some(id) = &args.id {
        recording.set_id(id);
    }
    flags.allow.iter().for_each(|allowance| recording.allow(allowance));
    if !args.tensor.is_empty() {
        recording.pin_only(&mut program, &args.tensor).map_err(|error| error.at("--tensor"))?;
    }
    let (inputs, mut claims) = flags.inputs(&program)?;
    if let Some(output) = &args.output {
        claims.add_output("--output", output)?;
        if args.append {
            recording.check_append(output)?;
        }
    }

    let mut engine = SimulationFlags::load(program, flags.options()?, &inputs, |name, values| {
        recording.add_input(name, values)
    })?;
    if simulate(&mut engine, |engine| recording.capture(engine), print_to_stderr)?.is_none() {
        return Ok(Status::Failed);
    }
    match &args.output {
        None => writeln!(out, "{}", recording.to_line(".")?),
        Some(path) => {
            let saved = if args.append { recording.append_to(path) } else { recording.save(path) };
            unless_closed(saved)?;
        }
    }
    Ok(Status::Success)
}
