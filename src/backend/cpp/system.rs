//! The system calls that the standard library lacks.

use std::fs::File;
use std::io;
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

/// A file with no name that lives in memory.
#[cfg(target_os = "linux")]
pub fn memory_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("tilesim", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

#[cfg(not(target_os = "linux"))]
pub fn memory_file() -> io::Result<File> {
    tempfile::tempfile()
}

/// The child must not have been waited for, or its id could be another's.
pub fn signal(child: &Child, signal: Signal) {
    let _ = kill_process(Pid::from_child(child), signal);
}

/// Waits at most `limit` for any socket to have news, and says which have.
pub fn wait_for_any<'a>(
    sockets: impl Iterator<Item = &'a UnixStream>,
    limit: Duration,
) -> Vec<bool> {
    let mut watched: Vec<_> = sockets.map(|socket| PollFd::new(socket, PollFlags::IN)).collect();
    // After an interruption none has news, and the caller comes back.
    let _ = poll(&mut watched, Timespec::try_from(limit).ok().as_ref());
    watched.iter().map(|socket| !socket.revents().is_empty()).collect()
}
