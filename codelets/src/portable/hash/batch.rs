//! The SIMD path of `hash`: a block of hashes is made, and then spread over the range.

use bytemuck::cast_slice_mut;
use fearless_simd::{f32x16, prelude::*, u32x16};

use super::{HashUniform, LAST_SHIFT, ROUNDS, Spread, false_remainder, hash64, scaled};
use crate::num::DType;
use crate::portable::blocks::{Block, Writer, map, store_f16, take};
use crate::portable::divisor::{Divisor, Modulus};

/// The hashes of 32 words. One vector at a time would leave the CPU waiting for each multiplication.
#[inline(always)]
fn hash_pair<S: Simd>(simd: S, first: u32) -> [u32x16<S>; 2] {
    let mut a = u32x16::from_fn(simd, |lane| lane as u32) + first;
    let mut b = a + 16;
    for (shift, factor) in ROUNDS {
        (a, b) = ((a ^ a >> shift) * factor, (b ^ b >> shift) * factor);
    }
    [a ^ a >> LAST_SHIFT, b ^ b >> LAST_SHIFT]
}

/// The 32-bit hashes of `count` words from `first` on.
#[inline(always)]
fn hashes<S: Simd>(simd: S, block: &mut Block<u32>, first: u32, count: usize) -> &[u32] {
    for (at, pair) in (0..count as u32).step_by(32).zip(block.0.as_chunks_mut::<32>().0) {
        let [a, b] = hash_pair(simd, first.wrapping_add(at));
        a.store_slice(&mut pair[..16]);
        b.store_slice(&mut pair[16..]);
    }
    &block.0[..count]
}

#[inline(always)]
pub fn uniform<'a, S: Simd>(
    simd: S,
    vertex: &HashUniform,
    mut out: &'a mut [u8],
    writer: &mut Writer<'a>,
) {
    let (dtype, size) = (vertex.out.dtype, vertex.out.dtype.size());
    let (mut narrow, mut floats) = (Block::new(), Block::<f32>::new());
    for stretch in &vertex.stretches {
        let out = (take(&mut out, stretch.len * size), size);
        let word = |at: usize| vertex.seed.wrapping_add(stretch.position + at as u64);
        match vertex.spread {
            // Unless it underflows, the division can be done once, on the span.
            Spread::Float { low, span }
                if dtype == DType::F32 && scaled(1, 0.0, span).abs() > f32::MIN_POSITIVE =>
            {
                let step = scaled(1, 0.0, span);
                writer.fill_words(
                    simd,
                    out.0,
                    #[inline(always)]
                    |at| {
                        let [a, b] = hash_pair(simd, word(at) as u32);
                        [
                            (a.to_float::<f32x16<S>>() * step + low).bitcast(),
                            (b.to_float::<f32x16<S>>() * step + low).bitcast(),
                        ]
                    },
                );
            }
            Spread::Float { low, span } => writer.fill(
                simd,
                out,
                #[inline(always)]
                |at, count, block| {
                    let hashes = hashes(simd, &mut narrow, word(at) as u32, count);
                    let is_f16 = dtype == DType::F16;
                    let values = if is_f16 { cast_slice_mut(&mut floats.0) } else { &mut *block };
                    map(values, hashes, |hash| scaled(hash, low, span));
                    if is_f16 {
                        store_f16(simd, block, &floats);
                    }
                },
            ),
            Spread::Integer { low, span } => {
                let (divisor, modulus) = (Divisor::new(span), Modulus::new(span));
                let (falsy, low) = (false_remainder(low), low as u64);
                let value = |hash| modulus.remainder(hash).wrapping_add(low as u32);
                writer.fill(
                    simd,
                    out,
                    #[inline(always)]
                    |at, count, block| {
                        if size == 8 {
                            for (at, to) in (at..).zip(cast_slice_mut(block)) {
                                *to = divisor.remainder(hash64(word(at))).wrapping_add(low);
                            }
                            return;
                        }
                        let hashes = hashes(simd, &mut narrow, word(at) as u32, count);
                        match (dtype, size) {
                            (DType::Bool, _) if falsy.is_none() => block.fill(1),
                            (DType::Bool, _) => {
                                map(block, hashes, |hash| u8::from(value(hash) != 0))
                            }
                            (_, 1) => map(block, hashes, |hash| value(hash) as u8),
                            (_, 2) => map(block, hashes, |hash| value(hash) as u16),
                            _ => map(block, hashes, value),
                        }
                    },
                );
            }
        }
    }
}
