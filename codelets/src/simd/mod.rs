//! The choice of SIMD instructions, and what `fearless_simd` lacks.
//!
//! Stores that bypass the cache are sound only if their scope is dropped, and safe code may leak
//! a value. So no other crate can have one:
//!
//! ```compile_fail,E0603
//! std::mem::forget(tilesim_codelets::simd::Streaming::default());
//! ```

mod intrinsics;
mod level;

pub(crate) use intrinsics::{
    Streaming, narrow_f16, narrow_f16x16, prefetch, widen_f16, widen_f16x16,
};
pub use level::SimdLevel;
