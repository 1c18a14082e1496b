//! The `hardware` profile: what each worker does in the vendor's assembly. Grade: source.

use std::array;
use std::ops::Range;

use half::f16;

use super::{Distribution, Sample};
use crate::num::{DType, Rounding, chip_f16};
use crate::rng::{Generator, f16sufromui, f32fromui32, f32sufromui, rmask_keeps};
use crate::vertex::{Fault, Worker};

/// The values of one grain, of which f32 uses two. An f32 holds any f16 exactly.
type Lanes = [f32; 4];

pub(super) fn compute(sample: &Sample, worker: &mut Worker<'_>) -> Result<(), Fault> {
    let mut run = Run { sample, worker, is_f16: sample.out.dtype == DType::F16 };
    match sample.distribution {
        Distribution::Uniform { scale, offset } => run.scaled(symmetric, scale, offset),
        Distribution::Normal { mean, std_dev } => run.scaled(normal, std_dev, mean),
        Distribution::UniformInt { scale, offset } => run.uniform_int(scale, offset),
        Distribution::TruncatedNormal { mean, std_dev, alpha, iterations } => {
            let bound = Distribution::chip_bound(sample.out.dtype, alpha);
            run.truncated_normal(mean, std_dev, bound, iterations)
        }
        Distribution::Bernoulli { p } => run.each_grain(Generator::urand64, |run, bits, grain| {
            run.store(grain, array::from_fn(|lane| rmask_keeps(bits, lane, p).into()))
        }),
        Distribution::Dropout { p, scale } => run.dropout(p, scale),
        Distribution::LogUniform(fields) => run.each_grain(
            |rng| symmetric(rng, false),
            |run, values, grain| {
                let samples = run.round(grain.len(), |lane| fields.sample(values[lane]).into())?;
                run.store(grain, samples)
            },
        ),
    }
}

/// One grain of values between -0.5 and 0.5.
fn symmetric(rng: &mut Generator, is_f16: bool) -> Lanes {
    let bits = rng.urand64();
    if is_f16 {
        array::from_fn(|lane| f16sufromui((bits >> (16 * lane)) as u16).to_f32())
    } else {
        [f32sufromui(bits as u32), f32sufromui((bits >> 32) as u32), 0.0, 0.0]
    }
}

/// One grain of `grand`, which for f16 takes two draws.
fn normal(rng: &mut Generator, is_f16: bool) -> Lanes {
    let [a, b] = rng.f32v2grand();
    let [c, d] = if is_f16 { rng.f32v2grand() } else { [0.0; 2] };
    [a, b, c, d]
}

/// The elements of an i32 grain, low element first. For a wide range a grain is one element.
fn uniform_int(bits: u64, scale: u32, offset: i32) -> [i32; 2] {
    let (low, high) = (bits as u32, (bits >> 32) as u32);
    match scale {
        0 => [low as i32, high as i32],
        // The conversion can round up to 2^32, which gives `max + 1`.
        1..0x100_0000 => [high, low].map(|u| {
            let step = scale as f32 / 4_294_967_296.0;
            ((f32fromui32(u) * step) as i32).wrapping_add(offset)
        }),
        // The carries out of the low halves are lost.
        _ => {
            let (uh, ul, sh, sl) = (low >> 16, low & 0xffff, scale >> 16, scale & 0xffff);
            let product = uh * sh + ((uh * sl) >> 16) + ((ul * sh) >> 16);
            [(product as i32).wrapping_add(offset), 0]
        }
    }
}

/// The host rounds dropout's scale to the tensor's type, so that takes no draw.
pub(super) fn dropout_scale(dtype: DType, scale: f32) -> f32 {
    match dtype {
        DType::F16 => chip_f16(scale.into(), Rounding::Nearest, false).0.to_f32(),
        _ => scale,
    }
}

struct Run<'a, 'w> {
    sample: &'a Sample,
    worker: &'a mut Worker<'w>,
    is_f16: bool,
}

impl Run<'_, '_> {
    /// The loop of every vertex. It draws one grain ahead, so even an idle worker draws.
    fn each_grain<R: Copy>(
        &mut self,
        draw: impl Fn(&mut Generator) -> R,
        mut write: impl FnMut(&mut Self, R, Range<usize>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let whole = self.sample.grain();
        let mut random = draw(self.worker.rng());
        for grain in self.worker.grains(self.sample.out.len, whole) {
            write(self, random, grain.clone())?;
            if grain.len() == whole {
                random = draw(self.worker.rng());
            }
        }
        Ok(())
    }

    fn scaled(
        &mut self,
        draw: impl Fn(&mut Generator, bool) -> Lanes,
        scale: f32,
        offset: f32,
    ) -> Result<(), Fault> {
        let (scale, offset, is_f16) =
            (self.parameter(scale)?, self.parameter(offset)?, self.is_f16);
        self.each_grain(
            |rng| draw(rng, is_f16),
            |run, values, grain| {
                let scaled = run.multiply(values, scale)?;
                let shifted = run.add(scaled, offset)?;
                run.store(grain, shifted)
            },
        )
    }

    fn uniform_int(&mut self, scale: u32, offset: i32) -> Result<(), Fault> {
        self.each_grain(Generator::urand64, |run, bits, grain| {
            let mut elements = grain.zip(uniform_int(bits, scale, offset));
            elements.try_for_each(|(index, value)| run.worker.store(run.sample.out, index, value))
        })?;
        if (1..0x100_0000).contains(&scale) {
            self.worker.rng().skip(1); // This loop runs two grains ahead.
        }
        Ok(())
    }

    fn dropout(&mut self, p: u32, scale: f32) -> Result<(), Fault> {
        let x = self.sample.dropout_input();
        let scale = dropout_scale(x.dtype, scale);
        self.each_grain(Generator::urand64, |run, bits, grain| {
            let mut kept = [0.0; 4];
            for (lane, index) in grain.clone().enumerate() {
                let value = x.dtype.decode(run.worker.load_bits(x, index)?).to_f64() as f32;
                kept[lane] = if rmask_keeps(bits, lane, p) { value } else { 0.0 };
            }
            let scaled = run.multiply(kept, scale)?;
            run.store(grain, scaled)
        })
    }

    fn truncated_normal(
        &mut self,
        mean: f32,
        std_dev: f32,
        bound: f32,
        iterations: u32,
    ) -> Result<(), Fault> {
        let (std_dev, mean) = (self.parameter(std_dev)?, self.parameter(mean)?);
        let whole = self.sample.grain();
        let mut fresh = normal(self.worker.rng(), self.is_f16);
        for grain in self.worker.grains(self.sample.out.len, whole) {
            // The library has its test the wrong way round for a partial f32 grain.
            let stop_when_settled = self.is_f16 || grain.len() == whole;
            let mut settled = [None; 4];
            for _ in 0..=iterations {
                let candidates = self.multiply(fresh, std_dev)?;
                for lane in (0..whole).filter(|&lane| fresh[lane].abs() <= bound) {
                    settled[lane].get_or_insert(candidates[lane]);
                }
                fresh = normal(self.worker.rng(), self.is_f16);
                if settled[..whole].iter().all(Option::is_some) == stop_when_settled {
                    break;
                }
            }
            let shifted = self.add(settled.map(|value| value.unwrap_or(0.0)), mean)?;
            self.store(grain, shifted)?;
        }
        Ok(())
    }

    /// An f32 field, converted to the output type when the vertex starts.
    fn parameter(&mut self, value: f32) -> Result<f32, Fault> {
        Ok(self.round(1, |_| value.into())?[0])
    }

    /// One vector instruction's rounding to f16, if that is the output type. That each takes its
    /// own draw under stochastic rounding is inferred.
    fn round(&mut self, lanes: usize, exact: impl Fn(usize) -> f64) -> Result<Lanes, Fault> {
        let mut rounded = [0.0; 4];
        let random = if self.is_f16 { self.worker.rounding_draw() } else { None };
        for (lane, value) in rounded[..lanes].iter_mut().enumerate() {
            *value = if self.is_f16 {
                self.worker.mode().round_f16(exact(lane), Rounding::lane(random, lane))?.to_f32()
            } else {
                exact(lane) as f32
            };
        }
        Ok(rounded)
    }

    fn multiply(&mut self, a: Lanes, b: f32) -> Result<Lanes, Fault> {
        if self.is_f16 {
            return self.round(4, |lane| f64::from(a[lane]) * f64::from(b));
        }
        Ok([self.worker.mul_f32(a[0], b)?, self.worker.mul_f32(a[1], b)?, 0.0, 0.0])
    }

    fn add(&mut self, a: Lanes, b: f32) -> Result<Lanes, Fault> {
        if self.is_f16 {
            return self.round(4, |lane| f64::from(a[lane]) + f64::from(b));
        }
        Ok([self.worker.add_f32(a[0], b)?, self.worker.add_f32(a[1], b)?, 0.0, 0.0])
    }

    fn store(&mut self, grain: Range<usize>, values: Lanes) -> Result<(), Fault> {
        let out = self.sample.out;
        grain.zip(values).try_for_each(|(index, value)| match out.dtype {
            DType::F16 => self.worker.store(out, index, f16::from_f32(value)),
            DType::I32 => self.worker.store(out, index, value as i32),
            _ => self.worker.store(out, index, value),
        })
    }
}
