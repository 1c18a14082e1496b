//! The narrow float formats as data, and the one routine that rounds to them.

use half::f16;

/// How a value that a format cannot hold is rounded. Rounding never owns a generator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// To the nearest value; a tie goes to the even one.
    Nearest,
    /// Adds the low 13 of these bits just below the last place kept, then drops the rest.
    ///
    /// Grade: chip for normal f16 results; a guess for subnormal results and for FP8.
    Stochastic(u16),
}

impl Rounding {
    /// The rounding of lane `lane` of a vector instruction that drew `random`, if it drew.
    ///
    /// Grade: chip for lane 0, inferred for lane 1, a guess for lanes 2 and 3.
    #[inline]
    pub fn lane(random: Option<u64>, lane: usize) -> Self {
        random.map_or(Self::Nearest, |bits| Self::Stochastic((bits >> (16 * lane)) as u16))
    }
}

struct Format {
    fraction_bits: i32,
    bias: i32,
    /// The bit pattern of the largest finite value.
    largest: u32,
}

const F16: Format = Format { fraction_bits: 10, bias: 15, largest: 0x7bff };
const F143: Format = Format { fraction_bits: 3, bias: 8, largest: 0x7f };
const F152: Format = Format { fraction_bits: 2, bias: 16, largest: 0x7f };

/// `2^exponent`, for the exponents of normal f64 values.
#[inline]
pub const fn pow2(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Format {
    /// The bit pattern of finite `|x|`, or `None` if it overflows once rounded.
    #[inline]
    fn round(&self, x: f64, rounding: Rounding) -> Option<u32> {
        let least_exponent = 1 - self.bias;
        let exponent = ((x.abs().to_bits() >> 52) as i32 - 1023).max(least_exponent);
        let last_places = x.abs() * pow2(self.fraction_bits - exponent);
        let significand = match rounding {
            // Beside 2^52 an f64 has no fraction bits left, so the sum rounds to a whole number.
            Rounding::Nearest => (last_places + pow2(52)).to_bits() as u32,
            Rounding::Stochastic(bits) => {
                ((last_places * 8192.0) as u32 + u32::from(bits & 0x1fff)) >> 13
            }
        };
        // The leading 1 of a normal significand adds the missing 1 to the exponent field.
        let bits = (((exponent - least_exponent) as u32) << self.fraction_bits) + significand;
        (bits <= self.largest).then_some(bits)
    }

    fn value(&self, magnitude: u32) -> f64 {
        let exponent = ((magnitude >> self.fraction_bits) as i32).max(1);
        let significand = magnitude - ((exponent as u32 - 1) << self.fraction_bits);
        f64::from(significand) * pow2(exponent - self.bias - self.fraction_bits)
    }
}

fn signed_f16(magnitude: u32, sign_of: f64) -> f16 {
    f16::from_bits(magnitude as u16 | u16::from(sign_of.is_sign_negative()) << 15)
}

/// IEEE rounding to f16, as a host does it: once, to nearest even, overflowing to infinity.
#[inline]
pub fn nearest_f16(x: f64) -> f16 {
    if x.is_nan() {
        return f16::NAN;
    }
    let magnitude = if x.is_finite() { F16.round(x, Rounding::Nearest) } else { None };
    signed_f16(magnitude.unwrap_or(F16.largest + 1), x)
}

/// The chip's rounding to f16, and whether it overflowed. The result is never infinite: overflow
/// gives ±65504, or NaN with `nanoo`, and an infinite `x` gives NaN.
#[inline]
pub fn chip_f16(x: f64, rounding: Rounding, nanoo: bool) -> (f16, bool) {
    if !x.is_finite() {
        return (f16::NAN, false);
    }
    match F16.round(x, rounding) {
        Some(magnitude) => (signed_f16(magnitude, x), false),
        None if nanoo => (f16::NAN, true),
        None => (signed_f16(F16.largest, x), true),
    }
}

/// The chip's 8-bit float formats. Neither has an infinity or a negative zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fp8 {
    /// 4 exponent and 3 fraction bits; the largest value is 240.
    F143,
    /// 5 exponent and 2 fraction bits; the largest value is 57344.
    F152,
}

impl Fp8 {
    const NAN: u8 = 0x80;

    fn format(self) -> &'static Format {
        match self {
            Self::F143 => &F143,
            Self::F152 => &F152,
        }
    }

    pub(crate) fn fraction_bits(self) -> u32 {
        self.format().fraction_bits as u32
    }

    /// The value of an element, exactly.
    #[doc(hidden)]
    pub fn decode(self, bits: u8, scale: i8) -> f64 {
        let magnitude = self.format().value(u32::from(bits & 0x7f)) * pow2(scale.into());
        match bits {
            Self::NAN => f64::NAN,
            0x81.. => -magnitude,
            _ => magnitude,
        }
    }

    /// The element for `x`, and whether it overflowed.
    #[doc(hidden)]
    pub fn encode(self, x: f64, scale: i8, rounding: Rounding, nanoo: bool) -> (u8, bool) {
        if !x.is_finite() {
            return (Self::NAN, false);
        }
        let sign = u8::from(x < 0.0) << 7;
        let scaled = (x.abs() * pow2(-i32::from(scale))).min(f64::MAX);
        match self.format().round(scaled, rounding) {
            Some(0) => (0, false),
            Some(magnitude) => (sign | magnitude as u8, false),
            None if nanoo => (Self::NAN, true),
            None => (sign | self.format().largest as u8, true),
        }
    }
}
