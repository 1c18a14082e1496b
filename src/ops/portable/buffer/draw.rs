//! A draw's method and arguments: what they mean, and what is wrong with them.

use std::fmt;

use tilesim_codelets::num::{DType, pow2};
use tilesim_codelets::portable::buffer::{Conversion, Fraction, Rejection};
use tilesim_codelets::portable::round_to;

use super::LARGEST;
use crate::diag::{Diagnostic, Result, refuse};
use crate::graph::Tensor;
use crate::ops::portable::Bound;
use crate::ops::portable::faults::{FloatRange, fault, modulo_bias, slip, wraps};

/// A way to draw. The `Next` methods move the offset on; the `Relative` ones change nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// u64: the next word.
    NextUint,
    /// i32: 0 to 2^31 - 1, or a range without bias.
    NextInt,
    /// f16, f32 or f64: the next word as a float, 0 to 2^64.
    NextMaxT,
    /// f32 or f64: 0 to 1, or a range. In f16 it is nearly always NaN.
    NextT,
    /// u64: the word at an index past the offset.
    RelativeUint,
    /// i32: 0 to 2^31 - 1, or a range.
    RelativeInt,
    /// f16, f32 or f64: 0 to 2^32, and so 2^32 times as wide as a range asks.
    RelativeT,
    /// f16, f32 or f64: 0 to 1, or a range.
    RelativeUnit,
}

impl Method {
    pub(crate) const ALL: [Self; 8] = [
        Self::NextUint,
        Self::NextInt,
        Self::NextMaxT,
        Self::NextT,
        Self::RelativeUint,
        Self::RelativeInt,
        Self::RelativeT,
        Self::RelativeUnit,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::NextUint => "next_uint",
            Self::NextInt => "next_int",
            Self::NextMaxT => "next_max_t",
            Self::NextT => "next_t",
            Self::RelativeUint => "relative_uint",
            Self::RelativeInt => "relative_int",
            Self::RelativeT => "relative_t",
            Self::RelativeUnit => "relative_unit",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|method| method.name() == name)
    }

    pub(crate) fn is_relative(self) -> bool {
        self.name().starts_with("relative")
    }

    /// The types that it can give, the most usual first.
    pub(crate) fn dtypes(self) -> &'static [DType] {
        match self {
            Self::NextUint | Self::RelativeUint => &[DType::U64],
            Self::NextInt | Self::RelativeInt => &[DType::I32],
            _ => &[DType::F32, DType::F16, DType::F64],
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A method with its arguments.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Draw {
    pub(crate) method: Method,
    pub(crate) index: Option<u64>,
    pub(crate) range: Option<[Bound; 2]>,
}

/// What the vertices do for a draw.
#[derive(Clone, Copy)]
pub(super) enum Recipe {
    Each(Conversion),
    Rejecting(Rejection),
}

impl Draw {
    /// The plain draw; a relative one starts at index 0.
    pub fn new(method: Method) -> Self {
        Self { method, index: None, range: None }
    }

    /// Sets the index of a relative draw's first element.
    pub fn index(self, index: u64) -> Self {
        Self { index: Some(index), ..self }
    }

    /// Asks for values from `from` up to `to`.
    pub fn range(self, from: impl Into<Bound>, to: impl Into<Bound>) -> Self {
        Self { range: Some([from.into(), to.into()]), ..self }
    }

    pub(super) fn recipe(self, dtype: DType) -> Result<Recipe> {
        let method = self.method;
        if !method.dtypes().contains(&dtype) {
            let allowed: Vec<_> = method.dtypes().iter().map(DType::to_string).collect();
            refuse!(at "dtype", "`{method}` gives {}, not {dtype}", allowed.join(" or "));
        } else if self.index.is_some() && !method.is_relative() {
            refuse!(at "index", "`{method}` draws in turn and has no index; use a `relative_` draw, or `rewind`");
        } else if self.index > Some(LARGEST) {
            refuse!(at "index", "it is past 2^63 - 1; use a smaller one");
        }
        let conversion = match method {
            Method::NextUint | Method::RelativeUint | Method::NextMaxT if self.range.is_some() => {
                refuse!(at "to", "`{method}` takes no range; the `_int` draws, `next_t` and `relative_unit` do")
            }
            Method::NextUint | Method::RelativeUint => Conversion::Word,
            Method::NextInt | Method::RelativeInt => match (method, self.integers()?) {
                (Method::RelativeInt, (from, span)) => {
                    Conversion::RelativeInt { from: from as i32, span }
                }
                (_, (from, span)) if span.is_power_of_two() => {
                    Conversion::NextInt { from: from as i32, span }
                }
                (_, (from, span)) => {
                    return Ok(Recipe::Rejecting(Rejection {
                        from: from as i32,
                        span: span as i32,
                    }));
                }
            },
            _ => Conversion::Float(self.fraction(dtype)?),
        };
        Ok(Recipe::Each(conversion))
    }

    /// Where an integer draw starts, and how many values it has.
    fn integers(self) -> Result<(i128, u32)> {
        let Some([from, to]) = self.range else { return Ok((0, 1 << 31)) };
        let whole = |key: &str, bound: Bound| match bound.0.to_integer() {
            Some(value) if i64::try_from(value).is_ok() => Ok(value),
            _ => {
                refuse!(at key, "`{}` takes whole numbers that fit an i64, not {bound}", self.method)
            }
        };
        let (from, to) = (whole("from", from)?, whole("to", to)?);
        match i32::try_from(to - from) {
            Ok(span @ 1..) => Ok((from, span as u32)),
            _ => refuse!(
                at "to",
                "the range from {from} up to {to} is {} wide; an integer range must be 1 to 2147483647 wide",
                to - from
            ),
        }
    }

    fn floats(self) -> Result<[f64; 2]> {
        self.range.map_or(Ok([0.0, 1.0]), |[from, to]| Ok([from.finite("from")?, to.finite("to")?]))
    }

    fn fraction(self, dtype: DType) -> Result<Fraction> {
        let (via, divisor) = match (self.method, dtype) {
            (Method::NextMaxT, _) => (dtype, 1.0),
            (Method::NextT, _) => (dtype, round_to(dtype, pow2(64))),
            (Method::RelativeT, DType::F64) => (dtype, u32::MAX.into()),
            (Method::RelativeT, _) => (DType::F32, pow2(32)),
            _ => (DType::F32, pow2(64)),
        };
        let [from, to] = self.floats()?.map(|bound| round_to(dtype, bound));
        Ok(Fraction { via, divisor, from, span: round_to(dtype, to - from) })
    }

    /// What is known to be wrong before the draw runs.
    pub(super) fn warnings(self, recipe: Recipe, out: &Tensor) -> Vec<Diagnostic> {
        if let Recipe::Each(Conversion::Float(fraction)) = recipe {
            return self.float_warning(fraction, out).into_iter().collect();
        }
        let (Some(_), Ok((from, span))) = (self.range, self.integers()) else { return Vec::new() };
        let constant = (span == 1).then(|| {
            slip(
                format!("the range holds one value, so every element is {from}"),
                "`to` is left out; raise it",
            )
        });
        let bias = modulo_bias(i32::MAX as u128, span.into()).filter(|_| self.method.is_relative());
        let wraps = wraps(DType::I32, from, from + i128::from(span) - 1);
        [constant, bias, wraps].into_iter().flatten().collect()
    }

    fn float_warning(self, fraction: Fraction, out: &Tensor) -> Option<Diagnostic> {
        let (method, dtype) = (self.method, out.dtype());
        let message = match (method, dtype) {
            (Method::NextT, DType::F16) => {
                "divides infinity by infinity in f16, so nearly every element is NaN"
            }
            (Method::NextMaxT | Method::RelativeT, DType::F16) => {
                "overflows f16 for nearly every element"
            }
            (Method::RelativeT, _) => {
                "divides 64 bits by 2^32, so its values spread 2^32 times as wide as their range"
            }
            (Method::NextMaxT, _) => return None,
            _ => {
                let range = FloatRange { dtype, names: ["from", "to"], ends: self.floats().ok()? };
                return range.check(out.len(), |word| fraction.apply(dtype, word));
            }
        };
        Some(fault(
            format!("`{method}` {message}"),
            "use `relative_unit` for values from 0 to 1, or in a range",
        ))
    }
}
