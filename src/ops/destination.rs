//! Where an operation puts its result.

use tilesim_codelets::num::DType;

use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::graph::{Mapping, Tensor};

/// An operation's output: a `&Tensor` that exists, or a `&str` that names a new one.
#[derive(Clone, Debug)]
pub struct Destination(Choice);

#[derive(Clone, Debug)]
enum Choice {
    Existing(Tensor),
    New(String),
}

impl From<&Tensor> for Destination {
    fn from(tensor: &Tensor) -> Self {
        Self(Choice::Existing(tensor.clone()))
    }
}

impl From<&str> for Destination {
    fn from(name: &str) -> Self {
        Self(Choice::New(name.to_owned()))
    }
}

impl Destination {
    /// The tensor, if it exists already.
    pub(crate) fn existing(&self) -> Option<&Tensor> {
        match &self.0 {
            Choice::Existing(tensor) => Some(tensor),
            Choice::New(_) => None,
        }
    }

    /// The tensor for a result of this type and shape. A new one is mapped linearly.
    pub(crate) fn resolve(
        self,
        graph: &mut Graph,
        dtype: DType,
        shape: &[usize],
    ) -> Result<Tensor> {
        match self.0 {
            Choice::New(name) => graph.mapped_tensor(&name, dtype, shape, &Mapping::default()),
            Choice::Existing(out) if (out.dtype(), out.shape()) == (dtype, shape) => {
                graph
                    .check_access(&out.layout, crate::graph::Role::Output)
                    .map_err(|error| error.at("out"))?;
                Ok(out)
            }
            Choice::Existing(out) => refuse!(
                at "out",
                "the result is {dtype} {shape:?}, but this tensor is {} {:?}; declare it with the result's type and shape",
                out.dtype(), out.shape()
            ),
        }
    }
}
