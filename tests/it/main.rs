//! Tests of the public API and the command, in one binary so that they link once.

mod casts;
mod checker;
mod command;
mod cpp;
mod cpp_build;
mod cpp_faults;
mod cpp_numbers;
mod diff;
mod dump;
mod files;
mod generator;
mod graph;
mod math;
mod math_half;
mod math_paths;
mod math_steps;
mod math_support;
mod opencl;
mod opencl_command;
mod opencl_poprand;
mod output;
mod poprand;
mod programs;
mod statistics;
mod support;
mod vectors;
