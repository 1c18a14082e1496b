//! Faster ways to the f32 results of `log`, `sin`, `cos` and `pow`.
//!
//! Those are defined as an f64 result that is then rounded. Any other f64 that is close enough rounds
//! to the same f32, unless it lies near the middle between two. So a vector takes a shorter formula,
//! with fused operations where the CPU has them, and falls back on the definition if a lane is near
//! such a middle, or has an argument that the formula does not cover.

use std::f32::consts::FRAC_1_SQRT_2;
use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_E, PI};

use fearless_simd::{Level, dispatch, f32x16, f64x8, i32x16, prelude::*, u32x16, u64x8};

use crate::math::Op;
use crate::math::functions::constants::{self, EXP, LOG, WIDE_SIN};
use crate::math::real::Real;
use crate::num::pow2;

const LANES: usize = 16;
/// Beside this an f64 has no fraction bits.
const SHIFT: f64 = 1.5 * pow2(52);

/// The sixteen lanes of an f32 vector.
type Wide<S> = (f64x8<S>, f64x8<S>);

#[inline(always)]
#[allow(clippy::disallowed_methods, reason = "the margins cover fused and unfused alike")]
fn mul_add<S: Simd>(
    x: f64x8<S>,
    factor: impl SimdInto<f64x8<S>, S>,
    term: impl SimdInto<f64x8<S>, S>,
) -> f64x8<S> {
    x.mul_add(factor, term)
}

/// The polynomial with the first `N` of these coefficients, in two chains of odd and even terms.
#[inline(always)]
fn series<S: Simd, const N: usize>(x: f64x8<S>, terms: &[f64]) -> f64x8<S> {
    let square = x * x;
    let mut chains = [f64x8::splat(x.simd, terms[N - 1]), f64x8::splat(x.simd, terms[N - 2])];
    for index in (0..N - 2).rev() {
        chains = [chains[1], mul_add(chains[0], square, terms[index])];
    }
    mul_add(chains[0], x, chains[1])
}

/// Whether any lane is within `2^MARGIN` of its own last places of the middle between two f32.
#[inline(always)]
fn is_near_a_tie<S: Simd, const MARGIN: u32>((low, high): Wide<S>) -> bool {
    // An f32 drops the low 29 bits.
    let (low, high): (u32x16<S>, u32x16<S>) = (low.bitcast(), high.bitcast());
    let distance = (low.unzip_low(high) + ((1 << 28) + (1 << MARGIN))) & ((1 << 29) - 1);
    distance.simd_lt(2 << MARGIN).any_true()
}

#[inline(always)]
fn are_positive_and_normal<S: Simd>(x: f32x16<S>) -> bool {
    let above = x.bitcast::<u32x16<S>>() - f32::MIN_POSITIVE.to_bits();
    above.simd_lt(f32::INFINITY.to_bits() - f32::MIN_POSITIVE.to_bits()).all_true()
}

/// With 8 terms the relative error is below 2^-44, and with 9 below 2^-49.
#[inline(always)]
fn wide_log<S: Simd, const TERMS: usize>(x: f32x16<S>) -> Wide<S> {
    #[inline(always)]
    fn half<S: Simd, const TERMS: usize>(k: f64x8<S>, m: f64x8<S>) -> f64x8<S> {
        let s = (m - 1.0) / (m + 1.0);
        mul_add(s, series::<S, TERMS>(s * s, &LOG), k * LN_2)
    }
    // x = 2^k m, with m between √½ and √2.
    let bits: i32x16<S> = x.bitcast();
    let k = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let m = (bits - (k << 23)).bitcast::<f32x16<S>>().widen();
    let k = k.to_float::<f32x16<S>>().widen();
    (half::<S, TERMS>(k.0, m.0), half::<S, TERMS>(k.1, m.1))
}

#[inline(always)]
fn log<S: Simd>(x: f32x16<S>) -> Option<f32x16<S>> {
    let result = wide_log::<S, 8>(x);
    let is_sure = are_positive_and_normal(x) & !is_near_a_tie::<S, 11>(result);
    is_sure.then_some(result.0.narrow(result.1))
}

/// `sin |x|`, or `cos |x|`, which is the sine of what is left after some half turns and a quarter.
#[inline(always)]
fn wide_sine<S: Simd, const IS_COS: bool>(size: f64x8<S>) -> f64x8<S> {
    // The first part has 33 bits, so its product with a count below 2^19 is exact.
    const PI_HIGH: f64 = (PI * pow2(31)) as u64 as f64 * pow2(-31);
    const PI_LOW: f64 = PI - PI_HIGH + 1.224_646_799_147_353_2e-16;
    let shifted = if IS_COS {
        mul_add(size, FRAC_1_PI, 0.5) + SHIFT
    } else {
        mul_add(size, FRAC_1_PI, SHIFT)
    };
    let turns = if IS_COS { shifted - SHIFT - 0.5 } else { shifted - SHIFT };
    let rest = mul_add(turns, -PI_LOW, mul_add(turns, -PI_HIGH, size));
    let sine: u64x8<S> = (rest * series::<S, 9>(-rest * rest, &WIDE_SIN)).bitcast();
    (sine ^ shifted.bitcast::<u64x8<S>>() << 63).bitcast()
}

#[inline(always)]
fn sine<S: Simd, const IS_COS: bool>(x: f32x16<S>) -> Option<f32x16<S>> {
    const LARGEST: f32 = 16_384.0;
    let (low, high) = x.abs().widen();
    let result = (wide_sine::<S, IS_COS>(low), wide_sine::<S, IS_COS>(high));
    let is_sure = x.abs().simd_le(LARGEST).all_true() & !is_near_a_tie::<S, 11>(result);
    let sign = x.bitcast::<u32x16<S>>() & if IS_COS { 0 } else { 1 << 31 };
    is_sure.then_some((result.0.narrow(result.1).bitcast::<u32x16<S>>() ^ sign).bitcast())
}

/// The relative error is below 2^-41.
#[inline(always)]
fn wide_exp<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let shifted = mul_add(x, LOG2_E, SHIFT);
    let k = shifted - SHIFT;
    let rest = mul_add(k, -constants::LN_2[1], mul_add(k, -constants::LN_2[0], x));
    let power = mul_add(rest * rest, series::<S, 9>(rest, &EXP), rest + 1.0);
    (power.bitcast::<u64x8<S>>() + (shifted.bitcast::<u64x8<S>>() << 52)).bitcast()
}

/// The definition rounds to 2^16 of the last places on its way, and both sides' errors add less than
/// 2^14 more: that of the logarithm, times at most 87, and that of the exponential.
#[inline(always)]
fn pow<S: Simd>(a: f32x16<S>, b: f32x16<S>) -> Option<f32x16<S>> {
    // Beyond this a result may not be a normal f32.
    const LARGEST: f64 = 87.0;
    let (log, b) = (wide_log::<S, 9>(a), b.widen());
    let (low, high) = (log.0 * b.0, log.1 * b.1);
    let result = (wide_exp(low), wide_exp(high));
    let fits = (low.abs().simd_le(LARGEST) & high.abs().simd_le(LARGEST)).all_true();
    let is_sure = are_positive_and_normal(a) & fits & !is_near_a_tie::<S, 16>(result);
    is_sure.then_some(result.0.narrow(result.1))
}

#[inline(always)]
fn shortcut<S: Simd>(op: Op, a: f32x16<S>, b: f32x16<S>) -> Option<f32x16<S>> {
    match op {
        Op::Log => log(a),
        Op::Sin => sine::<S, false>(a),
        Op::Cos => sine::<S, true>(a),
        _ => pow(a, b),
    }
}

/// Gives the elements that took the shortcut.
#[inline(always)]
fn each<S: Simd>(simd: S, op: Op, a: &[f32], b: &[f32], out: &mut [f32]) -> usize {
    // After a vector that fails, more are likely to, so it is not the only one to take the long way.
    const DETOUR: usize = 4 * LANES;
    let (mut at, mut taken) = (0, 0);
    while at < out.len() {
        if let (Some(a), Some(b), Some(out)) =
            (a[at..].first_chunk(), b[at..].first_chunk(), out[at..].first_chunk_mut())
            && let Some(result) =
                shortcut(op, f32x16::load_array_ref(simd, a), f32x16::load_array_ref(simd, b))
        {
            result.store_array(out);
            (at, taken) = (at + LANES, taken + LANES);
            continue;
        }
        let end = out.len().min(at + DETOUR);
        for ((out, &a), &b) in out[at..end].iter_mut().zip(&a[at..]).zip(&b[at..]) {
            *out = f32::apply(op, a, b);
        }
        at = end;
    }
    taken
}

/// Applies one of the four operations. Gives the elements that took the shortcut.
pub fn run(level: Level, op: Op, a: &[f32], b: &[f32], out: &mut [f32]) -> usize {
    match op {
        Op::Log => dispatch!(level, simd => each(simd, Op::Log, a, b, out)),
        Op::Sin => dispatch!(level, simd => each(simd, Op::Sin, a, b, out)),
        Op::Cos => dispatch!(level, simd => each(simd, Op::Cos, a, b, out)),
        _ => dispatch!(level, simd => each(simd, Op::Pow, a, b, out)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::SimdLevel;

    /// Gives the share of the elements that took the shortcut.
    fn compare(op: Op, a: &[f32], b: &[f32]) -> f64 {
        let defined: Vec<_> = a.iter().zip(b).map(|(&a, &b)| f32::apply(op, a, b)).collect();
        let (mut out, mut least) = (vec![0.0; a.len()], a.len());
        for level in SimdLevel::available() {
            least = least.min(run(level.raw(), op, a, b, &mut out));
            let differs = |&i: &usize| out[i].to_bits() != defined[i].to_bits();
            if let Some(i) = (0..a.len()).find(differs) {
                panic!(
                    "{op:?}({:e}, {:e}) on {level}: {:e}, not {:e}",
                    a[i], b[i], out[i], defined[i]
                );
            }
        }
        least as f64 / a.len() as f64
    }

    const UNARY: [Op; 3] = [Op::Log, Op::Sin, Op::Cos];

    fn compare_unary(op: Op, step: usize) {
        let mut share = 0.0;
        for top in 0..256_u32 {
            let bits = (0..1 << 24).step_by(step).map(|low| top << 24 | low);
            let x: Vec<_> = bits.map(f32::from_bits).collect();
            share += compare(op, &x, &x) / 256.0;
        }
        assert!(share > 0.45, "{op:?}: {share}");
    }

    /// The exponents are such that the results are spread over all that f32 can hold.
    fn compare_pow(step: usize) {
        for top in 1..127_u32 {
            let bits = (0..1 << 24).step_by(step).map(|low| top << 24 | low);
            let a: Vec<_> = bits.map(f32::from_bits).collect();
            let scattered = |a: f32| a.to_bits().wrapping_mul(0x9e37_79b9) as i32 as f32 / 2.5e7;
            let b: Vec<_> = a.iter().map(|&a| scattered(a) / f32::apply(Op::Log, a, a)).collect();
            assert!(compare(Op::Pow, &a, &b) > 0.8);
        }
    }

    #[test]
    fn shortcuts_give_the_defined_bits() {
        UNARY.into_iter().for_each(|op| compare_unary(op, 20_011));
        compare_pow(5_003);
        // Whole powers are often ties, and the edges each fill a vector.
        let whole: Vec<_> = (1..1 << 14).map(|n| n as f32).collect();
        for b in [2.0, 3.0, 0.5, -1.0, 0.0, 20.0, f32::INFINITY, f32::NAN] {
            compare(Op::Pow, &whole, &vec![b; whole.len()]);
            for a in [0.0, -0.0, 1.0, -2.0, 1e-45, f32::MAX, f32::INFINITY, f32::NAN] {
                for op in [Op::Log, Op::Sin, Op::Cos, Op::Pow] {
                    compare(op, &[a; LANES], &[b; LANES]);
                }
            }
        }
    }

    #[test]
    #[ignore = "takes minutes in release"]
    fn shortcuts_give_the_defined_bits_for_every_argument() {
        std::thread::scope(|scope| {
            for op in UNARY {
                scope.spawn(move || compare_unary(op, 1));
            }
            compare_pow(1);
        });
    }
}
