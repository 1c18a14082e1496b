//! Reads JSON as Rust types, with errors that give the path of the key at fault.
//!
//! Usual text is read in one pass. Only if that fails is it read again, [leniently](Lenient) and
//! with its path tracked, both of which slow long lists.

use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::lenient::{Entries, Lenient};
use super::nearest::nearest;
pub use super::object::{Json, Object, Str};
pub use super::syntax::parse;
use crate::diag::{Error, ErrorKind, Result};

impl<'a> Object<'a> {
    /// Reads the entries as a `T`.
    pub fn decode<T: Deserialize<'a>>(&self) -> Result<T> {
        T::deserialize(MapDeserializer::new(self.iter().map(|(key, value)| (key, *value))))
            .or_else(|_| decode_with_path(Entries(self)))
    }
}

/// Reads JSON text as a `T`.
pub fn decode_text<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).or_else(|_| {
        let json = serde_json::from_str(text).map_err(|error| Error::malformed(reword(&error)))?;
        decode_with_path(Lenient(json))
    })
}

/// Reads a JSON value as a `T`.
pub fn decode<T: DeserializeOwned>(value: &Value) -> Result<T> {
    T::deserialize(value).or_else(|_| decode_text(&value.to_string()))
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
        // The text is valid JSON, so this is about its types.
        "expected value" => "invalid type, expected a string".to_owned(),
        _ if message.starts_with("invalid type: null") => {
            "null is not allowed here; give a value".to_owned()
        }
        _ => message
            .replace("missing field", "missing key")
            .replace("usize", "a whole number, 0 or more"),
    }
}
