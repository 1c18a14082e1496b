//! Functions of arguments that f32 can hold, computed in f64 to 36 bits or more. One rounding
//! then gives the f32 or f16 result.

use std::f64::consts::{self, FRAC_1_SQRT_2, FRAC_PI_2, LOG2_E, PI};

use super::constants::{ASIN, COS, EXP, LN_2, LOG, SIN, TWO_OVER_PI};
use super::series;
use crate::num::pow2;

/// Beside this an f64 has no fraction bits, so a sum's low bits are the nearest whole number.
const SHIFT: f64 = 1.5 * pow2(52);

/// `2^k` and `q` such that `e^x = 2^k (1 + q)`. Beyond ±700, `x` counts as ±700.
#[inline(always)]
fn split_exp(x: f64) -> (f64, f64) {
    let x = x.clamp(-700.0, 700.0);
    let shifted = x * LOG2_E + SHIFT;
    let k = shifted - SHIFT;
    let r = (x - k * LN_2[0]) - k * LN_2[1];
    (f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52), r * r * series(r, &EXP) + r)
}

/// Finite for every finite `x`, so that f16 can tell an overflow from an infinity.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let (power, q) = split_exp(x);
    if x == f64::INFINITY { x } else { (q + 1.0) * power }
}

#[inline(always)]
pub fn tanh(x: f64) -> f64 {
    let (power, q) = split_exp(2.0 * x.abs());
    let exp_minus_one = power * q + (power - 1.0);
    (exp_minus_one / (exp_minus_one + 2.0)).copysign(x)
}

#[inline(always)]
pub fn log(x: f64) -> f64 {
    // x = 2^k m, with m between √½ and √2.
    let above = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits());
    let k = f64::from((above >> 32) as i32 >> 20);
    let m = f64::from_bits(x.to_bits().wrapping_sub(above >> 52 << 52));
    let s = (m - 1.0) / (m + 1.0);
    let result = k * consts::LN_2 + s * series(s * s, &LOG);
    let result = if x < f64::INFINITY { result } else { x };
    let result = if x < 0.0 { f64::NAN } else { result };
    if x == 0.0 { f64::NEG_INFINITY } else { result }
}

#[inline(always)]
pub fn log1p(x: f64) -> f64 {
    // Only below this does 1 + x lose bits that matter.
    let (tiny, result) = (x.abs() < pow2(-28), log(1.0 + x));
    if tiny { x - 0.5 * x * x } else { result }
}

#[inline(always)]
pub fn pow(a: f64, b: f64) -> f64 {
    let power = exp(b * log(a.abs()));
    // Rounding away the last 16 bits makes a power such as 2³ exact, which it must be for
    // stochastic rounding to leave it alone, and for a tie to go to even.
    let rounded = f64::from_bits(power.to_bits().wrapping_add(0x8000) & !0xffff);
    let power = if power.is_nan() { power } else { rounded };
    let whole = b.floor() == b;
    let odd = whole & ((0.5 * b).floor() != 0.5 * b);
    let power = if odd { power.copysign(a) } else { power };
    let power = if (a < 0.0) & (a > f64::NEG_INFINITY) & !whole { f64::NAN } else { power };
    let one = (b == 0.0) | (a == 1.0) | (a == -1.0) & (b.abs() == f64::INFINITY);
    if one { 1.0 } else { power }
}

/// The number of quarter turns nearest to `|x|`, in the low bits, and the sine and cosine of the
/// rest. Whole turns drop out of each exact product, so a huge `x` loses nothing.
#[inline(always)]
fn quarter_turns(x: f64) -> (u64, f64, f64) {
    let (mut quarters, mut rest) = (SHIFT, 0.0);
    for piece in TWO_OVER_PI {
        let product = x.abs() * piece;
        let sum = rest + (product - 4.0 * (0.25 * product).round_ties_even());
        let whole = sum.round_ties_even();
        quarters += whole;
        rest = sum - whole;
    }
    let r = rest * FRAC_PI_2;
    (quarters.to_bits(), r * series(-r * r, &SIN), series(-r * r, &COS))
}

/// `x`, negated if the top bit of `sign` is set.
#[inline(always)]
fn flip(x: f64, sign: u64) -> f64 {
    f64::from_bits(x.to_bits() ^ sign & 1 << 63)
}

#[inline(always)]
pub fn sin(x: f64) -> f64 {
    let (quarters, sin, cos) = quarter_turns(x);
    flip(if quarters & 1 == 0 { sin } else { cos }, quarters << 62 ^ x.to_bits())
}

#[inline(always)]
pub fn cos(x: f64) -> f64 {
    let (quarters, sin, cos) = quarter_turns(x);
    flip(if quarters & 1 == 0 { cos } else { sin }, quarters.wrapping_add(1) << 62)
}

#[inline(always)]
pub fn tan(x: f64) -> f64 {
    let (quarters, sin, cos) = quarter_turns(x);
    let (above, below) = if quarters & 1 == 0 { (sin, cos) } else { (-cos, sin) };
    flip(above / below, x.to_bits())
}

/// `asin |x|` up to ½; beyond that, where the series is slow, `acos |x| / 2`.
#[inline(always)]
fn small_angle(x: f64) -> f64 {
    let square = if x.abs() > 0.5 { 0.5 - 0.5 * x.abs() } else { x * x };
    square.sqrt() * series(square, &ASIN)
}

#[inline(always)]
pub fn asin(x: f64) -> f64 {
    let angle = small_angle(x);
    if x.abs() > 0.5 { FRAC_PI_2 - 2.0 * angle } else { angle }.copysign(x)
}

#[inline(always)]
pub fn acos(x: f64) -> f64 {
    let angle = small_angle(x);
    let near_an_end = if x > 0.0 { 2.0 * angle } else { PI - 2.0 * angle };
    if x.abs() > 0.5 { near_an_end } else { FRAC_PI_2 - angle.copysign(x) }
}
