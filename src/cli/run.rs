//! `tilesim run`: runs a program file.

use std::path::PathBuf;
use std::time::Instant;

use tilesim::files::Pending;
use tilesim::report::{self, Comparison, Format, MappedArray, Page};
use tilesim::{Array, Engine, Error, Program, Result, Tensor, Trace};

use super::binding::{Binding, BindingText};
use super::claims::{Use, is_absent_or_page};
use super::debug::DebugFlags;
use super::flags::{ShowFlags, ToleranceFlags};
use super::outputs::Outputs;
use super::printing::{Status, Stdout, tell, unless_closed};
use super::simulation::{SimulationFlags, print_to_stderr, simulate};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tilesim run examples/dense.json --dump y --tile 0..2
  tilesim run model.json --input x=x.npy --output y=y.npy
  tilesim run model.json --expect y=chip.npy --rtol 1e-5
  tilesim run model.json --check --report report.html")]
#[command(mut_group("ToleranceFlags", |group| group.requires("expect")))]
pub struct Args {
    /// Write a tensor to a file; repeatable, and several may share one .npz or .safetensors
    #[arg(long, value_name = "y=FILE", allow_hyphen_values = true)]
    output: Vec<BindingText>,
    /// Show a tensor or a slice, tile by tile, also after an error; repeatable
    #[arg(long, value_name = "y", allow_hyphen_values = true)]
    dump: Vec<String>,
    /// Compare a tensor with a file, and fail if they differ; repeatable
    #[arg(long, value_name = "y=FILE", allow_hyphen_values = true)]
    expect: Vec<BindingText>,
    /// Write a self-contained page about the run, also when it has findings
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print how long the steps took, and which paths ran them, to stderr
    #[arg(long)]
    time: bool,
    /// Print the counted cycles of assembly, by vertex and by line, to stderr
    #[arg(long)]
    cycles: bool,
    /// Print each instruction of assembly that a tile issues, with the registers that it changes;
    /// WORKER is 0 to 5, or `supervisor`
    #[arg(long, value_name = "TILE[:WORKER]")]
    trace: Option<Trace>,
    #[command(flatten)]
    simulation: SimulationFlags,
    #[command(flatten)]
    debug: DebugFlags,
    #[command(flatten)]
    tolerance: ToleranceFlags,
    #[command(flatten)]
    show: ShowFlags,
}

/// What the flags ask for, resolved against the program and checked before it runs.
struct Requests {
    inputs: Vec<Binding>,
    outputs: Outputs,
    /// Each with the values of its file.
    expects: Vec<(Binding, Array)>,
    dumps: Vec<(String, Tensor)>,
}

/// What a run without errors gives for [`Requests::expects`] and [`Requests::dumps`].
struct Results {
    compared: Vec<MappedArray>,
    dumped: Vec<MappedArray>,
}

/// What a run leaves to be committed and listed.
struct Outcome {
    status: Status,
    files: Vec<Pending>,
    dumped: Vec<MappedArray>,
}

impl Outcome {
    fn failed() -> Self {
        Self { status: Status::Failed, files: Vec::new(), dumped: Vec::new() }
    }
}

pub fn run(args: &Args, out: &mut Stdout) -> Result<Status> {
    let path = &args.simulation.program;
    let mut page = args.report.as_ref().map(|_| Page::new(&path.display().to_string(), None));
    let (ended, knows_sources) = match Program::open_for(path, args.simulation.check) {
        Ok(program) => (execute(args, program, page.as_mut(), out), true),
        Err(error) => (Err(error), false),
    };
    let mut outcome = match ended {
        Ok(outcome) => outcome,
        Err(Error::Found(finding)) => {
            tell(&finding);
            // A program that was not read to its end may use any file.
            if let Some(report) = args.report.as_ref().filter(|_| !knows_sources)
                && !is_absent_or_page(report)
            {
                let report = report.display();
                tell(format_args!("warning: {report} is not a web page, so it is left as it is"));
                page = None;
            }
            if let Some(page) = &mut page {
                page.add_findings(&[*finding]);
                // A pipe cannot be read again.
                if !knows_sources
                    && path.is_file()
                    && let Ok(graph) = Program::outline(path)
                {
                    page.add_graph(&graph);
                }
            }
            Outcome::failed()
        }
        // Refused input leaves an earlier page as it was.
        Err(error) => return Err(error),
    };
    if let (Some(page), Some(report)) = (page, &args.report) {
        outcome.files.extend(unless_closed(page.write(report))?);
    }
    // The files come first, so that they do not wait for a slow reader of the dumps.
    Pending::commit_all(outcome.files)?;
    let format = args.show.format.unwrap_or_default();
    out.print(|out| report::list(out, format, &outcome.dumped, args.show.selection()));
    Ok(outcome.status)
}

fn execute(
    args: &Args,
    mut program: Program,
    mut page: Option<&mut Page>,
    out: &mut Stdout,
) -> Result<Outcome> {
    let mut requests = Requests::new(args, &mut program)?;
    let mut tensors = Vec::new();
    if let Some(page) = &mut page {
        page.add_graph(program.graph());
        tensors.extend(program.tensors().map(|(name, tensor)| (name.to_owned(), tensor.clone())));
    }
    let options = args.debug.apply(args.simulation.options()?);
    let mut options = options.count_cycles(args.cycles || page.is_some());
    if let Some(trace) = args.trace {
        options = options.trace(trace);
    }
    let mut engine = SimulationFlags::load(program, options, &requests.inputs, |_, _| Ok(()))?;

    let print = |text: &str| {
        if matches!(args.show.format, Some(Format::Json | Format::Csv)) && !args.dump.is_empty() {
            print_to_stderr(text);
        } else {
            write!(out, "{text}");
            out.flush();
        }
    };
    let start = Instant::now();
    let results = simulate(&mut engine, |engine| requests.read(engine), print)?;
    if args.time {
        let (seconds, paths) = (start.elapsed().as_secs_f64(), engine.paths());
        tell(format_args!(
            "ran in {seconds:.6} s; vertices: {} reference, {} simd, {} opencl",
            paths.reference, paths.simd, paths.opencl
        ));
    }
    if args.cycles {
        tell(engine.counted_cycles());
    }
    if let Some(page) = &mut page {
        page.add_run(&mut engine, &tensors)?;
    }
    let Some(Results { compared, dumped }) = results else {
        return Ok(Outcome { dumped: requests.dumps_as_left(&mut engine)?, ..Outcome::failed() });
    };

    let mut status = Status::Success;
    for (values, (binding, expected)) in compared.iter().zip(&requests.expects) {
        let file = binding.path.display().to_string();
        let comparison = Comparison::new(values, &file, expected, args.tolerance.tolerance())?;
        tell(&comparison);
        if comparison.differing() > 0 {
            status = Status::Failed;
            page.iter_mut().for_each(|page| page.add_array(values.clone()));
        }
        if let Some(page) = &mut page {
            page.add_comparison(comparison);
        }
    }
    let files =
        if status == Status::Success { requests.outputs.write(&mut engine)? } else { Vec::new() };
    Ok(Outcome { status, files, dumped })
}

impl Requests {
    fn new(args: &Args, program: &mut Program) -> Result<Self> {
        args.show.check(program.graph().target())?;
        let (inputs, mut claims) = args.simulation.inputs(program)?;
        let mut expects = Vec::new();
        for binding in Binding::resolve_all(&args.expect, program, "--expect")? {
            report::check_size(program.graph(), &binding.tensor)
                .map_err(|error| error.at("--expect"))?;
            claims.add(&binding.path, Use::Sole("a file of --expect"));
            let values = binding.read()?;
            expects.push((binding, values));
        }
        let mut dumps = Vec::new();
        for name in &args.dump {
            let tensor = program.tensor(name).map_err(|error| error.at("--dump"))?;
            report::check_size(program.graph(), &tensor).map_err(|error| error.at("--dump"))?;
            dumps.push((name.clone(), tensor));
        }
        let outputs = Binding::resolve_all(&args.output, program, "--output")?;
        let outputs = Outputs::new(outputs, program.graph(), &mut claims)?;
        if let Some(report) = &args.report {
            claims.add_output("--report", report)?;
        }
        Ok(Self { inputs, outputs, expects, dumps })
    }

    /// The dumps as an error left them.
    fn dumps_as_left(&self, engine: &mut Engine) -> Result<Vec<MappedArray>> {
        let peek = |(name, tensor): &(String, Tensor)| {
            MappedArray::of_tensor(name, engine.peek(tensor)?, tensor)
        };
        self.dumps.iter().map(peek).collect()
    }

    /// Every tensor is read before one fails, so that a checked run finds all that is unwritten.
    fn read(&mut self, engine: &mut Engine) -> Result<Results> {
        let outputs = self.outputs.read(engine);
        let compare = |(Binding { name, tensor, .. }, _): &(Binding, Array)| {
            MappedArray::of_run(name, engine.read(tensor)?, tensor, engine)
        };
        let compared: Vec<_> = self.expects.iter().map(compare).collect();
        let dump = |(name, tensor): &(String, Tensor)| {
            MappedArray::of_tensor(name, engine.read(tensor)?, tensor)
        };
        let dumped: Vec<_> = self.dumps.iter().map(dump).collect();
        outputs?;
        Ok(Results {
            compared: compared.into_iter().collect::<Result<_>>()?,
            dumped: dumped.into_iter().collect::<Result<_>>()?,
        })
    }
}
