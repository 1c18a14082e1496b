//! Any bytes are refused or read as a `.gp` file, and no path in one leads out of its folder.
#![no_main]

use std::path::Component;

use sha2::{Digest, Sha256};
use tilesim::sdk::gp_sources;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With the right digest in front, the bytes get past the first check.
    let digest: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    let signed = [format!("tilesim gp 1\n{digest}\n").as_bytes(), bytes].concat();
    for path in [bytes, &signed].into_iter().flat_map(gp_sources).flatten() {
        assert!(path.is_absolute() && path.components().all(|part| part != Component::ParentDir));
    }
});
