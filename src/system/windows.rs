//! The calls for Windows. Those that serve runners and host programs fail or do nothing, and are
//! never reached, because both are refused first.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// Equal for two paths to one file or folder. Hard links are not recognised.
pub type FileKey = PathBuf;

pub fn file_key(path: &Path, _: &Metadata) -> FileKey {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// A folder cannot be locked here, so one file stands for all of them.
pub fn open_for_lock(_folder: &Path) -> io::Result<File> {
    File::options()
        .create(true)
        .append(true)
        .read(true)
        .open(std::env::temp_dir().join("tilesim.lock"))
}

pub fn os_string(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

pub fn memory_file() -> io::Result<File> {
    tempfile::tempfile()
}

fn unsupported<T>() -> io::Result<T> {
    Err(io::ErrorKind::Unsupported.into())
}

/// None is ever opened. The type only has the methods of a Unix socket.
pub type Socket = std::net::TcpStream;

pub fn socket_pair() -> io::Result<(Socket, Stdio)> {
    unsupported()
}

pub fn socket_and_file_of_parent() -> io::Result<(Socket, File)> {
    unsupported()
}

pub fn wait_for_any<'a>(sockets: impl Iterator<Item = &'a Socket>, _: Duration) -> Vec<bool> {
    sockets.map(|_| true).collect()
}

pub fn wait_for_hangup(_: &Socket) {}

#[allow(dead_code, clippy::upper_case_acronyms, reason = "the names that rustix has for Unix")]
pub enum Signal {
    ABORT,
    ALARM,
    BUS,
    FPE,
    SEGV,
    USR1,
}

impl Signal {
    pub fn from_named_raw(_: i32) -> Option<Self> {
        None
    }
}

pub fn signal(_: &Child, _: Signal) {}

pub fn set_process_group(_: &mut Command, _: u32) {}

pub fn is_executable(_: &Path) -> bool {
    false
}

pub fn make_executable(_: &Path) -> io::Result<()> {
    unsupported()
}
