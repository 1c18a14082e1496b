//! Reductions. Each output takes its terms in order, so the lanes are different outputs.

use fearless_simd::{Level, dispatch};

use super::accumulate_half;
use crate::math::integer::with_integer;
use crate::math::real::Real;
use crate::math::{Lines, Op, Reduce, element};
use crate::num::{DType, Element};
use crate::vertex::Tile;

pub fn reduce(vertex: &Reduce, tile: &mut Tile<'_>, level: Level) {
    let (op, dtype) = (vertex.op, vertex.out.dtype);
    match (op, dtype) {
        (Op::Add | Op::Mul, DType::F16) => accumulate_half::reduce(vertex, tile, level),
        (Op::Add | Op::Mul, DType::F32) => real::<f32>(vertex, tile, level),
        (Op::Add | Op::Mul, DType::F64) => real::<f64>(vertex, tile, level),
        // Both wrap to the same bits, and only i32 has a mean.
        (Op::Add | Op::Mul, DType::I32 | DType::U32) => real::<i32>(vertex, tile, level),
        (_, DType::F16) => one_at_a_time(vertex, tile, |a: u16, b| {
            let bits = element::apply(op, dtype, [a.into(), b.into(), 0], <_>::default());
            bits.expect("no trap is on") as u16
        }),
        (_, DType::F32) => one_at_a_time(vertex, tile, |a, b| f32::apply(op, a, b)),
        (_, DType::F64) => one_at_a_time(vertex, tile, |a, b| f64::apply(op, a, b)),
        (Op::LogicalAnd, _) => one_at_a_time(vertex, tile, |a: u8, b| (a != 0 && b != 0).into()),
        (Op::LogicalOr, _) => one_at_a_time(vertex, tile, |a: u8, b| (a | b != 0).into()),
        _ => with_integer!(dtype, T => one_at_a_time(vertex, tile, |a, b| T::apply(op, a, b))),
    }
}

fn one_at_a_time<T: Element>(vertex: &Reduce, tile: &mut Tile<'_>, take: impl Fn(T, T) -> T) {
    let (lines, x) = (vertex.lines, tile.input::<T>(vertex.lines.x));
    let out = tile.output::<T>(vertex.out);
    if lines.start == 0 {
        out.fill(T::from_word(vertex.identity()));
    }
    for (output, total) in out.iter_mut().enumerate() {
        let terms = x.iter().skip(lines.index(output, 0)).step_by(lines.inner).take(lines.terms);
        *total = terms.fold(*total, |total, &term| take(total, term));
    }
}

fn real<T: Real>(vertex: &Reduce, tile: &mut Tile<'_>, level: Level) {
    let (lines, x) = (vertex.lines, tile.input::<T>(vertex.lines.x));
    let out = tile.output::<T>(vertex.out);
    if lines.start == 0 {
        out.fill(if vertex.op == Op::Mul { T::ONE } else { T::zeroed() });
    }
    match (vertex.op, lines.inner) {
        _ if x.is_empty() => {}
        (Op::Mul, 1) => along_rows(Op::Mul, x, lines.terms, out),
        (_, 1) => along_rows(Op::Add, x, lines.terms, out),
        (Op::Mul, _) => dispatch!(level, _ => down_columns(Op::Mul, x, lines, out)),
        _ => dispatch!(level, _ => down_columns(Op::Add, x, lines, out)),
    }
    if let Some(divisor) = vertex.divisor.map(T::from_word) {
        out.iter_mut().for_each(|total| *total = T::apply(Op::Div, *total, divisor));
    }
}

/// Four rows at a time, so that each addition need not wait for the one before.
#[inline(always)]
fn along_rows<T: Real>(op: Op, x: &[T], terms: usize, out: &mut [T]) {
    for (x, out) in x.chunks(4 * terms).zip(out.chunks_mut(4)) {
        // Spare chains repeat the last row.
        let chains = [0, 1, 2, 3].map(|chain: usize| chain.min(out.len() - 1));
        let [a, b, c, d] = chains.map(|row| &x[row * terms..][..terms]);
        let mut totals = chains.map(|row| out[row]);
        for (((&a, &b), &c), &d) in a.iter().zip(b).zip(c).zip(d) {
            let [p, q, r, s] = totals;
            totals = [
                T::untidy(op, p, a),
                T::untidy(op, q, b),
                T::untidy(op, r, c),
                T::untidy(op, s, d),
            ];
        }
        out.iter_mut().zip(totals).for_each(|(out, total)| *out = total.tidy());
    }
}

/// Up to four rows in one pass, which saves loads and stores of the totals, and keeps several
/// streams of memory in flight.
#[inline(always)]
fn down_columns<T: Real>(op: Op, x: &[T], lines: Lines, out: &mut [T]) {
    let slabs = x.chunks_exact(lines.terms * lines.inner);
    for (slab, totals) in slabs.zip(out.chunks_exact_mut(lines.inner)) {
        for rows in slab.chunks(4 * lines.inner) {
            match rows.len() {
                len if len > 3 * lines.inner => take_rows::<T, 4>(op, rows, totals),
                len if len > 2 * lines.inner => take_rows::<T, 3>(op, rows, totals),
                len if len > lines.inner => take_rows::<T, 2>(op, rows, totals),
                _ => take_rows::<T, 1>(op, rows, totals),
            }
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "one index for all the rows needs no bounds checks")]
fn take_rows<T: Real, const ROWS: usize>(op: Op, x: &[T], totals: &mut [T]) {
    let width = totals.len();
    let rows: [&[T]; ROWS] = std::array::from_fn(|row| &x[row * width..][..width]);
    for column in 0..width {
        let mut total = totals[column];
        for row in 0..ROWS {
            total = T::untidy(op, total, rows[row][column]);
        }
        totals[column] = total.tidy();
    }
}
