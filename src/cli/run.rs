//! `tilesim run`: runs a program file.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use super::flags::ShowFlags;
use super::simulation::{Binding, Bound, Simulation, SimulationFlags};
use super::{Result, Status, stdout, tell};
use crate::diag::refuse;
use crate::io::{self, Pending};
use crate::report::listing;
use crate::{Array, Program};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tilesim run examples/dense.json --dump y --tile 0..2
  tilesim run model.json --input x=x.npy --output y=y.npy
  tilesim run model.json --check --report report.html")]
pub struct Args {
    /// Write a tensor to a file; repeatable, and several may share one .npz
    #[arg(long, value_name = "y=FILE", allow_hyphen_values = true)]
    output: Vec<Binding>,
    /// Show a tensor or a slice, tile by tile; repeatable
    #[arg(long, value_name = "y", allow_hyphen_values = true)]
    dump: Vec<String>,
    /// Print how long the steps took, and which paths ran them, to stderr
    #[arg(long)]
    time: bool,
    #[command(flatten)]
    simulation: SimulationFlags,
    #[command(flatten)]
    show: ShowFlags,
}

pub fn run(args: Args) -> Result<Status> {
    let mut program = Program::open(&args.simulation.program)?;
    let tiles = args.show.tiles(program.graph().target())?;
    let outputs = args
        .output
        .iter()
        .map(|output| output.resolve(&program, "--output"))
        .collect::<crate::Result<Vec<_>>>()?;
    check_outputs(&outputs)?;
    let dumps =
        args.dump.iter().map(|name| program.tensor(name).map_err(|error| error.at("--dump")));
    let dumps = dumps.collect::<crate::Result<Vec<_>>>()?;

    let mut simulation = Simulation::load(program, &args.simulation)?;
    let mut out = stdout();
    let start = Instant::now();
    let values =
        simulation.run(outputs.iter().map(|output| &output.tensor).chain(&dumps), &mut out)?;
    if args.time {
        let (seconds, paths) = (start.elapsed().as_secs_f64(), simulation.engine.paths());
        tell(format_args!(
            "ran in {seconds:.6} s; vertices: {} reference, {} simd, {} opencl",
            paths.reference, paths.simd, paths.opencl
        ));
    }
    let Some(values) = values else { return Ok(Status::Failed) };

    let (written, shown) = values.split_at(outputs.len());
    write_outputs(&outputs, written)?.into_iter().try_for_each(Pending::commit)?;
    for (position, ((name, tensor), values)) in args.dump.iter().zip(&dumps).zip(shown).enumerate()
    {
        let style = listing::Style {
            format: args.show.format.unwrap_or_default(),
            among_others: dumps.len() > 1,
            is_first: position == 0,
        };
        listing::tensor(&mut out, style, name, (tensor, values), tiles.clone())?;
    }
    out.flush()?;
    Ok(Status::Success)
}

fn is_archive(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz"))
}

fn check_outputs(outputs: &[Bound]) -> crate::Result<()> {
    for (position, output) in outputs.iter().enumerate() {
        io::check_tensor_path(&output.path)?;
        let clashes = |other: &Bound| {
            other.path == output.path && (!is_archive(&output.path) || other.name == output.name)
        };
        if outputs[..position].iter().any(clashes) {
            refuse!(at "--output", "{} is named twice; only an .npz holds several tensors", output.path.display());
        }
    }
    Ok(())
}

/// Finishes every file before any appears.
fn write_outputs(outputs: &[Bound], values: &[Array]) -> crate::Result<Vec<Pending>> {
    let mut files: Vec<(&Path, Vec<(&str, &Array)>)> = Vec::new();
    for (output, values) in outputs.iter().zip(values) {
        match files.iter_mut().find(|(path, _)| *path == output.path) {
            Some((_, members)) => members.push((&output.name, values)),
            None => files.push((&output.path, vec![(&output.name, values)])),
        }
    }
    let write = |(path, members): &(&Path, Vec<(&str, &Array)>)| match members[..] {
        [(name, values)] => io::write(path, name, values),
        _ => io::write_npz(path, members),
    };
    files.iter().map(write).collect()
}
