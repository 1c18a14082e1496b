//! `_tilesim.native`, the library as the Python package sees it.
//!
//! It is private to that package. Settings and keys come as the JSON of program files, tensors go
//! by their names, and elements move as bytes. `_tilesim/native.pyi` lists it all.

#![cfg(feature = "extension")]

mod array;
mod bytes;
#[path = "../../src/cli/mod.rs"]
mod cli;
mod codelets;
mod engine;
mod errors;
mod float_mode;
mod program;
mod random;
mod settings;
mod threads;

#[pyo3::pymodule]
mod native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        array::Array,
        codelets::Codelets,
        engine::{CancelHandle, Engine},
        program::{Program, ops},
        random::{RandomTensor, generators},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `tilesim` command, which takes over the process's signals, and gives its status.
    #[pyfunction]
    fn command(arguments: Vec<OsString>, script: PathBuf) -> u8 {
        crate::cli::main(arguments, Some(&script))
    }
}
