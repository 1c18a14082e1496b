//! `argmax` and `argmin`.

use fearless_simd::{Level, dispatch};
use half::f16;

use super::accumulate_half::widened;
use super::rounding;
use crate::math::real::Real;
use crate::math::{ArgExtreme, Lines, Op};
use crate::num::{DType, Element};
use crate::vertex::Tile;

pub fn arg_extreme(vertex: &ArgExtreme, tile: &mut Tile<'_>, level: Level) {
    match vertex.lines.x.dtype {
        DType::F16 => half(vertex, tile, level),
        DType::F32 => real::<f32>(vertex, tile, level),
        DType::F64 => real::<f64>(vertex, tile, level),
        _ => real::<i32>(vertex, tile, level),
    }
}

fn real<T: Real>(vertex: &ArgExtreme, tile: &mut Tile<'_>, level: Level) {
    let (x, worst) = (tile.input::<T>(vertex.lines.x), T::from_word(vertex.worst()));
    let (best, out) = match vertex.best {
        Some(best) => tile.outputs(best, vertex.out),
        None => (&mut vec![worst; vertex.out.len][..], tile.output(vertex.out)),
    };
    search(level, vertex, (x, worst), best, out);
}

fn half(vertex: &ArgExtreme, tile: &mut Tile<'_>, level: Level) {
    let x = widened(level, tile.input(vertex.lines.x));
    let worst = f16::from_word(vertex.worst()).to_f32();
    let mut best = match vertex.best {
        Some(best) => widened(level, tile.output(best)),
        None => vec![worst; vertex.out.len],
    };
    search(level, vertex, (&x, worst), &mut best, tile.output(vertex.out));
    if let Some(field) = vertex.best {
        rounding::narrow_exact(level, &best, tile.output(field));
    }
}

fn search<T: Real>(
    level: Level,
    vertex: &ArgExtreme,
    (x, worst): (&[T], T),
    best: &mut [T],
    out: &mut [i32],
) {
    if vertex.lines.start == 0 {
        best.fill(worst);
        out.fill(0);
    }
    match vertex.beats {
        Op::Greater => dispatch!(level, _ => scan(Op::Greater, x, vertex.lines, best, out)),
        _ => dispatch!(level, _ => scan(Op::Less, x, vertex.lines, best, out)),
    }
}

#[inline(always)]
fn scan<T: Real>(beats: Op, x: &[T], lines: Lines, best: &mut [T], out: &mut [i32]) {
    let results = best.chunks_exact_mut(lines.inner).zip(out.chunks_exact_mut(lines.inner));
    for (slab, (best, out)) in x.chunks_exact(lines.terms * lines.inner).zip(results) {
        if let ([best], [out]) = (&mut *best, &mut *out) {
            along_a_row(beats, slab, lines.start, best, out);
            continue;
        }
        for (position, row) in (lines.start..).zip(slab.chunks_exact(lines.inner)) {
            for ((best, out), &term) in best.iter_mut().zip(out.iter_mut()).zip(row) {
                let better = beats.compare(term, *best);
                *best = if better { term } else { *best };
                *out = if better { position as i32 } else { *out };
            }
        }
    }
}

/// A new best is rare, so a vector test passes over most runs of terms.
#[inline(always)]
fn along_a_row<T: Real>(beats: Op, row: &[T], start: usize, best: &mut T, out: &mut i32) {
    const RUN: usize = 64;
    for (start, run) in (start..).step_by(RUN).zip(row.chunks(RUN)) {
        let mut any_better = false;
        for &term in run {
            any_better |= beats.compare(term, *best);
        }
        if any_better {
            for (position, &term) in (start..).zip(run) {
                if beats.compare(term, *best) {
                    (*best, *out) = (term, position as i32);
                }
            }
        }
    }
}
