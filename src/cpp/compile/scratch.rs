//! A temporary folder, and the processes that work in it, which end however tilesim does.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::diag::{Error, Result};
use crate::system::set_process_group;

/// Waits until its input closes, then stops its own process group and removes the folder. A
/// process that was just stopped may still add a file, hence the second try.
const JANITOR: &str = r#"trap '' HUP INT TERM; read -r _; kill -s TERM 0
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;

/// A library may not handle signals, and no process can handle being killed. So a shell of its own
/// watches a pipe from this one and cleans up.
pub struct Scratch {
    path: PathBuf,
    janitor: Child,
}

impl Scratch {
    pub fn new_in(parent: &Path) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("tilesim-").tempdir_in(parent);
        let folder = folder.map_err(|error| Error::io(parent, error))?;
        let mut shell = Command::new("/bin/sh");
        set_process_group(&mut shell, 0);
        let janitor = shell
            .args(["-c", JANITOR, "tilesim-janitor"])
            .arg(folder.path())
            .env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| Error::io("/bin/sh", error))?;
        Ok(Self { path: folder.keep(), janitor })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes a command keep its temporary files here, and end when the folder goes.
    pub fn confine(&self, command: &mut Command) {
        set_process_group(command.env("TMPDIR", &self.path), self.janitor.id());
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        let _ = self.janitor.wait();
    }
}
