//! f16 reductions and matrix products, a round of grains at a time, so that each worker's draws
//! come in the order in which `compute` takes them.

use std::array;

use fearless_simd::{Level, dispatch, prelude::*};

use super::rounding::{self, Grid, ROUND, Streams};
use crate::math::{MatMul, Op, Reduce};
use crate::num::Element;
use crate::rng::Generator;
use crate::vertex::{Field, Tile, WORKERS};

/// A field of f16 as f32.
pub fn widened(level: Level, bits: &[u16]) -> Vec<f32> {
    let mut values = vec![0.0; bits.len()];
    rounding::widen(level, bits, &mut values);
    values
}

/// Rounds up to `N` lanes at once, as one instruction of each worker that has some of them.
struct Rounder<S: Simd, const N: usize> {
    grid: Grid,
    streams: Streams<S>,
}

impl<S: Simd, const N: usize> Rounder<S, N> {
    #[inline(always)]
    fn new(simd: S, grid: Grid, generators: &[Generator; WORKERS]) -> Self {
        let grid = Grid::f16(grid.stochastic, grid.nanoo);
        Self { grid, streams: Streams::load(simd, generators) }
    }

    #[inline(always)]
    fn round(&mut self, values: &mut [f64; N]) {
        if self.grid.stochastic {
            let random = self.streams.draw();
            for lane in 0..N {
                values[lane] = self.grid.round(values[lane], random[lane]);
            }
        } else {
            for value in values {
                *value = self.grid.round(*value, 0);
            }
        }
    }
}

/// Calls `update` with each round's accumulators, and the output that the first belongs to.
fn in_rounds(
    level: Level,
    tile: &mut Tile<'_>,
    (out, initial): (Field, Option<f32>),
    mut update: impl FnMut(usize, &mut [f32], Grid, &mut [Generator; WORKERS]),
) {
    let mut totals = match initial {
        Some(initial) => vec![initial; out.len],
        None => widened(level, tile.output(out)),
    };
    let grid = Grid::f16(tile.mode().esr, tile.mode().nanoo);
    for (round, totals) in totals.chunks_mut(ROUND).enumerate() {
        update(round * ROUND, totals, grid, tile.generators());
    }
    rounding::narrow_exact(level, &totals, tile.output(out));
}

pub fn reduce(vertex: &Reduce, tile: &mut Tile<'_>, level: Level) {
    let x = widened(level, tile.input(vertex.lines.x));
    let initial = (vertex.lines.start == 0).then_some(f32::from(vertex.op == Op::Mul));
    in_rounds(level, tile, (vertex.out, initial), |first, totals, grid, generators| {
        dispatch!(level, simd => match totals.len() {
            ..=4 => reduce_round::<_, 4>(simd, vertex, (&x, first), totals, grid, generators),
            _ => reduce_round::<_, ROUND>(simd, vertex, (&x, first), totals, grid, generators),
        })
    });
}

#[inline(always)]
fn reduce_round<S: Simd, const N: usize>(
    simd: S,
    vertex: &Reduce,
    (x, first): (&[f32], usize),
    totals: &mut [f32],
    grid: Grid,
    generators: &mut [Generator; WORKERS],
) {
    // Spare lanes repeat the last output.
    let (lines, last) = (vertex.lines, totals.len() - 1);
    let starts: [_; N] = array::from_fn(|lane| lines.index(first + lane.min(last), 0));
    let mut lanes: [f64; N] = array::from_fn(|lane| totals[lane.min(last)].into());
    let mut rounder = Rounder::new(simd, grid, generators);
    for term in 0..lines.terms {
        let terms = gather(&x[term * lines.inner..], &starts);
        for (total, term) in lanes.iter_mut().zip(terms) {
            *total = if vertex.op == Op::Mul { *total * term } else { *total + term };
        }
        rounder.round(&mut lanes);
    }
    if let Some(divisor) = vertex.divisor {
        let divisor = half::f16::from_word(divisor).to_f32();
        lanes = lanes.map(|total| (total as f32 / divisor).into());
        rounder.round(&mut lanes);
    }
    rounder.streams.store(generators, totals.len());
    totals.iter_mut().zip(lanes).for_each(|(total, lane)| *total = lane as f32);
}

pub fn mat_mul(vertex: &MatMul, tile: &mut Tile<'_>, level: Level) {
    let [a, b] = [vertex.a, vertex.b].map(|factor| widened(level, tile.input(factor.field)));
    let initial = (!vertex.continues).then_some(0.0);
    in_rounds(level, tile, (vertex.out, initial), |first, sums, grid, generators| {
        let last = sums.len() - 1;
        let starts: [_; ROUND] = array::from_fn(|lane| vertex.indices(first + lane.min(last), 0));
        let [a_starts, b_starts] = [0, 1].map(|factor| starts.map(|start| start[factor]));
        let mut lanes: [f64; ROUND] = array::from_fn(|lane| sums[lane.min(last)].into());
        dispatch!(level, simd => {
            let mut rounder = Rounder::new(simd, grid, generators);
            for term in 0..vertex.terms {
                let mut products = gather(&a[term * vertex.a.term_stride..], &a_starts);
                let right = gather(&b[term * vertex.b.term_stride..], &b_starts);
                for lane in 0..ROUND {
                    products[lane] *= right[lane];
                }
                rounder.round(&mut products);
                for lane in 0..ROUND {
                    lanes[lane] += products[lane];
                }
                rounder.round(&mut lanes);
            }
            rounder.streams.store(generators, sums.len());
        });
        sums.iter_mut().zip(lanes).for_each(|(sum, lane)| *sum = lane as f32);
    });
}

#[inline(always)]
fn gather<const N: usize>(values: &[f32], indices: &[usize; N]) -> [f64; N] {
    let mut lanes = [0.0; N];
    for lane in 0..N {
        lanes[lane] = values[indices[lane]].into();
    }
    lanes
}
