//! The chip's rounding without branches, and its random bits for six workers at once.

use fearless_simd::{Level, dispatch, f32x8, prelude::*, u16x8, u64x8};

use crate::num::{Fp8, pow2};
use crate::rng::{Generator, advance, aox};
use crate::simd::{narrow_f16, widen_f16};
use crate::vertex::WORKERS;

/// Elements in one round of grains: four for each worker.
pub const ROUND: usize = 4 * WORKERS;
/// Elements that pass through scratch memory at a time: whole rounds that stay in the L1 cache.
pub const BLOCK: usize = 16 * ROUND;

/// The values that a narrow float format holds, and the way to round to them.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub least_normal: f64,
    pub largest: f64,
    /// The bits of an f64's fraction that the format lacks.
    pub dropped: u32,
    pub nanoo: bool,
    pub stochastic: bool,
}

impl Grid {
    pub fn f16(stochastic: bool, nanoo: bool) -> Self {
        Self { least_normal: pow2(-14), largest: 65504.0, dropped: 42, nanoo, stochastic }
    }

    pub fn fp8(format: Fp8, scale: i8, stochastic: bool, nanoo: bool) -> Self {
        let least_normal = format.decode(1 << format.fraction_bits(), scale);
        let (largest, dropped) = (format.decode(0x7f, scale), 52 - format.fraction_bits());
        Self { least_normal, largest, dropped, nanoo, stochastic }
    }

    /// The format's value for `x`.
    #[inline(always)]
    pub fn round(&self, x: f64, random: u16) -> f64 {
        let beyond = 2.0 * self.largest;
        let magnitude = if x.abs() < beyond { x.abs() } else { beyond };
        let rounded = if self.stochastic {
            // Lifted into the first binade, a subnormal has the same last place as its neighbours.
            let lift = if magnitude < self.least_normal { self.least_normal } else { 0.0 };
            let lifted = f64::from_bits(magnitude.to_bits() >> 29 << 29) + lift;
            let carried = lifted.to_bits() + (u64::from(random & 0x1fff) << (self.dropped - 13));
            f64::from_bits(carried & u64::MAX << self.dropped) - lift
        } else {
            // Beside this, an f64 has the format's last place.
            let normal = if magnitude < self.least_normal { self.least_normal } else { magnitude };
            let binade = normal.to_bits() & 0x7ff << 52;
            let shift = f64::from_bits(binade + (u64::from(self.dropped) << 52));
            (magnitude + shift) - shift
        };
        let overflow = if self.nanoo { f64::NAN } else { self.largest };
        let rounded = if rounded > self.largest { overflow } else { rounded };
        if x.abs() < f64::INFINITY { rounded.copysign(x) } else { f64::NAN }
    }
}

/// The six workers' generators, side by side.
pub struct Streams<S: Simd>([u64x8<S>; 2]);

impl<S: Simd> Streams<S> {
    #[inline(always)]
    pub fn load(simd: S, generators: &[Generator; WORKERS]) -> Self {
        let mut words = [[0; 8]; 2];
        for (worker, generator) in generators.iter().enumerate() {
            [words[0][worker], words[1][worker]] = bytemuck::cast::<_, [u64; 2]>(*generator);
        }
        Self([words[0].simd_into(simd), words[1].simd_into(simd)])
    }

    /// One draw by every worker: the random bits of a round's elements.
    #[inline(always)]
    pub fn draw(&mut self) -> [u16; ROUND] {
        let bits: [u64; 8] = aox(self.0).into();
        self.0 = advance(advance(self.0));
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&bits[..WORKERS]))
    }

    /// Keeps the new states of the workers that have a grain among `elements` elements.
    #[inline(always)]
    pub fn store(self, generators: &mut [Generator; WORKERS], elements: usize) {
        let [s0, s1]: [[u64; 8]; 2] = [self.0[0].into(), self.0[1].into()];
        for (worker, generator) in generators.iter_mut().enumerate().take(elements.div_ceil(4)) {
            *generator = bytemuck::cast([s0[worker], s1[worker]]);
        }
    }
}

/// Draws the random bits of `len` elements, with a block of them for each rounding.
pub fn draw(
    level: Level,
    generators: &mut [Generator; WORKERS],
    len: usize,
    roundings: &mut [[u16; BLOCK]],
) {
    dispatch!(level, simd => {
        // Only some workers take part in a last, short round.
        let whole = len / ROUND * ROUND;
        for part in [0..whole, whole..len] {
            let mut streams = Streams::load(simd, generators);
            for start in part.clone().step_by(ROUND) {
                for random in roundings.iter_mut() {
                    random[start..start + ROUND].copy_from_slice(&streams.draw());
                }
            }
            streams.store(generators, part.len());
        }
    })
}

/// Runs `$convert` on eight elements at a time, with zeros after a short end.
macro_rules! in_eights {
    ($from:ident, $to:ident, |$eight:ident| $convert:expr) => {{
        let ((from, from_end), (to, to_end)) = ($from.as_chunks::<8>(), $to.as_chunks_mut::<8>());
        for (&$eight, to) in from.iter().zip(to) {
            *to = $convert.into();
        }
        if !to_end.is_empty() {
            let $eight: [_; 8] =
                std::array::from_fn(|lane| from_end.get(lane).copied().unwrap_or_default());
            to_end.copy_from_slice(&$convert.as_slice()[..to_end.len()]);
        }
    }};
}

/// Converts f16 to f32, with the one NaN for any.
pub fn widen(level: Level, from: &[u16], to: &mut [f32]) {
    dispatch!(level, simd => in_eights!(from, to, |bits| {
        let bits: u16x8<_> = bits.simd_into(simd);
        widen_f16(simd, (bits & 0x7fff).simd_gt(0x7c00).select(u16x8::splat(simd, 0x7e00), bits))
    }))
}

/// Converts values that f16 holds, infinities too, with the one NaN for any.
pub fn narrow_exact(level: Level, from: &[f32], to: &mut [u16]) {
    dispatch!(level, simd => in_eights!(from, to, |values| {
        let bits = narrow_f16(simd, values.simd_into(simd));
        (bits & 0x7fff).simd_gt(0x7c00).select(u16x8::splat(simd, 0x7e00), bits)
    }))
}

/// The chip's cast from f32 to the nearest f16.
pub fn narrow(level: Level, from: &[f32], to: &mut [u16], nanoo: bool) {
    let first_nan = if nanoo { 65520.0 } else { f32::INFINITY };
    dispatch!(level, simd => in_eights!(from, to, |values| {
        let values: f32x8<_> = values.simd_into(simd);
        let (saturated, nan) = (values.max(-65504.0).min(65504.0), f32::from_bits(0x7fc0_0000));
        narrow_f16(simd, values.abs().simd_lt(first_nan).select(saturated, f32x8::splat(simd, nan)))
    }))
}
