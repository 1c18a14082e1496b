//! Removes the unfinished output files when a signal ends the process.

#![allow(unsafe_code, reason = "signal dispositions have no safe interface")]

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, ptr, thread};

use libc::{SIG_DFL, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use tilesim::files::discard_unfinished;

/// The thread that faults cannot go on while another cleans up, so it does that itself.
const FAULTS: [c_int; 7] = {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP]
};

/// Ctrl-C is ignored once `is_debugging` is set.
pub fn watch(is_debugging: &'static AtomicBool) {
    for signal in FAULTS {
        set_handler(signal, end_by as extern "C" fn(c_int) as libc::sighandler_t);
    }
    // A signal that `nohup` ignores, or that a profiler handles, is not deadly. But a shell's
    // background job can still be interrupted.
    let is_watched = |&signal: &c_int| matches!(signal, SIGINT | SIGTERM) || is_default(signal);
    let watched = other_deadly_signals().filter(is_watched).chain([SIGXFSZ]);
    let Ok(mut signals) = Signals::new(watched) else { return };
    thread::spawn(move || {
        // Once SIGXFSZ is caught, passing `ulimit -f` is a write error like a full disk.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            if signal != SIGINT || !is_debugging.load(Ordering::Relaxed) {
                end_by(signal);
            }
        }
    });
}

/// The signals that end a process by default and can be caught, but for faults and write errors.
fn other_deadly_signals() -> impl Iterator<Item = c_int> {
    use libc::{SIGALRM, SIGHUP, SIGPROF, SIGQUIT, SIGUSR1, SIGUSR2, SIGVTALRM, SIGXCPU};
    let posix =
        [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGVTALRM, SIGPROF];
    #[cfg(target_os = "linux")]
    let others = [libc::SIGIO, libc::SIGPWR, libc::SIGSTKFLT]
        .into_iter()
        .chain(libc::SIGRTMIN()..=libc::SIGRTMAX());
    #[cfg(not(target_os = "linux"))]
    let others = [];
    posix.into_iter().chain(others)
}

fn is_default(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == SIG_DFL
    }
}

fn set_handler(signal: c_int, handler: libc::sighandler_t) {
    // SAFETY: zeros are a valid `sigaction`, and the handler is the default or `end_by`.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        // The usual stack may be what has overflowed.
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_ONSTACK | libc::SA_NODEFER);
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}

/// Ends the process by the signal itself, which is how its parent learns the cause.
extern "C" fn end_by(signal: c_int) {
    discard_unfinished();
    set_handler(signal, SIG_DFL);
    let _ = signal_hook::low_level::raise(signal);
}
