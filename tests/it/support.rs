//! What several test modules need.

use std::io::Write;

use tilesim::testing::Agreement;
use tilesim::{Backend, Target};

/// A GC200 with this many tiles.
pub fn tiles(count: u32) -> Target {
    Target::default().with_tiles(count).unwrap()
}

/// The checker, the reference, and each SIMD level, which must run every vertex.
pub fn on_cpu(target: Target) -> Agreement {
    Agreement::on(target).require(Backend::Simd).skip(Backend::OpenCl)
}

/// The checker, the reference, and an OpenCL device, which must run every vertex.
pub fn on_opencl(target: Target) -> Agreement {
    Agreement::on(target).require(Backend::OpenCl).skip(Backend::Simd)
}

/// Says that a test is skipped for want of `tool`, or fails it under CI.
pub fn missing(tool: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{test} needs {tool}");
    // The test harness captures `eprintln!`, and a skip must be seen.
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: it needs {tool}");
}

/// Settings for a property test that gives the same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

/// Whether a program is installed. If not, the test says so.
pub fn has(tool: &str) -> bool {
    let is_there = std::process::Command::new(tool).arg("--version").output().is_ok();
    if !is_there {
        missing(tool);
    }
    is_there
}
