//! The interpreter of tile assembly: launching, what lasts, counted cycles and the trace.

use serde_json::{Value, json};

use crate::command::repository;
use crate::cpp::{Project, execute, line_of, program, source};

pub fn tensor(dtype: &str, len: usize, values: Value) -> Value {
    json!({"dtype": dtype, "shape": [len], "tile": 0, "values": values})
}

pub fn vertex(name: &str, faulty: u32) -> Value {
    execute(name, json!({"in": "in", "out": "out", "faulty": faulty}))
}

/// A program of the vertices in `assembly.cpp`.
pub fn assembly_program(input: Value, out: Value, steps: Value) -> Value {
    let mut program = program("assembly.cpp", json!({"in": input, "out": out}), steps);
    program["codelets"] = json!([source("assembly.cpp"), source("assembly.S")]);
    program
}

fn words(len: usize, steps: Value) -> Value {
    assembly_program(tensor("u32", 4, json!([1, 2, 3, 4])), tensor("u32", len, json!(0)), steps)
}

#[test]
fn the_example_agrees_with_its_formula_for_any_count() {
    let Some(project) = Project::new() else { return };
    // Few passes end inside the loop's first, and many go through its fast form.
    for pairs in [1, 2, 5, 300] {
        let len = 12 * pairs;
        let x: Vec<f32> = (0..2 * len).map(|i| (i % 97) as f32).collect();
        let y = json!({"dtype": "f32", "shape": [2, len], "blocks": [2, 1], "values": 3});
        let fields = json!({"x": "x", "y": "out", "a": 0.5, "pairs": pairs});
        let program = json!({
            "codelets": [repository("examples/axpy.cpp"), repository("examples/axpy.S")],
            "tensors": {"out": y, "x": {"dtype": "f32", "shape": [2, len], "like": "out", "values": x}},
            "steps": [{"op": "execute", "vertices": [{"vertex": "Axpy", "on": "out", "fields": fields}]}]});
        let expected: Vec<f32> = x.iter().map(|x| 0.5 * x + 3.0).collect();
        for options in [&["--threads", "2"][..], &["--check"]] {
            assert_eq!(project.out::<f32>(&program, options), expected, "{pairs} {options:?}");
        }
    }
}

#[test]
fn run_takes_the_lowest_idle_worker_and_waits_for_one() {
    let Some(project) = Project::new() else { return };
    for options in [&[][..], &["--check"]] {
        let out = project.out::<u32>(&words(8, json!([vertex("Queue", 0)])), options);
        assert_eq!(out, [0, 1, 2, 3, 4, 5, 0, 1]);
    }
}

#[test]
fn variables_last_on_a_tile_and_state_in_its_vertex() {
    let Some(project) = Project::new() else { return };
    let on = |tile: u32, out: &str| json!({"vertex": "Count", "tile": tile, "fields": {"in": "in", "out": out, "faulty": 1}});
    let both = json!({"op": "execute", "vertices": [on(0, "out[0:2]"), on(1, "out[2:4]")]});
    let last = json!({"op": "execute", "vertices": [on(0, "out[4:6]")]});
    let steps = json!([{"op": "repeat", "count": 3, "steps": [both]}, last]);
    for options in [&["--threads", "1"][..], &["--threads", "2", "--check"]] {
        assert_eq!(
            project.out::<u32>(&words(6, steps.clone()), options),
            [103, 31, 103, 31, 104, 11]
        );
    }
}

#[test]
fn a_supervisors_mode_lasts_until_the_program_sets_its_own() {
    let Some(project) = Project::new() else { return };
    let reset = json!({"op": "set_mode", "esr": false});
    let get = |index| vertex("GetMode", index);
    let steps = json!([get(0), vertex("SetMode", 0), get(1), reset, get(2)]);
    assert_eq!(project.out::<u32>(&words(3, steps), &[]), [0, 1 << 19, 0]);
}

#[test]
fn cycles_follow_the_rules() {
    let Some(project) = Project::new() else { return };
    // Five turns, three passes of six, and three more.
    let floats = |len| tensor("f32", len, json!(256));
    let slow = assembly_program(floats(1), floats(2), json!([vertex("Slow", 3)]));
    let root = format!("90          3  {}", line_of("assembly.S", "the root"));
    for options in [&["--cycles"][..], &["--cycles", "--check"]] {
        let ran = project.run(&slow, options);
        let stderr =
            ran.ok().stderr.replace(&format!("{}/", source("").display()).replace("//", "/"), "");
        assert!(stderr.contains(" 156          1  Slow") && stderr.contains(&root), "{stderr}");
    }
    let out = project.out::<f32>(&slow, &["--report", "page.html"]);
    let page = project.read("page.html");
    assert!(page.contains("<code>Slow</code></td><td>1</td><td>156</td>"), "{page}");
    assert_eq!((out[0], out[1].to_bits()), (2.0, 6 * (5 + 18)));

    // The branch waits for `$m2` until cycle 7, and `runall` issues in 8. The workers start from 14
    // on, and the last ends at 19 + 6 * 17. Six cycles later comes a load, whose store waits for six
    // more, and then the return.
    let launch = project.run(&words(7, json!([vertex("Launch", 0)])), &["--cycles"]).ok().stderr;
    assert!(launch.contains(" 135          1  Launch"), "{launch}");

    let inline = words(12, json!([vertex("InlineInPlace", 0)]));
    let stderr = project.run(&inline, &["--cycles", "--check"]).ok().stderr;
    assert!(stderr.contains("at least 42          1  InlineInPlace"), "{stderr}");
}

#[test]
fn a_trace_shows_one_contexts_instructions_and_what_they_change() {
    let Some(project) = Project::new() else { return };
    let program = words(7, json!([vertex("Launch", 0)]));
    let trace = |who| project.run(&program, &["--trace", who]).ok().stdout;
    let (worker, supervisor) = (trace("0:2"), trace("0:supervisor"));
    assert_eq!((worker.lines().count(), supervisor.lines().count()), (18, 10), "{worker}");
    assert!(worker.lines().all(|line| line.starts_with("[tile 0 worker 2] ")), "{worker}");
    let fourth = worker.lines().nth(3).unwrap();
    assert!(
        fourth.contains("    32 ") && fourth.ends_with("add $m4, $m3, 1  -> $m4 = 0x00000003"),
        "{fourth}"
    );
    assert!(supervisor.contains(&line_of("assembly.S", "collects")), "{supervisor}");
    assert_eq!(trace("0").lines().count(), 10 + 7 + 5 * 18);
    assert_eq!(trace("1"), "");
    project.run(&program, &["--debug"]).tells(2, &["to follow assembly, use --trace"]);
    project.run(&program, &["--trace", "4"]).tells(2, &["trace", "tile 4"]);
    project.run(&program, &["--trace", "0:6"]).tells(2, &["from 0 to 5"]);
}

#[test]
fn inline_assembly_reaches_whatever_cpp_points_to() {
    for project in Project::both() {
        for options in [&[][..], &["--check"]] {
            let out = project.out::<u32>(&words(4, json!([vertex("InlinePointers", 0)])), options);
            assert_eq!(out, [20 + 40 + 2, 3 * 6, 7, 9], "{} {options:?}", project.compiler);
        }
    }
}
