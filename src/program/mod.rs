//! JSON program files, and their schema.

mod call;
pub(crate) mod calls;
mod declarations;
pub(crate) mod document;
mod incremental;
mod keys;
mod lenient;
mod names;
mod nearest;
mod object;
pub mod registry;
mod suffix;
mod syntax;
mod tensors;
mod values;
mod views;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tilesim_codelets::num::FloatMode;
use tilesim_codelets::poprand::Profile;

use call::{Context, Scope};
use declarations::Declarations;
pub(crate) use document::decode;
pub(crate) use keys::Handles;
use names::{Names, TensorRef};
pub(crate) use nearest::nearest;
use registry::AnyStep;
use tensors::Declaration;
pub(crate) use tensors::RegionTriple;
pub(crate) use values::{Integer, Text, WrittenBound};
use views::View;

use crate::builder::Graph;
use crate::check::Allowance;
use crate::cpp::{Codelets, Twins, Variant};
use crate::diag::{Error, Result, refuse};
use crate::engine::{Engine, Options};
use crate::graph::Tensor;
use crate::io;
use crate::target::{Chip, Target};
use calls::execute::{CodeletEntry, load_codelets};
use document::{Object, decode_text};

/// The version of the format that this release writes, and the newest that it reads.
const FORMAT: u64 = 1;

/// A tilesim program: tensors on tiles, and steps to run over them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'a"))]
#[schemars(title = "tilesim program")]
struct File<'a> {
    /// For editors; tilesim ignores it.
    #[serde(rename = "$schema", default)]
    #[schemars(with = "Option<String>")]
    _schema: String,
    /// The version of this format.
    #[serde(default = "newest_format")]
    #[schemars(with = "Option<u64>", range(min = 1, max = FORMAT))]
    format: u64,
    /// Free text for people.
    #[serde(rename = "note", default)]
    #[schemars(with = "Option<String>")]
    _note: String,
    #[serde(default)]
    #[schemars(with = "Option<TargetKeys>")]
    target: TargetKeys,
    /// Whose generator the poprand steps reproduce; hardware by default.
    #[serde(default)]
    #[schemars(with = "Option<Text<Profile>>")]
    profile: Text<Profile>,
    /// The worker that takes a tile's first single-worker vertex.
    #[serde(default)]
    #[schemars(range(max = 5))]
    first_worker: u32,
    /// Stop on an invalid operation.
    #[serde(default)]
    inv: bool,
    /// Stop on a division by zero.
    #[serde(default)]
    div0: bool,
    /// Stop on overflow.
    #[serde(default)]
    oflo: bool,
    /// Round to f16 stochastically.
    #[serde(default)]
    esr: bool,
    /// Overflow to NaN, not to the largest value.
    #[serde(default)]
    nanoo: bool,
    /// Findings of a checked run that are only warnings: `CODE`, or `CODE:VERTEX` in one vertex.
    #[serde(default)]
    allow: Vec<Text<Allowance>>,
    /// The C++ files whose vertices `execute` steps run.
    #[serde(default)]
    codelets: Vec<CodeletEntry<'a>>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Declaration>")]
    tensors: Object<'a, Object<'a>>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, View>")]
    views: Object<'a, Object<'a>>,
    #[serde(default)]
    steps: Vec<AnyStep<'a>>,
}

fn newest_format() -> u64 {
    FORMAT
}

impl<'a> File<'a> {
    fn read(text: &'a str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u64,
        }
        if !text.trim_start().starts_with('{') {
            refuse!("a program is a JSON object with `tensors` and `steps`");
        }
        let file = decode_text::<Self>(text);
        // A newer format may have keys that this release lacks, so its version is judged first.
        let format = match &file {
            Ok(file) => file.format,
            Err(_) => decode_text(text).map_or(FORMAT, |Version { format }| format),
        };
        if format != FORMAT {
            let message = format!(
                "this tilesim reads format {FORMAT}, not {format}; a newer file needs a newer tilesim"
            );
            return Err(Error::unsupported(message).at("format"));
        }
        file
    }
}

/// The machine; one GC200 by default.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"name\": \"gc200\", \"tiles\": 4}")]
struct TargetKeys {
    name: Option<Text<Chip>>,
    ipus: Option<u32>,
    /// Tiles in all, on as many IPUs as that takes.
    tiles: Option<u32>,
}

impl TargetKeys {
    fn target(&self) -> Result<Target> {
        Target::describe(self.name.unwrap_or_default().0, self.ipus, self.tiles)
            .map_err(|error| error.at("target"))
    }
}

/// A program file that has been read and checked.
pub struct Program {
    graph: Graph,
    mode: FloatMode,
    allowances: Vec<Allowance>,
    names: Names,
    views: BTreeSet<String>,
    tensor_files: Vec<(String, PathBuf)>,
    codelets: Option<Codelets>,
}

impl Program {
    /// Reads a program file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_for(path, false)
    }

    /// Reads a program file for a run that will or will not be [checked](Options::check). Knowing
    /// that saves compiling its C++ files twice.
    pub fn open_for(path: impl AsRef<Path>, check: bool) -> Result<Self> {
        let path = path.as_ref();
        Self::from_text(&io::read_text(path)?, folder_of(path), check, None)
            .map_err(|error| error.in_file(path))
    }

    /// Reads a program file twice over: as it is, and with its [C++ twins](Codelets::twins) in
    /// place of its assembly. Each has tensors of its own.
    pub fn open_with_twins(
        path: impl AsRef<Path>,
        check: bool,
        twins: &Twins,
    ) -> Result<[Self; 2]> {
        let path = path.as_ref();
        let text = io::read_text(path)?;
        let read = |twins| {
            Self::from_text(&text, folder_of(path), check, twins)
                .map_err(|error| error.in_file(path))
        };
        Ok([read(None)?, read(Some(twins))?])
    }

    /// Reads a program's text. The files that it names are relative to `folder`.
    pub fn parse(text: &str, folder: impl AsRef<Path>) -> Result<Self> {
        Self::from_text(text, folder.as_ref(), false, None)
    }

    /// A graph of a file's tensors alone, with no values or steps, even if they do not fit their
    /// tiles. It shows the memory of a program that is refused, and cannot be run.
    pub fn outline(path: impl AsRef<Path>) -> Result<Graph> {
        let text = io::read_text(path.as_ref())?;
        let text = io::json::quote_non_finite(&text);
        let file = File::read(&text)?;
        let mut graph = Graph::new(file.target.target()?);
        match Declarations::read(&file.tensors, &file.views)?.declare(&mut graph) {
            // A tensor may be too large even to map.
            Ok(_) | Err(Error::Found(_)) => Ok(graph),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn read_json(path: &Path) -> Result<Value> {
        syntax::parse(&io::read_text(path)?).map_err(|error| not_json(error).in_file(path))
    }

    pub(crate) fn from_json(json: &Value, folder: &Path, check: bool) -> Result<Self> {
        Self::build(&json.to_string(), folder, check, None)
    }

    fn from_text(text: &str, folder: &Path, check: bool, twins: Option<&Twins>) -> Result<Self> {
        let text = &*io::json::quote_non_finite(text);
        // Building reads the text in pieces. Only a pass over all of it can give the line of a
        // mistake in the JSON itself, and a valid file is spared that pass.
        Self::build(text, folder, check, twins)
            .map_err(|error| syntax::check(text).err().map_or(error, not_json))
    }

    fn build(text: &str, folder: &Path, check: bool, twins: Option<&Twins>) -> Result<Self> {
        let file = File::read(text)?;
        let mut graph = Graph::new(file.target.target()?);
        graph.set_profile(file.profile.0);
        graph.set_first_worker(file.first_worker).map_err(|error| error.at("first_worker"))?;
        let mut mode = FloatMode::default();
        (mode.inv, mode.div0, mode.oflo) = (file.inv, file.div0, file.oflo);
        (mode.esr, mode.nanoo) = (file.esr, file.nanoo);

        let declarations = Declarations::read(&file.tensors, &file.views)?;
        let tensor_files = declarations.files(folder);
        let names = declarations.add(folder, &mut graph)?;
        let mut context = Context { names, ..Context::default() };
        let scope = &mut Scope { graph: &mut graph, context: &mut context };
        let variant = Variant { check, traps: mode.traps(), debug: false };
        load_codelets(&file.codelets, folder, variant, twins, scope)
            .map_err(|error| error.at("codelets"))?;
        AnyStep::add_all(file.steps, "steps", &mut graph, &mut context)?;
        let codelets = context.state::<Option<Codelets>>().take();
        let allowances = file.allow.into_iter().map(|Text(allowance)| allowance).collect();
        let views = file.views.iter().map(|(name, _)| name.to_string()).collect();
        Ok(Self { graph, mode, allowances, names: context.names, views, tensor_files, codelets })
    }

    /// A tensor or view by its name, with optional slices and reshapes: `x`, `x[0:4]`,
    /// `x.reshape(4, -1).T`.
    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        self.names.resolve(&TensorRef(name.to_owned()))
    }

    /// Every tensor and view, in the order of their names.
    pub fn tensors(&self) -> impl Iterator<Item = (&str, &Tensor)> {
        self.names.iter()
    }

    /// Whether a name is one of the file's `views`, which have no elements of their own.
    pub fn is_view(&self, name: &str) -> bool {
        self.views.contains(name)
    }

    /// Each tensor that starts with the values of a file, and that file.
    pub fn tensor_files(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.tensor_files.iter().map(|(name, file)| (name.as_str(), file.as_path()))
    }

    /// The compiled C++ files, if the program has any.
    pub fn codelets(&self) -> Option<&Codelets> {
        self.codelets.as_ref()
    }

    /// The graph, to which more tensors and steps can be added.
    pub fn graph(&mut self) -> &mut Graph {
        &mut self.graph
    }

    /// Loads the program into an engine.
    pub fn load(self, options: Options) -> Result<Engine> {
        let options = self.allowances.into_iter().fold(options, Options::allow);
        let mut engine = Engine::with_options(self.graph, options)?;
        *engine.float_mode() = self.mode;
        Ok(engine)
    }

    /// The JSON Schema of program files.
    pub fn schema() -> Value {
        schemars::schema_for!(File).to_value()
    }
}

fn not_json(error: serde_json::Error) -> Error {
    Error::malformed(format!("not valid JSON: {error}"))
}

/// What the paths inside a file are relative to.
pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
