//! Program files, through `run`, `record` and `schema`.

use std::process::Command;

use serde_json::{Value, json};

use crate::command::{Folder, Ran, repository};
use crate::support::missing;

const EXAMPLES: [&str; 3] = ["dense", "f16-sum", "stencil"];

fn example(name: &str, arguments: &[&str]) -> Ran {
    Folder::new().run_arguments(
        &[&["run", &repository(&format!("examples/{name}.json"))], arguments].concat(),
    )
}

fn values(dump: &Ran) -> Vec<f64> {
    let json = dump.json();
    let tiles = json["tiles"].as_array().unwrap().iter();
    tiles
        .flat_map(|tile| tile["values"].as_array().unwrap())
        .map(|value| value.as_f64().unwrap())
        .collect()
}

fn program(steps: Value) -> Value {
    json!({"format": 1, "target": {"tiles": 2}, "steps": steps, "tensors": {
        "x": {"dtype": "f32", "shape": [2, 3], "values": [[1, 2, 3], [4, 5, 6]]},
        "y": {"dtype": "f32", "shape": [2, 3], "regions": [[1, 0, 2], [0, 2, 6]]},
        "h": {"dtype": "f16", "shape": [2, 3]}}})
}

#[test]
fn no_example_has_a_finding() {
    for name in EXAMPLES {
        assert_eq!(example(name, &["--check"]).ok().stderr, "", "{name}");
    }
}

#[test]
fn the_dense_layer_is_the_same_on_each_cpu_path() {
    let run =
        |backend| example("dense", &["--dump", "y", "--format", "json", "--backend", backend]).ok();
    let (simd, reference) = (run("simd"), run("reference"));
    assert_eq!((&simd.stdout, simd.stderr.as_str()), (&reference.stdout, ""));
    let zeros = values(&simd).iter().filter(|&&y| y == 0.0).count() as f64 / 4096.0;
    assert!((0.42..0.54).contains(&zeros), "the ReLU and the dropout leave about half: {zeros}");
}

#[test]
fn the_f16_sum_stalls_only_under_nearest_rounding() {
    let printed = example("f16-sum", &[]).ok().stdout;
    let sums: Vec<f64> = printed
        .lines()
        .map(|line| line.rsplit('[').next().unwrap().trim_end_matches(']').parse().unwrap())
        .collect();
    assert!(sums[0] == 2048.0 && (9300.0..10_700.0).contains(&sums[1]), "{printed}");
}

#[test]
fn printed_text_stays_out_of_json() {
    let ran =
        example("f16-sum", &["--dump", "nearest", "--format", "json"]).tells(0, &["nearest: f16"]);
    assert_eq!(values(&ran), [2048.0]);
}

#[test]
fn the_stencil_settles_on_a_straight_line() {
    let rod = values(&example("stencil", &["--dump", "rod", "--format", "json"]).ok());
    assert!(
        rod.len() == 16
            && rod
                .iter()
                .zip((1..=16).rev())
                .all(|(got, want)| (got - f64::from(want)).abs() < 0.01),
        "{rod:?}"
    );
}

#[test]
fn slices_views_and_branches() {
    let mut program = program(json!([
        {"op": "copy", "from": "columns", "to": "y"},
        {"op": "if", "condition": "x[0, 0]", "then": [{"op": "negate", "x": "y[-1, ::2]", "out": "y[1][::2]"}], "else": []},
    ]));
    program["views"] = json!({"columns": {"of": "x", "transpose": [1, 0], "reshape": [6]}});
    let ran =
        Folder::new().write("p.json", program).run("run p.json --check --dump y --format csv").ok();
    let rows: Vec<_> =
        ran.stdout.lines().skip(1).map(|row| row.rsplit_once(',').unwrap().0).collect();
    assert_eq!(rows, ["0,2,2.0", "0,3,-5.0", "0,4,3.0", "0,5,-6.0", "1,0,1.0", "1,1,4.0"]);
}

#[test]
fn a_mistake_is_refused_with_its_path() {
    let folder = Folder::new();
    let refuse = |text: String, words: &[&str]| {
        drop(folder.write("p.json", text).run("run p.json").tells(2, words))
    };
    for (step, words) in [
        (json!({"op": "ad"}), ["steps[0].steps[0].op", "did you mean `add`?"]),
        (json!({"op": "uniform"}), ["steps[0].steps[0].op", "did you mean `poprand.uniform`?"]),
        (
            json!({"op": "poprand.uniform", "out": "y", "maks": 1}),
            ["steps[0].steps[0].maks", "did you mean `max`?"],
        ),
        (
            json!({"op": "poprand.uniform", "out": "y", "max": "1"}),
            ["steps[0].steps[0].max", "invalid type"],
        ),
        (json!({"op": "poprand.uniform", "out": null}), ["steps[0].steps[0]", "missing key `out`"]),
        (json!({"op": "\u{1b}[2J"}), ["steps[0].steps[0].op", "`\u{fffd}[2J`"]),
        (json!({"op": "poprand.uniform"}), ["steps[0].steps[0]", "missing key `out`"]),
        (
            json!({"op": "poprand.uniform", "out": "yy"}),
            ["steps[0].steps[0].out", "did you mean `y`?"],
        ),
        (
            json!({"op": "poprand.normal", "out": "y[1:3]"}),
            ["steps[0].steps[0].out", "slice 1:3 is outside"],
        ),
        (json!({"op": "copy", "from": "x", "to": "h"}), ["steps[0].steps[0].to", "use `cast`"]),
        (
            json!({"op": "add", "a": "x", "b": "x", "out": "y[0]"}),
            ["steps[0].steps[0].out", "[2, 3]"],
        ),
        (
            json!({"op": "if", "condition": "x", "then": []}),
            ["steps[0].steps[0].condition", "one element"],
        ),
    ] {
        refuse(program(json!([{"op": "repeat", "count": 0, "steps": [step]}])).to_string(), &words);
    }
    let text = program(json!([])).to_string();
    refuse(text.replace("regions", "region"), &["tensors.y.region", "did you mean `regions`?"]);
    refuse(text.replace("[0,2,6]", "[0,3,6]"), &["tensors.y.regions", "element 2 is on no tile"]);
    refuse(text.replace("\"h\"", "\"x\""), &["`x` is repeated"]);
    refuse(text.replace("\"format\":1", "\"format\":2,\"new\":0"), &["format", "newer tilesim"]);
    refuse(text.replace("[4,5,6]", "[4,5]"), &["tensors.x.values"]);
    refuse("[".repeat(100_000), &["not valid JSON"]);
    let nested =
        (0..33).fold(json!([]), |steps, _| json!([{"op": "repeat", "count": 1, "steps": steps}]));
    refuse(program(nested).to_string(), &["may nest 32 deep"]);
}

#[test]
fn files_go_in_and_out_and_a_failed_run_writes_none() {
    let folder = Folder::new();
    folder
        .write("p.json", program(json!([{"op": "square", "x": "x", "out": "y"}])))
        .write("x.csv", "1,2,3\n4,5,7\n");
    folder
        .run("run p.json --input x=x.csv --output y=y.csv --output x=both.npz --output y=both.npz")
        .ok();
    let squares = std::fs::read_to_string(folder.path("y.csv")).unwrap();
    assert_eq!(squares, "1.0,4.0,9.0\n16.0,25.0,49.0\n");
    folder.run("run p.json --input x=both.npz --expect y=both.npz").ok();

    folder
        .run("run p.json --check --output y=y.csv --output h=h.npy")
        .tells(1, &["error[uninitialised]", "h[0, 0]"]);
    assert!(
        std::fs::read_to_string(folder.path("y.csv")).unwrap() == squares
            && !folder.path("h.npy").exists()
    );
}

#[test]
fn a_name_stays_text_in_csv() {
    let name = "=SUM(\"A\",1)";
    let program = json!({"tensors": {name: {"dtype": "u8", "shape": [], "values": 7}}});
    let ran = Folder::new()
        .write("p.json", program)
        .run_arguments(&["run", "p.json", "--dump", name, "--dump", name, "--format", "csv"])
        .ok();
    assert_eq!(ran.stdout.lines().nth(1), Some("\"'=SUM(\"\"A\"\",1)\",0,0,7,0x07"));
}

#[test]
fn a_recorded_run_replays_alone_and_notices_a_change() {
    let folder = Folder::new();
    let mut program = program(json!([
        {"op": "poprand.dropout", "x": "x", "out": "y"},
        {"op": "add", "a": "y", "b": "w", "out": "y"},
        {"op": "cast", "x": "y", "out": "q"},
    ]));
    program["target"]["name"] = "c600".into();
    program["tensors"]["w"] = json!({"dtype": "f32", "shape": [3], "file": "w.csv"});
    program["tensors"]["q"] = json!({"dtype": "f143", "scale": -2, "shape": [2, 3]});
    folder.write("p.json", program).write("w.csv", "1,2,3").write("x.csv", "9,8,7\n6,5,4");
    folder.run("record p.json --input x=x.csv -o pinned.jsonl").ok();
    folder.run("record p.json --append -o pinned.jsonl").tells(2, &["--id"]);
    folder.run("record p.json --append --id second --tensor y[0] -o pinned.jsonl").ok();

    let pinned = std::fs::read_to_string(folder.path("pinned.jsonl")).unwrap();
    assert!(pinned.contains("\"f143:-2\""));
    let elsewhere = Folder::new();
    assert_eq!(
        elsewhere.write("v.jsonl", &pinned).run("verify v.jsonl --json").ok().json()["passed"],
        2
    );
    let changed = pinned.replace("\"add\"", "\"sub\"");
    assert_eq!(
        elsewhere.write("v.jsonl", changed).run("verify v.jsonl --json").tells(1, &[]).json()["failed"],
        2
    );
}

#[test]
fn the_published_schema_is_current() {
    let published = std::fs::read_to_string(repository("docs/program.schema.json")).unwrap();
    assert!(
        Folder::new().run("schema").ok().stdout == published,
        "run `tilesim schema > docs/program.schema.json`"
    );
}

#[test]
fn the_schema_takes_the_examples_and_refuses_a_wrong_key() {
    let python = std::env::var("TILESIM_PYTHON").unwrap_or("python3".into());
    let succeeds = |script: &str, arguments: &[String]| {
        Command::new(&python)
            .args(["-c", script])
            .args(arguments)
            .output()
            .is_ok_and(|output| output.status.success())
    };
    if !succeeds("import jsonschema", &[]) {
        return missing("Python with jsonschema");
    }
    let script = "import json, sys, jsonschema; jsonschema.validate(*(json.load(open(path)) for path in sys.argv[1:]))";
    let is_valid = |path: String| succeeds(script, &[path, repository("docs/program.schema.json")]);
    assert!(
        EXAMPLES
            .iter()
            .chain(&["heat"])
            .all(|name| is_valid(repository(&format!("examples/{name}.json"))))
    );
    let folder = Folder::new();
    folder.write(
        "p.json",
        program(
            json!([{"op": "repeat", "count": 1, "steps": [{"op": "exp", "a": "x", "out": "y"}]}]),
        ),
    );
    assert!(!is_valid(folder.path("p.json").display().to_string()));
}
