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
        // A name may hold any character, so it is tried whole before a suffix is taken off it.
        let mut name = text.as_str();
        let mut suffixes = Vec::new();
        let tensor = loop {
            if let Some(tensor) = self.0.get(name).or_else(|| self.0.get(name.trim())) {
                break tensor.clone();
            }
            match Suffix::split_last(name) {
                Some(_) if suffixes.len() == limits::NESTING => {
                    refuse!("at most {} slices and reshapes may follow a name", limits::NESTING)
                }
                Some((before, suffix)) => {
                    name = before;
                    suffixes.push(suffix);
                }
                None if name.contains(['[', '(']) => refuse!(
                    "cannot read `{text}`; write a slice as name[begin:end], or follow the name \
                     with .reshape(…), .transpose(…), .T or .flatten()"
                ),
                None => {
                    let advice = nearest(name, self.0.keys().map(String::as_str));
                    return Err(Error::malformed(format!("no tensor is named `{name}`{advice}")));
                }
            }
        };
        let view = suffixes.iter().rev().try_fold(tensor, |tensor, suffix| suffix.apply(tensor));
        view.map_err(|error| Error::invalid(format!("`{text}`: {error}")))
    }
}
