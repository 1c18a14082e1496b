//! A file's `codelets`, and the `execute` steps that run their vertices.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::fields::{FieldValue, Fields};
use crate::cpp::{CodeletFile, Codelets, Twins, Variant};
use crate::diag::{Error, Result, refuse};
use crate::graph::ComputeSet;
use crate::program::call::{Op, Scope};
use crate::program::document::{self, Json, Object, decode};
use crate::program::names::TensorRef;

pub fn ops() -> Vec<Op> {
    vec![Op::borrowing::<Execute>(
        "execute",
        "one compute set of vertices from the C++ files in `codelets`",
        Execute::add,
    )]
}

/// A C++ or assembly file, relative to the program file; or an object that also says how to compile it.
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
    /// The C++ or assembly file.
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
    twins: Option<&Twins>,
    scope: &mut Scope,
) -> Result<()> {
    let file = |(position, entry): (usize, &CodeletEntry)| {
        entry.file(folder).map_err(|error| error.at(format_args!("[{position}]")))
    };
    let files = entries.iter().enumerate().map(file).collect::<Result<Vec<_>>>()?;
    if !files.is_empty() {
        let codelets = Codelets::compile_for(&files, scope.graph.target(), Some(variant))?;
        scope.context.set_codelets(match twins {
            Some(twins) => codelets.twins(twins)?,
            None => codelets,
        });
    } else if twins.is_some() {
        refuse!("the program lists no files here, so it has no assembly to compare");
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
    /// an `Input`. Under `on`, also an object with `whole`, `halo` or `extent`.
    #[serde(default, borrow)]
    #[schemars(with = "BTreeMap<String, FieldValue<'a>>")]
    fields: Object<'a>,
}

impl Execute<'_> {
    fn add(_: &str, keys: &Object, scope: &mut Scope) -> Result<()> {
        let Execute { vertices } = keys.decode()?;
        let (mut set, mut fields) = (ComputeSet::new(), Fields::new(scope));
        for (position, placement) in vertices.iter().enumerate() {
            placement
                .add(&mut set, &mut fields)
                .map_err(|error| error.at(format_args!("vertices[{position}]")))?;
        }
        scope.graph.execute(set)
    }
}

impl Placement<'_> {
    fn add(&self, set: &mut ComputeSet, fields: &mut Fields) -> Result<()> {
        let scope = &mut *fields.scope;
        let Some(codelets) = scope.context.state::<Option<Codelets>>() else {
            let message =
                format!("there is no vertex `{}`; list its C++ file under `codelets`", self.vertex);
            return Err(Error::malformed(message).at("vertex"));
        };
        let vertex =
            codelets.vertex(&self.vertex).map_err(|error| error.into_malformed().at("vertex"))?;
        let added = match (self.tile, &self.on) {
            (Some(tile), None) => {
                scope.graph.check_tile(tile).map_err(|error| error.at("tile"))?;
                fields.add_to(vertex, &self.fields, set, tile)
            }
            (None, Some(on)) => {
                let on = scope.tensor("on", on)?;
                fields.add_on(vertex, &self.fields, set, &on)
            }
            _ => refuse!(
                "give either `tile`, or `on` for a vertex on each tile that holds part of a tensor"
            ),
        };
        added.map_err(|error| error.at("fields"))
    }
}
