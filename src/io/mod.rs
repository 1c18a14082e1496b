//! Tensor files in and out, and output that appears whole or not at all.

mod atomic;
mod bin;
mod cache;
mod convert;
mod csv;
mod destination;
pub(crate) mod hex;
pub(crate) mod json;
mod kind;
mod literal;
mod npy;
mod npz;
mod pair;
mod reader;
mod source;
mod unfinished;
mod writer;

pub(crate) use atomic::{AtomicFile, write_bytes};
pub use atomic::{Pending, check_writable};
pub(crate) use cache::cache_folder;
pub use destination::FileId;
pub(crate) use destination::{is_stream, lock_for_update};
pub(crate) use hex::sha256;
pub use kind::{check_tensor_path, is_archive};
pub use npz::array_names;
pub use pair::read_alike;
pub use reader::read;
pub(crate) use source::read_text;
pub use unfinished::discard_unfinished;
pub use writer::TensorWriter;

use tilesim_codelets::num::DType;

use crate::diag::Diagnostic;
use crate::tensor::Array;

/// What the caller knows of the tensor that a file should hold.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Wanted {
    /// Values are converted to this type, where they fit.
    pub dtype: Option<DType>,
    /// Another shape is refused, unless it is just these elements in one row or column.
    pub shape: Option<Vec<usize>>,
    /// Picks one of the arrays in an `.npz` file.
    pub name: Option<String>,
}

/// An array that was read, with what its reader should be told.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The values.
    pub array: Array,
    /// Rounding, and anything else that may not be what was meant.
    pub warnings: Vec<Diagnostic>,
}

impl From<Array> for Loaded {
    fn from(array: Array) -> Self {
        Self { array, warnings: Vec::new() }
    }
}
