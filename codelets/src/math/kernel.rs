//! The OpenCL form of the math codelets. One program serves all the operations of a type.

use std::fmt::{LowerExp, Write};
use std::sync::LazyLock;

use super::functions::constants::*;
use super::{ArgExtreme, Elementwise, MatMul, NUMBERS, Op, Operand, Reduce};
use crate::num::DType::{self, *};
use crate::num::{FloatMode, Number};
use crate::vertex::{Feature, Field, Kernel, WORKERS};

macro_rules! source {
    ($name:literal) => {
        include_str!(concat!("../../opencl/math/", $name, ".cl"))
    };
}

/// Loads and stores of any size.
pub(crate) const BITS: &str = include_str!("../../opencl/bits.cl");

/// The operations' numbers and the functions' tables, in OpenCL C.
static CONSTANTS: LazyLock<String> = LazyLock::new(|| {
    fn table<T: LowerExp>(c_type: &str, suffix: &str, name: &str, values: &[T]) -> String {
        let values: Vec<_> = values.iter().map(|value| format!("{value:e}{suffix}")).collect();
        format!("constant {c_type} {name}[] = {{{}}};\n", values.join(", "))
    }
    let mut text = String::new();
    for &op in Op::ALL {
        let _ = writeln!(text, "#define OP_{} {}", op.name().to_uppercase(), op as u32);
    }
    text += &table("float", "f", "SINGLE_LN_2", &SINGLE_LN_2);
    text += &table("float", "f", "SINGLE_EXP", &SINGLE_EXP);
    text += "#ifdef TILESIM_F64\n";
    let wide: [(_, &[f64]); _] = [
        ("LN_2", &LN_2),
        ("TWO_OVER_PI", &TWO_OVER_PI),
        ("EXP", &EXP),
        ("LOG", &LOG),
        ("SIN", &SIN),
        ("COS", &COS),
        ("ASIN", &ASIN),
    ];
    text.extend(wide.map(|(name, values)| table("double", "", name, values)));
    text + "#endif\n"
});

/// A kernel that starts with `share.cl`. Each grain of its outputs takes `draws` draws.
pub(crate) fn sharing(outputs: usize, per_item: usize, draws: usize) -> Kernel {
    // `open_share` cuts each worker's grains into this many runs of equal length.
    const SEGMENTS: usize = 16;
    let kernel = Kernel::new(include_str!("../../opencl/share.cl"));
    if draws == 0 {
        return kernel.items(outputs.div_ceil(per_item));
    }
    let grains = outputs.div_ceil(4 * WORKERS * SEGMENTS);
    let kernel = kernel.group((WORKERS * SEGMENTS) as u32, 0).generators();
    kernel.jumps(SEGMENTS as u32, (grains * draws) as u64)
}

/// The draws that this many roundings take.
fn draws(dtype: DType, mode: FloatMode, roundings: usize) -> usize {
    if dtype == F16 && mode.esr { roundings } else { 0 }
}

fn with_parameters(kernel: Kernel, values: impl IntoIterator<Item = usize>) -> Kernel {
    values.into_iter().fold(kernel, |kernel, value| kernel.parameter(value as u64))
}

/// Defines the element type `T`.
fn typed(kernel: Kernel, dtype: DType) -> Kernel {
    let (kernel, c_type, bits, family) = match dtype {
        F16 => (kernel, "ushort", "ushort", "HALF"),
        F32 => (kernel.needs(Feature::Denormals), "float", "uint", "SINGLE"),
        F64 => (kernel.needs(Feature::F64), "double", "ulong", "DOUBLE"),
        _ => (kernel, "int", "uint", "INTEGER"),
    };
    let from_bits = format!("as_{c_type}(({bits})(bits))");
    kernel.define("T", c_type).define(family, 1).define("FROM_BITS(bits)", from_bits)
}

/// Defines `apply` for a type, and asks of the device what `op` needs.
fn arithmetic(kernel: Kernel, op: Op, dtype: DType) -> Result<Kernel, &'static str> {
    use Op::*;
    if !op.has_kernel() {
        return Err("this operation runs on the CPU");
    } else if !NUMBERS.contains(&dtype) {
        return Err("arithmetic on integers other than i32 runs on the CPU");
    }
    let kernel = typed(kernel, dtype)
        .source(CONSTANTS.as_str())
        .source(source!("functions"))
        .source(source!("element"));
    let wide = matches!(op, Log | Log1p | Sin | Cos | Tan | Asin | Acos | Pow);
    let by_exp = matches!(op, Exp | Tanh | Sigmoid | TanhGrad | SigmoidGrad);
    let divides = matches!(op, Reciprocal | Sqrt | Div | FloorDiv) || by_exp && op != Exp;
    Ok(match dtype {
        F64 if wide || by_exp => return Err("f64 transcendentals run on the CPU"),
        F16 | F32 if wide || by_exp && dtype == F16 => kernel.needs(Feature::F64),
        F16 | F32 if divides => kernel.needs(Feature::ExactDivision),
        _ => kernel,
    })
}

/// An operand's slot, `repeat`, `first` and `used`, each of which fits 32 bits.
fn pattern(operand: &Operand, outputs: usize) -> [usize; 4] {
    let slot = operand.field.slot as usize;
    if operand.is_plain(outputs) {
        return [slot, 0, 0, 0];
    }
    let (repeat, left) =
        (operand.repeat.min(outputs), operand.repeat - operand.phase % operand.repeat);
    [slot, repeat, operand.index(0), repeat.saturating_sub(left)]
}

pub(super) fn elementwise(vertex: &Elementwise, mode: FloatMode) -> Result<Kernel, &'static str> {
    let (&Elementwise { op, operands, out: Field { slot, len, .. } }, dtype) =
        (vertex, vertex.dtype());
    let kernel = sharing(len, 4, draws(dtype, mode, op.roundings())).elementwise();
    let patterns = operands.iter().flat_map(|operand| pattern(operand, len));
    let parameters = [op as usize, op.roundings(), slot as usize].into_iter().chain(patterns);
    let kernel = with_parameters(kernel, parameters);
    if op == Op::Select || op.compares() || dtype == Bool {
        return Ok(logic(kernel, dtype));
    }
    let kernel =
        arithmetic(kernel, op, dtype)?.source(source!("operand")).source(source!("arithmetic"));
    Ok(match op.possible_refusal() {
        Some(why) if dtype == I32 => kernel.fails_with(why),
        _ => kernel,
    })
}

fn logic(kernel: Kernel, dtype: DType) -> Kernel {
    let sources = [CONSTANTS.as_str(), BITS, source!("operand"), source!("logic")];
    let is_signed = dtype.integer_range().is_some_and(|(least, _)| least < 0);
    let infinity = dtype.encode(Number::Float(f64::INFINITY)).map_or(0, |(bits, _)| bits);
    let kernel = sources.into_iter().fold(kernel, Kernel::source);
    with_parameters(kernel, [dtype.size(), is_signed.into()]).parameter(infinity)
}

pub(super) fn reduce(vertex: &Reduce, mode: FloatMode) -> Result<Kernel, &'static str> {
    let Reduce { op, lines, divisor, out } = *vertex;
    if !matches!(op, Op::Add | Op::Mul) {
        return Err("reductions other than sums and products run on the CPU");
    }
    let roundings = lines.terms + usize::from(divisor.is_some());
    let kernel = sharing(out.len, 1, draws(out.dtype, mode, roundings));
    let kernel = arithmetic(kernel, divisor.map_or(op, |_| Op::Div), out.dtype)?;
    let parameters = [lines.terms, lines.inner, (lines.start > 0).into(), (op == Op::Mul).into()];
    Ok(with_parameters(kernel.source(source!("reduce")), parameters)
        .parameter(vertex.identity())
        .parameter(u8::from(divisor.is_some()))
        .parameter(divisor.unwrap_or(0)))
}

pub(super) fn arg_extreme(vertex: &ArgExtreme) -> Result<Kernel, &'static str> {
    let ArgExtreme { beats, lines, out, .. } = *vertex;
    let kernel = arithmetic(sharing(out.len, 1, 0), beats, lines.x.dtype)?;
    let parameters = [lines.terms, lines.inner, lines.start, (beats == Op::Greater).into()];
    Ok(with_parameters(kernel.source(source!("arg_extreme")), parameters).parameter(vertex.worst()))
}

pub(super) fn mat_mul(vertex: &MatMul, mode: FloatMode) -> Result<Kernel, &'static str> {
    let MatMul { a, b, rows, columns, terms, continues, out } = *vertex;
    let kernel = sharing(out.len, 1, draws(out.dtype, mode, 2 * terms));
    let kernel = arithmetic(kernel, Op::Mul, out.dtype)?.source(source!("mat_mul"));
    let strides =
        [a, b].map(|factor| [factor.matrix_stride, factor.line_stride, factor.term_stride]);
    Ok(with_parameters(
        kernel,
        [rows, columns, terms, continues.into()].into_iter().chain(strides.concat()),
    ))
}
