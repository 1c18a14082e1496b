//! Zeroed host memory, aligned for every element type.

use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};

use memmap2::MmapMut;

use crate::diag::{Error, Result, refuse};

/// From this size, memory is mapped: that can fail without aborting, and can use huge pages.
const MAP_FROM: usize = 1 << 20;

/// Memory that belongs to the caller, such as a NumPy array's.
pub type Buffer = Box<dyn DerefMut<Target = [u8]> + Send + Sync + RefUnwindSafe + UnwindSafe>;

/// Bytes that start on a multiple of 8.
pub enum Storage {
    Heap {
        words: Vec<u64>,
        len: usize,
    },
    Mapped(MmapMut),
    /// Memory that C++ codelets write from another process, so an `Array` must never hold it.
    Shared(MmapMut),
    Lent(Buffer),
}

impl Storage {
    pub fn zeroed(len: usize) -> Result<Self> {
        if len < MAP_FROM {
            return Ok(Self::Heap { words: vec![0; len.div_ceil(8)], len });
        }
        let map = MmapMut::map_anon(len).map_err(|error| {
            Error::Unavailable(format!(
                "this computer cannot allocate {len} bytes ({error}); use smaller tensors"
            ))
        })?;
        // Only advice: without huge pages the memory is slower to touch, and otherwise the same.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self::Mapped(map))
    }

    pub fn lent(buffer: Buffer) -> Result<Self> {
        if buffer.is_empty() {
            return Ok(Self::default());
        } else if !buffer.as_ptr().cast::<u64>().is_aligned() {
            refuse!("a buffer must start on a multiple of 8 bytes");
        }
        Ok(Self::Lent(buffer))
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Shared(_))
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut storage = Self::zeroed(bytes.len())?;
        storage.copy_from_slice(bytes);
        Ok(storage)
    }
}

impl Default for Storage {
    fn default() -> Self {
        Self::Heap { words: Vec::new(), len: 0 }
    }
}

impl Deref for Storage {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Heap { words, len } => &bytemuck::cast_slice(words)[..*len],
            Self::Mapped(map) | Self::Shared(map) => map,
            Self::Lent(buffer) => buffer,
        }
    }
}

impl DerefMut for Storage {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap { words, len } => &mut bytemuck::cast_slice_mut(words)[..*len],
            Self::Mapped(map) | Self::Shared(map) => map,
            Self::Lent(buffer) => buffer,
        }
    }
}
