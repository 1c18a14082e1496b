//! Endings that run no destructors: a signal, and memory that has run out. Each removes the
//! unfinished output files first.

#![allow(unsafe_code, reason = "an allocator and signal dispositions have no safe interface")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
use std::fmt::Arguments;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, mem, panic, ptr, thread};

use libc::{SIG_DFL, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use tilesim::files::discard_unfinished;

use super::printing::Status;

/// The thread that faults cannot go on while another cleans up, so it does that itself.
const FAULTS: [c_int; 7] = {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP]
};

/// How the standard library and rayon word their panic when a thread gets no stack.
const NO_THREAD: [&str; 3] =
    ["failed to spawn thread", "ThreadPoolBuildError", "alternative stack"];

/// Until the command starts, the process is another program's, such as Python's.
static IS_WATCHING: AtomicBool = AtomicBool::new(false);
static IS_DEBUGGING: AtomicBool = AtomicBool::new(false);

/// Ctrl-C is then for the debugger, which shares the terminal. Without one it ends the codelets'
/// process, and so the run.
pub fn leave_interrupts_to_debugger() {
    IS_DEBUGGING.store(true, Ordering::Relaxed);
}

/// Call this once, before any other thread starts.
pub fn watch() {
    IS_WATCHING.store(true, Ordering::Relaxed);
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let message = panic.payload_as_str().unwrap_or_default();
        if NO_THREAD.iter().any(|words| message.contains(words)) {
            out_of_memory(format_args!("another thread; use fewer --threads"));
        }
        usual_hook(panic);
    }));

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
            if signal != SIGINT || !IS_DEBUGGING.load(Ordering::Relaxed) {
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

/// Nothing here may allocate.
fn out_of_memory(wanted: Arguments<'_>) -> ! {
    discard_unfinished();
    let _ = writeln!(io::stderr(), "error: this computer has no memory left for {wanted}");
    signal_hook::low_level::exit(Status::Refused as c_int)
}

/// The system's allocator, except that a failure is a refusal and not an abort. The library
/// maps large tensors itself, and reports when that fails; this is for all the rest.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[inline]
fn checked(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() && IS_WATCHING.load(Ordering::Relaxed) {
        out_of_memory(format_args!("{bytes} more bytes; use smaller tensors or files"));
    }
    block
}

// SAFETY: each method is the system allocator's, with the same arguments, and never unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's duties are the same.
        checked(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's duties are the same.
        checked(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's duties are the same.
        checked(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's duties are the same.
        unsafe { System.dealloc(block, layout) }
    }
}
