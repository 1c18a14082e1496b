//! The SIMD form of casts. Between f32 and f16 they are direct; most others pass through f64.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Level, dispatch};

use super::Cast;
use crate::math::batch::rounding::{self, BLOCK, Grid};
use crate::num::DType::{self, *};
use crate::num::{FloatMode, Rounding, pow2};
use crate::vertex::Tile;

pub fn cast(vertex: &Cast, tile: &mut Tile<'_>, level: Level) {
    let (x, mode) = (tile.input::<u8>(vertex.x), vertex.mode(tile.mode()));
    let out = tile.output::<u8>(vertex.out);
    match (vertex.x.dtype, vertex.out.dtype) {
        _ if vertex.copies() => out.copy_from_slice(x),
        (F16, F32) => rounding::widen(level, cast_slice(x), cast_slice_mut(out)),
        (F32, F16) if !mode.esr => {
            rounding::narrow(level, cast_slice(x), cast_slice_mut(out), mode.nanoo);
        }
        _ => in_blocks(vertex, tile, level, mode),
    }
}

#[inline(never)]
fn in_blocks(vertex: &Cast, tile: &mut Tile<'_>, level: Level, mode: FloatMode) {
    let (from, to) = (vertex.x.dtype, vertex.out.dtype);
    let blocks = tile.input::<u8>(vertex.x).chunks(BLOCK * from.size());
    let mut generators = *tile.generators();
    let (mut random, mut singles, mut wide) = ([[0; BLOCK]], [0.0; BLOCK], [0.0; BLOCK]);
    for (x, out) in blocks.zip(tile.output::<u8>(vertex.out).chunks_mut(BLOCK * to.size())) {
        let len = x.len() / from.size();
        if mode.esr {
            rounding::draw(level, &mut generators, len, &mut random);
        }
        let (random, singles, wide) = (&random[0][..len], &mut singles[..len], &mut wide[..len]);
        match (from, to) {
            (F32, F16) => {
                round_stochastically(level, cast_slice(x), random, singles);
                rounding::narrow(level, singles, cast_slice_mut(out), mode.nanoo);
            }
            // f64 cannot hold all of these.
            (I64 | U64, _) | (_, I64 | U64) => one_at_a_time(vertex, x, random, mode, out),
            _ => {
                decode(level, from, x, singles, wide);
                if vertex.narrows() && !from.is_float() {
                    wide.iter_mut().for_each(|value| *value = f64::from(*value as f32));
                }
                encode(level, (vertex, mode), (wide, random), singles, out);
            }
        }
    }
    *tile.generators() = generators;
}

/// `$to[i] = $value`, for each element of `$from`.
macro_rules! map {
    ($level:ident, $from:expr, $to:expr, |$x:pat_param| $value:expr) => {{
        let (from, to) = ($from, $to);
        dispatch!($level, _ => for (to, $x) in to.iter_mut().zip(from) {
            *to = $value;
        })
    }};
}

/// Rounds to the precision of f16, and leaves overflow to the caller.
fn round_stochastically(level: Level, x: &[f32], random: &[u16], out: &mut [f32]) {
    const MIN_NORMAL: f32 = pow2(-14) as f32;
    // The last place of an f32 in the first binade of f16.
    const PLACE: f32 = pow2(-37) as f32;
    map!(level, x.iter().zip(random), out, |(&x, &random)| {
        let subnormal = x.abs() < MIN_NORMAL;
        let lifted = (x.abs() * (1.0 / PLACE)).floor() * PLACE + MIN_NORMAL;
        let bits = if subnormal { lifted } else { x.abs() }.to_bits();
        let rounded = f32::from_bits((bits + u32::from(random & 0x1fff)) & !0x1fff);
        let rounded = if subnormal { rounded - MIN_NORMAL } else { rounded };
        if x.abs() < 65536.0 { rounded.copysign(x) } else { x }
    })
}

fn decode(level: Level, dtype: DType, x: &[u8], singles: &mut [f32], wide: &mut [f64]) {
    fn exactly<T: bytemuck::Pod + Into<f64>>(level: Level, x: &[u8], wide: &mut [f64]) {
        map!(level, cast_slice::<_, T>(x), wide, |&x| x.into())
    }
    match dtype {
        I8 => exactly::<i8>(level, x, wide),
        I16 => exactly::<i16>(level, x, wide),
        U16 => exactly::<u16>(level, x, wide),
        I32 => exactly::<i32>(level, x, wide),
        U32 => exactly::<u32>(level, x, wide),
        F32 => exactly::<f32>(level, x, wide),
        F64 => wide.copy_from_slice(cast_slice(x)),
        F16 => {
            rounding::widen(level, cast_slice(x), singles);
            exactly::<f32>(level, cast_slice(singles), wide);
        }
        F8 { format, scale } => {
            let Grid { least_normal, dropped, .. } = Grid::fp8(format, scale, false, false);
            map!(level, x, wide, |&bits| {
                let place = u64::from(bits & 0x7f) << dropped;
                let lifted = f64::from_bits(least_normal.to_bits() + place);
                let magnitude = if place < 1 << 52 { lifted - least_normal } else { 0.5 * lifted };
                let value = f64::from_bits(magnitude.to_bits() | u64::from(bits >> 7) << 63);
                if bits == 0x80 { f64::NAN } else { value }
            })
        }
        _ => exactly::<u8>(level, x, wide),
    }
}

fn encode(
    level: Level,
    (vertex, mode): (&Cast, FloatMode),
    (wide, random): (&[f64], &[u16]),
    singles: &mut [f32],
    out: &mut [u8],
) {
    let randomised = wide.iter().zip(random);
    match vertex.out.dtype {
        F64 => map!(level, wide, cast_slice_mut::<_, u64>(out), |x| {
            if x.is_nan() { 0x7ff8 << 48 } else { x.to_bits() }
        }),
        F32 => map!(level, wide, cast_slice_mut::<_, u32>(out), |&x| {
            if x.is_nan() { 0x7fc0 << 16 } else { (x as f32).to_bits() }
        }),
        F16 => {
            let grid = Grid::f16(mode.esr, mode.nanoo);
            map!(level, randomised, &mut *singles, |(&x, &random)| grid.round(x, random) as f32);
            rounding::narrow_exact(level, singles, cast_slice_mut(out));
        }
        F8 { format, scale } => {
            let grid = Grid::fp8(format, scale, mode.esr, mode.nanoo);
            map!(level, randomised, out, |(&x, &random)| fp8_bits(&grid, grid.round(x, random)))
        }
        Bool => {
            let flushes = vertex.x.dtype == F32;
            let least = if flushes { f32::MIN_POSITIVE.into() } else { f64::from_bits(1) };
            map!(level, wide, out, |x| u8::from((x.abs() >= least) | x.is_nan()))
        }
        integer => {
            let range = integer.integer_range().filter(|_| !vertex.wraps());
            let (least, greatest) = range.unwrap_or((i32::MIN.into(), u32::MAX.into()));
            let range = (least as i64 as f64, greatest as i64 as f64);
            match integer.size() {
                1 => map!(level, wide, out, |&x| low_bits(x, range) as u8),
                2 => map!(level, wide, cast_slice_mut(out), |&x| low_bits(x, range) as u16),
                _ => map!(level, wide, cast_slice_mut(out), |&x| low_bits(x, range) as u32),
            }
        }
    }
}

/// The bits of a value that the format holds.
#[inline(always)]
fn fp8_bits(grid: &Grid, x: f64) -> u8 {
    let least = grid.least_normal;
    let lifted = if x.abs() < least { x.abs() + least } else { 2.0 * x.abs() };
    let magnitude = (lifted.to_bits() - least.to_bits()) >> grid.dropped;
    let bits = if x < 0.0 { magnitude | 0x80 } else { magnitude };
    (if x.is_nan() { 0x80 } else { bits }) as u8
}

/// `x` clamped and truncated, in two's complement.
#[inline(always)]
fn low_bits(x: f64, (least, greatest): (f64, f64)) -> u64 {
    let x = if x.is_nan() { 0.0 } else { x };
    let x = if x < least { least } else { x };
    let x = if x > greatest { greatest } else { x };
    (x.trunc() + 1.5 * pow2(52)).to_bits()
}

fn one_at_a_time(vertex: &Cast, x: &[u8], random: &[u16], mode: FloatMode, out: &mut [u8]) {
    let elements = x.chunks_exact(vertex.x.dtype.size()).zip(random);
    for ((x, &random), out) in elements.zip(out.chunks_exact_mut(vertex.out.dtype.size())) {
        let bits = x.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let rounding = if mode.esr { Rounding::Stochastic(random) } else { Rounding::Nearest };
        let bits = vertex.convert(bits, rounding, mode).expect("no trap is on in a batch");
        out.iter_mut().zip(bits.to_le_bytes()).for_each(|(out, byte)| *out = byte);
    }
}
