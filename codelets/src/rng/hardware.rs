//! A worker's hardware generator: its seeding and its instructions.

use std::array;
use std::convert::Infallible;

use bytemuck::{Pod, Zeroable};
use half::f16;
use rand_core::{SeedableRng, TryRng, utils};

use super::{Xoroshiro128Aox, grand, rmask_keeps};

/// What `set_seed` gives every worker of every tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Seed {
    /// The two seed words.
    pub words: [u32; 2],
    /// Tells apart operations that share a seed.
    pub modifier: u32,
    /// Draws that each worker discards.
    pub warmup: u32,
    /// Whether each worker's registers are hashed first: see [`with_hashing`](Self::with_hashing).
    pub hashed: bool,
}

impl Seed {
    /// The warm-up of current Poplar SDKs (grade: source). Up to SDK 1.3 it was 10 (grade: chip).
    pub const WARMUP: u32 = 15;

    /// A seed with modifier 0 and the usual warm-up.
    pub const fn new(a: u32, b: u32) -> Self {
        Self { words: [a, b], modifier: 0, warmup: Self::WARMUP, hashed: false }
    }

    /// The same seed with another modifier.
    pub const fn with_modifier(self, modifier: u32) -> Self {
        Self { modifier, ..self }
    }

    /// The same seed with another warm-up.
    pub const fn with_warmup(self, warmup: u32) -> Self {
        Self { warmup, ..self }
    }

    /// The same seed, with or without a hash of each worker's registers before the warm-up.
    ///
    /// The chip's seeding gives related streams to different workers, and to different seeds. The
    /// hash makes them unrelated. It is tilesim's own, so a chip must be given the resulting states.
    pub const fn with_hashing(self, hashed: bool) -> Self {
        Self { hashed, ..self }
    }

    /// A worker's registers before the hash and the warm-up. Grade: chip for tile 0; source for the rest.
    #[doc(hidden)]
    pub const fn registers(self, tile: u32, worker: u32) -> [u32; 4] {
        let [a, b] = self.words;
        [a, b, (tile << 4 ^ 0xAAAA_AAA0) | worker, self.modifier ^ 0x5555_5555]
    }
}

/// Four Feistel rounds of SplitMix64's finaliser. Distinct states stay distinct, and only the zero
/// state, which no seed gives, hashes to zero.
fn hash([mut low, mut high]: [u64; 2]) -> [u64; 2] {
    let mix = |word: u64| {
        let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        word ^ word >> 31
    };
    for _ in 0..2 {
        low ^= mix(high);
        high ^= mix(low);
    }
    [low, high]
}

/// One worker's generator. Every instruction takes one *draw*, which is two xoroshiro128aox steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Generator([u64; 2]);

impl Generator {
    /// Sets the registers `[PRNG_0_0, PRNG_0_1, PRNG_1_0, PRNG_1_1]`. Grade: chip.
    pub fn from_registers(registers: [u32; 4]) -> Self {
        bytemuck::cast(registers)
    }

    /// The registers, in the order that [`from_registers`](Self::from_registers) takes.
    pub fn registers(&self) -> [u32; 4] {
        bytemuck::cast(*self)
    }

    /// The state after writing `v` to `PRNG_SEED`. Grade: chip.
    pub fn from_prng_seed(v: u32) -> Self {
        Self::from_registers([v, !v, v << 13 | !v >> 19, !v << 13 | v >> 19])
    }

    /// The state when a program is loaded. Grade: chip for the first IPU; a guess for later ones.
    pub fn at_program_load(tile: u32, worker: u32) -> Self {
        Self::from_prng_seed(tile.wrapping_mul(8).wrapping_add(worker))
    }

    /// The state after `set_seed`, warm-up included.
    pub fn seeded(seed: Seed, tile: u32, worker: u32) -> Self {
        let mut generator = Self::from_registers(seed.registers(tile, worker));
        if seed.hashed {
            generator.0 = hash(generator.0);
        }
        generator.skip(seed.warmup.into());
        generator
    }

    /// Discards `draws` draws, jumping ahead when that is quicker.
    pub fn skip(&mut self, draws: u64) {
        const JUMP_FROM: u64 = 1024;
        if draws < JUMP_FROM {
            for _ in 0..draws {
                self.draw();
            }
        } else {
            let mut stream = Xoroshiro128Aox::new(self.0);
            stream.jump(2 * u128::from(draws));
            self.0 = stream.state();
        }
    }

    #[inline(always)]
    fn draw(&mut self) -> [u64; 2] {
        let mut stream = Xoroshiro128Aox::new(self.0);
        let outputs = [stream.next(), stream.next()];
        self.0 = stream.state();
        outputs
    }

    /// 32 random bits. Grade: chip.
    #[inline(always)]
    pub fn urand32(&mut self) -> u32 {
        self.urand64() as u32
    }

    /// 64 random bits. Grade: chip for the one draw and the low half; the high half is inferred.
    #[inline(always)]
    pub fn urand64(&mut self) -> u64 {
        self.draw()[0]
    }

    /// Two roughly normal values, each a multiple of 1/32 within ±5.8125. Grade: inferred.
    #[inline]
    pub fn f32v2grand(&mut self) -> [f32; 2] {
        self.draw().map(grand)
    }

    /// The same values as [`f32v2grand`](Self::f32v2grand), which f16 holds exactly.
    pub fn f16v2grand(&mut self) -> [f16; 2] {
        self.f32v2grand().map(f16::from_f32)
    }

    /// Keeps each lane with probability `p / 65536`, and makes it +0 otherwise. Grade: inferred.
    pub fn f16v4rmask(&mut self, x: [f16; 4], p: u32) -> [f16; 4] {
        self.rmask(x, p)
    }

    /// The f32 form. Grade: lane 0 is inferred; lane 1 is a guess.
    pub fn f32v2rmask(&mut self, x: [f32; 2], p: u32) -> [f32; 2] {
        self.rmask(x, p)
    }

    fn rmask<T: Pod, const N: usize>(&mut self, x: [T; N], p: u32) -> [T; N] {
        let bits = self.urand64();
        let p = p & 0x1_ffff; // The operand has 17 bits.
        array::from_fn(|lane| if rmask_keeps(bits, lane, p) { x[lane] } else { T::zeroed() })
    }
}

/// `next_u32` is `urand32`, and `next_u64` is `urand64`.
impl TryRng for Generator {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.urand32())
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.urand64())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

/// Seeds as [`Xoroshiro128Aox`] does. No chip is seeded this way: see [`Generator::seeded`].
impl SeedableRng for Generator {
    type Seed = [u8; 16];

    fn from_seed(seed: [u8; 16]) -> Self {
        Self(Xoroshiro128Aox::from_seed(seed).state())
    }
}
