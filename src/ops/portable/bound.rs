//! An end of a range, which may be an integer too large for an f64.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tilesim_codelets::num::{DType, Number};

use crate::diag::{Result, refuse};
use crate::program::Integer;

/// An end of a range: any integer of up to 64 bits, held exactly, or a float.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound(pub(crate) Number);

macro_rules! bound_from {
    ($variant:ident: $($type:ty),*) => {$(
        impl From<$type> for Bound {
            fn from(value: $type) -> Self {
                Self(Number::$variant(value.into()))
            }
        }
    )*};
}
bound_from!(Int: i8, u8, i16, u16, i32, u32, i64, u64);
bound_from!(Float: f32, f64);

impl Bound {
    /// The nearest f64. `key` names the bound if it is not finite.
    pub(crate) fn finite(self, key: &str) -> Result<f64> {
        match self.0.to_f64() {
            value if value.is_finite() => Ok(value),
            value => refuse!(at key, "{value} is not allowed; a bound must be a finite number"),
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A bound as a file or a flag gives it.
#[derive(Clone, Copy, Debug)]
pub enum Written {
    Number(Number),
    Pattern(u64),
}

impl Written {
    /// `0x…` is unsigned in a u64 tensor's bound, and two's complement in any other's.
    pub fn bound(self, dtype: DType) -> Bound {
        match self {
            Self::Number(number) => Bound(number),
            Self::Pattern(bits) if dtype == DType::U64 => bits.into(),
            Self::Pattern(bits) => (bits as i64).into(),
        }
    }
}

impl FromStr for Written {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.starts_with("0x") || text.starts_with("0X") {
            return text.parse().map(|Integer(bits)| Self::Pattern(bits));
        }
        let digits = text.replace('_', "");
        let number = digits.parse().map(Number::Int).or_else(|_| digits.parse().map(Number::Float));
        number
            .map(Self::Number)
            .map_err(|_| format!("`{text}` is not a number; write it in decimal or as 0x…"))
    }
}

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        }
        .map_err(D::Error::custom)
    }
}

impl JsonSchema for Written {
    fn schema_name() -> Cow<'static, str> {
        "Bound".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["number", "string"], "description": "A number, or a string in decimal or 0x…"})
    }
}
