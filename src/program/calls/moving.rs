//! The copies whose place moves as the program runs.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::diag::Result;
use crate::graph::Tensor;
use crate::program::call::{Call, Op, Scope};
use crate::program::names::TensorRef;

pub fn ops() -> Vec<Op> {
    vec![
        Op::new::<Receive>("receive", "copies the next item of a stream to a tensor"),
        Op::new::<Send>("send", "copies a tensor to the next item of a stream"),
        Op::new::<Slice>("dynamic_slice", "copies the block of `x` at computed offsets"),
        Op::new::<Update>("dynamic_update", "overwrites the block of `x` at computed offsets"),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Receive {
    /// A tensor that is declared as a stream. After its last item comes the first again.
    stream: TensorRef,
    to: TensorRef,
}

impl Call for Receive {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let (stream, to) = (scope.tensor("stream", &self.stream)?, scope.tensor("to", &self.to)?);
        scope.graph.receive(&stream, &to)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Send {
    from: TensorRef,
    /// A tensor that is declared as a stream. After its last item comes the first again.
    stream: TensorRef,
}

impl Call for Send {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let from = scope.tensor("from", &self.from)?;
        let stream = scope.tensor("stream", &self.stream)?;
        scope.graph.send(&from, &stream)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Slice {
    x: TensorRef,
    /// An integer for each of the `axes`, where the block starts. It wraps around the end.
    offsets: TensorRef,
    /// The axes along which the block moves; by default the first, as many as there are offsets.
    axes: Option<Vec<usize>>,
    /// It has the block's shape.
    out: TensorRef,
}

impl Call for Slice {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let (x, out) = (scope.tensor("x", &self.x)?, scope.tensor("out", &self.out)?);
        let offsets = scope.tensor("offsets", &self.offsets)?;
        let axes = self.axes.unwrap_or_else(|| leading_axes(&x, &offsets));
        scope.graph.dynamic_slice(&x, &offsets, &axes, &out)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Update {
    x: TensorRef,
    /// An integer for each of the `axes`, where the block starts. It wraps around the end.
    offsets: TensorRef,
    /// The axes along which the block moves; by default the first, as many as there are offsets.
    axes: Option<Vec<usize>>,
    /// The block's new values, in its shape.
    update: TensorRef,
}

impl Call for Update {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let (x, update) = (scope.tensor("x", &self.x)?, scope.tensor("update", &self.update)?);
        let offsets = scope.tensor("offsets", &self.offsets)?;
        let axes = self.axes.unwrap_or_else(|| leading_axes(&x, &offsets));
        scope.graph.dynamic_update(&x, &offsets, &axes, &update)
    }
}

fn leading_axes(x: &Tensor, offsets: &Tensor) -> Vec<usize> {
    (0..offsets.len().min(x.shape().len())).collect()
}
