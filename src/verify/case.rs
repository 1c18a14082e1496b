//! The cases of a vector file: one JSON object a line.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tilesim_codelets::num::DType;

use crate::diag::{Error, Result, refuse};
use crate::engine::Options;
use crate::program::{Text, decode, document};
use crate::tensor::{Array, element_count};
use crate::{io, limits};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a case: an object with `id`, `op` and `expect`")]
struct CaseKeys {
    id: String,
    op: String,
    #[serde(default)]
    args: Map<String, Value>,
    #[serde(default)]
    inputs: BTreeMap<String, TensorKeys>,
    #[serde(default)]
    expect: BTreeMap<String, TensorKeys>,
    error: Option<String>,
    #[serde(rename = "note")]
    _note: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TensorKeys {
    dtype: Text<DType>,
    shape: Vec<usize>,
    hex: Option<String>,
    sha256: Option<String>,
    ulp: Option<u64>,
}

pub struct Case {
    pub id: String,
    pub op: String,
    pub args: Map<String, Value>,
    pub inputs: BTreeMap<String, Array>,
    pub expect: BTreeMap<String, Expected>,
    /// Why the run must be refused, if it must.
    pub error: Option<String>,
}

/// What a runner of cases needs besides the case.
pub struct Setting<'a> {
    pub options: &'a Options,
    /// What a recorded program's paths are relative to.
    pub folder: &'a Path,
}

pub struct Expected {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub content: Content,
}

pub enum Content {
    Elements { values: Array, ulp: Option<u64> },
    Digest(String),
}

/// Reads every case, or refuses the file at its first bad line.
pub fn parse_cases(text: &str) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let mut ids = HashSet::new();
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let case = Case::parse(line)
            .map_err(|error| Error::invalid(format!("line {}: {error}", index + 1)))?;
        if !ids.insert(case.id.clone()) {
            refuse!(
                "line {}: the id `{}` is used twice; give each case its own",
                index + 1,
                case.id
            );
        }
        cases.push(case);
    }
    if cases.is_empty() {
        refuse!("there are no cases; a vector file has one JSON object a line");
    }
    Ok(cases)
}

impl Case {
    fn parse(line: &str) -> Result<Self> {
        let json = document::parse(line).map_err(|error| {
            let cause = error.to_string().replace("line 1 ", "");
            Error::invalid(format!("not valid JSON: {cause}; each case must be on one line"))
        })?;
        let CaseKeys { id, op, args, inputs, expect, error, .. } = decode(&json)?;
        if expect.is_empty() == error.is_none() {
            refuse!("case `{id}` needs either tensors in `expect`, or `error`");
        }
        let inputs = convert(inputs, "inputs", |keys| match keys.expected()?.content {
            Content::Elements { values, ulp: None } => Ok(values),
            _ => refuse!("an input needs `hex`, and has no `sha256` or `ulp`"),
        })?;
        Ok(Self {
            id,
            op,
            args,
            inputs,
            expect: convert(expect, "expect", TensorKeys::expected)?,
            error,
        })
    }

    /// The arguments as a `T`.
    pub fn args<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        decode(&Value::Object(self.args.clone())).map_err(|error| error.at("args"))
    }

    pub fn input(&self, name: &str) -> Result<&Array> {
        self.inputs
            .get(name)
            .ok_or_else(|| Error::malformed(format!("missing key `{name}`")).at("inputs"))
    }
}

/// Removes the entries that have these keys, and gives them.
pub fn take(entries: &mut Map<String, Value>, keys: &[&str]) -> Map<String, Value> {
    keys.iter().filter_map(|key| entries.shift_remove_entry(*key)).collect()
}

fn convert<T>(
    tensors: BTreeMap<String, TensorKeys>,
    key: &str,
    read: impl Fn(TensorKeys) -> Result<T>,
) -> Result<BTreeMap<String, T>> {
    let entry = |(name, keys): (String, _)| {
        Ok((name.clone(), read(keys).map_err(|error| error.at(name).at(key))?))
    };
    tensors.into_iter().map(entry).collect()
}

impl TensorKeys {
    fn expected(self) -> Result<Expected> {
        let Self { dtype: Text(dtype), shape, hex, sha256, ulp } = self;
        element_count(&shape).map_err(|error| error.at("shape"))?;
        let content = match (hex, sha256, ulp) {
            (Some(hex), None, _) => Content::Elements {
                values: io::hex::parse(dtype, &shape, &hex).map_err(|error| error.at("hex"))?,
                ulp,
            },
            (None, Some(digest), None) => Content::Digest(digest.trim().to_lowercase()),
            _ => refuse!("give either `hex` with an optional `ulp`, or `sha256`"),
        };
        Ok(Expected { dtype, shape, content })
    }
}

/// An input as a case holds it.
pub fn input_json(values: &Array) -> Result<Value> {
    check_text_size(2 * values.bytes().len() + values.len())?;
    let hex = io::hex::format(values.dtype(), values.bytes());
    Ok(json!({"dtype": values.dtype().to_string(), "shape": values.shape(), "hex": hex}))
}

/// Refuses to write this much text, if no vector file that has it could be read.
pub fn check_text_size(bytes: usize) -> Result<()> {
    if bytes as u64 >= limits::TEXT_BYTES {
        refuse!(
            "the case would pass the {} bytes that a vector file may have; pin a run with smaller inputs",
            limits::TEXT_BYTES
        );
    }
    Ok(())
}

/// A result as a case holds it: its elements, or a digest if they are many. A digest would tell
/// one NaN from another, so results with a NaN are always listed.
pub fn expected_json(values: &Array) -> Result<Value> {
    const MAX_LISTED: usize = 4096;
    if values.len() <= MAX_LISTED || values.words().any(|bits| values.dtype().is_nan(bits)) {
        return input_json(values);
    }
    Ok(
        json!({"dtype": values.dtype().to_string(), "shape": values.shape(), "sha256": values.sha256()}),
    )
}
