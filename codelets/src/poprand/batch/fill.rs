//! Fills tiles a block at a time: all workers draw into a small buffer, in the order of the grains,
//! and a [`Sampler`] then turns each tile's draws into cache lines of output.

use bytemuck::Zeroable;
use fearless_simd::{dispatch, prelude::*, u8x64};

use super::draws::{Draw, Lanes, MAX_TILES, Pack, tiles_in};
use crate::poprand::Sample;
use crate::rng::Generator;
use crate::simd::{SimdLevel, Streaming};
use crate::vertex::{Tile, WORKERS};

pub const LINE: usize = Streaming::LINE;
/// Rounds in a block. Few, so that the stores of one block drain while the next is drawn.
const ROUNDS: usize = 8;
const BLOCK_GRAINS: usize = ROUNDS * WORKERS;

/// Turns draws into samples.
pub trait Sampler: Copy {
    const DRAW: Draw;
    /// Bytes of output from one draw.
    const GRAIN: usize = 8;
    /// Grains that each worker draws for, beyond its whole ones.
    const AHEAD: usize = 1;
    const READS_INPUT: bool = false;

    /// One line of output, from `LINE / GRAIN` draws and that line of the input.
    fn line<S: Simd>(&self, simd: S, draws: &[u64], x: &[u8; LINE]) -> u8x64<S>;
}

/// What is left of one tile's work.
pub struct Stream<'a> {
    /// Rotated, so that the first takes the next grain.
    pub generators: &'a mut [Generator; WORKERS],
    rotation: usize,
    pub out: &'a mut [u8],
    pub x: &'a [u8],
}

impl<'a> Stream<'a> {
    pub fn new(sample: &Sample, tile: &'a mut Tile<'_>) -> Self {
        let x = sample.x.map_or(&[][..], |x| tile.input(x));
        let (out, generators) = tile.output_and_generators(sample.out);
        Self { generators, rotation: 0, out, x }
    }

    fn take(&mut self, bytes: usize) -> (&'a mut [u8], &'a [u8]) {
        let out = self.out.split_off_mut(..bytes).expect("no more is taken than is left");
        (out, self.x.split_off(..bytes).unwrap_or_default())
    }
}

pub fn pack_of(streams: &[Stream<'_>]) -> Pack {
    let mut pack = Pack::zeroed();
    pack.iter_mut().zip(streams).for_each(|(own, stream)| *own = *stream.generators);
    pack
}

pub fn fill<K: Sampler>(sampler: &K, streams: &mut [Stream<'_>], level: SimdLevel) {
    let is_large = Streaming::pays_for(streams.iter().map(|stream| stream.out.len()).sum());
    let streaming =
        is_large && streams.iter().all(|stream| stream.out.as_ptr().align_offset(K::GRAIN) == 0);
    dispatch!(level.raw(), simd => {
        for pack in streams.chunks_mut(tiles_in(simd)) {
            if streaming {
                ragged(simd, sampler, pack, Edge::Head);
            }
            let blocks_left = |stream: &Stream<'_>| stream.out.len() / (BLOCK_GRAINS * K::GRAIN);
            while let Some(count) = pack.iter().map(blocks_left).filter(|&count| count > 0).min() {
                simd.vectorize(#[inline(always)] || blocks(simd, *sampler, pack, count, streaming));
            }
            ragged(simd, sampler, pack, Edge::Tail);
        }
    });
}

/// Whole blocks. A tile that has none left idles in its lanes.
#[inline(always)]
fn blocks<S: Simd, K: Sampler>(
    simd: S,
    sampler: K,
    streams: &mut [Stream<'_>],
    count: usize,
    streaming: bool,
) {
    let (block_bytes, draws_a_line) = (BLOCK_GRAINS * K::GRAIN, LINE / K::GRAIN);
    let mut lanes = Lanes::load(simd, &pack_of(streams));
    let mut work: [(&mut [u8], &[u8]); MAX_TILES] = Default::default();
    let mut is_busy = [false; MAX_TILES];
    for (tile, stream) in
        streams.iter_mut().enumerate().filter(|(_, stream)| stream.out.len() >= block_bytes)
    {
        (work[tile], is_busy[tile]) = (stream.take(count * block_bytes), true);
    }
    let mut rows = Aligned([[0; BLOCK_GRAINS]; MAX_TILES]);
    let mut stores = Streaming::default();
    for _ in 0..count {
        for round in 0..ROUNDS {
            lanes.round(K::DRAW, &mut rows.0, round);
        }
        for ((out, x), row) in work.iter_mut().zip(&rows.0).take(tiles_in(simd)) {
            let Some(out) = out.split_off_mut(..block_bytes) else { continue };
            let x = if K::READS_INPUT {
                x.split_off(..block_bytes).unwrap_or_default().as_chunks().0
            } else {
                &[]
            };
            for (at, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
                let x = if K::READS_INPUT { &x[at] } else { &[0; LINE] };
                let line = sampler.line(simd, &row[at * draws_a_line..][..draws_a_line], x);
                if streaming { stores.line(simd, out, line) } else { line.store_array(out) }
            }
        }
    }
    for ((stream, generators), _) in
        streams.iter_mut().zip(lanes.generators()).zip(is_busy).filter(|(_, is_busy)| *is_busy)
    {
        *stream.generators = generators;
    }
}

/// Keeps the rows within one page, since a store that spans two is slow.
#[repr(align(2048))]
struct Aligned<T>(T);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Edge {
    /// The grains up to the first cache line.
    Head,
    /// The rest, which is less than a block, and the draws ahead.
    Tail,
}

/// A few grains, of which each tile may need another number.
#[inline(always)]
fn ragged<S: Simd, K: Sampler>(simd: S, sampler: &K, streams: &mut [Stream<'_>], edge: Edge) {
    // Room for the draws ahead, in whole lines.
    const ROW: usize = (BLOCK_GRAINS + 2 * WORKERS).next_multiple_of(16);
    let mut bytes = [0; MAX_TILES];
    for (bytes, Stream { out, .. }) in bytes.iter_mut().zip(&*streams) {
        *bytes = match edge {
            Edge::Head => out.as_ptr().align_offset(LINE).min(out.len() / K::GRAIN * K::GRAIN),
            Edge::Tail => out.len(),
        };
    }
    let ahead = if edge == Edge::Tail { K::AHEAD } else { 0 };
    let draws =
        |tile: usize, turn: usize| (bytes[tile] / K::GRAIN + WORKERS - 1 - turn) / WORKERS + ahead;
    let mut lanes = Lanes::load(simd, &pack_of(streams));
    let mut rows = [[0; ROW]; MAX_TILES];
    for round in 0..(0..MAX_TILES).map(|tile| draws(tile, 0)).max().unwrap_or(0) {
        lanes.round(K::DRAW, &mut rows, round);
        for (tile, stream) in streams
            .iter_mut()
            .enumerate()
            .filter(|(tile, _)| round + 1 >= draws(*tile, WORKERS - 1))
        {
            for turn in (0..WORKERS).filter(|&turn| draws(tile, turn) == round + 1) {
                stream.generators[turn] = lanes.generator(tile, turn);
            }
        }
    }
    for ((stream, row), bytes) in streams.iter_mut().zip(&rows).zip(bytes) {
        let (out, x) = stream.take(bytes);
        let mut inputs = x.chunks(LINE);
        for (out, draws) in out.chunks_mut(LINE).zip(row.chunks_exact(LINE / K::GRAIN)) {
            let mut padded = [0; LINE];
            inputs.next().into_iter().for_each(|x| padded[..x.len()].copy_from_slice(x));
            out.copy_from_slice(&sampler.line(simd, draws, &padded).as_slice()[..out.len()]);
        }
        match edge {
            Edge::Head => {
                stream.rotation = bytes / K::GRAIN % WORKERS;
                stream.generators.rotate_left(stream.rotation);
            }
            Edge::Tail => stream.generators.rotate_right(stream.rotation),
        }
    }
}
