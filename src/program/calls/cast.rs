//! The `cast` step.

use schemars::JsonSchema;
use serde::Deserialize;
use tilesim_codelets::num::DType;

use crate::diag::{Result, refuse};
use crate::graph::Tensor;
use crate::ops::cast::{CastOptions, Overflow, Rounding, cast};
use crate::program::{Call, Op, Scope, TensorRef, Text};

pub(super) fn ops() -> Vec<Op> {
    vec![Op::new::<CastCall>("cast", "`x` converted to the type of `out`")]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CastCall {
    x: TensorRef,
    /// The type to convert to; that of `out` by default.
    dtype: Option<Text<DType>>,
    /// By default f16 follows the mode `esr`, and FP8 rounds to nearest.
    rounding: Option<Rounding>,
    /// By default f16 and FP8 follow the mode `nanoo`.
    overflow: Option<Overflow>,
    out: TensorRef,
}

impl Call for CastCall {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let x = scope.tensor("x", &self.x)?;
        let options = CastOptions { rounding: self.rounding, overflow: self.overflow };
        let out = scope.out(&self.out)?;
        let Some(dtype) = self.dtype.map(|dtype| dtype.0).or(out.existing().map(Tensor::dtype))
        else {
            refuse!(at "dtype", "`out` is not declared, so its type is unknown; give `dtype`");
        };
        cast(scope.graph, &x, dtype, options, out).map(drop)
    }
}
