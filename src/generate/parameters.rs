//! A generator's parameters: their description, which is that of its op's keys, and their values.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::diag::{Error, Result};
use crate::program::registry::{Key, Keys};
use crate::program::{Handles, decode};

/// A parameter of a generator. `tilesim dump` has a flag for each.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name among a [`Request`](super::Request)'s parameters.
    pub name: String,
    /// The name that the generator's op has for it, if that differs.
    pub op_key: Option<&'static str>,
    /// What it means.
    pub doc: String,
    /// The value that it has when it is left out, if that is always the same one.
    pub default: Option<Value>,
    /// The strings that it takes, if it takes only some.
    pub choices: Vec<String>,
}

impl Parameter {
    pub(super) fn new(name: &str, doc: &str, default: Option<Value>) -> Self {
        let (name, doc) = (name.to_owned(), doc.to_owned());
        Self { name, op_key: None, doc, default, choices: Vec::new() }
    }

    pub(super) fn of_key(key: &Key) -> Self {
        Self::new(&key.name, &key.doc, key.default.clone())
    }

    pub(super) fn with_choices(self, choices: &[impl ToString]) -> Self {
        Self { choices: choices.iter().map(ToString::to_string).collect(), ..self }
    }
}

/// The parameters that were given. Any may be text, as a flag is.
pub struct Given(pub Map<String, Value>);

impl Given {
    pub fn new(keys: &Keys) -> Self {
        Self(keys.to_json(&mut Handles::default()))
    }

    /// Removes a parameter, and reads it as a `T`.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self.0.shift_remove(name);
        value.map(|value| decode(&value).map_err(|error| error.at(name))).transpose()
    }

    /// The same for a float.
    pub fn take_float(&mut self, name: &str) -> Result<Option<f64>> {
        let Some(Value::String(text)) = self.0.get(name) else { return self.take(name) };
        let not_a_number = |_| Error::malformed(format!("`{text}` is not a number")).at(name);
        let value = text.trim().parse().map_err(not_a_number)?;
        self.0.shift_remove(name);
        Ok(Some(value))
    }
}

/// The step that fills the tensor.
pub struct OpCall {
    pub op: &'static str,
    /// All its keys but the tensors.
    pub keys: Keys,
    /// Its parameters and seeds, in words.
    pub description: String,
}
