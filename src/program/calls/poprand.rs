//! The `poprand` steps of program files.

use schemars::JsonSchema;
use serde::Deserialize;
use tilesim_codelets::rng::Seed;

use super::seed::{SeedKey, StepSeed};
use crate::builder::Graph;
use crate::diag::Result;
use crate::graph::Tensor;
use crate::ops::poprand;
use crate::program::call::{Call, Op, Scope};
use crate::program::names::TensorRef;
use crate::program::values::Integer;

/// The probability that either dropout keeps an element, by default.
const KEEP: f64 = 0.5;

pub fn ops() -> Vec<Op> {
    vec![
        Op::new::<SetSeed>("poprand.set_seed", "seeds every worker of every tile"),
        Op::new::<Uniform>("poprand.uniform", "uniform f32, f16 or i32, both ends included"),
        Op::new::<Normal>("poprand.normal", "roughly normal f32 or f16"),
        Op::new::<TruncatedNormal>(
            "poprand.truncated_normal",
            "roughly normal, cut off at alpha deviations",
        ),
        Op::new::<Bernoulli>("poprand.bernoulli", "1 with probability prob, else 0"),
        Op::new::<Dropout>("poprand.dropout", "x times scale with probability keep, else 0"),
        Op::new::<LogUniform>("poprand.log_uniform", "values whose logarithm is uniform"),
        Op::new::<GetState>("poprand.get_state", "reads every worker's generator"),
        Op::new::<SetState>("poprand.set_state", "sets every worker's generator"),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SetSeed {
    seed: SeedKey,
    /// Tells apart uses of one seed; 0 by default.
    #[schemars(extend("default" = 0))]
    modifier: Option<Integer<u32>>,
    /// Draws that each worker discards; 15 by default, and 10 up to Poplar SDK 1.3.
    #[schemars(extend("default" = Seed::WARMUP))]
    warmup: Option<Integer<u32>>,
    /// Hashes each worker's state, which no chip does, so that all streams are unrelated.
    #[serde(default)]
    hashed: bool,
}

impl Call for SetSeed {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        match StepSeed::new(Some(&self.seed), self.modifier, self.warmup, self.hashed, scope)? {
            StepSeed::None => Ok(()),
            StepSeed::Constant(seed) => poprand::set_seed(scope.graph, seed),
            StepSeed::Tensor(seed) => poprand::set_seed_from(scope.graph, &seed),
        }
    }
}

/// Declares a step that fills `out` and may have its own seed. A key with `= default` is an
/// `Option`, and is a variable of that name in `$add`.
macro_rules! sampler {
    ($name:ident { $($(#[$doc:meta])* $key:ident: $type:ty $(= $default:expr)?,)* } $add:expr) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        struct $name {
            $($(#[$doc])* $(#[schemars(extend("default" = $default))])? $key: $type,)*
            out: TensorRef,
            /// This step's own seed; the streams are restored after it.
            seed: Option<SeedKey>,
            /// Tells apart steps that share a seed; 0 by default.
            #[schemars(extend("default" = 0))]
            modifier: Option<Integer<u32>>,
            /// Draws discarded after seeding; 15 by default.
            #[schemars(extend("default" = Seed::WARMUP))]
            warmup: Option<Integer<u32>>,
            /// Hashes each worker's state, which no chip does, so that all streams are unrelated.
            #[serde(default)]
            hashed: bool,
        }

        impl Call for $name {
            fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
                $($(let $key = self.$key.unwrap_or($default);)?)*
                let add: &dyn Fn(&Self, &mut Scope, &Tensor) -> Result<()> = &$add;
                let out = scope.tensor("out", &self.out)?;
                let seed = StepSeed::new(self.seed.as_ref(), self.modifier, self.warmup, self.hashed, scope)?;
                let context = &mut *scope.context;
                seed.around(scope.graph, |graph| add(&self, &mut Scope { graph, context }, &out))
            }
        }
    };
}

sampler! {
    Uniform {
        /// The least value.
        min: Option<f64> = 0.0,
        /// The greatest value, included.
        max: Option<f64> = 1.0,
    }
    |_, scope, out| poprand::uniform(scope.graph, out, min, max)
}

sampler! {
    Normal {
        /// The centre of the distribution.
        mean: Option<f64> = 0.0,
        /// The standard deviation.
        std_dev: Option<f64> = 1.0,
    }
    |_, scope, out| poprand::normal(scope.graph, out, mean, std_dev)
}

sampler! {
    TruncatedNormal {
        /// The centre of the distribution.
        mean: Option<f64> = 0.0,
        /// The standard deviation, before the cut.
        std_dev: Option<f64> = 1.0,
        /// Standard deviations at which to cut.
        alpha: Option<f64> = 2.0,
    }
    |_, scope, out| poprand::truncated_normal(scope.graph, out, mean, std_dev, alpha)
}

sampler! {
    Bernoulli {
        /// The probability of 1.
        prob: Option<f64> = 0.5,
    }
    |_, scope, out| poprand::bernoulli(scope.graph, out, prob)
}

sampler! {
    Dropout {
        x: TensorRef,
        /// The probability that an element is kept.
        keep: Option<f64> = KEEP,
        /// What kept elements are multiplied by; 1 / keep by default.
        scale: Option<f64>,
    }
    |call, scope, out| {
        let x = scope.tensor("x", &call.x)?;
        poprand::dropout(scope.graph, &x, out, keep, call.scale.unwrap_or(poprand::unbiased_scale(keep)))
    }
}

sampler! {
    LogUniform {
        /// The least value, at least 1.
        min: Option<f64> = 1.0,
        /// The greatest value, included.
        max: Option<f64> = 10.0,
        /// The base of the logarithm.
        base: Option<f64> = std::f64::consts::E,
    }
    |_, scope, out| poprand::log_uniform(scope.graph, out, min, max, base)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetState {
    /// A u32 tensor of shape [tiles, 6, 4].
    out: TensorRef,
}

impl Call for GetState {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let out = scope.tensor("out", &self.out)?;
        poprand::get_state(scope.graph, &out)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SetState {
    /// A u32 tensor of shape [tiles, 6, 4].
    state: TensorRef,
}

impl Call for SetState {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let state = scope.tensor("state", &self.state)?;
        poprand::set_state(scope.graph, &state)
    }
}

pub(super) fn shaped_ops() -> Vec<Op> {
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
    /// The probability that an element is kept.
    #[schemars(extend("default" = KEEP))]
    keep: Option<f64>,
    /// What the kept elements are multiplied by; 1 / keep by default.
    scale: Option<f64>,
    out: TensorRef,
    /// This step's own seed; the streams are restored after it.
    seed: Option<SeedKey>,
    /// Tells apart steps that share a seed; 0 by default.
    #[schemars(extend("default" = 0))]
    modifier: Option<Integer<u32>>,
    /// Draws discarded after seeding; 15 by default.
    #[schemars(extend("default" = Seed::WARMUP))]
    warmup: Option<Integer<u32>>,
    /// Hashes each worker's state, which no chip does, so that all streams are unrelated.
    #[serde(default)]
    hashed: bool,
}

impl Call for ShapedDropout {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let (x, keep) = (scope.tensor("x", &self.x)?, self.keep.unwrap_or(KEEP));
        let scale = self.scale.unwrap_or(poprand::unbiased_scale(keep));
        let out = scope.write(&self.out, |graph, out| out.resolve(graph, x.dtype(), x.shape()))?;
        let add = |graph: &mut Graph| {
            poprand::shaped_dropout(graph, &x, &out, &self.mask_shape, keep, scale)
        };
        StepSeed::new(self.seed.as_ref(), self.modifier, self.warmup, self.hashed, scope)?
            .around(scope.graph, add)
    }
}
