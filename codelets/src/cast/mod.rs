//! The cast between any two types.

mod batch;
mod kernel;

use crate::num::{DType, Element, FloatMode, Number, Rounding, Trap, flush};
use crate::simd::SimdLevel;
use crate::vertex::{Fault, Field, Kernel, Outcome, Tile, Vertex, WORKERS, Worker};

/// Converts a tile's part of a tensor. Grain `g` belongs to worker `g % 6`. A cast to the same
/// type is a copy. The kernel expects the fields in the order `x`, `out`.
#[derive(Clone, Debug, PartialEq)]
pub struct Cast {
    /// The input.
    pub x: Field,
    /// The output.
    pub out: Field,
    /// Whether to round to f16 or FP8 stochastically. Left open, f16 follows `esr`.
    pub stochastic: Option<bool>,
    /// Whether a value out of range becomes the nearest in range. Left open, f16 and FP8 follow
    /// `nanoo`, and a cast between integers wraps. One from a float to an integer always saturates.
    pub saturate: Option<bool>,
}

impl Cast {
    fn copies(&self) -> bool {
        self.x.dtype == self.out.dtype
    }

    fn narrows(&self) -> bool {
        matches!(self.out.dtype, DType::F16 | DType::F8 { .. }) && !self.copies()
    }

    /// The tile's mode as this cast sees it: `esr` says whether each grain takes a draw.
    fn mode(&self, mut mode: FloatMode) -> FloatMode {
        let by_default = mode.esr && self.out.dtype == DType::F16;
        mode.esr = self.narrows() && self.stochastic.unwrap_or(by_default);
        mode.nanoo = self.saturate.map_or(mode.nanoo, |saturate| !saturate);
        mode
    }

    fn wraps(&self) -> bool {
        !self.x.dtype.is_float() && self.saturate != Some(true)
    }

    /// A draw has random bits for four lanes.
    pub fn grain(&self) -> usize {
        if self.narrows() { 4 } else { self.out.dtype.grain() }
    }

    /// The output's bits for one element.
    fn convert(&self, bits: u64, rounding: Rounding, mode: FloatMode) -> Result<u64, Trap> {
        if self.copies() {
            return Ok(bits);
        }
        let number = self.x.dtype.decode(bits);
        mode.check(number.to_f64().is_nan(), false)?;
        // Integers reach the narrower floats through f32. Grade: inferred.
        let value = match number {
            Number::Int(integer) => f64::from(integer as f32),
            Number::Float(value) => value,
        };
        Ok(match self.out.dtype {
            DType::F64 if value.is_nan() => 0x7ff8 << 48,
            DType::F32 if value.is_nan() => 0x7fc0 << 16,
            DType::F64 => number.to_f64().to_word(),
            DType::F32 => (value as f32).to_word(),
            DType::F16 => mode.round_f16(value, rounding)?.to_word(),
            DType::F8 { format, scale } => {
                let (bits, overflowed) = format.encode(value, scale, rounding, mode.nanoo);
                mode.check(self.out.dtype.is_nan(bits.into()), overflowed)?;
                bits.into()
            }
            DType::Bool if self.x.dtype == DType::F32 => (flush(value as f32) != 0.0).into(),
            DType::Bool => (value != 0.0).into(),
            integer => {
                let (least, greatest) = integer.integer_range().expect("the floats are above");
                // Toward zero; NaN gives 0. Out of range, the chip's result is unknown.
                let whole = match number {
                    Number::Int(whole) => whole,
                    Number::Float(value) => value as i128,
                };
                (if self.wraps() { whole } else { whole.clamp(least, greatest) }) as u64
            }
        })
    }
}

impl Vertex for Cast {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let mode = self.mode(worker.mode());
        for grain in worker.grains(self.out.len, self.grain()) {
            let random = mode.esr.then(|| worker.rng().urand64());
            for (lane, i) in grain.enumerate() {
                let bits = worker.load_bits(self.x, i)?;
                let bits = self.convert(bits, Rounding::lane(random, lane), mode)?;
                worker.store_bits(
                    self.out,
                    i,
                    bits & u64::MAX >> (64 - 8 * self.out.dtype.size()),
                )?;
            }
        }
        Ok(())
    }

    fn name(&self) -> String {
        format!("cast<{}, {}>", self.x.dtype, self.out.dtype)
    }

    fn instructions(&self) -> Option<u64> {
        let grain = self.x.dtype.grain().min(self.out.dtype.grain());
        Some(self.out.len.div_ceil(grain * WORKERS) as u64)
    }

    fn kernel(&self, mode: FloatMode) -> Result<Kernel, &'static str> {
        Ok(kernel::cast(self, mode))
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], level: SimdLevel) -> Outcome {
        group.iter_mut().for_each(|(vertex, tile)| batch::cast(vertex, tile, level.raw()));
        Outcome::Done
    }
}
