//! The SIMD path of `buffer`: a block of words is drawn, and then converted.

use bytemuck::{cast_slice, cast_slice_mut};
use std::ops::{Add, BitAnd, Shr};

use fearless_simd::{prelude::*, u64x8};

use super::words::{GOLDEN, INT_MAX, LAST_SHIFT, ROUNDS};
use super::{BufferDraw, Conversion, Fraction, next_int};
use crate::num::DType;
use crate::portable::blocks::{Block, Writer, change_as_f16, map, store_f16, take};
use crate::portable::divisor::{Divisor, Modulus, SmallDivisor};
use crate::rng::advance;

/// One scaling of relative words, ready for many of them.
#[derive(Clone, Copy)]
struct Scaling {
    by: u64,
    wide: Divisor,
    small: Option<SmallDivisor>,
}

impl Scaling {
    fn new(by: u64) -> Self {
        Self { by, wide: Divisor::new(by), small: SmallDivisor::new(by) }
    }

    #[inline(always)]
    fn apply(self, out: &mut [u64], words: &[u64]) {
        let scale = |word: u64, product: u64, quotient: u64| {
            if word > self.wide.reciprocal { quotient } else { product }.wrapping_add(11)
        };
        let out = cast_slice_mut(out);
        match self.small {
            Some(small) => map(out, words, |word| {
                scale(word, word.wrapping_mul(self.by & 0xffff_ffff), small.quotient(word))
            }),
            None => map(out, words, |word| {
                scale(word, word.wrapping_mul(self.by), self.wide.quotient(word))
            }),
        }
    }
}

/// The remainder by 2^31 - 1, from the sum of the digits in base 2^31.
#[inline(always)]
fn reduce<W>(word: W) -> W
where
    W: Copy
        + Add<Output = W>
        + Add<u64, Output = W>
        + BitAnd<u64, Output = W>
        + Shr<u32, Output = W>,
{
    let sum = (word >> 31) + (word & INT_MAX);
    let laps = (sum + 1 + (sum >> 31)) >> 31;
    (sum + laps) & INT_MAX
}

/// Scrambles the first `count` words, once they are scaled.
#[inline(always)]
fn scramble<S: Simd>(simd: S, words: &mut Block<u64>, count: usize) -> &[u64] {
    // The CPU looks only so far ahead, so one long chain of operations would leave it waiting.
    // Two passes over several vectors at once keep it busy.
    let vectors = &mut words.0.as_chunks_mut::<8>().0[..count.next_multiple_of(16) / 8];
    for [first, second] in vectors.as_chunks_mut().0 {
        let mut a = u64x8::from_slice(simd, first) + GOLDEN;
        let mut b = u64x8::from_slice(simd, second) + GOLDEN;
        for (shift, factor) in ROUNDS {
            (a, b) = ((a ^ a >> shift) * factor, (b ^ b >> shift) * factor);
        }
        (a ^ a >> LAST_SHIFT).store_slice(first);
        (b ^ b >> LAST_SHIFT).store_slice(second);
    }
    for lanes in vectors {
        let mixed = u64x8::from_slice(simd, lanes);
        let [a, b] = advance([mixed, reduce(mixed) + 11]);
        (a + b).store_slice(lanes);
    }
    &words.0[..count]
}

/// Converts words to f32, which most SIMD levels have no instruction for.
#[inline(always)]
fn to_f32(out: &mut [f32], words: &[u64]) {
    // The top 52 bits, made odd, round as the word does, unless it is small or on a tie. Either
    // of those has 16 aligned bits that are zero.
    const TWO_TO_64: f64 = (1u128 << 64) as f64;
    let least = cast_slice::<u64, u16>(words).iter().fold(u16::MAX, |least, &x| least.min(x));
    let out = cast_slice_mut(out);
    match least {
        0 => map(out, words, |word| word as f32),
        _ => map(out, words, |word| {
            (f64::from_bits(word >> 12 | (TWO_TO_64.to_bits() | 1)) - TWO_TO_64) as f32
        }),
    }
}

#[inline(always)]
fn convert_floats<S: Simd>(
    simd: S,
    (out, dtype): (&mut [u8], DType),
    words: &[u64],
    Fraction { via, divisor, from, span }: Fraction,
    floats: &mut Block<f32>,
) {
    if via == DType::F64 {
        return map(out, words, |word| from + word as f64 / divisor * span);
    }
    to_f32(&mut floats.0, words);
    let scale = 1.0 / divisor as f32;
    if dtype == DType::F64 {
        return map(out, &floats.0, |x| from + f64::from(x * scale) * span);
    }
    let (from, span) = (from as f32, span as f32);
    if dtype == DType::F32 {
        return map(out, &floats.0, |x| from + x * scale * span);
    }
    let values = &mut floats.0[..words.len().next_multiple_of(8)];
    if via == DType::F16 {
        change_as_f16(simd, values, |x| x);
    }
    change_as_f16(simd, values, |x| x * scale);
    change_as_f16(simd, values, |x| x * span);
    values.iter_mut().for_each(|x| *x += from);
    store_f16(simd, out, floats);
}

#[inline(always)]
fn convert<S: Simd>(
    simd: S,
    vertex: &BufferDraw,
    out: &mut [u8],
    words: &[u64],
    floats: &mut Block<f32>,
) {
    match vertex.conversion {
        Conversion::Word => out.copy_from_slice(cast_slice(words)),
        Conversion::NextInt { from, span } => map(out, words, |word| next_int(word, from, span)),
        Conversion::RelativeInt { from, span } => {
            let modulus = Modulus::new(span.into());
            map(out, words, |word| {
                let plain = if word == INT_MAX { word } else { reduce(word) };
                from.wrapping_add_unsigned(modulus.remainder(plain as u32))
            });
        }
        Conversion::Float(fraction) => {
            convert_floats(simd, (out, vertex.out.dtype), words, fraction, floats);
        }
    }
}

#[inline(always)]
pub fn draw<'a, S: Simd>(
    simd: S,
    vertex: &BufferDraw,
    window: &[u64],
    mut out: &'a mut [u8],
    writer: &mut Writer<'a>,
) {
    let (reading, size) = (vertex.reading, vertex.out.dtype.size());
    let (mut first, mut second, mut floats) = (Block::new(), Block::new(), Block::new());
    let mut scalings = Vec::new();
    for mut stretch in vertex.stretches.iter().copied() {
        while stretch.len > 0 {
            // The window wraps only where the buffer does.
            let len = reading.alike(stretch.position).min(stretch.len);
            let words = &window[stretch.entry % window.len()..][..len];
            let mut factor = 1;
            scalings.clear();
            match reading.is_relative {
                true => scalings.extend(reading.scalings(stretch.position).map(Scaling::new)),
                false => factor = reading.factor(stretch.position),
            }
            writer.fill(
                simd,
                (take(&mut out, len * size), size),
                #[inline(always)]
                |at, len, block| {
                    let mut words = &words[at..at + len];
                    let (drawn, scaled) = (&mut first.0[..len], &mut second.0[..len]);
                    for (turn, scaling) in scalings.iter().enumerate() {
                        if turn > 0 {
                            drawn.copy_from_slice(scaled);
                        }
                        scaling.apply(scaled, if turn > 0 { drawn } else { words });
                    }
                    if !scalings.is_empty() {
                        words = scramble(simd, &mut second, len);
                    } else if factor != 1 {
                        map(cast_slice_mut(drawn), words, |word| word.wrapping_mul(factor));
                        words = drawn;
                    }
                    convert(simd, vertex, block, words, &mut floats);
                },
            );
            stretch = stretch.after(len);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Words within a few units of a sum or difference of two powers of two.
    fn edges() -> impl Iterator<Item = u64> {
        let pairs = (0..64).flat_map(|a| (0..a).map(move |b| (1u64 << a, 1u64 << b)));
        let centres = pairs.flat_map(|(a, b)| [a + b, a - b, (a + b).wrapping_neg()]);
        centres.flat_map(|x| (-4..=4).map(move |step| x.wrapping_add_signed(step)))
    }

    #[test]
    fn reduce_is_the_remainder() {
        for word in edges().flat_map(|x| [x, x / INT_MAX * INT_MAX]) {
            assert_eq!(reduce(word), word % INT_MAX, "{word}");
        }
    }

    #[test]
    fn words_round_once_even_beside_a_tie() {
        for word in edges().flat_map(|x| [x, x | 0x1_0001_0001, x | 0x100_0001_0000]) {
            let mut out = [0.0];
            to_f32(&mut out, &[word]);
            assert_eq!(out[0], word as f32, "{word:#x}");
        }
    }
}
