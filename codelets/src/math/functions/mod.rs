//! Transcendental functions that give the same bits on every CPU and OpenCL device.
//!
//! They use only correctly rounded operations, none fused, and have no tables or loops that depend
//! on the argument, so compilers vectorise them. `opencl/math/functions.cl` has the same steps.

pub mod constants;
pub mod single;
pub mod wide;

use std::ops::{Add, Mul};

/// The polynomial with these coefficients, lowest first, of which there is an even number. The
/// even and odd terms form two chains, which halves the latency.
#[inline(always)]
fn series<T, const N: usize>(x: T, terms: &[T; N]) -> T
where
    T: Copy + Add<Output = T> + Mul<Output = T>,
{
    let square = x * x;
    let (mut even, mut odd) = (terms[N - 2], terms[N - 1]);
    for pair in 1..N / 2 {
        even = even * square + terms[N - 2 - 2 * pair];
        odd = odd * square + terms[N - 1 - 2 * pair];
    }
    odd * x + even
}

#[cfg(test)]
mod tests;
