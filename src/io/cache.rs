//! The folders in which compiled code is kept between runs.
//!
//! A product is a file that is named by its digest. An entry leads from a key to a product, and
//! holds what its maker knows of it. Whatever is damaged is not found, and so is made again.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use etcetera::base_strategy::{BaseStrategy, Xdg};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::hex::sha256;

/// A file that has not been used for this long goes when another is added.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// The user's cache of this name, which is made if need be, unless that is impossible.
    pub fn open(name: &str) -> Option<Self> {
        let root = match env::var_os("TILESIM_CACHE").filter(|root| !root.is_empty()) {
            Some(root) => root.into(),
            None => Xdg::new().ok()?.cache_dir().join("tilesim"),
        };
        let folder = std::path::absolute(root.join(name)).ok()?;
        fs::create_dir_all(&folder).ok()?;
        Some(Self { folder })
    }

    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The product and the facts that were recorded under `key`, if both are whole.
    pub fn find<T: DeserializeOwned>(&self, key: &str) -> Option<(PathBuf, T)> {
        let entry = self.entry(key);
        let text = fs::read_to_string(&entry).ok()?;
        let (_, json) =
            text.split_once('\n').filter(|(sum, json)| *sum == sha256(json.as_bytes()))?;
        let (name, facts): (String, T) = serde_json::from_str(json).ok()?;
        let product = self.folder.join(&name);
        if sha256(&fs::read(&product).ok()?) != name {
            return None;
        }
        for path in [&entry, &product] {
            // A cache that is read only works without this mark of use.
            let _ = fs::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some((product, facts))
    }

    /// Makes a product of a file that is on the cache's file system, by moving it.
    pub fn add_file(&self, file: &Path) -> io::Result<PathBuf> {
        self.evict();
        let product = self.folder.join(sha256(&fs::read(file)?));
        replace(file, &product)?;
        Ok(product)
    }

    pub fn add_bytes(&self, bytes: &[u8]) -> io::Result<PathBuf> {
        self.add_file(&self.temporary(bytes)?)
    }

    /// Makes `key` lead to a product.
    pub fn record(&self, key: &str, product: &Path, facts: &impl Serialize) -> io::Result<()> {
        let name = product.file_name().unwrap_or_default().to_string_lossy();
        let json = serde_json::to_string(&(name, facts))?;
        let text = format!("{}\n{json}", sha256(json.as_bytes()));
        replace(&self.temporary(text.as_bytes())?, &self.entry(key))
    }

    fn entry(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{key}.entry"))
    }

    fn temporary(&self, bytes: &[u8]) -> io::Result<tempfile::TempPath> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(bytes)?;
        Ok(file.into_temp_path())
    }

    fn evict(&self) {
        for file in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let modified = file.metadata().and_then(|file| file.modified());
            if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                let _ = fs::remove_file(file.path());
            }
        }
    }
}

/// Renames a file, even over a folder that damage has left in its place.
fn replace(from: &Path, to: &Path) -> io::Result<()> {
    if to.is_dir() {
        fs::remove_dir_all(to)?;
    }
    fs::rename(from, to)
}
