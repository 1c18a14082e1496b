//! Truncated normal. Workers redraw at their own pace, so the sums are drawn in lanes, settled
//! into the output, and then turned into samples in place. A tile's workers settle side by side in
//! one vector, and one at a time only near their ends.

use fearless_simd::{dispatch, prelude::*, u8x64, u16x32, u32x16, u64x8};

use super::draws::{Draw, Lanes, MAX_TILES, tiles_in};
use super::fill::{LINE, Sampler, Stream, pack_of};
use crate::simd::{SimdLevel, prefetch};
use crate::vertex::WORKERS;

const ROUNDS: usize = 32;
const GRAIN: usize = 8;
/// The sum for which `grand` is zero, which is also what a lane that never settles gives.
const MIDDLE: u16 = 186;

/// Which sums are accepted, and how often a grain is tried.
#[derive(Clone, Copy)]
pub struct Cut {
    least: u16,
    count: u16,
    tries: u32,
}

impl Cut {
    pub fn new(bound: f32, iterations: u32) -> Self {
        let reach = ((bound * 32.0) as u16).min(MIDDLE);
        Self {
            least: MIDDLE - reach,
            count: if bound.is_nan() { 0 } else { 2 * reach + 1 },
            tries: iterations + 1,
        }
    }
}

/// One worker's progress. In `sums`, a lane that is not settled is all ones.
#[derive(Clone, Copy)]
struct Settling {
    /// Where its grain starts, in bytes.
    at: usize,
    sums: u64,
    tries: u32,
    is_done: bool,
}

/// All ones in the lanes that are all ones; a sum never has a top bit.
#[inline(always)]
fn unsettled(sums: u64) -> u64 {
    (sums >> 15 & 0x0001_0001_0001_0001) * 0xffff
}

impl Settling {
    /// Takes draws until they run out or the worker is done, and then says how many it took.
    #[inline(always)]
    fn take(
        &mut self,
        draws: &[[u64; WORKERS]],
        worker: usize,
        cut: Cut,
        is_f16: bool,
        out: &mut [u8],
        partial: &mut u64,
    ) -> Option<usize> {
        let Self { mut at, mut sums, mut tries, .. } = *self;
        for (taken, draws) in draws.iter().enumerate() {
            sums &= draws[worker] | !unsettled(sums);
            tries += 1;
            let is_settled = unsettled(sums) == 0;
            let stops = if let Some(grain) = out.get_mut(at..at + GRAIN) {
                grain.copy_from_slice(&sums.to_le_bytes());
                is_settled
            } else if at < out.len() {
                *partial = sums;
                is_settled == is_f16
            } else {
                self.is_done = true;
                return Some(taken + 1);
            };
            // Without branches, since whether a grain ends cannot be predicted.
            let ends = u64::from(stops | (tries == cut.tries)).wrapping_neg();
            at += (WORKERS * GRAIN) & ends as usize;
            sums |= ends;
            tries &= !ends as u32;
        }
        *self = Self { at, sums, tries, is_done: false };
        None
    }
}

/// As [`Settling::take`] for all of a tile's workers, none of which can pass its last whole grain.
/// `draws` has a row for each round, and room for a whole vector after the last.
#[inline(always)]
fn take_together<S: Simd>(
    simd: S,
    workers: &mut [Settling; WORKERS],
    draws: &[u64],
    cut: Cut,
    is_f16: bool,
    out: &mut [[u8; GRAIN]],
) {
    let of_workers = |part: fn(&Settling) -> u64| {
        u64x8::from_fn(simd, |worker| workers.get(worker).map_or(0, part))
    };
    let (mut sums, mut tries) = (of_workers(|own| own.sums), of_workers(|own| own.tries.into()));
    let (mut grains, mut steps) = ([[0; 8]; ROUNDS], [[0; 8]; ROUNDS]);
    let [zero, ones, step] = [0, u64::MAX, WORKERS as u64].map(|x| u64x8::splat(simd, x));
    for round in 0..ROUNDS {
        let fresh = u64x8::from_slice(simd, &draws[round * WORKERS..][..8]);
        let fresh: u16x32<S> = mark_rejected(fresh.bitcast(), cut, is_f16).bitcast();
        let halves: u16x32<S> = sums.bitcast();
        sums = halves.simd_eq(u16::MAX).select(fresh, halves).bitcast();
        tries += 1;
        let ends = (sums & 0x8000_8000_8000_8000).simd_eq(0) | tries.simd_eq(u64::from(cut.tries));
        sums.store_array(&mut grains[round]);
        ends.select(step, zero).store_array(&mut steps[round]);
        (sums, tries) = (ends.select(ones, sums), ends.select(zero, tries));
    }
    // A grain that has not ended is stored too, and again once it has.
    let mut at = workers.map(|own| own.at / GRAIN);
    for (grains, steps) in grains.iter().zip(&steps) {
        for worker in 0..WORKERS {
            out[at[worker]] = grains[worker].to_le_bytes();
            at[worker] += steps[worker] as usize;
        }
    }
    for (worker, own) in workers.iter_mut().enumerate() {
        (own.at, own.sums, own.tries) = (at[worker] * GRAIN, sums[worker], tries[worker] as u32);
    }
}

pub fn fill<K: Sampler>(sampler: &K, cut: Cut, streams: &mut [Stream<'_>], level: SimdLevel) {
    dispatch!(level.raw(), simd => {
        for pack in streams.chunks_mut(tiles_in(simd)) {
            let partials = settle(simd, K::DRAW, cut, pack);
            for (stream, partial) in pack.iter_mut().zip(partials) {
                finish(simd, sampler, stream.out, partial);
            }
        }
    });
}

/// Leaves each whole grain's sums in the output, and gives those of each tile's partial grain.
#[inline(always)]
fn settle<S: Simd>(simd: S, draw: Draw, cut: Cut, streams: &mut [Stream<'_>]) -> [u64; MAX_TILES] {
    let is_f16 = draw == Draw::FourSums;
    let start = |worker| Settling { at: worker * GRAIN, sums: u64::MAX, tries: 0, is_done: false };
    let mut workers: [[_; WORKERS]; MAX_TILES] = [std::array::from_fn(start); MAX_TILES];
    let mut partials = [0; MAX_TILES];
    let mut lanes = Lanes::load(simd, &pack_of(streams));
    let mut rows = [[0; ROUNDS * WORKERS + 8]; MAX_TILES];
    while workers[..streams.len()].as_flattened().iter().any(|worker| !worker.is_done) {
        let before = lanes;
        for round in 0..ROUNDS {
            lanes.round(draw, &mut rows, round);
            // Stores of single grains would each wait for memory. These arrive during the draws.
            for (stream, workers) in streams.iter().zip(&workers) {
                prefetch(stream.out, workers[0].at + ROUNDS * WORKERS * GRAIN + round * LINE);
            }
        }
        for (tile, stream) in streams.iter_mut().enumerate() {
            let reach = |worker: &Settling| worker.at + ROUNDS * WORKERS * GRAIN;
            if workers[tile].iter().all(|worker| reach(worker) <= stream.out.len()) {
                let out = stream.out.as_chunks_mut().0;
                take_together(simd, &mut workers[tile], &rows[tile], cut, is_f16, out);
                continue;
            }
            for line in bytemuck::cast_slice_mut(&mut rows[tile]).as_chunks_mut().0 {
                mark_rejected(u8x64::load_array_ref(simd, line), cut, is_f16).store_array(line);
            }
            for (worker, settling) in
                workers[tile].iter_mut().enumerate().filter(|(_, worker)| !worker.is_done)
            {
                if let Some(taken) = settling.take(
                    &rows[tile].as_chunks().0[..ROUNDS],
                    worker,
                    cut,
                    is_f16,
                    stream.out,
                    &mut partials[tile],
                ) {
                    stream.generators[worker] = before.generator(tile, worker);
                    stream.generators[worker].skip((taken as u64) << u32::from(is_f16));
                }
            }
        }
    }
    partials
}

#[inline(always)]
fn mark_rejected<S: Simd>(sums: u8x64<S>, Cut { least, count, .. }: Cut, is_f16: bool) -> u8x64<S> {
    if is_f16 {
        let sums: u16x32<S> = sums.bitcast();
        (sums - least).simd_lt(count).select(sums, sums | u16::MAX).bitcast()
    } else {
        let sums: u32x16<S> = sums.bitcast();
        (sums - u32::from(least)).simd_lt(u32::from(count)).select(sums, sums | u32::MAX).bitcast()
    }
}

#[inline(always)]
fn finish<S: Simd, K: Sampler>(simd: S, sampler: &K, out: &mut [u8], partial: u64) {
    let (lines, rest) = out.as_chunks_mut();
    for line in lines {
        samples(simd, sampler, line).store_array(line);
    }
    let mut padded = [0; LINE];
    let whole = rest.len() / GRAIN * GRAIN;
    padded[..whole].copy_from_slice(&rest[..whole]);
    padded[whole..whole + GRAIN].copy_from_slice(&partial.to_le_bytes());
    rest.copy_from_slice(&samples(simd, sampler, &padded).as_slice()[..rest.len()]);
}

#[inline(always)]
fn samples<S: Simd, K: Sampler>(simd: S, sampler: &K, sums: &[u8; LINE]) -> u8x64<S> {
    let halves: u16x32<S> = u8x64::load_array_ref(simd, sums).bitcast();
    let middle = u32::from(MIDDLE) * if K::DRAW == Draw::FourSums { 0x1_0001 } else { 1 };
    let sums = halves.simd_eq(u16::MAX).select(u32x16::splat(simd, middle).bitcast(), halves);
    sampler.line(simd, sums.bitcast::<fearless_simd::u64x8<S>>().as_slice(), &[0; LINE])
}
