//! The memory that tilesim shares with its runners, named by the addresses that it has there.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapMut, MmapOptions};

use crate::cpp::runner::protocol::ARENA_BASE;
use crate::diag::{Error, Result};

/// A multiple of every page size. Pages that nothing touches cost nothing.
pub const PAGE: usize = 1 << 16;

pub struct Arena {
    file: File,
    map: MmapMut,
    used: usize,
}

fn shortage(error: io::Error) -> Error {
    Error::Unavailable(format!(
        "this computer cannot share memory with C++ codelets ({error}); use smaller tensors"
    ))
}

/// A file with no name that lives in memory.
#[cfg(target_os = "linux")]
pub fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a valid C string.
    match unsafe { libc::memfd_create(c"tilesim".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, so nothing else owns it.
        descriptor => Ok(unsafe { std::os::fd::FromRawFd::from_raw_fd(descriptor) }),
    }
}

#[cfg(not(target_os = "linux"))]
pub use tempfile::tempfile as memory_file;

fn map(file: &File, offset: usize, len: usize) -> Result<MmapMut> {
    // SAFETY: the file has no name and never shrinks. Only a runner can change it behind our back,
    // and only while tilesim waits for it and holds no reference to the bytes.
    unsafe { MmapOptions::new().offset(offset as u64).len(len).map_mut(file) }.map_err(shortage)
}

impl Arena {
    pub fn new() -> Result<Self> {
        let file = memory_file().map_err(shortage)?;
        file.set_len(PAGE as u64).map_err(shortage)?;
        Ok(Self { map: map(&file, 0, PAGE)?, file, used: 0 })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn size(&self) -> u64 {
        self.map.len() as u64
    }

    /// Zeroed memory, with at least `gap` unused bytes on each side. A stray index lands there,
    /// where the checker sees it and where it does no harm.
    pub fn allocate(&mut self, size: usize, align: usize, gap: usize) -> Result<u64> {
        let start = (self.used + gap).next_multiple_of(align);
        self.used = start + size + gap;
        if self.used > self.map.len() {
            let len = (self.used + self.used / 4).next_multiple_of(16 * PAGE);
            self.file.set_len(len as u64).map_err(shortage)?;
            self.map = map(&self.file, 0, len)?;
        }
        Ok(ARENA_BASE + start as u64)
    }

    /// Allocates a copy of `items`.
    pub fn store<T: bytemuck::Pod>(&mut self, items: &[T], align: usize) -> Result<u64> {
        let bytes = bytemuck::cast_slice(items);
        let address = self.allocate(bytes.len(), align.max(16), 32)?;
        self.bytes_mut(address, bytes.len()).copy_from_slice(bytes);
        Ok(address)
    }

    pub fn bytes(&self, address: u64, len: usize) -> &[u8] {
        &self.map[(address - ARENA_BASE) as usize..][..len]
    }

    pub fn bytes_mut(&mut self, address: u64, len: usize) -> &mut [u8] {
        &mut self.map[(address - ARENA_BASE) as usize..][..len]
    }

    /// A word that a runner may be changing at this moment.
    pub fn word(&self, address: u64) -> u64 {
        let offset = (address - ARENA_BASE) as usize;
        assert!(offset.is_multiple_of(8) && offset < self.map.len());
        // SAFETY: the word is aligned and inside the mapping, which is writable.
        unsafe { AtomicU64::from_ptr(self.map.as_ptr().add(offset).cast_mut().cast()) }
            .load(Ordering::Relaxed)
    }

    /// A mapping of its own for memory that starts on a [`PAGE`].
    pub fn lend(&self, address: u64, len: usize) -> Result<MmapMut> {
        map(&self.file, (address - ARENA_BASE) as usize, len)
    }
}
