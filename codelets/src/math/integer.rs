//! The operations on integers, which wrap.

use super::Op;
use super::real::Real;

/// Evaluates `$body` with `$T` as the Rust type of an integer `$dtype`.
macro_rules! with_integer {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_integer!($dtype, $T => $body; I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32, I64 i64, U64 u64)
    };
    ($dtype:expr, $T:ident => $body:expr; $($name:ident $rust:ty),*) => {
        match $dtype {
            $($crate::num::DType::$name => {
                type $T = $rust;
                $body
            })*
            _ => unreachable!("not an integer type"),
        }
    };
}
pub(super) use with_integer;

macro_rules! integers {
    ($($integer:ty, $unsigned:ty;)*) => {$(
        /// The caller rules out [`Op::refusal`] first.
        impl Real for $integer {
            const ONE: Self = 1;

            #[inline(always)]
            fn untidy(op: Op, a: Self, b: Self) -> Self {
                let is_negative = |x: Self| i128::from(x) < 0;
                let rounded_up = || a.wrapping_rem(b) != 0 && is_negative(a) != is_negative(b);
                // A negative count is a long one, and shifts every bit out.
                let count = u32::try_from(i128::from(b)).unwrap_or(u32::MAX);
                match op {
                    Op::Negate => a.wrapping_neg(),
                    Op::Abs if is_negative(a) => a.wrapping_neg(),
                    Op::Abs => a,
                    Op::Sign => Self::from(a > 0).wrapping_sub(is_negative(a).into()),
                    Op::Square => a.wrapping_mul(a),
                    Op::Reciprocal => 1 / a,
                    Op::Add => a.wrapping_add(b),
                    Op::Sub => a.wrapping_sub(b),
                    Op::Mul => a.wrapping_mul(b),
                    Op::Div => a.wrapping_div(b),
                    Op::FloorDiv => a.wrapping_div(b) - Self::from(rounded_up()),
                    Op::Mod => a.wrapping_rem(b),
                    Op::FloorMod => a.wrapping_rem(b) + if rounded_up() { b } else { 0 },
                    Op::Max => Ord::max(a, b),
                    Op::Min => Ord::min(a, b),
                    Op::SquaredDifference => a.wrapping_sub(b).wrapping_mul(a.wrapping_sub(b)),
                    Op::Pow => wrapping_pow(a as u64, b as u64) as Self,
                    Op::BitwiseNot => !a,
                    Op::CountOnes => a.count_ones() as Self,
                    Op::LeadingZeros => a.leading_zeros() as Self,
                    Op::BitwiseAnd => a & b,
                    Op::BitwiseOr => a | b,
                    Op::BitwiseXor => a ^ b,
                    Op::ShiftLeft => a.unbounded_shl(count),
                    Op::ShiftRight => a.unbounded_shr(count),
                    Op::ShiftRightLogical => (a as $unsigned).unbounded_shr(count) as Self,
                    _ => unreachable!("not integer arithmetic"),
                }
            }

            #[inline(always)]
            fn tidy(self) -> Self {
                self
            }
        }
    )*};
}

integers! { i8, u8; u8, u8; i16, u16; u16, u16; i32, u32; u32, u32; i64, u64; u64, u64; }

/// The standard library's takes only 32 bits of an exponent.
fn wrapping_pow(base: u64, exponent: u64) -> u64 {
    let high = base.wrapping_pow(1 << 16).wrapping_pow(1 << 16);
    base.wrapping_pow(exponent as u32).wrapping_mul(high.wrapping_pow((exponent >> 32) as u32))
}
