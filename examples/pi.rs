//! Estimates π with a vertex of our own, as a published program did on a real IPU.
//!
//! ```text
//! cargo run --release --example pi
//! cargo run --release --example pi -- --whole --backend opencl
//! ```
//!
//! `--whole` replays all of that run, nearly 2 trillion samples, and must count what the chip did.
//! That takes seconds on a large GPU, and an hour or more on a CPU.

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use tilesim::rng::f32fromui32;
use tilesim::{
    Backend, Chip, ComputeSet, DType, Device, Engine, Fault, FloatMode, Graph, Kernel, Linear,
    Mapping, Options, Output, Result, Target, Vertex, WORKERS, Worker,
};

/// The samples a worker, the runs and the hits of the chip.
const CHIP: (u32, u32, u64) = (22_260_869, 10, 1_544_154_739_358);

/// Each worker throws darts at the unit square, and counts those inside the circle.
struct Darts {
    samples: u32,
    hits: Output<u32>,
}

impl Vertex for Darts {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let mut coordinate = || f32fromui32(worker.rng().urand32()) / 4_294_967_296.0;
        let mut hits = 0;
        for _ in 0..self.samples {
            let (x, y) = (coordinate(), coordinate());
            hits += u32::from(x * x + y * y < 1.0);
        }
        worker.store(self.hits, worker.id() as usize, hits)
    }

    // The rest is optional. This lets `Backend::Auto` see that a GPU would be faster.
    fn instructions(&self) -> Option<u64> {
        Some(12 * u64::from(self.samples))
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        const SEGMENTS: u32 = 16;
        const ITEMS: u32 = SEGMENTS * WORKERS as u32;
        Ok(Kernel::new(include_str!("pi.cl"))
            .define("SEGMENTS", SEGMENTS)
            .parameter(self.samples)
            .generators()
            .jumps(SEGMENTS, 2 * u64::from(self.samples / SEGMENTS))
            .group(ITEMS, ITEMS))
    }
}

/// The hits of all workers over all runs, and the back end that counted them.
pub fn count_hits(samples: u32, runs: u32, options: Options) -> Result<(u64, Option<Backend>)> {
    let target = Target::new(Chip::Gc200);
    let mut graph = Graph::new(target);
    let mut rows = Linear::default();
    (rows.grain, rows.min_per_tile) = (Some(WORKERS), Some(WORKERS));
    let shape = [target.tiles() as usize, WORKERS];
    let hits = graph.mapped_tensor("hits", DType::U32, &shape, &Mapping::Linear(rows))?;
    let mut set = ComputeSet::new();
    set.add_on(&hits, |vertex| Darts { samples, hits: vertex.output("hits", &hits) });
    graph.execute(set)?;

    // The generators start as a chip's do when a program is loaded, and go on from run to run.
    let mut engine = Engine::with_options(graph, options)?;
    let mut total = 0;
    for _ in 0..runs {
        engine.run()?;
        total += engine.read(&hits)?.values::<u32>()?.iter().map(|&n| u64::from(n)).sum::<u64>();
    }
    Ok((total, engine.paths().backend()))
}

/// Estimates π on a simulated IPU.
#[derive(Parser)]
struct Args {
    /// Samples for each worker in each run
    #[arg(default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    samples: u32,
    /// Runs, each of which continues the streams
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Replay the chip's whole run, and check the count
    #[arg(long, conflicts_with_all = ["samples", "runs"])]
    whole: bool,
    /// Which form of the vertex runs
    #[arg(long, default_value = "auto", value_parser = ["auto", "reference", "opencl"])]
    backend: String,
    /// Run on this OpenCL device, as `tilesim devices` lists them
    #[arg(long)]
    device: Option<String>,
}

fn estimate(args: Args) -> Result<bool> {
    let start = Instant::now();
    let options = match (args.backend.as_str(), &args.device) {
        ("reference", _) => Options::default().backend(Backend::Reference),
        (_, Some(name)) => Options::default().backend(Backend::OpenCl).device(Device::find(name)?),
        ("opencl", None) => Options::default().backend(Backend::OpenCl),
        _ => Options::default(),
    };
    let (samples, runs) = if args.whole { (CHIP.0, CHIP.1) } else { (args.samples, args.runs) };
    let (hits, backend) = count_hits(samples, runs, options)?;

    let workers = Target::new(Chip::Gc200).tiles() as usize * WORKERS;
    let thrown = workers as f64 * f64::from(samples) * f64::from(runs);
    println!("{hits} hits in {thrown} samples: π is about {:.9}", 4.0 * hits as f64 / thrown);
    println!(
        "{:.2} s on the {} back end",
        start.elapsed().as_secs_f64(),
        backend.unwrap_or_default()
    );
    if args.whole {
        println!("the chip counted {}", CHIP.2);
    }
    Ok(!args.whole || hits == CHIP.2)
}

fn main() -> ExitCode {
    match estimate(Args::parse()) {
        Ok(agrees) => ExitCode::from(u8::from(!agrees)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
