//! The SIMD form of the math codelets.
//!
//! Most loops are plain scalar code, which the compiler vectorises once for each level.

mod accumulate_half;
mod arg_extreme;
mod elementwise;
mod loops;
mod mat_mul;
mod reduce;
pub(crate) mod rounding;
mod shortcuts;

pub(super) use arg_extreme::arg_extreme;
pub(super) use elementwise::elementwise;
pub(super) use mat_mul::mat_mul;
pub(super) use reduce::reduce;
