//! Several tiles' generators side by side in three vectors. Two 64-bit lanes are 128 bits, so
//! three vectors hold one tile with SSE2 or NEON, two with AVX2 and four with AVX-512.

use fearless_simd::prelude::*;

use crate::rng::{Generator, advance, aox};
use crate::vertex::WORKERS;

pub const MOST_TILES: usize = 4;
const VECTORS: usize = 3;
const MOST_LANES: usize = MOST_TILES * WORKERS;

/// The generators of the tiles that share lanes.
pub type Pack = [[Generator; WORKERS]; MOST_TILES];

#[inline(always)]
pub fn tiles_in<S: Simd>(_: S) -> usize {
    VECTORS * S::u64s::LEN / WORKERS
}

/// The 64 bits that a worker draws for one grain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Draw {
    /// `urand64`.
    Bits,
    /// The two sums of one `grand`, as u32.
    TwoSums,
    /// The four sums of two `grand`, as u16.
    FourSums,
}

#[derive(Clone, Copy)]
pub struct Lanes<S: Simd>([[S::u64s; 2]; VECTORS]);

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn load(simd: S, pack: &Pack) -> Self {
        let states: &[[u64; 2]; MOST_LANES] = bytemuck::cast_ref(pack);
        let mut lanes = Self([[S::u64s::splat(simd, 0); 2]; VECTORS]);
        for (vector, states) in lanes.0.iter_mut().zip(states.chunks(S::u64s::LEN)) {
            for (lane, state) in states.iter().enumerate() {
                (vector[0][lane], vector[1][lane]) = (state[0], state[1]);
            }
        }
        lanes
    }

    #[inline(always)]
    pub fn generator(&self, tile: usize, worker: usize) -> Generator {
        let lane = tile * WORKERS + worker;
        let ([s0, s1], lane) = (&self.0[lane / S::u64s::LEN], lane % S::u64s::LEN);
        bytemuck::cast([s0[lane], s1[lane]])
    }

    #[inline(always)]
    pub fn generators(self) -> impl Iterator<Item = [Generator; WORKERS]> {
        (0..VECTORS * S::u64s::LEN / WORKERS)
            .map(move |tile| std::array::from_fn(|worker| self.generator(tile, worker)))
    }

    #[inline(always)]
    pub fn skip_draw(&mut self) {
        for state in &mut self.0 {
            *state = advance(advance(*state));
        }
    }

    /// Every worker draws for one grain, and each tile's six go to its row from `6 * round` on.
    #[inline(always)]
    pub fn round<const N: usize>(
        &mut self,
        draw: Draw,
        rows: &mut [[u64; N]; MOST_TILES],
        round: usize,
    ) {
        // Written out, so that the states stay in registers.
        self.one_vector::<0, N>(draw, rows, round);
        self.one_vector::<1, N>(draw, rows, round);
        self.one_vector::<2, N>(draw, rows, round);
    }

    #[inline(always)]
    fn one_vector<const VECTOR: usize, const N: usize>(
        &mut self,
        draw: Draw,
        rows: &mut [[u64; N]; MOST_TILES],
        round: usize,
    ) {
        let state = &mut self.0[VECTOR];
        let drawn = match draw {
            Draw::Bits => {
                let bits = aox(*state);
                *state = advance(advance(*state));
                bits
            }
            Draw::TwoSums => grand_sums::<S>(state).bitcast(),
            Draw::FourSums => {
                let (first, second) = (grand_sums::<S>(state), grand_sums::<S>(state));
                let (first, second): (S::u64s, S::u64s) = (first.bitcast(), second.bitcast());
                (first | first >> 16) & 0xffff_ffff | (second | second >> 16) << 32
            }
        };
        for pair in 0..S::u64s::LEN / 2 {
            let lane = VECTOR * S::u64s::LEN + 2 * pair;
            let at = round * WORKERS + lane % WORKERS;
            rows[lane / WORKERS][at..at + 2].copy_from_slice(&drawn.as_slice()[2 * pair..][..2]);
        }
    }
}

/// One draw: in each 64-bit lane, the sums of the twelve 5-bit fields of its two outputs.
#[inline(always)]
fn grand_sums<S: Simd>(state: &mut [S::u64s; 2]) -> S::u32s {
    let first = pair_sums::<S>(aox(*state));
    *state = advance(*state);
    let second = pair_sums::<S>(aox(*state));
    *state = advance(*state);
    // Six 10-bit fields fold to three, in the low half for one output and the high for the other.
    // The bits that land outside those 30 only reach bits of the product that are dropped.
    let (low, high): (S::u32s, S::u32s) =
        ((first + (first >> 30)).bitcast(), ((second + (second << 30)) << 2).bitcast());
    let simd = low.token();
    let in_low_half: S::u32s = S::u64s::splat(simd, 1).bitcast();
    let folded = in_low_half.simd_eq(1).select(low, high);
    (folded * (1 << 2 | 1 << 12 | 1 << 22)) >> 22
}

/// Adds neighbouring 5-bit fields, which gives six fields of 10 bits.
#[inline(always)]
fn pair_sums<S: Simd>(bits: S::u64s) -> S::u64s {
    const EVEN_FIELDS: u64 = 0x007c_1f07_c1f0_7c1f;
    (bits & EVEN_FIELDS) + (bits >> 5 & EVEN_FIELDS)
}
