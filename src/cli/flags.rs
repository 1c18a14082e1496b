//! Options that several subcommands share.

use std::ops::Range;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tilesim_codelets::rng::Seed;
use tilesim_codelets::simd::SimdLevel;

use crate::backend::opencl::Device;
use crate::diag::{Error, Result, refuse};
use crate::engine::{Backend, Options};
use crate::program::Integer;
use crate::report::listing::Format;
use crate::target::{Chip, Target};

/// A parser of one of `values`, by its name in any letter case.
pub fn one_of<T: ToString + Copy + Send + Sync + 'static>(
    values: &'static [T],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.iter().map(T::to_string)).try_map(|name| {
        values
            .iter()
            .copied()
            .find(|value| value.to_string().eq_ignore_ascii_case(&name))
            .ok_or("unknown value")
    })
}

/// Words a refusal of a parameter as that of its flag: `std_dev` becomes `--std-dev`.
pub fn as_flag(mut error: Error) -> Error {
    if let Error::Invalid { path, .. } = &mut error
        && !path.is_empty()
        && path.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    {
        *path = format!("--{}", path.replace('_', "-"));
    }
    error
}

#[derive(clap::Args)]
#[command(next_help_heading = "Machine")]
pub struct MachineFlags {
    /// The model of IPU
    #[arg(long, value_name = "NAME", default_value_t, ignore_case = true, value_parser = one_of(Chip::ALL))]
    target: Chip,
    /// The number of IPUs [default: 1]
    #[arg(long, value_name = "N")]
    ipus: Option<u32>,
    /// Tiles in all, on as many IPUs as that takes [default: every tile]
    #[arg(long, value_name = "N")]
    tiles: Option<u32>,
}

impl MachineFlags {
    pub fn target(&self) -> Result<Target> {
        Target::describe(self.target, self.ipus, self.tiles).map_err(as_flag)
    }
}

const BACKENDS: &[Backend] = &[Backend::Auto, Backend::Reference, Backend::Simd, Backend::OpenCl];

#[derive(clap::Args)]
#[command(next_help_heading = "Back end (never changes a result)")]
pub struct EngineFlags {
    /// Which form of the codelets runs
    #[arg(long, default_value_t, ignore_case = true, value_parser = one_of(BACKENDS))]
    backend: Backend,
    /// Run on this OpenCL device: an index from `tilesim devices`, gpu, cpu, or part of a name
    /// [default: a GPU if there is one]
    #[arg(long, value_name = "DEVICE")]
    device: Option<String>,
    /// CPU threads [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=crate::limits::THREADS as u64))]
    threads: Option<u64>,
    /// SIMD instructions, as `tilesim devices` lists them [default: the widest]
    #[arg(long, value_name = "LEVEL", value_parser = simd_level)]
    simd: Option<SimdLevel>,
}

fn simd_level(name: &str) -> Result<SimdLevel, String> {
    let levels = SimdLevel::available();
    let names: Vec<_> = levels.iter().map(|level| level.name()).collect();
    levels
        .into_iter()
        .find(|level| level.name().eq_ignore_ascii_case(name))
        .ok_or(format!("this CPU has {}", names.join(", ")))
}

impl EngineFlags {
    pub fn options(&self) -> Result<Options> {
        let mut options = Options::default().backend(self.backend);
        options.threads = self.threads.map(|threads| threads as usize);
        options.simd_level = self.simd;
        if let Some(device) = &self.device {
            if matches!(self.backend, Backend::Reference | Backend::Simd) {
                refuse!(at "--device", "the {} back end uses no device; drop it, or use --backend opencl", self.backend);
            }
            options =
                options.backend(Backend::OpenCl).device(Device::find(device).map_err(as_flag)?);
        } else if self.backend == Backend::OpenCl {
            // A missing driver is one refusal, not a failure of every case or batch.
            options = options.device(Device::preferred()?);
        }
        Ok(options)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Seeding")]
pub struct SeedFlags {
    /// Two 32-bit words, decimal or 0x…; A alone means A,0 [default: the state of program load]
    #[arg(long, value_name = "A,B", allow_hyphen_values = true)]
    pub seed: Option<String>,
    /// Tells apart operations that share a seed [default: 0]
    #[arg(long, value_name = "M")]
    pub modifier: Option<Integer<u32>>,
    /// Draws discarded after seeding; 10 up to Poplar SDK 1.3 [default: 15]
    #[arg(long, value_name = "N")]
    pub warmup: Option<Integer<u32>>,
}

impl SeedFlags {
    /// The seed of the chip's generators.
    pub fn seed(&self) -> Result<Option<Seed>> {
        let words = self.seed.as_deref().map(|text| {
            let (a, b) = text.split_once(',').unwrap_or((text, "0"));
            let word =
                |word: &str| word.parse().map_err(|cause| Error::invalid(cause).at("--seed"));
            Ok::<_, Error>(crate::program::calls::poprand::SeedWords::Two([word(a)?, word(b)?]))
        });
        crate::program::calls::poprand::OwnSeed(words.transpose()?, self.modifier, self.warmup)
            .seed()
            .map_err(as_flag)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct ShowFlags {
    /// Show only these tiles: A..B with the end excluded, A.., ..B, or one tile
    #[arg(long, value_name = "A..B", value_parser = tile_range)]
    pub tile: Option<Range<u32>>,
    /// A table gives a summary when there are too many elements to list [default: table]
    #[arg(long, ignore_case = true, value_parser = one_of(Format::ALL))]
    pub format: Option<Format>,
}

fn tile_range(text: &str) -> Result<Range<u32>, String> {
    let number = |text: &str, default| match text.trim() {
        "" => Ok(default),
        text => {
            text.parse().map_err(|_| "write A..B, with the end excluded, or one tile".to_owned())
        }
    };
    let range = match text.split_once("..") {
        Some((start, end)) => number(start, 0)?..number(end, u32::MAX)?,
        None => number(text, u32::MAX).map(|tile: u32| tile..tile.saturating_add(1))?,
    };
    if range.is_empty() {
        Err("that selects no tile; the end of A..B is excluded".into())
    } else {
        Ok(range)
    }
}

impl ShowFlags {
    pub fn tiles(&self, target: Target) -> Result<Range<u32>> {
        let Range { start, end } = self.tile.clone().unwrap_or(0..u32::MAX);
        let end = if end == u32::MAX { target.tiles() } else { end };
        if start >= end || end > target.tiles() {
            refuse!(at "--tile", "the target has tiles 0..{}; choose among those, or use a larger target", target.tiles());
        }
        Ok(start..end)
    }
}
