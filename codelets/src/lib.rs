//! What runs on a simulated IPU tile: number formats, generators and codelets. No I/O.
//!
//! This crate is a part of `tilesim`, which pins its exact version. Only the items that `tilesim`
//! re-exports are a stable interface.

pub mod cast;
pub mod headers;
pub mod math;
pub mod num;
pub mod opencl;
pub mod poprand;
pub mod portable;
pub mod rng;
pub mod simd;
pub mod vertex;
