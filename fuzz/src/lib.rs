//! What the fuzz targets share.

use std::time::Duration;

use serde_json::Value;
use tilesim::Options;

/// Sizes above this are either refused at once, or are real work.
const SMALL: f64 = 5000.0;
const REFUSED: f64 = 1e10;

pub fn options(check: bool) -> Options {
    Options::default().threads(1).check(check).timeout(Duration::from_millis(5))
}

/// Whether a document asks for nothing that is valid but slow, and names no other file.
pub fn is_cheap(text: &str) -> bool {
    let loops = text.matches("\"count\"").count();
    serde_json::from_str(text).map_or(true, |json| loops < 4 && is_cheap_value(&json))
}

fn is_cheap_value(json: &Value) -> bool {
    let elements = |value: &Value| match value {
        Value::Array(shape) => {
            shape.iter().filter_map(Value::as_f64).map(|len| len.max(1.0)).product()
        }
        Value::String(_) => SMALL + 1.0,
        _ => value.as_f64().unwrap_or(0.0),
    };
    let is_cheap_key = |(key, value): (&String, &Value)| match key.as_str() {
        "codelets" | "file" => false,
        "count" | "repeats" | "terms" | "calls" if !value.is_array() => elements(value) <= 40.0,
        "ipus" => elements(value) <= 2.0 || elements(value) > SMALL,
        "shape" | "size" | "broadcast" | "tiles" | "tile" => {
            !(SMALL..REFUSED).contains(&elements(value))
        }
        _ => true,
    };
    match json {
        Value::Array(items) => items.iter().all(is_cheap_value),
        Value::Object(keys) => keys.iter().all(is_cheap_key) && keys.values().all(is_cheap_value),
        _ => true,
    }
}
