//! The vertices of reductions. Each takes a piece of the input, and continues from the result of
//! the piece before.

use super::element::Grain;
use super::{Op, batch, kernel};
use crate::num::{DType, FloatMode, Number};
use crate::simd::SimdLevel;
use crate::vertex::{Fault, Field, Kernel, Outcome, Tile, Vertex, WORKERS, Worker};

/// A piece of shape `[outer, terms, inner]`, to be reduced along its middle axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lines {
    /// The elements.
    pub x: Field,
    /// The length of the middle axis.
    pub terms: usize,
    /// The length of the last axis.
    pub inner: usize,
    /// How many terms the earlier pieces held. With none, there is no result to continue from.
    pub start: usize,
}

impl Lines {
    /// Where a term of an output is.
    #[inline(always)]
    pub(super) fn index(&self, output: usize, term: usize) -> usize {
        (output / self.inner * self.terms + term) * self.inner + output % self.inner
    }
}

/// Takes each output's terms one at a time, in order. Grain `g` of the outputs belongs to worker
/// `g % 6`. The kernel expects the fields in the order `x`, `out`.
#[derive(Clone, Debug, PartialEq)]
pub struct Reduce {
    /// `Add`, `Mul`, `Max`, `Min`, `LogicalAnd` or `LogicalOr`.
    pub op: Op,
    /// The terms.
    pub lines: Lines,
    /// The bits of the count by which the last piece of a mean divides; not an i32 zero.
    pub divisor: Option<u64>,
    /// The accumulators.
    pub out: Field,
}

impl Reduce {
    /// The bits of the value that an accumulator starts from.
    pub(super) fn identity(&self) -> u64 {
        let identity = match (self.op, self.out.dtype.integer_range()) {
            (Op::Max, Some((least, _))) => Number::Int(least),
            (Op::Min, Some((_, greatest))) => Number::Int(greatest),
            (Op::Max, None) => Number::Float(f64::NEG_INFINITY),
            (Op::Min, None) => Number::Float(f64::INFINITY),
            (op, _) => Number::Int(matches!(op, Op::Mul | Op::LogicalAnd).into()),
        };
        self.out.dtype.encode(identity).expect("a type holds 0, 1 and its own extremes").0
    }
}

impl Vertex for Reduce {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let (lines, dtype) = (self.lines, self.out.dtype);
        for outputs in worker.grains(self.out.len, dtype.grain()) {
            let mut total = match lines.start {
                0 => Grain::splat(self.identity(), outputs.len()),
                _ => Grain::load(worker, self.out, &outputs, |i| i)?,
            };
            for term in 0..lines.terms {
                let x = Grain::load(worker, lines.x, &outputs, |i| lines.index(i, term))?;
                total = Grain::apply(worker, self.op, dtype, &[total, x])?;
            }
            if let Some(divisor) = self.divisor {
                let divisor = Grain::splat(divisor, outputs.len());
                total = Grain::apply(worker, Op::Div, dtype, &[total, divisor])?;
            }
            total.store(worker, self.out, outputs.start)?;
        }
        Ok(())
    }

    fn name(&self) -> String {
        let name = match self.op {
            Op::Add => "sum",
            Op::Mul => "prod",
            Op::Max => "reduce_max",
            Op::Min => "reduce_min",
            Op::LogicalAnd => "reduce_all",
            _ => "reduce_any",
        };
        format!("math::{name}<{}>", self.out.dtype)
    }

    fn instructions(&self) -> Option<u64> {
        let grains = self.out.len.div_ceil(self.out.dtype.grain() * WORKERS);
        Some((grains * (self.lines.terms + 1)) as u64)
    }

    fn kernel(&self, mode: FloatMode) -> Result<Kernel, &'static str> {
        kernel::reduce(self, mode)
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], level: SimdLevel) -> Outcome {
        group.iter_mut().for_each(|(vertex, tile)| batch::reduce(vertex, tile, level.raw()));
        Outcome::Done
    }
}

/// Finds the first greatest, or least, term of each output. NaNs are skipped. The kernel expects
/// the fields in the order `x`, `out`, `best`.
#[derive(Clone, Debug, PartialEq)]
pub struct ArgExtreme {
    /// [`Op::Greater`] for `argmax`, [`Op::Less`] for `argmin`.
    pub beats: Op,
    /// The terms.
    pub lines: Lines,
    /// The best terms so far, if the lines have several pieces.
    pub best: Option<Field>,
    /// Their positions, as i32.
    pub out: Field,
}

impl ArgExtreme {
    /// The bits of the value that the first term must beat.
    pub(super) fn worst(&self) -> u64 {
        let worst = match (self.lines.x.dtype, self.beats) {
            (DType::I32, Op::Greater) => Number::Int(i32::MIN.into()),
            (DType::I32, _) => Number::Int(i32::MAX.into()),
            (_, Op::Greater) => Number::Float(f64::NEG_INFINITY),
            _ => Number::Float(f64::INFINITY),
        };
        self.lines.x.dtype.encode(worst).expect("the type holds its own extreme").0
    }
}

impl Vertex for ArgExtreme {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let (lines, dtype) = (self.lines, self.lines.x.dtype);
        for i in worker.grains(self.out.len, self.out.dtype.grain()).flatten() {
            let (mut best, mut position) = match self.best {
                Some(best) if lines.start > 0 => {
                    (worker.load_bits(best, i)?, worker.load_bits(self.out, i)?)
                }
                _ => (self.worst(), 0),
            };
            for term in 0..lines.terms {
                let x = worker.load_bits(lines.x, lines.index(i, term))?;
                worker.mode().check(dtype == DType::F16 && dtype.is_nan(x), false)?;
                if self.beats.compare(dtype.decode(x).to_f64(), dtype.decode(best).to_f64()) {
                    (best, position) = (x, (lines.start + term) as u64);
                }
            }
            worker.store_bits(self.out, i, position)?;
            if let Some(field) = self.best {
                worker.store_bits(field, i, best)?;
            }
        }
        Ok(())
    }

    fn name(&self) -> String {
        let name = if self.beats == Op::Greater { "argmax" } else { "argmin" };
        format!("math::{name}<{}>", self.lines.x.dtype)
    }

    fn instructions(&self) -> Option<u64> {
        Some(3 * (self.out.len.div_ceil(WORKERS) * self.lines.terms) as u64)
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        kernel::arg_extreme(self)
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], level: SimdLevel) -> Outcome {
        group.iter_mut().for_each(|(vertex, tile)| batch::arg_extreme(vertex, tile, level.raw()));
        Outcome::Done
    }
}
