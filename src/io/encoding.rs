//! The ways in which binary files store elements, among them some that no tensor has.

use std::fmt;

use half::f16;
use tilesim_codelets::num::{DType, Fp8, pow2};

use super::convert::retype;
use super::loaded::Loaded;
use crate::diag::{Code, Diagnostic, Result, refuse};
use crate::tensor::{Array, Storage, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Native(DType),
    /// The chip's FP8, with no word on its scale.
    Fp8(Fp8),
    Bfloat16,
    /// The Open Compute Project's 8-bit floats, which PyTorch calls `float8_e4m3fn`, `float8_e5m2`
    /// and `float8_e8m0fnu`.
    E4M3,
    E5M2,
    E8M0,
    /// C's `long double`, padded to this many bytes.
    LongDouble(usize),
    /// NumPy's `void`, as which it saves most types of `ml_dtypes`.
    RawByte,
    RawPair,
}

impl Encoding {
    /// Bytes in one element.
    pub fn size(self) -> usize {
        match self {
            Self::Native(dtype) => dtype.size(),
            Self::Fp8(_) | Self::E4M3 | Self::E5M2 | Self::E8M0 | Self::RawByte => 1,
            Self::Bfloat16 | Self::RawPair => 2,
            Self::LongDouble(size) => size,
        }
    }

    /// Makes an array of little-endian elements, of the wanted type or else one that holds them.
    pub fn decode(
        self,
        mut data: Storage,
        shape: &[usize],
        wanted: Option<DType>,
    ) -> Result<Loaded> {
        let mut warning = None;
        let array = match self {
            Self::Native(DType::Bool) => {
                // NumPy takes any byte but 0 as true.
                data.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
                Array::from_storage(DType::Bool, shape, data)?
            }
            Self::Native(dtype) => Array::from_storage(dtype, shape, data)?,
            Self::Fp8(format) => {
                let scale = match wanted {
                    Some(DType::F8 { format: own, scale }) if own == format => scale,
                    _ => 0,
                };
                let dtype = DType::F8 { format, scale };
                if scale != 0 {
                    warning = Some(guess(
                        format!(
                            "the file has no scale, so its elements were taken as those of {dtype}"
                        ),
                        "to keep their values and not their bits, save them as float32",
                    ));
                }
                Array::from_storage(dtype, shape, data)?
            }
            Self::RawByte => {
                let Some(dtype @ DType::F8 { format, .. }) = wanted else {
                    refuse!(
                        "the elements are raw bytes, as ml_dtypes saves each of its 8-bit types; \
                         read them as f143 or f152, or convert them with `astype` before saving"
                    );
                };
                let name = if format == Fp8::F143 { "float8_e4m3fnuz" } else { "float8_e5m2fnuz" };
                warning = Some(guess(
                    format!("raw bytes were taken as the bit patterns of {dtype}"),
                    &format!("that is right for ml_dtypes' {name}; save any other type as float32"),
                ));
                Array::from_storage(dtype, shape, data)?
            }
            Self::RawPair => {
                warning = Some(guess(
                    "raw pairs of bytes were taken as bfloat16".to_owned(),
                    "that is how ml_dtypes saves it; a .safetensors file names the type",
                ));
                widen(words(DType::U16, &data).map(bfloat16), shape)?
            }
            Self::Bfloat16 => widen(words(DType::U16, &data).map(bfloat16), shape)?,
            Self::E4M3 => widen(data.iter().copied().map(e4m3), shape)?,
            Self::E5M2 => widen(data.iter().copied().map(e5m2), shape)?,
            Self::E8M0 => widen(data.iter().copied().map(e8m0), shape)?,
            Self::LongDouble(size) => {
                let narrowed = narrow_long_doubles(&data, size, shape)?;
                warning = narrowed.warnings.into_iter().next();
                narrowed.array
            }
        };
        let mut loaded = retype(array, wanted)?;
        loaded.warnings.splice(..0, warning);
        Ok(loaded)
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Native(dtype) => dtype.fmt(f),
            _ => write!(f, "{}-byte elements", self.size()),
        }
    }
}

fn guess(message: String, help: &str) -> Diagnostic {
    Diagnostic::new(Code::Suspicious, message, help)
}

fn widen(values: impl ExactSizeIterator<Item = f32>, shape: &[usize]) -> Result<Array> {
    let mut data = Storage::zeroed(values.len() * size_of::<f32>())?;
    for (slot, value) in bytemuck::cast_slice_mut(&mut data).iter_mut().zip(values) {
        *slot = value;
    }
    Array::from_storage(DType::F32, shape, data)
}

fn bfloat16(bits: u64) -> f32 {
    f32::from_bits((bits as u32) << 16)
}

/// It is f143 with a bias that is less by one, and with other patterns for NaN and `-0.0`.
fn e4m3(bits: u8) -> f32 {
    match bits {
        0x7f | 0xff => f32::NAN,
        0x80 => -0.0,
        _ => Fp8::F143.decode(bits, 1) as f32,
    }
}

fn e5m2(bits: u8) -> f32 {
    f16::from_bits(u16::from(bits) << 8).to_f32()
}

fn e8m0(bits: u8) -> f32 {
    if bits == 0xff { f32::NAN } else { pow2(i32::from(bits) - 127) as f32 }
}

fn narrow_long_doubles(data: &[u8], size: usize, shape: &[usize]) -> Result<Loaded> {
    let mut doubles = Storage::zeroed(data.len() / size * size_of::<f64>())?;
    let (slots, mut rounded) = (bytemuck::cast_slice_mut(&mut doubles), 0);
    for (index, element) in data.chunks_exact(size).enumerate() {
        let (value, is_exact) = narrow_long_double(element)
            .map_err(|error| error.at(format_args!("element {index}")))?;
        slots[index] = value;
        rounded += usize::from(!is_exact);
    }
    let array = Array::from_storage(DType::F64, shape, doubles)?;
    let message = format!("rounded {rounded} of {} long doubles to f64", array.len());
    let warning = Diagnostic::new(Code::Rounded, message, "round the values to f64 beforehand");
    Ok(Loaded { array, warnings: if rounded > 0 { vec![warning] } else { Vec::new() } })
}

/// The nearest f64, and whether it is exact. The file does not say whether it has x87's 80 bits or
/// IEEE's 128, so this assumes those of this computer, as NumPy does.
fn narrow_long_double(element: &[u8]) -> Result<(f64, bool)> {
    const FRACTION_BITS: u32 = 112;
    const ONE: u128 = 1 << FRACTION_BITS;
    let bits = element.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
    let (sign_and_exponent, significand) = if cfg!(target_arch = "x86_64") || element.len() < 16 {
        ((bits >> 64) as u16, u128::from(bits as u64) << (FRACTION_BITS - 63))
    } else {
        let head = (bits >> FRACTION_BITS) as u16;
        (head, bits % ONE + if head << 1 == 0 { 0 } else { ONE })
    };
    let exponent = i32::from(sign_and_exponent & 0x7fff) - 16383;
    let (magnitude, is_exact) = match exponent {
        -16383 => (0.0, significand == 0),
        _ if significand < ONE => {
            refuse!("this is not a long double of this computer; save the array as float64")
        }
        16384 => (if significand == ONE { f64::INFINITY } else { f64::NAN }, true),
        _ => {
            let unit = significand as f64 / ONE as f64;
            // In two steps, since 2^exponent may itself be out of range.
            let exponent = exponent.clamp(-1100, 1100);
            let [first, second] = [exponent / 2, exponent - exponent / 2].map(pow2);
            let value = unit * first * second;
            if value.is_infinite() {
                refuse!("the value is beyond the range of f64; scale the values");
            }
            (value, significand as f64 as u128 == significand && value / first / second == unit)
        }
    };
    Ok((if sign_and_exponent >> 15 == 1 { -magnitude } else { magnitude }, is_exact))
}

/// Writes elements as the type `saved`, which is their own or else f32.
pub fn write_elements(
    out: &mut dyn std::io::Write,
    dtype: DType,
    saved: DType,
    bytes: &[u8],
) -> std::io::Result<()> {
    if saved == dtype {
        return out.write_all(bytes);
    }
    bytes.chunks(1 << 14).try_for_each(|chunk| {
        let values: Vec<_> =
            words(dtype, chunk).map(|bits| dtype.decode(bits).to_f64() as f32).collect();
        out.write_all(bytemuck::cast_slice(&values))
    })
}
