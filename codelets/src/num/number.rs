//! Elements as the numbers that people read and write, and how two elements compare.

use std::fmt;

use half::f16;

use super::{DType, Rounding, nearest_f16};

/// The value of an element of any type, without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// An integer or a `bool`.
    Int(i128),
    /// A float.
    Float(f64),
}

/// Whether a type held a number as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// The element has exactly this value.
    Exact,
    /// The element is the nearest one.
    Rounded,
}

impl Number {
    /// The nearest f64.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The value, if it is a whole number.
    pub fn to_integer(self) -> Option<i128> {
        match self {
            Self::Int(value) => Some(value),
            Self::Float(value) => (value.fract() == 0.0).then_some(value as i128),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

#[doc(hidden)]
impl DType {
    /// The value of the element with this bit pattern.
    #[inline]
    pub fn decode(self, bits: u64) -> Number {
        match self {
            Self::F16 => Number::Float(f16::from_bits(bits as u16).to_f64()),
            Self::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Self::F64 => Number::Float(f64::from_bits(bits)),
            Self::F8 { format, scale } => Number::Float(format.decode(bits as u8, scale)),
            Self::I8 => Number::Int((bits as i8).into()),
            Self::I16 => Number::Int((bits as i16).into()),
            Self::I32 => Number::Int((bits as i32).into()),
            Self::I64 => Number::Int((bits as i64).into()),
            Self::Bool | Self::U8 | Self::U16 | Self::U32 | Self::U64 => Number::Int(bits.into()),
        }
    }

    /// The bit pattern nearest to `number`, as a host would store it. `None` if the number is out
    /// of the type's range, or has a fraction and the type is an integer.
    pub fn encode(self, number: Number) -> Option<(u64, Fit)> {
        if let Some((least, greatest)) = self.integer_range() {
            let value = number.to_integer().filter(|value| (least..=greatest).contains(value))?;
            return Some((value as u64 & (u64::MAX >> (64 - 8 * self.size())), Fit::Exact));
        }
        let value = number.to_f64();
        let bits = match (self, number) {
            (Self::F16, _) => nearest_f16(value).to_bits().into(),
            (Self::F32, Number::Int(integer)) => (integer as f32).to_bits().into(),
            (Self::F32, _) => (value as f32).to_bits().into(),
            (Self::F8 { format, scale }, _) => {
                format.encode(value, scale, Rounding::Nearest, true).0.into()
            }
            _ => value.to_bits(),
        };
        let stored = self.decode(bits).to_f64();
        let exact = match number {
            Number::Int(integer) => stored as i128 == integer,
            Number::Float(_) => stored == value || value.is_nan(),
        };
        match (exact, stored.is_finite()) {
            (true, _) => Some((bits, Fit::Exact)),
            (false, true) => Some((bits, Fit::Rounded)),
            (false, false) => None,
        }
    }

    /// The element in decimal: the shortest text that reads back as the same bits.
    pub fn show(self, bits: u64) -> String {
        match (self, self.decode(bits)) {
            (Self::F32, _) => format!("{:?}", f32::from_bits(bits as u32)),
            (Self::F16, Number::Float(value)) if value.is_finite() => {
                let rounded = |digits: usize| format!("{value:.digits$e}").parse::<f64>().ok();
                let same = |short: &f64| u64::from(nearest_f16(*short).to_bits()) == bits;
                // Every f16 from 1024 up is whole, and 65500 for 65504 would only confuse.
                let shortest =
                    (0..5).filter_map(rounded).find(same).filter(|_| value.abs() < 1024.0);
                format!("{:?}", shortest.unwrap_or(value))
            }
            (_, number) => number.to_string(),
        }
    }

    /// The element as one fixed-width hex word.
    pub fn hex(self, bits: u64) -> String {
        format!("{bits:0width$x}", width = 2 * self.size())
    }

    /// Whether the element is a NaN.
    pub fn is_nan(self, bits: u64) -> bool {
        self.is_float() && self.decode(bits).to_f64().is_nan()
    }

    /// The NaN rule: elements are the same if their bits are, or if both are NaN.
    pub fn same(self, a: u64, b: u64) -> bool {
        a == b || self.is_nan(a) && self.is_nan(b)
    }

    /// The distance in units in the last place, or `None` if only one element is NaN.
    pub fn ulp_distance(self, a: u64, b: u64) -> Option<u128> {
        let sign = 1 << (8 * self.size() - 1);
        let rank = |bits: u64| match self.decode(bits) {
            Number::Int(value) => value,
            Number::Float(_) if bits & sign != 0 => -i128::from(bits ^ sign),
            Number::Float(_) => bits.into(),
        };
        match (self.is_nan(a), self.is_nan(b)) {
            (false, false) => Some(rank(a).abs_diff(rank(b))),
            (true, true) => Some(0),
            _ => None,
        }
    }
}
