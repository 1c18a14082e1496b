//! Where compiled code is kept between runs.

use std::path::PathBuf;
use std::{env, fs};

/// The cache's folder of this name, which is made if need be, unless that is impossible.
pub fn cache_folder(name: &str) -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let root = variable("TILESIM_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("tilesim")))
        .or_else(|| Some(variable("HOME")?.join(".cache/tilesim")))?;
    std::path::absolute(root.join(name)).ok().filter(|folder| fs::create_dir_all(folder).is_ok())
}
