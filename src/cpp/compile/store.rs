//! The cache of compiled codelets and runners, or a temporary one where it cannot be written.

use std::env;
use std::ops::Deref;

use super::scratch::Scratch;
use crate::diag::{Error, Result};
use crate::io::Cache;

pub struct Store {
    cache: Cache,
    _temporary: Option<Scratch>,
}

impl Store {
    pub fn open() -> Result<Self> {
        let is_writable = |cache: &Cache| tempfile::tempfile_in(cache.folder()).is_ok();
        if let Some(cache) = Cache::open("cpp").filter(is_writable) {
            return Ok(Self { cache, _temporary: None });
        }
        let temporary = Scratch::new_in(&env::temp_dir())?;
        Ok(Self { cache: Cache::in_folder(temporary.path()), _temporary: Some(temporary) })
    }

    /// The error for a write that failed.
    pub fn unwritable(&self, cause: impl std::fmt::Display) -> Error {
        Error::Unavailable(format!(
            "cannot write to the cache, {} ({cause}); make room there, or set TILESIM_CACHE to another folder",
            self.folder().display()
        ))
    }
}

impl Deref for Store {
    type Target = Cache;

    fn deref(&self) -> &Cache {
        &self.cache
    }
}
