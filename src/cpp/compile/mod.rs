//! A file is preprocessed, lightly rewritten and compiled to a shared library (`build`), whose
//! debug information gives its vertices and their fields (`debug_info`).

pub mod build;
mod cache;
pub mod class;
pub mod codelets;
mod compiler;
pub mod debug_info;
pub mod file;
mod log;
pub mod names;
mod rewrite;
mod scratch;
