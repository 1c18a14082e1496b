//! C++ codelets: the ways vertices are declared, and what lasts on a tile.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tilesim::{Array, CodeletFile, Codelets, ComputeSet, Element, Engine, Graph, Mapping};
use tilesim::{Chip, Target};

use crate::command::{Folder, Ran, repository};
use crate::support;

/// A scratch folder in which the command runs with one compiler.
pub struct Project {
    folder: Folder,
    pub compiler: &'static str,
}

pub fn source(name: &str) -> PathBuf {
    repository(&format!("tests/cpp/{name}")).into()
}

/// `name:line` of the first line of a test codelet that has `marker`.
pub fn line_of(name: &str, marker: &str) -> String {
    let text = std::fs::read_to_string(source(name)).unwrap();
    let line = text.lines().position(|line| line.contains(marker));
    format!("{name}:{}", line.unwrap_or_else(|| panic!("{name} has no `{marker}`")) + 1)
}

/// A program of one file on a few tiles.
pub fn program(file: &str, tensors: Value, steps: Value) -> Value {
    json!({"format": 1, "target": {"name": "gc200", "tiles": 4}, "codelets": [source(file)],
           "tensors": tensors, "steps": steps})
}

/// A compute set of one vertex on tile 0.
pub fn execute(vertex: &str, fields: Value) -> Value {
    json!({"op": "execute", "vertices": [{"vertex": vertex, "tile": 0, "fields": fields}]})
}

impl std::ops::Deref for Project {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.folder
    }
}

impl Project {
    fn with_any(compilers: &[&'static str]) -> Option<Self> {
        let found =
            compilers.iter().find(|name| Command::new(name).arg("--version").output().is_ok());
        if found.is_none() {
            support::missing(compilers[0]);
        }
        Some(Self { compiler: found?, folder: Folder::new() })
    }

    pub fn new() -> Option<Self> {
        Self::with_any(&["g++", "clang++"])
    }

    /// One for g++ and one for clang++.
    pub fn both() -> impl Iterator<Item = Self> {
        [&["g++"][..], &["clang++", "clang++-16"]].into_iter().filter_map(Self::with_any)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.folder.command(arguments);
        command.env("CXX", self.compiler).env("TILESIM_CACHE", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    pub fn tilesim(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs a program, and writes its tensor `out`.
    pub fn run(&self, program: &Value, options: &[&str]) -> Ran {
        self.write("program.json", program);
        let _ = std::fs::remove_file(self.path("out.npy"));
        self.tilesim(&[&["run", "program.json", "--output", "out=out.npy"], options].concat())
    }

    /// The tensor `out` of a program that must succeed.
    #[track_caller]
    pub fn out<T: Element>(&self, program: &Value, options: &[&str]) -> Vec<T> {
        self.run(program, options).ok();
        Array::load(self.path("out.npy")).unwrap().values().unwrap().to_vec()
    }
}

#[test]
fn both_compilers_list_the_same_vertices_and_fields() {
    for project in Project::both() {
        let listed = project.tilesim(&["codelets", source("shapes.cpp").to_str().unwrap()]).ok();
        let listed = listed.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        for expected in [
            "Scale (Vertex) in Input<Vector<float>> out Output<Vector<float>> by float",
            "outer::inner::Apply<half,outer::inner::Op::Add,2> (Vertex) a Input<half> b Input<half> out Output<half> bias short",
            "outer::inner::Apply<unsigned int,outer::inner::Op::Subtract,3> (Vertex)",
            "outer::inner::Apply<bool,outer::inner::Op::Add,0> (SupervisorVertex, external)",
            "rows Vector<Input<Vector<int>>> ragged Vector<Input<Vector<int>>> sums Vector<InOut<int>> weights Vector<unsigned char>",
            "never_touched Vector<InOut<Vector<char>>>",
            "Speak (MultiVertex)",
        ] {
            assert!(listed.contains(expected), "{}: no `{expected}` in {listed}", project.compiler);
        }
        assert!(!listed.contains("Operands"));
    }
}

#[test]
fn a_skeleton_runs_and_passes_the_check() {
    let Some(project) = Project::new() else { return };
    let file = source("shapes.cpp");
    for vertex in ["Scale", "Lists", "outer::inner::Apply<half, Op::Add, 2u>"] {
        let skeleton =
            project.tilesim(&["codelets", file.to_str().unwrap(), "--skeleton", vertex]).ok();
        project.write("start.json", skeleton.stdout);
        assert_eq!(project.tilesim(&["run", "start.json", "--check"]).ok().stderr, "");
    }
}

#[test]
fn fields_are_used_in_place_or_copied_whatever_the_mapping() {
    let Some(project) = Project::new() else { return };
    let values: Vec<_> = (0..9).collect();
    // Tile 0 holds two pieces of `out`, and `x` is mostly on other tiles than its readers.
    let tensors = json!({"x": {"dtype": "f32", "shape": [9], "values": values, "regions": [[1, 0, 9]]},
                         "out": {"dtype": "f32", "shape": [9], "regions": [[0, 0, 1], [1, 1, 4], [0, 4, 6], [2, 6, 9]]}});
    let scale = json!({"op": "execute", "vertices": [{"vertex": "Scale", "on": "out", "fields": {"in": "x", "out": "out", "by": 2}}]});
    let steps = json!([{"op": "repeat", "count": 3, "steps": [scale, {"op": "copy", "from": "out", "to": "x"}]}]);
    let expected: Vec<_> = (0..9).map(|x| 8.0 * x as f32).collect();
    for options in [&["--threads", "1"][..], &["--threads", "3"], &["--check"]] {
        assert_eq!(
            project.out::<f32>(&program("shapes.cpp", tensors.clone(), steps.clone()), options),
            expected
        );
    }
}

#[test]
fn lists_and_private_templates_run() {
    let Some(project) = Project::new() else { return };
    let tensors = json!({"m": {"dtype": "i32", "shape": [2, 3], "values": [1, 2, 3, 4, 5, 6]},
                         "out": {"dtype": "i32", "shape": [2], "values": [100, 200]},
                         "v": {"dtype": "i32", "shape": [5], "values": [0, 0, 0, 0, 0]}});
    let fields =
        json!({"rows": "m", "ragged": ["v[0:1]", "v[1:5]"], "sums": "out", "weights": [1, 2]});
    assert_eq!(
        project.out::<i32>(
            &program("shapes.cpp", tensors, json!([execute("Lists", fields)])),
            &["--check"]
        ),
        [107, 234]
    );

    let tensors = json!({"v": {"dtype": "u32", "shape": [2], "values": [9, 4]}, "out": {"dtype": "u32", "shape": [1]}});
    let fields = json!({"a": "v[0:1]", "b": "v[1:2]", "out": "out", "bias": -1});
    let apply = execute("outer::inner::Apply<unsigned, outer::inner::Op::Subtract, 3>", fields);
    assert_eq!(project.out::<u32>(&program("shapes.cpp", tensors, json!([apply])), &[]), [14]);
}

#[test]
fn state_is_per_vertex_and_globals_are_per_tile() {
    let Some(project) = Project::new() else { return };
    let count = |tile: u32, row: u32| json!({"vertex": "Count", "tile": tile, "fields": {"out": format!("out[{row}:{}]", row + 1), "runs": 10 * row}});
    let step =
        json!({"op": "execute", "vertices": [count(2, 0), count(0, 1), count(2, 2), count(3, 3)]});
    let program = program(
        "shapes.cpp",
        json!({"out": {"dtype": "u32", "shape": [4, 3]}}),
        json!([{"op": "repeat", "count": 3, "steps": [step]}]),
    );
    for threads in ["1", "2"] {
        assert_eq!(
            project.out::<u32>(&program, &["--threads", threads]),
            [3, 105, 2005, 13, 103, 3, 23, 106, 2106, 33, 103, 3003]
        );
    }
}

#[test]
fn a_local_tensor_keeps_its_address_and_its_alignment() {
    let Some(project) = Project::new() else { return };
    // With an odd split, tile 1's part is aligned on the chip but not in the tensor as a whole.
    for split in [3, 4] {
        let regions = json!([[0, 0, split], [1, split, 8]]);
        let tensors = json!({"out": {"dtype": "f32", "shape": [8], "values": [1, 2, 3, 4, 5, 6, 7, 8], "regions": regions}});
        let steps = json!([
            {"op": "execute", "vertices": [{"vertex": "Keep", "on": "out", "fields": {"data": "out"}}]},
            {"op": "copy", "from": "out[7:8]", "to": "out[2:3]"},
            {"op": "execute", "vertices": [{"vertex": "UseKept", "on": "out", "fields": {}}]}]);
        let mut expected = [9.0, 2.0, 8.0, 4.0, 5.0, 6.0, 7.0, 8.0];
        expected[split] += expected[split + 2];
        assert_eq!(
            project.out::<f32>(&program("shapes.cpp", tensors, steps), &["--threads", "1"]),
            expected
        );
    }
}

#[test]
fn printed_lines_are_tagged_and_in_tile_order() {
    let Some(project) = Project::new() else { return };
    let speak = |tile| json!({"vertex": "Speak", "tile": tile, "fields": {"x": "out"}});
    let supervisor = json!({"vertex": "outer::inner::Apply<bool,Add,0>", "tile": 2, "fields": {}});
    let tensors = json!({"out": {"dtype": "f16", "shape": [1], "values": [1.5]}});
    let program = program(
        "shapes.cpp",
        tensors,
        json!([{"op": "execute", "vertices": [speak(3), supervisor, speak(1)]}]),
    );
    let said = |tile| {
        format!(
            "[tile {tile} worker 4] x is 1.5\n[tile {tile} worker 5] x is 1.5\n[tile {tile} worker 5] no newline\n"
        )
    };
    let expected = format!("{}[tile 2 supervisor] supervisor 0\n{}", said(1), said(3));
    for threads in ["1", "3"] {
        let ran = project.run(&program, &["--threads", threads]);
        assert_eq!(ran.tells(0, &["its C++ body runs here"]).stdout, expected);
    }
}

#[test]
fn mistakes_in_a_vertex_name_the_way_out() {
    let Some(project) = Project::new() else { return };
    let tensors =
        json!({"out": {"dtype": "f32", "shape": [4]}, "h": {"dtype": "f16", "shape": [4]}});
    for (vertex, fields, phrase) in [
        ("Scael", json!({}), "the nearest are `Scale`"),
        ("Apply<float,Add,2>", json!({}), "instantiates"),
        ("Scale", json!({"inn": "out"}), "nearest first, it has `in`"),
        ("Scale", json!({"in": "out", "by": 1}), "field `out` of `Scale` is not connected"),
        ("Scale", json!({"in": "h"}), "needs f32 elements, but the tensor is f16"),
        ("Scale", json!({"by": "out"}), "takes a value"),
        ("Scale", json!({"out": 3}), "connects to a tensor"),
        ("Count", json!({"runs": -1}), "-1 does not fit u32"),
        ("Speak", json!({"x": "h"}), "takes one element, not 4"),
        ("WithArray", json!({}), "cannot have field `table`"),
    ] {
        project
            .run(&program("shapes.cpp", tensors.clone(), json!([execute(vertex, fields)])), &[])
            .tells(2, &[phrase]);
    }
}

#[test]
fn the_library_runs_a_codelet_again_and_again() -> tilesim::Result<()> {
    if Project::new().is_none() {
        return Ok(());
    }
    let target = Target::new(Chip::Gc200);
    let codelets = Codelets::compile(&[CodeletFile::new(source("shapes.cpp"))], target)?;
    let mut graph = Graph::new(target);
    let x = graph.tensor_from("x", &Array::new(&[200], &[1.0f32; 200])?, &Mapping::default())?;
    let mut set = ComputeSet::new();
    codelets
        .vertex("Scale")?
        .connect("in", &x)?
        .connect("out", &x)?
        .set("by", 3.0)?
        .add_on(&mut set, &x)?;
    graph.execute(set)?;

    let mut engine = Engine::new(graph)?;
    engine.run()?;
    let first = engine.read(&x)?;
    engine.run()?;
    assert_eq!(engine.read(&x)?.values::<f32>()?, [9.0; 200]);
    engine.write(&x, &first)?;
    engine.run()?;
    assert_eq!(engine.read(&x)?.values::<f32>()?, [9.0; 200]);
    assert_eq!(first.values::<f32>()?, [3.0; 200], "an array that was read never changes");
    Ok(())
}

#[test]
fn a_recorded_run_is_replayed_from_another_folder() {
    let Some(project) = Project::new() else { return };
    let tensors = json!({"out": {"dtype": "f32", "shape": [2]}});
    let scale = execute("Scale", json!({"in": [1, 2], "out": "out", "by": 1.5}));
    project.write("in/scale.json", program("shapes.cpp", tensors, json!([scale])).to_string());
    project.tilesim(&["record", "in/scale.json", "-o", "scale.jsonl"]).ok();
    project.tilesim(&["verify", "scale.jsonl"]).ok();

    let case = std::fs::read_to_string(project.path("scale.jsonl")).unwrap();
    assert!(case.contains("3fc00000 40400000"), "{case}");
    project.write("scale.jsonl", case.replace("1.5", "2.5"));
    project.tilesim(&["verify", "scale.jsonl"]).tells(1, &[]);
}
