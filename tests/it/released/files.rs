//! Files of the release still open, and give the same bits.

use serde_json::{Value, json};

use super::{read, stored};
use crate::command::{Folder, Ran};
use crate::cpp::Project;

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

#[test]
fn tensor_files_hold_the_same_bits() {
    let folder = Folder::new();
    let source: Value = serde_json::from_str(&read("tensors.json")).unwrap();
    let tensors = source["tensors"].as_object().unwrap();
    let mut opened = 0;
    for file in std::fs::read_dir(stored("tensors")).unwrap() {
        let file = file.unwrap().path();
        let stem = file.file_stem().unwrap().to_str().unwrap();
        for (name, tensor) in tensors.iter().filter(|(name, _)| ["all", name].contains(&stem)) {
            let mut blank = tensor.clone();
            let hex = blank.as_object_mut().unwrap().remove("hex").unwrap();
            folder.write("program.json", json!({"target": {"tiles": 1}, "tensors": {name: blank}}));
            let input = format!("{name}={}", file.display());
            let arguments =
                ["run", "program.json", "--input", &input, "--dump", name, "--format=hex"];
            let ran = folder.run_arguments(&arguments).ok();
            assert_eq!(words(&ran.stdout), words(hex.as_str().unwrap()), "{input}");
            opened += 1;
        }
    }
    assert_eq!(opened, 62);
}

/// Runs a stored program, and compares each tensor that its `.txt` file lists.
fn assert_same_outputs(name: &str, folder: &Folder, tilesim: impl Fn(&[&str]) -> Ran) {
    let program = stored(&format!("programs/{name}.json"));
    let listing = read(&format!("programs/{name}.txt"));
    let expected: Vec<_> = listing.lines().map(|line| line.split_once(' ').unwrap()).collect();
    let outputs: Vec<_> = expected.iter().map(|(x, _)| format!("--output={x}={x}.hex")).collect();
    let mut arguments = vec!["run", &program];
    arguments.extend(outputs.iter().map(String::as_str));
    tilesim(&arguments).ok();
    for (tensor, hex) in expected {
        let written = std::fs::read_to_string(folder.path(&format!("{tensor}.hex"))).unwrap();
        assert_eq!(words(&written), words(hex), "{tensor} of {name}.json");
    }
}

fn assert_verifies(name: &str, tilesim: impl Fn(&[&str]) -> Ran) {
    let counts = tilesim(&["verify", &stored(name), "--json"]).ok().json();
    assert_eq!(counts["passed"], read(name).lines().count(), "{counts}");
}

#[test]
fn programs_give_the_same_bits() {
    for name in ["keys", "math", "random", "model", "frameworks"] {
        let folder = Folder::new();
        assert_same_outputs(name, &folder, |arguments| folder.run_arguments(arguments));
    }
}

#[test]
fn recorded_cases_still_pass() {
    assert_verifies("recorded.jsonl", |arguments| Folder::new().run_arguments(arguments));
}

#[test]
fn a_program_and_a_recorded_case_with_codelets_give_the_same_bits() {
    let Some(project) = Project::new() else { return };
    assert_same_outputs("codelets", &project, |arguments| project.tilesim(arguments));
    assert_verifies("recorded-codelets.jsonl", |arguments| project.tilesim(arguments));
}
