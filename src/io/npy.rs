//! NumPy's `.npy` format, versions 1 to 3.

use std::io::Read;

use py_literal::Value;
use tilesim_codelets::num::DType;

use super::bin;
use super::convert::{fit_shape, retype};
use super::loaded::{Loaded, Wanted};
use super::source::excerpt;
use crate::diag::{Error, Result, refuse};
use crate::limits;
use crate::tensor::{Array, Storage};

const MAGIC: &[u8] = b"\x93NUMPY";

const TYPES: [(&str, DType); 12] = [
    ("b1", DType::Bool),
    ("i1", DType::I8),
    ("u1", DType::U8),
    ("i2", DType::I16),
    ("u2", DType::U16),
    ("i4", DType::I32),
    ("u4", DType::U32),
    ("i8", DType::I64),
    ("u8", DType::U64),
    ("f2", DType::F16),
    ("f4", DType::F32),
    ("f8", DType::F64),
];

struct Header {
    dtype: DType,
    big_endian: bool,
    fortran_order: bool,
    shape: Vec<usize>,
}

/// Reads the array that fills `input`, which has `len` bytes if that is known.
pub fn read(input: &mut dyn Read, len: Option<u64>, wanted: &Wanted) -> Result<Loaded> {
    let (text, header_len) = read_header(input)?;
    let Header { dtype, big_endian, fortran_order, shape: found } = parse_header(&text)?;
    let shape = fit_shape(&found, wanted.shape.as_deref())?;
    let mut data =
        bin::read_elements(input, len.map(|len| len.saturating_sub(header_len)), dtype, &found)?;
    if big_endian {
        data.chunks_exact_mut(dtype.size()).for_each(<[u8]>::reverse);
    }
    if fortran_order {
        data = to_row_major(&data, dtype.size(), &found)?;
    }
    retype(Array::from_storage(dtype, &shape, data)?, wanted.dtype)
}

/// The header's text, and the offset of the first element.
fn read_header(input: &mut dyn Read) -> Result<(String, u64)> {
    let mut fill = |bytes: &mut [u8]| {
        input.read_exact(bytes).map_err(|error| {
            Error::invalid(format!(
                "the NumPy header cannot be read ({error}); save the array again"
            ))
        })
    };
    let (mut start, mut len) = ([0; 8], [0; 4]);
    fill(&mut start)?;
    let len_bytes = match start.strip_prefix(MAGIC) {
        Some([1, 0]) => 2,
        Some([2 | 3, 0]) => 4,
        Some([major, minor]) => {
            refuse!(".npy version {major}.{minor} is unknown; save it as version 1, 2 or 3")
        }
        _ => {
            refuse!("this is not an .npy file; write it with numpy.save, or correct its extension")
        }
    };
    fill(&mut len[..len_bytes])?;
    let len = u32::from_le_bytes(len) as usize;
    if len > limits::NPY_HEADER_BYTES {
        refuse!(
            "the header has {len} bytes, past the limit of {}; save a plain array of numbers",
            limits::NPY_HEADER_BYTES
        );
    }
    let mut text = vec![0; len];
    fill(&mut text)?;
    Ok((String::from_utf8_lossy(&text).into_owned(), (start.len() + len_bytes + len) as u64))
}

fn parse_header(text: &str) -> Result<Header> {
    // A plain array has one dict and one tuple. The parser's time doubles with each level more.
    if text.matches(['{', '(', '[']).count() > 2 {
        refuse!("the array holds records; save one field as a plain array of numbers");
    }
    let damaged =
        || Error::invalid(format!("the header {} is damaged; save the array again", excerpt(text)));
    let Ok(Value::Dict(entries)) = text.trim().parse() else { return Err(damaged()) };
    let get = |key: &str| {
        let entry =
            entries.iter().find(|(name, _)| name.as_string().is_some_and(|name| name == key));
        entry.map(|(_, value)| value)
    };
    let (
        Some(Value::String(descr)),
        Some(&Value::Boolean(fortran_order)),
        Some(Value::Tuple(shape)),
    ) = (get("descr"), get("fortran_order"), get("shape"))
    else {
        return Err(damaged());
    };
    let shape = shape.iter().map(|len| usize::try_from(len.as_integer()?).ok());
    let shape = shape.collect::<Option<_>>().ok_or_else(damaged)?;
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    let Some(&(_, dtype)) = TYPES.iter().find(|(known, _)| *known == code) else {
        refuse!(
            "NumPy type {} is not a bool, an integer or a float of up to 64 bits; convert the \
             array with `astype` before saving it",
            excerpt(descr)
        );
    };
    Ok(Header { dtype, big_endian: descr.starts_with('>'), fortran_order, shape })
}

fn to_row_major(columns: &[u8], size: usize, shape: &[usize]) -> Result<Storage> {
    let mut rows = Storage::zeroed(columns.len())?;
    let strides: Vec<usize> =
        (0..shape.len()).map(|axis| size * shape[..axis].iter().product::<usize>()).collect();
    let (mut index, mut offset) = (vec![0; shape.len()], 0);
    for element in rows.chunks_exact_mut(size) {
        element.copy_from_slice(&columns[offset..offset + size]);
        for axis in (0..shape.len()).rev() {
            index[axis] += 1;
            offset += strides[axis];
            if index[axis] < shape[axis] {
                break;
            }
            offset -= strides[axis] * std::mem::take(&mut index[axis]);
        }
    }
    Ok(rows)
}

/// The type that is saved. NumPy has no FP8, and f32 holds each such value at every scale.
pub fn saved_as(dtype: DType) -> DType {
    if matches!(dtype, DType::F8 { .. }) { DType::F32 } else { dtype }
}

/// All that comes before the elements, as `numpy.save` lays it out.
pub fn header(dtype: DType, shape: &[usize]) -> Vec<u8> {
    let dtype = saved_as(dtype);
    let code = TYPES.iter().find(|(_, known)| *known == dtype).map_or("", |(code, _)| code);
    let order = if dtype.size() == 1 { '|' } else { '<' };
    let lengths = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    let text = format!(
        "{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({lengths}{comma}), }}"
    );
    let before_text = MAGIC.len() + 4;
    let width = (before_text + text.len() + 1).next_multiple_of(64) - before_text - 1;
    let text = format!("{text:width$}\n");
    [MAGIC, &[1, 0], &(text.len() as u16).to_le_bytes(), text.as_bytes()].concat()
}

/// Writes elements as [`saved_as`] says.
pub fn write_elements(
    out: &mut dyn std::io::Write,
    dtype: DType,
    bytes: &[u8],
) -> std::io::Result<()> {
    if saved_as(dtype) == dtype {
        return out.write_all(bytes);
    }
    bytes.chunks(1 << 14).try_for_each(|chunk| {
        let values: Vec<_> =
            chunk.iter().map(|&bits| dtype.decode(bits.into()).to_f64() as f32).collect();
        out.write_all(bytemuck::cast_slice(&values))
    })
}
