//! avecl's `InitRandomUniform`: each element is a hash of its index plus a seed.

mod batch;

use fearless_simd::dispatch;

use super::blocks::{Writer, map};
use super::{Stretch, elements, finite_range, float_bits};
use crate::num::{DType, FloatMode};
use crate::simd::SimdLevel;
use crate::vertex::{Fault, Field, Kernel, Outcome, Tile, Vertex, Worker};

const SOURCE: &str = include_str!("../../../opencl/hash.cl");

/// The shift and the factor of each round of the 32-bit hash.
const ROUNDS: [(u32, u32); 3] = [(17, 0xed5a_d4bb), (11, 0xac4c_1b51), (15, 0x3184_8bab)];
const LAST_SHIFT: u32 = 14;

#[inline(always)]
fn hash32(mut x: u32) -> u32 {
    for (shift, factor) in ROUNDS {
        x = (x ^ x >> shift).wrapping_mul(factor);
    }
    x ^ x >> LAST_SHIFT
}

#[inline(always)]
fn hash64(mut x: u64) -> u64 {
    x = (x ^ x >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
    x = (x ^ x >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
    x ^ x >> 32
}

/// The hash that a type takes: of 64 bits for 64-bit elements, and of 32 for the rest.
pub fn hash(dtype: DType, x: u64) -> u64 {
    if dtype.size() == 8 { hash64(x) } else { hash32(x as u32).into() }
}

#[inline(always)]
fn scaled(hash: u32, low: f32, span: f32) -> f32 {
    hash as f32 / 4_294_967_296.0 * span + low
}

/// How a hash becomes an element.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the range starts at `low` and is `span` wide")]
pub enum Spread {
    /// For f32 and f16.
    Float { low: f32, span: f32 },
    /// For integers and `bool`. `span` is at least 1.
    Integer { low: i128, span: u64 },
}

impl Spread {
    /// The element's bit pattern, in the low part of a word.
    pub fn apply(self, dtype: DType, hash: u64) -> u64 {
        match self {
            Self::Float { low, span } => float_bits(dtype, scaled(hash as u32, low, span).into()),
            Self::Integer { low, span } => match i128::from(hash % span) + low {
                value if dtype == DType::Bool => (value != 0).into(),
                value => value as u64,
            },
        }
    }
}

/// The 32-bit remainder that `low` takes to zero, which is false, if there is one.
fn false_remainder(low: i128) -> Option<u32> {
    u32::try_from(-low).ok()
}

/// One tile's part of a call.
#[derive(Debug)]
pub struct HashUniform {
    /// Any type but f64 and FP8.
    pub out: Field,
    /// They cover `out`, and a position is a flat index.
    pub stretches: Vec<Stretch>,
    /// The seed of the type's hash.
    pub seed: u64,
    /// The range.
    pub spread: Spread,
}

impl Vertex for HashUniform {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        for element in elements(worker, self.out, &self.stretches) {
            let hash = hash(self.out.dtype, self.seed.wrapping_add(element.position));
            worker.store_bits(self.out, element.start, self.spread.apply(self.out.dtype, hash))?;
        }
        Ok(())
    }

    fn instructions(&self) -> Option<u64> {
        Some(super::instructions(self.out, 16))
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], level: SimdLevel) -> Outcome {
        let mut writer = Writer::new(group.iter().map(|(vertex, _)| vertex.out));
        for (vertex, tile) in group {
            let out = tile.output(vertex.out);
            dispatch!(level.raw(), simd => batch::uniform(simd, vertex, out, &mut writer));
        }
        Outcome::Done
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        let dtype = self.out.dtype;
        let [kind, low, span] = match self.spread {
            Spread::Float { low, span } => {
                finite_range(dtype, low.into(), span.into())?;
                [0, low.to_bits().into(), span.to_bits().into()]
            }
            Spread::Integer { low, span } if dtype == DType::Bool => {
                [1, false_remainder(low).map_or(u64::MAX, u64::from), span]
            }
            Spread::Integer { low, span } => [2, low as u64, span],
        };
        Ok(super::kernel(SOURCE, dtype, &[kind, low, span, self.seed], &self.stretches))
    }
}

/// Hashes each u32 or u64 element of `x`.
#[derive(Debug)]
pub struct HashWords {
    /// The hashes.
    pub out: Field,
    /// The words, of the same type and number.
    pub x: Field,
}

impl Vertex for HashWords {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        for index in worker.grains(self.out.len, self.out.dtype.grain()).flatten() {
            let x = worker.load_bits(self.x, index)?;
            worker.store_bits(self.out, index, hash(self.out.dtype, x))?;
        }
        Ok(())
    }

    fn instructions(&self) -> Option<u64> {
        Some(super::instructions(self.out, 13))
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], level: SimdLevel) -> Outcome {
        for (Self { out, x }, tile) in group {
            dispatch!(level.raw(), _ => match out.dtype {
                DType::U32 => {
                    let x = tile.input(*x);
                    map(tile.output(*out), x, hash32);
                }
                _ => {
                    let x = tile.input(*x);
                    map(tile.output(*out), x, hash64);
                }
            });
        }
        Outcome::Done
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        let whole = Stretch { start: 0, len: self.out.len, position: 0, entry: 0 };
        Ok(super::kernel(SOURCE, self.out.dtype, &[], &[whole]))
    }
}
