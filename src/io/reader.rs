//! Reads a tensor file of any format.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use tilesim_codelets::num::DType;

use super::kind::Kind;
use super::loaded::{Loaded, Wanted};
use super::{bin, csv, json, npy, npz, safetensors, source};
use crate::diag::{Result, refuse};
use crate::limits;
use crate::tensor::Array;

/// Reads the tensor in `path`, by its extension.
pub fn read(path: &Path, wanted: &Wanted) -> Result<Loaded> {
    let mut loaded =
        read_as(kind_of_input(path)?, path, wanted).map_err(|error| error.in_file(path))?;
    for warning in &mut loaded.warnings {
        warning.place.source = Some(path.display().to_string());
    }
    Ok(loaded)
}

/// The names of the arrays in an archive. A file of another format has none.
pub fn array_names(path: &Path) -> Result<Vec<String>> {
    let names = match kind_of_input(path)? {
        Kind::Npz => npz::names(path),
        Kind::Safetensors => safetensors::names(path),
        _ => Ok(Vec::new()),
    };
    names.map_err(|error| error.in_file(path))
}

/// `numpy.load` tells its two formats apart by their first bytes, whatever the file's name.
fn kind_of_input(path: &Path) -> Result<Kind> {
    let starts_with = |magic: &[u8]| {
        let mut start = vec![0; magic.len()];
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == magic
    };
    Ok(match Kind::of(path)? {
        Kind::Npy if starts_with(npz::MAGIC) => Kind::Npz,
        Kind::Npz if starts_with(npy::MAGIC) => Kind::Npy,
        kind => kind,
    })
}

fn read_as(kind: Kind, path: &Path, wanted: &Wanted) -> Result<Loaded> {
    let from_text = |parse: fn(&str, &Wanted) -> Result<Loaded>| {
        let bytes = source::read_bytes(path, limits::TEXT_TENSOR_BYTES)?;
        // Numbers are ASCII, so a heading in some other encoding does no harm.
        parse(&encoding_rs::UTF_8.decode(&bytes).0, wanted)
    };
    match kind {
        Kind::Npy => {
            let (mut file, len) = source::open(path, limits::BINARY_TENSOR_BYTES)?;
            npy::read(&mut file, len, wanted)
        }
        Kind::Npz => npz::read(path, wanted),
        Kind::Safetensors => safetensors::read(path, wanted),
        Kind::Bin => bin::read(path, wanted).map(Loaded::from),
        Kind::Table(_) => from_text(csv::read),
        Kind::Json => from_text(json::read),
        Kind::Hex => from_text(|text, wanted| match wanted.dtype {
            Some(dtype) => json::read_hex(text, dtype, wanted.shape.as_deref()),
            None => refuse!("hex words do not say what type they are; give it with --dtype"),
        }),
    }
}

impl Array {
    /// Reads a tensor file with the type and shape that it has. The extension gives the format:
    /// `.npy`, `.json`, `.csv`, `.tsv`, `.txt`, or `.npz` or `.safetensors` with one array.
    ///
    /// Text that names no type is read as the first of `bool`, `i32`, `i64`, `u64`, `f32` and
    /// `f64` that holds every value.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Ok(read(path.as_ref(), &Wanted::default())?.array)
    }

    /// Reads a tensor file, `.bin` and `.hex` included, as the given type and shape.
    ///
    /// Floats are rounded to nearest, with a warning. A value out of the type's range is refused,
    /// and so is another shape, unless the file is one row or column of the right length.
    pub fn load_as(path: impl AsRef<Path>, dtype: DType, shape: &[usize]) -> Result<Loaded> {
        let wanted =
            Wanted { dtype: Some(dtype), shape: Some(shape.to_vec()), ..Wanted::default() };
        read(path.as_ref(), &wanted)
    }
}
