//! The steps that neither compute nor nest: copies, modes and printing.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::diag::Result;
use crate::graph::ModeChange;
use crate::program::call::{Call, Op, Scope};
use crate::program::names::TensorRef;

pub fn ops() -> Vec<Op> {
    vec![
        Op::new::<Copy>("copy", "copies elements, between tiles if need be"),
        Op::new::<Switches>("set_mode", "changes the floating-point switches"),
        Op::new::<Print>("print", "prints a tensor"),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Copy {
    from: TensorRef,
    to: TensorRef,
}

impl Call for Copy {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let (from, to) = (scope.tensor("from", &self.from)?, scope.tensor("to", &self.to)?);
        scope.graph.copy(&from, &to)
    }
}

/// A switch that is left out stays as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Switches {
    /// Stop on an invalid operation.
    inv: Option<bool>,
    /// Stop on a division by zero.
    div0: Option<bool>,
    /// Stop on overflow.
    oflo: Option<bool>,
    /// Round to f16 stochastically.
    esr: Option<bool>,
    /// Overflow to NaN, not to the largest value.
    nanoo: Option<bool>,
}

impl Call for Switches {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let Self { inv, div0, oflo, esr, nanoo } = self;
        scope.graph.change_mode(ModeChange::Switches([inv, div0, oflo, esr, nanoo]))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Print {
    x: TensorRef,
    /// What to call it; `x` as it is written by default.
    name: Option<String>,
}

impl Call for Print {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let tensor = scope.tensor("x", &self.x)?;
        let written = if scope.context.handles.get(&self.x).is_some() { "x" } else { &self.x.0 };
        scope.graph.print(self.name.as_deref().unwrap_or(written), &tensor)
    }
}
