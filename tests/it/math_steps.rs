//! Math operations and casts as steps of program files.

use proptest::prelude::*;
use rand_core::SeedableRng;
use serde_json::{Value, json};
use tilesim::{Backend, Code, Engine, Generator, Options, Program, Result};

use crate::math_support::{scattered, words};
use crate::support::seeded;

/// Runs a program, and gives the bits of its tensor `out`.
fn run(program: &Value, backend: Backend) -> Result<(Vec<u64>, Engine)> {
    let program = Program::parse(&program.to_string(), ".")?;
    let out = program.tensor("out")?;
    let mut engine = program.load(Options::default().backend(backend))?;
    engine.run()?;
    Ok((words(&engine.read(&out)?), engine))
}

/// A vector case as a program, with its tensors scattered over the tiles.
fn program_of(case: &Value, tiles: u32, random: &mut Generator) -> Value {
    let mut tensors = case["inputs"].as_object().unwrap().clone();
    let out = &case["expect"]["out"];
    tensors.insert("out".into(), json!({"dtype": out["dtype"], "shape": out["shape"]}));
    let mut step = case.get("args").cloned().unwrap_or(json!({}));
    step["op"] = case["op"].clone();
    for (name, tensor) in &mut tensors {
        let len: u64 =
            tensor["shape"].as_array().unwrap().iter().map(|len| len.as_u64().unwrap()).product();
        let regions = scattered(random, len as usize, tiles).into_iter();
        tensor["regions"] = regions
            .map(|region| json!([region.tile, region.elements.start, region.elements.end]))
            .collect();
        step[name] = name.as_str().into();
    }
    json!({"format": 1, "target": {"name": "gc200", "tiles": tiles}, "tensors": tensors, "steps": [step]})
}

#[test]
fn the_vectors_give_the_same_bits_under_any_mapping() {
    let lines = include_str!("../vectors/math.jsonl").lines();
    let cases = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
    let on_one_tile = |case: Value| {
        let program = program_of(&case, 1, &mut Generator::seed_from_u64(0));
        (case, run(&program, Backend::Reference).unwrap().0)
    };
    let cases: Vec<_> =
        cases.filter(|case| case.get("expect").is_some()).map(on_one_tile).collect();
    assert!(cases.len() > 250);
    proptest!(seeded(6), |(tiles in 2..12_u32, seed: u64)| {
        let mut random = Generator::seed_from_u64(seed);
        for (case, expected) in &cases {
            let program = program_of(case, tiles, &mut random);
            for backend in [Backend::Reference, Backend::Simd] {
                prop_assert_eq!(&run(&program, backend).unwrap().0, expected, "{}", program);
            }
        }
    });
}

fn one_step(out_dtype: &str, step: Value) -> Result<(Vec<u64>, Engine)> {
    let tensors = json!({
        "x": {"dtype": "f32", "shape": [2, 2], "values": [1, -2, 0.5, 1e6]},
        "mask": {"dtype": "bool", "shape": [2], "values": [1, 0]},
        "out": {"dtype": out_dtype, "shape": [2, 2]},
    });
    run(&json!({"format": 1, "tensors": tensors, "steps": [step]}), Backend::Auto)
}

#[test]
fn steps_that_have_no_vectors_take_their_keys() {
    let bits = |dtype, step| one_step(dtype, step).unwrap().0;
    let floats = |values: [f32; 4]| values.map(|value| u64::from(value.to_bits()));
    assert_eq!(
        bits("f16", json!({"op": "cast", "x": "x", "out": "out", "overflow": "nan"})),
        [0x3c00, 0xc000, 0x3800, 0x7e00]
    );
    assert_eq!(
        bits("bool", json!({"op": "less", "a": "x", "b": "x[0, 0]", "out": "out"})),
        [0, 1, 1, 0]
    );
    let select =
        json!({"op": "select", "condition": "mask", "a": "x", "b": "x[0, 0]", "out": "out"});
    assert_eq!(bits("f32", select), floats([1.0, 1.0, 0.5, 1.0]));

    let dropout = |seed: u32| {
        let step = json!({"op": "poprand.shaped_dropout", "x": "x", "mask_shape": [2, 1], "seed": seed, "out": "out"});
        let (bits, mut engine) = one_step("f32", step).unwrap();
        assert_eq!(engine.generators().unwrap()[0][0], Generator::at_program_load(0, 0));
        bits[..2].to_vec()
    };
    let first_rows: std::collections::BTreeSet<_> = (0..10).map(dropout).collect();
    assert!(first_rows.into_iter().eq(floats([0.0, -0.0, 2.0, -4.0]).chunks(2)));
}

#[test]
fn an_fp8_cast_warns_on_a_chip_without_fp8() {
    let (bits, engine) = one_step("f143:1", json!({"op": "cast", "x": "x", "out": "out"})).unwrap();
    assert_eq!(bits, [0x38, 0xc0, 0x30, 0x7f]);
    assert_eq!(engine.findings()[0].code, Code::Suspicious);
}

#[test]
fn a_wrong_key_is_refused_with_its_path() {
    let refused = [
        (
            json!({"op": "add_n", "x0": "x", "x2": "x", "out": "out"}),
            "steps[0].x2: unknown key `x2`; did you mean `x1`?",
        ),
        (json!({"op": "add_n", "x0": "x", "x1": 3, "out": "out"}), "steps[0].x1: "),
        (json!({"op": "add_n", "x0": "x"}), "steps[0]: missing key `out`"),
        (
            json!({"op": "sum", "x": "x", "axis": 0, "out": "out"}),
            "steps[0].axis: unknown key `axis`; did you mean `axes`?",
        ),
        (json!({"op": "sum", "x": "x", "axes": [5], "out": "out"}), "steps[0].axes[0]: "),
        (json!({"op": "mul", "a": "x", "b": "mask", "out": "out"}), "steps[0].b: "),
        (json!({"op": "cast", "x": "x", "rounding": "up", "out": "out"}), "steps[0].rounding: "),
        (json!({"op": "cast", "x": "x", "dtype": "f16", "out": "out"}), "steps[0].out: "),
    ];
    for (step, start) in refused {
        let message = one_step("f32", step).err().unwrap().to_string();
        assert!(message.starts_with(start), "{message}");
    }
}
