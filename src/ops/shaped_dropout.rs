//! Dropout with a mask that is smaller than its input.

use schemars::JsonSchema;
use serde::Deserialize;
use tilesim_codelets::math::Op as Arithmetic;
use tilesim_codelets::num::{Rounding, chip_f16};
use tilesim_codelets::poprand::Distribution;

use super::poprand::{OwnSeed, SeedWords, bernoulli, unbiased_scale};
use super::{Call, Integer, Op, Scope, TensorRef, math};
use crate::{Array, DType, Destination, Graph, Mapping, Profile, Result, Tensor};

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
            return super::cast::copy(graph, x, out);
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

pub(super) fn ops() -> Vec<Op> {
    vec![Op::new::<ShapedDropout>(
        "poprand.shaped_dropout",
        "dropout with a smaller mask, which is broadcast",
    )]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ShapedDropout {
    x: TensorRef,
    /// The shape of the mask, which must broadcast to that of `x`.
    mask_shape: Vec<usize>,
    /// The probability of keeping an element; 0.5 by default.
    keep: Option<f64>,
    /// What the kept elements are multiplied by; 1 / keep by default.
    scale: Option<f64>,
    out: TensorRef,
    /// This step's own seed; the streams are restored after it.
    seed: Option<SeedWords>,
    /// Tells apart steps that share a seed; 0 by default.
    modifier: Option<Integer<u32>>,
    /// Draws discarded after seeding; 15 by default.
    warmup: Option<Integer<u32>>,
}

impl Call for ShapedDropout {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let (x, keep) = (scope.tensor("x", &self.x)?, self.keep.unwrap_or(0.5));
        let scale = self.scale.unwrap_or(unbiased_scale(keep));
        let out = scope.out(&self.out)?.resolve(scope.graph, x.dtype(), x.shape())?;
        let add =
            |graph: &mut Graph| shaped_dropout(graph, &x, &out, &self.mask_shape, keep, scale);
        OwnSeed(self.seed, self.modifier, self.warmup).around(scope.graph, add)
    }
}
