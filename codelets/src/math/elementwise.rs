//! The vertex of every elementwise operation.

use super::element::Grain;
use super::{Op, batch, kernel};
use crate::num::{DType, FloatMode};
use crate::simd::SimdLevel;
use crate::vertex::{Fault, Field, Kernel, Outcome, Tile, Vertex, WORKERS, Worker};

/// An input, which may be shorter than the output: a broadcast repeats its elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand {
    /// The elements.
    pub field: Field,
    /// How many outputs in a row use the same element. After the last comes the first again.
    pub repeat: usize,
    /// How far into that pattern the first output is.
    pub phase: usize,
}

impl Operand {
    /// An input with one element for each output, or a single one for all.
    pub fn plain(field: Field) -> Self {
        Self { field, repeat: 1, phase: 0 }
    }

    /// The element that an output uses.
    pub(super) fn index(&self, output: usize) -> usize {
        (self.phase + output) / self.repeat % self.field.len
    }

    /// Whether each of `len` outputs uses the element at its own position.
    #[inline]
    pub(super) fn is_plain(&self, len: usize) -> bool {
        self.repeat == 1 && self.phase == 0 && self.field.len == len
    }
}

/// Applies an operation to a tile's part of a tensor. Grain `g` belongs to worker `g % 6`.
#[derive(Clone, Debug, PartialEq)]
pub struct Elementwise {
    pub(super) op: Op,
    /// `a`, `b`, and the condition of `select`. The first stands in for those that `op` lacks.
    pub(super) operands: [Operand; 3],
    pub(super) out: Field,
}

impl Elementwise {
    /// `operands` are `x`; or `a` and `b`; or `a`, `b` and the condition.
    pub fn new(op: Op, operands: &[Operand], out: Field) -> Self {
        Self { op, operands: [0, 1, 2].map(|n| *operands.get(n).unwrap_or(&operands[0])), out }
    }

    pub(super) fn dtype(&self) -> DType {
        self.operands[0].field.dtype
    }
}

impl Vertex for Elementwise {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let inputs = self.op.inputs();
        for outputs in worker.grains(self.out.len, self.out.dtype.grain()) {
            let mut grains = [Grain::splat(0, 0); 3];
            for (grain, operand) in grains.iter_mut().zip(&self.operands[..inputs]) {
                *grain = Grain::load(worker, operand.field, &outputs, |i| operand.index(i))?;
            }
            let result = Grain::apply(worker, self.op, self.dtype(), &grains[..inputs])?;
            result.store(worker, self.out, outputs.start)?;
        }
        Ok(())
    }

    fn name(&self) -> String {
        format!("math::{}<{}>", self.op.name(), self.dtype())
    }

    fn instructions(&self) -> Option<u64> {
        let grain = self.dtype().grain();
        let per_element = match (self.op, self.dtype()) {
            (Op::Exp | Op::Log | Op::Tanh | Op::Sigmoid, DType::F16) => 1,
            (op, _) => op.cost(),
        };
        Some(self.out.len.div_ceil(grain * WORKERS) as u64 * (per_element * grain as u64).max(1))
    }

    fn kernel(&self, mode: FloatMode) -> Result<Kernel, &'static str> {
        kernel::elementwise(self, mode)
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], level: SimdLevel) -> Outcome {
        batch::elementwise(group, level.raw())
    }
}
