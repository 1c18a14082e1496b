//! The device's copies of the variables and generators.

use std::ops::Range;
use std::sync::Arc;

use super::queue::{Buffer, Queue};
use crate::diag::Result;
use crate::state::{Item, Replica, State, Version, ZEROS};

/// The device's side of one item. It is allocated when a step first needs it.
pub struct Mirror {
    item: Item,
    len: usize,
    /// Every buffer but the last has this many bytes.
    buffer_len: usize,
    buffers: Option<Arc<Buffers>>,
    /// That of the bytes in the buffers, once they have any.
    version: Option<Version>,
}

struct Buffers {
    queue: Arc<Queue>,
    list: Vec<Arc<Buffer>>,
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
    pub fn new(item: Item, len: usize, buffer_len: usize) -> Self {
        Self { item, len, buffer_len, buffers: None, version: None }
    }

    /// Whether these bytes lie in one buffer.
    pub fn is_contiguous(&self, bytes: &Range<usize>) -> bool {
        bytes.start / self.buffer_len == (bytes.end - 1) / self.buffer_len
    }

    fn buffers(&mut self, queue: &Arc<Queue>) -> Result<Arc<Buffers>> {
        if let Some(buffers) = &self.buffers {
            return Ok(buffers.clone());
        }
        let starts = (0..self.len).step_by(self.buffer_len);
        let allocate = |start| queue.allocate(self.buffer_len.min(self.len - start));
        let list = starts.map(allocate).collect::<Result<_>>()?;
        Ok(self.buffers.insert(Arc::new(Buffers { queue: queue.clone(), list })).clone())
    }

    pub fn address(&mut self, queue: &Arc<Queue>, byte: usize) -> Result<Address> {
        Ok(self.buffers(queue)?.address(byte))
    }

    /// Whether the device has bytes that the host lacks.
    pub fn is_newer(&self, state: &State) -> bool {
        self.version == Some(state.version(self.item)) && !state.is_on_host(self.item)
    }

    /// Brings the device's copy up to date for a command, which may then change it.
    pub fn acquire(
        &mut self,
        queue: &Arc<Queue>,
        state: &mut State,
        is_written: bool,
    ) -> Result<()> {
        let (buffers, mut version) = (self.buffers(queue)?, state.version(self.item));
        if self.version != Some(version) {
            for (buffer, bytes) in
                buffers.list.iter().zip(state.bytes(self.item)?.chunks(self.buffer_len))
            {
                if version == ZEROS { queue.zero(buffer)? } else { queue.write(buffer, bytes)? }
            }
        }
        if is_written {
            version = state.change_on(buffers, self.item);
        }
        self.version = Some(version);
        Ok(())
    }
}

impl Buffers {
    fn address(&self, byte: usize) -> Address {
        let buffer_len = self.list[0].len;
        Address { buffer: self.list[byte / buffer_len].clone(), offset: byte % buffer_len }
    }
}

impl Replica for Buffers {
    fn fetch(&self, host: &mut [u8], mut bytes: Range<usize>) -> Result<()> {
        while !bytes.is_empty() {
            let from = self.address(bytes.start);
            let end = bytes.end.min(bytes.start + from.room());
            self.queue.read(&from.buffer, from.offset, &mut host[bytes.start..end])?;
            bytes.start = end;
        }
        Ok(())
    }
}
