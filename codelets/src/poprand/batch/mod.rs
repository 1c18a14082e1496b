//! The SIMD form of the `poprand` vertices.

mod draws;
mod fill;
mod halves;
mod model;
mod samplers;
mod truncated;

use fearless_simd::dispatch;

use super::{Distribution, Profile, Sample, SetSeed};
use crate::num::{DType, Rounding, chip_f16};
use crate::rng::Generator;
use crate::simd::SimdLevel;
use crate::vertex::{Outcome, Tile, WORKERS};
use draws::{Lanes, MAX_TILES};
use fill::{Stream, fill};
use halves::{AffineF16, EXACT, NormalF16, ROUNDING, SATURATING, UniformF16, cheapest_affine_f16};
use samplers::{
    Affine, Bernoulli, Dropout, FLUSHING, FUSED, Int, LogUniformAs, Normal, PLAIN, Uniform,
    WideInt, cheapest_affine,
};

pub(super) fn sample(group: &mut [(&Sample, Tile<'_>)], level: SimdLevel) -> Outcome {
    let Some(&(first, Tile { mode, .. })) = group.first() else { return Outcome::Done };
    let key = |sample: &Sample| (sample.distribution, sample.profile, sample.out.dtype);
    if group.iter().any(|(sample, _)| key(sample) != key(first)) {
        return Outcome::Declined("the vertices have different parameters");
    }
    let is_f16 = first.out.dtype == DType::F16;
    let rounds = !matches!(first.distribution, Distribution::Bernoulli { .. })
        && !first.distribution.copies();
    if first.profile == Profile::Hardware && is_f16 && rounds {
        if mode.esr {
            return Outcome::Declined(
                "stochastic rounding interleaves its draws with the samples'",
            );
        } else if mode.nanoo && may_overflow_f16(first.distribution) {
            return Outcome::Declined("an f16 result may overflow to NaN");
        }
    }
    let mut streams: Vec<_> =
        group.iter_mut().map(|(sample, tile)| Stream::new(sample, tile)).collect();
    if first.distribution.copies() {
        streams.iter_mut().for_each(|stream| stream.out.copy_from_slice(stream.x));
    } else if first.profile == Profile::Hardware {
        hardware(first, &mut streams, level);
    } else {
        model::fill(first, &mut streams, level);
    }
    Outcome::Done
}

fn may_overflow_f16(distribution: Distribution) -> bool {
    let reach = match distribution {
        Distribution::Uniform { scale, offset } => scale.abs() / 2.0 + offset.abs(),
        Distribution::Normal { mean, std_dev }
        | Distribution::TruncatedNormal { mean, std_dev, .. } => 6.0 * std_dev + mean.abs(),
        Distribution::LogUniform(_) => 0.0,
        _ => f32::INFINITY,
    };
    reach > 60_000.0
}

fn hardware(sample: &Sample, streams: &mut [Stream<'_>], level: SimdLevel) {
    let dtype = sample.out.dtype;
    let is_f16 = dtype == DType::F16;
    let half = |x: f32| chip_f16(x.into(), Rounding::Nearest, false).0.to_f32();
    macro_rules! fill_f16 {
        ($sampler:ident, $scale:expr, $offset:expr) => {{
            let (scale, offset) = (half($scale), half($offset));
            match cheapest_affine_f16(scale, offset) {
                EXACT => fill(&$sampler::<EXACT>(AffineF16 { scale, offset }), streams, level),
                ROUNDING => {
                    fill(&$sampler::<ROUNDING>(AffineF16 { scale, offset }), streams, level)
                }
                _ => fill(&$sampler::<SATURATING>(AffineF16 { scale, offset }), streams, level),
            }
        }};
    }
    macro_rules! fill_f32 {
        ($sampler:ident, $scale:expr, $offset:expr) => {
            match cheapest_affine($scale, $offset) {
                FUSED => fill(&$sampler::<FUSED>(Affine::new($scale, $offset)), streams, level),
                PLAIN => fill(&$sampler::<PLAIN>(Affine::new($scale, $offset)), streams, level),
                _ => fill(&$sampler::<FLUSHING>(Affine::new($scale, $offset)), streams, level),
            }
        };
    }
    match sample.distribution {
        Distribution::Uniform { scale, offset } if is_f16 => fill_f16!(UniformF16, scale, offset),
        Distribution::Uniform { scale, offset } => fill_f32!(Uniform, scale, offset),
        Distribution::Normal { mean, std_dev } if is_f16 => fill_f16!(NormalF16, std_dev, mean),
        Distribution::Normal { mean, std_dev } => fill_f32!(Normal, std_dev, mean),
        Distribution::TruncatedNormal { mean, std_dev, alpha, iterations } => {
            let cut = truncated::Cut::new(Distribution::chip_bound(dtype, alpha), iterations);
            if is_f16 {
                let affine = AffineF16::<SATURATING> { scale: half(std_dev), offset: half(mean) };
                truncated::fill(&NormalF16(affine), cut, streams, level);
            } else {
                let affine = Affine::<FLUSHING>::new(std_dev, mean);
                truncated::fill(&Normal(affine), cut, streams, level);
            }
        }
        Distribution::UniformInt { scale: 0, .. } => fill(&samplers::Bits, streams, level),
        Distribution::UniformInt { scale: scale @ ..0x100_0000, offset } => {
            fill(&Int { scale, offset }, streams, level)
        }
        Distribution::UniformInt { scale, offset } => {
            fill(&WideInt { scale, offset }, streams, level)
        }
        Distribution::Bernoulli { p } => fill(&Bernoulli::new(dtype, p), streams, level),
        Distribution::Dropout { p, scale } => {
            let scale = super::hardware::dropout_scale(dtype, scale);
            match is_f16 {
                true => fill(&Dropout::<true> { p, scale }, streams, level),
                false => fill(&Dropout::<false> { p, scale }, streams, level),
            }
        }
        Distribution::LogUniform(fields) if is_f16 => {
            fill(&LogUniformAs::<4> { fields, dtype }, streams, level)
        }
        Distribution::LogUniform(fields) => {
            fill(&LogUniformAs::<8> { fields, dtype }, streams, level)
        }
    }
}

pub(super) fn set_seed(group: &mut [(&SetSeed, Tile<'_>)], level: SimdLevel) -> Outcome {
    const LONGEST_WARMUP: u32 = 256;
    let Some(warmup) = group.first().map(|(vertex, _)| vertex.seed.warmup) else {
        return Outcome::Done;
    };
    if group.iter().any(|(vertex, _)| vertex.seed.warmup != warmup) {
        return Outcome::Declined("the vertices have different warm-ups");
    }
    // A long warm-up is a jump, which is taken one worker at a time.
    let (jumped, stepped) = if warmup > LONGEST_WARMUP { (warmup, 0) } else { (0, warmup) };
    dispatch!(level.raw(), simd => {
        for pack in group.chunks_mut(draws::tiles_in(simd)) {
            let mut generators = [[Generator::from_registers([0; 4]); WORKERS]; MAX_TILES];
            for (own, (vertex, tile)) in generators.iter_mut().zip(&*pack) {
                let mut seed = vertex.seed.with_warmup(jumped);
                if let Some(words) = vertex.words {
                    seed.words.copy_from_slice(tile.input(words));
                }
                *own = std::array::from_fn(|worker| Generator::seeded(seed, tile.id, worker as u32));
            }
            let mut lanes = Lanes::load(simd, &generators);
            for _ in 0..stepped {
                lanes.skip_draw();
            }
            pack.iter_mut().zip(lanes.generators()).for_each(|((_, tile), own)| *tile.generators = own);
        }
    });
    Outcome::Done
}
