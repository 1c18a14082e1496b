//! Reads JSON as Rust types, with errors that give the path of the key at fault.
//!
//! A tree of `Value`s takes many times the memory of its text, so what may be large stays text,
//! as a [`Json`] or in an [`Object`], until its type is known.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapDeserializer;
use serde::de::{DeserializeOwned, Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::nearest::nearest;
pub use super::syntax::parse;
use super::syntax::repeated;
use crate::diag::{Error, ErrorKind, Result};

/// JSON writers turn NaN into null, which must not pass for a default.
const NO_NULL: &str = "null is not allowed; give a value, or leave the key out";

/// A value that is still a piece of its file's text.
pub type Json<'a> = &'a RawValue;

/// A string, which borrows from the text unless it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Str<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// An object's entries, in their order. No key is repeated.
pub struct Object<'a, T = Json<'a>>(Vec<(Cow<'a, str>, T)>);

impl<T> Default for Object<'_, T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Object<'_, T> {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(key, value)| (key.as_ref(), value))
    }

    pub fn remove(&mut self, key: &str) -> Option<T> {
        let position = self.0.iter().position(|(known, _)| known == key)?;
        Some(self.0.remove(position).1)
    }
}

impl<'a> Object<'a> {
    /// Reads the entries as a `T`.
    pub fn decode<T: Deserialize<'a>>(&self) -> Result<T> {
        if let Some((key, _)) = self.iter().find(|(_, value)| value.get() == "null") {
            return Err(Error::malformed(NO_NULL).at(key));
        }
        decode_with_path(MapDeserializer::new(self.iter().map(|(key, value)| (key, *value))))
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for Object<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ObjectVisitor(PhantomData))
    }
}

struct ObjectVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ObjectVisitor<T> {
    type Value = Object<'de, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut object = Object::default();
        while let Some((Str(key), value)) = map.next_entry()? {
            object.0.push((key, value));
        }
        let mut keys: Vec<_> = object.iter().map(|(key, _)| key).collect();
        keys.sort_unstable();
        match keys.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(A::Error::custom(repeated(pair[0]))),
            None => Ok(object),
        }
    }
}

/// Reads JSON text as a `T`.
pub fn decode_text<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    // Tracking the path slows long lists, so it is done only to word a mistake.
    serde_json::from_str(text).or_else(|error| {
        decode_with_path::<T>(&mut serde_json::Deserializer::from_str(text))?;
        Err(Error::malformed(reword(&error)))
    })
}

/// Reads a JSON value as a `T`.
pub fn decode<T: DeserializeOwned>(value: &Value) -> Result<T> {
    let mut entries = value.as_object().into_iter().flatten();
    if let Some((key, _)) = entries.find(|(_, value)| value.is_null()) {
        return Err(Error::malformed(NO_NULL).at(key));
    }
    decode_with_path(value)
}

fn decode_with_path<'a, T: Deserialize<'a>>(
    json: impl Deserializer<'a, Error = serde_json::Error>,
) -> Result<T> {
    serde_path_to_error::deserialize(json).map_err(|error| {
        let path = error.path().to_string();
        let path = if path == "." { String::new() } else { path };
        let message = reword(error.inner());
        match out_of_range(&message) {
            Some(message) => Error::Invalid { path, message, kind: ErrorKind::Invalid },
            None => Error::Invalid { path, message, kind: ErrorKind::Malformed },
        }
    })
}

/// What to say if serde's complaint is about a number of the right sort that is out of range.
fn out_of_range(message: &str) -> Option<String> {
    // JSON has no numbers that are not finite, so they arrive as strings.
    if let Some(rest) = message.strip_prefix("invalid type: string \"")
        && let Some(text) = rest.strip_suffix("\", expected f64")
        && let Ok(value) = text.parse::<f64>()
        && !value.is_finite()
    {
        return Some(format!("{value} is not allowed; give a finite number"));
    }
    let is_whole = message.split('`').nth(1)?.parse::<i128>().is_ok();
    let misfits = message.starts_with("invalid value: integer") || message.contains("that fits");
    (is_whole && misfits).then(|| message.to_owned())
}

/// Puts serde's messages in the terms of JSON, and adds the nearest known name.
fn reword(error: &serde_json::Error) -> String {
    // The position counts from the start of a piece of the file, and the path says more.
    let position = format!(" at line {} column {}", error.line(), error.column());
    let message = error.to_string();
    let message = message.strip_suffix(&position).unwrap_or(&message);

    let mut quoted = message.split('`').skip(1).step_by(2);
    let kind = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|(start, _)| message.starts_with(start));
    if let (Some((_, kind)), Some(unknown)) = (kind, quoted.next()) {
        let known: Vec<_> = quoted.collect();
        let advice = nearest(unknown, known.iter().copied());
        let all =
            if known.len() > 1 { format!(" (known: {})", known.join(", ")) } else { String::new() };
        return format!("unknown {kind} `{unknown}`{advice}{all}");
    }
    match message {
        // The text is valid JSON, so these two are about its types.
        "trailing characters" => "the list has too many items".to_owned(),
        "expected value" => "invalid type, expected a string".to_owned(),
        _ if message.starts_with("invalid type: null") => NO_NULL.to_owned(),
        _ => message
            .replace("missing field", "missing key")
            .replace("usize", "a whole number, 0 or more"),
    }
}
