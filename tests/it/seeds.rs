//! Seeds that are hashed or read from tensors, and the warning about a constant seed in a loop.

use serde_json::{Value, json};
use tilesim::poprand::{self, TensorSeed};
use tilesim::testing::Agreement;
use tilesim::{Array, Code, DType, Engine, Graph, Mapping, Options, Program, Result, Seed, Tensor};

use crate::command::Folder;
use crate::opencl::device;
use crate::support::{on_cpu, on_opencl, tiles};

/// Draws under an own seed, and then from a set one. Both seeds are a column of a tensor.
fn draw(graph: &mut Graph, seed: Seed, from_tensor: bool) -> Result<Tensor> {
    let out = graph.tensor("out", DType::F32, &[2, 300])?;
    let normal = |row| {
        let row = out.slice(row..row + 1);
        |graph: &mut Graph| poprand::normal(graph, &row?, 0.0, 1.0)
    };
    if from_tensor {
        let table = Array::new(&[2, 2], &[9, seed.words[0], 9, seed.words[1]])?;
        let words =
            graph.tensor_from("table", &table, &Mapping::Tile(2))?.slice_axis(1, 1..2, 1)?;
        let seed = TensorSeed::new(&words)?
            .with_modifier(seed.modifier)
            .with_warmup(seed.warmup)
            .with_hashing(seed.hashed);
        poprand::with_seed_from(graph, &seed, normal(0))?;
        poprand::set_seed_from(graph, &seed.with_modifier(1))?;
    } else {
        poprand::with_seed(graph, seed, normal(0))?;
        poprand::set_seed(graph, seed.with_modifier(1))?;
    }
    normal(1)(graph).map(|()| out)
}

fn assert_tensor_seeds_equal_constants(paths: &Agreement) {
    // Each path steps through a short warm-up, and jumps over a long one.
    for (warmup, hashed) in [(0, false), (15, false), (100, false), (u32::MAX, false), (15, true)] {
        let seed = Seed::new(0x8000_0001, 0xfedc_ba98)
            .with_modifier(5)
            .with_warmup(warmup)
            .with_hashing(hashed);
        let [constant, tensor] =
            [false, true].map(|from| paths.graph(|graph| draw(graph, seed, from)).unwrap());
        assert_eq!((tensor.output, tensor.generators), (constant.output, constant.generators));
    }
}

#[test]
fn a_tensor_seeds_as_a_constant_does_on_the_cpu() {
    assert_tensor_seeds_equal_constants(&on_cpu(tiles(7)));
}

#[test]
fn a_tensor_seeds_as_a_constant_does_on_opencl() {
    let Some(_) = device() else { return };
    assert_tensor_seeds_equal_constants(&on_opencl(tiles(7)).runs(2));
}

/// `y` after a checked run of the steps, and the codes of the warnings.
fn run(profile: &str, steps: Value) -> Result<(Array, Vec<Code>)> {
    let words = |values| json!({"dtype": "u32", "shape": [2], "values": values});
    let program = json!({"target": {"tiles": 2}, "profile": profile, "steps": steps, "tensors": {
        "key": words([1, 2]), "one": words([1, 1]), "0x10": words([3, 4]),
        "fixed": {"dtype": "u32", "shape": [2], "values": [1, 2], "constant": true},
        "unwritten": {"dtype": "u32", "shape": [2]},
        "stop": {"dtype": "i32", "shape": [], "values": 0},
        "x": {"dtype": "f32", "shape": [64], "values": 1},
        "y": {"dtype": "f32", "shape": [64], "values": 0}}});
    let program = Program::parse(&program.to_string(), ".")?;
    let y = program.tensor("y")?;
    let mut engine = program.load(Options::default().check(true))?;
    engine.run()?;
    Ok((engine.read(&y)?, engine.findings().iter().map(|finding| finding.code).collect()))
}

fn uniform(seed: impl Into<Value>) -> Value {
    json!({"op": "poprand.uniform", "seed": seed.into(), "out": "y"})
}

#[test]
fn every_step_takes_a_tensor_as_its_seed_in_every_profile() {
    for profile in ["hardware", "model", "model-aox"] {
        for step in [
            json!({"op": "poprand.set_seed"}),
            json!({"op": "poprand.uniform", "out": "y"}),
            json!({"op": "poprand.normal", "out": "y"}),
            json!({"op": "poprand.truncated_normal", "out": "y"}),
            json!({"op": "poprand.bernoulli", "out": "y"}),
            json!({"op": "poprand.log_uniform", "out": "y"}),
            json!({"op": "poprand.dropout", "x": "x", "out": "y"}),
            json!({"op": "poprand.shaped_dropout", "x": "x", "mask_shape": [64], "out": "y"}),
        ] {
            let [constant, tensor] = [json!([1, 2]), json!("key.reshape(2, 1)")].map(|seed| {
                let mut step = step.clone();
                (step["seed"], step["modifier"], step["warmup"]) = (seed, json!(3), json!(10));
                run(profile, json!([step, {"op": "poprand.normal", "out": "y[:4]"}])).unwrap()
            });
            assert_eq!(tensor, constant, "{profile}: {step}");
        }
    }
}

#[test]
fn the_tensor_is_read_each_time_that_the_step_runs() -> Result<()> {
    let steps = json!([{"op": "hash.u32", "x": "key", "out": "key"}, uniform("key")]);
    let passes = |count| run("hardware", json!([{"op": "repeat", "count": count, "steps": steps}]));
    assert_ne!(passes(1)?.0, passes(2)?.0);
    let copied = json!([{"op": "copy", "from": "one", "to": "key"}, uniform("key")]);
    assert_eq!(run("hardware", copied)?, run("hardware", json!([uniform([1, 1])]))?);
    Ok(())
}

#[test]
fn a_string_that_spells_a_word_is_not_a_name() -> Result<()> {
    let drawn = |seed: Value| run("hardware", json!([uniform(seed)]));
    assert_eq!(drawn(json!("0x10"))?, drawn(json!([16, 0]))?);
    assert_eq!(drawn(json!("0x10[:]"))?, drawn(json!([3, 4]))?);
    Ok(())
}

#[test]
fn a_wrong_or_unwritten_seed_is_an_error() {
    for (seed, words) in [
        ("x[:2]", "steps[0].seed: a seed has two u32 elements, but this tensor is f32 [2]"),
        ("key[0]", "steps[0].seed: a seed has two u32 elements, but this tensor is u32 []"),
        ("kye", "steps[0].seed: no tensor is named `kye`; did you mean `key`?"),
        ("4294967296", "steps[0].seed: `4294967296` is not a whole number from 0 to 4294967295"),
        ("unwritten", "error[uninitialised]"),
    ] {
        let message = run("hardware", json!([uniform(seed)])).unwrap_err().to_string();
        assert!(message.starts_with(words), "{message}");
    }
}

#[test]
fn only_a_constant_seed_in_a_loop_is_suspicious() {
    let repeat = |count: u32, step: Value| json!({"op": "repeat", "count": count, "steps": [step]});
    let branch = |step: Value| json!({"op": "if", "condition": "stop", "then": [step]});
    for (step, warns) in [
        (repeat(2, uniform(1)), true),
        (repeat(2, uniform("fixed")), true),
        (repeat(2, json!({"op": "poprand.set_seed", "seed": 1})), true),
        (repeat(2, branch(repeat(1, uniform(1)))), true),
        (json!({"op": "while", "condition": "stop", "steps": [uniform(1)]}), true),
        (json!({"op": "while", "before": [uniform(1)], "condition": "stop", "steps": []}), true),
        (repeat(2, uniform("key")), false),
        (repeat(2, json!({"op": "poprand.uniform", "out": "y"})), false),
        (repeat(1, uniform(1)), false),
        (branch(uniform(1)), false),
    ] {
        let (_, warnings) = run("hardware", json!([step, uniform(1)])).unwrap();
        assert_eq!(warnings, [Code::Suspicious][..usize::from(warns)], "{step}");
    }
}

#[test]
fn the_library_warns_of_a_constant_seed_too() -> Result<()> {
    let mut graph = Graph::new(tiles(1));
    graph.repeat(2, |graph| poprand::with_seed(graph, Seed::new(1, 2), |_| Ok(())))?;
    let engine = Engine::new(graph)?;
    let [warning] = engine.findings() else { panic!("{:?}", engine.findings()) };
    assert_eq!(warning.code, Code::Suspicious);
    assert_eq!(warning.place.step.as_deref(), Some("0.0 (poprand.with_seed)"));
    Ok(())
}

#[test]
fn a_hashed_seed_is_the_same_in_programs_flags_and_the_library() -> Result<()> {
    let seed = Seed::new(1, 2).with_hashing(true);
    // Pinned, since a change would alter users' results.
    let registers = tilesim::Generator::seeded(seed.with_warmup(0), 3, 4).registers();
    assert_eq!(registers, [0x708f_e951, 0xc385_8beb, 0x0cfe_c8fb, 0xc961_0e3c]);

    let uniform = |keys: Value| {
        let mut step = json!({"op": "poprand.uniform", "out": "y"});
        step.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        step
    };
    let set_seed = json!({"op": "poprand.set_seed", "seed": [1, 2], "hashed": true});
    let (hashed, _) = run("hardware", json!([set_seed, uniform(json!({}))]))?;
    assert_eq!(
        run("hardware", json!([uniform(json!({"seed": "key", "hashed": true}))]))?.0,
        hashed
    );
    assert_ne!(run("hardware", json!([uniform(json!({"seed": "key"}))]))?.0, hashed);

    let mut graph = Graph::new(tiles(2));
    let y = graph.tensor("y", DType::F32, hashed.shape())?;
    poprand::with_seed(&mut graph, seed, |graph| poprand::uniform(graph, &y, 0.0, 1.0))?;
    let mut engine = Engine::new(graph)?;
    engine.run()?;
    assert_eq!(engine.read(&y)?, hashed);

    let folder = Folder::new();
    folder
        .run(&format!("dump uniform --size {} --tiles 2 --seed 1,2 --hashed -o y.npy", y.len()))
        .ok();
    assert_eq!(Array::load(folder.path("y.npy"))?, hashed);
    folder.run("dump uniform --hashed").tells(2, &["--hashed", "without a seed"]);
    Ok(())
}
