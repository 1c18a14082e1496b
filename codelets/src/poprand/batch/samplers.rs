//! From a line's draws to its samples, for each distribution and type.

use fearless_simd::{f32x16, i32x16, prelude::*, u8x64, u16x32, u32x16, u64x8};
use half::f16;

use super::draws::Draw;
use super::fill::{LINE, Sampler};
use super::halves;
use crate::num::{DType, flush, pow2};
use crate::poprand::LogUniform;
use crate::simd::narrow_f16x16;

/// The chip's `x * scale + offset` in f32. `HOW` is a constant because a branch on it in the inner
/// loop spoils the order of the instructions.
#[derive(Clone, Copy)]
pub struct Affine<const HOW: u8> {
    scale: f32,
    offset: f32,
}

/// The product is exact, so fusing it with the sum changes nothing.
pub const FUSED: u8 = 0;
/// No result can be subnormal, so the host's arithmetic is the chip's.
pub const PLAIN: u8 = 1;
/// Right for any operands.
pub const FLUSHING: u8 = 2;

/// The cheapest `HOW` that is right for these.
pub fn cheapest_affine(scale: f32, offset: f32) -> u8 {
    // Above this, every product and sum is a multiple of 2^-117.
    let is_large = |x: f32| x == 0.0 || x.abs() >= pow2(-60) as f32;
    let is_power_of_two = scale.to_bits() << 9 == 0 && scale.abs() < pow2(60) as f32;
    match (is_large(scale) && is_large(offset), is_power_of_two) {
        (true, true) => FUSED,
        (true, false) => PLAIN,
        (false, _) => FLUSHING,
    }
}

impl<const HOW: u8> Affine<HOW> {
    pub fn new(scale: f32, offset: f32) -> Self {
        Self { scale: flush(scale), offset: flush(offset) }
    }

    #[inline(always)]
    fn of<S: Simd>(self, x: f32x16<S>) -> u8x64<S> {
        let Self { scale, offset } = self;
        match HOW {
            #[allow(clippy::disallowed_methods, reason = "fused or not, the result is the same")]
            FUSED => x.mul_add(scale, offset),
            PLAIN => x * scale + offset,
            _ => flushed(flushed(x * scale) + offset),
        }
        .bitcast()
    }
}

#[inline(always)]
pub fn words<S: Simd>(simd: S, draws: &[u64]) -> u32x16<S> {
    u64x8::from_slice(simd, &draws[..8]).bitcast()
}

#[inline(always)]
fn flushed<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    x.abs().simd_lt(f32::MIN_POSITIVE).select(f32x16::splat(x.simd, 0.0).copysign(x), x)
}

/// The low 16 bits of each word, below a float's upper half, make an exact `base + low * ulp`.
#[inline(always)]
fn low_half_over<S: Simd>(words: u32x16<S>, base: f32) -> f32x16<S> {
    let halves = |word: u32| u32x16::splat(words.simd, word).bitcast::<u16x32<S>>();
    halves(1).simd_eq(1).select(words.bitcast(), halves(base.to_bits())).bitcast()
}

/// `f32sufromui`: two exact halves, whose sum rounds once.
#[inline(always)]
fn symmetric<S: Simd>(words: u32x16<S>) -> f32x16<S> {
    let high = low_half_over(words >> 16, 128.0) - 128.5;
    let low = low_half_over(words, pow2(-9) as f32) - (pow2(-9) - pow2(-33)) as f32;
    high + low
}

#[derive(Clone, Copy)]
pub struct Uniform<const HOW: u8>(pub Affine<HOW>);

impl<const HOW: u8> Sampler for Uniform<HOW> {
    const DRAW: Draw = Draw::Bits;

    #[inline(always)]
    fn line<S: Simd>(&self, simd: S, draws: &[u64], _: &[u8; LINE]) -> u8x64<S> {
        self.0.of(symmetric(words(simd, draws)))
    }
}

#[derive(Clone, Copy)]
pub struct Normal<const HOW: u8>(pub Affine<HOW>);

/// A float from 2^18 up counts in 32nds, so a sum in its low bits is already divided.
pub const THIRTY_SECONDS: f32 = 262_144.0;

impl<const HOW: u8> Sampler for Normal<HOW> {
    const DRAW: Draw = Draw::TwoSums;

    #[inline(always)]
    fn line<S: Simd>(&self, simd: S, draws: &[u64], _: &[u8; LINE]) -> u8x64<S> {
        let sums: f32x16<S> = (words(simd, draws) | THIRTY_SECONDS.to_bits()).bitcast();
        self.0.of(sums - (THIRTY_SECONDS + 186.0 / 32.0))
    }
}

/// The full range of i32.
#[derive(Clone, Copy)]
pub struct Bits;

impl Sampler for Bits {
    const DRAW: Draw = Draw::Bits;

    #[inline(always)]
    fn line<S: Simd>(&self, simd: S, draws: &[u64], _: &[u8; LINE]) -> u8x64<S> {
        words(simd, draws).bitcast()
    }
}

#[derive(Clone, Copy)]
pub struct Int {
    pub scale: u32,
    pub offset: i32,
}

impl Sampler for Int {
    const DRAW: Draw = Draw::Bits;
    const AHEAD: usize = 2;

    #[inline(always)]
    fn line<S: Simd>(&self, simd: S, draws: &[u64], _: &[u8; LINE]) -> u8x64<S> {
        let bits: u64x8<S> = words(simd, draws).bitcast();
        let high_first: u32x16<S> = (bits << 32 | bits >> 32).bitcast();
        let scaled = high_first.to_float::<f32x16<S>>() * (self.scale as f32 * pow2(-32) as f32);
        (scaled.to_int::<i32x16<S>>() + self.offset).bitcast()
    }
}

#[derive(Clone, Copy)]
pub struct WideInt {
    pub scale: u32,
    pub offset: i32,
}

impl Sampler for WideInt {
    const DRAW: Draw = Draw::Bits;
    const GRAIN: usize = 4;

    #[inline(always)]
    fn line<S: Simd>(&self, simd: S, draws: &[u64], _: &[u8; LINE]) -> u8x64<S> {
        let u = words(simd, draws).unzip_low(words(simd, &draws[8..]));
        let (uh, ul, sh, sl) = (u >> 16, u & 0xffff, self.scale >> 16, self.scale & 0xffff);
        (uh * sh + ((uh * sl) >> 16) + ((ul * sh) >> 16) + self.offset as u32).bitcast()
    }
}

/// `x` where `rmask` keeps it, and zero elsewhere.
#[inline(always)]
fn masked<S: Simd>(bits: u32x16<S>, p: u32, is_f16: bool, x: u32x16<S>) -> u32x16<S> {
    let simd = bits.simd;
    if is_f16 {
        let kept = bits.bitcast::<u16x32<S>>().simd_le(p.saturating_sub(1) as u16);
        let x = if p == 0 { u32x16::splat(simd, 0) } else { x };
        kept.select(x.bitcast(), u16x32::splat(simd, 0)).bitcast()
    } else {
        let bits: u64x8<S> = bits.bitcast();
        let lanes: i32x16<S> = (bits & 0xffff | (bits & 0xffff_0000) << 16).bitcast();
        lanes.simd_lt(p as i32).select(x, u32x16::splat(simd, 0))
    }
}

#[derive(Clone, Copy)]
pub struct Bernoulli {
    p: u32,
    is_f16: bool,
    /// A word of ones in the output type.
    ones: u32,
}

impl Bernoulli {
    pub fn new(dtype: DType, p: u32) -> Self {
        let ones = match dtype {
            DType::F16 => bytemuck::cast([f16::ONE; 2]),
            DType::I32 => 1,
            _ => 1f32.to_bits(),
        };
        Self { p, is_f16: dtype == DType::F16, ones }
    }
}

impl Sampler for Bernoulli {
    const DRAW: Draw = Draw::Bits;

    #[inline(always)]
    fn line<S: Simd>(&self, simd: S, draws: &[u64], _: &[u8; LINE]) -> u8x64<S> {
        masked(words(simd, draws), self.p, self.is_f16, u32x16::splat(simd, self.ones)).bitcast()
    }
}

#[derive(Clone, Copy)]
pub struct Dropout<const F16: bool> {
    pub p: u32,
    pub scale: f32,
}

impl<const F16: bool> Sampler for Dropout<F16> {
    const DRAW: Draw = Draw::Bits;
    const READS_INPUT: bool = true;

    #[inline(always)]
    fn line<S: Simd>(&self, simd: S, draws: &[u64], x: &[u8; LINE]) -> u8x64<S> {
        let kept =
            masked(words(simd, draws), self.p, F16, u8x64::load_array_ref(simd, x).bitcast());
        if !F16 {
            return flushed(flushed(kept.bitcast()) * flush(self.scale)).bitcast();
        }
        let (low, high) = kept.bitcast::<u16x32<S>>().split();
        halves::scaled(low, self.scale).combine(halves::scaled(high, self.scale)).bitcast()
    }
}

/// Log-uniform samples, two to a grain of `GRAIN` bytes.
#[derive(Clone, Copy)]
pub struct LogUniformAs<const GRAIN: usize> {
    pub fields: LogUniform,
    pub dtype: DType,
}

impl<const GRAIN: usize> LogUniformAs<GRAIN> {
    #[inline(always)]
    fn samples<S: Simd>(&self, simd: S, draws: &[u64]) -> f32x16<S> {
        let mut values = symmetric(words(simd, draws)).to_array();
        for value in &mut values {
            *value = self.fields.sample(*value);
        }
        f32x16::load_array(simd, values)
    }
}

impl<const GRAIN: usize> Sampler for LogUniformAs<GRAIN> {
    const DRAW: Draw = Draw::Bits;
    const GRAIN: usize = GRAIN;

    #[inline(always)]
    fn line<S: Simd>(&self, simd: S, draws: &[u64], _: &[u8; LINE]) -> u8x64<S> {
        let samples = self.samples(simd, draws);
        if GRAIN == 8 {
            return if self.dtype == DType::I32 {
                samples.to_int::<i32x16<S>>().bitcast()
            } else {
                samples.bitcast()
            };
        }
        let high = narrow_f16x16(simd, self.samples(simd, &draws[8..]));
        narrow_f16x16(simd, samples).combine(high).bitcast()
    }
}
