//! Raw little-endian elements: all of a `.bin` file, and the body of other binary files.

use std::fmt::Display;
use std::io::{ErrorKind, Read};
use std::path::Path;

use tilesim_codelets::num::DType;

use super::encoding::Encoding;
use super::loaded::Wanted;
use super::source;
use crate::diag::{Error, Result, refuse};
use crate::limits;
use crate::tensor::{Array, Storage, element_count};

pub fn read(path: &Path, wanted: &Wanted) -> Result<Array> {
    let Some(dtype) = wanted.dtype else {
        refuse!(
            "raw bytes do not say what type they are; give it with --dtype, or use an .npy file"
        );
    };
    let (mut file, len) = source::open(path, limits::BINARY_TENSOR_BYTES)?;
    let shape = match (&wanted.shape, len) {
        (Some(shape), _) => shape.clone(),
        (None, Some(len)) => vec![(len as usize).div_ceil(dtype.size())],
        (None, None) => refuse!("a pipe or device does not say how long it is; give the shape"),
    };
    let (encoding, needed) = (Encoding::Native(dtype), element_count(&shape)? * dtype.size());
    if let Some(len) = len.filter(|&len| len > needed as u64) {
        return Err(wrong_size(encoding, &shape, len));
    }
    let data = read_elements(&mut file, len, encoding, &shape)?;
    if has_more(&mut file)? {
        return Err(wrong_size(encoding, &shape, "more"));
    }
    if dtype == DType::Bool
        && let Some(index) = data.iter().position(|&byte| byte > 1)
    {
        refuse!("element {index} is the byte {}, but a bool is 0 or 1; read it as u8", data[index]);
    }
    Array::from_storage(dtype, &shape, data)
}

/// Reads a tensor's elements from `input`, which has `len` bytes left if that is known.
pub fn read_elements(
    input: &mut dyn Read,
    len: Option<u64>,
    encoding: Encoding,
    shape: &[usize],
) -> Result<Storage> {
    let needed = element_count(shape)? * encoding.size();
    if let Some(len) = len.filter(|&len| len < needed as u64) {
        return Err(wrong_size(encoding, shape, len));
    }
    let mut data = Storage::zeroed(needed)?;
    match input.read_exact(&mut data) {
        Ok(()) => Ok(data),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
            Err(wrong_size(encoding, shape, "fewer"))
        }
        Err(error) => Err(unreadable(error)),
    }
}

/// Reading on to the end is also what makes an archive compare its checksum.
pub fn has_more(input: &mut dyn Read) -> Result<bool> {
    Ok(input.read(&mut [0]).map_err(unreadable)? > 0)
}

fn unreadable(error: std::io::Error) -> Error {
    Error::invalid(format!("the elements cannot be read: {error}"))
}

fn wrong_size(encoding: Encoding, shape: &[usize], found: impl Display) -> Error {
    let needed = shape.iter().product::<usize>() * encoding.size();
    Error::invalid(format!(
        "shape {shape:?} of {encoding} takes {needed} bytes, but the file has {found}; it is cut \
         short, or holds something else"
    ))
}
