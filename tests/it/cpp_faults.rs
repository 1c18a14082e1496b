//! C++ codelets that would go wrong on a chip, and their corrected twins.

use serde_json::{Value, json};

use crate::cpp::{Project, execute, line_of, program};

/// Runs one of the twins on tiles 1 and 2.
fn twin(name: &str, faulty: bool) -> Value {
    let dtype = if name == "Halves" { "f16" } else { "f32" };
    let values: Vec<_> = (0..24).map(|at| at % 12 + 1).collect();
    let regions = json!([[1, 0, 12], [2, 12, 24]]);
    let tensors = json!({"x": {"dtype": dtype, "shape": [24], "regions": regions, "values": values},
                         "out": {"dtype": dtype, "shape": [24], "regions": regions}});
    let vertex = json!({"vertex": format!("{name}<{faulty}>"), "on": "out", "fields": {"in": "x", "out": "out"}});
    program("faults.cpp", tensors, json!([{"op": "execute", "vertices": [vertex]}]))
}

#[track_caller]
fn assert_twins(
    project: &Project,
    (name, code, detail): (&str, &str, &str),
    options: &[&str],
    adjust: fn(&mut Value),
) {
    let [mut faulty, mut sound] = [true, false].map(|faulty| twin(name, faulty));
    adjust(&mut faulty);
    adjust(&mut sound);
    // `compute` has returned by the time that it is known to have failed.
    let line = match name {
        "Fail" => String::new(),
        _ => line_of("faults.cpp", &format!("// {name} {code}")),
    };
    let place = format!("vertex {name}<true>, tile 1, worker");
    let ran =
        project.run(&faulty, options).tells(1, &[&format!("error[{code}]"), &place, detail, &line]);
    assert_eq!(ran.stderr.matches("error[").count(), 1, "{}", ran.stderr);
    assert!(!project.path("out.npy").exists());
    assert_eq!(project.run(&sound, options).ok().stderr, "");
}

#[test]
fn the_check_finds_each_fault_at_its_line() {
    for project in Project::both() {
        for case in [
            ("Race", "race", "worker 0 stores 0.0 and worker 1 stores 1.0"),
            ("CopyRace", "race", "`out[11]`"),
            ("GlobalRace", "race", "a global"),
            ("Halves", "subword-race", "`out[0]` and `out[1]`"),
            ("Accumulate", "uninitialised", "found 24 times"),
            ("Overrun", "out-of-bounds", "a write at index 12 is outside field `out`"),
            ("Whole", "out-of-bounds", "a write at index 12 is outside field `out`"),
            ("Underrun", "out-of-bounds", "a read at index -1 is outside field `in`"),
            ("Wrapped", "out-of-bounds", "a read at index -1 is outside field `in`"),
            ("Rows", "out-of-bounds", "a read at index 1 is outside field `in`"),
            ("PairStore", "misaligned", "`out[9]` needs 8-byte alignment"),
            ("NoBarrier", "race", "one worker reads `out[0]` while another changes it"),
            ("Maximum", "race", "one worker reads a global variable"),
            ("Partial", "uninitialised", "`out[0]` is read through output `out`"),
            ("Block", "uninitialised", "from `out[4]` to `out[23]`\n   = note: found 16 times"),
            ("Sweep", "out-of-bounds", "from `in[12]` to `in[511]`\n   = note: found 1000 times"),
            ("Wild", "out-of-bounds", "far outside the vertex's fields"),
            ("Pairs", "misaligned", "`x[1]` needs 8-byte alignment"),
        ] {
            assert_twins(&project, case, &["--check"], |_| {});
        }
    }
}

#[test]
fn a_crash_is_reported_and_leaves_no_output() {
    let Some(project) = Project::new() else { return };
    for case in [
        ("Null", "crash", "segmentation fault"),
        ("Abort", "crash", "aborted"),
        ("Assert", "crash", "the assertion `in.size() == 12 + Faulty` failed"),
        ("Divide", "crash", "division by zero"),
        ("Deep", "crash", "overflowed its stack"),
        ("Fail", "crash", "returned false"),
    ] {
        assert_twins(&project, case, &[], |_| {});
    }
}

#[test]
fn an_endless_loop_times_out() {
    let Some(project) = Project::new() else { return };
    for name in ["Endless", "Stuck"] {
        assert_twins(&project, (name, "timeout", "still running"), &["--timeout", "1"], |_| {});
    }
}

#[test]
fn an_overflow_stops_the_program_when_the_mode_says_so() {
    let Some(project) = Project::new() else { return };
    for name in ["Overflow", "WideOverflow"] {
        assert_twins(&project, (name, "float-trap", "an overflow"), &[], |program| {
            program["oflo"] = true.into()
        });
    }
}

#[test]
fn overlap_and_tile_memory_apply_to_cpp_vertices() {
    let Some(project) = Project::new() else { return };
    let run = |size: usize, outs: [&str; 2]| {
        let vertices = outs.map(
            |out| json!({"vertex": "Fail<false>", "tile": 0, "fields": {"in": "x", "out": out}}),
        );
        let tensors =
            json!({"x": {"dtype": "f32", "shape": [size]}, "out": {"dtype": "f32", "shape": [4]}});
        project.run(
            &program("faults.cpp", tensors, json!([{"op": "execute", "vertices": vertices}])),
            &[],
        )
    };
    run(8, ["out[0:3]", "out[2:4]"]).tells(1, &["error[overlap]", "out[2]"]);
    run(200_000, ["out[0:2]", "out[2:4]"]).tells(1, &["error[tile-memory]"]);
    run(8, ["out[0:2]", "out[2:4]"]).ok();
}

#[test]
fn workers_that_wait_make_progress_and_their_writes_are_ordered() {
    let tensors = json!({"out": {"dtype": "u32", "shape": [1], "values": [0]},
                         "done": {"dtype": "u32", "shape": [6], "values": [0, 0, 0, 0, 0, 0]}});
    let with = |name| {
        program(
            "workers.cpp",
            tensors.clone(),
            json!([execute(name, json!({"digits": "out", "done": "done"}))]),
        )
    };
    let passes: String =
        (0..6).rev().map(|worker| format!("[tile 0 worker {worker}] passed\n")).collect();
    let turn = |mine: u32, at: u32| json!({"vertex": "Turn", "tile": 1, "fields": {"out": format!("out[{at}:{}]", at + 1), "mine": mine}});
    let turns = json!([{"op": "execute", "vertices": [turn(2, 0), turn(0, 1), turn(1, 2)]}]);
    let turns = program("workers.cpp", json!({"out": {"dtype": "u32", "shape": [3]}}), turns);

    for project in Project::both() {
        for options in [&["--timeout", "20"][..], &["--timeout", "20", "--check"]] {
            assert_eq!(project.run(&with("Relay"), options).ok().stdout, passes);
            assert_eq!(project.out::<u32>(&with("Relay"), options), [543210]);
            assert_eq!(project.out::<u32>(&turns, options), [12, 10, 11]);
        }
        project.run(&with("InputFlag"), &["--check"]).tells(0, &["writes to its input `done`"]);
        project
            .run(&with("LateWait"), &["--check"])
            .tells(1, &["error[race]", &line_of("workers.cpp", "// race")]);
    }
}

#[test]
fn barriers_and_every_atomic_builtin_are_clean() {
    let tensors = json!({"out": {"dtype": "u32", "shape": [12], "values": 0}});
    let with = |name: &str| {
        program("workers.cpp", tensors.clone(), json!([execute(name, json!({"out": "out"}))]))
    };
    for project in Project::both() {
        for options in [&[][..], &["--check"]] {
            for barrier in ["Flags", "Counter", "Fences"] {
                let out = project.out::<u32>(&with(&format!("Rotate<{barrier}>")), options);
                assert_eq!(out[..6], [3, 4, 5, 0, 1, 2], "{barrier}");
            }
            let expected = [18, 18u32.wrapping_neg(), 63, 63, 0, 0, 6, 6, 12, 6, 6, 6];
            assert_eq!(project.out::<u32>(&with("Atomics"), options), expected);
        }
    }
}

#[test]
fn a_checked_run_goes_on_and_strays_harm_nothing() {
    let regions = json!([[0, 0, 4], [1, 4, 8]]);
    let tensors = json!({"x": {"dtype": "f32", "shape": [8], "regions": regions, "values": [1, 2, 3, 4, 5, 6, 7, 8]},
                         "out": {"dtype": "f32", "shape": [8], "regions": regions}});
    let step = |name| json!({"op": "execute", "vertices": [{"vertex": name, "on": "out", "fields": {"in": "x", "out": "out"}}]});
    let steps = json!([step("Overrun<true>"), step("Neighbours"), step("Race<true>")]);
    for project in Project::both() {
        let ran = project.run(&program("faults.cpp", tensors.clone(), steps.clone()), &["--check"]);
        assert_eq!(ran.stdout, "[tile 0 worker 0] 0 1 4 0\n[tile 1 worker 0] 0 5 8 0\n");
        ran.tells(
            1,
            &["a write at index 4", "a read at index -1", "a read at index 4", "error[race]"],
        );
    }
}

#[test]
fn each_tile_has_its_own_rand() {
    let Some(project) = Project::new() else { return };
    let regions = json!([[0, 0, 2], [1, 2, 4], [2, 4, 6]]);
    let tensors = json!({"out": {"dtype": "i32", "shape": [6], "regions": regions}});
    let step = json!({"op": "execute", "vertices": [{"vertex": "Noise", "on": "out", "fields": {"out": "out"}}]});
    let draws = |count: u32, threads| {
        let steps = json!([{"op": "repeat", "count": count, "steps": [step]}]);
        project.out::<i32>(&program("workers.cpp", tensors.clone(), steps), &["--threads", threads])
    };
    let (first, second) = (draws(1, "1"), draws(2, "1"));
    assert!(first[0] != second[0] && first[1] != second[1]);
    assert_eq!(second, second[..2].repeat(3));
    assert_eq!(second, draws(2, "2"));
}
