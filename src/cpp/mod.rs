//! Users' Poplar C++ codelets as files: compiling them, and the runner that loads them.

pub(crate) mod compile;
pub(crate) mod runner;

pub(crate) use compile::build::Variant;
pub(crate) use compile::class::{Class, Direction, Shape};
pub use compile::codelets::Codelets;
pub use compile::file::CodeletFile;
