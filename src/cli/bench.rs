//! `tilesim bench`: times seeding and generation into memory that is already allocated.

use std::time::{Duration, Instant};

use serde_json::json;
use tilesim_codelets::simd::SimdLevel;

use super::dump::job::{Job, JobFlags, Purpose, findings_of};
use super::{Result, Status, print, tell};
use crate::diag::Error;
use crate::engine::{Backend, Engine};
use crate::io;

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
    job: JobFlags,
    /// Print the back end, the median rate and the tensor's SHA-256 as JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
}

pub fn run(args: Args) -> Result<Status> {
    let job = Job::new(&args.job)?;
    let repeats = if job.options.backend == Backend::OpenCl { DEVICE_REPEATS } else { 1 };
    let (graph, tensor) = job.graph(0..job.split.tiles_used, Purpose::Bench { repeats })?;
    if tensor.is_empty() {
        return Err(Error::invalid("there is nothing to time; give at least one element")
            .at("--size")
            .into());
    }
    let mut engine = Engine::with_options(graph, job.options.clone())?;
    // The first run touches the memory and compiles any kernels.
    engine.run()?;
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < FEWEST_RUNS || start.elapsed() < TIME {
        let before = Instant::now();
        engine.run()?;
        times.push(before.elapsed());
    }
    findings_of(&engine).iter().for_each(tell);

    times.sort();
    let seconds = times[times.len() / 2].as_secs_f64() / repeats as f64;
    let rate = tensor.len() as f64 / seconds;
    let backend = engine.paths().backend().unwrap_or(Backend::Reference);
    let level = (backend == Backend::Simd)
        .then(|| job.options.simd_level.unwrap_or_else(SimdLevel::best).name());
    let sha256 = io::sha256(engine.read(&tensor)?.bytes());
    if args.json {
        return print(
            json!({"backend": backend.name(), "simd": level, "elements_per_second": rate, "sha256": sha256}),
        );
    }
    print(format_args!(
        "{}\n{backend}{}: {:.3} G elements/s, {:.2} GB/s (median of {} runs: {:.3} ms)\nsha256 {sha256}",
        job.title,
        level.map(|level| format!(" ({level})")).unwrap_or_default(),
        rate / 1e9,
        rate * job.dtype.size() as f64 / 1e9,
        times.len(),
        seconds * 1e3,
    ))
}
