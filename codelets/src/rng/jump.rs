//! Jump-ahead. The step is a linear map `T` over GF(2), so `T^n` equals `x^n`, reduced by the
//! characteristic polynomial of `T`, evaluated at `T`.

/// The characteristic polynomial without its leading `x^128`; bit `i` is the coefficient of `x^i`.
const CHARACTERISTIC: u128 = 0x65_3ced_7f29_f88a_5fd6_6762_f0e1_c001;

fn times_x(a: u128) -> u128 {
    a << 1 ^ if a >> 127 == 1 { CHARACTERISTIC } else { 0 }
}

fn square(a: u128) -> u128 {
    (0..128).rev().fold(0, |sum, bit| times_x(sum) ^ if a >> bit & 1 == 1 { a } else { 0 })
}

/// Bit `i` says whether the state after `i` steps is a term of the state after `steps` steps.
pub fn jump_polynomial(steps: u128) -> u128 {
    (0..128 - steps.leading_zeros()).rev().fold(1, |power, bit| {
        if steps >> bit & 1 == 1 { times_x(square(power)) } else { square(power) }
    })
}
