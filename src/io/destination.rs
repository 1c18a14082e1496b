//! Which file a path stands for, through any links.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::diag::{Error, Result};
use crate::system::{FileKey, file_key, open_for_lock};

/// Symbolic links followed from one path, as in Linux.
const LINKS: usize = 40;

/// Equal for paths that name one file, through symbolic links, hard links or other spellings,
/// whether or not the file exists yet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileId(Identity);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Identity {
    File(FileKey),
    Absent {
        folder: FileKey,
        name: OsString,
    },
    /// A pipe, a device or what cannot be reached. Writing to one replaces nothing, and
    /// `/dev/stdin` and `/dev/stdout` may well be one terminal.
    Other(PathBuf),
}

impl FileId {
    /// The file that `path` names at this moment.
    pub fn of(path: &Path) -> Self {
        let absent = || {
            let file = destination(path).ok()?;
            let folder = file_key(file.parent()?, &fs::metadata(file.parent()?).ok()?);
            Some(Identity::Absent { folder, name: file.file_name()?.to_owned() })
        };
        let identity = match fs::metadata(path) {
            Ok(metadata) => metadata.is_file().then(|| Identity::File(file_key(path, &metadata))),
            Err(_) => absent(),
        };
        Self(identity.unwrap_or_else(|| Identity::Other(path.to_owned())))
    }
}

/// The absolute path of the file that writing to `path` creates or replaces.
pub fn destination(path: &Path) -> io::Result<PathBuf> {
    std::path::absolute(links(path).last().unwrap_or_default())
}

/// Keeps other processes that call this from updating `path`, until the result is dropped.
///
/// The lock is on the folder, because the file may not exist yet, and an update replaces it.
pub fn lock_for_update(path: &Path) -> Result<File> {
    let lock = || {
        let file = destination(path)?;
        let folder = open_for_lock(file.parent().unwrap_or(&file))?;
        folder.lock().map(|()| folder)
    };
    lock().map_err(|error| Error::io(path, error))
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
