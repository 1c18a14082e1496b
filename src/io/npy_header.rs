//! The header of an `.npy` file: a Python dict of the type, the order and the shape.

use py_literal::Value;
use tilesim_codelets::num::{DType, Fp8};

use super::encoding::Encoding;
use super::source::excerpt;
use crate::diag::{Error, Result, refuse};

/// Each type as `numpy.save` spells it, and then as other writers may. C's `long` has 64 bits, as
/// on Linux and macOS.
const TYPES: [(&str, Encoding); 17] = [
    ("b1 ? bool bool_", Encoding::Native(DType::Bool)),
    ("i1 b int8 byte", Encoding::Native(DType::I8)),
    ("u1 B uint8 ubyte", Encoding::Native(DType::U8)),
    ("i2 h int16 short", Encoding::Native(DType::I16)),
    ("u2 H uint16 ushort", Encoding::Native(DType::U16)),
    ("i4 i int32 intc", Encoding::Native(DType::I32)),
    ("u4 I uint32 uintc", Encoding::Native(DType::U32)),
    ("i8 l q n p int64 int int_ intp long longlong", Encoding::Native(DType::I64)),
    ("u8 L Q N P uint64 uint uintp ulong ulonglong", Encoding::Native(DType::U64)),
    ("f2 e float16 half", Encoding::Native(DType::F16)),
    ("f4 f float32 single", Encoding::Native(DType::F32)),
    ("f8 d float64 float double", Encoding::Native(DType::F64)),
    ("f12 float96", Encoding::LongDouble(12)),
    ("f16 g float128 longdouble", Encoding::LongDouble(16)),
    // These three are what ml_dtypes' types turn into.
    ("f1", Encoding::E5M2),
    ("V1", Encoding::RawByte),
    ("V2", Encoding::RawPair),
];

/// PopXL keeps FP8 in records of one byte, whose field has the format's name.
const POPXL_FIELDS: [(&str, Fp8); 2] = [("float8_143", Fp8::F143), ("float8_152", Fp8::F152)];

pub struct Header {
    pub encoding: Encoding,
    pub big_endian: bool,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
}

fn holds_records() -> Error {
    Error::invalid("the array holds records; save one field as a plain array of numbers")
}

pub fn parse(text: &str) -> Result<Header> {
    // PopXL's header has four. The parser's time doubles with each level of nesting.
    if text.matches(['{', '(', '[']).count() > 4 {
        return Err(holds_records());
    }
    let damaged =
        || Error::invalid(format!("the header {} is damaged; save the array again", excerpt(text)));
    let Ok(Value::Dict(entries)) = as_python_3(text.trim()).parse() else { return Err(damaged()) };
    let get = |key: &str| {
        let entry =
            entries.iter().find(|(name, _)| name.as_string().is_some_and(|name| name == key));
        entry.map(|(_, value)| value)
    };
    let (Some(descr), Some(&Value::Boolean(fortran_order)), Some(Value::Tuple(shape))) =
        (get("descr"), get("fortran_order"), get("shape"))
    else {
        return Err(damaged());
    };
    let shape = shape.iter().map(|len| usize::try_from(len.as_integer()?).ok());
    let shape = shape.collect::<Option<_>>().ok_or_else(damaged)?;
    let (encoding, big_endian) = match descr {
        Value::String(descr) => (plain_type(descr)?, descr.starts_with('>')),
        Value::List(fields) => (popxl_type(fields).ok_or_else(holds_records)?, false),
        _ => return Err(damaged()),
    };
    Ok(Header { encoding, big_endian, fortran_order, shape })
}

/// One line, without the `L` of Python 2's `2L` or the `u` of its `u'text'`.
fn as_python_3(text: &str) -> String {
    let mut plain = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let is_suffix = character == 'L' && plain.ends_with(|c: char| c.is_ascii_digit());
        let is_prefix = character == 'u'
            && matches!(characters.peek(), Some('\'' | '"'))
            && plain.ends_with([' ', '{', '(', ':', ',']);
        if !is_suffix && !is_prefix {
            plain.push(if character.is_whitespace() { ' ' } else { character });
        }
    }
    plain
}

fn plain_type(descr: &str) -> Result<Encoding> {
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    match TYPES.iter().find(|(codes, _)| codes.split(' ').any(|known| known == code)) {
        Some(&(_, encoding)) => Ok(encoding),
        None => refuse!(
            "NumPy type {} is not a bool, an integer or a float; convert the array with `astype` \
             before saving it",
            excerpt(descr)
        ),
    }
}

fn popxl_type(fields: &[Value]) -> Option<Encoding> {
    let [Value::Tuple(field)] = fields else { return None };
    let [Value::String(name), Value::String(descr)] = &field[..] else { return None };
    let &(_, format) = POPXL_FIELDS.iter().find(|(known, _)| known == name)?;
    (plain_type(descr).ok()? == Encoding::Native(DType::U8)).then_some(Encoding::Fp8(format))
}

/// The header for a type that NumPy has, as `numpy.save` words it.
pub fn format(dtype: DType, shape: &[usize]) -> String {
    let known = TYPES.iter().find(|(_, known)| *known == Encoding::Native(dtype));
    let code = known.and_then(|(codes, _)| codes.split(' ').next()).unwrap_or_default();
    let order = if dtype.size() == 1 { '|' } else { '<' };
    let lengths = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({lengths}{comma}), }}")
}
