//! Follows the manual's page on debugging.

use std::fs::File;
use std::process::Command;

use crate::command::{Ran, repository};
use crate::cpp::Project;
use crate::support;

/// The text of the page's fenced blocks in this language.
fn blocks(language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(repository("docs/debugging.md")).unwrap();
    let blocks = page.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| Some(block.strip_prefix(language)?[1..].to_owned())).collect()
}

fn save_files(project: &Project) {
    project.write("pick.cpp", &blocks("cpp")[0]).write("pick.json", &blocks("json")[0]);
}

/// Runs a session's command, types what follows its prompts, and looks for each other line, in
/// which `...` stands for any text.
#[track_caller]
fn follow(project: &Project, session: &str) {
    let (command, rest) = session.split_once('\n').unwrap();
    let arguments: Vec<_> = command.split_whitespace().skip(2).collect();
    let typed: Vec<_> = rest.lines().filter_map(|line| line.strip_prefix("(gdb) ")).collect();
    project.write("typed", typed.join("\n") + "\n");
    let ran =
        Ran::of(project.command(&arguments).stdin(File::open(project.path("typed")).unwrap()));
    assert_eq!(ran.status, 1, "{ran:?}");

    let output = ran.stderr + &ran.stdout;
    let mut unread = &output[..];
    for line in rest.lines().filter(|line| !line.starts_with("(gdb) ")) {
        for piece in line.split("...") {
            let found = unread.split_once(piece);
            unread = found.unwrap_or_else(|| panic!("no `{line}` in:\n{output}")).1;
        }
    }
}

#[test]
fn a_crash_shows_its_calls_and_the_tensors() {
    for project in Project::both() {
        save_files(&project);
        follow(&project, &blocks("console")[0]);
    }
}

#[test]
fn gdb_stops_at_the_chosen_worker_and_prints_an_element() {
    if Command::new("gdb").arg("--version").output().is_err() {
        return support::missing("gdb");
    }
    for project in Project::both() {
        save_files(&project);
        follow(&project, &blocks("console")[1]);
    }
}

#[test]
fn a_stop_that_cannot_happen_is_refused() {
    let Some(project) = Project::new() else { return };
    save_files(&project);
    let debug = |flags: &[&str]| project.tilesim(&[&["run", "pick.json"], flags].concat());
    debug(&["--debug", "--stop-vertex", "Spilt"]).tells(2, &["no vertex `Spilt`", "`Split`"]);
    debug(&["--debug", "--stop-tile", "2"]).tells(2, &["no C++ vertex runs on tile 2"]);
    debug(&["--debug=./absent"]).tells(2, &["cannot start ./absent"]);
    // A debugger that ends without attaching must not leave the run waiting.
    debug(&["--debug=true"]).tells(1, &["error[crash]"]);
}
