//! Element types, and the chip's rounding, flushing and saturation.

mod dtype;
mod format;
mod mode;
mod number;

pub use dtype::{DType, Element};
pub use format::{Fp8, Rounding, chip_f16, nearest_f16, pow2};
pub use mode::{FloatMode, Trap, flush};
pub use number::{Fit, Number};
