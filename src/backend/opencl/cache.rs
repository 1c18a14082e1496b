//! Compiled programs on disk. The cache only saves time, so any trouble with it is ignored.

use std::{env, fs};

use super::Device;
use super::device::POCL;
use crate::io::{Cache, sha256};

/// The place of one program in the cache.
pub struct Entry {
    cache: Cache,
    key: String,
}

impl Entry {
    pub fn new(device: &Device, options: &str, source: &str) -> Option<Self> {
        // PoCL has a cache of its own, and compiles a program a second time to give out its binary.
        let Device { platform, name, driver, .. } = device;
        if platform == POCL && env::var_os("POCL_KERNEL_CACHE").is_none_or(|value| value != "0") {
            return None;
        }
        let key = sha256(format!("{platform}\0{name}\0{driver}\0{options}\0{source}").as_bytes());
        Some(Self { cache: Cache::open("opencl")?, key })
    }

    /// The binary, if it is there and whole: a driver may crash on a damaged one.
    pub fn load(&self) -> Option<Vec<u8>> {
        let (path, ()) = self.cache.find(&self.key)?;
        fs::read(path).ok()
    }

    pub fn store(&self, binary: impl FnOnce() -> Option<Vec<u8>>) -> Option<()> {
        let binary = binary().filter(|binary| !binary.is_empty())?;
        let product = self.cache.add_bytes(&binary).ok()?;
        self.cache.record(&self.key, &product, &()).ok()
    }
}
