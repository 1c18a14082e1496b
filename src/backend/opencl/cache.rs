//! Compiled programs on disk. The cache only saves time, so any trouble with it is ignored.

use std::io::Write;
use std::path::PathBuf;
use std::{env, fs};

use super::Device;
use super::device::POCL;
use crate::io::{self, AtomicFile};

/// The file for one program. It holds the binary's digest, in hex, and then the binary.
pub struct Entry(Option<PathBuf>);

impl Entry {
    pub fn new(device: &Device, options: &str, source: &str) -> Self {
        // PoCL has a cache of its own, and compiles a program a second time to give out its binary.
        let Device { platform, name, driver, .. } = device;
        if platform == POCL && env::var_os("POCL_KERNEL_CACHE").is_none_or(|value| value != "0") {
            return Self(None);
        }
        let key =
            io::sha256(format!("{platform}\0{name}\0{driver}\0{options}\0{source}").as_bytes());
        Self(io::cache_folder("opencl").map(|folder| folder.join(key + ".bin")))
    }

    /// The binary, if it is there and whole: a driver may crash on a damaged one.
    pub fn load(&self) -> Option<Vec<u8>> {
        let bytes = fs::read(self.0.as_ref()?).ok()?;
        let (digest, binary) = bytes.split_at_checked(64)?;
        (digest == io::sha256(binary).as_bytes()).then(|| binary.to_vec())
    }

    pub fn store(&self, binary: impl FnOnce() -> Option<Vec<u8>>) -> Option<()> {
        let mut file = AtomicFile::create(self.0.as_ref()?).ok()?;
        let binary = binary().filter(|binary| !binary.is_empty())?;
        file.write_all(&[io::sha256(&binary).as_bytes(), &binary].concat()).ok()?;
        file.finish().ok()?.commit().ok()
    }
}
