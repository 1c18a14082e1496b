//! `tilesim diff`: compares two tensor files, tile by tile.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use tilesim::files::{self, Pending, Wanted};
use tilesim::report::{Comparison, MappedArray, Page};
use tilesim::{Array, DType, Profile, Result};

use super::claims::{Claims, Use};
use super::flags::{MachineFlags, ToleranceFlags, one_of};
use super::printing::{Status, Stdout, tell, unless_closed};

#[derive(clap::Args)]
#[command(after_help = "\
Elements lie on tiles as in `tilesim dump`: the tensor is mapped linearly.

Examples:
  tilesim diff chip.npy here.npy
  tilesim diff chip.bin here.csv --dtype f16 --tiles 4 --ulp 1
  tilesim diff here.npy torch.npy --rtol 1e-5 --atol 1e-8
  tilesim diff chip.npy here.npy --ipus 4 --report diff.html

Exit status: 0 they agree; 1 they differ; 2 they cannot be compared.")]
pub struct Args {
    /// A tensor file: .npy, .npz, .safetensors, .csv, .tsv, .json, .bin or .hex
    a: PathBuf,
    /// The reference to compare it with
    b: PathBuf,
    /// Read both files as this type [default: the type that either gives]
    #[arg(long)]
    dtype: Option<DType>,
    /// Read both files in this shape
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    shape: Option<Vec<usize>>,
    /// The array to take from an .npz or .safetensors file that has several
    #[arg(long, allow_hyphen_values = true)]
    name: Option<String>,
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
    tolerance: ToleranceFlags,
    #[command(flatten)]
    machine: MachineFlags,
}

pub fn run(args: &Args, out: &mut Stdout) -> Result<Status> {
    let target = args.machine.target()?;
    if let Some(report) = &args.report {
        let mut claims = Claims::default();
        claims.add(&args.a, Use::Input);
        claims.add(&args.b, Use::Input);
        claims.add_output("--report", report)?;
    }
    let mut wanted = Wanted::default();
    (wanted.dtype, wanted.shape, wanted.name) = (args.dtype, args.shape.clone(), args.name.clone());
    let [a, b] = files::read_alike(&args.a, &args.b, &wanted)?;
    let warnings = [a.warnings, b.warnings].concat();
    warnings.iter().for_each(tell);

    let map = |path: &Path, values: Array| -> Result<MappedArray> {
        let array = MappedArray::linear(&path.display().to_string(), values, target, args.profile)?;
        Ok(args.grain.into_iter().fold(array, MappedArray::with_grain))
    };
    let (first, reference) = (map(&args.a, a.array)?, args.b.display().to_string());
    let comparison = Comparison::new(&first, &reference, &b.array, args.tolerance.tolerance())?;
    if let Some(report) = &args.report {
        let mut page =
            Page::new(&format!("{} against {reference}", args.a.display()), Some(target));
        page.add_findings(&warnings);
        page.add_array(first);
        page.add_array(map(&args.b, b.array)?);
        page.add_comparison(comparison.clone());
        unless_closed(page.write(report).and_then(Pending::commit))?;
    }
    if args.json {
        writeln!(out, "{}", comparison.to_json());
    } else {
        writeln!(out, "{comparison}");
    }
    Ok(if comparison.differing() == 0 { Status::Success } else { Status::Failed })
}
