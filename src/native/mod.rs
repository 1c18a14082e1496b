//! Users' Poplar C++ codelets: compiling them, and running them in child processes.

mod build;
mod cache;
mod class;
mod codelets;
mod compiler;
mod debug_info;
mod file;
mod log;
mod names;
mod rewrite;
mod scratch;
mod tokens;

pub use codelets::Codelets;
pub use file::CodeletFile;
