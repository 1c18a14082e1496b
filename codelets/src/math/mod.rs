//! The math codelets: elementwise operations, reductions and matrix multiplication.
//!
//! `element` says what an operation makes of one element, and each vertex's `compute` in which
//! order a worker applies it. `batch` is the SIMD form of all of them, and `kernel` the
//! OpenCL form.

pub(crate) mod batch;
mod element;
mod elementwise;
mod functions;
mod half;
mod integer;
pub(crate) mod kernel;
mod mat_mul;
mod op;
mod real;
mod reduce;

pub use elementwise::{Elementwise, Operand};
pub use mat_mul::{Factor, MatMul};
pub use op::{NUMBERS, Op};
pub use reduce::{ArgExtreme, Lines, Reduce};
