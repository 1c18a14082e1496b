//! Simulates Graphcore IPU tiles on an ordinary computer, bit for bit.

mod check;
#[doc(hidden)]
pub mod cli;
mod diag;
mod engine;
mod graph;
mod io;
mod limits;
mod native;
mod opencl;
mod ops;
mod program;
mod report;
mod tensor;
pub mod verify;

pub use diag::{Code, Diagnostic, Error, Place, Result, Severity};
pub use engine::{Backend, Engine, Options, Paths};
pub use graph::{
    Chip, ComputeSet, Connector, Graph, Linear, Mapping, Part, Region, Target, Tensor,
};
pub use half::f16;
pub use io::Loaded;
pub use native::{CodeletFile, Codelets, CppVertex};
pub use opencl::{Device, DeviceKind};
pub use ops::portable::{Bound, buffer, hash, table};
pub use ops::{Destination, math, poprand};
pub use program::Program;
pub use tensor::Array;
pub use tilesim_codelets::num::{DType, Element, FloatMode, Fp8, Trap};
pub use tilesim_codelets::poprand::Profile;
pub use tilesim_codelets::rng::{Generator, Seed};
pub use tilesim_codelets::simd::SimdLevel;
pub use tilesim_codelets::vertex::{
    Fault, Feature, Handle, InOut, Input, Kernel, Outcome, Output, Readable, Tile, Vertex, WORKERS,
    Worker, Workers, Writable,
};

/// The algorithms behind a worker's [`Generator`], and the chip's conversions of random bits.
pub mod rng {
    pub use rand_core;
    pub use tilesim_codelets::rng::{
        Xoroshiro128, Xoroshiro128Aox, Xoroshiro128Plus, f16sufromui, f32fromui32, f32sufromui,
    };
}
