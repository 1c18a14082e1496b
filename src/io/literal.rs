//! One element as text files spell it.

use std::io::{self, Write};

use tilesim_codelets::num::{DType, Number};

use super::source::excerpt;
use crate::diag::{Result, refuse};

/// Past this, an f64 no longer holds every whole number.
pub const EXACT_INTEGERS: i128 = 1 << 53;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Number(Number),
    Bool(bool),
    /// `0x…`: the element's bit pattern.
    Bits {
        bits: u64,
        digits: usize,
    },
}

impl Literal {
    pub fn parse(text: &str) -> Result<Self> {
        if let Some(digits) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
            if let Some(bits) = hex_word(digits) {
                return Ok(Self::Bits { bits, digits: digits.len() });
            }
        } else if let Ok(integer) = text.parse::<i128>() {
            let minus_zero = integer == 0 && text.starts_with('-');
            return Ok(Self::Number(if minus_zero {
                Number::Float(-0.0)
            } else {
                Number::Int(integer)
            }));
        } else if let Ok(float) = text.parse::<f64>() {
            if float.is_infinite() && text.bytes().any(|byte| byte.is_ascii_digit()) {
                refuse!(
                    "{} is too large for any type; write `inf` if that is meant",
                    excerpt(text)
                );
            }
            return Ok(Self::Number(Number::Float(float)));
        } else if let Ok(truth) = text.to_ascii_lowercase().parse() {
            return Ok(Self::Bool(truth));
        }
        refuse!(
            "{} is not a number; write plain numbers such as 12, -0.5, 1e-3 or nan",
            excerpt(text)
        )
    }
}

/// Reads hex digits and nothing else: `from_str_radix` alone would take a sign.
pub fn hex_word(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

/// The f64 with the fewest digits that stands for a float element, even to a reader that rounds
/// it to f32 on the way.
pub fn short_float(dtype: DType, value: f64) -> f64 {
    let single = value as f32;
    let short = (dtype != DType::F64).then(|| format!("{single:e}").parse::<f64>().ok()).flatten();
    // The shortest digits of an f32 can fall on a tie once they have been rounded to f64.
    short.filter(|&short| short as f32 == single).unwrap_or(value)
}

/// Writes an element in decimal, or as `nan`, `inf` or `-inf`.
pub fn write(out: &mut impl Write, dtype: DType, bits: u64) -> io::Result<()> {
    match dtype.decode(bits) {
        Number::Float(value) if value.is_nan() => out.write_all(b"nan"),
        Number::Float(value) => write!(out, "{:?}", short_float(dtype, value)),
        Number::Int(value) => write!(out, "{value}"),
    }
}
