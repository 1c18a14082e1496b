//! The calls that differ between operating systems. Both files offer the same names.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod calls;

pub use calls::*;

use crate::diag::{Error, Result};

/// Refuses `what`, such as "C++ codelets", on any other system.
pub fn require_linux(what: &str) -> Result<()> {
    if cfg!(target_os = "linux") {
        return Ok(());
    }
    Err(Error::Unavailable(format!(
        "{what} run only on Linux; use a container, a virtual machine or WSL"
    )))
}
