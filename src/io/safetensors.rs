//! Hugging Face's `.safetensors` format: a header in JSON, and then every array's elements.
//!
//! The crate of that name reads, checks and writes the header. Its functions for whole files need
//! them in memory, so the elements are read and written here.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use safetensors::tensor::{Dtype, Metadata, TensorInfo};
use tilesim_codelets::num::{DType, Fp8};

use super::archive::{Member, choose};
use super::bin;
use super::convert::fit_shape;
use super::encoding::Encoding;
use super::loaded::{Loaded, Wanted};
use super::source::{self, excerpt};
use crate::diag::{Error, Result, refuse};
use crate::limits;

const TYPES: [(Dtype, Encoding); 18] = [
    (Dtype::BOOL, Encoding::Native(DType::Bool)),
    (Dtype::I8, Encoding::Native(DType::I8)),
    (Dtype::U8, Encoding::Native(DType::U8)),
    (Dtype::I16, Encoding::Native(DType::I16)),
    (Dtype::U16, Encoding::Native(DType::U16)),
    (Dtype::I32, Encoding::Native(DType::I32)),
    (Dtype::U32, Encoding::Native(DType::U32)),
    (Dtype::I64, Encoding::Native(DType::I64)),
    (Dtype::U64, Encoding::Native(DType::U64)),
    (Dtype::F16, Encoding::Native(DType::F16)),
    (Dtype::F32, Encoding::Native(DType::F32)),
    (Dtype::F64, Encoding::Native(DType::F64)),
    (Dtype::F8_E4M3FNUZ, Encoding::Fp8(Fp8::F143)),
    (Dtype::F8_E5M2FNUZ, Encoding::Fp8(Fp8::F152)),
    (Dtype::BF16, Encoding::Bfloat16),
    (Dtype::F8_E4M3, Encoding::E4M3),
    (Dtype::F8_E5M2, Encoding::E5M2),
    (Dtype::F8_E8M0, Encoding::E8M0),
];

/// The key of the header that is not an array.
const RESERVED_NAME: &str = "__metadata__";

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("this is not a readable .safetensors file ({cause}); save it again"))
}

/// A file whose next byte is the first of its elements.
struct Opened {
    file: File,
    is_pipe: bool,
    header: Metadata,
}

fn open(path: &Path) -> Result<Opened> {
    let (mut file, file_len) = source::open(path, limits::BINARY_TENSOR_BYTES)?;
    let mut len = [0; size_of::<u64>()];
    file.read_exact(&mut len).map_err(damaged)?;
    let (len, limit) = (u64::from_le_bytes(len), limits::SAFETENSORS_HEADER_BYTES);
    if len > limit {
        return Err(damaged(format_args!("its header has {len} bytes, past the limit of {limit}")));
    }
    let mut text = Vec::new();
    file.by_ref().take(len).read_to_end(&mut text).map_err(damaged)?;
    let header: Metadata = serde_json::from_slice(&text).map_err(damaged)?;
    let needed = (size_of::<u64>() as u64 + len).saturating_add(header.data_len() as u64);
    if let Some(found) = file_len.filter(|&found| found != needed) {
        return Err(damaged(format_args!(
            "its header describes {needed} bytes, but it has {found}"
        )));
    } else if needed > limits::BINARY_TENSOR_BYTES {
        return Err(damaged(format_args!("its header describes {needed} bytes")));
    }
    Ok(Opened { file, is_pipe: file_len.is_none(), header })
}

pub fn names(path: &Path) -> Result<Vec<String>> {
    Ok(open(path)?.header.offset_keys())
}

/// Reads the array with the wanted name, or else the only one, and none of the others.
pub fn read(path: &Path, wanted: &Wanted) -> Result<Loaded> {
    let opened = open(path)?;
    let names = opened.header.offset_keys();
    let name = &names[choose(&names, wanted.name.as_deref())?];
    read_array(opened, name, wanted).map_err(|error| error.in_file(Path::new(&excerpt(name))))
}

fn read_array(opened: Opened, name: &str, wanted: &Wanted) -> Result<Loaded> {
    let Opened { mut file, is_pipe, header } = opened;
    let TensorInfo { dtype, shape: found, data_offsets: (start, _) } =
        header.info(name).expect("the name is from this header");
    let Some(&(_, encoding)) = TYPES.iter().find(|(known, _)| known == dtype) else {
        refuse!("no tensor can hold the type {dtype}; convert the array before saving it");
    };
    let shape = fit_shape(found, wanted.shape.as_deref())?;
    if is_pipe {
        io::copy(&mut file.by_ref().take(*start as u64), &mut io::sink()).map_err(damaged)?;
    } else {
        file.seek(SeekFrom::Current(*start as i64)).map_err(damaged)?;
    }
    let data = bin::read_elements(&mut file, None, encoding, found)?;
    encoding.decode(data, &shape, wanted.dtype)
}

/// The type that is saved. The format has no place for a scale, and f32 holds every scaled value.
pub fn saved_as(dtype: DType) -> DType {
    if matches!(dtype, DType::F8 { scale, .. } if scale != 0) { DType::F32 } else { dtype }
}

/// All that comes before the elements of these arrays, which follow in this order.
pub fn header(members: &[&Member]) -> Result<Vec<u8>> {
    let (mut arrays, mut end) = (Vec::new(), 0);
    for member in members {
        if member.name == RESERVED_NAME {
            refuse!("the format reserves the name `{RESERVED_NAME}`; rename the tensor");
        }
        let encoding = match saved_as(member.dtype) {
            DType::F8 { format, .. } => Encoding::Fp8(format),
            dtype => Encoding::Native(dtype),
        };
        let Some(&(dtype, _)) = TYPES.iter().find(|(_, known)| *known == encoding) else {
            refuse!("the format has no type for {}", member.dtype);
        };
        let data_offsets = (end, end + member.len() * encoding.size());
        end = data_offsets.1;
        let info = TensorInfo { dtype, shape: member.shape.clone(), data_offsets };
        arrays.push((member.name.clone(), info));
    }
    let header = Metadata::new(None, arrays).map_err(|error| Error::invalid(error.to_string()))?;
    let mut text =
        serde_json::to_vec(&header).map_err(|error| Error::invalid(error.to_string()))?;
    // The padding aligns the elements.
    text.resize(text.len().next_multiple_of(8), b' ');
    Ok([&(text.len() as u64).to_le_bytes(), &text[..]].concat())
}
