//! A file's names for its tensors, and the slices that it writes after them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::nearest::nearest;
use crate::diag::{Error, Result, refuse};
use crate::graph::Tensor;

/// A tensor's name, alone or with a slice as in NumPy: `x`, `x[2:6]`, `x[0, 1:]`, `x[:, ::2]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct TensorRef(pub String);

#[derive(Clone, Default)]
pub struct Names(BTreeMap<String, Tensor>);

impl Names {
    pub fn insert(&mut self, name: &str, tensor: Tensor) -> Result<()> {
        if self.0.insert(name.to_owned(), tensor).is_some() {
            refuse!("`{name}` is declared twice; rename one");
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Tensor)> {
        self.0.iter().map(|(name, tensor)| (name.as_str(), tensor))
    }

    pub fn resolve(&self, TensorRef(text): &TensorRef) -> Result<Tensor> {
        // A name may hold any character, so it is tried whole before its brackets are read.
        let mut name = text.as_str();
        let mut slices = Vec::new();
        let tensor = loop {
            if let Some(tensor) = self.0.get(name).or_else(|| self.0.get(name.trim())) {
                break tensor.clone();
            }
            match name.trim_end().strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
                Some((before, slice)) if slices.len() < crate::limits::NESTING => {
                    name = before;
                    slices.push(slice);
                }
                _ if name.contains('[') => {
                    refuse!("cannot read `{text}`; write a slice as name[begin:end]")
                }
                _ => refuse!(
                    "no tensor is named `{name}`{}",
                    nearest(name, self.0.keys().map(String::as_str))
                ),
            }
        };
        let sliced = slices.iter().rev().try_fold(tensor, |tensor, slice| apply(tensor, slice));
        sliced.map_err(|error| Error::invalid(format!("`{text}`: {error}")))
    }
}

/// Applies what stands between one pair of brackets. Unlike NumPy, it refuses an end that is too
/// large, since that is more likely a slip than a wish.
fn apply(mut tensor: Tensor, slice: &str) -> Result<Tensor> {
    let mut axis = 0;
    for item in slice.split(',') {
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
