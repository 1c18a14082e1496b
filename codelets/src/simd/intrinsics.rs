//! What `fearless_simd` lacks: f16 conversions, prefetches, and stores that bypass the cache.
//!
//! Call these from `#[inline(always)]` code under `dispatch!`, where the tests of the level fold
//! away and the intrinsics are inlined.
#![allow(unsafe_code, reason = "the SIMD border")]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
#[cfg(target_arch = "aarch64")]
use std::{arch::aarch64::*, mem::transmute};

use fearless_simd::{f32x8, f32x16, prelude::*, u16x8, u16x16};
use half::f16;

/// Eight f16 bit patterns as f32, exactly.
#[inline(always)]
pub fn widen_f16<S: Simd>(simd: S, bits: u16x8<S>) -> f32x8<S> {
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx2().is_some() {
        // SAFETY: the AVX2 level includes F16C.
        return unsafe { _mm256_cvtph_ps(bits.into()) }.simd_into(simd);
    }
    #[cfg(target_arch = "aarch64")]
    if simd.level().as_neon().is_some() {
        // SAFETY: the level has NEON, and any 64 bits are four f16. The intrinsic that reinterprets
        // them would ask for f16 arithmetic too.
        return unsafe {
            let [low, high] = transmute::<uint16x8_t, [float16x4_t; 2]>(bits.into());
            float32x4x2_t(vcvt_f32_f16(low), vcvt_f32_f16(high)).simd_into(simd)
        };
    }
    f32x8::from_fn(simd, |lane| f16::from_bits(bits[lane]).to_f32())
}

/// Eight f32 as f16 bit patterns, by IEEE rules: to nearest even, overflowing to infinity.
#[inline(always)]
pub fn narrow_f16<S: Simd>(simd: S, values: f32x8<S>) -> u16x8<S> {
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx2().is_some() {
        // SAFETY: the AVX2 level includes F16C.
        return unsafe { _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(values.into()) }
            .simd_into(simd);
    }
    #[cfg(target_arch = "aarch64")]
    if simd.level().as_neon().is_some() {
        let float32x4x2_t(low, high) = values.into();
        // SAFETY: the level has NEON, and any 128 bits are eight u16.
        return unsafe {
            let halves = [vcvt_f16_f32(low), vcvt_f16_f32(high)];
            transmute::<[float16x4_t; 2], uint16x8_t>(halves).simd_into(simd)
        };
    }
    u16x8::from_fn(simd, |lane| f16::from_f32(values[lane]).to_bits())
}

/// As [`widen_f16`], for sixteen.
#[inline(always)]
pub fn widen_f16x16<S: Simd>(simd: S, bits: u16x16<S>) -> f32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx512().is_some() {
        // SAFETY: the level has AVX-512.
        return unsafe { _mm512_cvtph_ps(bits.into()) }.simd_into(simd);
    }
    let (low, high) = bits.split();
    widen_f16(simd, low).combine(widen_f16(simd, high))
}

/// As [`narrow_f16`], for sixteen.
#[inline(always)]
pub fn narrow_f16x16<S: Simd>(simd: S, values: f32x16<S>) -> u16x16<S> {
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx512().is_some() {
        // SAFETY: the level has AVX-512.
        return unsafe { _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(values.into()) }
            .simd_into(simd);
    }
    let (low, high) = values.split();
    narrow_f16(simd, low).combine(narrow_f16(simd, high))
}

/// Starts to bring the line with this byte into the cache, if there is such a byte.
#[inline(always)]
pub fn prefetch(_bytes: &[u8], _at: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(byte) = _bytes.get(_at) {
        // SAFETY: every x86-64 CPU has SSE, and a prefetch changes nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(byte).cast()) };
    }
}

/// A scope for stores that bypass the cache, which write memory without first reading it.
///
/// Such stores are weakly ordered. Dropping the scope orders them, and because it holds on to
/// each destination until then, nothing can touch the bytes too early. It must not be leaked,
/// which is why it is private to this crate.
#[derive(Default)]
pub struct Streaming<'a>(std::marker::PhantomData<(&'a mut [u8], *mut u8)>);

impl<'a> Streaming<'a> {
    /// The cache line: the unit in which streaming pays.
    pub const LINE: usize = 64;

    /// Whether an output of this many bytes is best streamed: it would only push other data out of
    /// the cache, and leave it before anything read it.
    pub fn pays_for(bytes: usize) -> bool {
        const STREAM_FROM: usize = 8 << 20;
        bytes >= STREAM_FROM
    }

    /// Streams one line. Panics if `to` does not start on a cache line.
    #[inline(always)]
    pub fn line<S: Simd>(&mut self, simd: S, to: &'a mut [u8; 64], line: fearless_simd::u8x64<S>) {
        assert!(to.as_ptr().addr().is_multiple_of(Self::LINE));
        #[cfg(target_arch = "x86_64")]
        if simd.level().as_avx512().is_some() {
            // SAFETY: the level has AVX-512, `to` is one aligned vector, and `self` fences the store.
            return unsafe { _mm512_stream_si512(to.as_mut_ptr().cast(), line.into()) };
        }
        stream_line(simd, to, line.as_array());
    }

    /// Copies bytes. The whole lines of `to` are streamed, and its ragged ends stored as usual.
    #[inline(always)]
    pub fn copy<S: Simd>(&mut self, simd: S, to: &'a mut [u8], from: &[u8]) {
        let head = to.as_ptr().align_offset(Self::LINE).min(to.len());
        let ((to_head, to), (from_head, from)) = (to.split_at_mut(head), from.split_at(head));
        let ((to, to_tail), (from, from_tail)) = (to.as_chunks_mut(), from.as_chunks());
        if head > 0 {
            to_head.copy_from_slice(from_head);
        }
        for (to, from) in to.iter_mut().zip(from) {
            stream_line(simd, to, from);
        }
        if !to_tail.is_empty() {
            to_tail.copy_from_slice(from_tail);
        }
    }
}

/// `to` must start on a cache line.
#[inline(always)]
fn stream_line<S: Simd>(_simd: S, to: &mut [u8; 64], from: &[u8; 64]) {
    #[cfg(target_arch = "x86_64")]
    if _simd.level().as_avx2().is_some() {
        let (to, from) = (to.as_mut_ptr().cast::<__m256i>(), from.as_ptr().cast::<__m256i>());
        for half in 0..2 {
            // SAFETY: the level has AVX, both arrays hold two vectors, and `to` is aligned. The
            // caller's `Streaming` fences the store before the bytes are used again.
            unsafe { _mm256_stream_si256(to.add(half), _mm256_loadu_si256(from.add(half))) };
        }
        return;
    }
    *to = *from;
}

impl Drop for Streaming<'_> {
    fn drop(&mut self) {
        // SAFETY: every x86-64 CPU has SSE.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            _mm_sfence();
        }
    }
}
