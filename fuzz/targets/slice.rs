//! Slices and reshapes that are accepted name distinct elements of their tensor, which only a
//! transposition puts out of order.
#![no_main]

use std::sync::LazyLock;

use tilesim::Program;

static PROGRAM: LazyLock<String> = LazyLock::new(|| {
    let x = serde_json::json!({"dtype": "u8", "shape": [3, 4, 5], "values": (0..60).collect::<Vec<u8>>()});
    serde_json::json!({"target": {"tiles": 2}, "tensors": {"x": x}}).to_string()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let program = Program::parse(&PROGRAM, ".").unwrap();
    let forms = [text.to_owned(), format!("x[{text}]"), format!("x.reshape({text})")];
    if let Some(slice) = forms.iter().find_map(|form| program.tensor(form).ok()) {
        let values = program.load(tilesim_fuzz::options(true)).unwrap().read(&slice).unwrap();
        assert_eq!(values.shape(), slice.shape());
        let mut elements = values.bytes().to_vec();
        if text.contains(".T") || text.contains(".transpose") {
            elements.sort_unstable();
        }
        assert!(elements.is_sorted_by(|a, b| a < b));
    }
});
