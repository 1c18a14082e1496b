//! The folder that keeps compiled codelets, the runner and the headers between runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::scratch::Scratch;
use crate::diag::{Error, Result};
use crate::io::sha256;

/// An entry that has not been used for this long goes when another is added.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct Cache {
    root: PathBuf,
    /// Stands in when the usual folder cannot be written.
    _temporary: Option<Scratch>,
}

/// A file that a product was made from, and the digest that it had; none if it did not exist.
#[derive(Serialize, Deserialize)]
struct Input(OsString, Option<String>);

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    inputs: Vec<Input>,
    /// The product's digest, which is also its name.
    product: String,
    facts: T,
}

fn digest_of(path: &Path) -> Option<String> {
    fs::read(path).ok().map(|bytes| sha256(&bytes))
}

/// Marks a file as used just now. A cache that is read only works without.
fn touch(path: &Path) {
    let _ = fs::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

impl Cache {
    pub fn open() -> Result<Self> {
        let chosen =
            crate::io::cache_folder("cpp").filter(|root| tempfile::tempfile_in(root).is_ok());
        if let Some(root) = chosen {
            return Ok(Self { root, _temporary: None });
        }
        let temporary = Scratch::new_in(&env::temp_dir())?;
        Ok(Self { root: temporary.path().to_owned(), _temporary: Some(temporary) })
    }

    /// A place to build in, from which a product can be renamed into the cache.
    pub fn scratch(&self) -> Result<Scratch> {
        Scratch::new_in(&self.root)
    }

    /// The product that was stored under `key`, if it is whole and its inputs have not changed.
    pub fn find<T: DeserializeOwned>(&self, key: &str) -> Option<(PathBuf, T)> {
        let path = self.root.join(format!("{key}.json"));
        let entry: Entry<T> = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        let product = self.root.join(&entry.product);
        let is_current =
            entry.inputs.iter().all(|Input(path, digest)| digest_of(path.as_ref()) == *digest);
        (is_current && digest_of(&product)? == entry.product).then(|| {
            touch(&path);
            touch(&product);
            (product, entry.facts)
        })
    }

    /// Moves a product, built from `inputs` since `started`, out of its scratch folder.
    pub fn store<T: Serialize>(
        &self,
        key: &str,
        built: &Path,
        (inputs, started): (&[PathBuf], SystemTime),
        facts: &T,
    ) -> Result<PathBuf> {
        self.evict();
        let name = sha256(&fs::read(built).map_err(|error| Error::io(built, error))?);
        let product = self.root.join(&name);
        fs::rename(built, &product).map_err(|error| Error::io(&product, error))?;

        let digests = inputs.iter().map(|path| Input(path.into(), digest_of(path))).collect();
        let building = started..=SystemTime::now();
        let edited = |path: &PathBuf| {
            path.metadata()
                .and_then(|file| file.modified())
                .is_ok_and(|time| building.contains(&time))
        };
        // The compiler may have read an earlier version of a file that was saved meanwhile.
        if !inputs.iter().any(edited) {
            let entry = Entry { inputs: digests, product: name, facts };
            let text = serde_json::to_vec(&entry).expect("the facts are plain data");
            let path = self.root.join(format!("{key}.json"));
            let written = fs::write(built, text).and_then(|()| fs::rename(built, &path));
            written.map_err(|error| Error::io(&path, error))?;
        }
        Ok(product)
    }

    fn evict(&self) {
        for file in fs::read_dir(&self.root).into_iter().flatten().flatten() {
            let age = file
                .metadata()
                .and_then(|file| file.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > KEPT_FOR) {
                let _ = fs::remove_file(file.path());
            }
        }
    }
}
