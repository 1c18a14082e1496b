//! Dropout with a mask that is smaller than its input.

use tilesim_codelets::math::Op as Arithmetic;
use tilesim_codelets::num::{DType, Rounding, chip_f16};
use tilesim_codelets::poprand::{Distribution, Profile};

use super::bernoulli;
use crate::builder::Graph;
use crate::diag::Result;
use crate::graph::{Mapping, Tensor};
use crate::ops::{Destination, cast, math};
use crate::tensor::Array;

/// Gives `x * (mask * scale)`, where the mask is 1 with probability `keep` and otherwise 0. It has
/// the shape `mask_shape`, is mapped linearly, and broadcasts to `x`. With `keep` 1, this copies `x`.
pub fn shaped_dropout(
    graph: &mut Graph,
    x: &Tensor,
    out: &Tensor,
    mask_shape: &[usize],
    keep: f64,
    scale: f64,
) -> Result<()> {
    graph.step("poprand.shaped_dropout", |graph| {
        let dtype = x.dtype();
        let copies = Distribution::dropout(dtype, keep, scale)?.copies();
        Destination::from(out).resolve(graph, dtype, x.shape())?;
        let mask = graph.scratch("mask", dtype, mask_shape, &Mapping::default());
        let mask = mask
            .and_then(|mask| mask.broadcast(x.shape()).map(|_| mask))
            .map_err(|error| error.at("mask_shape"))?;
        if copies {
            return cast::copy(graph, x, out);
        }
        let scale = match dtype {
            DType::F16 => {
                Array::new(&[], &[chip_f16((scale as f32).into(), Rounding::Nearest, false).0])
            }
            _ => Array::new(&[], &[scale as f32]),
        };
        let scale = graph.constant("dropout scale", &scale?, &Mapping::default())?;
        let flushes = dtype == DType::F32 && graph.profile() == Profile::Hardware;
        let mul = if flushes { Arithmetic::ChipMul } else { Arithmetic::Mul };
        bernoulli(graph, &mask, keep)?;
        math::apply(graph, mul, &[("mask", &mask), ("scale", &scale)], &mask)?;
        math::apply(graph, mul, &[("x", x), ("mask", &mask)], out)
    })
}
