//! Any bytes are refused or read as a `.gp` file or a stored executable, and no path in one leads
//! out of its folder.
#![no_main]

use std::path::Component;

use sha2::{Digest, Sha256};
use tilesim::sdk::{executable_sources, gp_sources};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With the right digest in front, the bytes get past the first check.
    let digest: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    let signed = |kind| [format!("tilesim {kind}\n{digest}\n").as_bytes(), bytes].concat();
    let read = [
        gp_sources(bytes),
        gp_sources(&signed("gp 1")),
        executable_sources(&signed("executable 2")),
    ];
    for path in read.into_iter().flatten().flatten() {
        assert!(path.is_absolute() && path.components().all(|part| part != Component::ParentDir));
    }
});
