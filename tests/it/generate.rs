//! Random tensors through the library, against the same op in one whole graph.

use tilesim::generate::{RandomTensor, Request, generators};
use tilesim::registry::{Context, Keys};
use tilesim::*;

#[test]
fn batches_join_to_what_the_op_gives_whole() -> Result<()> {
    // Small tiles cost 4 KiB of a batch each, so these many take two batches.
    let (target, len) = (Target::default().with_tiles(4200)?, 4200 * 32);
    let seeded = || Keys::new().with("seed", 7);
    let buffer = seeded().with("call", "next_int").with("size", 999).with("to", 1_500_000_000);
    for (generator, parameters, dtype, op, keys) in [
        (
            "normal",
            seeded().with("mean", "2"),
            DType::F32,
            "poprand.normal",
            seeded().with("mean", 2),
        ),
        ("table", seeded().with("max", 3), DType::F32, "table.uniform", seeded().with("maxval", 3)),
        ("hash", seeded(), DType::F32, "hash.seeded", seeded()),
        (
            "buffer",
            seeded().with("buffer_size", 999).with("high", 1_500_000_000),
            DType::I32,
            "buffer.run",
            buffer,
        ),
    ] {
        let mut request = Request::new(generator);
        (request.target, request.parameters) = (target, parameters);
        (request.dtype, request.shape) = (Some(dtype), Some(vec![len]));
        let tensor = RandomTensor::new(&request)?;
        let batches =
            tensor.batches(0..u32::MAX, &Options::default()).collect::<Result<Vec<_>>>()?;
        let shares = batches.iter().flat_map(|batch| batch.shares());
        let joined: Vec<u8> = shares.flat_map(|(_, bytes)| bytes).copied().collect();

        let mut graph = Graph::new(target);
        let out = graph.tensor("out", dtype, &[len])?;
        Context::default().add(&mut graph, op, &keys.with("out", &out))?;
        let mut engine = Engine::new(graph)?;
        engine.run()?;
        assert!(batches.len() == 2 && joined == engine.read(&out)?.bytes(), "{generator}");
    }
    Ok(())
}

#[test]
fn a_graph_to_time_repeats_its_numbers_without_a_warning() -> Result<()> {
    let mut request = Request::new("normal");
    request.parameters = Keys::new().with("seed", [1, 2]);
    let tensor = RandomTensor::new(&request)?;
    let (graph, out) = tensor.repeating_graph(3)?;
    let mut engine = Engine::new(graph)?;
    engine.run()?;
    let once = tensor.batches(0..u32::MAX, &Options::default()).next().unwrap()?;
    assert_eq!((engine.read(&out)?, engine.findings()), (once.values, &[][..]));
    Ok(())
}

#[test]
fn every_generator_uses_the_defaults_that_it_lists() -> Result<()> {
    for generator in generators() {
        let values = |parameters: Keys| {
            let mut request = Request::new(generator.name);
            request.parameters = parameters.with("seed", 1);
            let tensor = RandomTensor::new(&request)?;
            tensor.batches(0..4, &Options::default()).next().unwrap().map(|batch| batch.values)
        };
        let mut defaults = Keys::new();
        // Only a relative draw has an index.
        for parameter in generator.parameters.iter().filter(|parameter| parameter.name != "index") {
            if let Some(default) = &parameter.default {
                defaults = defaults.with(&parameter.name, default.clone());
            }
        }
        assert_eq!(values(defaults)?, values(Keys::new())?, "{}", generator.name);
    }
    Ok(())
}

#[test]
fn a_batch_is_computed_in_the_buffer_that_is_lent() -> Result<()> {
    let ones = Array::new(&[1000], &[1f32; 1000])?;
    for (generator, input) in [("uniform", None), ("dropout", None), ("dropout", Some(&ones))] {
        let mut request = Request::new(generator);
        (request.parameters, request.shape) = (Keys::new().with("seed", 1), Some(vec![1000]));
        request.input = input.cloned();
        let (tensor, options) = (RandomTensor::new(&request)?, Options::default());
        let start = if input.is_some() { 7f32 } else { 1.0 };
        let buffer = start.to_le_bytes().repeat(tensor.elements(2..9).len());
        let address = buffer.as_ptr();
        let lent = tensor.batches(2..9, &options).next_in(|_| Box::new(buffer)).unwrap()?;
        assert_eq!(lent.values, tensor.batches(2..9, &options).next().unwrap()?.values);
        assert_eq!(lent.values.bytes().as_ptr(), address);
        assert!(tensor.batches(2..9, &options).next_in(|_| Box::new(vec![0; 8])).unwrap().is_err());
    }
    Ok(())
}
