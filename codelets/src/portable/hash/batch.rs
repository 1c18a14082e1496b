//! The SIMD path of `hash`.

use bytemuck::{Pod, cast_slice_mut};
use fearless_simd::Simd;

use super::{HashUniform, Spread, false_remainder, hash32, hash64, scaled};
use crate::num::DType;
use crate::portable::blocks::{Block, Writer, store_f16, take};
use crate::portable::divisor::{Divisor, Modulus};

/// Fills `out` from the hashes of `first` and the words after it.
#[inline(always)]
fn hashes<T: Pod>(out: &mut [T], first: u64, value: impl Fn(u32) -> T) {
    let mut word = first as u32;
    for to in out {
        *to = value(hash32(word));
        word = word.wrapping_add(1);
    }
}

#[inline(always)]
pub fn uniform<'a, S: Simd>(
    simd: S,
    vertex: &HashUniform,
    mut out: &'a mut [u8],
    writer: &mut Writer<'a>,
) {
    let (dtype, size) = (vertex.out.dtype, vertex.out.dtype.size());
    let mut floats = Block::new();
    for stretch in &vertex.stretches {
        let out = (take(&mut out, stretch.len * size), size);
        let word = |at: usize| vertex.seed.wrapping_add(stretch.position + at as u64);
        match vertex.spread {
            Spread::Float { low, span } => writer.fill(
                simd,
                out,
                #[inline(always)]
                |at, block| {
                    let is_f16 = dtype == DType::F16;
                    let values = if is_f16 {
                        &mut floats.0[..block.len() / 2]
                    } else {
                        cast_slice_mut(block)
                    };
                    hashes(values, word(at), |hash| scaled(hash, low, span));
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
                    |at, block| match (dtype, size) {
                        (DType::Bool, _) if falsy.is_none() => block.fill(1),
                        (DType::Bool, _) => hashes(block, word(at), |h| u8::from(value(h) != 0)),
                        (_, 1) => hashes(block, word(at), |hash| value(hash) as u8),
                        (_, 2) => hashes(cast_slice_mut(block), word(at), |h| value(h) as u16),
                        (_, 4) => hashes(cast_slice_mut(block), word(at), value),
                        _ => {
                            for (at, to) in (at..).zip(cast_slice_mut(block)) {
                                *to = divisor.remainder(hash64(word(at))).wrapping_add(low);
                            }
                        }
                    },
                );
            }
        }
    }
}
