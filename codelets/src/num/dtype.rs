//! The types that a tensor's elements can have.

use std::fmt;
use std::str::FromStr;

use half::f16;

use super::Fp8;

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the Rust type of the same name")]
pub enum DType {
    /// One byte, 0 or 1.
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
    /// An 8-bit float. An element means its decoded value times `2^scale`, -32 to 31.
    F8 {
        format: Fp8,
        scale: i8,
    },
}

const NAMES: [(&str, DType); 14] = [
    ("bool", DType::Bool),
    ("i8", DType::I8),
    ("u8", DType::U8),
    ("i16", DType::I16),
    ("u16", DType::U16),
    ("i32", DType::I32),
    ("u32", DType::U32),
    ("i64", DType::I64),
    ("u64", DType::U64),
    ("f16", DType::F16),
    ("f32", DType::F32),
    ("f64", DType::F64),
    ("f143", DType::F8 { format: Fp8::F143, scale: 0 }),
    ("f152", DType::F8 { format: Fp8::F152, scale: 0 }),
];

impl DType {
    /// Bytes in one element.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 | Self::F8 { .. } => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Elements in a *grain*: the 8 bytes that the chip's data path moves at once.
    pub const fn grain(self) -> usize {
        8 / self.size()
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64 | Self::F8 { .. })
    }

    /// The least and greatest value of an integer type or `bool`.
    #[doc(hidden)]
    pub const fn integer_range(self) -> Option<(i128, i128)> {
        let bits = 8 * self.size() as u32;
        match self {
            Self::Bool => Some((0, 1)),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some((0, (1 << bits) - 1)),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => {
                Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1))
            }
            _ => None,
        }
    }

    /// The name of every type, as files and the command line spell it.
    #[doc(hidden)]
    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|(name, _)| *name)
    }
}

/// Writes `f32`, `f143`, or `f143:-2` for an FP8 type with a scale.
impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::F8 { format, scale } if scale != 0 => {
                write!(f, "{}:{scale}", Self::F8 { format, scale: 0 })
            }
            _ => f.pad(NAMES.iter().find(|(_, dtype)| dtype == self).map_or("", |(name, _)| name)),
        }
    }
}

impl FromStr for DType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, scale) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
        let known = NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        match (known.map(|(_, dtype)| *dtype), scale) {
            (Some(dtype), None) => Ok(dtype),
            (Some(Self::F8 { format, .. }), Some(scale)) => match scale.trim().parse() {
                Ok(scale @ -32..=31) => Ok(Self::F8 { format, scale }),
                _ => Err(format!("the scale in `{text}` must be a whole number from -32 to 31")),
            },
            _ => Err(format!(
                "unknown type `{text}`; use one of {}",
                Self::names().collect::<Vec<_>>().join(", ")
            )),
        }
    }
}

/// A Rust type that holds one element of a tensor.
pub trait Element: bytemuck::Pod + Send + Sync + sealed::Sealed {
    /// The tensor type that this Rust type stands for.
    const DTYPE: DType;

    /// The element whose bit pattern is the low part of `bits`.
    #[doc(hidden)]
    fn from_word(bits: u64) -> Self;

    /// The bit pattern, zero-extended.
    #[doc(hidden)]
    fn to_word(self) -> u64;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($rust:ty, $word:ty, $dtype:ident;)*) => {$(
        impl sealed::Sealed for $rust {}

        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;

            #[inline(always)]
            fn from_word(bits: u64) -> Self {
                bytemuck::cast(bits as $word)
            }

            #[inline(always)]
            fn to_word(self) -> u64 {
                bytemuck::cast::<Self, $word>(self).into()
            }
        }
    )*};
}

elements! {
    i8, u8, I8; u8, u8, U8; i16, u16, I16; u16, u16, U16; i32, u32, I32; u32, u32, U32;
    i64, u64, I64; u64, u64, U64; f16, u16, F16; f32, u32, F32; f64, u64, F64;
}
