//! The memory that tilesim shares with its runners, named by the addresses that it has there.

#![allow(unsafe_code, reason = "memory that other processes write")]

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use memmap2::{MmapMut, MmapOptions, MmapRaw};

use crate::cpp::runner::protocol::ARENA_BASE;
use crate::diag::{Error, Result};
use crate::system::memory_file;

/// A multiple of every page size. Pages that nothing touches cost nothing.
pub const PAGE: usize = 1 << 16;

pub struct Arena {
    file: File,
    /// Raw, since no reference may cover bytes while a runner can write them.
    map: MmapRaw,
    used: usize,
}

/// The arena, for the executor and for the images that the engine's state may fetch from.
#[derive(Clone)]
pub struct SharedArena(Arc<Mutex<Arena>>);

impl SharedArena {
    pub fn new() -> Result<Self> {
        Ok(Self(Arc::new(Mutex::new(Arena::new()?))))
    }

    pub fn lock(&self) -> MutexGuard<'_, Arena> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn shortage(error: io::Error) -> Error {
    Error::Unavailable(format!(
        "this computer cannot share memory with C++ codelets ({error}); use smaller tensors"
    ))
}

fn map(file: &File, offset: usize, len: usize) -> Result<MmapMut> {
    // SAFETY: the file has no name and never shrinks. Only a runner can change it behind our back,
    // and only while tilesim waits for it and holds no reference to the bytes.
    unsafe { MmapOptions::new().offset(offset as u64).len(len).map_mut(file) }.map_err(shortage)
}

/// Room in the arena for what is written afresh for each run. It grows when it must.
pub struct Scratch {
    address: u64,
    size: usize,
}

impl Scratch {
    pub const EMPTY: Self = Self { address: ARENA_BASE, size: 0 };

    /// The address of at least `size` bytes.
    pub fn reserve(&mut self, size: usize, arena: &mut Arena) -> Result<u64> {
        if size > self.size {
            let size = size.max(2 * self.size);
            *self = Self { address: arena.allocate(size, 64, 0)?, size };
        }
        Ok(self.address)
    }
}

impl Arena {
    fn new() -> Result<Self> {
        let file = memory_file().map_err(shortage)?;
        file.set_len(PAGE as u64).map_err(shortage)?;
        Ok(Self { map: map(&file, 0, PAGE)?.into(), file, used: 0 })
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
            self.map = map(&self.file, 0, len)?.into();
        }
        Ok(ARENA_BASE + start as u64)
    }

    /// The start of `len` bytes, which must be inside the mapping.
    fn pointer(&self, address: u64, len: usize) -> *mut u8 {
        let offset = (address - ARENA_BASE) as usize;
        assert!(len <= self.map.len() && offset <= self.map.len() - len);
        self.map.as_mut_ptr().wrapping_add(offset)
    }

    /// Only while the runners are idle.
    pub fn bytes(&self, address: u64, len: usize) -> &[u8] {
        // SAFETY: the bytes are mapped for as long as `self` is borrowed, and nothing writes them.
        unsafe { std::slice::from_raw_parts(self.pointer(address, len), len) }
    }

    /// Only while the runners are idle.
    pub fn bytes_mut(&mut self, address: u64, len: usize) -> &mut [u8] {
        // SAFETY: as for `bytes`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.pointer(address, len), len) }
    }

    /// Only while the runners are idle.
    pub fn write<T: bytemuck::Pod>(&mut self, address: u64, items: &[T]) {
        self.bytes_mut(address, size_of_val(items)).copy_from_slice(bytemuck::cast_slice(items));
    }

    /// All that comes before `address`, and `len` bytes from there on.
    pub fn split(&mut self, address: u64, len: usize) -> (&mut [u8], &mut [u8]) {
        let before = (address - ARENA_BASE) as usize;
        self.bytes_mut(ARENA_BASE, before + len).split_at_mut(before)
    }

    /// A word that a runner may be changing at this moment.
    pub fn word(&self, address: u64) -> u64 {
        assert!(address.is_multiple_of(8));
        // SAFETY: the word is aligned and inside the mapping, which is writable.
        unsafe { AtomicU64::from_ptr(self.pointer(address, 8).cast()) }.load(Ordering::Relaxed)
    }

    /// A mapping of its own for memory that starts on a [`PAGE`].
    pub fn lend(&self, address: u64, len: usize) -> Result<MmapMut> {
        map(&self.file, (address - ARENA_BASE) as usize, len)
    }
}
