//! Operations that make each element from one element of each input.

use tilesim_codelets::math::{Elementwise, NUMBERS, Op, Operand};
use tilesim_codelets::num::DType;

use super::common_dtype;
use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::graph::{Connector, Role, Tensor};
use crate::ops::Destination;
use crate::ops::staging::{Outputs, apart_from, where_it_lives};

/// Declares a function for each op, and a table of the ops' names and summaries.
macro_rules! family {
    ($table:ident $inputs:tt { $($name:ident $op:ident $summary:literal,)* }) => {
        pub(crate) const $table: &[(&str, Op, &str)] = &[$((unraw(stringify!($name)), Op::$op, $summary)),*];
        $(family!(@function $name $op $summary $inputs);)*
    };
    (@function $name:ident $op:ident $summary:literal ($($input:ident),+)) => {
        #[doc = concat!("Gives ", $summary, ".")]
        pub fn $name(graph: &mut Graph, $($input: &Tensor,)+ out: impl Into<Destination>) -> Result<Tensor> {
            let inputs = [$((stringify!($input), $input)),+];
            graph.step(unraw(stringify!($name)), |graph| elementwise(graph, Op::$op, &inputs, out.into()))
        }
    };
}

const fn unraw(name: &str) -> &str {
    if let [b'r', b'#', ..] = name.as_bytes() { name.split_at(2).1 } else { name }
}

family!(UNARY (x) {
    negate Negate "`-x`",
    abs Abs "the magnitude of `x`",
    sign Sign "-1, 0 or 1, and 0 for NaN",
    square Square "`x * x`",
    reciprocal Reciprocal "`1 / x`",
    sqrt Sqrt "the square root",
    floor Floor "`x` rounded down",
    ceil Ceil "`x` rounded up",
    round Round "the nearest whole number, with ties away from zero",
    exp Exp "e to the power `x`",
    log Log "the natural logarithm",
    log1p Log1p "`log(1 + x)`",
    sin Sin "the sine, of radians",
    cos Cos "the cosine, of radians",
    tan Tan "the tangent, of radians",
    asin Asin "the inverse sine",
    acos Acos "the inverse cosine",
    tanh Tanh "the hyperbolic tangent",
    sigmoid Sigmoid "`1 / (1 + exp(-x))`",
    tanh_grad TanhGrad "`1 - t * t` with `t = tanh(x)`",
    trunc Trunc "`x` rounded toward zero",
    round_even RoundEven "the nearest whole number, with ties to the even one",
    cbrt Cbrt "the cube root",
    erf Erf "the error function",
    exp2 Exp2 "2 to the power `x`",
    expm1 Expm1 "`exp(x) - 1`",
    bitwise_not BitwiseNot "`x` with every bit flipped",
    count_ones CountOnes "the number of bits that are 1",
    leading_zeros LeadingZeros "the number of 0 bits above the highest 1",
    logical_not LogicalNot "whether bool `x` is false",
});

family!(BINARY (a, b) {
    add Add "`a + b`",
    sub Sub "`a - b`",
    mul Mul "`a * b`",
    div Div "`a / b`, toward zero for integers",
    real_div Div "the same as `div`",
    floor_div FloorDiv "`a / b` rounded down",
    r#mod Mod "the remainder with the sign of `a`",
    floor_mod FloorMod "the remainder with the sign of `b`",
    max Max "the greater of `a` and `b`",
    min Min "the lesser of `a` and `b`",
    squared_difference SquaredDifference "`d * d` with `d = a - b`",
    pow Pow "`a` to the power `b`",
    sigmoid_grad SigmoidGrad "`(b * s) * (1 - s)` with `s = sigmoid(a)`",
    atan2 Atan2 "the angle of the point (`b`, `a`), in radians",
    bitwise_and BitwiseAnd "`a & b`",
    bitwise_or BitwiseOr "`a | b`",
    bitwise_xor BitwiseXor "`a ^ b`",
    shift_left ShiftLeft "`a << b`",
    shift_right ShiftRight "`a >> b`, which keeps the sign of a signed type",
    shift_right_logical ShiftRightLogical "`a >> b`, with zeros shifted in",
    equal Equal "`a == b`, as bool",
    not_equal NotEqual "`a != b`, as bool",
    less Less "`a < b`, as bool",
    less_equal LessEqual "`a <= b`, as bool",
    greater Greater "`a > b`, as bool",
    greater_equal GreaterEqual "`a >= b`, as bool",
    logical_and LogicalAnd "whether bools `a` and `b` are both true",
    logical_or LogicalOr "whether bool `a` or `b` is true",
});

/// Gives `a` where the bool `condition` is true, and otherwise `b`. All three broadcast.
pub fn select(
    graph: &mut Graph,
    condition: &Tensor,
    a: &Tensor,
    b: &Tensor,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph.step("select", |graph| {
        if condition.dtype() != DType::Bool {
            refuse!(at "condition", "a condition is bool, not {}; compare it or `cast` it first", condition.dtype());
        }
        elementwise(graph, Op::Select, &[("a", a), ("b", b), ("condition", condition)], out.into())
    })
}

/// Adds `bias`, of shape `[c]`, to every row of `value`, whose last dimension is `c`.
pub fn bias_add(
    graph: &mut Graph,
    value: &Tensor,
    bias: &Tensor,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph.step("bias_add", |graph| {
        let &[.., _, columns] = value.shape() else {
            refuse!(at "value", "shape {:?} has no rows; give rank 2 or more, or use `add`", value.shape());
        };
        if bias.shape() != [columns] {
            refuse!(at "bias", "shape {:?} does not match the last dimension of `value`; give [{columns}]", bias.shape());
        }
        elementwise(graph, Op::Add, &[("value", value), ("bias", bias)], out.into())
    })
}

/// Sums tensors of one shape from the last to the first: for three, `(x2 + x1) + x0`.
pub fn add_n(graph: &mut Graph, inputs: &[Tensor], out: impl Into<Destination>) -> Result<Tensor> {
    graph.step("add_n", |graph| {
        let Some((last, rest)) = inputs.split_last() else { refuse!(at "x0", "there is nothing to add; give at least one tensor") };
        let keys: Vec<_> = (0..inputs.len()).map(|n| format!("x{n}")).collect();
        let named: Vec<_> = keys.iter().map(String::as_str).zip(inputs).collect();
        let (dtype, shape) = (common_dtype(&named, Some(NUMBERS))?, inputs[0].shape());
        if let Some((key, other)) = named.iter().find(|(_, input)| input.shape() != shape) {
            refuse!(at key, "shape {:?} differs from {shape:?} of `x0`; to broadcast, use `add`", other.shape());
        }
        let out = out.into().resolve(graph, dtype, shape)?;
        let Some((next, rest)) = rest.split_last() else {
            return crate::ops::cast::copy(graph, last, &out).map(|()| out);
        };
        apart_from(graph, rest, &out, |graph, total| {
            apply(graph, Op::Add, &[("a", last), ("b", next)], total)?;
            rest.iter().rev().try_for_each(|x| apply(graph, Op::Add, &[("a", total), ("b", x)], total))
        })?;
        Ok(out)
    })
}

/// Checks the inputs, each named by its key, and adds the vertices.
pub(crate) fn elementwise(
    graph: &mut Graph,
    op: Op,
    inputs: &[(&'static str, &Tensor)],
    out: Destination,
) -> Result<Tensor> {
    let dtype = common_dtype(&inputs[..inputs.len().min(2)], op.dtypes())?;
    let out = out.resolve(
        graph,
        if op.compares() { DType::Bool } else { dtype },
        &broadcast_shape(inputs)?,
    )?;
    apply(graph, op, inputs, &out)?;
    Ok(out)
}

fn broadcast_shape(inputs: &[(&str, &Tensor)]) -> Result<Vec<usize>> {
    let rank = inputs.iter().map(|(_, input)| input.shape().len()).max().unwrap_or(0);
    let mut shape = vec![1; rank];
    for (position, (key, input)) in inputs.iter().enumerate() {
        for (common, &len) in shape.iter_mut().rev().zip(input.shape().iter().rev()) {
            if *common == 1 {
                *common = len;
            } else if len != 1 && len != *common {
                let others: Vec<_> = inputs[..position]
                    .iter()
                    .map(|(key, input)| format!("{:?} of `{key}`", input.shape()))
                    .collect();
                refuse!(
                    at key,
                    "shape {:?} does not broadcast with {}; counted from the last, dimensions must be equal or 1",
                    input.shape(), others.join(" and ")
                );
            }
        }
    }
    Ok(shape)
}

/// Adds the vertices for inputs whose types suit `op`, and which broadcast to `out`.
pub(crate) fn apply(
    graph: &mut Graph,
    op: Op,
    inputs: &[(&'static str, &Tensor)],
    out: &Tensor,
) -> Result<()> {
    let stretched: Vec<_> = inputs
        .iter()
        .map(|&(key, input)| Stretched::new(key, input, out.shape()))
        .collect::<Result<_>>()?;
    let tensors: Vec<_> = inputs.iter().map(|(_, input)| *input).collect();
    where_it_lives(graph, &tensors, out, |vertex, outputs, out| {
        let operands: Vec<_> =
            stretched.iter().map(|input| input.connect(vertex, outputs)).collect();
        Elementwise::new(
            op,
            &operands,
            vertex.built_in_whole(Role::Output, "out", &outputs.of(out)),
        )
    })
}

/// An input, stretched to the output's shape.
struct Stretched<'a> {
    key: &'static str,
    input: &'a Tensor,
    view: Tensor,
    /// If the view is the input over and over, each element several times in a row: how many.
    repeat: Option<usize>,
}

impl<'a> Stretched<'a> {
    fn new(key: &'static str, input: &'a Tensor, shape: &[usize]) -> Result<Self> {
        let own = input.shape();
        let aligned = &shape[shape.len() - own.len()..];
        let first = own.iter().position(|&len| len != 1).unwrap_or(own.len());
        let end = own.iter().rposition(|&len| len != 1).map_or(own.len(), |last| last + 1);
        let repeat =
            (own[first..end] == aligned[first..end]).then(|| aligned[end..].iter().product());
        Ok(Self { key, input, view: input.broadcast(shape)?, repeat })
    }

    /// Connects just the elements that `outputs` read, each once where the pattern allows.
    fn connect(&self, vertex: &mut Connector<'_>, outputs: &Outputs<'_>) -> Operand {
        let mut field = |tensor: &Tensor| vertex.built_in_whole(Role::Input, self.key, tensor);
        let len = self.input.len();
        let (repeat, range) = match (self.repeat, outputs.range()) {
            _ if len == 1 => return Operand::plain(field(self.input)),
            (Some(repeat), Some(range)) => (repeat, range),
            _ => return Operand::plain(field(&outputs.of(&self.view))),
        };
        let (first, count) =
            (range.start / repeat % len, (range.end - 1) / repeat - range.start / repeat + 1);
        if count >= len {
            return Operand {
                field: field(self.input),
                repeat,
                phase: range.start % (repeat * len),
            };
        }
        let wrapped = (first + count).saturating_sub(len);
        let read =
            self.input.select(&[first..first + count - wrapped, 0..wrapped].into_iter().collect());
        Operand { field: field(&read), repeat, phase: range.start % repeat }
    }
}
