//! Arithmetic faults of C++ codelets, which x86 and Arm find in different ways, and the results that
//! the manual says depend on the host.

use serde_json::{Value, json};

use crate::cpp::{Project, execute, line_of, program};

const IS_ARM: bool = cfg!(target_arch = "aarch64");

fn on(vertex: &str, dtype: &str, [a, b]: [Value; 2], switches: &[&str]) -> Value {
    let tensors = json!({"out": {"dtype": dtype, "shape": [16], "tile": 0, "values": 0}});
    let step = execute(vertex, json!({"a": a, "b": b, "out": "out"}));
    let mut program = program("traps.cpp", tensors, json!([step]));
    for &switch in switches {
        program[switch] = true.into();
    }
    program
}

/// The switch only spares the tests a second build.
fn on_integers(vertex: &str, a: i32, b: i32) -> Value {
    on(vertex, "i32", [a.into(), b.into()], &["inv"])
}

fn on_floats(vertex: &str, a: f32, b: f32, switches: &[&str]) -> Value {
    on(vertex, "f32", [a.into(), b.into()], switches)
}

fn line(vertex: &str) -> String {
    let marker = if vertex == "Loop" { "// Loop".to_owned() } else { format!("CASE({vertex},") };
    line_of("traps.cpp", &marker)
}

#[test]
fn a_division_that_has_no_result_is_a_crash_at_its_line() {
    for project in Project::both() {
        for (vertex, a, b) in [
            ("Quotient", 1, 0),
            ("Quotient", i32::MIN, -1),
            ("Remainder", 1, 0),
            ("Remainder", i32::MIN, -1),
            ("Unsigned", 1, 0),
            ("Long", 1, 0),
            ("Lane", 1, 0),
        ] {
            let words = ["error[crash]: an integer division by zero", &line(vertex)];
            project.run(&on_integers(vertex, a, b), &[]).tells(1, &words);
        }
        for (vertex, a, b, result) in [
            ("Quotient", i32::MAX, -1, -i32::MAX),
            ("Guarded", 1, 0, 7),
            ("Guarded", i32::MIN, -1, 7),
            ("Wraps", i32::MIN, 2, i32::MAX - 3),
        ] {
            assert_eq!(project.out::<i32>(&on_integers(vertex, a, b), &[])[0], result, "{vertex}");
        }
    }
}

#[test]
fn an_exception_stops_at_its_line_if_its_own_switch_is_on() {
    const SWITCHES: [&str; 3] = ["inv", "div0", "oflo"];
    for project in Project::both() {
        for (vertex, a, b, switch) in [
            ("Sum", 3e38, 3e38, "oflo"),
            ("Product", 1e30, 1e30, "oflo"),
            ("Ratio", 1.0, 0.0, "div0"),
            ("Ratio", 0.0, 0.0, "inv"),
            ("Root", -1.0, 0.0, "inv"),
            ("Exponential", 100.0, 0.0, "oflo"),
            ("Logarithm", 0.0, 0.0, "div0"),
            ("Narrowed", 1e30, 1e30, "oflo"),
            ("Whole", 1e10, 0.0, "inv"),
            ("Loop", 3e37, 0.0, "oflo"),
        ] {
            let words = ["error[float-trap]", &format!("`{switch}`"), &line(vertex)];
            project.run(&on_floats(vertex, a, b, &[switch]), &[]).tells(1, &words);
            let others: Vec<_> = SWITCHES.into_iter().filter(|other| *other != switch).collect();
            project.run(&on_floats(vertex, a, b, &others), &[]).ok();
        }
        assert_eq!(
            project.out::<f32>(&on_floats("GuardedRatio", 1.0, 0.0, &SWITCHES), &[])[0],
            7.0
        );
        for (bits, sum) in [(4, 3000.0), (3, 0.0)] {
            let mut far = on_floats("Far", 1.0, 2.0, &SWITCHES);
            far["steps"][0]["vertices"][0]["fields"]["bits"] = bits.into();
            assert_eq!(project.out::<f32>(&far, &[])[0], sum);
        }
    }
}

#[test]
fn a_switch_that_the_codelet_turns_on_stops_it_too() {
    let Some(project) = Project::new() else { return };
    let words = ["error[float-trap]", "`oflo`", "vertex SwitchesOn, tile 0"];
    project.run(&on_floats("SwitchesOn", 1e30, 1e30, &[]), &[]).tells(1, &words);
    project.run(&on_floats("SwitchesOn", 1e3, 1e3, &[]), &[]).ok();
}

#[test]
fn hosts_differ_as_the_manual_says() {
    let Some(project) = Project::new() else { return };
    let bits = |vertex, a, b| project.out::<f32>(&on_floats(vertex, a, b, &[]), &[])[0].to_bits();
    assert_eq!(bits("Ratio", 0.0, 0.0), if IS_ARM { 0x7fc0_0000 } else { 0xffc0_0000 });
    let whole = if IS_ARM { i32::MAX } else { i32::MIN };
    assert_eq!(bits("Whole", 1e10, 0.0), (whole as f32).to_bits());

    // The exact product is less than the least normal number, by one part in 2^46.
    let (above, below) = (f32::MIN_POSITIVE.next_up(), 1.0 - f32::EPSILON);
    let rounded = if IS_ARM { 0.0 } else { f32::MIN_POSITIVE };
    assert_eq!(bits("Product", above, below), rounded.to_bits());
    // Any other subnormal, as a result or as an operand, is a zero of its sign on both.
    assert_eq!(bits("Product", -f32::MIN_POSITIVE, 0.5), (-0f32).to_bits());
    assert_eq!(bits("Product", f32::MIN_POSITIVE / 2.0, 1e30), 0);
}
