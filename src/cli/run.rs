//! `tilesim run`: runs a program file.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::flags::ShowFlags;
use super::simulation::{Binding, Bound, Simulation, SimulationFlags};
use super::{Result, Status, Stop, stdout, tell};
use crate::diag::{Error, refuse};
use crate::io::{self, Pending};
use crate::program::Program;
use crate::report::compare::{Comparison, WorkerSplit};
use crate::report::page::Page;
use crate::report::{differences, listing};
use crate::tensor::Array;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tilesim run examples/dense.json --dump y --tile 0..2
  tilesim run model.json --input x=x.npy --output y=y.npy
  tilesim run model.json --expect y=chip.npy --ulp 1
  tilesim run model.json --check --report report.html")]
pub struct Args {
    /// Write a tensor to a file; repeatable, and several may share one .npz
    #[arg(long, value_name = "y=FILE", allow_hyphen_values = true)]
    output: Vec<Binding>,
    /// Show a tensor or a slice, tile by tile; repeatable
    #[arg(long, value_name = "y", allow_hyphen_values = true)]
    dump: Vec<String>,
    /// Compare a tensor with a file, and fail if they differ; repeatable
    #[arg(long, value_name = "y=FILE", allow_hyphen_values = true)]
    expect: Vec<Binding>,
    /// Let --expect allow this many units in the last place [default: bit for bit]
    #[arg(long, value_name = "N", requires = "expect")]
    ulp: Option<u64>,
    /// Write a self-contained page about the run, also when it has findings
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print how long the steps took, and which paths ran them, to stderr
    #[arg(long)]
    time: bool,
    #[command(flatten)]
    simulation: SimulationFlags,
    #[command(flatten)]
    show: ShowFlags,
}

pub fn run(args: Args) -> Result<Status> {
    let Some(path) = &args.report else { return simulate(&args, None) };
    let mut page = Page::new(args.simulation.program.display().to_string(), None);
    let ended = simulate(&args, Some(&mut page));
    match &ended {
        Err(Stop::Error(Error::Found(finding))) => page.add_findings(&[(**finding).clone()]),
        // Refused input leaves an earlier page as it was.
        Err(_) => return ended,
        Ok(_) => {}
    }
    page.save(path)?;
    ended
}

fn simulate(args: &Args, mut page: Option<&mut Page>) -> Result<Status> {
    let report = args.report.as_deref();
    report.map_or(Ok(()), |report| Page::check_path(report, [&*args.simulation.program]))?;
    let mut program = Program::open_for(&args.simulation.program, args.simulation.check)?;
    let tiles = args.show.tiles(program.graph().target())?;
    let outputs = Binding::resolve_all(&args.output, &program, "--output")?;
    check_outputs(&outputs)?;
    let expects = Binding::resolve_all(&args.expect, &program, "--expect")?;
    let expected = expects.iter().map(Bound::read).collect::<crate::diag::Result<Vec<_>>>()?;
    let dumps =
        args.dump.iter().map(|name| program.tensor(name).map_err(|error| error.at("--dump")));
    let dumps = dumps.collect::<crate::diag::Result<Vec<_>>>()?;
    let names: Vec<_> =
        program.tensors().map(|(name, tensor)| (name.to_owned(), tensor.clone())).collect();
    if let (Some(page), Some(report)) = (&mut page, report) {
        let inputs = Binding::resolve_all(&args.simulation.input, &program, "--input")?;
        Page::check_path(
            report,
            inputs.iter().chain(&outputs).chain(&expects).map(|bound| &*bound.path),
        )?;
        page.add_graph(program.graph());
    }

    let mut simulation = Simulation::load(program, &args.simulation)?;
    let mut out = stdout();
    let start = Instant::now();
    let wanted = outputs.iter().chain(&expects).map(|bound| &bound.tensor).chain(&dumps);
    // What the program prints would keep JSON or CSV from being parsed.
    let values = match args.show.format {
        Some(listing::Format::Json | listing::Format::Csv) if !dumps.is_empty() => {
            simulation.run(wanted, &mut std::io::stderr())?
        }
        _ => simulation.run(wanted, &mut out)?,
    };
    if args.time {
        let (seconds, paths) = (start.elapsed().as_secs_f64(), simulation.engine.paths());
        tell(format_args!(
            "ran in {seconds:.6} s; vertices: {} reference, {} simd, {} opencl",
            paths.reference, paths.simd, paths.opencl
        ));
    }
    if let Some(page) = &mut page {
        page.add_run(
            &mut simulation.engine,
            &names.iter().map(|(name, tensor)| (&**name, tensor)).collect::<Vec<_>>(),
        )?;
    }
    let Some(values) = values else { return Ok(Status::Failed) };

    let (written, rest) = values.split_at(outputs.len());
    let (compared, shown) = rest.split_at(expects.len());
    let mut status = Status::Success;
    for ((bound, got), want) in expects.iter().zip(compared).zip(&expected) {
        let sides = [(bound.name.clone(), got), (bound.path.display().to_string(), want)];
        let split = WorkerSplit::of(simulation.engine.graph().profile(), got.dtype());
        let comparison =
            Comparison::new(&bound.name, sides, &bound.tensor.parts(), split, args.ulp);
        tell(differences::text(&comparison));
        if comparison.differing() > 0 {
            status = Status::Failed;
        }
        if let Some(page) = &mut page {
            page.add_comparison(comparison);
        }
    }
    if status == Status::Success {
        write_outputs(&outputs, written)?.into_iter().try_for_each(Pending::commit)?;
    }
    let mut listed = args.dump.iter().zip(&dumps).zip(shown).enumerate();
    let printed = listed.try_for_each(|(position, ((name, tensor), values))| {
        let style = listing::Style {
            format: args.show.format.unwrap_or_default(),
            among_others: dumps.len() > 1,
            is_first: position == 0,
        };
        listing::tensor(&mut out, style, name, (tensor, values), tiles.clone())
    });
    status.after_printing(printed.and_then(|()| out.flush()))
}

fn is_archive(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz"))
}

fn check_outputs(outputs: &[Bound]) -> crate::diag::Result<()> {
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
fn write_outputs(outputs: &[Bound], values: &[Array]) -> crate::diag::Result<Vec<Pending>> {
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
