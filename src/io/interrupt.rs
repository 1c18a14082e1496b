//! Removes unfinished output when a signal ends the process.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

static ENABLED: AtomicBool = AtomicBool::new(false);
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Lets this module handle signals, which a library must not do unasked. Nothing is installed
/// until the first output is created.
pub fn clean_up_on_interrupt() {
    ENABLED.store(true, Ordering::Relaxed);
}

/// The temporary files that exist. Hold the lock while creating one, so that no signal misses it.
pub fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    static WATCH: Once = Once::new();
    if ENABLED.load(Ordering::Relaxed) {
        WATCH.call_once(watch_signals);
    }
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
fn watch_signals() {
    use std::io::IsTerminal;

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    // Under `nohup`, stderr is never a terminal, and hang-ups must stay ignored.
    let hang_up = std::io::stderr().is_terminal().then_some(SIGHUP);
    let watched = [SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(hang_up);
    let Ok(mut signals) = signal_hook::iterator::Signals::new(watched) else { return };
    std::thread::spawn(move || {
        // Once SIGXFSZ is caught, passing `ulimit -f` is a write error like a full disk.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            let paths = unfinished();
            for path in paths.iter() {
                let _ = std::fs::remove_file(path);
            }
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}

#[cfg(not(unix))]
fn watch_signals() {}
