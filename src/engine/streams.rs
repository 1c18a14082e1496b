//! What a run asks of the host that started it.

use crate::diag::Result;

/// The host's ends of a graph's streams, which are known by their numbers. The buffers are the
/// host's, so that an item is copied only once here.
pub trait Streams {
    /// The next item of a stream from the host, which has this many bytes.
    fn receive(&mut self, stream: usize, bytes: usize) -> Result<&[u8]>;
    /// Room for an item that goes to the host.
    fn buffer(&mut self, bytes: usize) -> Result<&mut [u8]>;
    /// Delivers the item that was put in the last [`buffer`](Self::buffer).
    fn send(&mut self, stream: usize, bytes: usize) -> Result<()>;
    /// Takes what codelets have just printed.
    fn print(&mut self, text: &str) -> Result<()>;
}
