//! `tilesim diff`: compares two tensor files, tile by tile.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use tilesim_codelets::num::DType;
use tilesim_codelets::poprand::Profile;

use super::flags::{MachineFlags, one_of};
use super::{Result, Status, stdout, tell};
use crate::diag::refuse;
use crate::graph::{Mapping, Part};
use crate::io::{self, Detail, Loaded, Wanted};
use crate::report::compare::{Comparison, WorkerSplit};
use crate::report::differences;
use crate::report::page::Page;

#[derive(clap::Args)]
#[command(after_help = "\
Elements lie on tiles as in `tilesim dump`: the tensor is mapped linearly.

Examples:
  tilesim diff chip.npy here.npy
  tilesim diff chip.bin here.csv --dtype f16 --tiles 4 --ulp 1
  tilesim diff chip.npy here.npy --ipus 4 --report diff.html

Exit status: 0 they agree; 1 they differ; 2 they cannot be compared.")]
pub struct Args {
    /// A tensor file: .npy, .npz, .csv, .json, .bin or .hex
    a: PathBuf,
    /// The file to compare it with
    b: PathBuf,
    /// Read both files as this type [default: the type that either gives]
    #[arg(long)]
    dtype: Option<DType>,
    /// Read both files in this shape
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    shape: Option<Vec<usize>>,
    /// The array to take from an .npz file that has several
    #[arg(long, allow_hyphen_values = true)]
    name: Option<String>,
    /// Allow this many units in the last place [default: bit for bit]
    #[arg(long, value_name = "N")]
    ulp: Option<u64>,
    /// Whose generator made the tensor; the model profiles use worker 0 alone
    #[arg(long, default_value_t, ignore_case = true, value_parser = one_of(Profile::ALL))]
    profile: Profile,
    /// Elements that a worker takes at a time [default: 8 bytes' worth]
    #[arg(long, value_name = "N")]
    grain: Option<NonZeroUsize>,
    /// Print the result as JSON, with every tile that differs
    #[arg(long)]
    json: bool,
    /// Also write a page with a map of the tiles that differ
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    machine: MachineFlags,
}

pub fn run(args: Args) -> Result<Status> {
    let target = args.machine.target()?;
    if let Some(report) = &args.report {
        Page::check_path(report, [&*args.a, &*args.b])?;
    }
    let wanted = Wanted { dtype: args.dtype, shape: args.shape, name: args.name };
    let [a, b] = if Detail::of(&args.a)? >= Detail::of(&args.b)? {
        read_alike([&args.a, &args.b], wanted)?
    } else {
        let [b, a] = read_alike([&args.b, &args.a], wanted)?;
        [a, b]
    };
    let warnings = [a.warnings, b.warnings].concat();
    warnings.iter().for_each(tell);

    let (dtype, len) = (a.array.dtype(), a.array.len());
    let regions = Mapping::default().regions(dtype, len, target.tiles())?.into_iter();
    let parts: Vec<_> =
        regions.map(|region| Part { tile: region.tile, ranges: vec![region.elements] }).collect();
    let split = args
        .grain
        .map_or(WorkerSplit::of(args.profile, dtype), |grain| WorkerSplit::Grains(grain.get()));
    let sides =
        [(args.a.display().to_string(), &a.array), (args.b.display().to_string(), &b.array)];
    let comparison = Comparison::new("", sides, &parts, split, args.ulp);

    let mut out = stdout();
    let printed = match args.json {
        true => writeln!(out, "{}", differences::json(&comparison)),
        false => writeln!(out, "{}", differences::text(&comparison)),
    };
    let status = if comparison.differing() == 0 { Status::Success } else { Status::Failed };
    if let Some(report) = &args.report {
        let mut page = Page::new(comparison.sides.join(" against "), Some(target));
        page.add_findings(&warnings);
        page.add_tensor(&comparison.sides[0], a.array, parts.clone(), split);
        page.add_tensor(&comparison.sides[1], b.array, parts, split);
        page.add_comparison(comparison);
        page.save(report)?;
    }
    status.after_printing(printed.and_then(|()| out.flush()))
}

/// Reads two files as one type and shape. The first says at least as much about them as the second.
fn read_alike(paths: [&Path; 2], wanted: Wanted) -> crate::diag::Result<[Loaded; 2]> {
    let details = [Detail::of(paths[0])?, Detail::of(paths[1])?];
    let mut first = io::read(paths[0], &wanted)?;
    let (dtype, shape) = (first.array.dtype(), first.array.shape());
    // A type that was only inferred from a table is too weak a reason to decode raw bits by it.
    let lends_type = details[0] > details[1] && details[0] > Detail::Numbers;
    let like_first = Wanted {
        dtype: wanted.dtype.or(lends_type.then_some(dtype)),
        shape: wanted.shape.clone().or((shape.len() > 1).then(|| shape.to_vec())),
        name: wanted.name.clone(),
    };
    let second = io::read(paths[1], &like_first)?;
    let ([a, b], other) = (paths.map(Path::display), second.array.dtype());
    if dtype != other && details[0] == Detail::Typed {
        refuse!(
            "{a} holds {dtype} and {b} holds {other}; say with --dtype which to compare them as"
        );
    } else if dtype != other {
        // Whole numbers also read as floats, and long decimals as the narrower float.
        let rank = |dtype: &DType| {
            (dtype.is_float(), if dtype.is_float() { 8 - dtype.size() } else { dtype.size() })
        };
        return read_alike(
            paths,
            Wanted { dtype: [dtype, other].into_iter().max_by_key(rank), ..wanted },
        );
    } else if first.array.len() != second.array.len() {
        refuse!(
            "{a} has {} elements and {b} has {}; only tensors of one size can be compared",
            first.array.len(),
            second.array.len()
        );
    }
    first.array = first.array.reshape(second.array.shape())?;
    Ok([first, second])
}
