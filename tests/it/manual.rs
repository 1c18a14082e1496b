//! Runs the commands of the README and the manual, and compares what they print.
//!
//! A page is followed from top to bottom in one shell. A fenced block whose language is followed by a
//! file's name is saved as that file. In a `console` block, a line that starts with `$ ` is a command,
//! one that starts with `(gdb) ` is typed into it, and any other must be in its output, where `...`
//! stands for any text. In an `sh` block, each line that starts with `tilesim` must succeed.

use std::fmt::Write;
use std::process::Command;

use crate::command::{Ran, repository};
use crate::cpp::Project;
use crate::support::has;

/// Ends a command's output, before its status.
const END: &str = "\u{1}";

#[derive(Default)]
struct Step<'a> {
    command: &'a str,
    typed: String,
    expected: Vec<&'a str>,
}

/// The first line of each fenced block, and the rest.
pub fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

fn steps<'a>(language: &str, text: &'a str) -> Vec<Step<'a>> {
    let mut steps = Vec::<Step<'_>>::new();
    for line in text.lines() {
        match (language, line.strip_prefix("$ "), line.strip_prefix("(gdb) ")) {
            ("sh", ..) if line.starts_with("tilesim ") => {
                steps.push(Step { command: line, ..Step::default() });
            }
            ("console", Some(command), _) => steps.push(Step { command, ..Step::default() }),
            ("console", _, Some(typed)) => steps.last_mut().unwrap().typed += &format!("{typed}\n"),
            ("console", ..) => steps.last_mut().unwrap().expected.push(line),
            _ => {}
        }
    }
    steps
}

#[track_caller]
fn check(name: &str, step: &Step<'_>, output: &str, status: &str) {
    let context = format!("{name}: `{}` ended with {status}, and printed:\n{output}", step.command);
    let fails =
        step.expected.iter().any(|line| line.starts_with("error") || line.starts_with("FAILED"));
    assert_eq!(status != "0", fails, "{context}");
    let mut unread = output;
    for line in &step.expected {
        for piece in line.split("...") {
            unread = unread.split_once(piece).unwrap_or_else(|| panic!("no `{line}`. {context}")).1;
        }
    }
}

/// Gives the number of commands.
fn follow(project: &Project, name: &str) -> usize {
    let page = std::fs::read_to_string(repository(name)).unwrap();
    let (mut script, mut all) = (String::new(), Vec::new());
    for (position, (header, text)) in blocks(&page).enumerate() {
        if let Some((_, file)) = header.split_once(' ') {
            project.write(&format!(".block{position}"), format!("{text}\n"));
            writeln!(script, "cp ~/.block{position} {file}").unwrap();
        }
        for step in steps(header, text) {
            let input = format!(".typed{}", all.len());
            project.write(&input, &step.typed);
            writeln!(script, "{{ {}\n}} <~/{input} 2>&1; echo {END}$?{END}", step.command).unwrap();
            all.push(step);
        }
    }
    let ran = in_shell(project, &script);
    let mut parts = ran.stdout.split(END);
    all.iter().for_each(|step| check(name, step, parts.next().unwrap(), parts.next().unwrap()));
    all.len()
}

/// At home in the project's folder, which has the repository's examples and tests.
fn in_shell(project: &Project, script: &str) -> Ran {
    let tilesim = project.command(&[]);
    let folder = std::path::Path::new(tilesim.get_program()).parent().unwrap();
    let mut shell = Command::new("bash");
    let start = "PATH=$1:$PATH; ln -sfn \"$2\"/examples \"$2\"/tests .";
    shell.args(["-c", &format!("{start}\n{script}"), "bash"]).arg(folder).arg(repository(""));
    shell.envs(tilesim.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ran::of(shell.env("HOME", project.path("")).current_dir(project.path("")))
}

#[test]
fn every_page_does_what_it_says() {
    if !has("bash") || !has("make") {
        return;
    }
    let pages = std::fs::read_dir(repository("docs")).unwrap();
    let pages = pages.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let mut commands = 0;
    for page in pages.chain(["README.md".to_owned()]) {
        if page.ends_with(".md") && page != "docs/debugging.md" {
            let Some(project) = Project::new() else { return };
            commands += follow(&project, &page);
        }
    }
    assert!(commands >= 30, "only {commands} commands were found");
}

#[test]
fn the_page_on_debugging_holds_for_both_compilers() {
    if has("bash") && has("gdb") {
        Project::both().for_each(|project| assert_eq!(follow(&project, "docs/debugging.md"), 2));
    }
}

#[test]
fn every_link_leads_somewhere() {
    let pages = std::fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for page in pages.chain([repository("README.md").into()]) {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose: String = text.split("\n```").step_by(2).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{} links to {link}", page.display());
            if !section.is_empty() {
                let text = std::fs::read_to_string(target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(
                    headings.any(|line| anchor(line) == section),
                    "{} links to {link}",
                    page.display()
                );
            }
        }
    }
}
