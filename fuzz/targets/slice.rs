//! A slice that is accepted names distinct elements of its tensor, in ascending order.
#![no_main]

use std::sync::LazyLock;

use tilesim::Program;

static PROGRAM: LazyLock<String> = LazyLock::new(|| {
    let x = serde_json::json!({"dtype": "u8", "shape": [3, 4, 5], "values": (0..60).collect::<Vec<u8>>()});
    serde_json::json!({"target": {"tiles": 2}, "tensors": {"x": x}}).to_string()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let program = Program::parse(&PROGRAM, ".").unwrap();
    if let Ok(slice) = program.tensor(text).or_else(|_| program.tensor(&format!("x[{text}]"))) {
        let values = program.load(tilesim_fuzz::options(true)).unwrap().read(&slice).unwrap();
        assert_eq!(values.shape(), slice.shape());
        assert!(values.bytes().is_sorted_by(|a, b| a < b));
    }
});
