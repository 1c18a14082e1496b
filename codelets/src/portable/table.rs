//! TensorStream's `random_uniform`: a table of Mersenne Twister values, scaled to a range.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::dispatch;

use super::blocks::{Writer, map, take};
use super::{Stretch, elements, finite_range, float_bits, round_to};
use crate::num::{DType, FloatMode};
use crate::rng::Mt19937;
use crate::simd::SimdLevel;
use crate::vertex::{Fault, Field, Kernel, Outcome, Tile, Vertex, Worker};

/// Entries in the table, and so the period of the stream.
pub const ENTRIES: usize = 1 << 20;

/// Writes the table of a seed, which is read as by Ruby 3's `Random.new`. An i32 table is zeros.
pub fn build(seed: i64, dtype: DType, table: &mut [u8]) {
    let magnitude = seed.unsigned_abs();
    let mut twister = match [magnitude as u32, (magnitude >> 32) as u32] {
        [low, 0 | 1] => Mt19937::new(low),
        key => Mt19937::with_key(key),
    };
    match dtype {
        DType::F32 => cast_slice_mut(table).fill_with(|| twister.next_f64() as f32),
        DType::F64 => cast_slice_mut(table).fill_with(|| twister.next_f64()),
        _ => {}
    }
}

/// A call's range, which passes through f32 whatever the type.
#[derive(Clone, Copy, Debug)]
pub struct Scaling {
    /// Where the range starts.
    pub low: f32,
    /// How far it goes.
    pub span: f32,
}

impl Scaling {
    /// The range from `minval` to `maxval`.
    pub fn new(minval: f64, maxval: f64) -> Self {
        Self { low: minval as f32, span: maxval as f32 - minval as f32 }
    }

    /// The f32 or f64 element that a table entry gives.
    pub fn apply(self, dtype: DType, entry: f64) -> f64 {
        round_to(dtype, round_to(dtype, entry * f64::from(self.span)) + f64::from(self.low))
    }
}

/// One tile's part of a call.
#[derive(Debug)]
pub struct TableUniform {
    /// f32, f64 or i32.
    pub out: Field,
    /// The entries that the tile reads. An i32 table is all zeros, and is not sent.
    pub entries: Option<Field>,
    /// They cover `out`.
    pub stretches: Vec<Stretch>,
    /// The range.
    pub scaling: Scaling,
}

impl Vertex for TableUniform {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let dtype = self.out.dtype;
        for element in elements(worker, self.out, &self.stretches) {
            let bits = match self.entries {
                Some(entries) => {
                    let entry = worker.load_bits(entries, element.entry % entries.len)?;
                    float_bits(dtype, self.scaling.apply(dtype, dtype.decode(entry).to_f64()))
                }
                None => self.scaling.low as i32 as u64,
            };
            worker.store_bits(self.out, element.start, bits)?;
        }
        Ok(())
    }

    fn instructions(&self) -> Option<u64> {
        Some(super::instructions(self.out, 2))
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], level: SimdLevel) -> Outcome {
        let mut writer = Writer::new(group.iter().map(|(vertex, _)| vertex.out));
        for (vertex, tile) in group {
            let Scaling { low, span } = vertex.scaling;
            let Some(entries) = vertex.entries else {
                tile.output(vertex.out).fill(low as i32);
                continue;
            };
            let (entries, size) = (tile.input::<u8>(entries), vertex.out.dtype.size());
            let mut out = tile.output::<u8>(vertex.out);
            for stretch in &vertex.stretches {
                let (mut out, mut from) =
                    (take(&mut out, stretch.len * size), &entries[stretch.entry * size..]);
                while !out.is_empty() {
                    let piece = (take(&mut out, from.len()), size);
                    dispatch!(level.raw(), simd => writer.fill(simd, piece, #[inline(always)] |at, _, block| {
                        let from = &from[at * size..];
                        match size {
                            4 => map(block, cast_slice(from), |t: f32| t * span + low),
                            _ => map(block, cast_slice(from), |t: f64| t * f64::from(span) + f64::from(low)),
                        }
                    }));
                    from = entries;
                }
            }
        }
        Outcome::Done
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        let Scaling { low, span } = self.scaling;
        if self.entries.is_some() {
            finite_range(self.out.dtype, low.into(), span.into())?;
        }
        let own = [low.to_bits().into(), span.to_bits().into()];
        let source = include_str!("../../opencl/table.cl");
        Ok(super::kernel(source, self.out.dtype, &own, &self.stretches))
    }
}
