//! The `model` profiles: the C++ that the vendor's host model runs. Grade: source.
//!
//! Worker 0 does everything, from a fixed state, in plain IEEE arithmetic.

use std::array;

use half::f16;

use super::{Distribution, Profile, Sample};
use crate::num::{DType, Element, nearest_f16, pow2};
use crate::rng::{Xoroshiro128Aox, Xoroshiro128Plus, grand};
use crate::vertex::{Fault, Worker};

const START: [u64; 2] = [0xDEAD_BEEF_BEEF_DEAD, 0xBEEF_DEAD_DEAD_BEEF];
const DROPOUT_START: [u64; 2] = [0xDEAD_BEEF_4EA0_6002, 0xBEEF_DEAD_D11D_FFBF];

pub(super) fn compute(sample: &Sample, worker: &mut Worker<'_>) -> Result<(), Fault> {
    if worker.id() != 0 {
        return Ok(());
    }
    for (index, mut bits) in (0..sample.out.len).zip(stream(sample)) {
        if let Distribution::Dropout { scale, .. } = sample.distribution {
            let x = worker.load_bits(sample.dropout_input(), index)?;
            bits = match sample.out.dtype {
                DType::F16 => dropout_f16(f16::from_word(bits), f16::from_word(x), scale).to_word(),
                _ => dropout_f32(f32::from_word(bits), f32::from_word(x), scale).to_word(),
            };
        }
        worker.store_bits(sample.out, index, bits)?;
    }
    Ok(())
}

#[inline(always)]
pub(super) fn dropout_f32(mask: f32, x: f32, scale: f32) -> f32 {
    mask * x * scale
}

#[inline(always)]
pub(super) fn dropout_f16(mask: f16, x: f16, scale: f32) -> f16 {
    f16::from_f32(dropout_f32(mask.to_f32(), x.to_f32(), f16::from_f32(scale).to_f32()))
}

/// The state before priming.
pub(super) fn start(sample: &Sample) -> [u64; 2] {
    if matches!(sample.distribution, Distribution::Dropout { .. }) { DROPOUT_START } else { START }
}

/// The bits of the elements that every tile writes, in order. For dropout, those of its mask.
pub(super) fn stream(sample: &Sample) -> impl Iterator<Item = u64> + use<> {
    let start = start(sample);
    let mut plus = Xoroshiro128Plus::initialise_and_prime(start);
    let mut aox = Xoroshiro128Aox::initialise_and_prime(start);
    let (profile, distribution) = (sample.profile, sample.distribution);
    let (dtype, lanes) = (sample.out.dtype, sample.grain());
    let mut next = move || if profile == Profile::ModelAox { aox.next() } else { plus.next() };
    std::iter::repeat_with(move || grain(distribution, dtype, &mut next))
        .flat_map(move |grain| grain.into_iter().take(lanes))
}

fn grain(distribution: Distribution, dtype: DType, next: &mut impl FnMut() -> u64) -> [u64; 4] {
    let width = 8 * dtype.size() as u32;
    let element = |value: f32| match dtype {
        DType::F16 => f16::from_f32(value).to_word(),
        DType::I32 => (value as i32).to_word(),
        _ => value.to_word(),
    };
    match distribution {
        Distribution::Uniform { scale, offset } => {
            split(next(), width).map(|u| element(symmetric(u, width) * scale + offset))
        }
        Distribution::UniformInt { scale, offset } => split(next(), width).map(|u| {
            let scaled = if scale == 0 { u } else { (u64::from(scale) * u) >> 32 };
            (scaled as i32).wrapping_add(offset).to_word()
        }),
        Distribution::Bernoulli { p } => {
            split(next(), width).map(|u| element((u < u64::from(p) << (width - 16)).into()))
        }
        Distribution::Dropout { p, .. } => {
            split(next(), width).map(|u| element((u & 0xffff < p.into()).into()))
        }
        Distribution::Normal { mean, std_dev } => {
            array::from_fn(|_| element(grand(next()) * std_dev + mean))
        }
        Distribution::TruncatedNormal { mean, std_dev, alpha, iterations } => {
            truncated(alpha, iterations, next).map(|g| element(g * std_dev + mean))
        }
        Distribution::LogUniform(fields) => {
            split(next(), 32).map(|u| element(fields.sample(symmetric(u, 32))))
        }
    }
}

/// The lanes of one output, low lane first.
fn split(bits: u64, width: u32) -> [u64; 4] {
    array::from_fn(|lane| bits.unbounded_shr(lane as u32 * width) & ((1 << width) - 1))
}

fn symmetric(u: u64, width: u32) -> f32 {
    let exact = u as f64 * pow2(-(width as i32)) - 0.5;
    if width == 16 { nearest_f16(exact).to_f32() } else { exact as f32 }
}

fn truncated(alpha: f32, iterations: u32, next: &mut impl FnMut() -> u64) -> [f32; 4] {
    let mut settled = [None; 4];
    for _ in 0..iterations {
        for lane in &mut settled {
            *lane = lane.or(Some(grand(next())).filter(|g| g.abs() <= alpha));
        }
    }
    // A lane that never settled gets the sum of two uniform values.
    let (first, second) = (split(next(), 16), split(next(), 16));
    array::from_fn(|lane| {
        let fallback = |sum: f32, u| sum + alpha * symmetric(u, 16);
        settled[lane].unwrap_or_else(|| [first[lane], second[lane]].into_iter().fold(0.0, fallback))
    })
}
