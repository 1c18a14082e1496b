//! Matrix products. Each lane is one output, so every sum keeps its order.

use fearless_simd::{Level, dispatch, prelude::*};

use super::accumulate_half;
use crate::math::real::Real;
use crate::math::{Factor, MatMul};
use crate::num::DType;
use crate::vertex::Tile;

/// Elements in two of the widest vectors.
const MAX_COLUMNS: usize = 32;

pub fn mat_mul(vertex: &MatMul, tile: &mut Tile<'_>, level: Level) {
    match vertex.out.dtype {
        DType::F16 => accumulate_half::mat_mul(vertex, tile, level),
        _ => dispatch!(level, simd => real(simd, vertex, tile)),
    }
}

#[inline(always)]
fn real<S: Simd>(simd: S, vertex: &MatMul, tile: &mut Tile<'_>) {
    match vertex.out.dtype {
        // AVX-512 has twice the registers.
        DType::F32 if S::f32s::LEN == 16 && vertex.rows >= 8 => {
            multiply::<S, S::f32s, 8>(simd, vertex, tile)
        }
        DType::F32 => multiply::<S, S::f32s, 4>(simd, vertex, tile),
        DType::F64 => multiply::<S, S::f64s, 4>(simd, vertex, tile),
        _ => multiply::<S, S::i32s, 4>(simd, vertex, tile),
    }
}

/// The sums of `ROWS` rows, two vectors each, stay in registers together.
#[inline(always)]
fn multiply<S: Simd, V: SimdBase<S, Element: Real>, const ROWS: usize>(
    simd: S,
    vertex: &MatMul,
    tile: &mut Tile<'_>,
) {
    let MatMul { rows, columns, terms, .. } = *vertex;
    let (a, b): (&[V::Element], _) = (tile.input(vertex.a.field), tile.input(vertex.b.field));
    let out = tile.output::<V::Element>(vertex.out);
    let zero: V::Element = bytemuck::Zeroable::zeroed();
    if !vertex.continues {
        out.fill(zero);
    }
    if terms == 0 {
        return;
    }
    // Two vectors of `b`'s columns, term after term.
    let mut panel = Vec::new();
    for (matrix, out) in out.chunks_exact_mut(rows * columns).enumerate() {
        for column in (0..columns).step_by(2 * V::LEN) {
            let width = (columns - column).min(2 * V::LEN);
            let from = &b[vertex.b.index(matrix, column, 0)..];
            let Factor { line_stride, term_stride, .. } = vertex.b;
            // Packing pays only for vectors that are narrower than a cache line.
            let is_in_place = size_of::<V>() == 64 && line_stride == 1 && width == 2 * V::LEN;
            if !is_in_place {
                panel.resize(terms, [V::splat(simd, zero); 2]);
                for (term, pair) in panel.iter_mut().enumerate() {
                    *pair = load(simd, &from[term * term_stride..], line_stride, width);
                }
            }
            for row in (0..rows).step_by(ROWS) {
                // Spare rows repeat the last, and store the same sums again.
                let rows: [_; ROWS] = std::array::from_fn(|offset| (row + offset).min(rows - 1));
                let mut sums = [[V::splat(simd, zero); 2]; ROWS];
                for (sums, row) in sums.iter_mut().zip(rows) {
                    *sums = load(simd, &out[row * columns + column..], 1, width);
                }
                let lines = rows.map(|row| &a[vertex.a.index(matrix, row, 0)..]);
                let stride = vertex.a.term_stride;
                let sums = if is_in_place {
                    let pairs = (0..terms).map(
                        #[inline(always)]
                        |term| load(simd, &from[term * term_stride..][..2 * V::LEN], 1, 2 * V::LEN),
                    );
                    add_products(simd, sums, lines, stride, pairs)
                } else {
                    add_products(simd, sums, lines, stride, panel.iter().copied())
                };
                for (sums, row) in sums.into_iter().zip(rows) {
                    store(sums, &mut out[row * columns + column..][..width]);
                }
            }
        }
    }
    for sum in out {
        *sum = sum.tidy();
    }
}

#[inline(always)]
fn add_products<S: Simd, V: SimdBase<S>, const ROWS: usize>(
    simd: S,
    mut sums: [[V; 2]; ROWS],
    mut lines: [&[V::Element]; ROWS],
    stride: usize,
    panel: impl ExactSizeIterator<Item = [V; 2]>,
) -> [[V; 2]; ROWS] {
    // Lines of one length need one bounds check between them.
    let len = (panel.len() - 1) * stride + 1;
    for line in &mut lines {
        *line = &line[..len];
    }
    for (term, [left, right]) in panel.enumerate() {
        for row in 0..ROWS {
            let factor = V::splat(simd, lines[row][term * stride]);
            sums[row] = [sums[row][0] + factor * left, sums[row][1] + factor * right];
        }
    }
    sums
}

/// `width` elements that lie `stride` apart, then zeros.
#[inline(always)]
fn load<S: Simd, V: SimdBase<S, Element: Real>>(
    simd: S,
    from: &[V::Element],
    stride: usize,
    width: usize,
) -> [V; 2] {
    let mut padded: [V::Element; MAX_COLUMNS];
    let mut lanes = from;
    if stride != 1 || width < 2 * V::LEN {
        padded = bytemuck::Zeroable::zeroed();
        for lane in 0..width {
            padded[lane] = from[lane * stride];
        }
        lanes = &padded;
    }
    [V::from_slice(simd, &lanes[..V::LEN]), V::from_slice(simd, &lanes[V::LEN..2 * V::LEN])]
}

#[inline(always)]
fn store<S: Simd, V: SimdBase<S, Element: Real>>([left, right]: [V; 2], to: &mut [V::Element]) {
    if to.len() == 2 * V::LEN {
        left.store_slice(&mut to[..V::LEN]);
        right.store_slice(&mut to[V::LEN..]);
    } else {
        let lanes = left.as_slice().iter().chain(right.as_slice());
        to.iter_mut().zip(lanes).for_each(|(to, lane)| *to = *lane);
    }
}
