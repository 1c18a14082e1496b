//! What a C++ vertex may reach besides its fields, and what that takes of its tile.

use serde_json::{Value, json};

use crate::cpp::{Project, execute, line_of, program};

/// `x` and `unset` are on tile 0, where the vertices are, and `far` is not.
fn keeping(steps: &[Value]) -> Value {
    let floats =
        |tile: u32| json!({"dtype": "f32", "shape": [4], "tile": tile, "values": [1, 2, 3, 4]});
    let tensors = json!({"x": floats(0), "far": floats(1),
                         "unset": {"dtype": "f32", "shape": [4], "tile": 0},
                         "pointer": {"dtype": "u32", "shape": [2], "tile": 0},
                         "out": {"dtype": "f32", "shape": [1], "tile": 0}});
    program("memory.cpp", tensors, steps.into())
}

fn keep(tensor: &str) -> Value {
    execute("Keep", json!({"data": tensor}))
}

fn get(at: u32) -> Value {
    execute("Get", json!({"out": "out", "at": at}))
}

fn put(clashes: bool) -> Value {
    execute("Put", json!({"clashes": clashes}))
}

#[test]
fn a_pointer_kept_to_a_local_tensor_is_valid() {
    let Some(project) = Project::new() else { return };
    let store = execute("Store", json!({"data": "x", "pointer": "pointer"}));
    let follow = execute("Follow", json!({"pointer": "pointer", "out": "out"}));
    let copy = json!({"op": "copy", "from": "unset[1:2]", "to": "out"});
    for (steps, expected) in [
        (vec![keep("x"), get(2), get(3)], 4.0),
        (vec![keep("x[1:3]"), put(false), get(0)], 1.0),
        (vec![keep("unset"), put(false), copy], 2.0),
        (vec![store, keep("unset"), follow], 2.0),
    ] {
        for options in [&[][..], &["--check"]] {
            assert_eq!(project.out::<f32>(&keeping(&steps), options), [expected], "{steps:?}");
        }
    }
}

#[test]
fn accesses_through_a_kept_pointer_are_checked() {
    let Some(project) = Project::new() else { return };
    let next = || execute("Next", json!({"in": "x[0]", "out": "out"}));
    let forget = execute("Forget", json!({}));
    // With a copy of its own, which must not take the dead one's place.
    let far_get = execute("Get", json!({"out": "far[0]", "at": 0}));
    for (steps, words) in [
        (vec![keep("unset"), get(1)], ["error[uninitialised]", "`unset[1]` is read"]),
        (vec![keep("x"), put(true)], ["error[race]", "different values to `x[0]`"]),
        (vec![keep("x[0:2]"), get(2)], ["error[out-of-bounds]", "index 2 is outside `x`"]),
        (vec![keep("far"), far_get], ["copy of field `data`", &line_of("memory.cpp", "// Get")]),
        (vec![keep("x"), forget, next()], ["error[out-of-bounds]", "outside field `in`"]),
    ] {
        project.run(&keeping(&steps), &["--check"]).tells(1, &words);
    }
}

/// These vertices on tile 0, beside a tensor of `bytes`.
fn beside(bytes: usize, vertices: &[&str]) -> Value {
    let tensors = json!({"out": {"dtype": "u8", "shape": [bytes], "tile": 0, "values": 1}});
    let step = |vertex: &&str| execute(vertex, json!({"data": "out"}));
    program("memory.cpp", tensors, vertices.iter().map(step).collect())
}

#[test]
fn the_globals_that_a_tiles_vertices_use_count_against_it() {
    for project in Project::both() {
        for options in [&[][..], &["--check"]] {
            project.run(&beside(388_976, &["Heap", "SameHeap<1>"]), options).ok();
            project.run(&beside(388_977, &["Heap"]), options).tells(
                1,
                &["error[tile-memory]: tile 0 needs 638977", "global `heap` (250000 bytes)"],
            );
            project.run(&beside(200_000, &["Heap", "OtherHeap"]), options).tells(1, &["700000"]);
        }
    }
}

#[test]
fn a_check_counts_the_stacks() {
    for project in Project::both() {
        let too_much = ["error[tile-memory]", "with its stacks"];
        assert_eq!(project.run(&beside(400_000, &["OneStack"]), &["--check"]).ok().stderr, "");
        project.run(&beside(600_000, &["OneStack"]), &["--check"]).tells(1, &too_much);
        project.run(&beside(600_000, &["Recursion"]), &["--check"]).tells(1, &too_much);
        let six = beside(400_000, &["SixStacks"]);
        project.run(&six, &["--check"]).tells(1, &too_much);
        project
            .run(&six, &["--check", "--allow", "tile-memory"])
            .tells(0, &["warning[tile-memory]"]);
    }
}
