//! Any bytes are refused or read, and what was read survives being saved. The first byte chooses
//! the format, and whether a type is asked for.
#![no_main]

use std::sync::LazyLock;

use tilesim::{Array, DType};

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&choice, bytes)) = data.split_first() else { return };
    let extension = ["npy", "npz", "csv", "json", "bin", "safetensors"][usize::from(choice) % 6];
    let path = FOLDER.path().join("x").with_extension(extension);
    std::fs::write(&path, bytes).unwrap();
    let types =
        [None, Some(DType::F16), Some(DType::I32), Some(DType::F32), "f143:-2".parse().ok()];
    let loaded = match types[usize::from(choice) / 6 % types.len()] {
        Some(dtype) => Array::load_as(&path, dtype, &[2, 3]).map(|loaded| loaded.array),
        None => Array::load(&path),
    };
    if let Ok(array) = loaded {
        array.save(&path).unwrap();
        let again = Array::load_as(&path, array.dtype(), array.shape()).unwrap();
        assert_eq!(again.array, array);
    }
});
