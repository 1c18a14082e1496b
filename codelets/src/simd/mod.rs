//! The choice of SIMD instructions, and what `fearless_simd` lacks.

mod intrinsics;
mod level;

pub use intrinsics::{Streaming, narrow_f16, widen_f16};
pub use level::SimdLevel;
