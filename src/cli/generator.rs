//! The flags that `dump` and `bench` share. Those of parameters come from the library's list.

use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgMatches, Command};
use serde_json::Value;
use tilesim::files::{self, Wanted};
use tilesim::generate::{Parameter, RandomTensor, Request, generators};
use tilesim::registry::Keys;
use tilesim::{Array, DType, Result};

use super::flags::{EngineFlags, MachineFlags, SeedFlags, as_flag};
use super::printing::tell;

#[derive(clap::Args)]
pub struct GeneratorFlags {
    #[arg(help = format!("The generator: {}", generator_names()))]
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
    pub input: Option<PathBuf>,
    #[command(flatten)]
    parameters: ParameterFlags,
    #[command(flatten)]
    seed: SeedFlags,
    #[command(flatten)]
    pub machine: MachineFlags,
    #[command(flatten)]
    pub engine: EngineFlags,
}

fn generator_names() -> String {
    generators().iter().map(|generator| generator.name).collect::<Vec<_>>().join(", ")
}

fn dimensions(text: &str) -> Result<Box<[usize]>, &'static str> {
    let list = text.trim().trim_matches(['[', ']', '(', ')']).split([',', 'x']).map(str::trim);
    list.filter(|len| !len.is_empty())
        .map(|len| len.parse().map_err(|_| "write whole numbers, such as 32,64"))
        .collect()
}

impl GeneratorFlags {
    pub fn tensor(&self) -> Result<RandomTensor> {
        let mut request = Request::new(&self.op);
        request.parameters = self.seed.add_to(self.parameters.0.clone());
        request.target = self.machine.target()?;
        request.dtype = self.dtype;
        request.shape = self.size.map(|size| vec![size]).or(self.shape.as_deref().map(Vec::from));
        request.input = self.input.as_ref().map(|path| read_input(path, &request)).transpose()?;
        RandomTensor::new(&request).map_err(as_flag)
    }
}

/// A file in a type that no generator takes, as NumPy's f64 is, is read as f32.
fn read_input(path: &Path, request: &Request) -> Result<Array> {
    let mut wanted = Wanted::default();
    (wanted.dtype, wanted.shape) = (request.dtype, request.shape.clone());
    let mut loaded = files::read(path, &wanted)?;
    if wanted.dtype.is_none() && !matches!(loaded.array.dtype(), DType::F32 | DType::F16) {
        wanted.dtype = Some(DType::F32);
        loaded = files::read(path, &wanted)?;
    }
    loaded.warnings.iter().for_each(tell);
    Ok(loaded.array)
}

/// The text of each parameter's flag that was given.
struct ParameterFlags(Keys);

/// One flag: the parameters of one name, each with its generator.
struct Flag(Vec<(&'static str, &'static Parameter)>);

impl Flag {
    fn all() -> Vec<Self> {
        let mut flags: Vec<Self> = Vec::new();
        for generator in generators() {
            for parameter in &generator.parameters {
                match flags.iter_mut().find(|flag| flag.name() == parameter.name) {
                    Some(flag) => flag.0.push((generator.name, parameter)),
                    None => flags.push(Self(vec![(generator.name, parameter)])),
                }
            }
        }
        flags.retain(|flag| !SeedFlags::NAMES.contains(&flag.name()));
        flags
    }

    fn name(&self) -> &'static str {
        &self.0[0].1.name
    }

    fn arg(&self) -> Arg {
        let first = self.0[0].1;
        let owners: Vec<_> = self.0.iter().map(|(generator, _)| *generator).collect();
        let mut help = format!("{}: {}", owners.join(", "), first.doc.trim_end_matches('.'));
        if let Some(usual) = &first.default {
            help += &format!(" [default: {}", shown(usual));
            for (generator, parameter) in &self.0 {
                if let Some(own) = parameter.default.as_ref().filter(|own| *own != usual) {
                    help += &format!("; {} for {generator}", shown(own));
                }
            }
            help += "]";
        }
        let arg = Arg::new(self.name())
            .long(self.name().replace('_', "-"))
            .value_name(self.name().to_uppercase())
            .visible_aliases(self.0.iter().filter_map(|(_, parameter)| parameter.op_key))
            .allow_hyphen_values(true)
            .help_heading("Parameters (the --seed of table, buffer and hash is one number)")
            .help(help);
        if first.choices.is_empty() {
            return arg;
        }
        arg.value_parser(PossibleValuesParser::new(first.choices.clone())).ignore_case(true)
    }
}

fn shown(default: &Value) -> String {
    match default.as_f64() {
        Some(std::f64::consts::E) => "e".to_owned(),
        Some(number) => number.to_string(),
        None => default.as_str().unwrap_or_default().to_owned(),
    }
}

impl clap::Args for ParameterFlags {
    fn augment_args(command: Command) -> Command {
        command.args(Flag::all().iter().map(Flag::arg))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for ParameterFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut keys = Keys::new();
        for flag in Flag::all() {
            if let Some(text) = matches.get_one::<String>(flag.name()) {
                keys = keys.with(flag.name(), text.as_str());
            }
        }
        Ok(Self(keys))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
