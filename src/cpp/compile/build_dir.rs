//! A folder in the cache, with our headers under `include`, in which compilers run.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use tilesim_codelets::headers;

use super::compiler::{Compiler, INSTALL};
use super::scratch::Scratch;
use super::store::Store;
use crate::diag::{Error, Result};

/// How the C library words the failures of a write to a full disk.
const NO_ROOM: [&str; 4] = [
    "No space left on device",
    "Disk quota exceeded",
    "File too large",
    "File size limit exceeded",
];

pub struct BuildDir<'a> {
    store: &'a Store,
    scratch: Scratch,
}

/// One run of a compiler.
pub struct Run {
    pub succeeded: bool,
    pub log: String,
}

impl<'a> BuildDir<'a> {
    pub fn new(store: &'a Store) -> Result<Self> {
        let scratch = Scratch::new_in(store.folder()).map_err(|error| store.unwritable(error))?;
        let this = Self { store, scratch };
        for (path, text) in headers::files() {
            this.write(&format!("include/{path}"), text)?;
        }
        Ok(this)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// A file that `compiler` should have made.
    pub fn read(&self, name: &str, compiler: &Compiler) -> Result<Vec<u8>> {
        fs::read(self.path(name)).map_err(|error| {
            let program = compiler.program.display();
            Error::Unavailable(format!("{program} made no output ({error}); {INSTALL}"))
        })
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path(name);
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        let written = folder.and_then(|()| fs::write(&path, contents));
        written.map_err(|error| self.store.unwritable(error))
    }

    /// Moves a file into the cache, and gives its path there.
    pub fn keep(&self, name: &str) -> Result<PathBuf> {
        self.store.add_file(&self.path(name)).map_err(|error| self.store.unwritable(error))
    }

    pub fn run(
        &self,
        compiler: &Compiler,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Run> {
        let mut command = compiler.command();
        command.args(arguments).current_dir(self.scratch.path()).stdin(Stdio::null());
        self.scratch.confine(&mut command);
        let output = command.output().map_err(|error| Error::io(&compiler.program, error))?;
        let succeeded = output.status.success();
        let mut log = String::from_utf8_lossy(&output.stderr).into_owned();
        if !succeeded && log.is_empty() {
            log = format!("{} said nothing ({})", compiler.program.display(), output.status);
        }
        // A line that starts with a space quotes the source.
        let is_said =
            |cause: &&str| log.lines().any(|line| !line.starts_with(' ') && line.contains(cause));
        match NO_ROOM.into_iter().find(is_said) {
            Some(cause) if !succeeded => Err(self.store.unwritable(cause)),
            _ => Ok(Run { succeeded, log }),
        }
    }
}
