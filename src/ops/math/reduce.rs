//! Operations that remove axes.

use tilesim_codelets::math::{ArgExtreme, NUMBERS, Op, Reduce};
use tilesim_codelets::num::{DType, Element, Rounding, chip_f16};

use super::common_dtype;
use super::lines::Cut;
use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::graph::{Role, Tensor};
use crate::ops::Destination;
use crate::ops::staging::apart_from;

/// The axes that a reduction removes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Axes {
    pub(crate) list: Option<Vec<isize>>,
    pub(crate) keep: bool,
}

impl Axes {
    /// Every axis.
    pub fn all() -> Self {
        Self::default()
    }

    /// These axes, in any order. A negative one counts from the end.
    pub fn of(axes: &[isize]) -> Self {
        Self { list: Some(axes.to_vec()), keep: false }
    }

    /// Keeps each of the axes in the result, with length 1.
    pub fn keepdims(self) -> Self {
        Self { keep: true, ..self }
    }

    /// Whether each axis of `shape` is reduced.
    fn flags(&self, shape: &[usize]) -> Result<Vec<bool>> {
        let mut flags = vec![self.list.is_none(); shape.len()];
        for (position, &axis) in self.list.iter().flatten().enumerate() {
            let key = format!("axes[{position}]");
            let index = axis_index(axis, shape).map_err(|error| error.at(&key))?;
            if std::mem::replace(&mut flags[index], true) {
                refuse!(at key, "axis {index} is named twice; name each axis once");
            }
        }
        Ok(flags)
    }
}

fn axis_index(axis: isize, shape: &[usize]) -> Result<usize> {
    match shape.len() as isize {
        0 => refuse!("a scalar has no axis {axis}"),
        rank if (-rank..rank).contains(&axis) => Ok(axis.rem_euclid(rank) as usize),
        rank => refuse!("shape {shape:?} has no axis {axis}; use {} to {}", -rank, rank - 1),
    }
}

/// Adds the elements along `axes`, one at a time in row-major order.
pub fn sum(
    graph: &mut Graph,
    x: &Tensor,
    axes: Axes,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph.step("sum", |graph| reduce(graph, Kind::Fold(Op::Add), ("x", x), &axes, out.into()))
}

/// Multiplies the elements along `axes`, one at a time in row-major order.
pub fn prod(
    graph: &mut Graph,
    x: &Tensor,
    axes: Axes,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph.step("prod", |graph| reduce(graph, Kind::Fold(Op::Mul), ("x", x), &axes, out.into()))
}

/// The [`sum`] divided by the number of its terms, which is first converted to the tensor's type.
pub fn mean(
    graph: &mut Graph,
    x: &Tensor,
    axes: Axes,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph.step("mean", |graph| reduce(graph, Kind::Mean, ("x", x), &axes, out.into()))
}

/// The greatest element along `axes`, as by [`max`](super::max); of none, the type's least value.
pub fn reduce_max(
    graph: &mut Graph,
    x: &Tensor,
    axes: Axes,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph
        .step("reduce_max", |graph| reduce(graph, Kind::Fold(Op::Max), ("x", x), &axes, out.into()))
}

/// The least element along `axes`, as by [`min`](super::min); of none, the type's greatest value.
pub fn reduce_min(
    graph: &mut Graph,
    x: &Tensor,
    axes: Axes,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph
        .step("reduce_min", |graph| reduce(graph, Kind::Fold(Op::Min), ("x", x), &axes, out.into()))
}

/// Whether all the bools along `axes` are true.
pub fn reduce_all(
    graph: &mut Graph,
    x: &Tensor,
    axes: Axes,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph.step("reduce_all", |graph| {
        reduce(graph, Kind::Fold(Op::LogicalAnd), ("x", x), &axes, out.into())
    })
}

/// Whether any of the bools along `axes` is true.
pub fn reduce_any(
    graph: &mut Graph,
    x: &Tensor,
    axes: Axes,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph.step("reduce_any", |graph| {
        reduce(graph, Kind::Fold(Op::LogicalOr), ("x", x), &axes, out.into())
    })
}

/// The [`sum`] over all axes but the last.
pub fn bias_add_grad(
    graph: &mut Graph,
    grad: &Tensor,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph.step("bias_add_grad", |graph| {
        let rank @ 2.. = grad.shape().len() as isize else {
            refuse!(at "grad", "shape {:?} has no rows; give rank 2 or more", grad.shape());
        };
        let axes = Axes { list: Some((0..rank - 1).collect()), keep: false };
        reduce(graph, Kind::Fold(Op::Add), ("grad", grad), &axes, out.into())
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Fold(Op),
    Mean,
}

fn reduce(
    graph: &mut Graph,
    kind: Kind,
    (key, x): (&str, &Tensor),
    axes: &Axes,
    out: Destination,
) -> Result<Tensor> {
    let (op, dtypes) = match kind {
        Kind::Fold(op) => (op, op.dtypes()),
        Kind::Mean => (Op::Add, Some(NUMBERS)),
    };
    let dtype = common_dtype(&[(key, x)], dtypes)?;
    graph.check_access(&x.layout, Role::Input).map_err(|error| error.at(key))?;
    let reduced = axes.flags(x.shape())?;
    let lens = || x.shape().iter().copied().zip(reduced.iter().copied());
    let count = lens().filter(|(_, gone)| *gone).map(|(len, _)| len).product();
    let divisor = (kind == Kind::Mean).then(|| count_as(dtype, count));
    if dtype == DType::I32 && divisor == Some(0) {
        refuse!(at key, "an i32 mean of {count} elements divides by zero; `cast` to a float first");
    }
    let shape: Vec<_> = lens()
        .filter_map(|(len, gone)| if gone { axes.keep.then_some(1) } else { Some(len) })
        .collect();
    let out = out.resolve(graph, dtype, &shape)?;
    if !reduced.contains(&true) {
        return crate::ops::cast::copy(graph, x, &out).map(|()| out);
    }
    apart_from(graph, [x], &out, |graph, out| {
        Cut::new(graph, x, &reduced)?.execute(graph, |vertex, stage| Reduce {
            op,
            lines: stage.lines,
            divisor: divisor.filter(|_| stage.is_last),
            out: vertex.built_in_whole(stage.role, "out", &out.window(stage.outputs)),
        })
    })?;
    Ok(out)
}

fn count_as(dtype: DType, count: usize) -> u64 {
    match dtype {
        DType::F16 => chip_f16(count as f64, Rounding::Nearest, false).0.to_word(),
        DType::F32 => (count as f32).to_word(),
        DType::F64 => (count as f64).to_word(),
        _ => (count as i32).to_word(),
    }
}

/// The i32 position along `axis` of the first greatest element. NaNs are skipped.
pub fn argmax(
    graph: &mut Graph,
    x: &Tensor,
    axis: isize,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph.step("argmax", |graph| arg_extreme(graph, Op::Greater, x, axis, out.into()))
}

/// The i32 position along `axis` of the first least element. NaNs are skipped.
pub fn argmin(
    graph: &mut Graph,
    x: &Tensor,
    axis: isize,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph.step("argmin", |graph| arg_extreme(graph, Op::Less, x, axis, out.into()))
}

fn arg_extreme(
    graph: &mut Graph,
    beats: Op,
    x: &Tensor,
    axis: isize,
    out: Destination,
) -> Result<Tensor> {
    let dtype = common_dtype(&[("x", x)], Some(NUMBERS))?;
    graph.check_access(&x.layout, Role::Input).map_err(|error| error.at("x"))?;
    let axis = axis_index(axis, x.shape()).map_err(|error| error.at("axis"))?;
    let mut shape = x.shape().to_vec();
    let len = shape.remove(axis);
    if !(1..=1 << 31).contains(&len) {
        refuse!(at "axis", "axis {axis} has {len} elements; to have an i32 position, it needs from 1 to 2^31");
    }
    let reduced: Vec<_> = (0..x.shape().len()).map(|other| other == axis).collect();
    let out = out.resolve(graph, DType::I32, &shape)?;
    apart_from(graph, [x], &out, |graph, out| {
        let mut cut = Cut::new(graph, x, &reduced)?;
        let mut best = None;
        if cut.has_chains() {
            best = Some(graph.scratch("best so far", dtype, &shape, &out.mapping())?);
            // The temporary may have left less room.
            cut = Cut::new(graph, x, &reduced)?;
        }
        cut.execute(graph, |vertex, stage| {
            let mut connect = |name, tensor: &Tensor| {
                vertex.built_in_whole(stage.role, name, &tensor.window(stage.outputs.clone()))
            };
            let out = connect("out", out);
            ArgExtreme {
                beats,
                lines: stage.lines,
                best: best.as_ref().map(|best| connect("best", best)),
                out,
            }
        })
    })?;
    Ok(out)
}
