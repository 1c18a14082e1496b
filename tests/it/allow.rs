//! Findings that the user makes warnings, and what is left to see after an error.

use serde_json::{Value, json};
use tilesim::{Code, Engine, Graph, Options, Severity, Target};

use crate::command::Folder;
use crate::cpp::{Project, execute, program};

/// Runs these vertices of `faults.cpp` one after another.
fn steps(vertices: &[&str]) -> Value {
    let tensors = json!({"x": {"dtype": "f32", "shape": [12], "tile": 0, "values": 1},
                         "out": {"dtype": "f32", "shape": [12], "tile": 0}});
    let step = |vertex: &&str| execute(vertex, json!({"in": "x", "out": "out"}));
    program("faults.cpp", tensors, vertices.iter().map(step).collect())
}

#[test]
fn an_allowance_covers_its_code_and_its_vertex_only() {
    let Some(project) = Project::new() else { return };
    let program = steps(&["Overrun<true>", "Underrun<true>", "Sweep<true>"]);
    for (allowed, errors) in [
        (&["race"][..], 3),
        (&["over-read"], 1),
        (&["over-read:Sweep"], 2),
        (&["over-read:Overrun"], 3),
        (&["over-read", "out-of-bounds:Overrun< true >"], 0),
        (&["out-of-bounds"], 0),
    ] {
        let mut options = vec!["--check"];
        options.extend(allowed.iter().flat_map(|allowance| ["--allow", allowance]));
        let ran = project.run(&program, &options);
        let counts = ["error[", "warning["].map(|start| ran.stderr.matches(start).count());
        assert_eq!((ran.status, counts), (errors.min(1) as i32, [errors, 3 - errors]), "{ran:?}");
        assert_eq!(project.path("out.npy").exists(), errors == 0);
    }
}

#[test]
fn the_program_key_allows_too_and_an_over_read_gives_zeros() {
    let Some(project) = Project::new() else { return };
    let mut program = steps(&["Sweep<true>"]);
    program["allow"] = json!(["over-read"]);
    assert_eq!(project.out::<f32>(&program, &["--check"]), [12.0; 12]);
}

#[test]
fn an_unknown_code_or_vertex_is_refused() {
    let folder = Folder::new();
    let tensors = json!({"x": {"dtype": "f32", "shape": [4], "values": 1}});
    let steps = json!([{"op": "add", "a": "x", "b": "x", "out": "x"}]);
    folder.write("plain.json", json!({"tensors": tensors, "steps": steps}));
    folder.write("key.json", json!({"allow": ["race", "crash"]}));
    folder.run("run plain.json --allow over_read").tells(2, &["`over_read` is no", "over-read"]);
    folder.run("run plain.json --allow race:").tells(2, &["name a vertex"]);
    folder.run("run plain.json --allow race:Blur").tells(2, &["no vertex `Blur`; it has `"]);
    folder.run("run key.json").tells(2, &["allow[1]", "`crash` is no finding that a check can"]);
}

#[test]
fn an_allowed_finding_keeps_its_code() -> tilesim::Result<()> {
    let mut graph = Graph::new(Target::default());
    let x = graph.tensor("x", tilesim::DType::F32, &[4])?;
    let options = Options::default().check(true).allow("uninitialised".parse()?);
    let mut engine = Engine::with_options(graph, options)?;
    assert_eq!(engine.read(&x)?.len(), 4);
    let [finding] = engine.findings() else { panic!("{:?}", engine.findings()) };
    assert_eq!((finding.code, finding.code.severity()), (Code::Uninitialised, Severity::Error));
    assert!(!finding.is_error() && finding.to_string().starts_with("warning[uninitialised]"));
    Ok(())
}

#[test]
fn a_dump_shows_what_an_error_left() {
    let Some(project) = Project::new() else { return };
    let program = steps(&["Race<false>", "Abort<true>"]);
    let ran = project.run(&program, &["--dump", "out[0:2]", "--format", "hex"]);
    assert_eq!(ran.tells(1, &["error[crash]"]).stdout, "40e00000 40e00000\n");
    assert!(!project.path("out.npy").exists());
}
