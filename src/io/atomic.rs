//! Output files that appear whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::destination::{destination, is_stream};
use super::unfinished;
use crate::diag::{Error, Result};

/// A file being written beside its destination. Dropping it leaves no trace.
pub struct AtomicFile {
    out: BufWriter<File>,
    /// Why a write failed. Later ones are dropped, so that wrappers can close down quietly.
    failure: Option<io::ErrorKind>,
    replaces: bool,
    pending: Pending,
}

/// A complete file that has yet to appear. Dropping it leaves no trace.
#[derive(Debug)]
#[must_use = "the file appears only when it is committed"]
pub struct Pending {
    /// The path as the user gave it.
    path: PathBuf,
    /// The temporary file and its destination. A pipe or device has neither.
    rename: Option<(PathBuf, PathBuf)>,
}

impl AtomicFile {
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).map_err(|error| {
            let error = match error.kind() {
                io::ErrorKind::NotFound => {
                    io::Error::new(error.kind(), "its folder does not exist; create that first")
                }
                _ => error,
            };
            Error::io(path, error)
        })
    }

    fn open(path: &Path) -> io::Result<Self> {
        let mut pending = Pending { path: path.to_owned(), rename: None };
        let new = |file, replaces, pending| Self {
            out: BufWriter::with_capacity(1 << 16, file),
            failure: None,
            replaces,
            pending,
        };
        if is_stream(path) {
            return Ok(new(OpenOptions::new().append(true).open(path)?, false, pending));
        }
        // A rename would also replace a file that the user may not write, so ask first.
        let permissions = match OpenOptions::new().write(true).open(path) {
            Ok(earlier) => Some(earlier.metadata()?.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let destination = destination(path)?;
        let folder = destination.parent().unwrap_or(&destination);
        let mut builder = tempfile::Builder::new();
        let made = builder
            .prefix(".tilesim-")
            .disable_cleanup(true)
            .make_in(folder, unfinished::create)?;
        pending.rename = Some((made.path().to_owned(), destination));
        let file = made.into_file();
        let replaces = permissions.is_some();
        if let Some(permissions) = permissions {
            file.set_permissions(permissions)?;
        }
        Ok(new(file, replaces, pending))
    }

    /// Ends the writing. Whatever can go wrong for want of space does so here at the latest.
    pub fn finish(mut self) -> Result<Pending> {
        let mut result = self.flush().and(self.failure.map_or(Ok(()), |kind| Err(kind.into())));
        if self.replaces {
            // Network file systems report a full disk only now, and an earlier file is at stake.
            result = result.and_then(|()| self.out.get_ref().sync_data());
        }
        result.map_err(|error| Error::io(&self.pending.path, error))?;
        Ok(self.pending)
    }

    fn attempt(
        &mut self,
        act: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> io::Result<()> {
        if self.failure.is_some() {
            return Ok(());
        }
        act(&mut self.out).inspect_err(|error| self.failure = Some(error.kind()))
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|out| out.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(BufWriter::flush)
    }
}

impl Pending {
    /// Makes the file appear, in one step.
    pub fn commit(self) -> Result<()> {
        Self::commit_all(vec![self])
    }

    /// Makes several files appear. [`discard_unfinished`](super::discard_unfinished) comes either
    /// before all of them or after.
    pub fn commit_all(files: Vec<Self>) -> Result<()> {
        unfinished::uninterrupted(|| {
            for file in &files {
                if let Some((temporary, destination)) = &file.rename {
                    fs::rename(temporary, destination)
                        .map_err(|error| Error::io(&file.path, error))?;
                }
            }
            Ok(())
        })
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some((temporary, _)) = &self.rename {
            unfinished::remove(temporary);
        }
    }
}

/// Writes a whole file, which appears when it is committed.
pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<Pending> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(bytes).map_err(|error| Error::io(path, error))?;
    file.finish()
}

/// Refuses, before a long run, a path that could not be written afterwards.
pub fn check_writable(path: &Path) -> Result<()> {
    // Opening and closing a pipe would tell its reader that the output had ended.
    if is_stream(path) { Ok(()) } else { AtomicFile::create(path).map(drop) }
}
