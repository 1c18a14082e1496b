//! `tilesim bench`: times seeding and generation into memory that is already allocated.

use std::time::{Duration, Instant};

use serde_json::json;
use tilesim::{Backend, Engine, Error, Result, SimdLevel};

use super::flags::as_flag;
use super::generator::GeneratorFlags;
use super::printing::{Status, Stdout, tell};

/// Timing goes on for this long, and for at least this many runs.
const TIME: Duration = Duration::from_millis(700);
const FEWEST_RUNS: usize = 5;
/// A device is kept busy with this many fills between waits, as its users would keep it.
const DEVICE_REPEATS: u64 = 32;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tilesim bench uniform --size 72351744 --seed 1,2 --threads 1
  tilesim bench normal --size 134217728 --backend opencl --json")]
pub struct Args {
    #[command(flatten)]
    generator: GeneratorFlags,
    /// Print the back end, the median rate and the tensor's SHA-256 as JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
}

pub fn run(args: &Args, out: &mut Stdout) -> Result<Status> {
    let (random, flags) = (args.generator.tensor()?, &args.generator.engine);
    let repeats = if flags.chooses_opencl() { DEVICE_REPEATS } else { 1 };
    let (graph, tensor) = random.repeating_graph(repeats).map_err(as_flag)?;
    if tensor.is_empty() {
        let message = "there is nothing to time; give at least one element";
        return Err(Error::invalid(message).at("--size"));
    }
    let mut engine = Engine::with_options(graph, flags.options()?)?;
    // The first run touches the memory and compiles any kernels.
    engine.run()?;
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < FEWEST_RUNS || start.elapsed() < TIME {
        let before = Instant::now();
        engine.run()?;
        times.push(before.elapsed());
    }
    for mut finding in engine.findings().iter().cloned() {
        // The user wrote no steps, so their numbers would mean nothing.
        finding.place.step = None;
        tell(finding);
    }

    times.sort();
    let seconds = times[times.len() / 2].as_secs_f64() / repeats as f64;
    let rate = tensor.len() as f64 / seconds;
    let backend = engine.paths().backend().unwrap_or(Backend::Reference);
    let level =
        (backend == Backend::Simd).then(|| flags.simd.unwrap_or_else(SimdLevel::best).name());
    let sha256 = engine.read(&tensor)?.sha256();
    if args.json {
        let result = json!({"backend": backend.name(), "simd": level, "elements_per_second": rate, "sha256": sha256});
        writeln!(out, "{result}");
    } else {
        writeln!(
            out,
            "{random}\n{backend}{}: {:.3} G elements/s, {:.2} GB/s (median of {} runs: {:.3} ms)\nsha256 {sha256}",
            level.map(|level| format!(" ({level})")).unwrap_or_default(),
            rate / 1e9,
            rate * tensor.dtype().size() as f64 / 1e9,
            times.len(),
            seconds * 1e3,
        );
    }
    Ok(Status::Success)
}
