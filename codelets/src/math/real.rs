//! The operations on f32 and f64: plain IEEE arithmetic.

use super::Op;
use super::functions::single;
use crate::num::{Element, flush};

/// A type whose arithmetic does not depend on the floating-point mode.
pub(crate) trait Real: Element + PartialOrd {
    const ONE: Self;

    /// The result of an arithmetic operation; a NaN may have any bits. A unary one ignores `b`.
    fn untidy(op: Op, a: Self, b: Self) -> Self;

    /// Replaces any NaN by the one NaN. Which one arithmetic gives varies with the machine.
    fn tidy(self) -> Self;

    /// The result of an arithmetic operation.
    #[inline(always)]
    fn apply(op: Op, a: Self, b: Self) -> Self {
        let result = Self::untidy(op, a, b);
        if matches!(op, Op::Negate | Op::Abs) { result } else { result.tidy() }
    }
}

macro_rules! float {
    ($float:ident, $nan:literal, $functions:ident, $flush:expr) => {
        impl Real for $float {
            const ONE: Self = 1.0;

            #[inline(always)]
            fn untidy(op: Op, a: Self, b: Self) -> Self {
                match op {
                    Op::Negate => -a,
                    Op::Abs => a.abs(),
                    Op::Sign if a > 0.0 => 1.0,
                    Op::Sign if a < 0.0 => -1.0,
                    Op::Sign => 0.0,
                    Op::Square => a * a,
                    Op::Reciprocal => 1.0 / a,
                    Op::Sqrt => a.sqrt(),
                    Op::Floor => a.floor(),
                    Op::Ceil => a.ceil(),
                    Op::Round => a.round(),
                    Op::Trunc => a.trunc(),
                    Op::RoundEven => a.round_ties_even(),
                    Op::Cbrt => libm::cbrt(a.into()) as Self,
                    Op::Erf => libm::erf(a.into()) as Self,
                    Op::Exp2 => libm::exp2(a.into()) as Self,
                    Op::Expm1 => libm::expm1(a.into()) as Self,
                    Op::Atan2 => libm::atan2(a.into(), b.into()) as Self,
                    Op::Exp => $functions::exp(a),
                    Op::Log => $functions::log(a),
                    Op::Log1p => $functions::log1p(a),
                    Op::Sin => $functions::sin(a),
                    Op::Cos => $functions::cos(a),
                    Op::Tan => $functions::tan(a),
                    Op::Asin => $functions::asin(a),
                    Op::Acos => $functions::acos(a),
                    Op::Tanh => $functions::tanh(a),
                    Op::Sigmoid => 1.0 / (1.0 + $functions::exp(-a)),
                    Op::TanhGrad => {
                        let t = $functions::tanh(a);
                        1.0 - t * t
                    }
                    Op::Add => a + b,
                    Op::Sub => a - b,
                    Op::Mul => a * b,
                    Op::Div => a / b,
                    Op::FloorDiv => (a / b).floor(),
                    Op::Mod => a % b,
                    Op::FloorMod => match a % b {
                        0.0 => Self::copysign(0.0, b),
                        rest if (rest < 0.0) != (b < 0.0) => rest + b,
                        rest => rest,
                    },
                    Op::Max | Op::Min if a.is_nan() | b.is_nan() => Self::NAN,
                    // Equal operands differ at most in the sign of a zero.
                    Op::Max if a == b => Self::from_bits(a.to_bits() & b.to_bits()),
                    Op::Min if a == b => Self::from_bits(a.to_bits() | b.to_bits()),
                    Op::Max if a > b => a,
                    Op::Min if a < b => a,
                    Op::Max | Op::Min => b,
                    Op::SquaredDifference => (a - b) * (a - b),
                    Op::Pow => $functions::pow(a, b),
                    Op::SigmoidGrad => {
                        let s = 1.0 / (1.0 + $functions::exp(-a));
                        (b * s) * (1.0 - s)
                    }
                    Op::ChipMul => $flush($flush(a) * $flush(b)),
                    _ => unreachable!("not float arithmetic"),
                }
            }

            #[inline(always)]
            fn tidy(self) -> Self {
                // As integers: an optimiser may treat one NaN as the same as another.
                let nan = self.abs().to_bits() > Self::INFINITY.to_bits();
                Self::from_bits(if nan { $nan } else { self.to_bits() })
            }
        }
    };
}

float!(f32, 0x7fc0_0000, single, flush);
float!(f64, 0x7ff8_0000_0000_0000, libm, std::convert::identity);
