//! What a reader of tensor files is asked for, and what it gives.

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
    /// Picks one of the arrays in an archive.
    pub name: Option<String>,
    /// Whether the shape is only that of another file, and so does not vouch for this one.
    pub(crate) is_shape_borrowed: bool,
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
