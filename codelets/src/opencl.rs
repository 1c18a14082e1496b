//! The OpenCL C text that the back end puts around every kernel.

/// Comes before a kernel's source: the `Vertex` type, the generator and the chip's arithmetic.
pub const PRELUDE: &str = concat!(
    include_str!("../opencl/vertex.cl"),
    include_str!("../opencl/generator.cl"),
    include_str!("../opencl/numbers.cl"),
);

/// The entry point `run`, which calls the kernel's `compute`.
pub const ENTRY: &str = include_str!("../opencl/entry.cl");

/// A whole program that gathers, scatters and copies.
pub const MOVE: &str = include_str!("../opencl/move.cl");
