//! Simulates Graphcore IPU tiles on an ordinary computer, bit for bit.

mod diag;
mod io;
mod limits;
mod tensor;

pub use diag::{Code, Diagnostic, Error, Place, Result, Severity};
pub use half::f16;
pub use io::Loaded;
pub use tensor::Array;
pub use tilesim_codelets::num::{DType, Element, FloatMode, Fp8};
