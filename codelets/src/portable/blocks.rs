//! What the SIMD paths share: an output is made one block at a time, by plain loops that the
//! compiler vectorises for each level. All that runs under `dispatch!` must be inlined into it.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::{f32x8, prelude::*, u8x64};

use super::F16_NAN;
use crate::simd::{Streaming, narrow_f16, widen_f16};
use crate::vertex::Field;

/// Elements in a block: few enough that one block's stores drain while the next is computed.
pub const BLOCK: usize = 256;

/// Room for one block of values on their way to the output.
#[repr(align(64))]
pub struct Block<T>(pub [T; BLOCK]);

impl<T: Pod> Block<T> {
    pub fn new() -> Self {
        Self([T::zeroed(); BLOCK])
    }
}

/// Writes the outputs of one batch.
pub struct Writer<'a> {
    streaming: Option<Streaming<'a>>,
    block: Block<u64>,
}

impl<'a> Writer<'a> {
    pub fn new(outputs: impl Iterator<Item = Field>) -> Self {
        let bytes: usize = outputs.map(|out| out.len * out.dtype.size()).sum();
        Self { streaming: Streaming::pays_for(bytes).then(Streaming::default), block: Block::new() }
    }

    /// Has `make` produce `out`, whose elements are `size` bytes. It gets each block's first index,
    /// its number of elements and its bytes.
    #[inline(always)]
    pub fn fill<S: Simd>(
        &mut self,
        simd: S,
        (mut out, size): (&'a mut [u8], usize),
        mut make: impl FnMut(usize, usize, &mut [u8]),
    ) {
        // A short first block puts the others on whole cache lines.
        let mut bytes = BLOCK * size - out.as_ptr().addr() % Streaming::LINE;
        let mut done = 0;
        while !out.is_empty() {
            let to = take(&mut out, bytes);
            let staged = &mut cast_slice_mut(&mut self.block.0)[..to.len()];
            let count = to.len() >> size.trailing_zeros();
            make(done, count, if self.streaming.is_some() { staged } else { to });
            (done, bytes) = (done + count, BLOCK * size);
            if let Some(streaming) = &mut self.streaming {
                streaming.copy(simd, to, staged);
            }
        }
    }

    /// As `fill`, for 4-byte elements that `make` gives 32 at a time, from an index on. These go
    /// from registers to the output, so the stores overlap the arithmetic.
    #[inline(always)]
    pub fn fill_words<S: Simd>(
        &mut self,
        simd: S,
        mut out: &'a mut [u8],
        make: impl Fn(usize) -> [u8x64<S>; 2],
    ) {
        let to_line = out.as_ptr().align_offset(Streaming::LINE);
        let head = take(&mut out, to_line);
        head.copy_from_slice(&make(0)[0].as_slice()[..head.len()]);
        let mut at = head.len() / 4;
        let (pairs, tail) = out.as_chunks_mut::<{ 2 * Streaming::LINE }>();
        for pair in pairs {
            for (to, line) in pair.as_chunks_mut().0.iter_mut().zip(make(at)) {
                match &mut self.streaming {
                    Some(streaming) => streaming.line(simd, to, line),
                    None => line.store_array(to),
                }
            }
            at += 32;
        }
        for (to, line) in tail.chunks_mut(Streaming::LINE).zip(make(at)) {
            to.copy_from_slice(&line.as_slice()[..to.len()]);
        }
    }
}

/// Cuts up to `len` bytes off the front.
#[inline(always)]
pub fn take<'a>(from: &mut &'a mut [u8], len: usize) -> &'a mut [u8] {
    let len = len.min(from.len());
    let (front, rest) = std::mem::take(from).split_at_mut(len);
    *from = rest;
    front
}

/// Sets each element of `out` from the one of `from` at the same index.
#[inline(always)]
pub fn map<A: Copy, B: Pod>(out: &mut [u8], from: &[A], value: impl Fn(A) -> B) {
    for (to, &from) in cast_slice_mut(out).iter_mut().zip(from) {
        *to = value(from);
    }
}

/// Replaces each value by `change` of it, rounded to f16.
#[inline(always)]
pub fn change_as_f16<S: Simd>(simd: S, values: &mut [f32], change: impl Fn(f32) -> f32) {
    for lanes in values.as_chunks_mut::<8>().0 {
        let changed = f32x8::from_fn(simd, |lane| change(lanes[lane]));
        widen_f16(simd, narrow_f16(simd, changed)).store_slice(lanes);
    }
}

/// Fills `out` with the first of `values`, rounded to f16.
#[inline(always)]
pub fn store_f16<S: Simd>(simd: S, out: &mut [u8], values: &Block<f32>) {
    let mut halves = [[0u16; 8]; BLOCK / 8];
    let used = out.len().div_ceil(size_of::<[u16; 8]>());
    for (to, from) in halves[..used].iter_mut().zip(values.0.as_chunks::<8>().0) {
        narrow_f16(simd, f32x8::from_slice(simd, from)).store_slice(to);
    }
    map(out, cast_slice(&halves), |bits: u16| if bits & 0x7fff > 0x7c00 { F16_NAN } else { bits });
}
