//! Typed, shaped data on the host.

mod array;
mod shape;
mod storage;

pub use array::Array;
pub(crate) use array::{read_word, words};
pub(crate) use shape::{element_count, element_name};
pub use storage::Buffer;
pub(crate) use storage::Storage;
