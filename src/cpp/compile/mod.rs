//! A file is preprocessed, rewritten and compiled to a shared library (`attempt`), in other ways
//! too if the first fails (`fallbacks`). The library's debug information gives its vertices and
//! their fields (`debug_info`). Assembly files are linked for those vertices (`assembly_files`).

mod assembly_files;
mod attempt;
pub mod build;
mod build_dir;
pub mod class;
pub mod codelets;
pub mod compiler;
pub mod debug_info;
mod facts;
mod fallbacks;
pub mod file;
pub mod flags;
mod globals;
mod identity;
mod inputs;
mod log;
pub mod names;
mod relaxation;
mod rewrite;
mod scratch;
mod store;
pub mod twins;
