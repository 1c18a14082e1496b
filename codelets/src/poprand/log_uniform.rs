//! Log-uniform samples: an f32 uniform value, exponentiated. The chip's `exp` is not public, so
//! these are not its bits.

use std::f64::consts::{LN_2, LOG2_E};

use half::f16;

use super::distribution::{check_finite, check_range, f32_range, require, scale_and_offset};
use super::{BadParameter, Distribution};
use crate::num::{DType, nearest_f16, pow2};

/// The fields of a log-uniform vertex.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogUniform {
    /// The scale of the uniform logarithm.
    pub scale: f32,
    /// The offset of the uniform logarithm.
    pub offset: f32,
    /// What turns it into a natural logarithm.
    pub ln_base: f32,
    /// The least sample.
    pub lo: f32,
    /// The greatest sample.
    pub hi: f32,
}

impl Distribution {
    /// Between `min` and `max`, with a uniform logarithm.
    pub fn log_uniform(dtype: DType, min: f64, max: f64, base: f64) -> Result<Self, BadParameter> {
        check_range("log_uniform", dtype, min, max)?;
        require(min >= 1.0, "min", || format!("{min:?} is below 1; give 1 or more"))?;
        require(min < max, "max", || format!("{max:?} equals min; give a larger max"))?;
        check_finite("base", base)?;
        require(base > 1.0, "base", || format!("{base:?} is not a usable base; give more than 1"))?;

        let (lo, hi) = f32_range(min, max)?;
        let ln_base = pxfm::f_log(base) as f32;
        let ln_base = if (1.0 - f64::from(ln_base)).abs() < 1e-7 { 1.0 } else { ln_base };
        let [low_log, high_log] = [lo, hi].map(|bound| pxfm::f_logf(bound) / ln_base);
        let (scale, offset) = scale_and_offset(DType::F32, low_log, high_log);

        let (lo, hi) = if dtype == DType::F16 { f16_range(lo, hi) } else { (lo, hi) };
        require(lo <= hi, "max", || {
            format!("no {dtype} lies between {min:?} and {max:?}; widen the range")
        })?;
        Ok(Self::LogUniform(LogUniform { scale, offset, ln_base, lo, hi }))
    }
}

/// The least and greatest f16 in a positive range.
fn f16_range(lo: f32, hi: f32) -> (f32, f32) {
    let (least, greatest) = (nearest_f16(lo.into()), nearest_f16(hi.into()));
    let least = least.to_bits() + u16::from(least.to_f32() < lo);
    let greatest = greatest.to_bits() - u16::from(greatest.to_f32() > hi);
    (f16::from_bits(least).to_f32(), f16::from_bits(greatest).to_f32())
}

impl LogUniform {
    /// The sample for a value between -0.5 and 0.5, before its cast to the output type.
    #[inline(always)]
    pub(super) fn sample(&self, symmetric: f32) -> f32 {
        let logarithm = (symmetric * self.scale + self.offset) * self.ln_base;
        let power = exp(logarithm.into()) as f32;
        let power = if power < self.lo { self.lo } else { power };
        if power > self.hi { self.hi } else { power }
    }
}

/// `e^x` for the logarithm of an f32, good to about 1e-14, from operations that every back end has.
#[inline(always)]
fn exp(x: f64) -> f64 {
    const TERMS: usize = 13;
    const RECIPROCAL_FACTORIALS: [f64; TERMS] = {
        let (mut table, mut n) = ([1.0; TERMS], 1);
        while n < TERMS {
            table[n] = table[n - 1] / n as f64;
            n += 1;
        }
        table
    };
    // Beside this an f64 has no fraction bits, so the sum's low bits are the nearest whole number.
    const SHIFT: f64 = 1.5 * pow2(52);
    let shifted = x * LOG2_E + SHIFT;
    let rest = x - (shifted - SHIFT) * LN_2;
    let series = RECIPROCAL_FACTORIALS.iter().rev().fold(0.0, |sum, term| sum * rest + term);
    series * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_agrees_with_a_correctly_rounded_one() {
        for x in (-10..8900).map(|hundredths| f64::from(hundredths) / 100.0) {
            assert!((super::exp(x) / pxfm::f_exp(x) - 1.0).abs() < 2e-14, "{x}");
        }
    }
}
