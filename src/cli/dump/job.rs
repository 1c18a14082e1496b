//! The job that `dump` and `bench` share: one generator, filling one linearly mapped tensor.

use std::ops::Range;

use tilesim_codelets::num::DType;

use super::{poprand, portable};
use crate::builder::{Graph, does_not_fit, spread_over_more};
use crate::cli::flags::{EngineFlags, MachineFlags, SeedFlags, as_flag};
use crate::cli::tell;
use crate::diag::{Diagnostic, Result, refuse};
use crate::engine::{Engine, Options};
use crate::graph::{Linear, LinearSplit, Mapping, Region, Tensor};
use crate::io::{self, Wanted};
use crate::program::nearest;
use crate::target::Target;
use crate::tensor::{Array, element_count};

/// The generators of one family, and what makes one of them from the flags.
pub struct Family {
    pub names: &'static [&'static str],
    pub make: fn(&str, &JobFlags, &Request) -> Result<Box<dyn Generate>>,
}

const FAMILIES: &[Family] = &[poprand::FAMILY, portable::FAMILY];

fn op_names() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().flat_map(|family| family.names.iter().copied())
}

/// A generator, with its parameters.
pub trait Generate {
    /// Adds the steps that seed the generator and fill the batch.
    fn add(&self, graph: &mut Graph, batch: &Batch) -> Result<()>;

    /// The parameters and seed, for a table's first line.
    fn describe(&self) -> String;
}

/// What is known of a job before its generator is made.
pub struct Request {
    pub target: Target,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub most_on_a_tile: usize,
    pub input: Option<Array>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The graph runs once.
    Dump,
    /// The steps run this many times in each of several runs, and must give the same each time.
    Bench { repeats: u64 },
}

/// Some consecutive tiles' share of the tensor.
pub struct Batch {
    pub out: Tensor,
    /// The flat index, in the whole tensor, of the first element of `out`.
    pub first: usize,
    pub purpose: Purpose,
}

#[derive(clap::Args)]
pub struct JobFlags {
    #[arg(help = format!("The generator: {}", op_names().collect::<Vec<_>>().join(", ")))]
    op: String,
    /// The number of elements [default: 128]
    #[arg(long, value_name = "N", conflicts_with = "shape", help_heading = "Tensor")]
    size: Option<usize>,
    /// The dimensions
    #[arg(long, value_name = "A,B", value_parser = dimensions, help_heading = "Tensor")]
    shape: Option<Box<[usize]>>,
    /// The type of the elements, such as f32, f16 or i32 [default: f32]
    #[arg(long, help_heading = "Tensor")]
    dtype: Option<DType>,
    /// The tensor file that dropout reads [default: ones]
    #[arg(long, value_name = "FILE", help_heading = "Tensor")]
    input: Option<std::path::PathBuf>,
    #[command(flatten)]
    pub poprand: poprand::Flags,
    #[command(flatten)]
    pub portable: portable::Flags,
    #[command(flatten)]
    pub seed: SeedFlags,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

fn dimensions(text: &str) -> Result<Box<[usize]>, &'static str> {
    let list = text.trim().trim_matches(['[', ']', '(', ')']).split([',', 'x']).map(str::trim);
    list.filter(|len| !len.is_empty())
        .map(|len| len.parse().map_err(|_| "write whole numbers, such as 32,64"))
        .collect()
}

pub struct Job {
    pub target: Target,
    pub options: Options,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub split: LinearSplit,
    pub most_on_a_tile: usize,
    pub title: String,
    generator: Box<dyn Generate>,
}

impl Job {
    pub fn new(flags: &JobFlags) -> Result<Self> {
        let op = flags.op.to_lowercase().replace('_', "-");
        let op = op.strip_prefix("poprand.").unwrap_or(&op);
        let op = op.strip_suffix(".uniform").or(op.strip_suffix(".run")).unwrap_or(op);
        let Some(family) = FAMILIES.iter().find(|family| family.names.contains(&op)) else {
            let known = op_names().collect::<Vec<_>>().join(", ");
            refuse!("unknown generator `{}`{} (known: {known})", flags.op, nearest(op, op_names()));
        };
        flags.portable.check(op).map_err(as_flag)?;
        let target = flags.machine.target()?;
        let shape =
            flags.size.map(|size| vec![size]).or(flags.shape.as_deref().map(<[usize]>::to_vec));
        let input = flags
            .input
            .as_ref()
            .map(|path| read_input(path, flags.dtype, shape.clone()))
            .transpose()?;
        let dtype = input.as_ref().map_or(flags.dtype.unwrap_or(DType::F32), Array::dtype);
        let shape =
            input.as_ref().map_or(shape.unwrap_or(vec![128]), |input| input.shape().to_vec());
        let len = element_count(&shape)?;

        let split = Linear::default().split(dtype, len, target.tiles())?;
        let shares = split
            .regions(0..target.tiles())
            .map(|region| (region.elements.len(), std::cmp::Reverse(region.tile)));
        let (most_on_a_tile, fullest) = shares.max().unwrap_or_default();
        let needed = (most_on_a_tile * dtype.size()) as u64;
        if needed > target.tile_bytes() {
            let help = format!(
                "{}; --ipus and --tiles set the machine",
                spread_over_more(target, (len * dtype.size()) as u64)
            );
            let finding = does_not_fit(target, fullest.0, needed, &help);
            return Err(if poprand::limits_work_split(op, flags) {
                finding.note(format!(
                    "the chip's library also fills at most 98,303 elements a tile: {}",
                    crate::ops::poprand::enough_tiles(target, len)
                ))
            } else {
                finding
            }
            .into());
        }

        let request = Request { target, dtype, shape, most_on_a_tile, input };
        let generator = (family.make)(op, flags, &request).map_err(as_flag)?;
        let title = format!(
            "{op} {dtype} {:?}, {}\n{target}, of which {} in use",
            request.shape,
            generator.describe(),
            split.tiles_used
        );
        Ok(Self {
            target,
            options: flags.engine.options()?,
            dtype,
            shape: request.shape,
            split,
            most_on_a_tile,
            title,
            generator,
        })
    }

    /// A graph of these tiles alone, and their share of the tensor.
    pub fn graph(&self, tiles: Range<u32>, purpose: Purpose) -> Result<(Graph, Tensor)> {
        let mut regions: Vec<Region> = self.split.regions(tiles.clone()).collect();
        let first = regions.first().map_or(0, |region| region.elements.start);
        for Region { elements, .. } in &mut regions {
            *elements = elements.start - first..elements.end - first;
        }
        let len = regions.last().map_or(0, |region| region.elements.end);
        let mut graph = Graph::on_tiles(self.target, tiles);
        let out = graph.mapped_tensor("out", self.dtype, &[len], &Mapping::Regions(regions))?;
        let batch = Batch { out, first, purpose };
        match purpose {
            Purpose::Dump => self.generator.add(&mut graph, &batch),
            Purpose::Bench { repeats } => {
                graph.repeat(repeats, |graph| self.generator.add(graph, &batch))
            }
        }
        .map_err(as_flag)?;
        Ok((graph, batch.out))
    }
}

/// The findings of a job's run. The user wrote no steps, so their numbers would mean nothing.
pub fn findings_of(engine: &Engine) -> Vec<Diagnostic> {
    let mut findings = engine.findings().to_vec();
    findings.iter_mut().for_each(|finding| finding.place.step = None);
    findings
}

/// A file in a type that no generator takes, as NumPy's f64 is, is read as f32.
fn read_input(
    path: &std::path::Path,
    dtype: Option<DType>,
    shape: Option<Vec<usize>>,
) -> Result<Array> {
    let mut wanted = Wanted { dtype, shape, name: None };
    let mut loaded = io::read(path, &wanted)?;
    if dtype.is_none() && !matches!(loaded.array.dtype(), DType::F32 | DType::F16) {
        wanted.dtype = Some(DType::F32);
        loaded = io::read(path, &wanted)?;
    }
    loaded.warnings.iter().for_each(tell);
    Ok(loaded.array)
}
