//! `tilesim codelets`: what can run, and a program file to start from.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use tilesim::registry::{Key, Op};
use tilesim::{
    CodeletFile, Codelets, CppClass, CppDirection, CppFieldType, DType, Error, Result, Target,
};

use super::flags::MachineFlags;
use super::printing::{Status, Stdout, tell};

/// The length of a skeleton's vectors: whole grains of any type for each of six workers.
const LENGTH: usize = 48;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tilesim codelets
  tilesim codelets scale.cpp
  tilesim codelets scale.cpp --skeleton Scale > scale.json")]
pub struct Args {
    /// Poplar codelet files, in C++ or assembly
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print a program file that runs this vertex
    #[arg(long, value_name = "VERTEX", requires = "files", allow_hyphen_values = true)]
    skeleton: Option<String>,
    /// Search this folder for headers
    #[arg(short = 'I', long, value_name = "FOLDER", requires = "files")]
    include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]", requires = "files")]
    define: Vec<String>,
    /// Leave __IPU__ undefined, as "ipu": false does in a program file
    #[arg(long, requires = "files")]
    no_ipu: bool,
    #[command(flatten)]
    machine: MachineFlags,
}

pub fn run(args: Args, out: &mut Stdout) -> Result<Status> {
    if args.files.is_empty() {
        list_built_in(out);
        return Ok(Status::Success);
    }
    let target = args.machine.target()?;
    let files: Vec<_> = args.files.iter().map(|path| args.file(path)).collect();
    let codelets = Codelets::inspect(&files, target)?;
    match &args.skeleton {
        Some(name) => writeln!(out, "{}", args.skeleton(&codelets.describe(name)?, target)?),
        None => codelets.describe_all().iter().for_each(|class| list(out, class)),
    }
    out.flush();
    if codelets.names().next().is_none() {
        tell(
            "warning: no class derives from a Poplar vertex and has `compute`; a template counts \
             only where a line such as `template class Add<float>;` instantiates it, and assembly \
             only beside the C++ file that declares its vertex",
        );
    }
    if args.skeleton.is_none() {
        codelets.check_supported()?;
    }
    codelets.warnings().iter().for_each(tell);
    Ok(Status::Success)
}

/// Each op with its keys; those in brackets may be left out.
fn list_built_in(out: &mut Stdout) {
    let width = Op::all().iter().map(|op| op.name().len()).max().unwrap_or(0);
    for op in Op::all() {
        let usage = |key: Key| if key.is_required { key.name } else { format!("[{}]", key.name) };
        let keys: Vec<_> = op.keys().into_iter().map(usage).collect();
        writeln!(out, "{:width$}  {}", op.name(), op.summary());
        writeln!(out, "{:width$}    {}", "", keys.join(" "));
    }
}

fn list(out: &mut Stdout, class: &CppClass) {
    let external = match (class.is_external, class.has_assembly) {
        (_, true) => ", in assembly",
        (true, false) => ", external",
        (false, false) => "",
    };
    writeln!(out, "{} ({}{external})", class.name, class.base);
    let width =
        class.fields.iter().map(|field| field.name.chars().count()).max().unwrap_or_default();
    for field in &class.fields {
        let shape = match &field.field_type {
            Some(shape) if shape.align > shape.dtype.size() => {
                format!("{shape}, aligned to {}", shape.align)
            }
            Some(shape) => shape.to_string(),
            None => "(a type that Poplar does not allow in a vertex)".to_owned(),
        };
        writeln!(out, "  {:width$}  {shape}", field.name);
    }
}

/// A value that is likely to keep a vertex within its fields.
fn starting_value(name: &str, shape: &CppFieldType) -> Value {
    let name = name.to_lowercase().replace('_', "");
    let is_length =
        matches!(name.as_str(), "n" | "size" | "len" | "length" | "numelems" | "numelements");
    match shape.dtype {
        DType::Bool => true.into(),
        _ if shape.is_single && is_length => LENGTH.into(),
        _ => 1.into(),
    }
}

/// Entries of an object or a list, one a line.
fn lines(entries: impl Iterator<Item = String>, indent: usize) -> String {
    entries.map(|entry| format!("\n{:indent$}{entry}", "")).collect::<Vec<_>>().join(",")
}

impl Args {
    fn file(&self, path: &Path) -> CodeletFile {
        let file = self
            .include
            .iter()
            .fold(CodeletFile::new(path).ipu(!self.no_ipu), CodeletFile::include);
        self.define.iter().fold(file, CodeletFile::define)
    }

    /// An item of `codelets`. Its paths are absolute, since nobody knows where it will be saved.
    fn entry(&self, path: &Path) -> Result<Value> {
        let absolute = |path: &Path| match std::path::absolute(path) {
            Ok(path) => Ok(path.to_string_lossy().into_owned()),
            Err(error) => Err(Error::invalid(format!("{}: {error}", path.display()))),
        };
        let include =
            self.include.iter().map(|folder| absolute(folder)).collect::<Result<Vec<_>>>()?;
        let is_plain = include.is_empty() && self.define.is_empty() && !self.no_ipu;
        Ok(match absolute(path)? {
            file if is_plain => file.into(),
            file => {
                json!({"file": file, "include": include, "define": self.define, "ipu": !self.no_ipu})
            }
        })
    }

    /// A program with one vertex on tile 0, and a tensor of ones for each field that it reads.
    fn skeleton(&self, class: &CppClass, target: Target) -> Result<String> {
        let (mut tensors, mut fields) = (Map::new(), Map::new());
        for (name, shape) in
            class.fields.iter().filter_map(|field| Some((&field.name, field.field_type.as_ref()?)))
        {
            let value = starting_value(name, shape);
            if shape.direction == CppDirection::State {
                fields.insert(
                    name.clone(),
                    if shape.is_single { value } else { vec![value; LENGTH].into() },
                );
                continue;
            }
            let dimensions = match (shape.has_rows, shape.is_single) {
                (true, false) => vec![6, LENGTH],
                (false, true) => vec![1],
                _ => vec![LENGTH],
            };
            let regions = [[0, 0, dimensions.iter().product()]];
            let mut tensor =
                json!({"dtype": shape.dtype.to_string(), "shape": dimensions, "regions": regions});
            if shape.direction != CppDirection::Output {
                tensor["values"] = value;
            }
            tensors.insert(name.clone(), tensor);
            fields.insert(name.clone(), name.as_str().into());
        }
        let files = self.files.iter().map(|path| self.entry(path)).collect::<Result<Value>>()?;
        let pairs = |map: Map<String, Value>| {
            map.into_iter().map(|(key, value)| format!("{}: {value}", Value::from(key)))
        };
        Ok(format!(
            r#"{{
  "format": 1,
  "target": {},
  "codelets": {files},
  "tensors": {{{}
  }},
  "steps": [
    {{"op": "execute", "vertices": [
      {{"vertex": {}, "tile": 0, "fields": {{{}
      }}}}
    ]}}
  ]
}}"#,
            json!({"name": target.chip().to_string()}),
            lines(pairs(tensors), 4),
            Value::from(class.name.as_str()),
            lines(pairs(fields), 8),
        ))
    }
}
