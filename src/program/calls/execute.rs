//! A file's `codelets`, and the `execute` steps that run their vertices.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tilesim_codelets::num::DType;

use crate::cpp::{CodeletFile, Codelets, Direction, Variant};
use crate::diag::{Error, Result, refuse};
use crate::graph::{ComputeSet, CppVertex, Tensor};
use crate::io::json::flat_values;
use crate::program::call::{Op, Scope};
use crate::program::document::{self, Json, Object, decode, decode_text};
use crate::program::names::TensorRef;

pub fn ops() -> Vec<Op> {
    vec![Op::borrowing::<Execute>(
        "execute",
        "one compute set of vertices from the C++ files in `codelets`",
        Execute::add,
    )]
}

/// A C++ file, relative to the program file; or an object that also says how to compile it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct CodeletEntry<'a>(
    #[serde(borrow)]
    #[schemars(with = "EntryForms")]
    Json<'a>,
);

/// For the schema only: an untagged enum would lose the path of a mistake.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code)]
enum EntryForms {
    Name(PathBuf),
    Settings(Settings),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// The C++ file.
    file: PathBuf,
    /// Folders to search for headers.
    #[serde(default)]
    include: Vec<PathBuf>,
    /// Macros: a list of "NAME" or "NAME=VALUE", or an object of names and values.
    #[serde(default)]
    define: Value,
    /// Whether `__IPU__` is defined; true by default.
    ipu: Option<bool>,
}

impl CodeletEntry<'_> {
    fn file(&self, folder: &Path) -> Result<CodeletFile> {
        let entry =
            document::parse(self.0.get()).map_err(|error| Error::invalid(error.to_string()))?;
        let Settings { file, include, define, ipu } = match &entry {
            Value::String(name) => return Ok(CodeletFile::new(folder.join(name))),
            Value::Object(_) => decode(&entry)?,
            _ => refuse!(
                "write a file's name, or an object with `file`, `include`, `define` and `ipu`"
            ),
        };
        let definition = |(name, value): (String, Value)| match value {
            Value::String(text) => format!("{name}={text}"),
            Value::Null => name,
            other => format!("{name}={other}"),
        };
        let definitions: Vec<String> = match define {
            Value::Null => Vec::new(),
            Value::Object(macros) => macros.into_iter().map(definition).collect(),
            list => decode(&list).map_err(|error| error.at("define"))?,
        };
        let file = CodeletFile::new(folder.join(file)).ipu(ipu.unwrap_or(true));
        let file = include.iter().fold(file, |file, include| file.include(folder.join(include)));
        Ok(definitions.into_iter().fold(file, CodeletFile::define))
    }
}

/// Compiles a file's codelets for its `execute` steps, in the form that they will need.
pub fn load_codelets(
    entries: &[CodeletEntry],
    folder: &Path,
    variant: Variant,
    scope: &mut Scope,
) -> Result<()> {
    let file = |(position, entry): (usize, &CodeletEntry)| {
        entry.file(folder).map_err(|error| error.at(format_args!("[{position}]")))
    };
    let files = entries.iter().enumerate().map(file).collect::<Result<Vec<_>>>()?;
    if !files.is_empty() {
        let codelets = Codelets::compile_for(&files, scope.graph.target(), Some(variant))?;
        scope.context.set_codelets(codelets);
    }
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Execute<'a> {
    /// They run in one step. On each tile they start in this order.
    #[serde(borrow)]
    vertices: Vec<Placement<'a>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Placement<'a> {
    /// The class's qualified name, such as `ns::Add<half,4>`.
    vertex: String,
    /// The tile that it runs on.
    tile: Option<u32>,
    /// In place of `tile`: one vertex on each tile that holds part of this tensor. Fields of the
    /// same size are cut the same way.
    on: Option<TensorRef>,
    /// For each field: a tensor, a list of tensors for a list of rows, or values for state and for
    /// an `Input`.
    #[serde(default, borrow)]
    #[schemars(with = "BTreeMap<String, Value>")]
    fields: Object<'a>,
}

impl Execute<'_> {
    fn add(_: &str, keys: &Object, scope: &mut Scope) -> Result<()> {
        let Execute { vertices } = keys.decode()?;
        let (mut set, mut constants) = (ComputeSet::new(), Constants::default());
        for (position, placement) in vertices.iter().enumerate() {
            placement
                .add(&mut set, &mut constants, scope)
                .map_err(|error| error.at(format_args!("vertices[{position}]")))?;
        }
        scope.graph.execute(set)
    }
}

impl Placement<'_> {
    fn add(
        &self,
        set: &mut ComputeSet,
        constants: &mut Constants,
        scope: &mut Scope,
    ) -> Result<()> {
        let Some(codelets) = scope.context.state::<Option<Codelets>>() else {
            let message =
                format!("there is no vertex `{}`; list its C++ file under `codelets`", self.vertex);
            return Err(Error::malformed(message).at("vertex"));
        };
        let mut vertex =
            codelets.vertex(&self.vertex).map_err(|error| error.into_malformed().at("vertex"))?;
        for (name, value) in self.fields.iter() {
            vertex =
                give(vertex, name, value, constants, scope).map_err(|error| error.at("fields"))?;
        }
        let added = match (self.tile, &self.on) {
            (Some(tile), None) => {
                scope.graph.check_tile(tile).map_err(|error| error.at("tile"))?;
                vertex.add_to(set, tile)
            }
            (None, Some(on)) => vertex.add_on(set, &scope.tensor("on", on)?),
            _ => refuse!(
                "give either `tile`, or `on` for a vertex on each tile that holds part of a tensor"
            ),
        };
        added.map_err(|error| error.at("fields"))
    }
}

fn give(
    vertex: CppVertex,
    name: &str,
    value: Json,
    constants: &mut Constants,
    scope: &mut Scope,
) -> Result<CppVertex> {
    let (_, shape) = vertex.field(name).map_err(Error::into_malformed)?;
    let dtype = shape.element.dtype();
    if shape.direction == Direction::State {
        return match flat_values(value, dtype) {
            Ok(values) => vertex.set_values(name, &values),
            Err(_) if value.get().starts_with('"') => {
                refuse!(at name, "a `{shape}` is vertex state, so it takes a value, not a tensor")
            }
            Err(error) => Err(error.at(name)),
        };
    }
    let mut tensor = |value: Json| match TensorRef::deserialize(value) {
        Ok(reference) => scope.tensor(name, &reference),
        Err(_) if shape.direction != Direction::Input => {
            refuse!(at name, "a `{shape}` connects to a tensor; write the name of one, as in \"x\" or \"x[0:4]\"")
        }
        Err(_) => constants.get(name, value, dtype, scope).map_err(|error| error.at(name)),
    };
    if shape.has_rows && value.get().starts_with('[') {
        let rows: Vec<Json> = decode_text(value.get())?;
        let rows = rows.into_iter().map(tensor).collect::<Result<Vec<_>>>()?;
        return vertex.connect_rows(name, &rows);
    }
    let pieces = Vec::<TensorRef>::deserialize(value).unwrap_or_default();
    if pieces.is_empty() {
        let tensor = tensor(value)?;
        return vertex.connect(name, &tensor);
    }
    let pieces = pieces.iter().map(|piece| Ok(scope.tensor(name, piece)?.flatten()));
    let joined = Tensor::concat(&pieces.collect::<Result<Vec<_>>>()?, 0);
    vertex.connect(name, &joined.map_err(|error| error.at(name))?)
}

/// The inputs that hold values written in a step. Vertices that give a field equal values share one.
#[derive(Default)]
struct Constants(HashMap<(String, DType, Vec<u8>), Tensor>);

impl Constants {
    fn get(&mut self, field: &str, json: Json, dtype: DType, scope: &mut Scope) -> Result<Tensor> {
        let values = flat_values(json, dtype)?;
        match self.0.entry((field.to_owned(), dtype, values.bytes().to_vec())) {
            Entry::Occupied(known) => Ok(known.get().clone()),
            Entry::Vacant(new) => {
                let tensor = scope.graph.host_tensor(field, dtype, values.shape())?;
                scope.graph.set_initial(&tensor, values);
                Ok(new.insert(tensor).clone())
            }
        }
    }
}
