//! `tilesim dump`: one generator's output, a batch of tiles at a time.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use tilesim::Result;
use tilesim::files::{Pending, TensorWriter};
use tilesim::generate::RandomTensor;
use tilesim::report::Listing;

use super::claims::{Claims, Use};
use super::flags::{ShowFlags, as_flag};
use super::generator::GeneratorFlags;
use super::printing::{Status, Stdout, tell, unless_closed};
use super::progress::Progress;

/// The tensor's name in an archive.
const NAME: &str = "out";

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tilesim dump uniform --size 1000 --dtype f16 --min -1 --max 1 --seed 1,2 --tiles 4
  tilesim dump normal --size 72351744 --std-dev 0.02 --seed 1,2 -o weights.npy
  tilesim dump uniform --size 72351744 --seed 1,2 --tile 700..702 --format json
  tilesim dump dropout --input x.npy --keep 0.9 --seed 7 --profile hardware")]
pub struct Args {
    #[command(flatten)]
    generator: GeneratorFlags,
    #[command(flatten)]
    show: ShowFlags,
    /// Write the whole tensor, by extension: .npy, .npz, .safetensors, .csv, .tsv, .json, .bin or .hex
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args, out: &mut Stdout) -> Result<Status> {
    let tensor = args.generator.tensor()?;
    let options = args.generator.engine.options()?;
    args.show.check(args.generator.machine.target()?)?;
    let shown = args.show.selection();
    let computed = if args.output.is_some() { 0..tensor.tiles_used() } else { shown.clone() };
    let mut file = match &args.output {
        Some(path) => unless_closed(create(path, &tensor, args.generator.input.as_deref()))?,
        None => None,
    };

    let is_listed = args.output.is_none() || args.show.format.is_some() || args.show.tile.is_some();
    let mut listing = is_listed.then(|| {
        let elements = tensor.regions(shown.clone()).map(|region| region.elements.len()).sum();
        let format = args.show.format.unwrap_or_default();
        Listing::new(format, &tensor.to_string(), tensor.dtype(), tensor.shape(), elements)
    });
    // Values that pour onto a terminal show progress by themselves, and a bar would garble them.
    let pours = listing.as_ref().is_some_and(Listing::streams) && std::io::stdout().is_terminal();
    let mut progress =
        Progress::new(Some(tensor.regions(computed.clone()).count() as u64), "tiles");

    for batch in tensor.batches(computed, &options) {
        let batch = batch.map_err(as_flag)?;
        batch.warnings.iter().for_each(|warning| progress.tell(warning));
        if let Some(writer) = &mut file
            && unless_closed(writer.append(batch.values.bytes()))?.is_none()
        {
            file = None;
        }
        if let Some(listing) = &mut listing {
            for (region, bytes) in batch.shares().filter(|(region, _)| shown.contains(&region.tile))
            {
                let ranges = std::slice::from_ref(&region.elements);
                out.print(|out| listing.tile(out, region.tile, ranges, bytes));
            }
        }
        if file.is_none() && !(is_listed && out.is_open()) {
            break;
        }
        if !pours {
            progress.advance(batch.regions.len() as u64);
        }
    }
    drop(progress);

    if let Some((writer, path)) = file.zip(args.output.as_ref()) {
        unless_closed(writer.finish().and_then(Pending::commit))?;
        if std::io::stderr().is_terminal() {
            tell(format_args!(
                "wrote {} {:?} to {}",
                tensor.dtype(),
                tensor.shape(),
                path.display()
            ));
        }
    }
    if let Some(listing) = listing {
        out.print(|out| listing.finish(out));
    }
    Ok(Status::Success)
}

fn create(path: &Path, tensor: &RandomTensor, input: Option<&Path>) -> Result<TensorWriter> {
    // Dropout may update its input in place.
    let mut claims = Claims::default();
    input.into_iter().for_each(|input| claims.add(input, Use::Input));
    claims.add_tensor_output("--output", path, &[NAME])?;
    TensorWriter::create(path, NAME, tensor.dtype(), tensor.shape())
}
