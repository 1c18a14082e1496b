//! `popops::reduce`.

use serde_json::json;
use tilesim_codelets::num::DType;

use super::Call;
use crate::diag::{Error, Result, refuse};
use crate::graph::Tensor;

/// The most terms that are taken one after another. poplibs adds in a tree, and programs count on
/// the small error that this gives.
const FAN_IN: usize = 8;

/// A `popops::ReduceParams`, with the dimensions and the result's type.
pub struct Reduction<'a> {
    /// The name of a `popops::Operation`.
    pub operation: &'a str,
    pub axes: Vec<usize>,
    pub dtype: DType,
    /// Whether the result is added to what `out` holds.
    pub updates: bool,
    pub scale: Option<Tensor>,
}

impl Call<'_> {
    pub fn reduce(
        &mut self,
        x: &Tensor,
        reduction: &Reduction<'_>,
        out: Option<&Tensor>,
    ) -> Result<Tensor> {
        let Reduction { operation, ref axes, dtype, updates, ref scale } = *reduction;
        let wide = if x.dtype().is_float() || dtype.is_float() { DType::F32 } else { dtype };
        let (op, partials) = match operation {
            "ADD" | "SQUARE_ADD" => ("sum", wide),
            "MUL" => ("prod", wide),
            "MAX" => ("reduce_max", x.dtype()),
            "MIN" => ("reduce_min", x.dtype()),
            "LOGICAL_AND" => ("reduce_all", DType::Bool),
            "LOGICAL_OR" => ("reduce_any", DType::Bool),
            _ => {
                return Err(Error::unsupported(format!(
                    "tilesim lacks the reduction `{operation}`"
                )));
            }
        };
        if op != "sum" && (updates || scale.is_some()) {
            refuse!("only `ADD` and `SQUARE_ADD` can update or scale, not `{operation}`");
        }
        let mut terms = self.converted(x, partials, None)?;
        if operation == "SQUARE_ADD" {
            terms = self.unary("square", &terms, None)?;
        }
        let result = self.tree(op, &terms, axes)?;
        if let Some(scale) = scale {
            let scale = self.converted(&scale.reshape(&[])?, partials, None)?;
            self.binary("mul", &result, &scale, Some(&result))?;
        }
        if let (true, Some(out)) = (updates, out) {
            let old = self.converted(&out.reshape(result.shape())?, partials, None)?;
            self.binary("add", &result, &old, Some(&result))?;
        }
        self.converted(&result, dtype, out)
    }

    /// Applies one of the registry's reductions to a few terms at a time, level by level.
    pub(super) fn tree(&mut self, op: &str, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        let shape = x.shape();
        if let Some(axis) = axes.iter().find(|&&axis| axis >= shape.len()) {
            refuse!("shape {shape:?} has no dimension {axis}");
        }
        // Where the reduced dimensions are adjacent, this order leaves the elements where they are.
        let last = axes.iter().copied().max().unwrap_or(0);
        let (reduced, kept): (Vec<_>, Vec<_>) =
            (0..shape.len()).partition(|axis| axes.contains(axis));
        let (before, after) = kept.split_at(kept.partition_point(|&axis| axis < last));
        let groups = [before, &reduced, after];
        let [outer, mut terms, inner] =
            groups.map(|group| group.iter().map(|&axis| shape[axis]).product::<usize>());
        let mut level = x.transpose(&groups.concat())?.reshape(&[outer, terms, inner])?;
        while terms > FAN_IN {
            let blocks = terms / FAN_IN;
            let whole = level
                .slice_axis(1, 0..blocks * FAN_IN, 1)?
                .reshape(&[outer, blocks, FAN_IN, inner])?;
            let results = self.op(op, json!({"axes": [2]}), &[("x", &whole)], None)?;
            level = Tensor::concat(&[results, level.slice_axis(1, blocks * FAN_IN..terms, 1)?], 1)?
                .shallow();
            terms = level.shape()[1];
        }
        let result = self.op(op, json!({"axes": [1]}), &[("x", &level)], None)?;
        result.reshape(&kept.iter().map(|&axis| shape[axis]).collect::<Vec<_>>())
    }
}
