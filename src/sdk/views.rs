//! Poplar's views, made of the library's.

use std::ops::Range;

use super::exception::{OrThrow, Thrown, throw};
use super::wire::Reader;
use crate::diag::{Error, Result, refuse};
use crate::graph::{ElementSet, Kind, Tensor};

/// The view that the member of `poplar::Tensor` with this name makes. Its arguments come in order,
/// in two lists where the member takes lists.
pub fn view(tensor: &Tensor, name: &str, first: &[usize], second: &[usize]) -> Thrown<Tensor> {
    let view = make(tensor, name, first, second).map_err(|error| error.at(name));
    view.map(Tensor::shallow).or_throw("index_error")
}

fn make(tensor: &Tensor, name: &str, first: &[usize], second: &[usize]) -> Result<Tensor> {
    let shape = tensor.shape();
    let reshaped =
        |axes: Range<usize>, with: &[usize]| tensor.reshape(&replaced(shape, axes, with)?);
    match (name, first) {
        ("index", &[index]) => {
            if index >= dimension(shape, 0)? {
                refuse!("{index} is outside dimension 0 of shape {shape:?}");
            }
            tensor.slice(index..index + 1)?.reshape(&shape[1..])
        }
        ("slice", &[begin, end, axis]) => tensor.slice_axis(axis, begin..end, 1),
        ("subSample", &[step, axis]) => tensor.slice_axis(axis, 0..dimension(shape, axis)?, step),
        ("broadcastTo", _) => tensor.broadcast(first),
        ("reshape", _) => tensor.reshape(first),
        ("reshapePartial", &[begin, end]) => reshaped(begin..end, second),
        ("flatten", &[begin, end]) => {
            reshaped(begin..end, &[shape.get(begin..end).unwrap_or_default().iter().product()])
        }
        ("expand", _) => expand(tensor, first),
        ("squeeze", _) => squeeze(tensor, first),
        ("transpose", _) if shape.len() != 2 => {
            refuse!("shape {shape:?} does not have two dimensions; use `dimShuffle`")
        }
        ("transpose", _) => tensor.transpose(&[1, 0]),
        ("dimShuffle", _) => tensor.transpose(first),
        ("dimShufflePartial", _) => shuffle(tensor, first, second),
        ("dimRoll", &[from, to]) => shuffle(tensor, &[from], &[to]),
        ("broadcast", &[times, axis]) => repeat(tensor, axis, times, axis),
        ("upsample", &[times, axis]) => repeat(tensor, axis, times, axis + 1),
        ("reverse", &[axis]) if tensor.is_empty() => dimension(shape, axis).map(|_| tensor.clone()),
        ("reverse", &[axis]) => {
            let slice = |index| tensor.slice_axis(axis, index..index + 1, 1);
            let slices = (0..dimension(shape, axis)?).rev().map(slice);
            Tensor::concat(&slices.collect::<Result<Vec<_>>>()?, axis)
        }
        _ => Err(Error::unsupported("tilesim lacks this view")),
    }
}

pub fn concat(tensors: &[Tensor], axis: usize) -> Thrown<Tensor> {
    if let Some([a, b]) = tensors.array_windows().find(|[a, b]| a.dtype() != b.dtype()) {
        throw!("type_error", "cannot concatenate {} with {}; cast one first", a.dtype(), b.dtype());
    }
    Tensor::concat(tensors, axis).map(Tensor::shallow).or_throw("index_error")
}

/// What to add before and after each dimension. A negative width cuts elements off.
pub fn read_widths(request: &mut Reader<'_>) -> Result<Vec<[i64; 2]>> {
    let (before, after) = (request.list(Reader::signed)?, request.list(Reader::signed)?);
    if before.len() != after.len() {
        refuse!("the widths {before:?} and {after:?} differ in number");
    }
    Ok(before.into_iter().zip(after).map(Into::into).collect())
}

/// Pads one side after another. `padding` gets the tensor so far, a dimension, a width, and whether
/// that comes before the tensor.
pub fn pad(
    tensor: &Tensor,
    widths: &[[i64; 2]],
    mut padding: impl FnMut(&Tensor, usize, usize, bool) -> Result<Tensor>,
) -> Result<Tensor> {
    if widths.len() != tensor.shape().len() {
        refuse!(
            "shape {:?} needs a width for each dimension, not {}",
            tensor.shape(),
            widths.len()
        );
    }
    let mut padded = tensor.clone();
    for (axis, &[before, after]) in widths.iter().enumerate() {
        for (signed, is_before) in [(before, true), (after, false)] {
            let (width, len) = (signed.unsigned_abs() as usize, padded.shape()[axis]);
            padded = match (signed, is_before) {
                (0, _) => continue,
                (..0, _) if width > len => {
                    refuse!("dimension {axis} has {len} elements, so {width} cannot be cut off")
                }
                (..0, true) => padded.slice_axis(axis, width..len, 1)?,
                (..0, false) => padded.slice_axis(axis, 0..len - width, 1)?,
                (_, true) => Tensor::concat(&[padding(&padded, axis, width, true)?, padded], axis)?,
                (_, false) => {
                    Tensor::concat(&[padded.clone(), padding(&padded, axis, width, false)?], axis)?
                }
            }
            .shallow();
        }
    }
    Ok(padded)
}

/// The first or the last index of a dimension, `width` times.
pub fn edge(tensor: &Tensor, axis: usize, width: usize, is_first: bool) -> Result<Tensor> {
    let index = if is_first { 0 } else { tensor.shape()[axis].saturating_sub(1) };
    repeat(&tensor.slice_axis(axis, index..index + 1, 1)?, axis, width, axis)
}

/// The `width` indices next to the first or the last of a dimension, backwards.
pub fn reflection(tensor: &Tensor, axis: usize, width: usize, is_first: bool) -> Result<Tensor> {
    let len = tensor.shape()[axis];
    if width >= len {
        refuse!("dimension {axis} has {len} elements, which is too few to reflect {width}");
    }
    let start = if is_first { 1 } else { len - 1 - width };
    make(&tensor.slice_axis(axis, start..start + width, 1)?, "reverse", &[axis], &[])
}

fn dimension(shape: &[usize], axis: usize) -> Result<usize> {
    match shape.get(axis) {
        Some(&len) => Ok(len),
        None => refuse!("shape {shape:?} has no dimension {axis}"),
    }
}

fn replaced(shape: &[usize], axes: Range<usize>, with: &[usize]) -> Result<Vec<usize>> {
    if shape.get(axes.clone()).is_none() {
        refuse!("shape {shape:?} has no dimensions from {} up to {}", axes.start, axes.end);
    }
    Ok([&shape[..axes.start], with, &shape[axes.end..]].concat())
}

fn expand(tensor: &Tensor, before: &[usize]) -> Result<Tensor> {
    let (mut shape, mut before) = (tensor.shape().to_vec(), before.to_vec());
    before.sort_unstable();
    for &axis in before.iter().rev() {
        shape = replaced(&shape, axis..axis, &[1])?;
    }
    tensor.reshape(&shape)
}

fn squeeze(tensor: &Tensor, axes: &[usize]) -> Result<Tensor> {
    let shape = tensor.shape();
    for &axis in axes {
        if dimension(shape, axis)? != 1 {
            refuse!("dimension {axis} of shape {shape:?} is not 1");
        }
    }
    let kept = (0..shape.len()).filter(|axis| !axes.contains(axis));
    tensor.reshape(&kept.map(|axis| shape[axis]).collect::<Vec<_>>())
}

/// Moves some dimensions. The rest keep their order.
fn shuffle(tensor: &Tensor, from: &[usize], to: &[usize]) -> Result<Tensor> {
    let rank = tensor.shape().len();
    let are_axes =
        |axes: &[usize]| (0..rank).filter(|axis| axes.contains(axis)).count() == axes.len();
    if from.len() != to.len() || !are_axes(from) || !are_axes(to) {
        refuse!("dimensions {from:?} of shape {:?} cannot move to {to:?}", tensor.shape());
    }
    let mut rest = (0..rank).filter(|axis| !from.contains(axis));
    let source = |axis| match to.iter().position(|&place| place == axis) {
        Some(moved) => Some(from[moved]),
        None => rest.next(),
    };
    tensor.transpose(&(0..rank).filter_map(source).collect::<Vec<_>>())
}

/// Makes `axis` longer by repeats, which count as a dimension that stands at `place`.
fn repeat(tensor: &Tensor, axis: usize, times: usize, place: usize) -> Result<Tensor> {
    let shape = tensor.shape();
    let longer = replaced(shape, axis..axis + 1, &[dimension(shape, axis)?.saturating_mul(times)])?;
    expand(tensor, &[place])?.broadcast(&replaced(shape, place..place, &[times])?)?.reshape(&longer)
}

pub fn is_contiguous(tensor: &Tensor) -> bool {
    tensor.is_empty() || tensor.layout.single_slab().is_some_and(|(_, slab)| slab.range().is_some())
}

pub fn contains_aliases(tensor: &Tensor) -> bool {
    let (mut seen, mut repeats) = (ElementSet::default(), false);
    tensor.layout.slabs(|variable, slab| repeats |= seen.insert(variable.id, slab).is_some());
    repeats
}

pub fn contains_constant(tensor: &Tensor) -> bool {
    let mut found = false;
    tensor.layout.slabs(|variable, _| found |= variable.kind == Kind::Constant);
    found
}

/// Whether both name the same elements in the same shape.
pub fn are_equal(a: &Tensor, b: &Tensor) -> bool {
    let runs = |tensor: &Tensor| {
        let mut runs: Vec<((u64, usize), Range<usize>)> = Vec::new();
        tensor.layout.slabs(|variable, slab| {
            let id = (variable.graph, variable.id);
            for next in slab.ranges() {
                match runs.last_mut() {
                    Some((last, run)) if *last == id && run.end == next.start => run.end = next.end,
                    _ => runs.push((id, next)),
                }
            }
        });
        runs
    };
    (a.dtype(), a.shape()) == (b.dtype(), b.shape()) && runs(a) == runs(b)
}

/// The name of the first element's variable.
pub fn name(tensor: &Tensor) -> &str {
    tensor.layout.variable_at(0).map_or("", |variable| &variable.name)
}
