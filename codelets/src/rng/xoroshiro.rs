//! xoroshiro128 with the constants 55, 14 and 36, and its two output functions.

use std::convert::Infallible;
use std::ops::{BitAnd, BitOr, BitXor, Shl, Shr};

use rand_core::{SeedableRng, TryRng, utils};

use super::jump_polynomial;

/// A `u64`, or a SIMD vector of them.
pub trait Word:
    Copy
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// Rotates left.
    #[inline(always)]
    fn rotl(self, by: u32) -> Self {
        self << by | self >> (64 - by)
    }
}

impl<W> Word for W where
    W: Copy
        + BitAnd<Output = W>
        + BitOr<Output = W>
        + BitXor<Output = W>
        + Shl<u32, Output = W>
        + Shr<u32, Output = W>
{
}

/// The state one step later.
#[inline(always)]
pub fn advance<W: Word>([s0, s1]: [W; 2]) -> [W; 2] {
    let t = s0 ^ s1;
    [s0.rotl(55) ^ t ^ t << 14, t.rotl(36)]
}

/// The "and, or, xor" output of a state.
#[inline(always)]
pub fn aox<W: Word>([s0, s1]: [W; 2]) -> W {
    let both = s0 & s1;
    s0 ^ s1 ^ (both.rotl(1) | both.rotl(2))
}

/// A xoroshiro128 stream that gives one output a step. Use one of its two aliases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Xoroshiro128<const AOX: bool>([u64; 2]);

/// The algorithm inside the chip. A worker's [`Generator`](super::Generator) takes two of its
/// steps a draw.
pub type Xoroshiro128Aox = Xoroshiro128<true>;

/// The algorithm of the vendor's host model: xoroshiro128+ with its constants of 2016.
pub type Xoroshiro128Plus = Xoroshiro128<false>;

impl<const AOX: bool> Xoroshiro128<AOX> {
    /// Starts from `[s0, s1]`. The all-zero state gives zeros for ever.
    pub const fn new(state: [u64; 2]) -> Self {
        Self(state)
    }

    /// Starts from `[s0, s1]` and discards four steps, as the vendor's host model does.
    pub fn initialise_and_prime(state: [u64; 2]) -> Self {
        Self((0..4).fold(state, |state, _| advance(state)))
    }

    /// The words `[s0, s1]`.
    pub const fn state(&self) -> [u64; 2] {
        self.0
    }

    /// Takes one step, and gives the output of the state before it.
    #[inline(always)]
    #[allow(clippy::should_implement_trait, reason = "the vendor's name; the stream never ends")]
    pub fn next(&mut self) -> u64 {
        let output = if AOX { aox(self.0) } else { self.0[0].wrapping_add(self.0[1]) };
        self.0 = advance(self.0);
        output
    }

    /// Skips `steps` steps, in time that grows with their logarithm.
    pub fn jump(&mut self, steps: u128) {
        let polynomial = jump_polynomial(steps);
        let mut sum = [0; 2];
        for power in 0..128 {
            if polynomial >> power & 1 == 1 {
                sum = [sum[0] ^ self.0[0], sum[1] ^ self.0[1]];
            }
            self.0 = advance(self.0);
        }
        self.0 = sum;
    }
}

impl<const AOX: bool> TryRng for Xoroshiro128<AOX> {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        // The lowest bits of the `+` output are its weakest.
        Ok((self.next() >> 32) as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.next())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

/// The seed is `s0` then `s1`, little-endian. All zeros would stick, and stand for
/// `seed_from_u64(0)`.
impl<const AOX: bool> SeedableRng for Xoroshiro128<AOX> {
    type Seed = [u8; 16];

    fn from_seed(seed: [u8; 16]) -> Self {
        match u128::from_le_bytes(seed) {
            0 => Self::seed_from_u64(0),
            state => Self([state as u64, (state >> 64) as u64]),
        }
    }
}
