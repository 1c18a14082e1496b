//! The vertex of matrix multiplication.

use super::element::Grain;
use super::{Op, batch, kernel};
use crate::num::FloatMode;
use crate::simd::SimdLevel;
use crate::vertex::{Fault, Field, Kernel, Outcome, Tile, Vertex, WORKERS, Worker};

/// A block of one factor, laid out as the tensor is. A *line* is a row of `a` or a column of `b`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Factor {
    /// The elements.
    pub field: Field,
    /// The distance between matrices; 0 if one matrix serves them all.
    pub matrix_stride: usize,
    /// The distance between lines.
    pub line_stride: usize,
    /// The distance between the terms of a line.
    pub term_stride: usize,
}

impl Factor {
    #[inline(always)]
    pub(super) fn index(&self, matrix: usize, line: usize, term: usize) -> usize {
        matrix * self.matrix_stride + line * self.line_stride + term * self.term_stride
    }
}

/// Adds some of the rounded products to a block `[matrices, rows, columns]` of the output, in order.
/// The kernel expects the fields in the order `a`, `b`, `out`.
/// Grain `g` of the block belongs to worker `g % 6`.
#[derive(Clone, Debug, PartialEq)]
pub struct MatMul {
    /// The left factor.
    pub a: Factor,
    /// The right factor.
    pub b: Factor,
    /// Rows in each matrix of the block.
    pub rows: usize,
    /// Columns in each matrix of the block.
    pub columns: usize,
    /// Products to add to each output.
    pub terms: usize,
    /// Whether the outputs hold the sums of earlier products. Otherwise they start at +0.
    pub continues: bool,
    /// The block.
    pub out: Field,
}

impl MatMul {
    /// Where the factors of one of an output's products are.
    #[inline(always)]
    pub(super) fn indices(&self, output: usize, term: usize) -> [usize; 2] {
        let (row, column) = (output / self.columns, output % self.columns);
        let (matrix, row) = (row / self.rows, row % self.rows);
        [self.a.index(matrix, row, term), self.b.index(matrix, column, term)]
    }
}

impl Vertex for MatMul {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let dtype = self.out.dtype;
        for outputs in worker.grains(self.out.len, dtype.grain()) {
            let mut sum = match self.continues {
                true => Grain::load(worker, self.out, &outputs, |i| i)?,
                false => Grain::splat(0, outputs.len()),
            };
            for term in 0..self.terms {
                let a = Grain::load(worker, self.a.field, &outputs, |i| self.indices(i, term)[0])?;
                let b = Grain::load(worker, self.b.field, &outputs, |i| self.indices(i, term)[1])?;
                let product = Grain::apply(worker, Op::Mul, dtype, &[a, b])?;
                sum = Grain::apply(worker, Op::Add, dtype, &[sum, product])?;
            }
            sum.store(worker, self.out, outputs.start)?;
        }
        Ok(())
    }

    fn name(&self) -> String {
        format!("math::mat_mul<{}>", self.out.dtype)
    }

    fn instructions(&self) -> Option<u64> {
        let grains = self.out.len.div_ceil(self.out.dtype.grain() * WORKERS);
        Some((grains * (2 * self.terms + 1)) as u64)
    }

    fn kernel(&self, mode: FloatMode) -> Result<Kernel, &'static str> {
        kernel::mat_mul(self, mode)
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], level: SimdLevel) -> Outcome {
        group.iter_mut().for_each(|(vertex, tile)| batch::mat_mul(vertex, tile, level.raw()));
        Outcome::Done
    }
}
