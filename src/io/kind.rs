//! Tells a tensor file's format from its name.

use std::path::Path;

use super::atomic::check_writable;
use super::destination::is_stream;
use crate::diag::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Npy,
    Npz,
    Safetensors,
    /// Rows of numbers, and the separator that we write between them.
    Table(u8),
    Json,
    Bin,
    Hex,
}

const EXTENSIONS: [(&str, Kind); 9] = [
    ("npy", Kind::Npy),
    ("npz", Kind::Npz),
    ("safetensors", Kind::Safetensors),
    ("csv", Kind::Table(b',')),
    ("tsv", Kind::Table(b'\t')),
    ("txt", Kind::Table(b' ')),
    ("json", Kind::Json),
    ("bin", Kind::Bin),
    ("hex", Kind::Hex),
];

impl Kind {
    pub fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default();
        match EXTENSIONS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)) {
            Some(&(_, kind)) => Ok(kind),
            // Nobody can give `/dev/stdout` an extension.
            None if extension.is_empty() && is_stream(path) => Ok(Self::Bin),
            None => {
                let known = EXTENSIONS.map(|(known, _)| format!(".{known}")).join(", ");
                let message =
                    format!("the extension gives a tensor file's format; use one of {known}");
                Err(Error::invalid(message).in_file(path))
            }
        }
    }
}

/// How much a format says about the type of its elements, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Bits,
    Numbers,
    MaybeTyped,
    Typed,
}

impl Detail {
    pub fn of(path: &Path) -> Result<Self> {
        Ok(match Kind::of(path)? {
            Kind::Bin | Kind::Hex => Self::Bits,
            Kind::Table(_) => Self::Numbers,
            Kind::Json => Self::MaybeTyped,
            Kind::Npy | Kind::Npz | Kind::Safetensors => Self::Typed,
        })
    }
}

/// Refuses, before a long run, a path to which a tensor could not be written afterwards.
pub fn check_tensor_path(path: &Path) -> Result<()> {
    Kind::of(path)?;
    check_writable(path)
}

/// Whether the file's format holds several named arrays, as `.npz` and `.safetensors` do.
pub fn is_archive(path: &Path) -> bool {
    matches!(Kind::of(path), Ok(Kind::Npz | Kind::Safetensors))
}
