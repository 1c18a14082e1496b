//! `tilesim record`: pins a run's results as a case of a vector file.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::simulation::{Simulation, SimulationFlags};
use super::{Result, Status, print};
use crate::diag::{Error, refuse};
use crate::graph::{Kind, Tensor};
use crate::io::{self, AtomicFile};
use crate::program::{Program, folder_of};
use crate::verify::case::{expected_json, input_json, parse_cases};
use crate::verify::results::generator_state;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tilesim record model.json --input x=x.npy -o pinned.jsonl
  tilesim record other.json --tensor y --append -o pinned.jsonl
  tilesim verify pinned.jsonl")]
pub struct Args {
    /// The vector file [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add the case to those that the file has
    #[arg(long, requires = "output")]
    append: bool,
    /// The case's id [default: the program file's name]
    #[arg(long)]
    id: Option<String>,
    /// A tensor or slice to pin; repeatable [default: all but the constants, and the generators]
    #[arg(long, value_name = "y", allow_hyphen_values = true)]
    tensor: Vec<String>,
    #[command(flatten)]
    simulation: SimulationFlags,
}

pub fn run(args: Args) -> Result<Status> {
    let path = &args.simulation.program;
    let mut json = Program::read_json(path)?;
    let mut program =
        Program::from_json(&json, folder_of(path)).map_err(|error| error.in_file(path))?;
    let id = args
        .id
        .clone()
        .unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    args.output.as_deref().map_or(Ok(()), io::check_writable)?;
    let earlier = match &args.output {
        Some(output) if args.append && output.exists() => {
            earlier_cases(output, &id).map_err(|error| error.in_file(output))?
        }
        _ => String::new(),
    };
    embed_tensor_files(&mut json, &mut program);
    rebase_codelets(
        &mut json,
        folder_of(path),
        args.output.as_deref().map_or(Path::new("."), folder_of),
    )?;

    let pinned = pinned_tensors(&args.tensor, &json, &program)?;
    let pins_state = args.tensor.is_empty() && program.tensor("state").is_err();
    let mut simulation = Simulation::load(program, &args.simulation)?;
    let Some(values) =
        simulation.run(pinned.iter().map(|(_, tensor)| tensor), &mut std::io::stderr())?
    else {
        return Ok(Status::Failed);
    };
    let mut expect: Map<_, _> = pinned
        .into_iter()
        .zip(&values)
        .map(|((name, _), values)| (name, expected_json(values)))
        .collect();
    if pins_state {
        expect.insert("state".into(), expected_json(&generator_state(&mut simulation.engine)?));
    }
    let inputs: Map<_, _> =
        simulation.inputs.iter().map(|(name, values)| (name.clone(), input_json(values))).collect();
    let case = json!({"id": id, "op": "program", "args": {"program": json}, "inputs": inputs, "expect": expect}).to_string();
    if (earlier.len() + case.len()) as u64 >= crate::limits::TEXT_BYTES {
        let message = format!(
            "the case would pass the {} bytes that a vector file may have; pin a run with smaller inputs",
            crate::limits::TEXT_BYTES
        );
        return Err(Error::invalid(message).into());
    }

    let Some(output) = &args.output else { return print(case) };
    let mut file = AtomicFile::create(output)?;
    writeln!(file, "{earlier}{case}").map_err(|error| Error::io(output, error))?;
    file.finish()?.commit()?;
    Ok(Status::Success)
}

/// The text of a vector file, ready for one more line.
fn earlier_cases(path: &Path, id: &str) -> crate::diag::Result<String> {
    let text = io::read_text(path)?;
    if text.trim().is_empty() {
        return Ok(String::new());
    } else if parse_cases(&text)?.iter().any(|case| case.id == id) {
        refuse!("there is a case `{id}` already; name this one with --id");
    }
    Ok(format!("{}\n", text.trim_end()))
}

fn pinned_tensors(
    names: &[String],
    json: &Value,
    program: &Program,
) -> crate::diag::Result<Vec<(String, Tensor)>> {
    let named = |name: &String| {
        Ok((name.clone(), program.tensor(name).map_err(|error| error.at("--tensor"))?))
    };
    if !names.is_empty() {
        return names.iter().map(named).collect();
    }
    let declared = json["tensors"].as_object().into_iter().flat_map(Map::keys);
    let mut all = declared.map(named).collect::<crate::diag::Result<Vec<_>>>()?;
    all.retain(|(_, tensor)| {
        tensor.layout.whole_variable().is_none_or(|variable| variable.kind != Kind::Constant)
    });
    Ok(all)
}

/// Puts the values of each tensor's `file` into the program, so that the case stands alone.
fn embed_tensor_files(json: &mut Value, program: &mut Program) {
    let declared = json.get_mut("tensors").and_then(Value::as_object_mut).into_iter().flatten();
    for (name, keys) in declared.filter_map(|(name, keys)| Some((name, keys.as_object_mut()?))) {
        if keys.shift_remove("file").is_some_and(|file| !file.is_null()) {
            let is_named = |tensor: &Tensor| {
                tensor.layout.whole_variable().is_some_and(|variable| variable.name == *name)
            };
            let values = program.graph().initial.iter().find(|(tensor, _)| is_named(tensor));
            let hex = values.map(|(_, values)| io::hex::format(values.dtype(), values.bytes()));
            keys.insert("hex".into(), hex.unwrap_or_default().into());
        }
    }
}

/// C++ files stay outside the case, so that `verify` tests them as they are then. Their paths
/// become relative to the vector file.
fn rebase_codelets(json: &mut Value, from: &Path, to: &Path) -> crate::diag::Result<()> {
    let rebase = |value: &mut Value| -> crate::diag::Result<()> {
        let Value::String(path) = value else { return Ok(()) };
        let [from, to] = [from, to]
            .map(|folder| folder.canonicalize().map_err(|error| Error::io(folder, error)));
        let way = pathdiff::diff_paths(from?, to?).unwrap_or_default();
        *path = way.join(&*path).to_string_lossy().into_owned();
        Ok(())
    };
    for entry in json.get_mut("codelets").and_then(Value::as_array_mut).into_iter().flatten() {
        rebase(entry)?;
        entry.get_mut("file").map_or(Ok(()), rebase)?;
        match entry.get_mut("include") {
            Some(Value::Array(folders)) => folders.iter_mut().try_for_each(rebase)?,
            other => other.map_or(Ok(()), rebase)?,
        }
    }
    Ok(())
}
