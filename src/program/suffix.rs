//! What may follow a tensor's name, as in NumPy: a slice, a reshape or a transposition.

use crate::diag::{Error, Result, refuse};
use crate::graph::Tensor;

/// One change of view, with the text between its brackets.
#[derive(Clone, Copy)]
pub enum Suffix<'a> {
    Slice(&'a str),
    Reshape(&'a str),
    Transpose(&'a str),
    Flatten,
}

impl<'a> Suffix<'a> {
    /// What comes before the last suffix of `text`, and that suffix.
    pub fn split_last(text: &'a str) -> Option<(&'a str, Self)> {
        let text = text.trim_end();
        if let Some(before) = text.strip_suffix(".T") {
            return Some((before, Self::Transpose("")));
        } else if let Some(rest) = text.strip_suffix(']') {
            return rest.rsplit_once('[').map(|(before, indices)| (before, Self::Slice(indices)));
        }
        let (before, call) = text.strip_suffix(')')?.rsplit_once('.')?;
        match call.split_once('(')? {
            ("reshape", shape) => Some((before, Self::Reshape(shape))),
            ("transpose", axes) => Some((before, Self::Transpose(axes))),
            ("flatten", "") => Some((before, Self::Flatten)),
            _ => None,
        }
    }

    pub fn apply(self, tensor: Tensor) -> Result<Tensor> {
        match self {
            Self::Slice(indices) => slice(tensor, indices),
            Self::Reshape(shape) => reshape(&tensor, shape),
            Self::Transpose(axes) => transpose(&tensor, axes),
            Self::Flatten => Ok(tensor.flatten()),
        }
    }
}

/// The items of `4, 2`, `(4, 2)`, `[4, 2]` or `(8,)`.
fn arguments(text: &str) -> impl Iterator<Item = &str> {
    let text = text.trim();
    let within = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    let items = within('(', ')').or(within('[', ']')).unwrap_or(text);
    items.trim().split_terminator(',').map(str::trim)
}

/// One length may be -1, for whatever the others leave.
fn reshape(tensor: &Tensor, lengths: &str) -> Result<Tensor> {
    let (mut shape, mut unknown) = (Vec::new(), None);
    for length in arguments(lengths) {
        match length.parse() {
            Ok(length) => shape.push(length),
            Err(_) if length == "-1" && unknown.is_none() => {
                unknown = Some(shape.len());
                shape.push(1);
            }
            Err(_) => {
                refuse!("`{length}` is not a length; write whole numbers, and -1 at most once")
            }
        }
    }
    if let Some(axis) = unknown {
        let known = shape.iter().fold(1, |count: usize, &length| count.saturating_mul(length));
        if known == 0 || !tensor.len().is_multiple_of(known) {
            refuse!(
                "no one length in place of -1 gives the {} elements of shape {:?}",
                tensor.len(),
                tensor.shape()
            );
        }
        shape[axis] = tensor.len() / known;
    }
    tensor.reshape(&shape)
}

/// With no axes, the dimensions are reversed.
fn transpose(tensor: &Tensor, axes: &str) -> Result<Tensor> {
    let Ok(mut order) = arguments(axes).map(str::parse).collect::<Result<Vec<usize>, _>>() else {
        refuse!("write the new order of the dimensions, as in .transpose(1, 0)");
    };
    if order.is_empty() {
        order.extend((0..tensor.shape().len()).rev());
    }
    tensor.transpose(&order)
}

/// Applies what stands between one pair of brackets. Unlike NumPy, it refuses an end that is too
/// large, since that is more likely a slip than a wish.
fn slice(mut tensor: Tensor, indices: &str) -> Result<Tensor> {
    let mut axis = 0;
    for item in indices.split(',') {
        let Some(&len) = tensor.shape().get(axis) else {
            refuse!("there are more indices than dimensions");
        };
        let position =
            |text: &str, default: usize| match (text.trim(), text.trim().parse::<isize>()) {
                ("", _) => Ok(default),
                (_, Ok(index @ 0..)) => Ok(index as usize),
                (_, Ok(index)) if index.unsigned_abs() <= len => Ok(len - index.unsigned_abs()),
                (text, _) => refuse!("`{text}` is not an index into a dimension of {len}"),
            };
        match item.split(':').collect::<Vec<_>>()[..] {
            [index] => {
                let index = position(index, len)?;
                if index >= len {
                    refuse!("`{}` is not an index into a dimension of {len}", item.trim());
                }
                let mut shape = tensor.shape().to_vec();
                shape.remove(axis);
                tensor = tensor.slice_axis(axis, index..index + 1, 1)?.reshape(&shape)?;
            }
            [begin, end, ref step @ ..] if step.len() <= 1 => {
                let step = match step.first().map_or("", |step| step.trim()) {
                    "" => 1,
                    step => step.parse().map_err(|_| {
                        Error::invalid(format!("step `{step}` is not a positive whole number"))
                    })?,
                };
                tensor = tensor.slice_axis(axis, position(begin, 0)?..position(end, len)?, step)?;
                axis += 1;
            }
            _ => refuse!("write a slice as begin:end or begin:end:step"),
        }
    }
    Ok(tensor)
}
