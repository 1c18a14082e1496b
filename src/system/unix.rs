//! The calls for Linux and macOS.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

/// Equal for two paths to one file or folder: its device and its inode.
pub type FileKey = (u64, u64);

pub fn file_key(_: &Path, metadata: &Metadata) -> FileKey {
    (metadata.dev(), metadata.ino())
}

/// What to lock, to have a folder to oneself.
pub fn open_for_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

pub fn os_string(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// A file with no name that lives in memory.
#[cfg(target_os = "linux")]
pub fn memory_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("tilesim", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

#[cfg(not(target_os = "linux"))]
pub fn memory_file() -> io::Result<File> {
    tempfile::tempfile()
}

pub type Socket = std::os::unix::net::UnixStream;

/// One end for this process, and one for a child's standard input.
pub fn socket_pair() -> io::Result<(Socket, Stdio)> {
    Socket::pair().map(|(ours, theirs)| (ours, OwnedFd::from(theirs).into()))
}

/// The socket that is this process's standard input, and the file that is its standard output.
pub fn socket_and_file_of_parent() -> io::Result<(Socket, File)> {
    let socket = Socket::from(io::stdin().as_fd().try_clone_to_owned()?);
    // This fails unless it really is a socket.
    socket.local_addr()?;
    Ok((socket, io::stdout().as_fd().try_clone_to_owned()?.into()))
}

pub fn wait_for_hangup(socket: &Socket) {
    // A hang-up is reported though no event is asked for.
    while poll(&mut [PollFd::new(socket, PollFlags::empty())], None) != Ok(1) {}
}

/// The child must not have been waited for, or its id could be another's.
pub fn signal(child: &Child, signal: Signal) {
    let _ = kill_process(Pid::from_child(child), signal);
}

/// Waits at most `limit` for any socket to have news, and says which have.
pub fn wait_for_any<'a>(sockets: impl Iterator<Item = &'a Socket>, limit: Duration) -> Vec<bool> {
    let mut watched: Vec<_> = sockets.map(|socket| PollFd::new(socket, PollFlags::IN)).collect();
    // After an interruption none has news, and the caller comes back.
    let _ = poll(&mut watched, Timespec::try_from(limit).ok().as_ref());
    watched.iter().map(|socket| !socket.revents().is_empty()).collect()
}

/// Group 0 is a new one, which the command leads.
pub fn set_process_group(command: &mut Command, group: u32) {
    command.process_group(group as i32);
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0)
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}
