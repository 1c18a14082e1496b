//! Users' Poplar C++ codelets: compiling them, and running them in child processes.
//!
//! A file is preprocessed, lightly rewritten and compiled to a shared library (`build`), whose
//! debug information gives its vertices and their fields (`debug_info`). The runner, a small C++
//! program under `runner/`, loads the libraries and works on memory that it shares with the engine
//! (`executor`).

#![allow(unsafe_code, reason = "shared memory and signals, at the border with the runner")]

mod arena;
mod batch;
mod build;
mod cache;
mod class;
mod codelets;
mod compiler;
mod conditionals;
mod debug_info;
mod executor;
mod file;
mod homes;
mod libraries;
mod log;
mod names;
mod process;
mod protocol;
mod rewrite;
mod scratch;
mod tokens;
mod vertex;
mod wording;

pub(crate) use build::Variant;
pub(crate) use class::{Class, Direction, Shape};
pub use codelets::Codelets;
pub(crate) use executor::{Executor, Workbench, is_native, stretches};
pub use file::CodeletFile;
pub use vertex::CppVertex;
