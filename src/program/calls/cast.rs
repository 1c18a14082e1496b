//! The `cast` step.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer};
use tilesim_codelets::num::DType;

use crate::diag::{Error, Result};
use crate::graph::Tensor;
use crate::ops::Destination;
use crate::ops::cast::{CastOptions, Overflow, Rounding, cast};
use crate::program::call::{Call, Op, Scope};
use crate::program::names::TensorRef;
use crate::program::values::Text;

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
        let add = |graph: &mut _, out: Destination| {
            let dtype = self.dtype.map(|dtype| dtype.0).or(out.existing().map(Tensor::dtype));
            let unknown = || Error::malformed("`out` is new, so its type is unknown; give `dtype`");
            cast(graph, &x, dtype.ok_or_else(|| unknown().at("dtype"))?, options, out)
        };
        scope.write(&self.out, add).map(drop)
    }
}

/// How a cast to f16 or FP8 rounds.
#[derive(Deserialize, JsonSchema)]
#[serde(remote = "Rounding", rename_all = "lowercase")]
enum RoundingName {
    /// To the nearest value; a tie goes to the even one.
    Nearest,
    /// Up or down at random, right on average.
    Stochastic,
}

/// What a cast makes of a value that is too large.
#[derive(Deserialize, JsonSchema)]
#[serde(remote = "Overflow", rename_all = "lowercase")]
enum OverflowName {
    /// The nearest value in range. For f16, FP8 and integers.
    Saturate,
    /// NaN. For f16 and FP8.
    Nan,
}

/// Reads and describes a public enum as its twin above.
macro_rules! written_as {
    ($type:ident, $names:ident) => {
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $names::deserialize(deserializer)
            }
        }

        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                $names::json_schema(generator)
            }
        }
    };
}
written_as!(Rounding, RoundingName);
written_as!(Overflow, OverflowName);
