//! A file's names for its tensors.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::nearest::nearest;
use super::suffix::Suffix;
use crate::diag::{Error, Result, refuse};
use crate::graph::Tensor;
use crate::limits;

/// A tensor's name, alone or with slices and reshapes as in NumPy: `x`, `x[2:6]`, `x[:, ::2]`,
/// `x.reshape(4, -1)[0]`, `x.T`, `x.transpose(1, 0)`, `x.flatten()`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct TensorRef(pub String);

impl TensorRef {
    /// What `find` gives for the name, and the suffixes from the last to the first. If it knows no
    /// name here, the error is the text that was left.
    pub fn split<T>(&self, find: impl Fn(&str) -> Option<T>) -> Result<(T, Vec<Suffix<'_>>), &str> {
        // A name may hold any character, so it is tried whole before a suffix is taken off it.
        let (mut name, mut suffixes) = (self.0.as_str(), Vec::new());
        loop {
            if let Some(found) = find(name).or_else(|| find(name.trim())) {
                return Ok((found, suffixes));
            } else if suffixes.len() == limits::NESTING {
                return Err(name);
            }
            let (before, suffix) = Suffix::split_last(name).ok_or(name)?;
            name = before;
            suffixes.push(suffix);
        }
    }

    /// The refusal of a reference of which [`split`](Self::split) left `rest`.
    pub fn unknown<'a>(&self, rest: &str, known: impl Iterator<Item = &'a str>) -> Error {
        Error::malformed(if Suffix::split_last(rest).is_some() {
            format!("at most {} slices and reshapes may follow a name", limits::NESTING)
        } else if rest.contains(['[', '(']) {
            format!(
                "cannot read `{}`; write a slice as name[begin:end], or follow the name with \
                 .reshape(…), .transpose(…), .T or .flatten()",
                self.0
            )
        } else {
            format!("no tensor is named `{rest}`{}", nearest(rest, known))
        })
    }
}

#[derive(Clone, Default)]
pub struct Names(BTreeMap<String, Tensor>);

impl Names {
    pub fn insert(&mut self, name: &str, tensor: Tensor) -> Result<()> {
        if self.0.insert(name.to_owned(), tensor).is_some() {
            refuse!("`{name}` is declared twice; rename one");
        }
        Ok(())
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Tensor)> {
        self.0.iter().map(|(name, tensor)| (name.as_str(), tensor))
    }

    pub fn resolve(&self, reference: &TensorRef) -> Result<Tensor> {
        let (tensor, suffixes) = reference
            .split(|name| self.0.get(name).cloned())
            .map_err(|rest| reference.unknown(rest, self.0.keys().map(String::as_str)))?;
        let view = suffixes.iter().rev().try_fold(tensor, |tensor, suffix| suffix.apply(tensor));
        view.map_err(|error| Error::invalid(format!("`{}`: {error}", reference.0)))
    }
}
