//! The rules of tensor files, for values that are already in memory.

use super::convert::{fit_shape, retype};
use super::json;
use super::loaded::{Loaded, Wanted};
use crate::diag::Result;
use crate::tensor::Array;

impl Array {
    /// Converts to the type and shape that are wanted, as reading these values from an `.npy` file
    /// would.
    pub fn convert(&self, wanted: &Wanted) -> Result<Loaded> {
        retype(self.reshape(&fit_shape(self.shape(), wanted.shape.as_deref())?)?, wanted.dtype)
    }

    /// Reads the text of a `.json` tensor file.
    pub fn from_json(text: &str, wanted: &Wanted) -> Result<Loaded> {
        json::read(text, wanted)
    }
}
