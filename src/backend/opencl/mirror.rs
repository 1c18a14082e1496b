//! The device's copies of the variables and generators, and which side holds the latest values.

use std::ops::Range;
use std::sync::Arc;

use super::queue::{Buffer, Queue};
use crate::diag::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Latest {
    /// Nothing has written it, so it is all zeros.
    Nowhere,
    Host,
    Device,
    Both,
}

/// The device's side of one block of host memory. It is allocated when a step first needs it.
pub struct Mirror {
    len: usize,
    /// Every buffer but the last has this many bytes.
    buffer_len: usize,
    buffers: Vec<Arc<Buffer>>,
    pub latest: Latest,
}

/// A byte of device memory.
#[derive(Clone)]
pub struct Address {
    pub buffer: Arc<Buffer>,
    pub offset: usize,
}

impl Address {
    pub fn plus(&self, bytes: usize) -> Self {
        Self { buffer: self.buffer.clone(), offset: self.offset + bytes }
    }

    /// The bytes from here to the end of the buffer.
    pub fn room(&self) -> usize {
        self.buffer.len - self.offset
    }
}

impl Mirror {
    pub fn new(len: usize, buffer_len: usize, latest: Latest) -> Self {
        Self { len, buffer_len, buffers: Vec::new(), latest }
    }

    /// Whether these bytes lie in one buffer.
    pub fn is_contiguous(&self, bytes: &Range<usize>) -> bool {
        bytes.start / self.buffer_len == (bytes.end - 1) / self.buffer_len
    }

    pub fn address(&mut self, queue: &Queue, byte: usize) -> Result<Address> {
        if self.buffers.is_empty() {
            let starts = (0..self.len).step_by(self.buffer_len);
            let allocate = |start| queue.allocate(self.buffer_len.min(self.len - start));
            self.buffers = starts.map(allocate).collect::<Result<_>>()?;
        }
        let buffer = self.buffers[byte / self.buffer_len].clone();
        Ok(Address { buffer, offset: byte % self.buffer_len })
    }

    /// Brings the device's copy, of which an address has been taken, up to date.
    pub fn send(&mut self, queue: &Queue, host: &[u8]) -> Result<()> {
        for (buffer, bytes) in self.buffers.iter().zip(host.chunks(self.buffer_len)) {
            match self.latest {
                Latest::Nowhere => queue.zero(buffer)?,
                Latest::Host => queue.write(buffer, bytes)?,
                Latest::Device | Latest::Both => return Ok(()),
            }
        }
        self.latest = Latest::Both;
        Ok(())
    }

    /// Brings these bytes of the host's copy up to date, which must be out of date.
    pub fn fetch(&mut self, queue: &Queue, host: &mut [u8], bytes: Range<usize>) -> Result<()> {
        let mut start = bytes.start;
        while start < bytes.end {
            let from = self.address(queue, start)?;
            let end = bytes.end.min(start + from.room());
            queue.read(&from.buffer, from.offset, &mut host[start..end])?;
            start = end;
        }
        if bytes.len() == self.len {
            self.latest = Latest::Both;
        }
        Ok(())
    }
}
