//! Any text is refused or runs, and never panics.
#![no_main]

use tilesim::Program;
use tilesim_fuzz::{is_cheap, options};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if is_cheap(text)
        && let Ok(program) = Program::parse(text, ".")
        && let Ok(mut engine) = program.load(options(text.len().is_multiple_of(2)))
    {
        let _ = engine.run();
    }
});
