//! The memory of NumPy arrays.

#![allow(unsafe_code, reason = "memory that Python owns")]

use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;

use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use tilesim::generate::Buffer;

/// A contiguous array of `uint8`, which can be neither freed nor resized while this lives.
///
/// As with NumPy's own functions, no other thread may write the array during the call.
pub struct Bytes(PyBuffer<u8>);

impl Bytes {
    pub fn readable(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let buffer = PyBuffer::get(array)?;
        if !buffer.is_c_contiguous() {
            return Err(PyBufferError::new_err("the array is not contiguous"));
        }
        Ok(Self(buffer))
    }

    fn pointer(&self) -> NonNull<u8> {
        NonNull::new(self.0.buf_ptr().cast()).unwrap_or(NonNull::dangling())
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the buffer is contiguous, and is held for as long as `self` is borrowed.
        unsafe { std::slice::from_raw_parts(self.pointer().as_ptr(), self.0.len_bytes()) }
    }
}

/// The same, for an array that may be written.
pub struct BytesMut(Bytes);

impl BytesMut {
    pub fn new(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let bytes = Bytes::readable(array)?;
        if bytes.0.readonly() {
            return Err(PyBufferError::new_err("the array is read-only"));
        }
        Ok(Self(bytes))
    }

    pub fn get(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`. The buffer is writable, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.0.pointer().as_ptr(), self.0.0.len_bytes()) }
    }

    /// Some of the bytes, for the library to compute in.
    ///
    /// # Safety
    ///
    /// The result must be dropped before `self` is used again, or dropped.
    pub unsafe fn lend(&mut self, bytes: Range<usize>) -> Buffer {
        Box::new(Loan(NonNull::from(&mut self.get()[bytes])))
    }
}

/// A `&mut [u8]` without its lifetime, since the library's arrays have none.
struct Loan(NonNull<[u8]>);

// SAFETY: it stands for a `&mut [u8]`, which is `Send`.
unsafe impl Send for Loan {}
// SAFETY: and `Sync`.
unsafe impl Sync for Loan {}

impl Deref for Loan {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the caller of `lend` keeps the bytes alive, and leaves them alone.
        unsafe { self.0.as_ref() }
    }
}

impl DerefMut for Loan {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`.
        unsafe { self.0.as_mut() }
    }
}
