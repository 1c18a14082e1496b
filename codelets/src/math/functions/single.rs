//! The f32 functions. `exp` and `tanh`, which networks spend their time in, stay in f32; the
//! others round a wide result.

use std::f32::consts::LOG2_E;

use super::constants::{SINGLE_EXP, SINGLE_LN_2};
use super::{series, wide};

/// `k` and `q` such that `e^x = 2^k (1 + q)`, with `|q|` below 0.42.
#[inline(always)]
fn split_exp(x: f32) -> (i32, f32) {
    // Beside this an f32 has no fraction bits, so the sum's low bits are the nearest whole number.
    const SHIFT: f32 = 1.5 * (1 << 23) as f32;
    let shifted = x * LOG2_E + SHIFT;
    let k = shifted - SHIFT;
    let r = (x - k * SINGLE_LN_2[0]) - k * SINGLE_LN_2[1];
    (shifted.to_bits().wrapping_sub(SHIFT.to_bits()) as i32, r * r * series(r, &SINGLE_EXP) + r)
}

#[inline(always)]
fn pow2(exponent: i32) -> f32 {
    f32::from_bits((exponent.wrapping_add(127) as u32) << 23)
}

#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let (k, q) = split_exp(x.clamp(-104.0, 89.0));
    // In two steps, since 2^k itself may be out of range.
    (q + 1.0) * pow2(k >> 1) * pow2(k - (k >> 1))
}

#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let (k, q) = split_exp(2.0 * x.abs().clamp(0.0, 10.0));
    let exp_minus_one = pow2(k) * q + (pow2(k) - 1.0);
    (exp_minus_one / (exp_minus_one + 2.0)).copysign(x)
}

macro_rules! rounded_from_wide {
    ($($name:ident($($x:ident),+))*) => {$(
        #[inline(always)]
        pub fn $name($($x: f32),+) -> f32 {
            wide::$name($($x.into()),+) as f32
        }
    )*};
}

rounded_from_wide! { log(x) log1p(x) sin(x) cos(x) tan(x) asin(x) acos(x) pow(a, b) }
