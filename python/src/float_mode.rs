//! The processor's own floating-point mode, which other Python packages may have changed.
//!
//! PyTorch can flush subnormals to zero, and so does any library that was built with `-ffast-math`.
//! The library's bits need the default mode.

#![allow(unsafe_code, reason = "the C library's `fenv.h`")]

use std::ffi::c_int;

/// Room for any platform's `fenv_t`.
type Environment = [u64; 8];

/// `FE_DFL_ENV`, in both glibc and musl.
const DEFAULT: *const Environment = std::ptr::without_provenance(usize::MAX);

unsafe extern "C" {
    fn fegetenv(environment: *mut Environment) -> c_int;
    fn fesetenv(environment: *const Environment) -> c_int;
}

/// Calls `work`, which must not unwind, in the default mode. Threads that it starts keep that mode.
pub fn in_default<T>(work: impl FnOnce() -> T) -> T {
    if !cfg!(target_os = "linux") {
        return work();
    }
    let mut callers = Environment::default();
    // SAFETY: there is room for the environment, and the other pointer is the header's constant.
    unsafe {
        fegetenv(&mut callers);
        fesetenv(DEFAULT);
    }
    let result = work();
    // SAFETY: `fegetenv` has filled it in.
    unsafe { fesetenv(&callers) };
    result
}
