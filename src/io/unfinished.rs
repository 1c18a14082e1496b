//! The list of temporary files that exist, for a process that has to end without unwinding.

use std::cell::Cell;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Held while a temporary file is created, renamed or removed.
static TURN: Mutex<()> = Mutex::new(());
/// Locked only during a turn, and never across a system call, so that a signal handler or a failed
/// allocation in the thread that has the turn can still read it.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

thread_local! {
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `act` wholly before another thread's [`discard_unfinished`], or never.
pub fn uninterrupted<T>(act: impl FnOnce() -> T) -> T {
    HAS_TURN.set(true);
    let turn = lock(&TURN);
    let result = act();
    drop(turn);
    HAS_TURN.set(false);
    result
}

/// Creates a temporary file, which has the permissions of any new file.
pub fn create(path: &Path) -> io::Result<File> {
    let listed = path.to_owned();
    uninterrupted(|| {
        lock(&UNFINISHED).push(listed);
        File::create_new(path).inspect_err(|_| drop(lock(&UNFINISHED).pop()))
    })
}

/// Removes a temporary file, unless it has been renamed.
pub fn remove(path: &Path) {
    uninterrupted(|| {
        let _ = fs::remove_file(path);
        lock(&UNFINISHED).retain(|listed| listed != path);
    });
}

/// Removes the temporary file of every output that has not been committed.
///
/// Call this just before ending the process without unwinding, as after a signal or when memory
/// has run out: from then on, a thread that creates or commits an output waits for ever.
pub fn discard_unfinished() {
    if !HAS_TURN.replace(true) {
        std::mem::forget(lock(&TURN));
    }
    let Ok(paths) = UNFINISHED.try_lock() else { return };
    for path in paths.iter() {
        let _ = fs::remove_file(path);
    }
}
