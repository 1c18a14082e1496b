//! From random bits to numbers. None of these takes a draw.

use half::f16;

use crate::num::pow2;

/// `u` rounded to the nearest f32, ties to even. Grade: chip.
#[inline(always)]
pub fn f32fromui32(u: u32) -> f32 {
    u as f32
}

/// A symmetric uniform value between -0.5 and 0.5: `(2u + 1 - 2^32) / 2^33`, rounded once.
///
/// Grade: chip to six digits; the last bits are inferred.
#[inline(always)]
pub fn f32sufromui(u: u32) -> f32 {
    ((f64::from(u) + 0.5) * pow2(-32) - 0.5) as f32
}

/// The f16 form: `(2u + 1 - 2^16) / 2^17`, rounded once. Grade: inferred.
#[inline(always)]
pub fn f16sufromui(u: u16) -> f16 {
    f16::from_f32((f32::from(u) + 0.5) / 65536.0 - 0.5)
}

/// A roughly normal value: twelve 5-bit fields summed, centred and scaled. Grade: inferred.
#[inline(always)]
pub fn grand(bits: u64) -> f32 {
    let sum: u64 = (0..12).map(|field| bits >> (5 * field) & 31).sum();
    (sum as f32 - 186.0) / 32.0
}

/// Whether `rmask` keeps a lane, with probability `p / 65536`.
///
/// Grade: inferred, but lane 1 of the f32 form is a guess: it may use bits 47:32.
#[inline(always)]
pub fn rmask_keeps(bits: u64, lane: usize, p: u32) -> bool {
    u32::from((bits >> (16 * lane)) as u16) < p
}
