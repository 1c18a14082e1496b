//! The f16 forms of the operations, as exact steps with a rounding after each.

use super::Op;
use super::functions::wide;
use super::real::Real;

/// Rounds to f16 as the chip's mode says.
pub(super) trait Round {
    /// The f16 value for `exact`, at an operation's `step`-th rounding.
    fn round(&mut self, step: usize, exact: f64) -> f64;
}

/// The result for f16 operands, after [`Op::roundings`] roundings. A unary operation ignores `b`.
#[inline(always)]
pub(super) fn apply(op: Op, a: f64, b: f64, chip: &mut impl Round) -> f64 {
    // The chip widens these to f32. Grade: inferred.
    let (a32, b32) = (a as f32, b as f32);
    match op {
        Op::Sign | Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::RoundEven => {
            f64::untidy(op, a, b)
        }
        // Grade: source.
        Op::Max | Op::Min if a.is_nan() => b,
        Op::Max | Op::Min if b.is_nan() => a,
        Op::Max | Op::Min => f64::untidy(op, a, b),
        Op::Reciprocal => chip.round(0, (1.0 / a32).into()),
        Op::Sqrt => chip.round(0, a32.sqrt().into()),
        Op::Div => chip.round(0, (a32 / b32).into()),
        Op::FloorDiv => chip.round(0, (a32 / b32).into()).floor(),
        _ => arithmetic(op, operand(a), operand(b), chip),
    }
}

/// An infinity pattern gives NaN in f16 arithmetic. Grade: source for accumulation, else inferred.
#[inline(always)]
fn operand(x: f64) -> f64 {
    if x.abs() == f64::INFINITY { f64::NAN } else { x }
}

#[inline(always)]
fn arithmetic(op: Op, a: f64, b: f64, chip: &mut impl Round) -> f64 {
    match op {
        // These are exact in f64.
        Op::Square | Op::Add | Op::Sub | Op::Mul | Op::Mod | Op::FloorMod => {
            chip.round(0, f64::untidy(op, a, b))
        }
        Op::Cbrt | Op::Erf | Op::Exp2 | Op::Expm1 | Op::Atan2 => {
            chip.round(0, f64::untidy(op, a, b))
        }
        Op::Exp => chip.round(0, wide::exp(a)),
        Op::Log => chip.round(0, wide::log(a)),
        Op::Log1p => chip.round(0, wide::log1p(a)),
        Op::Sin => chip.round(0, wide::sin(a)),
        Op::Cos => chip.round(0, wide::cos(a)),
        Op::Tan => chip.round(0, wide::tan(a)),
        Op::Asin => chip.round(0, wide::asin(a)),
        Op::Acos => chip.round(0, wide::acos(a)),
        Op::Tanh => chip.round(0, wide::tanh(a)),
        Op::Sigmoid => chip.round(0, sigmoid(a)),
        Op::Pow => chip.round(0, wide::pow(a, b)),
        Op::SquaredDifference => {
            let difference = chip.round(0, a - b);
            chip.round(1, difference * difference)
        }
        Op::TanhGrad => {
            let t = chip.round(0, wide::tanh(a));
            let square = chip.round(1, t * t);
            chip.round(2, 1.0 - square)
        }
        Op::SigmoidGrad => {
            let s = chip.round(0, sigmoid(a));
            let (scaled, rest) = (chip.round(1, b * s), chip.round(2, 1.0 - s));
            chip.round(3, scaled * rest)
        }
        _ => unreachable!("not f16 arithmetic"),
    }
}

#[inline(always)]
fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + wide::exp(-x))
}
