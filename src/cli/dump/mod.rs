//! `tilesim dump`: one generator's output, a batch of tiles at a time.

pub mod job;
mod poprand;
mod portable;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use job::{Job, JobFlags, Purpose, findings_of};

use super::flags::ShowFlags;
use super::progress::Progress;
use super::{Result, Status, stdout, tell};
use crate::check::Findings;
use crate::engine::{Backend, Engine};
use crate::io::TensorWriter;
use crate::report::listing::{Heading, Listing};

/// A batch holds about this much. A GPU needs more to be worth its transfers.
const BATCH_BYTES: usize = 16 << 20;
const GPU_BATCH_BYTES: usize = 256 << 20;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tilesim dump uniform --size 1000 --dtype f16 --min -1 --max 1 --seed 1,2 --tiles 4
  tilesim dump normal --size 72351744 --std-dev 0.02 --seed 1,2 -o weights.npy
  tilesim dump uniform --size 72351744 --seed 1,2 --tile 700..702 --format json
  tilesim dump dropout --input x.npy --keep 0.9 --seed 7 --profile hardware")]
pub struct Args {
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    show: ShowFlags,
    /// Write the whole tensor, by extension: .npy, .npz, .csv, .json or .bin
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Status> {
    let job = Job::new(&args.job)?;
    let shown = args.show.tiles(job.target)?;
    let shown = shown.start.min(job.split.tiles_used)..shown.end.min(job.split.tiles_used);
    let computed = if args.output.is_some() { 0..job.split.tiles_used } else { shown.clone() };
    let create = |path: &PathBuf| TensorWriter::create(path, "out", job.dtype, &job.shape);
    let mut file = args.output.as_ref().map(create).transpose()?;

    let heading = Heading {
        name: None,
        title: job.title.clone(),
        dtype: job.dtype,
        shape: job.shape.clone(),
        elements: job.split.regions(shown.clone()).map(|region| region.elements.len()).sum(),
    };
    let is_listed = file.is_none() || args.show.format.is_some() || args.show.tile.is_some();
    let mut listing =
        is_listed.then(|| Listing::new(args.show.format.unwrap_or_default(), heading));
    // Values that pour onto a terminal show progress by themselves, and a bar would garble them.
    let pours = listing.as_ref().is_some_and(Listing::streams) && std::io::stdout().is_terminal();
    let mut progress = Progress::new(Some(computed.len() as u64), "tiles");

    let budget = if job.options.backend == Backend::OpenCl { GPU_BATCH_BYTES } else { BATCH_BYTES };
    // Even a tile with little data costs the memory of its vertices and generators.
    let per_batch =
        (budget / (job.most_on_a_tile * job.dtype.size()).max(4096)).next_multiple_of(4) as u32;
    let mut findings = Findings::default();
    let mut out = stdout();
    // An empty selection still runs once, which checks the parameters.
    for start in (computed.start..computed.end.max(computed.start + 1)).step_by(per_batch as usize)
    {
        let tiles = start..computed.end.min(start + per_batch);
        let (graph, tensor) = job.graph(tiles.clone(), Purpose::Dump)?;
        let mut engine = Engine::with_options(graph, job.options.clone())?;
        engine.run()?;
        let values = engine.read(&tensor)?;
        let told = findings.list().len();
        findings_of(&engine).into_iter().for_each(|finding| findings.add(finding));
        findings.list()[told..].iter().for_each(|finding| progress.tell(finding));

        file.iter_mut().try_for_each(|file| file.append(values.bytes()))?;
        let mut bytes = values.bytes();
        for region in job.split.regions(tiles.clone()) {
            let own = bytes
                .split_off(..region.elements.len() * job.dtype.size())
                .expect("the regions cover the batch");
            if let Some(listing) = listing.as_mut().filter(|_| shown.contains(&region.tile)) {
                listing.tile(&mut out, region.tile, &[region.elements], own)?;
            }
        }
        if !pours {
            progress.advance(tiles.len() as u64);
        }
    }
    drop(progress);

    if let Some((file, path)) = file.zip(args.output) {
        file.finish()?.commit()?;
        if std::io::stderr().is_terminal() {
            tell(format_args!("wrote {} {:?} to {}", job.dtype, job.shape, path.display()));
        }
    }
    listing.map_or(Ok(()), |listing| listing.finish(&mut out))?;
    out.flush()?;
    Ok(Status::Success)
}
