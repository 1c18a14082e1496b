//! What release 0.1 offered must keep working. A later release may add to it, so each test here
//! checks for a subset.

mod api;
mod files;
mod flags;
pub mod schema;

use crate::command::repository;

/// The path of a file that the release left.
fn stored(name: &str) -> String {
    repository(&format!("tests/released/0.1/{name}"))
}

fn read(name: &str) -> String {
    std::fs::read_to_string(stored(name)).unwrap()
}
