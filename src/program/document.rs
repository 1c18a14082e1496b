//! Reads JSON as Rust types, with errors that give the path of the key at fault.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::nearest::nearest;
pub use super::syntax::parse;
use crate::diag::{Error, Result};

/// Reads a JSON value as a `T`. An error gives the path of the key at fault.
pub fn decode<T: DeserializeOwned>(value: &Value) -> Result<T> {
    // JSON writers turn NaN into null, which must not pass for a default.
    if let Some((key, _)) =
        value.as_object().into_iter().flatten().find(|(_, value)| value.is_null())
    {
        return Err(
            Error::invalid("null is not allowed; give a value, or leave the key out").at(key)
        );
    }
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = error.path().to_string();
        Error::Invalid {
            path: if path == "." { String::new() } else { path },
            message: reword(&error.inner().to_string()),
        }
    })
}

/// Puts serde's messages in the terms of JSON, and adds the nearest known name.
fn reword(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let kind = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|(start, _)| message.starts_with(start));
    match (kind, quoted.next()) {
        (Some((_, kind)), Some(unknown)) => {
            let known: Vec<_> = quoted.collect();
            let advice = nearest(unknown, known.iter().copied());
            let all = if known.len() > 1 {
                format!(" (known: {})", known.join(", "))
            } else {
                String::new()
            };
            format!("unknown {kind} `{unknown}`{advice}{all}")
        }
        _ => message
            .replace("missing field", "missing key")
            .replace("usize", "a whole number, 0 or more"),
    }
}
