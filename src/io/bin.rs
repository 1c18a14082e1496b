//! Raw little-endian elements: all of a `.bin` file, and the body of an `.npy` file.

use std::io::{ErrorKind, Read};
use std::path::Path;

use tilesim_codelets::num::DType;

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
    Array::from_storage(dtype, &shape, read_elements(&mut file, len, dtype, &shape)?)
}

/// Reads a tensor that must be all that is left of `input`: `len` bytes, if that is known.
pub fn read_elements(
    input: &mut dyn Read,
    len: Option<u64>,
    dtype: DType,
    shape: &[usize],
) -> Result<Storage> {
    let needed = element_count(shape)? * dtype.size();
    let wrong_size = |found: &str| {
        Error::invalid(format!(
            "shape {shape:?} of {dtype} takes {needed} bytes, but the file has {found}; it is cut \
             short, or holds something else"
        ))
    };
    if let Some(len) = len.filter(|&len| len != needed as u64) {
        return Err(wrong_size(&len.to_string()));
    }
    let mut data = Storage::zeroed(needed)?;
    // Reading on to the end is also what makes an archive compare its checksum.
    match input.read_exact(&mut data).and_then(|()| input.read(&mut [0])) {
        Ok(0) => {}
        Ok(_) => return Err(wrong_size("more")),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Err(wrong_size("fewer")),
        Err(error) => refuse!("the elements cannot be read: {error}"),
    }
    if dtype == DType::Bool
        && let Some(index) = data.iter().position(|&byte| byte > 1)
    {
        refuse!("element {index} is the byte {}, but a bool is 0 or 1; read it as u8", data[index]);
    }
    Ok(data)
}
