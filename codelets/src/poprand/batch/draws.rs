//! Several tiles' generators side by side in three vectors. Two 64-bit lanes are 128 bits, so
//! three vectors hold one tile with SSE2 or NEON, two with AVX2 and four with AVX-512.

use fearless_simd::{prelude::*, u64x2};

use crate::rng::{Generator, advance, aox};
use crate::vertex::WORKERS;

pub const MAX_TILES: usize = 4;
const VECTORS: usize = 3;
const MAX_LANES: usize = MAX_TILES * WORKERS;

/// The generators of the tiles that share lanes.
pub type Pack = [[Generator; WORKERS]; MAX_TILES];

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
        let states: &[[u64; 2]; MAX_LANES] = bytemuck::cast_ref(pack);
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
        rows: &mut [[u64; N]; MAX_TILES],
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
        rows: &mut [[u64; N]; MAX_TILES],
        round: usize,
    ) {
        let state = &mut self.0[VECTOR];
        let drawn = match draw {
            Draw::Bits => {
                let bits = output::<S>(*state);
                *state = advance(advance(*state));
                bits
            }
            Draw::TwoSums => grand_sums::<S>(state).bitcast(),
            Draw::FourSums => {
                let (first, second) = (grand_sums::<S>(state), grand_sums::<S>(state));
                let (first, second): (S::u64s, S::u64s) = (first.bitcast(), second.bitcast());
                // The sums lie side by side as the first, third, second and fourth.
                let order = u64x2::load_array(
                    first.token(),
                    [0x0706_0302_0504_0100, 0x0f0e_0b0a_0d0c_0908],
                );
                (first | second << 16)
                    .swizzle_dyn_within_blocks(S::u64s::block_splat(order).to_bytes())
            }
        };
        for pair in 0..S::u64s::LEN / 2 {
            let lane = VECTOR * S::u64s::LEN + 2 * pair;
            let at = round * WORKERS + lane % WORKERS;
            rows[lane / WORKERS][at..at + 2].copy_from_slice(&drawn.as_slice()[2 * pair..][..2]);
        }
    }
}

/// The `aox` output. AVX2 has no rotation, and saves an instruction by looking up what wraps around.
#[inline(always)]
fn output<S: Simd>([s0, s1]: [S::u64s; 2]) -> S::u64s {
    let simd = s0.token();
    if S::u64s::LEN != 4 {
        return aox([s0, s1]);
    }
    let both = s0 & s1;
    let wrapped =
        S::u64s::splat(simd, 0x0303_0100).swizzle_dyn_within_blocks((both >> 62).to_bytes());
    s0 ^ s1 ^ (both << 1 | both << 2 | wrapped)
}

/// One draw: in each 64-bit lane, the sums of the twelve 5-bit fields of its two outputs.
#[inline(always)]
fn grand_sums<S: Simd>(state: &mut [S::u64s; 2]) -> S::u32s {
    const EVEN: u64 = 0x007c_1f07_c1f0_7c1f;
    const ODD: u64 = EVEN << 5;
    const SUM_OF_THREE: u64 = 1 | 1 << 10 | 1 << 20;
    let first = output::<S>(*state);
    *state = advance(*state);
    let second = output::<S>(*state);
    *state = advance(*state);
    // Neighbours add up to six fields of 10 bits, and those fold to three: at bits 0, 10 and 20 for
    // the first output, and at 35, 45 and 55 for the second.
    let (first, second) =
        ((first & EVEN) + (first >> 5 & EVEN), (second & ODD) + (second << 5 & ODD));
    let (low, high): (S::u32s, S::u32s) =
        ((first + (first >> 30)).bitcast(), (second + (second << 30)).bitcast());
    // A product gathers each half's three fields in its top nine bits.
    let halves =
        |low: u64, high: u64| S::u64s::splat(first.token(), low | high << 32).bitcast::<S::u32s>();
    (halves(1, 0).simd_eq(1).select(low, high) * halves(SUM_OF_THREE << 3, SUM_OF_THREE)) >> 23
}
