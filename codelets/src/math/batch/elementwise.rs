//! Feeds the elementwise loops: expands broadcast operands, and widens and narrows f16.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::Level;

use super::loops::{self, HalfBlock};
use super::rounding::{self, BLOCK, Grid};
use crate::math::integer::with_integer;
use crate::math::{Elementwise, Op, Operand};
use crate::num::{DType, FloatMode};
use crate::rng::Generator;
use crate::vertex::{Outcome, Tile, WORKERS};

pub fn elementwise(group: &mut [(&Elementwise, Tile<'_>)], level: Level) -> Outcome {
    if group.iter().any(|(vertex, tile)| meets_a_refusal(vertex, tile)) {
        return Outcome::Declined("an integer operation has no result");
    }
    let mut scratch = None;
    for (vertex, tile) in group {
        let Elementwise { op, operands: [a, b, condition], out } = vertex;
        let plain = a.is_plain(out.len) && b.is_plain(out.len) && condition.is_plain(out.len);
        if plain && !widens(vertex) {
            let inputs = [tile.input(a.field), tile.input(b.field), tile.input(condition.field)];
            loops::run(level, *op, vertex.dtype(), inputs, tile.output(*out));
        } else {
            in_blocks(vertex, tile, level, scratch.get_or_insert_with(Scratch::new));
        }
    }
    Outcome::Done
}

#[inline]
fn meets_a_refusal(vertex: &Elementwise, tile: &Tile<'_>) -> bool {
    let (op, dtype) = (vertex.op, vertex.dtype());
    if dtype.is_float() || op.possible_refusal().is_none() {
        return false;
    }
    // Only the last operand matters, and for a unary operation `b` is the same as `a`.
    let last = vertex.operands[1].field;
    with_integer!(dtype, T => tile.input::<T>(last).iter().any(|&b| op.refusal(b.into(), b.into()).is_some()))
}

fn widens(vertex: &Elementwise) -> bool {
    vertex.dtype() == DType::F16 && !matches!(vertex.op, Op::Negate | Op::Abs | Op::Select)
}

struct Scratch {
    expanded: [[u64; BLOCK]; 3],
    half: HalfBlock,
}

impl Scratch {
    #[inline(never)]
    fn new() -> Box<Self> {
        let (values, random) = ([0.0; BLOCK], [[0; BLOCK]; Op::MAX_ROUNDINGS]);
        let half = HalfBlock { a: values, b: values, out: values, random };
        Box::new(Self { expanded: [[0; BLOCK]; 3], half })
    }
}

#[inline(never)]
fn in_blocks(vertex: &Elementwise, tile: &mut Tile<'_>, level: Level, scratch: &mut Scratch) {
    let Elementwise { op, operands, out } = vertex;
    let sources = operands.each_ref().map(|operand| tile.input::<u8>(operand.field));
    let (mode, mut generators, size) = (tile.mode(), *tile.generators(), out.dtype.size());
    for (block, out) in tile.output::<u8>(*out).chunks_mut(BLOCK * size).enumerate() {
        let outputs = block * BLOCK..block * BLOCK + out.len() / size;
        let mut inputs = [&[][..]; 3];
        for (n, room) in scratch.expanded.iter_mut().enumerate() {
            inputs[n] = match n < op.inputs() {
                true => stretch(&operands[n], sources[n], outputs.clone(), room),
                false => inputs[0],
            };
        }
        if widens(vertex) {
            half(level, *op, (mode, &mut generators), inputs, out, &mut scratch.half);
        } else {
            loops::run(level, *op, vertex.dtype(), inputs, out);
        }
    }
    *tile.generators() = generators;
}

/// The operand's element for each of `outputs`. `room` still holds those of the block before.
fn stretch<'a>(
    operand: &Operand,
    source: &'a [u8],
    outputs: Range<usize>,
    room: &'a mut [u64; BLOCK],
) -> &'a [u8] {
    let size = operand.field.dtype.size();
    let first = if operand.field.len == 1 { 0 } else { operand.index(outputs.start) };
    if operand.repeat == 1 && first + outputs.len() <= operand.field.len {
        return &source[first * size..][..outputs.len() * size];
    }
    let room = &mut cast_slice_mut(room)[..outputs.len() * size];
    if operand.field.len > 1 || outputs.start == 0 {
        let expand = [expand::<u8>, expand::<u16>, expand::<u32>, expand::<u64>];
        expand[size.ilog2() as usize](operand, source, outputs.start, room);
    }
    room
}

fn expand<T: Pod>(operand: &Operand, from: &[u8], output: usize, to: &mut [u8]) {
    let (from, mut to): (&[T], &mut [T]) = (cast_slice(from), cast_slice_mut(to));
    if let [only] = from {
        return to.fill(*only);
    }
    let (mut index, mut used) = (operand.index(output), (operand.phase + output) % operand.repeat);
    while !to.is_empty() {
        let wanted = if operand.repeat == 1 { from.len() - index } else { operand.repeat - used };
        let (run, rest) = to.split_at_mut(wanted.min(to.len()));
        if operand.repeat == 1 {
            run.copy_from_slice(&from[index..][..run.len()]);
            index = 0;
        } else {
            run.fill(from[index]);
            index = if index + 1 == from.len() { 0 } else { index + 1 };
        }
        (to, used) = (rest, 0);
    }
}

fn half(
    level: Level,
    op: Op,
    (mode, generators): (FloatMode, &mut [Generator; WORKERS]),
    [a, b, _]: [&[u8]; 3],
    out: &mut [u8],
    block: &mut HalfBlock,
) {
    use Op::{Add, Ceil, Div, Floor, Mul, Reciprocal, Round, Sign, Sqrt, Square, Sub};
    let len = a.len() / 2;
    rounding::widen(level, cast_slice(a), &mut block.a[..len]);
    if op.inputs() == 2 {
        rounding::widen(level, cast_slice(b), &mut block.b[..len]);
    }
    let wide = [cast_slice(&block.a[..len]), cast_slice(&block.b[..len]), &[]];
    match op {
        _ if op.compares() => return loops::run(level, op, DType::F32, wide, out),
        // f32 has over twice the bits of f16, so rounding to it first changes no nearest result.
        Square | Reciprocal | Sqrt | Add | Sub | Mul | Div if !mode.esr => {
            loops::run(level, op, DType::F32, wide, cast_slice_mut(&mut block.out[..len]));
            return rounding::narrow(level, &block.out[..len], cast_slice_mut(out), mode.nanoo);
        }
        Sign | Floor | Ceil | Round => {
            loops::run(level, op, DType::F32, wide, cast_slice_mut(&mut block.out[..len]));
        }
        _ => {
            if mode.esr {
                rounding::draw(level, generators, len, &mut block.random[..op.roundings()]);
            }
            loops::half_loop(level, op, Grid::f16(mode.esr, mode.nanoo), block, len);
        }
    }
    rounding::narrow_exact(level, &block.out[..len], cast_slice_mut(out));
}
