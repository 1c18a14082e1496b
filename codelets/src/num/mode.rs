//! A worker's floating-point control word, and the arithmetic that obeys it.

use std::fmt;

use half::f16;

use super::{Rounding, chip_f16};

/// The floating-point switches of a tile. All start off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct FloatMode {
    /// Stop the program on an invalid operation or a NaN operand.
    pub inv: bool,
    /// Stop the program on a division by zero.
    pub div0: bool,
    /// Stop the program on overflow.
    pub oflo: bool,
    /// Round to f16 stochastically.
    pub esr: bool,
    /// An f16 or FP8 overflow gives NaN, not the largest value.
    pub nanoo: bool,
}

/// A floating-point exception that the mode turns into a stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trap {
    /// An invalid operation or a NaN operand, under `inv`.
    Invalid,
    /// A division by zero, under `div0`.
    DivisionByZero,
    /// An overflow, under `oflo`.
    Overflow,
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Invalid => "an invalid operation or NaN operand, with `inv` on",
            Self::DivisionByZero => "a division by zero, with `div0` on",
            Self::Overflow => "an overflow, with `oflo` on",
        })
    }
}

/// The chip reads and writes an f32 subnormal as a zero of the same sign. Grade: inferred.
#[inline(always)]
pub fn flush(x: f32) -> f32 {
    if x.abs() < f32::MIN_POSITIVE { 0f32.copysign(x) } else { x }
}

#[doc(hidden)]
impl FloatMode {
    /// Whether any exception stops the program. The fast paths decline such modes.
    pub fn traps(self) -> bool {
        self.inv || self.div0 || self.oflo
    }

    /// Stops if an operation gave NaN or overflowed and the mode says so.
    #[inline]
    pub fn check(self, is_nan: bool, overflowed: bool) -> Result<(), Trap> {
        if self.oflo && overflowed {
            Err(Trap::Overflow)
        } else if self.inv && is_nan {
            Err(Trap::Invalid)
        } else {
            Ok(())
        }
    }

    /// Rounds the exact result of an operation to f16.
    #[inline]
    pub fn round_f16(self, exact: f64, rounding: Rounding) -> Result<f16, Trap> {
        let (result, overflowed) = chip_f16(exact, rounding, self.nanoo);
        self.check(result.is_nan(), overflowed)?;
        Ok(result)
    }

    /// One f32 instruction: `operation` with operands and result flushed.
    #[inline]
    pub fn f32_op(self, a: f32, b: f32, operation: impl Fn(f32, f32) -> f32) -> Result<f32, Trap> {
        let result = flush(operation(flush(a), flush(b)));
        self.check(result.is_nan(), result.is_infinite() && a.is_finite() && b.is_finite())?;
        Ok(result)
    }
}
