//! Pins a run's results as a case of a vector file.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::case::{check_text_size, expected_json, input_json, parse_cases};
use super::results::generator_state;
use crate::check::Allowance;
use crate::diag::{Error, Result, refuse};
use crate::engine::Engine;
use crate::graph::Tensor;
use crate::io;
use crate::program::{Program, folder_of};
use crate::report::check_size;
use crate::tensor::Array;

/// A case in the making: a program file, its inputs, and the results of its run.
///
/// ```no_run
/// use tilesim::{Options, verify::Recording};
///
/// let (mut recording, program) = Recording::open("model.json", false)?;
/// let mut engine = program.load(Options::default())?;
/// engine.run()?;
/// recording.capture(&mut engine)?;
/// recording.append_to("pinned.jsonl")?;
/// # Ok::<(), tilesim::Error>(())
/// ```
#[derive(Debug)]
pub struct Recording {
    id: String,
    program: Value,
    /// What the program's paths are relative to.
    folder: PathBuf,
    pinned: Vec<(String, Tensor)>,
    pins_generators: bool,
    inputs: Map<String, Value>,
    expect: Map<String, Value>,
}

impl Recording {
    /// Opens a program file as [`Program::open_for`] does, and starts a case that has the file's
    /// name as its id. It pins the generators, and every tensor that is not a constant.
    pub fn open(path: impl AsRef<Path>, check: bool) -> Result<(Self, Program)> {
        let path = path.as_ref();
        let mut json = Program::read_json(path)?;
        let mut program = Program::from_json(&json, folder_of(path), check)
            .map_err(|error| error.in_file(path))?;
        embed_tensor_files(&mut json, &mut program);
        let mut pinned = Vec::new();
        for (name, keys) in json["tensors"].as_object().into_iter().flatten() {
            if keys["constant"] != true {
                pinned.push((name.clone(), program.tensor(name)?));
            }
        }
        let recording = Self {
            id: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            program: json,
            folder: folder_of(path).to_owned(),
            pinned,
            pins_generators: program.tensor("state").is_err(),
            inputs: Map::new(),
            expect: Map::new(),
        };
        Ok((recording, program))
    }

    /// Names the case.
    pub fn set_id(&mut self, id: &str) {
        id.clone_into(&mut self.id);
    }

    /// Pins only these tensors or slices of the program.
    pub fn pin_only(&mut self, program: &mut Program, names: &[String]) -> Result<()> {
        (self.pinned, self.pins_generators) = (Vec::new(), false);
        for name in names {
            let tensor = program.tensor(name)?;
            check_size(program.graph(), &tensor)?;
            self.pinned.push((name.clone(), tensor));
        }
        Ok(())
    }

    /// Adds to the recorded program's `allow`, so that a checked `verify` allows what the run did.
    pub fn allow(&mut self, allowance: &Allowance) {
        let text = Value::from(allowance.to_string());
        match &mut self.program["allow"] {
            Value::Array(allowed) => allowed.push(text),
            absent => *absent = json!([text]),
        }
    }

    /// Notes that a tensor or slice was given these values before the run.
    pub fn add_input(&mut self, name: &str, values: &Array) -> Result<()> {
        self.inputs.insert(name.to_owned(), input_json(values)?);
        Ok(())
    }

    /// Reads the pinned results from an engine that has run the program once.
    pub fn capture(&mut self, engine: &mut Engine) -> Result<()> {
        // Every tensor is read before one fails, so that a checked run finds all that is unwritten.
        let read: Vec<_> = self.pinned.iter().map(|(_, tensor)| engine.read(tensor)).collect();
        for ((name, _), values) in self.pinned.iter().zip(read) {
            self.expect.insert(name.clone(), expected_json(&values?)?);
        }
        if self.pins_generators {
            self.expect.insert("state".into(), expected_json(&generator_state(engine)?)?);
        }
        Ok(())
    }

    /// The case as a line of a vector file in `folder`. C++ files stay outside it, named relative
    /// to that folder, so that they are tested as they are when it is verified.
    pub fn to_line(&self, folder: impl AsRef<Path>) -> Result<String> {
        if self.expect.is_empty() {
            refuse!("the case has no results; capture a run first");
        }
        let Self { id, inputs, expect, .. } = self;
        let mut program = self.program.clone();
        for path in codelet_paths(&mut program) {
            let moved = relative_path(Path::new(path), &self.folder, folder.as_ref())?;
            *path = moved.to_string_lossy().into_owned();
        }
        let args = json!({"program": program});
        let case =
            json!({"id": id, "op": "program", "args": args, "inputs": inputs, "expect": expect});
        let line = case.to_string();
        check_text_size(line.len()).map(|()| line)
    }

    /// Writes a vector file of this one case.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_after("", path.as_ref())
    }

    /// Adds the case to a vector file, which is made if need be. Any number of processes may do
    /// so at once.
    pub fn append_to(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let _lock = (!io::is_stream(path)).then(|| io::lock_for_update(path)).transpose()?;
        self.write_after(&self.earlier_cases(path)?, path)
    }

    /// Refuses, before a long run, a file that is no vector file or that has this id already.
    pub fn check_append(&self, path: impl AsRef<Path>) -> Result<()> {
        self.earlier_cases(path.as_ref()).map(drop)
    }

    /// The text of a vector file, ready for one more line.
    fn earlier_cases(&self, path: &Path) -> Result<String> {
        if !path.exists() || io::is_stream(path) {
            return Ok(String::new());
        }
        let text = io::read_text(path)?;
        if text.trim().is_empty() {
            return Ok(String::new());
        }
        let cases = parse_cases(&text).map_err(|error| error.in_file(path))?;
        if cases.iter().any(|case| case.id == self.id) {
            let message = format!("there is a case `{}` already; name this one with --id", self.id);
            return Err(Error::invalid(message).in_file(path));
        }
        Ok(format!("{}\n", text.trim_end()))
    }

    fn write_after(&self, earlier: &str, path: &Path) -> Result<()> {
        let text = format!("{earlier}{}\n", self.to_line(folder_of(path))?);
        check_text_size(text.len())?;
        io::write_bytes(path, text.as_bytes())?.commit()
    }
}

/// Puts the values of each tensor's `file` into the program, so that the case stands alone.
fn embed_tensor_files(json: &mut Value, program: &mut Program) {
    let declared = json.get_mut("tensors").and_then(Value::as_object_mut).into_iter().flatten();
    for (name, keys) in declared.filter_map(|(name, keys)| Some((name, keys.as_object_mut()?))) {
        if keys.shift_remove("file").is_some_and(|file| !file.is_null()) {
            let is_named = |tensor: &Tensor| {
                tensor.layout.whole_variable().is_some_and(|variable| variable.name == *name)
            };
            let values =
                program.graph().description.initial.iter().find(|(tensor, _)| is_named(tensor));
            let hex = values.map(|(_, values)| io::hex::format(values.dtype(), values.bytes()));
            keys.insert("hex".into(), hex.unwrap_or_default().into());
        }
    }
}

/// Every path among a program's `codelets`: its files, and its folders of headers.
fn codelet_paths(program: &mut Value) -> Vec<&mut String> {
    let mut paths = Vec::new();
    for entry in program.get_mut("codelets").and_then(Value::as_array_mut).into_iter().flatten() {
        let Value::Object(keys) = entry else {
            paths.push(entry);
            continue;
        };
        for (key, value) in keys {
            match (key.as_str(), value) {
                ("include", Value::Array(folders)) => paths.extend(folders),
                ("file", file) => paths.push(file),
                _ => {}
            }
        }
    }
    let texts = paths.into_iter().filter_map(|path| match path {
        Value::String(text) => Some(text),
        _ => None,
    });
    texts.collect()
}

/// The way from the folder `to` to what `path` names from the folder `from`.
fn relative_path(path: &Path, from: &Path, to: &Path) -> Result<PathBuf> {
    // The last name stays, link or not, because a file's headers are sought beside it.
    let (from, rest) = match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.is_absolute() => (folder, Path::new(name)),
        _ => (from, path),
    };
    let real = |folder: &Path| folder.canonicalize().map_err(|error| Error::io(folder, error));
    Ok(pathdiff::diff_paths(real(from)?, real(to)?).unwrap_or_default().join(rest))
}
