//! Any text is refused or judged, and never panics.
#![no_main]

use tilesim_fuzz::{is_cheap, options};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if text.lines().all(is_cheap) {
        let _ = tilesim::verify::text(text, ".", &options(false));
    }
});
