//! libnd4j's `RandomHelper`: draws from a buffer of xoroshiro128+ words.

mod batch;
mod rejection;
mod words;

use fearless_simd::dispatch;

pub use rejection::{BufferRejection, Rejection};
use words::INT_MAX;
pub use words::{Reading, filler};

use super::blocks::Writer;
use super::{Stretch, elements, finite_range, float_bits, round_to};
use crate::num::{DType, FloatMode};
use crate::simd::SimdLevel;
use crate::vertex::{Fault, Field, Kernel, Outcome, Tile, Vertex, Worker};

/// How a drawn word becomes an element.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the range starts at `from` and is `span` wide")]
pub enum Conversion {
    /// It stays as it is.
    Word,
    /// `next_int`, for a span that is a power of two. The plain draw's is 2^31.
    NextInt { from: i32, span: u32 },
    /// `relative_int`. The plain draw's span is 2^31.
    RelativeInt { from: i32, span: u32 },
    /// All the float draws.
    Float(Fraction),
}

/// A float draw: `from + via(word) / divisor * span`, each operation rounded to the element's type.
#[derive(Clone, Copy, Debug)]
pub struct Fraction {
    /// The type that the word is first converted to.
    pub via: DType,
    /// A power of two or infinite, unless `via` is f64.
    pub divisor: f64,
    /// 0 for a plain draw.
    pub from: f64,
    /// 1 for a plain draw.
    pub span: f64,
}

impl Fraction {
    /// The element that a word gives.
    pub fn apply(self, dtype: DType, word: u64) -> f64 {
        let converted = match self.via {
            DType::F64 => word as f64,
            via => round_to(via, (word as f32).into()),
        };
        let plain = round_to(dtype, converted / self.divisor);
        round_to(dtype, self.from + round_to(dtype, plain * self.span))
    }
}

/// The plain `next_int`. Its one negative value is -2^31.
#[inline(always)]
fn magnitude(word: u64) -> i32 {
    (word as i32).wrapping_abs()
}

#[inline(always)]
fn next_int(word: u64, from: i32, span: u32) -> i32 {
    from.wrapping_add(magnitude(word) >> (31 - span.trailing_zeros()))
}

impl Conversion {
    fn apply(self, dtype: DType, word: u64) -> u64 {
        match self {
            Self::Word => word,
            Self::NextInt { from, span } => next_int(word, from, span) as u64,
            Self::RelativeInt { from, span } => {
                let plain = if word <= INT_MAX { word } else { word % INT_MAX };
                from.wrapping_add_unsigned(plain as u32 % span) as u64
            }
            Self::Float(fraction) => float_bits(dtype, fraction.apply(dtype, word)),
        }
    }
}

/// One tile's part of a call that takes one word an element.
#[derive(Debug)]
pub struct BufferDraw {
    /// Its type suits the conversion.
    pub out: Field,
    /// The words that the tile reads.
    pub words: Field,
    /// They cover `out`.
    pub stretches: Vec<Stretch>,
    /// How words are drawn.
    pub reading: Reading,
    /// How they become elements.
    pub conversion: Conversion,
}

impl Vertex for BufferDraw {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        for element in elements(worker, self.out, &self.stretches) {
            let word = worker.load(self.words, element.entry % self.words.len)?;
            let drawn = self.reading.draw(element.position, word);
            let bits = self.conversion.apply(self.out.dtype, drawn);
            worker.store_bits(self.out, element.start, bits)?;
        }
        Ok(())
    }

    fn instructions(&self) -> Option<u64> {
        Some(super::instructions(self.out, if self.reading.is_relative { 60 } else { 20 }))
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], level: SimdLevel) -> Outcome {
        let mut writer = Writer::new(group.iter().map(|(vertex, _)| vertex.out));
        for (vertex, tile) in group {
            let (words, out) = (tile.input(vertex.words), tile.output(vertex.out));
            dispatch!(level.raw(), simd => batch::draw(simd, vertex, words, out, &mut writer));
        }
        Outcome::Done
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        let dtype = self.out.dtype;
        let conversion = match self.conversion {
            Conversion::Word => [0; 5],
            Conversion::NextInt { from, span } => [1, from as u64, span.into(), 0, 0],
            Conversion::RelativeInt { from, span } => [2, from as u64, span.into(), 0, 0],
            Conversion::Float(Fraction { via, divisor, from, span }) => {
                finite_range(dtype, from, span)?;
                let bits = |value| match dtype {
                    DType::F64 => f64::to_bits(value),
                    _ => float_bits(DType::F32, value),
                };
                // A device may round an f32 division badly, and here the product is the same.
                let scale = if dtype == DType::F64 { divisor } else { 1.0 / divisor };
                [3, bits(from), bits(span), bits(scale), via.size() as u64]
            }
        };
        Ok(kernel(dtype, self.reading, conversion, &self.stretches))
    }
}

/// `buffer.cl` lists the parameters.
fn kernel(dtype: DType, reading: Reading, conversion: [u64; 5], stretches: &[Stretch]) -> Kernel {
    let Reading { is_relative, size, generation, amplifier } = reading;
    let reading =
        [is_relative.into(), size, generation, amplifier.is_some().into(), amplifier.unwrap_or(0)];
    let source = include_str!("../../../opencl/buffer.cl");
    super::kernel(source, dtype, &[reading, conversion].concat(), stretches)
}
