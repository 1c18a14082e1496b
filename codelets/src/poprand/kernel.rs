//! The OpenCL forms of the `poprand` vertices: chooses a kernel, and packs its parameters.

use half::f16;

use super::distribution::fits_f16;
use super::{Distribution, Profile, Sample, hardware, model};
use crate::num::{DType, FloatMode};
use crate::rng::{Seed, Xoroshiro128Plus};
use crate::vertex::{Feature, Kernel, WORKERS};

macro_rules! source {
    ($name:literal) => {
        include_str!(concat!("../../opencl/poprand/", $name, ".cl"))
    };
}

/// Grains that an item makes between two rounds of stores.
const ROWS: usize = 16;
/// The same for truncated normal. More would gain little, and some devices lack the local memory.
const TRUNCATED_ROWS: u32 = 32;
/// Grains in the aligned blocks that the stores fill. A GPU writes whole 256-byte blocks fastest.
const BLOCK: usize = 32;
/// From this many elements on a tile, a program is compiled for the one distribution and type.
const SPECIALISE_FROM: usize = 8192;

pub(super) fn set_seed(seed: Seed) -> Kernel {
    let kernel = state().define("SEEDS", 1).define("HASHED", u32::from(seed.hashed));
    let kernel = seed.registers(0, 0).into_iter().fold(kernel, Kernel::parameter);
    kernel.parameter(seed.warmup).jumps(2, seed.warmup.into())
}

pub(super) fn save() -> Kernel {
    state().parameter(1)
}

pub(super) fn load() -> Kernel {
    state().parameter(0)
}

fn state() -> Kernel {
    Kernel::new(source!("state")).items(WORKERS).generators()
}

pub(super) fn sample(sample: &Sample, mode: FloatMode) -> Kernel {
    let out = sample.out;
    let start = |source| {
        Kernel::new(source)
            .elementwise()
            .define("OUT", out.slot)
            .define("X", sample.x.unwrap_or(out).slot)
    };
    if sample.distribution.copies() {
        let words = out.len * out.dtype.size() / 2;
        return start(source!("copy")).parameter(words as u32).items(words.div_ceil(8));
    }

    let on_chip = sample.profile == Profile::Hardware;
    let esr = on_chip && mode.esr && out.dtype == DType::F16;
    let (steps, tame, specialised) =
        (steps(sample, esr), is_tame(sample), out.len >= SPECIALISE_FROM);
    let (kind, whole_number, floats) = fields(sample);
    let dtype = u32::from(out.dtype == DType::F16) + 2 * u32::from(out.dtype == DType::I32);
    let aox = sample.profile == Profile::ModelAox;
    let choices = [kind, dtype, sample.grain() as u32, esr.into(), aox.into(), tame.into()];

    let mut kernel = start(source!("sample"));
    kernel = choices.into_iter().chain([steps, whole_number]).fold(kernel, Kernel::parameter);
    kernel = floats.into_iter().fold(kernel, Kernel::parameter);
    if specialised {
        kernel = kernel.define("FIXED", choices.map(|choice| choice.to_string()).join(","));
    }
    if !tame {
        kernel = kernel.needs(Feature::Denormals);
    }
    if matches!(sample.distribution, Distribution::LogUniform(_)) {
        kernel = kernel.needs(Feature::F64);
    }

    if !on_chip {
        let state = Xoroshiro128Plus::initialise_and_prime(model::start(sample)).state();
        let kernel = fill(kernel.source(source!("model")), sample, 1, steps, specialised);
        return state.into_iter().fold(kernel, Kernel::parameter);
    }
    kernel = kernel.source(source!("hardware")).generators();
    match sample.distribution {
        Distribution::TruncatedNormal { .. } => kernel
            .source(source!("truncated"))
            .define("ROWS", TRUNCATED_ROWS)
            .items(WORKERS)
            .item_scratch(TRUNCATED_ROWS),
        _ => fill(kernel, sample, WORKERS, steps, specialised),
    }
}

/// Adds the loop that cuts each of `streams` streams into segments.
fn fill(kernel: Kernel, sample: &Sample, streams: usize, steps: u32, specialised: bool) -> Kernel {
    // Fewer segments cost less in jumps. Large 32-bit fills are limited by memory instead, and with
    // larger groups some tiles start late, and jump while the others store.
    let items = if specialised && sample.out.dtype.size() == 4 { 128 } else { 64 };
    let segments = items / streams;
    // The row after a stream's last whole grain is visited too, for the final state.
    let rows = (sample.out.len / sample.grain() + BLOCK).div_ceil(streams) + 2;
    let rounds = rows.div_ceil(segments * ROWS);
    let padding = streams.next_multiple_of(2);
    kernel
        .source(source!("fill"))
        .define("ITEMS", items)
        .define("BLOCK", BLOCK)
        .define("SEGMENTS", segments)
        .define("ROWS", ROWS)
        .define("PADDING", padding)
        .parameter(rounds as u32)
        .jumps(segments as u32, (rounds * ROWS / 2) as u64 * u64::from(steps))
        .group(items as u32, (segments * (streams * ROWS + padding)) as u32)
}

/// The kind, `whole_number`, and `[scale, offset, bound, lo, hi]` of the kernel's `Sample`.
fn fields(sample: &Sample) -> (u32, u32, [f32; 5]) {
    let (on_chip, dtype) = (sample.profile == Profile::Hardware, sample.out.dtype);
    let scaled = |scale, offset| [scale, offset, 0.0, 0.0, 0.0];
    match sample.distribution {
        Distribution::Uniform { scale, offset } => (0, 0, scaled(scale, offset)),
        Distribution::UniformInt { scale, offset } => {
            (1, scale, scaled(0.0, f32::from_bits(offset as u32)))
        }
        Distribution::Normal { mean, std_dev } => (2, 0, scaled(std_dev, mean)),
        Distribution::TruncatedNormal { mean, std_dev, alpha, iterations } => {
            let bound = if on_chip { Distribution::chip_bound(dtype, alpha) } else { alpha };
            (3, iterations, [std_dev, mean, bound, 0.0, 0.0])
        }
        Distribution::Bernoulli { p } => (4, p, [0.0; 5]),
        Distribution::Dropout { p, scale } => {
            let scale = match dtype {
                DType::F16 if !on_chip => f16::from_f32(scale).to_f32(),
                _ => hardware::dropout_scale(dtype, scale),
            };
            (5, p, scaled(scale, 0.0))
        }
        Distribution::LogUniform(log) => {
            (6, 0, [log.scale, log.offset, log.ln_base, log.lo, log.hi])
        }
    }
}

/// Generator steps for one grain.
fn steps(sample: &Sample, esr: bool) -> u32 {
    let roundings = u32::from(esr);
    let is_f16 = u32::from(sample.out.dtype == DType::F16);
    match (sample.profile, sample.distribution) {
        (Profile::Hardware, Distribution::Uniform { .. }) => 2 * (1 + 2 * roundings),
        (Profile::Hardware, Distribution::Normal { .. }) => 2 * (1 + is_f16 + 2 * roundings),
        (Profile::Hardware, Distribution::Bernoulli { .. }) => 2,
        (Profile::Hardware, _) => 2 * (1 + roundings),
        (_, Distribution::Normal { .. }) => 4,
        (_, Distribution::TruncatedNormal { iterations, .. }) => 4 * iterations + 2,
        _ => 1,
    }
}

/// Whether no result can overflow f16 or be an f32 subnormal, so that the kernel need not check.
fn is_tame(sample: &Sample) -> bool {
    let (scale, offset) = match sample.distribution {
        Distribution::Uniform { scale, offset } => (scale, offset),
        Distribution::Normal { mean, std_dev }
        | Distribution::TruncatedNormal { mean, std_dev, .. } => (std_dev, mean),
        Distribution::Dropout { .. } => return false,
        _ => return true,
    };
    // A value is at least 2^-33 and below 6, so products and sums are multiples of 2^-126.
    let coarse = |x: f32| x == 0.0 || x.abs() >= 1e-12;
    let fits = sample.out.dtype != DType::F16 || fits_f16(scale, offset);
    coarse(scale) && coarse(offset) && fits
}
