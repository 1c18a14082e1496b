//! Runs the `tilesim` binary in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub struct Folder(tempfile::TempDir);

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl ToString) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content.to_string()).unwrap();
        self
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tilesim"));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    /// The command of arguments that are separated by spaces.
    pub fn line(&self, line: &str) -> Command {
        self.command(&line.split_whitespace().collect::<Vec<_>>())
    }

    /// Runs a line of shell, in which `tilesim` is the command.
    pub fn shell(&self, script: &str) -> Ran {
        let script = format!("tilesim() {{ \"$0\" \"$@\"; }}; {script}");
        let mut shell = Command::new("sh");
        Ran::of(shell.args(["-c", &script, env!("CARGO_BIN_EXE_tilesim")]).current_dir(&self.0))
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn run_arguments(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs arguments that are separated by spaces.
    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.line(line))
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().expect("no signal ends the command"), stdout, stderr }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, 0, "{self:?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Asserts the exit status, and that stderr has each of `words`.
    #[track_caller]
    pub fn tells(self, status: i32, words: &[&str]) -> Self {
        assert!(
            self.status == status && words.iter().all(|word| self.stderr.contains(word)),
            "{words:?}: {self:?}"
        );
        self
    }
}

/// A path inside the repository.
pub fn repository(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path).to_str().unwrap().to_owned()
}
