//! The steps of program files that are not codelets: copies, control flow, modes and printing.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::json;
use tilesim_codelets::num::FloatMode;

use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::program::document::{Json, Object, decode_text};
use crate::program::{Call, OPS, Op, Scope, Shared, TensorRef, nearest};

pub fn ops() -> Vec<Op> {
    vec![
        Op::new::<Copy>("copy", "copies elements, between tiles if need be"),
        Op::borrowing::<Repeat>("repeat", "runs steps a fixed number of times", Repeat::add),
        Op::borrowing::<If>("if", "runs one of two lists of steps, by a scalar", If::add),
        Op::borrowing::<While>("while", "runs steps while a scalar is not zero", While::add),
        Op::new::<Switches>("set_mode", "changes the floating-point switches"),
        Op::new::<Print>("print", "prints a tensor"),
    ]
}

/// A step whose keys are read once its `op` is known.
#[derive(Deserialize)]
pub struct AnyStep<'a>(#[serde(borrow)] Json<'a>);

impl AnyStep<'_> {
    /// Adds the steps that stand under `key`.
    pub fn add_all(
        steps: Vec<Self>,
        key: &str,
        graph: &mut Graph,
        shared: &mut Shared,
    ) -> Result<()> {
        steps.into_iter().enumerate().try_for_each(|(position, step)| {
            step.add(&mut Scope { graph, shared })
                .map_err(|error| error.at(format_args!("{key}[{position}]")))
        })
    }

    fn add(self, scope: &mut Scope) -> Result<()> {
        if !self.0.get().starts_with('{') {
            refuse!("a step is an object, such as {{\"op\": \"copy\", …}}");
        }
        let mut keys: Object = decode_text(self.0.get())?;
        keys.remove("note");
        let Some(Ok(name)) = keys.remove("op").map(String::deserialize) else {
            refuse!(at "op", "a step needs `op`, a string; `tilesim codelets` lists the ops");
        };
        match Op::find(&name) {
            Some(op) => op.add_text(&keys, scope),
            None => {
                refuse!(at "op", "unknown op `{name}`{}", nearest(&name, OPS.iter().map(|op| op.name)))
            }
        }
    }
}

impl JsonSchema for AnyStep<'_> {
    fn schema_name() -> Cow<'static, str> {
        "Step".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let keys_of = |op: &Op| {
            let mut keys = (op.schema)(generator).to_value();
            keys["description"] = op.summary.into();
            keys["properties"]["op"] = true.into();
            keys["properties"]["note"] = json!({"type": "string"});
            json!({"if": {"properties": {"op": {"const": op.name}}}, "then": keys})
        };
        let by_op: Vec<_> = OPS.iter().map(keys_of).collect();
        let names: Vec<_> = OPS.iter().map(|op| op.name).collect();
        json_schema!({"type": "object", "required": ["op"], "properties": {"op": {"enum": names}}, "allOf": by_op})
    }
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'a"))]
struct Repeat<'a> {
    count: u64,
    steps: Vec<AnyStep<'a>>,
}

impl Repeat<'_> {
    fn add(_: &str, keys: &Object, scope: &mut Scope) -> Result<()> {
        let Repeat { count, steps } = keys.decode()?;
        scope.graph.repeat(count, |graph| AnyStep::add_all(steps, "steps", graph, scope.shared))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'a"))]
struct If<'a> {
    /// A tensor of one element.
    condition: TensorRef,
    /// Runs if the condition is not zero.
    then: Vec<AnyStep<'a>>,
    /// Runs if it is zero.
    #[serde(default, rename = "else")]
    otherwise: Vec<AnyStep<'a>>,
}

impl If<'_> {
    fn add(_: &str, keys: &Object, scope: &mut Scope) -> Result<()> {
        let If { condition, then, otherwise } = keys.decode()?;
        let condition = scope.tensor("condition", &condition)?;
        let shared = std::cell::RefCell::new(&mut *scope.shared);
        scope.graph.if_else(
            &condition,
            |graph| AnyStep::add_all(then, "then", graph, &mut shared.borrow_mut()),
            |graph| AnyStep::add_all(otherwise, "else", graph, &mut shared.borrow_mut()),
        )
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'a"))]
struct While<'a> {
    /// Runs before each test, usually to compute the condition.
    #[serde(default)]
    before: Vec<AnyStep<'a>>,
    /// A tensor of one element. The loop ends when it is zero.
    condition: TensorRef,
    steps: Vec<AnyStep<'a>>,
}

impl While<'_> {
    fn add(_: &str, keys: &Object, scope: &mut Scope) -> Result<()> {
        let While { before, condition, steps } = keys.decode()?;
        let condition = scope.tensor("condition", &condition)?;
        let shared = std::cell::RefCell::new(&mut *scope.shared);
        scope.graph.repeat_while(
            |graph| AnyStep::add_all(before, "before", graph, &mut shared.borrow_mut()),
            &condition,
            |graph| AnyStep::add_all(steps, "steps", graph, &mut shared.borrow_mut()),
        )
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
        scope.graph.set_float_mode(move |mode: &mut FloatMode| {
            mode.inv = self.inv.unwrap_or(mode.inv);
            mode.div0 = self.div0.unwrap_or(mode.div0);
            mode.oflo = self.oflo.unwrap_or(mode.oflo);
            mode.esr = self.esr.unwrap_or(mode.esr);
            mode.nanoo = self.nanoo.unwrap_or(mode.nanoo);
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Print {
    x: TensorRef,
}

impl Call for Print {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let tensor = scope.tensor("x", &self.x)?;
        scope.graph.print(&self.x.0, &tensor)
    }
}
