//! Argument types whose JSON forms go beyond serde's own.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use tilesim_codelets::num::{DType, Number};

use super::lenient::exact_integer;
use crate::ops::portable::Bound;

/// Parts of the schema's patterns for numbers in strings.
const DIGITS: &str = "[0-9][0-9_]*";
const HEX: &str = "0[xX][0-9a-fA-F][0-9a-fA-F_]*";

/// A whole number, written as a JSON number or as a string in decimal or `0x…`. Hex is a bit
/// pattern, so for a signed type it is two's complement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Integer<T>(
    /// The number.
    pub T,
);

impl<T: TryFrom<i128>> FromStr for Integer<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (text, bits) = (text.trim(), 8 * size_of::<T>() as u32);
        let digits = text.replace('_', "");
        let value = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
            Some(hex) => u64::from_str_radix(hex, 16).ok().map(i128::from).and_then(|pattern| {
                let is_negative = bits <= 64 && pattern >> (bits - 1) == 1;
                T::try_from(pattern)
                    .ok()
                    .or_else(|| T::try_from(is_negative.then(|| pattern - (1 << bits))?).ok())
            }),
            None => digits
                .strip_suffix(".0")
                .unwrap_or(&digits)
                .parse::<i128>()
                .ok()
                .and_then(|value| T::try_from(value).ok()),
        };
        let name = std::any::type_name::<T>();
        value.map(Self).ok_or(format!(
            "`{text}` is not a whole number that fits {name}; write it in decimal or as 0x…"
        ))
    }
}

/// Reads a JSON number, or a string that holds one, by its text.
fn parse_number<'de, T: FromStr<Err = String>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => text.parse(),
        other => other.to_string().parse(),
    }
    .map_err(D::Error::custom)
}

impl<'de, T: TryFrom<i128>> Deserialize<'de> for Integer<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        match value.as_f64().filter(|_| value.is_f64()).and_then(exact_integer) {
            Some(integer) => integer.to_string().parse().map_err(D::Error::custom),
            None => parse_number(value).map_err(D::Error::custom),
        }
    }
}

impl<T> JsonSchema for Integer<T> {
    fn schema_name() -> Cow<'static, str> {
        "Integer".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["integer", "string"],
            "description": "A whole number, or a string in decimal or 0x…",
            "pattern": format!(r"^\s*({HEX}|[+-]?{DIGITS}(\.0)?)\s*$"),
            "examples": ["0x10", "1_0"],
        })
    }
}

/// A value that is written as a string, such as a type or a profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Text<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(D::Error::custom)
    }
}

/// The strings that a [`Text`] takes, for the schema.
pub trait Spellings {
    const NAME: &'static str;

    fn schema() -> Schema;
}

impl Spellings for DType {
    const NAME: &'static str = "DType";

    fn schema() -> Schema {
        let scaled = json_schema!({"type": "string", "pattern": "^f(143|152):-?[0-9]+$", "examples": ["f143:-2"]});
        json_schema!({"anyOf": [{"enum": Self::names().collect::<Vec<_>>()}, scaled]})
    }
}

impl Spellings for crate::check::Allowance {
    const NAME: &'static str = "Allowance";

    fn schema() -> Schema {
        let names: Vec<_> = Self::names().collect();
        let pattern = format!("^({})(:.+)?$", names.join("|"));
        json_schema!({"type": "string", "pattern": pattern, "examples": ["race", "over-read:Blur"]})
    }
}

impl Spellings for crate::target::Chip {
    const NAME: &'static str = "Chip";

    fn schema() -> Schema {
        json_schema!({"enum": Self::ALL.iter().map(Self::to_string).collect::<Vec<_>>()})
    }
}

impl Spellings for tilesim_codelets::poprand::Profile {
    const NAME: &'static str = "Profile";

    fn schema() -> Schema {
        json_schema!({"enum": Self::ALL.iter().map(Self::to_string).collect::<Vec<_>>()})
    }
}

impl<T: Spellings> JsonSchema for Text<T> {
    fn schema_name() -> Cow<'static, str> {
        T::NAME.into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        T::schema()
    }
}

/// A bound as a file or a flag gives it.
#[derive(Clone, Copy, Debug)]
pub enum WrittenBound {
    Number(Number),
    Pattern(u64),
}

impl WrittenBound {
    pub const ZERO: Self = Self::Number(Number::Int(0));
    pub const ONE: Self = Self::Number(Number::Int(1));

    /// `0x…` is unsigned in a u64 tensor's bound, and two's complement in any other's.
    pub fn bound(self, dtype: DType) -> Bound {
        match self {
            Self::Number(number) => Bound(number),
            Self::Pattern(bits) if dtype == DType::U64 => bits.into(),
            Self::Pattern(bits) => (bits as i64).into(),
        }
    }
}

impl FromStr for WrittenBound {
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

impl<'de> Deserialize<'de> for WrittenBound {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_number(deserializer)
    }
}

impl JsonSchema for WrittenBound {
    fn schema_name() -> Cow<'static, str> {
        "Bound".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let decimal = format!(r"({DIGITS}\.?[0-9_]*|\.{DIGITS})([eE][+-]?[0-9]+)?");
        json_schema!({
            "type": ["number", "string"],
            "description": "A number, or a string in decimal or 0x…",
            "pattern": format!(r"^\s*({HEX}|[+-]?({decimal}|inf|nan))\s*$"),
            "examples": ["0x10", "-1.5e3"],
        })
    }
}

/// For the schema's defaults.
impl Serialize for WrittenBound {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Number(Number::Int(whole)) => serializer.serialize_i128(whole),
            Self::Number(Number::Float(float)) => serializer.serialize_f64(float),
            Self::Pattern(bits) => serializer.collect_str(&format_args!("{bits:#x}")),
        }
    }
}
