//! The files that a build read, so that the cache can tell when it is out of date.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::io::sha256;

/// A file's size and the time of its last change, which is enough for files that packages install.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp(u64, Duration);

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self(file.len(), file.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default()))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Inputs {
    /// The user's files with their digests, and with none the paths at which there was no file.
    own: Vec<(OsString, Option<String>)>,
    system: Vec<(OsString, Option<Stamp>)>,
}

fn digest(path: &Path) -> Option<String> {
    fs::read(path).ok().map(|bytes| sha256(&bytes))
}

impl Inputs {
    /// `include` has the folders that were searched for the user's files.
    pub fn new(own: &[PathBuf], include: &[PathBuf], system: &BTreeSet<PathBuf>) -> Self {
        let own = with_rivals(own, include).into_iter();
        Self {
            own: own.map(|path| (path.clone().into(), digest(&path))).collect(),
            system: system.iter().map(|path| (path.into(), Stamp::of(path))).collect(),
        }
    }

    pub fn are_current(&self) -> bool {
        self.own.iter().all(|(path, known)| digest(path.as_ref()) == *known)
            && self.system.iter().all(|(path, known)| Stamp::of(path.as_ref()) == *known)
    }

    /// Whether the compiler may have read an earlier version of a file than its digest is of.
    pub fn were_edited_since(&self, start: SystemTime) -> bool {
        let building = start..=SystemTime::now();
        let mut times =
            self.own.iter().filter_map(|(path, _)| fs::metadata(path).ok()?.modified().ok());
        times.any(|time| building.contains(&time))
    }
}

/// Adds the paths at which a new file could hide one of these from the compiler.
fn with_rivals(files: &[PathBuf], include: &[PathBuf]) -> BTreeSet<PathBuf> {
    let own_folders = files.iter().filter_map(|file| file.parent());
    let folders: BTreeSet<_> = own_folders.chain(include.iter().map(PathBuf::as_path)).collect();
    let mut paths: BTreeSet<_> = files.iter().cloned().collect();
    for file in files {
        for name in include.iter().filter_map(|folder| file.strip_prefix(folder).ok()) {
            paths.extend(folders.iter().map(|folder| folder.join(name)));
        }
    }
    paths
}
