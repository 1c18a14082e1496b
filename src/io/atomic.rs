//! Output files that appear whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::interrupt::unfinished;
use crate::diag::{Error, Result};

/// Symbolic links followed from one path, as in Linux.
const LINKS: usize = 40;

/// A file being written beside its destination. Dropping it leaves no trace.
pub struct AtomicFile {
    out: BufWriter<File>,
    /// Why a write failed. Later ones are dropped, so that wrappers can close down quietly.
    failure: Option<io::ErrorKind>,
    replaces: bool,
    pending: Pending,
}

/// A complete file that has yet to appear. Dropping it leaves no trace.
#[must_use = "the file appears only when it is committed"]
pub struct Pending {
    /// The path as the user gave it.
    path: PathBuf,
    /// The temporary file and its destination. A pipe or device has neither.
    rename: Option<(TempPath, PathBuf)>,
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
        let destination = std::path::absolute(links(path).last().unwrap_or_default())?;
        let folder = destination.parent().unwrap_or(&destination);
        let (file, temporary) = {
            let mut unfinished = unfinished();
            // `File::create_new` gives the permissions of any new file; tempfile's are private.
            let mut builder = tempfile::Builder::new();
            let made =
                builder.prefix(".tilesim-").make_in(folder, |path| File::create_new(path))?;
            unfinished.push(made.path().to_owned());
            made.into_parts()
        };
        pending.rename = Some((temporary, destination));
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
        let Some((temporary, destination)) = &self.rename else { return Ok(()) };
        fs::rename(temporary, destination).map_err(|error| Error::io(&self.path, error))
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some((temporary, _)) = self.rename.take() {
            let mut unfinished = unfinished();
            unfinished.retain(|path| *path != *temporary);
            drop(temporary);
        }
    }
}

/// Refuses, before a long run, a path that could not be written afterwards.
pub fn check_writable(path: &Path) -> Result<()> {
    // Opening and closing a pipe would tell its reader that the output had ended.
    if is_stream(path) { Ok(()) } else { AtomicFile::create(path).map(drop) }
}

/// Whether `path` is a pipe, a device or an open descriptor, none of which can be replaced.
pub fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
        || links(path).any(|link| link.starts_with("/dev/fd") || link.starts_with("/proc/self/fd"))
}

/// `path`, and each path that it leads to through symbolic links. The last need not exist.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(LINKS + 1)
}
