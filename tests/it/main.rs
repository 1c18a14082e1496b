//! Tests of the public API and the command, in one binary so that they link once.

mod files;
mod opencl;
mod opencl_poprand;
mod support;
