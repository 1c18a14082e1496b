//! Tensor files in and out, and output that appears whole or not at all.

mod archive;
mod atomic;
mod bin;
mod cache;
mod convert;
mod csv;
mod destination;
mod encoding;
pub(crate) mod hex;
pub(crate) mod json;
mod kind;
mod literal;
mod loaded;
mod npy;
mod npy_header;
mod npz;
mod pair;
mod reader;
mod safetensors;
mod source;
mod unfinished;
mod writer;

pub use archive::Member;
pub(crate) use atomic::write_bytes;
pub use atomic::{Pending, check_writable};
pub(crate) use cache::Cache;
pub use destination::FileId;
pub(crate) use destination::{is_stream, lock_for_update};
pub(crate) use hex::sha256;
pub use kind::{check_tensor_path, is_archive};
pub use loaded::{Loaded, Wanted};
pub use pair::read_alike;
pub use reader::{array_names, read};
pub(crate) use source::read_text;
pub use unfinished::discard_unfinished;
pub use writer::{TensorWriter, write_arrays};
