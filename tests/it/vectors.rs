//! The reference vectors of the chip's generator, and `verify` itself.

use serde_json::{Value, json};
use tilesim::{Backend, Options, SimdLevel, verify};

use crate::command::{Folder, repository};
use crate::cpp::execute;

/// Passes a file, and counts the cases that `backend` computed.
fn computed_by(file: &str, backend: Backend, options: Options) -> usize {
    let verdicts =
        verify::file(repository(&format!("tests/vectors/{file}.jsonl")), &options.backend(backend))
            .unwrap();
    let failures: Vec<_> = verdicts.iter().filter_map(|verdict| verdict.failure.as_ref()).collect();
    assert!(failures.is_empty(), "{failures:#?}");
    verdicts.iter().filter(|verdict| verdict.backend == Some(backend)).count()
}

#[test]
fn the_reference_path_gives_every_vector() {
    let count = |file| computed_by(file, Backend::Reference, Options::default().threads(3));
    assert_eq!(
        ["linear-mapping", "silicon", "poprand-hardware", "poprand-model"].map(count),
        [0, 6, HARDWARE, MODEL]
    );
}

/// The cases that are not refusals, and have an element or a seed, so that a vertex runs.
const HARDWARE: usize = 202;
const MODEL: usize = 157;

#[test]
fn every_simd_level_gives_every_vector() {
    for (threads, level) in (1..).zip(SimdLevel::available()) {
        let count = |file| {
            computed_by(file, Backend::Simd, Options::default().simd_level(level).threads(threads))
        };
        assert_eq!(["poprand-hardware", "poprand-model"].map(count), [HARDWARE, MODEL], "{level}");
    }
}

fn first_case() -> Value {
    let text = std::fs::read_to_string(repository("tests/vectors/poprand-hardware.jsonl")).unwrap();
    serde_json::from_str(text.lines().next().unwrap()).unwrap()
}

#[test]
fn one_changed_bit_fails_and_is_located() {
    let mut case = first_case();
    let hex = case["expect"]["out"]["hex"].as_str().unwrap().replace("3e08", "3e09");
    case["expect"]["out"]["hex"] = hex.into();
    let folder = Folder::new();
    let ran = folder.write("v.jsonl", case).run("verify v.jsonl --json").tells(1, &[]);
    let failure = &ran.json()["failures"][0];
    assert_eq!(
        (&failure["element"], &failure["tile"], &failure["worker"]),
        (&json!(2), &json!(0), &json!(1))
    );
    assert!(failure["message"].as_str().unwrap().contains("is 0.13281706 (0x3e08"), "{failure}");
    assert!(folder.run("verify v.jsonl").stdout.contains("FAILED hardware-uniform-f32-0"));
}

#[test]
fn a_case_that_checks_nothing_never_passes() {
    let folder = Folder::new();
    let verify = |text: String| folder.write("v.jsonl", text).run("verify v.jsonl");
    verify("\n \n".into()).tells(2, &["no cases"]);
    verify(json!({"id": "a", "op": "poprand.uniform", "expect": {}}).to_string())
        .tells(2, &["line 1", "`expect`"]);
    verify(format!("{0}\n{0}", first_case())).tells(2, &["line 2", "used twice"]);
    verify(format!("{}\n{{\"id\": ", first_case())).tells(2, &["line 2", "not valid JSON"]);

    let unknown = verify(json!({"id": "a", "op": "poprand.unifrom", "error": "any"}).to_string())
        .tells(1, &[]);
    assert!(unknown.stdout.contains("did you mean `poprand.uniform`?"));
    let accepted =
        json!({"id": "a", "op": "poprand.uniform", "args": {"size": 4}, "error": "must fail"});
    assert!(verify(accepted.to_string()).tells(1, &[]).stdout.contains("but it succeeded"));
    let mut absent = first_case();
    absent["expect"]["other"] = absent["expect"]["out"].clone();
    assert!(verify(absent.to_string()).tells(1, &[]).stdout.contains("no tensor `other`"));
}

#[test]
fn a_refusal_counts_only_if_it_is_the_ops_own() {
    let x = json!({"dtype": "f32", "shape": [2], "hex": "00000000 00000000"});
    let program = |program: Value| json!({"program": program});
    let tensors = json!({"x": {"dtype": "f32", "shape": [3]}});
    let absent = json!({"x": {"dtype": "f32", "shape": [3], "file": "absent.npy"}});
    let uniform = |min| json!([{"op": "poprand.uniform", "min": min, "out": "x"}]);
    let none = || json!({});
    let cases = [
        (true, "poprand.uniform", json!({"size": 8, "min": 2}), none()),
        (false, "poprand.uniform", json!({"nonsense": 1}), none()),
        (false, "poprand.uniform", json!({"min": 2}), none()),
        (false, "poprand.uniform", json!({"size": 8, "min": "two"}), none()),
        (false, "poprand.uniform", json!({"size": 8, "dtype": "float33"}), none()),
        (false, "poprand.uniform", json!({"size": 8, "tiles": 0}), none()),
        (false, "poprand.uniform", json!({"size": 8, "regions": [], "nonsense": 1}), none()),
        (false, "poprand.dropout", json!({"size": 8}), json!({"x": x})),
        (true, "sum", json!({"axes": [1]}), json!({"x": x})),
        (false, "sum", json!({"axis": [1]}), json!({"x": x})),
        (false, "add", none(), json!({"a": x})),
        (false, "add_n", none(), json!({"x0": x, "x2": x})),
        (false, "buffer.run", json!({"seed": 1, "size": 8, "steps": [{"call": "nxt"}]}), none()),
        (false, "hash.uniform", json!({"seed32": 1}), none()),
        (false, "ipu.draw", json!({"instruction": "urand32", "count": 1}), none()),
        (true, "program", program(json!({"tensors": tensors, "steps": uniform(2)})), none()),
        (false, "program", program(json!({"steps": uniform(0)})), none()),
        (false, "program", program(json!({"tensor": {}})), none()),
        (false, "program", program(json!({"tensors": absent})), none()),
        (false, "program", program(json!({"tensors": tensors})), json!({"x": x})),
        (false, "program", program(json!({"views": {"v": {"of": "x"}}})), none()),
        (false, "program", program(json!({"steps": [execute("Absent", json!({}))]})), none()),
        (false, "program", program(json!(7)), none()),
    ];
    for (passes, op, args, inputs) in cases {
        let case = json!({"id": "a", "op": op, "args": args, "inputs": inputs, "error": "any"});
        let verdict = verify::text(&case.to_string(), ".", &Options::default()).unwrap().remove(0);
        let is_malformed = |failure: &verify::Failure| failure.message.contains("cannot be run");
        assert_eq!(verdict.failure.as_ref().map(is_malformed), (!passes).then_some(true), "{case}");
    }
}

#[test]
fn a_file_from_windows_reads_like_any_other() {
    let ran = Folder::new()
        .write("v.jsonl", format!("\u{feff}{}\r\n\r\n", first_case()))
        .run("verify v.jsonl --json --backend simd")
        .ok();
    assert_eq!(
        ran.json(),
        json!({"passed": 1, "failed": 0, "failures": [], "backends": {"simd": 1}})
    );
}
