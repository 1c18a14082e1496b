//! A file's `codelets`, and the `execute` steps that run their vertices.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tilesim_codelets::num::DType;

use crate::cpp::{CodeletFile, Codelets, Direction, Variant};
use crate::diag::{Result, refuse};
use crate::graph::{ComputeSet, CppVertex, Tensor};
use crate::io::json::array_from_values;
use crate::program::{Call, Op, Scope, TensorRef, decode};
use crate::tensor::Array;

pub fn ops() -> Vec<Op> {
    vec![Op::new::<Execute>(
        "execute",
        "one compute set of vertices from the C++ files in `codelets`",
    )]
}

/// A C++ file, relative to the program file; or an object that also says how to compile it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct CodeletEntry(#[schemars(with = "EntryForms")] Value);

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

impl CodeletEntry {
    fn file(&self, folder: &Path) -> Result<CodeletFile> {
        let Settings { file, include, define, ipu } = match &self.0 {
            Value::String(name) => return Ok(CodeletFile::new(folder.join(name))),
            Value::Object(_) => decode(&self.0)?,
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
        *scope.shared.state() =
            Some(Codelets::compile_for(&files, scope.graph.target(), Some(variant))?);
    }
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Execute {
    /// They run in one step. On each tile they start in this order.
    vertices: Vec<Placement>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Placement {
    /// The class's qualified name, such as `ns::Add<half,4>`.
    vertex: String,
    /// The tile that it runs on.
    tile: Option<u32>,
    /// In place of `tile`: one vertex on each tile that holds part of this tensor. Fields of the
    /// same size are cut the same way.
    on: Option<TensorRef>,
    /// For each field: a tensor, a list of tensors for a list of rows, or values for state and for
    /// an `Input`.
    #[serde(default)]
    fields: BTreeMap<String, Value>,
}

impl Call for Execute {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let mut set = ComputeSet::new();
        for (position, placement) in self.vertices.iter().enumerate() {
            placement
                .add(&mut set, scope)
                .map_err(|error| error.at(format_args!("vertices[{position}]")))?;
        }
        scope.graph.execute(set)
    }
}

impl Placement {
    fn add(&self, set: &mut ComputeSet, scope: &mut Scope) -> Result<()> {
        let Some(codelets) = scope.shared.state::<Option<Codelets>>() else {
            refuse!(at "vertex", "there is no vertex `{}`; list its C++ file under `codelets`", self.vertex);
        };
        let mut vertex = codelets.vertex(&self.vertex).map_err(|error| error.at("vertex"))?;
        for (name, value) in &self.fields {
            vertex = give(vertex, name, value, scope).map_err(|error| error.at("fields"))?;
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

fn give(vertex: CppVertex, name: &str, value: &Value, scope: &mut Scope) -> Result<CppVertex> {
    let (_, shape) = vertex.field(name)?;
    let dtype = shape.element.dtype();
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    if shape.direction == Direction::State {
        return match values(value, dtype) {
            Ok(values) => vertex.set_values(name, &values),
            Err(_) if value.is_string() => {
                refuse!(at name, "a `{shape}` is vertex state, so it takes a value, not a tensor")
            }
            Err(error) => Err(error.at(name)),
        };
    }
    let mut tensor = |value: &Value| -> Result<Tensor> {
        match value {
            Value::String(text) => scope.tensor(name, &TensorRef(text.clone())),
            _ if shape.direction != Direction::Input => {
                refuse!(at name, "a `{shape}` connects to a tensor; write the name of one, as in \"x\" or \"x[0:4]\"")
            }
            _ => values(value, dtype)
                .and_then(|values| constant(name, values, scope))
                .map_err(|error| error.at(name)),
        }
    };
    if value.is_array() && shape.has_rows {
        let rows = items.iter().map(tensor).collect::<Result<Vec<_>>>()?;
        vertex.connect_rows(name, &rows)
    } else if value.is_array() && !items.is_empty() && items.iter().all(Value::is_string) {
        let pieces =
            items.iter().map(|item| Ok(tensor(item)?.flatten())).collect::<Result<Vec<_>>>()?;
        vertex.connect(name, &Tensor::concat(&pieces, 0).map_err(|error| error.at(name))?)
    } else {
        let tensor = tensor(value)?;
        vertex.connect(name, &tensor)
    }
}

/// Reads one value or a list of them.
fn values(value: &Value, dtype: DType) -> Result<Array> {
    Ok(array_from_values(value, dtype, &[value.as_array().map_or(1, Vec::len)])?.array)
}

/// An input that holds the values written in the step.
fn constant(name: &str, values: Array, scope: &mut Scope) -> Result<Tensor> {
    let tensor = scope.graph.host_tensor(name, values.dtype(), values.shape())?;
    scope.graph.initial.push((tensor.clone(), values));
    Ok(tensor)
}
