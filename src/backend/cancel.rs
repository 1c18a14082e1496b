//! Stopping a run from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::diag::{Error, Result};

/// Stops the runs of the [`Engine`](crate::Engine) that gave it.
#[derive(Clone, Debug, Default)]
pub struct CancelHandle(Arc<AtomicBool>);

impl CancelHandle {
    /// Ends the run in progress with [`Error::Cancelled`], or else the next run. A Rust vertex or a
    /// kernel that has begun finishes first. Tensors keep what had been written, and the engine
    /// can run again.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// The error, once for each request.
    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            self.0.store(false, Ordering::Relaxed);
            return Err(Error::Cancelled);
        }
        Ok(())
    }
}
