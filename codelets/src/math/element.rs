//! What an operation makes of one element of any type, and what a worker makes of one grain.

use std::ops::Range;

use half::f16;

use super::Op;
use super::half::Round;
use super::integer::with_integer;
use super::real::Real;
use crate::num::{DType, Element, FloatMode, Number, Rounding, Trap, nearest_f16};
use crate::vertex::{Fault, FaultKind, Field, Worker};

/// The random bits of an operation's roundings, where they are stochastic.
type Draws = [Option<u64>; Op::MAX_ROUNDINGS];

/// The bit patterns of up to eight bytes of elements: what one instruction works on.
#[derive(Clone, Copy)]
pub(super) struct Grain {
    lanes: [u64; 8],
    len: usize,
}

impl Grain {
    pub fn splat(bits: u64, len: usize) -> Self {
        Self { lanes: [bits; 8], len }
    }

    /// Loads `field[index(position)]` for each of the grain's positions.
    pub fn load(
        worker: &mut Worker<'_>,
        field: Field,
        positions: &Range<usize>,
        index: impl Fn(usize) -> usize,
    ) -> Result<Self, Fault> {
        let mut grain = Self::splat(0, positions.len());
        for (lane, position) in grain.lanes.iter_mut().zip(positions.clone()) {
            *lane = worker.load_bits(field, index(position))?;
        }
        Ok(grain)
    }

    pub fn store(self, worker: &mut Worker<'_>, field: Field, start: usize) -> Result<(), Fault> {
        (0..self.len).try_for_each(|lane| worker.store_bits(field, start + lane, self.lanes[lane]))
    }

    /// Applies `op` lane by lane. Under stochastic rounding, the f16 form takes one draw for each
    /// of its roundings, which the lanes share.
    pub fn apply(
        worker: &mut Worker<'_>,
        op: Op,
        dtype: DType,
        operands: &[Self],
    ) -> Result<Self, Fault> {
        let mut draws = Draws::default();
        if dtype == DType::F16 {
            draws[..op.roundings()].fill_with(|| worker.rounding_draw());
        }
        let mut result = Self::splat(0, operands[0].len);
        for lane in 0..result.len {
            let bits = [0, 1, 2].map(|n| operands.get(n).map_or(0, |grain| grain.lanes[lane]));
            let chip = Chip { mode: worker.mode(), draws, lane, ..Chip::default() };
            result.lanes[lane] = apply(op, dtype, bits, chip)?;
        }
        Ok(result)
    }
}

/// The chip's rounding of one lane, and the first trap that it met.
#[derive(Default)]
pub(super) struct Chip {
    mode: FloatMode,
    draws: Draws,
    lane: usize,
    finite_operands: bool,
    trap: Option<Trap>,
}

impl Round for Chip {
    fn round(&mut self, step: usize, exact: f64) -> f64 {
        let rounded = if self.mode.div0 && self.finite_operands && exact.is_infinite() {
            Err(Trap::DivisionByZero)
        } else {
            self.mode.round_f16(exact, Rounding::lane(self.draws[step], self.lane))
        };
        self.trap = self.trap.or(rounded.err());
        rounded.map_or(f64::NAN, f16::to_f64)
    }
}

/// The bits of the result. `dtype` is that of `a` and `b`, and only `select` has a `condition`.
pub(super) fn apply(
    op: Op,
    dtype: DType,
    [a, b, condition]: [u64; 3],
    chip: Chip,
) -> Result<u64, Fault> {
    fn real<T: Real>(op: Op, a: u64, b: u64) -> u64 {
        T::apply(op, T::from_word(a), T::from_word(b)).to_word()
    }
    let moves_bits = matches!(op, Op::Negate | Op::Abs | Op::Select);
    if chip.mode.inv && dtype == DType::F16 && !moves_bits {
        chip.mode.check(dtype.is_nan(a) || dtype.is_nan(b), false)?;
    }
    Ok(match (op, dtype) {
        (Op::Select, _) if condition != 0 => a,
        (Op::Select, _) => b,
        (Op::LogicalAnd, _) => (a != 0 && b != 0).into(),
        (Op::LogicalOr, _) => (a != 0 || b != 0).into(),
        (Op::LogicalNot, _) => (a == 0).into(),
        _ if op.compares() => match (dtype.decode(a), dtype.decode(b)) {
            (Number::Int(a), Number::Int(b)) => op.compare(a, b).into(),
            (a, b) => op.compare(a.to_f64(), b.to_f64()).into(),
        },
        (Op::ChipMul, _) => {
            let product = chip.mode.f32_op(f32::from_word(a), f32::from_word(b), |a, b| a * b)?;
            product.tidy().to_word()
        }
        (Op::Negate, DType::F16) => a ^ 0x8000,
        (Op::Abs, DType::F16) => a & 0x7fff,
        (_, DType::F16) => half(op, f16::from_word(a), f16::from_word(b), chip)?.to_word(),
        (_, DType::F32) => real::<f32>(op, a, b),
        (_, DType::F64) => real::<f64>(op, a, b),
        _ => match refusal(op, dtype, a, b) {
            Some(why) => return Err(FaultKind::Refused(why.into()).into()),
            None => with_integer!(dtype, T => real::<T>(op, a, b)),
        },
    })
}

/// Why an operation has no result for the bits of two integers, if it has none.
pub(super) fn refusal(op: Op, dtype: DType, a: u64, b: u64) -> Option<&'static str> {
    with_integer!(dtype, T => op.refusal(T::from_word(a).into(), T::from_word(b).into()))
}

fn half(op: Op, a: f16, b: f16, mut chip: Chip) -> Result<f16, Trap> {
    chip.finite_operands = a.is_finite() && b.is_finite();
    let result = super::half::apply(op, a.to_f64(), b.to_f64(), &mut chip);
    chip.trap.map_or_else(|| Ok(nearest_f16(result)), Err)
}
