//! Endings that run no destructors: a signal, and memory that has run out. Each removes the
//! unfinished output files first.

#![allow(unsafe_code, reason = "an allocator has no safe interface")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
use std::fmt::Arguments;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, panic};

use tilesim::files::discard_unfinished;

use super::printing::Status;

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

    #[cfg(unix)]
    super::signals::watch(&IS_DEBUGGING);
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
