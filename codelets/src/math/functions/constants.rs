//! The constants of the transcendental functions, for the CPU and the OpenCL kernels alike.

use crate::num::pow2;

/// ln 2 in two parts. The first is short, so that its product with an exponent is exact.
pub const LN_2: [f64; 2] = [0xb172_17f7_u32 as f64 * pow2(-32), 1.908_214_929_270_587_7e-10];
/// Likewise, for f32.
pub const SINGLE_LN_2: [f32; 2] = [0xb17 as f32 / 4096.0, 3.194_618_3e-5];

/// The first 208 bits of 2/π, in pieces whose product with an f32 is exact in f64.
pub const TWO_OVER_PI: [f64; 8] = {
    const BITS: [u32; 8] =
        [0x28be60d, 0x2e4e441, 0x14a7f09, 0x357d1f5, 0x0d37703, 0x1b62959, 0x24f10e4, 0x041fe51];
    table!(|n| BITS[n] as f64 * pow2(-26 * (n as i32 + 1)); 8)
};

/// `(e^r - 1 - r) / r²`, in powers of `r`.
pub const EXP: [f64; 12] = table!(|n| 1.0 / factorial(n + 2); 12);
/// Likewise, for f32.
pub const SINGLE_EXP: [f32; 6] = table!(|n| EXP[n] as f32; 6);
/// `2 atanh(s) / s`, in powers of `s²`.
pub const LOG: [f64; 10] = table!(|n| 2.0 / (2 * n + 1) as f64; 10);
/// `sin(r) / r`, in powers of `-r²`.
pub const SIN: [f64; 8] = table!(|n| 1.0 / factorial(2 * n + 1); 8);
/// Likewise, with the terms that reach to a quarter turn.
pub const WIDE_SIN: [f64; 9] = table!(|n| 1.0 / factorial(2 * n + 1); 9);
/// `cos(r)`, in powers of `-r²`.
pub const COS: [f64; 8] = table!(|n| 1.0 / factorial(2 * n); 8);
/// `asin(s) / s`, in powers of `s²`.
pub const ASIN: [f64; 20] = table!(|n| {
    let binomial = factorial(2 * n) / (factorial(n) * factorial(n));
    binomial * pow2(-2 * n as i32) / (2 * n + 1) as f64
}; 20);

const fn factorial(n: usize) -> f64 {
    if n == 0 { 1.0 } else { n as f64 * factorial(n - 1) }
}

/// `array::from_fn` for constants.
macro_rules! table {
    (|$n:ident| $entry:expr; $len:literal) => {{
        let (mut table, mut $n) = ([0.0; $len], 0);
        while $n < $len {
            table[$n] = $entry;
            $n += 1;
        }
        table
    }};
}
use table;
