//! Large jobs in little memory, and the limit on what one step may use.

use serde_json::{Value, json};

use crate::command::{Folder, Ran};
use crate::cpp::{Project, source};

/// Runs a program with this many megabytes of private memory.
fn run_within(megabytes: u32, program: &Value, dump: &str) -> Ran {
    let folder = Folder::new();
    folder.write("program.json", program);
    let run = format!("tilesim run program.json --threads 1 --format hex --dump '{dump}'");
    folder.shell(&format!("ulimit -d {}; {run}", megabytes * 1024))
}

#[test]
fn a_step_over_a_whole_chip_takes_little_memory() {
    let x = json!({"dtype": "f32", "shape": [368, 128], "blocks": [92, 16], "values": 1});
    let add = json!({"op": "add", "a": "y", "b": "x", "out": "y"});
    let seeded = json!({"op": "poprand.bernoulli", "prob": 1, "seed": 1, "out": "x"});
    let hashed = json!({"op": "hash.seeded", "seed": 1, "low": 1, "high": 1, "out": "x"});
    let steps = [vec![add; 200], vec![seeded; 50], vec![hashed; 20]].concat();
    let program = json!({"tensors": {"x": x, "y": x}, "steps": steps});
    assert_eq!(run_within(48, &program, "y[-1, -1]").ok().stdout.trim(), "43490000");

    // A sum in the fixed order is a compute set for each tile, which makes about a megabyte.
    let total = json!({"op": "sum", "x": "x", "out": "y[0, 0]"});
    let program = json!({"tensors": {"x": x, "y": x}, "steps": vec![total; 10]});
    assert_eq!(run_within(56, &program, "y[0, 0]").ok().stdout.trim(), "47380000");
}

#[test]
fn so_does_a_step_of_cpp_vertices() {
    let Some(project) = Project::new() else { return };
    let x = json!({"dtype": "u32", "shape": [47104], "values": 0});
    let vertex = json!({"vertex": "Shift", "on": "x", "fields": {"x": "x", "out": "x", "by": 1}});
    let steps = vec![json!({"op": "execute", "vertices": [vertex]}); 300];
    let program =
        json!({"codelets": [source("exchange.cpp")], "tensors": {"x": x}, "steps": steps});
    // The compiler needs more, so a first run fills the cache.
    project.write("warm.json", json!({"codelets": program["codelets"]})).run("run warm.json").ok();
    assert_eq!(run_within(48, &program, "x[-1]").ok().stdout.trim(), "0000012c");
}

#[test]
fn a_transposed_output_takes_little_more_than_its_tensors() {
    let x = json!({"dtype": "f32", "shape": [1500, 1500], "values": 1});
    for step in [
        json!({"op": "negate", "x": "x", "out": "y.T"}),
        json!({"op": "poprand.uniform", "min": -1, "max": -1, "out": "y.T"}),
        json!({"op": "poprand.dropout", "x": "x", "keep": 0.9999999, "scale": -1, "out": "y.T"}),
    ] {
        let program = json!({"tensors": {"x": x, "y": x}, "steps": [step]});
        assert_eq!(run_within(80, &program, "y[-1, 0]").ok().stdout.trim(), "bf800000");
    }
}

#[test]
fn a_huge_view_is_printed_and_otherwise_refused() {
    let run = |step: Value| {
        let program = json!({
            "tensors": {"x": {"dtype": "f32", "shape": [2], "values": [1.5, 2]}, "y": {"dtype": "f32", "shape": []},
                        "i": {"dtype": "i32", "shape": [2]}, "m": {"dtype": "f32", "shape": [2, 2]}},
            "views": {"joined": {"concat": ["x[1:]", "x[:1]"]},
                      "huge": {"of": "joined", "broadcast": [1u64 << 31, 2]},
                      "huger": {"of": "joined", "broadcast": [1u64 << 39, 2]},
                      "past": {"concat": ["huge", "huge[:1]"]}},
            "steps": [step]});
        run_within(48, &program, "x")
    };
    let printed = run(json!({"op": "print", "x": "huger"})).ok().stdout;
    assert!(
        printed.contains("f32 [549755813888, 2] [2.0, 1.5, 2.0") && printed.contains(", …]"),
        "{printed}"
    );
    for step in [
        json!({"op": "sum", "x": "past", "out": "y"}),
        json!({"op": "argmax", "x": "huger", "axis": 0, "out": "i"}),
        json!({"op": "mat_mul", "a": "huger.T", "b": "huger", "out": "m"}),
        json!({"op": "negate", "x": "huger", "out": "huger"}),
        json!({"op": "copy", "from": "huger", "to": "huger"}),
        json!({"op": "poprand.normal", "out": "huger"}),
        json!({"op": "hash.seeded", "seed": 1, "out": "huger"}),
    ] {
        run(step).tells(2, &["past the limit"]);
    }
}

#[test]
fn a_full_tile_is_told_all_that_it_needs() {
    let tensor = json!({"dtype": "f32", "shape": [500], "tile": 3});
    let tensors: serde_json::Map<_, _> =
        (0..500).map(|n| (format!("t{n}"), tensor.clone())).collect();
    run_within(48, &json!({"tensors": tensors}), "t0").tells(1, &["tile 3 needs 1000000 bytes"]);
}
