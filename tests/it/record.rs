//! `tilesim record` among other processes and folders, and `verify --check` of what it writes.

use serde_json::json;

use crate::command::Folder;

#[test]
fn parallel_appends_lose_nothing() {
    let folder = Folder::new();
    let x = json!({"dtype": "f32", "shape": [4], "values": 1});
    folder.write("p.json", json!({"target": {"tiles": 1}, "tensors": {"x": x}}));
    // The file does not exist yet, and two of the processes want the id 0.
    let start = |id| {
        let mut record =
            folder.line(&format!("record p.json --id {} --append -o v.jsonl", id % 15));
        record.stderr(std::process::Stdio::null()).spawn().unwrap()
    };
    let children: Vec<_> = (0..16).map(start).collect();
    let mut statuses: Vec<_> =
        children.into_iter().map(|mut child| child.wait().unwrap().code()).collect();
    statuses.retain(|status| *status != Some(0));
    assert_eq!(statuses, [Some(2)]);
    assert_eq!(folder.run("verify v.jsonl --json").ok().json()["passed"], 15);
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn absolute_paths_of_codelets_become_relative() {
    if crate::cpp::Project::new().is_none() {
        return;
    }
    let folder = Folder::new();
    let entry = json!({"file": folder.path("a/c.cpp"), "include": [folder.path("a/headers")]});
    folder
        .write("a/c.cpp", "#include <n.h>")
        .write("a/headers/n.h", "")
        .write("a/p.json", json!({"target": {"tiles": 1}, "codelets": [entry]}));
    let case = folder.run("record a/p.json").ok().json();
    let expected = json!([{"file": "a/c.cpp", "include": ["a/headers"]}]);
    assert_eq!(case["args"]["program"]["codelets"], expected);
}

#[test]
fn a_checked_verify_fails_a_case_with_a_finding() {
    let folder = Folder::new();
    let program = |x| {
        let tensors = json!({"x": x, "y": {"dtype": "f32", "shape": [4]}});
        json!({"tensors": tensors, "steps": [{"op": "negate", "x": "x", "out": "y"}]})
    };
    folder
        .write("sound.json", program(json!({"dtype": "f32", "shape": [4], "values": 1})))
        .write("unwritten.json", program(json!({"dtype": "f32", "shape": [4]})));
    for name in ["sound", "unwritten"] {
        folder.run(&format!("record {name}.json --append -o v.jsonl")).ok();
    }
    assert_eq!(folder.run("verify v.jsonl --json").ok().json()["passed"], 2);
    let checked = folder.run("verify v.jsonl --check").tells(1, &[]).stdout;
    for words in ["FAILED unwritten", "error[uninitialised]", "1 passed, 1 failed"] {
        assert!(checked.contains(words), "{checked}");
    }
    folder.run("record unwritten.json --check --allow uninitialised -o allowed.jsonl").ok();
    folder.run("verify allowed.jsonl --check").ok();
}
