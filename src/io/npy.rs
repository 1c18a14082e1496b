//! NumPy's `.npy` format, versions 1 to 3.

use std::io::Read;

use tilesim_codelets::num::DType;

use super::bin;
use super::convert::fit_shape;
use super::loaded::{Loaded, Wanted};
use super::npy_header::{self, Header};
use crate::diag::{Code, Diagnostic, Error, Result, refuse};
use crate::limits;
use crate::tensor::Storage;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// Reads the array that starts `input`, which has `len` bytes if that is known.
pub fn read(input: &mut dyn Read, len: Option<u64>, wanted: &Wanted) -> Result<Loaded> {
    let (text, header_len) = read_header(input)?;
    let Header { encoding, big_endian, fortran_order, shape: found } = npy_header::parse(&text)?;
    let shape = fit_shape(&found, wanted.shape.as_deref())?;
    let len = len.map(|len| len.saturating_sub(header_len));
    let mut data = bin::read_elements(input, len, encoding, &found)?;
    let has_more = bin::has_more(input)?;
    if big_endian {
        data.chunks_exact_mut(encoding.size()).for_each(<[u8]>::reverse);
    }
    if fortran_order {
        data = to_row_major(&data, encoding.size(), &found)?;
    }
    let mut loaded = encoding.decode(data, &shape, wanted.dtype)?;
    if has_more {
        loaded.warnings.push(Diagnostic::new(
            Code::Suspicious,
            "the file goes on after its array, and the rest was not read",
            "save one array in each .npy file, or several with numpy.savez",
        ));
    }
    Ok(loaded)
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
    let text = npy_header::format(saved_as(dtype), shape);
    let before_text = MAGIC.len() + 4;
    let width = (before_text + text.len() + 1).next_multiple_of(64) - before_text - 1;
    let text = format!("{text:width$}\n");
    [MAGIC, &[1, 0], &(text.len() as u16).to_le_bytes(), text.as_bytes()].concat()
}
