//! From an operation's parameters to its vertex's fields, as the vendor's library derives them.
//! Grade: source.

use half::f16;

use super::LogUniform;
use crate::num::DType;

/// A refused parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadParameter {
    /// Its name.
    pub name: &'static str,
    /// The cause and the way out.
    pub message: String,
}

pub(super) fn require(
    holds: bool,
    name: &'static str,
    message: impl FnOnce() -> String,
) -> Result<(), BadParameter> {
    if holds { Ok(()) } else { Err(BadParameter { name, message: message() }) }
}

/// The fields of a [`Sample`](super::Sample) vertex. `p` is a probability times 65536.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields have the vendor's names")]
pub enum Distribution {
    /// A value between -0.5 and 0.5, times `scale`, plus `offset`.
    Uniform { scale: f32, offset: f32 },
    /// One of `scale` integers from `offset` up; a `scale` of 0 stands for 2^32.
    UniformInt { scale: u32, offset: i32 },
    /// `grand` times `std_dev`, plus `mean`.
    Normal { mean: f32, std_dev: f32 },
    /// As `Normal`, drawn again about `iterations` times while beyond `alpha`.
    TruncatedNormal { mean: f32, std_dev: f32, alpha: f32, iterations: u32 },
    /// 1 or 0.
    Bernoulli { p: u32 },
    /// The input times `scale`, or 0.
    Dropout { p: u32, scale: f32 },
    /// The exponential of a uniform value.
    LogUniform(LogUniform),
}

impl Distribution {
    /// Uniform between `min` and `max`, both included.
    pub fn uniform(dtype: DType, min: f64, max: f64) -> Result<Self, BadParameter> {
        check_range("uniform", dtype, min, max)?;
        if dtype == DType::I32 {
            return Ok(Self::UniformInt {
                scale: (max - min + 1.0) as u64 as u32,
                offset: min as i32,
            });
        }
        require(max - min <= largest(dtype), "max", || {
            format!(
                "the width of the range, {:?}, does not fit {dtype}; narrow the range",
                max - min
            )
        })?;
        let (lo, hi) = f32_range(min, max)?;
        let (scale, offset) = scale_and_offset(dtype, lo, hi);
        Ok(Self::Uniform { scale, offset })
    }

    /// Roughly normal.
    pub fn normal(dtype: DType, mean: f64, std_dev: f64) -> Result<Self, BadParameter> {
        let (mean, std_dev) = normal_fields("normal", dtype, mean, std_dev)?;
        Ok(Self::Normal { mean, std_dev })
    }

    /// Roughly normal, cut off at `alpha` standard deviations.
    pub fn truncated_normal(
        dtype: DType,
        mean: f64,
        std_dev: f64,
        alpha: f64,
    ) -> Result<Self, BadParameter> {
        let (mean, std_dev) = normal_fields("truncated_normal", dtype, mean, std_dev)?;
        let alpha_field = as_f32("alpha", alpha)?;
        require(alpha >= 0.01, "alpha", || {
            format!("{alpha:?} would need too many draws for each sample; use 0.01 or more")
        })?;
        let rejected = pxfm::f_erfc(alpha / std::f64::consts::SQRT_2);
        let iterations = (-4.0 / pxfm::f_log10(rejected)).ceil() as u32;
        Ok(Self::TruncatedNormal { mean, std_dev, alpha: alpha_field, iterations })
    }

    /// 1 with probability `prob`, else 0.
    pub fn bernoulli(dtype: DType, prob: f64) -> Result<Self, BadParameter> {
        check_dtype("bernoulli", dtype, &WITH_I32)?;
        Ok(Self::Bernoulli { p: probability("prob", prob)? })
    }

    /// The input times `scale` with probability `keep`, else 0.
    pub fn dropout(dtype: DType, keep: f64, scale: f64) -> Result<Self, BadParameter> {
        check_dtype("dropout", dtype, &FLOATS)?;
        let (p, scale) = (probability("keep", keep)?, as_f32("scale", scale)?);
        Ok(Self::Dropout { p, scale })
    }

    /// The name of the vertex.
    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform { .. } | Self::UniformInt { .. } => "Uniform",
            Self::Normal { .. } => "Normal",
            Self::TruncatedNormal { .. } => "TruncatedNormal",
            Self::Bernoulli { .. } => "Bernoulli",
            Self::Dropout { .. } => "Dropout",
            Self::LogUniform(_) => "LogUniform",
        }
    }

    /// Whether this is a dropout that keeps everything: it copies unscaled, and draws nothing.
    pub fn copies(self) -> bool {
        matches!(self, Self::Dropout { p: 65536, .. })
    }

    /// Where the chip cuts a truncated normal. For f16 its library reads the upper half of the
    /// f32 `alpha` as an f16, which is right only for 2.
    pub fn chip_bound(dtype: DType, alpha: f32) -> f32 {
        match dtype {
            DType::F16 => f16::from_bits((alpha.to_bits() >> 16) as u16).to_f32(),
            _ => alpha,
        }
    }
}

const FLOATS: [DType; 2] = [DType::F32, DType::F16];
const WITH_I32: [DType; 3] = [DType::F32, DType::F16, DType::I32];

fn check_dtype(op: &str, dtype: DType, allowed: &[DType]) -> Result<(), BadParameter> {
    require(allowed.contains(&dtype), "dtype", || {
        let names: Vec<_> = allowed.iter().map(DType::to_string).collect();
        format!("{op} has no {dtype} form; use {}", names.join(" or "))
    })
}

pub(super) fn check_finite(name: &'static str, value: f64) -> Result<(), BadParameter> {
    require(value.is_finite(), name, || format!("{value} is not allowed; give a finite number"))
}

fn as_f32(name: &'static str, value: f64) -> Result<f32, BadParameter> {
    check_finite(name, value)?;
    require((value as f32).is_finite(), name, || {
        format!("{value:?} does not fit f32; use at most {:e} in magnitude", f32::MAX)
    })?;
    Ok(value as f32)
}

fn probability(name: &'static str, value: f64) -> Result<u32, BadParameter> {
    require((0.0..=1.0).contains(&value), name, || {
        format!("{value:?} is not a probability; give a number from 0 to 1")
    })?;
    Ok((value * 65536.0) as u32)
}

fn normal_fields(
    op: &str,
    dtype: DType,
    mean: f64,
    std_dev: f64,
) -> Result<(f32, f32), BadParameter> {
    check_dtype(op, dtype, &FLOATS)?;
    let fields = (as_f32("mean", mean)?, as_f32("std_dev", std_dev)?);
    require(std_dev >= 0.0, "std_dev", || format!("{std_dev:?} is negative; give 0 or more"))?;
    // -0 passes that test, and means the same as 0.
    Ok((fields.0, fields.1.abs()))
}

fn largest(dtype: DType) -> f64 {
    match dtype {
        DType::F16 => f16::MAX.to_f64(),
        DType::I32 => i32::MAX.into(),
        _ => f32::MAX.into(),
    }
}

pub(super) fn check_range(op: &str, dtype: DType, min: f64, max: f64) -> Result<(), BadParameter> {
    check_dtype(op, dtype, &WITH_I32)?;
    let most = largest(dtype);
    let least = if dtype == DType::I32 { i32::MIN.into() } else { -most };
    for (name, bound) in [("min", min), ("max", max)] {
        check_finite(name, bound)?;
        require((least..=most).contains(&bound), name, || {
            format!("{bound:?} does not fit {dtype}; stay between {least:?} and {most:?}")
        })?;
        require(dtype != DType::I32 || bound.fract() == 0.0, name, || {
            format!("{bound:?} is not an i32; give a whole number")
        })?;
    }
    require(min <= max, "min", || format!("{min:?} is above max, {max:?}; swap them"))
}

/// The f32 nearest to `x`, moved one step if that lies on the side of `x` away from `toward`.
fn inward(x: f64, toward: f64) -> f32 {
    let nearest = x as f32;
    if toward > x && f64::from(nearest) < x {
        nearest.next_up()
    } else if toward < x && f64::from(nearest) > x {
        nearest.next_down()
    } else {
        nearest
    }
}

/// The least and greatest f32 in a range.
pub(super) fn f32_range(min: f64, max: f64) -> Result<(f32, f32), BadParameter> {
    let (lo, hi) = (inward(min, max), inward(max, min));
    require((min..=max).contains(&lo.into()), "max", || {
        format!("no f32 lies between {min:?} and {max:?}; widen the range")
    })?;
    Ok((lo, hi))
}

pub(super) fn scale_and_offset(dtype: DType, lo: f32, hi: f32) -> (f32, f32) {
    let mut scale = inward(f64::from(hi) - f64::from(lo), 0.0);
    let offset = scale / 2.0 + lo;
    if dtype == DType::F16 {
        // A range that only just leaves out zero is shrunk, so that no sample rounds to zero.
        const TINY: f32 = 1.0 / 8192.0;
        let lo = if lo > 0.0 { lo.max(TINY) } else { lo };
        let hi = if hi < 0.0 { hi.min(-TINY) } else { hi };
        if lo == TINY || hi == -TINY {
            scale = (hi - lo) * 1023.0 / 1024.0;
        }
    } else {
        let (middle, reach) = (f64::from(offset), f64::from(scale) / 2.0);
        if middle - reach < lo.into() || middle + reach > hi.into() {
            scale = f32::from_bits(scale.to_bits().saturating_sub(2));
        }
    }
    (scale, offset)
}

/// Whether `x * scale + offset` stays within f16 for every drawn value, all of which are below 6.
pub(super) fn fits_f16(scale: f32, offset: f32) -> bool {
    6.0 * scale.abs() + offset.abs() < 60_000.0
}
