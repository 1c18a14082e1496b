//! The samplers whose arithmetic is in f16. They compute in f32, which holds a product of two f16
//! exactly, and has the 24 bits that make rounding a sum twice harmless.

use fearless_simd::{f32x16, prelude::*, u8x64, u16x16, u16x32};
use half::f16;

use super::draws::Draw;
use super::fill::{LINE, Sampler};
use super::samplers::{THIRTY_SECONDS, words};
use crate::num::pow2;
use crate::poprand::distribution::fits_f16;
use crate::simd::{narrow_f16x16, widen_f16x16};

/// The chip's `x * scale + offset` in f16, with `nanoo` off. `HOW` is the least that it must do.
#[derive(Clone, Copy)]
pub struct AffineF16<const HOW: u8> {
    pub scale: f32,
    pub offset: f32,
}

/// The product is an f16 already.
pub const EXACT: u8 = 0;
/// The product must be rounded, but nothing can overflow.
pub const ROUNDING: u8 = 1;
/// Right for any operands.
pub const SATURATING: u8 = 2;

/// The cheapest `HOW` that is right for these, and any f16 below 6 that is a multiple of 2^-17.
pub fn cheapest_affine_f16(scale: f32, offset: f32) -> u8 {
    let is_exact = scale.to_bits() << 9 == 0 && scale.abs() >= pow2(-7) as f32;
    match (fits_f16(scale, offset), is_exact) {
        (true, true) => EXACT,
        (true, false) => ROUNDING,
        (false, _) => SATURATING,
    }
}

#[inline(always)]
fn clamped<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    x.min(f16::MAX.to_f32_const()).max(f16::MIN.to_f32_const())
}

/// For a product that is exact, so that fusing it with the sum changes nothing.
#[inline(always)]
#[allow(clippy::disallowed_methods, reason = "fused or not, the result is the same")]
fn exact_mul_add<S: Simd>(x: f32x16<S>, factor: f32, term: f32x16<S>) -> f32x16<S> {
    x.mul_add(factor, term)
}

impl<const HOW: u8> AffineF16<HOW> {
    #[inline(always)]
    fn of<S: Simd>(self, x: f32x16<S>) -> u16x16<S> {
        let (simd, Self { scale, offset }) = (x.simd, self);
        let sum = match HOW {
            EXACT => exact_mul_add(x, scale, f32x16::splat(simd, offset)),
            ROUNDING => widen_f16x16(simd, narrow_f16x16(simd, x * scale)) + offset,
            _ => clamped(widen_f16x16(simd, narrow_f16x16(simd, clamped(x * scale))) + offset),
        };
        narrow_f16x16(simd, sum)
    }
}

/// Each of sixteen numbers, in the low bits of the float `base`.
#[inline(always)]
fn over<S: Simd>(numbers: u16x16<S>, base: f32) -> f32x16<S> {
    let (low, high) = numbers.widen();
    (low.combine(high) | base.to_bits()).bitcast()
}

/// `f16sufromui`. Beside `x * 2^13` an f32 keeps 11 bits of `x`, and since that product ends in
/// zeros, a tie goes to even. What would be an f16 subnormal has fewer bits than that.
#[inline(always)]
fn symmetric<S: Simd>(bits: u16x16<S>) -> f32x16<S> {
    let exact = over(bits, 128.0) - 128.5 + pow2(-17) as f32;
    exact_mul_add(exact, -8192.0, exact_mul_add(exact, 8192.0, exact))
}

#[derive(Clone, Copy)]
pub struct UniformF16<const HOW: u8>(pub AffineF16<HOW>);

impl<const HOW: u8> Sampler for UniformF16<HOW> {
    const DRAW: Draw = Draw::Bits;

    #[inline(always)]
    fn line<S: Simd>(&self, simd: S, draws: &[u64], _: &[u8; LINE]) -> u8x64<S> {
        let (low, high) = words(simd, draws).bitcast::<u16x32<S>>().split();
        self.0.of(symmetric(low)).combine(self.0.of(symmetric(high))).bitcast()
    }
}

#[derive(Clone, Copy)]
pub struct NormalF16<const HOW: u8>(pub AffineF16<HOW>);

impl<const HOW: u8> Sampler for NormalF16<HOW> {
    const DRAW: Draw = Draw::FourSums;

    #[inline(always)]
    fn line<S: Simd>(&self, simd: S, draws: &[u64], _: &[u8; LINE]) -> u8x64<S> {
        const MIDDLE: f32 = THIRTY_SECONDS + 186.0 / 32.0;
        let (low, high) = words(simd, draws).bitcast::<u16x32<S>>().split();
        let low = self.0.of(over(low, THIRTY_SECONDS) - MIDDLE);
        low.combine(self.0.of(over(high, THIRTY_SECONDS) - MIDDLE)).bitcast()
    }
}

/// The chip's product of any f16 values with `scale`.
#[inline(always)]
pub fn scaled<S: Simd>(x: u16x16<S>, scale: f32) -> u16x16<S> {
    let product = widen_f16x16(x.simd, x) * scale;
    let nan = f32x16::splat(x.simd, f32::NAN);
    narrow_f16x16(x.simd, product.is_finite().select(clamped(product), nan))
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::rng::f16sufromui;
    use crate::simd::SimdLevel;

    #[test]
    fn every_symmetric_value_is_the_chips() {
        for level in SimdLevel::available() {
            for first in (0..=u16::MAX).step_by(16) {
                let bits: [u16; 16] = std::array::from_fn(|lane| first + lane as u16);
                let values = dispatch!(level.raw(), simd => symmetric(u16x16::load_array(simd, bits)).to_array());
                assert_eq!(values, bits.map(|bits| f16sufromui(bits).to_f32()), "{level}");
            }
        }
    }
}
