//! The back ends, which run launches.

pub mod cpp;
pub mod cpu;
pub mod opencl;
