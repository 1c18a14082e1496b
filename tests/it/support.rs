//! What several test modules need.

use std::io::Write;

/// Says that a test is skipped for want of `tool`, or fails it under CI.
pub fn missing(tool: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{test} needs {tool}");
    // The test harness captures `eprintln!`, and a skip must be seen.
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: it needs {tool}");
}
