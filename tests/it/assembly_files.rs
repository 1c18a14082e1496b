//! `.S` files: the chip's vertex state, building them, and comparing them with their C++ twins.

use serde_json::{Value, json};

use crate::cpp::{Project, execute, line_of, source};

fn program(define: &[&str], tensors: Value, step: Value) -> Value {
    json!({"target": {"tiles": 2}, "tensors": tensors, "steps": [step],
           "codelets": [{"file": source("external.S"), "define": define}, source("external.cpp")]})
}

fn doubling(vertex: &str, dtype: &str) -> Value {
    let tensors = json!({"x": {"dtype": dtype, "shape": [3], "values": [1, 2, 3]},
                         "out": {"dtype": dtype, "shape": [3], "values": 0}});
    program(&[], tensors, execute(vertex, json!({"in": "x", "out": "out"})))
}

#[test]
fn assembly_reads_every_layout_of_the_chips_state() {
    let x: Vec<_> = (100..700).collect();
    let tensors = json!({"x": {"dtype": "u32", "shape": [600], "values": x, "regions": [[0, 0, 600]]},
                         "out": {"dtype": "u32", "shape": [20]}});
    // More than 255 rows, whose count is split between two words.
    let mut list = vec!["x[60:62]".to_owned(), "x[70:77]".to_owned()];
    list.extend((0..257).map(|row| format!("x[{}:{}]", 2 * row, 2 * row + row % 2)));
    let fields = json!({"byte": 200, "out": "out", "narrow": 60000, "scaled": "x[5:9]",
        "single": "x[10]", "span": "x[20:23]", "wide": (7_u64 << 32) + 8, "shortSpan": "x[30:34]",
        "rows": ["x[0:2]", "x[40:45]", "x[0:0]"], "singles": ["x[50]", "x[51]"],
        "state": [11, 12, 13, 14, 15, 16], "list": list});
    let program = program(&[], tensors, execute("my_ns::Layouts", fields));
    for project in Project::both() {
        let expected =
            [200, 60000, 106, 110, 121, 3, 8, 7, 4, 131, 3, 5, 141, 151, 6, 12, 1, 3, 7, 171];
        assert_eq!(project.out::<u32>(&program, &[]), expected, "{}", project.compiler);
    }
}

#[test]
fn a_vertex_is_refused_only_if_it_has_nothing_that_can_run() {
    let Some(project) = Project::new() else { return };
    let tensors = json!({"out": {"dtype": "f32", "shape": [1]}});
    let calling = |define| program(define, tensors.clone(), execute("my_ns::CallsOut", json!({})));
    project
        .run(&calling(&[]), &[])
        .tells(0, &["its C++ body runs here", "__runCodelet_my___ns__CallsOut"]);
    project
        .run(&calling(&["CALLS_OUT"]), &[])
        .tells(2, &[&line_of("external.S", "__st16f"), "`__st16f`"]);
    let symbol = "`.globl __runCodelet_my___ns__Double___half_false`";
    project
        .run(&doubling("my_ns::Double<half,false>", "f16"), &[])
        .tells(2, &["no C++ body", symbol]);

    let mut other = doubling("my_ns::Double<float,false>", "f32");
    other["codelets"][0]["define"] = json!(["CALLS_OUT"]);
    assert_eq!(project.out::<f32>(&other, &[]), [2.0, 4.0, 6.0]);
}

#[test]
fn a_changed_header_is_seen_and_errors_name_their_macros() {
    for project in Project::both() {
        project.write("a.S", "\u{feff}#include \"m.inc\"\r\n\r\nSET VALUE\r\n");
        let header =
            |register| format!("#define R {register}\n.macro SET k\n  setzi $R, \\k\n.endm\n");
        project.write("m.inc", header("m0"));
        project.tilesim(&["codelets", "a.S", "-DVALUE=1"]).ok();
        let place = ["m.inc:3: ", "in macro `SET`, used at a.S:3"];
        project
            .tilesim(&["codelets", "a.S", "-DVALUE=-1"])
            .tells(2, &place)
            .tells(2, &["-1 does not fit"]);
        project.write("m.inc", header("m99"));
        project.tilesim(&["codelets", "a.S", "-DVALUE=1"]).tells(2, &["setzi $m99, 1"]);
        project.write("m.inc", "#error stop");
        project.tilesim(&["codelets", "a.S"]).tells(2, &["a.S cannot be preprocessed", "m.inc:1"]);
    }
}

#[test]
fn compare_shows_where_assembly_and_twin_differ() {
    let Some(project) = Project::new() else { return };
    let compare = |flags: &[&str]| project.tilesim(&[&["compare", "program.json"], flags].concat());
    project.write("x.csv", "5,6,7");
    project.write("program.json", doubling("my_ns::Double<float,false>", "f32"));
    let agreed = compare(&["-DWITH_TWINS", "--input", "x=x.csv"]).ok();
    assert_eq!((agreed.stdout.lines().count(), &*agreed.stderr), (2, ""));
    compare(&[]).tells(2, &["has no C++ twin"]);

    project.write("program.json", doubling("my_ns::Double<float,true>", "f32"));
    let differed = compare(&["-DWITH_TWINS", "--input", "x=x.csv"]).tells(1, &[]).stdout;
    assert!(differed.contains("out[2]") && differed.contains("against 14"), "{differed}");
    compare(&["-DWITH_TWINS", "--atol", "6"]).ok();
    let first_two = compare(&["-DWITH_TWINS", "--tensor", "out[:2]", "--json"]).ok().json();
    assert_eq!(first_two.as_object().unwrap().keys().collect::<Vec<_>>(), ["out[:2]"]);

    let mut inline = doubling("Inline", "f32");
    inline["codelets"] = json!([source("external.cpp")]);
    project.write("program.json", inline);
    let differed = compare(&[]).tells(1, &[]).stdout;
    assert!(differed.contains("out[2]") && !differed.contains("out[1]"), "{differed}");

    project.write("program.json", json!({"codelets": [source("shapes.cpp")]}));
    compare(&[]).tells(2, &["no vertex has both assembly and a C++ twin"]);
}
