//! What the formats with several named arrays have in common.

use tilesim_codelets::num::DType;

use super::source::excerpt;
use crate::diag::{Result, refuse};

/// An array that is to be written to an archive.
#[derive(Clone, Debug)]
pub struct Member {
    pub(super) name: String,
    pub(super) dtype: DType,
    pub(super) shape: Vec<usize>,
}

impl Member {
    /// An array of this name, type and shape.
    pub fn new(name: &str, dtype: DType, shape: &[usize]) -> Self {
        Self { name: name.to_owned(), dtype, shape: shape.to_vec() }
    }

    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }
}

/// The position of the array with the wanted name, or else of the only one.
pub fn choose(names: &[String], wanted: Option<&str>) -> Result<usize> {
    const LISTED: usize = 10;
    if let Some(position) = names.iter().position(|name| Some(name.as_str()) == wanted) {
        return Ok(position);
    }
    match names.len() {
        0 => refuse!("the archive holds no array"),
        1 => Ok(0),
        count => {
            let listed: Vec<_> = names.iter().take(LISTED).map(|name| excerpt(name)).collect();
            let (listed, more) = (listed.join(", "), if count > LISTED { ", …" } else { "" });
            let problem = match wanted {
                Some(name) => {
                    format!(
                        "none is named {}; give the tensor and the array one name",
                        excerpt(name)
                    )
                }
                None => "none was chosen; name one".to_owned(),
            };
            refuse!("the archive holds {count} arrays ({listed}{more}), and {problem}")
        }
    }
}
