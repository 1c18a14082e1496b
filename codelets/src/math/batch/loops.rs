//! A loop for each elementwise operation and type, over operands as long as the output.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Level, dispatch};

use super::rounding::{BLOCK, Grid};
use super::shortcuts;
use crate::math::half::{self, Round};
use crate::math::integer::with_integer;
use crate::math::real::Real;
use crate::math::{Op, element};
use crate::num::{DType, Element};

/// Makes the output's bytes from those of `a`, `b` and the condition.
type Loop = fn(Level, [&[u8]; 3], &mut [u8]);

macro_rules! vector_loop {
    (|$a:ident: $input:ty, $b:pat_param| -> $output:ty { $result:expr }) => {
        |level, [a, b, _], out| {
            let (a, b): (&[$input], &[$input]) = (cast_slice(a), cast_slice(b));
            let out: &mut [$output] = cast_slice_mut(out);
            dispatch!(level, _ => for ((out, &$a), &$b) in out.iter_mut().zip(a).zip(b) {
                *out = $result;
            })
        }
    };
}

macro_rules! real_loops {
    ($op:ident, $real:ty: $($name:ident)*) => {
        real_loops!($op, $real: $($name)*; Equal NotEqual Less LessEqual Greater GreaterEqual)
    };
    ($op:ident, $real:ty: $($name:ident)*; $($comparison:ident)*) => {
        match $op {
            $(Op::$name => vector_loop!(|a: $real, b| -> $real { Real::apply(Op::$name, a, b) }),)*
            $(Op::$comparison => {
                vector_loop!(|a: $real, b| -> u8 { Op::$comparison.compare(a, b).into() })
            })*
            _ => return None,
        }
    };
}

/// The vector loop, for operations that gain by one. f16 arithmetic has [`half_loop`] instead.
#[inline]
fn find(op: Op, dtype: DType) -> Option<Loop> {
    Some(match (op, dtype) {
        (Op::Select, _) => match dtype.size() {
            1 => select::<u8>,
            2 => select::<u16>,
            4 => select::<u32>,
            _ => select::<u64>,
        },
        (Op::LogicalAnd, _) => vector_loop!(|a: u8, b| -> u8 { ((a != 0) & (b != 0)).into() }),
        (Op::LogicalOr, _) => vector_loop!(|a: u8, b| -> u8 { (a | b != 0).into() }),
        (Op::LogicalNot, _) => vector_loop!(|a: u8, _| -> u8 { (a == 0).into() }),
        (Op::Negate, DType::F16) => vector_loop!(|a: u16, _| -> u16 { a ^ 0x8000 }),
        (Op::Abs, DType::F16) => vector_loop!(|a: u16, _| -> u16 { a & 0x7fff }),
        (Op::BitwiseAnd, _) => vector_loop!(|a: u8, b| -> u8 { a & b }),
        (Op::BitwiseOr, _) => vector_loop!(|a: u8, b| -> u8 { a | b }),
        (Op::BitwiseXor, _) => vector_loop!(|a: u8, b| -> u8 { a ^ b }),
        // These wrap to the same bits.
        (Op::Add | Op::Sub | Op::Mul, DType::U32) => return find(op, DType::I32),
        (_, DType::F32) => real_loops!(op, f32:
            Negate Abs Sign Square Reciprocal Sqrt Floor Ceil Round Exp Log1p Tan Asin
            Acos Tanh Sigmoid TanhGrad Add Sub Mul Div FloorDiv Max Min SquaredDifference
            SigmoidGrad ChipMul),
        (_, DType::F64) => real_loops!(op, f64:
            Negate Abs Sign Square Reciprocal Sqrt Floor Ceil Round Add Sub Mul Div FloorDiv Max
            Min SquaredDifference),
        (_, DType::I32) => real_loops!(op, i32:
            Negate Abs Sign Square Add Sub Mul Max Min SquaredDifference),
        _ => return None,
    })
}

/// Applies an operation that neither rounds to f16 nor refuses these operands.
#[inline]
pub fn run(level: Level, op: Op, dtype: DType, inputs: [&[u8]; 3], out: &mut [u8]) {
    if dtype == DType::F32 && matches!(op, Op::Log | Op::Sin | Op::Cos | Op::Pow) {
        shortcuts::run(
            level,
            op,
            cast_slice(inputs[0]),
            cast_slice(inputs[1]),
            cast_slice_mut(out),
        );
        return;
    }
    match find(op, dtype) {
        Some(vector_loop) => vector_loop(level, inputs, out),
        None => one_at_a_time(op, dtype, inputs, out),
    }
}

fn select<T: Element>(level: Level, [a, b, conditions]: [&[u8]; 3], out: &mut [u8]) {
    let (a, b, out): (&[T], &[T], &mut [T]) = (cast_slice(a), cast_slice(b), cast_slice_mut(out));
    dispatch!(level, _ => {
        for (((out, &a), &b), &condition) in out.iter_mut().zip(a).zip(b).zip(conditions) {
            *out = if condition != 0 { a } else { b };
        }
    })
}

fn one_at_a_time(op: Op, dtype: DType, [a, b, _]: [&[u8]; 3], out: &mut [u8]) {
    fn arithmetic<T: Real>(op: Op, a: &[u8], b: &[u8], out: &mut [u8]) {
        for ((out, &a), &b) in cast_slice_mut(out).iter_mut().zip(cast_slice(a)).zip(cast_slice(b))
        {
            *out = T::apply(op, a, b);
        }
    }
    fn compare<T: Element>(op: Op, dtype: DType, a: &[u8], b: &[u8], out: &mut [u8]) {
        for ((out, a), b) in out.iter_mut().zip(cast_slice::<_, T>(a)).zip(cast_slice::<_, T>(b)) {
            let holds = element::apply(op, dtype, [a.to_word(), b.to_word(), 0], <_>::default());
            *out = matches!(holds, Ok(1)).into();
        }
    }
    match (dtype, dtype.size()) {
        (DType::F32, _) => arithmetic::<f32>(op, a, b, out),
        (DType::F64, _) => arithmetic::<f64>(op, a, b, out),
        _ if !op.compares() => with_integer!(dtype, T => arithmetic::<T>(op, a, b, out)),
        (_, 1) => compare::<u8>(op, dtype, a, b, out),
        (_, 2) => compare::<u16>(op, dtype, a, b, out),
        (_, 4) => compare::<u32>(op, dtype, a, b, out),
        _ => compare::<u64>(op, dtype, a, b, out),
    }
}

/// A block of f16 operands and results, held as f32, and the random bits of their roundings.
pub struct HalfBlock {
    pub a: [f32; BLOCK],
    pub b: [f32; BLOCK],
    pub out: [f32; BLOCK],
    pub random: [[u16; BLOCK]; Op::MAX_ROUNDINGS],
}

struct Lane {
    grid: Grid,
    random: [u16; Op::MAX_ROUNDINGS],
}

impl Round for Lane {
    #[inline(always)]
    fn round(&mut self, step: usize, exact: f64) -> f64 {
        self.grid.round(exact, self.random[step])
    }
}

/// Applies an f16 operation to the first `len` elements of a block.
pub fn half_loop(level: Level, op: Op, grid: Grid, block: &mut HalfBlock, len: usize) {
    #[inline(always)]
    fn each(op: Op, grid: Grid, block: &mut HalfBlock, len: usize) {
        let grid = Grid::f16(grid.stochastic, grid.nanoo);
        let HalfBlock { a, b, out, random: [r0, r1, r2, r3] } = block;
        for i in 0..len.min(BLOCK) {
            let mut lane = Lane { grid, random: [r0[i], r1[i], r2[i], r3[i]] };
            out[i] = half::apply(op, a[i].into(), b[i].into(), &mut lane) as f32;
        }
    }
    macro_rules! vectorised {
        ($($name:ident)*) => {
            match op {
                $(Op::$name => dispatch!(level, _ => each(Op::$name, grid, block, len)),)*
                _ => each(op, grid, block, len),
            }
        };
    }
    vectorised!(Square Reciprocal Sqrt Exp Log Tanh Sigmoid TanhGrad Add Sub Mul Div Max Min
        SquaredDifference SigmoidGrad)
}
