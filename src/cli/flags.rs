//! Options that several subcommands share.

use std::ops::Range;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tilesim::registry::Keys;
use tilesim::report::{Format, Tolerance};
use tilesim::{Backend, Chip, Device, Error, MAX_THREADS, Options, Result, SimdLevel, Target};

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
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_THREADS as u64))]
    threads: Option<u64>,
    /// SIMD instructions, as `tilesim devices` lists them [default: the widest]
    #[arg(long, value_name = "LEVEL", value_parser = simd_level)]
    pub simd: Option<SimdLevel>,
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
    pub fn chooses_opencl(&self) -> bool {
        self.backend == Backend::OpenCl || self.device.is_some()
    }

    pub fn options(&self) -> Result<Options> {
        let mut options = Options::default().backend(self.backend);
        if let Some(threads) = self.threads {
            options = options.threads(threads as usize);
        }
        if let Some(level) = self.simd {
            options = options.simd_level(level);
        }
        if let Some(device) = &self.device {
            if matches!(self.backend, Backend::Reference | Backend::Simd) {
                let backend = self.backend;
                let message = format!(
                    "the {backend} back end uses no device; drop it, or use --backend opencl"
                );
                return Err(Error::invalid(message).at("--device"));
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
    seed: Option<String>,
    /// Tells apart operations that share a seed [default: 0]
    #[arg(long, value_name = "M")]
    modifier: Option<String>,
    /// Draws discarded after seeding; 10 up to Poplar SDK 1.3 [default: 15]
    #[arg(long, value_name = "N")]
    warmup: Option<String>,
    /// Hash each worker's state, which no chip does, so that all streams are unrelated
    #[arg(long)]
    hashed: bool,
}

impl SeedFlags {
    pub const NAMES: [&str; 4] = ["seed", "modifier", "warmup", "hashed"];

    /// Adds the flags that were given to a generator's parameters.
    pub fn add_to(&self, mut parameters: Keys) -> Keys {
        for (name, text) in Self::NAMES.into_iter().zip([&self.seed, &self.modifier, &self.warmup])
        {
            if let Some(text) = text {
                parameters = parameters.with(name, text.as_str());
            }
        }
        if self.hashed { parameters.with("hashed", true) } else { parameters }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Tolerance (without one, elements must agree bit for bit)")]
pub struct ToleranceFlags {
    /// Allow this many units in the last place
    #[arg(long, value_name = "N")]
    ulp: Option<u64>,
    /// Allow a difference of ATOL + RTOL * |reference|, as NumPy's isclose does [default: 0]
    #[arg(long, value_parser = tolerance, allow_negative_numbers = true)]
    atol: Option<f64>,
    /// The relative part of that [default: 0]
    #[arg(long, value_parser = tolerance, allow_negative_numbers = true)]
    rtol: Option<f64>,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let value = text.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
    value.ok_or("give a finite number, 0 or more")
}

impl ToleranceFlags {
    pub fn tolerance(&self) -> Tolerance {
        let mut tolerance = Tolerance::default();
        tolerance = self.ulp.map_or(tolerance, |units| tolerance.ulp(units));
        tolerance = self.atol.map_or(tolerance, |difference| tolerance.absolute(difference));
        self.rtol.map_or(tolerance, |fraction| tolerance.relative(fraction))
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
    /// The tiles to show. An open end is `u32::MAX`.
    pub fn selection(&self) -> Range<u32> {
        self.tile.clone().unwrap_or(0..u32::MAX)
    }

    /// Refuses a selection of tiles that the target lacks.
    pub fn check(&self, target: Target) -> Result<()> {
        let (Range { start, end }, tiles) = (self.selection(), target.tiles());
        if start >= tiles || (end > tiles && end != u32::MAX) {
            let message = format!(
                "the target has tiles 0..{tiles}; choose among those, or use a larger target"
            );
            return Err(Error::invalid(message).at("--tile"));
        }
        Ok(())
    }
}
