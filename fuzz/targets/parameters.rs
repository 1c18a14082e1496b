//! Any text of a generator's parameters, as `dump` passes on its flags, is refused or runs.
#![no_main]

use tilesim::DType;
use tilesim::generate::{RandomTensor, Request, generators};
use tilesim_fuzz::options;

libfuzzer_sys::fuzz_target!(|input: (u8, u8, Vec<(u8, &str)>)| {
    let (generator, dtype, texts) = input;
    let generator = &generators()[usize::from(generator) % generators().len()];
    let mut request = Request::new(generator.name);
    request.dtype = DType::names().nth(dtype.into()).and_then(|name| name.parse().ok());
    for (parameter, text) in texts {
        let name = &generator.parameters[usize::from(parameter) % generator.parameters.len()].name;
        // Large values of these are valid, and real work.
        if text.len() < 5 || !matches!(name.as_str(), "buffer_size" | "warmup") {
            request.parameters = request.parameters.with(name, text);
        }
    }
    if let Ok(tensor) = RandomTensor::new(&request) {
        tensor.batches(0..2, &options(false)).for_each(drop);
    }
});
