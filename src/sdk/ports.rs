//! The host's ends of a running engine's streams, remote buffers and host functions.

use std::collections::VecDeque;

use super::exception::throw;
use super::lower::Port;
use super::session::Session;
use crate::diag::Result;
use crate::engine::Streams;
use crate::tensor::words;

pub struct Ports<'a> {
    session: &'a mut Session,
    /// The engine's.
    id: u64,
    ports: &'a [Port],
    /// Those that the next copy of a remote buffer is about.
    rows: Vec<i128>,
    /// The inputs of the next call of a host function, or the outputs of the last that are left.
    arguments: VecDeque<Vec<u8>>,
}

impl<'a> Ports<'a> {
    pub fn new(session: &'a mut Session, id: u64, ports: &'a [Port]) -> Self {
        Self { session, id, ports, rows: Vec::new(), arguments: VecDeque::new() }
    }
}

impl Streams for Ports<'_> {
    fn receive(&mut self, stream: usize, bytes: usize) -> Result<&[u8]> {
        match &self.ports[stream] {
            Port::Stream(stream) => Ok(self.session.transfer("fill", &stream.name, bytes)?),
            Port::Remote(buffer) => {
                let window = self.session.channel.window(bytes)?;
                self.session.executables.get(self.id)?.remote.read(buffer, &self.rows, window)?;
                Ok(window)
            }
            Port::Argument => {
                let window = self.session.channel.window(bytes)?;
                window.copy_from_slice(&self.arguments.pop_front().expect("a call came before"));
                Ok(window)
            }
            _ => unreachable!("the other ports are only sent to"),
        }
    }

    fn buffer(&mut self, bytes: usize) -> Result<&mut [u8]> {
        self.session.channel.window(bytes)
    }

    fn send(&mut self, stream: usize, bytes: usize) -> Result<()> {
        match &self.ports[stream] {
            Port::Stream(stream) => self.session.transfer("take", &stream.name, bytes).map(drop),
            Port::Rows(dtype) => {
                let rows = words(*dtype, self.session.channel.window(bytes)?);
                self.rows = rows.filter_map(|bits| dtype.decode(bits).to_integer()).collect();
                Ok(())
            }
            Port::Remote(buffer) => {
                let remote = &mut self.session.executables.get(self.id)?.remote;
                Ok(remote.write(buffer, &self.rows, self.session.channel.window(bytes)?)?)
            }
            Port::Argument => {
                self.arguments.push_back(self.session.channel.window(bytes)?.to_vec());
                Ok(())
            }
            Port::Call(name, outputs) => {
                self.arguments =
                    self.session.call(name, self.arguments.make_contiguous(), outputs)?.into();
                Ok(())
            }
            Port::Abort(message) => throw!("application_runtime_error", "{message}"),
            Port::Print(format, tensor) => {
                let text = format.text(tensor.dtype(), tensor.shape(), self.buffer(bytes)?);
                self.session.print("stderr", &text)
            }
        }
    }

    fn print(&mut self, text: &str) -> Result<()> {
        self.session.print("stdout", text)
    }
}
