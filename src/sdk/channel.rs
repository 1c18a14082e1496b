//! This end of the link to a host program: a socket for messages, and a window of shared memory
//! for the contents of tensors. The client hands them over as standard input and output.

#![allow(unsafe_code, reason = "shared memory has no safe interface")]

use std::fs::File;
use std::io::{self, BufReader, Read, Write};

use memmap2::MmapMut;

use super::wire::Writer;
use crate::diag::{Error, Result};
use crate::system::{self, Socket};

pub struct Channel {
    socket: BufReader<Socket>,
    file: File,
    window: Option<MmapMut>,
}

fn broken(error: io::Error) -> Error {
    Error::Unavailable(format!("the link to the host program failed: {error}"))
}

impl Channel {
    pub fn open() -> Result<Self> {
        system::require_linux("Poplar host programs")?;
        let (socket, file) = system::socket_and_file_of_parent().map_err(broken)?;
        Ok(Self { socket: BufReader::with_capacity(1 << 16, socket), file, window: None })
    }

    /// Calls `then` on another thread, once the program has ended.
    pub fn when_closed(&self, then: impl FnOnce() + Send + 'static) -> Result<()> {
        let socket = self.socket.get_ref().try_clone().map_err(broken)?;
        std::thread::spawn(move || {
            system::wait_for_hangup(&socket);
            then();
        });
        Ok(())
    }

    /// Reads the next message. False if the program has ended.
    pub fn read(&mut self, message: &mut Vec<u8>) -> bool {
        let mut len = [0; 8];
        self.socket.read_exact(&mut len).is_ok() && {
            message.resize(u64::from_le_bytes(len) as usize, 0);
            self.socket.read_exact(message).is_ok()
        }
    }

    pub fn write(&mut self, message: &Writer) -> Result<()> {
        let mut framed = Writer::default();
        self.socket.get_mut().write_all(&framed.bytes(&message.0).0).map_err(broken)
    }

    /// The start of the window, which grows as needed.
    pub fn window(&mut self, bytes: usize) -> Result<&mut [u8]> {
        if self.window.as_ref().is_none_or(|window| window.len() < bytes) {
            self.file.set_len(bytes.max(1 << 16).next_power_of_two() as u64).map_err(broken)?;
            // SAFETY: the file never shrinks, and the program touches it only while this process
            // waits for its answer.
            self.window = Some(unsafe { MmapMut::map_mut(&self.file) }.map_err(broken)?);
        }
        Ok(&mut self.window.as_mut().expect("it was just mapped")[..bytes])
    }
}
