//! Long work runs on threads of ours, so that the caller can watch for Ctrl-C without the GIL.
//!
//! Each call has a pool to itself, so that one run never waits for another. Rayon's global pool is
//! never used, since its threads would be missing after a `fork`.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tilesim::{Error, MAX_THREADS};

use crate::errors::{Failure, guarded};

/// How often signals and progress are looked at.
const TICK: Duration = Duration::from_millis(50);
/// That of a main thread, which the library's limits on nesting assume.
const STACK_BYTES: usize = 8 << 20;

struct Pool {
    process: u32,
    /// `None` for one a core.
    count: Option<usize>,
    threads: ThreadPool,
}

/// It is locked only under the GIL, and so never during a `fork`.
static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

impl Pool {
    fn take(count: Option<usize>) -> tilesim::Result<Self> {
        if let Some(count) = count.filter(|count| !(1..=MAX_THREADS).contains(count)) {
            let message = format!("{count} is not allowed; use 1 to {MAX_THREADS} threads");
            return Err(Error::invalid(message).at("threads"));
        }
        let process = std::process::id();
        let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
        let fits = |pool: &Self| (pool.process, pool.count) == (process, count);
        if let Some(position) = idle.iter().rposition(fits) {
            return Ok(idle.remove(position));
        }
        let builder = ThreadPoolBuilder::new()
            .num_threads(count.unwrap_or(0))
            .stack_size(STACK_BYTES)
            .start_handler(|_| block_interrupts());
        match builder.build() {
            Ok(threads) => Ok(Self { process, count, threads }),
            Err(error) => Err(Error::Unavailable(format!("cannot start threads ({error})"))),
        }
    }

    fn give_back(self) {
        IDLE.lock().unwrap_or_else(PoisonError::into_inner).push(self);
    }
}

/// A terminal or a notebook interrupts the whole process group. The processes that this thread
/// starts inherit its mask, so an idle engine's codelets outlive a Ctrl-C that Python handles.
#[allow(unsafe_code, reason = "signal masks have no safe interface")]
fn block_interrupts() {
    // SAFETY: the set is initialised before it is used, and only this thread's mask changes.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&mut signals);
        libc::sigaddset(&mut signals, libc::SIGINT);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
    }
}

/// Does work that cannot be stopped, with this many threads for its parallel parts.
pub fn run<T: Send>(
    py: Python<'_>,
    count: Option<usize>,
    work: impl FnOnce() -> tilesim::Result<T> + Send,
) -> PyResult<T> {
    Ok(run_watched(py, count, work, || Ok(()), || {})??)
}

/// The same, calling `tick` while it lasts. If that or a signal handler raises an exception, `stop`
/// is called, and the exception comes back as the outer error once the work has ended.
pub fn run_watched<T: Send>(
    py: Python<'_>,
    count: Option<usize>,
    work: impl FnOnce() -> tilesim::Result<T> + Send,
    tick: impl Fn() -> PyResult<()>,
    stop: impl FnOnce(),
) -> PyResult<Result<T, Failure>> {
    let pool = guarded(|| Pool::take(count))?;
    let (sender, mut receiver) = mpsc::channel();
    let ended = pool.threads.in_place_scope(|scope| {
        scope.spawn(move |_| _ = sender.send(guarded(work)));
        loop {
            // Only an exclusive reference to a receiver may cross to where there is no GIL.
            let waiting = &mut receiver;
            match py.detach(move || waiting.recv_timeout(TICK)) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => unreachable!("guarded work always answers"),
            }
            if let Err(exception) = py.check_signals().and_then(|()| tick()) {
                stop();
                py.detach(move || drop(receiver.recv()));
                return Err(exception);
            }
        }
    });
    pool.give_back();
    ended
}
