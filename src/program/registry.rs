//! Ops by name: the one way in for program files, vector files, flags and other languages.
//!
//! [`Context::add`] takes an op's name and [`Keys`] as a step of a program file has them, and
//! [`Op::all`] describes what there is.
//!
//! ```
//! use tilesim::registry::{Context, Keys, Op};
//! use tilesim::{DType, Destination, Engine, Graph, Target};
//!
//! let (mut graph, mut context) = (Graph::new(Target::default()), Context::default());
//! let x = graph.tensor("x", DType::F32, &[1000])?;
//! context.add(&mut graph, "poprand.uniform", &Keys::new().with("out", &x).with("seed", [1, 2]))?;
//! let keys = Keys::new().with("a", &x).with("b", &x).with("out", Destination::from("twice"));
//! let twice = context.add(&mut graph, "add", &keys)?.unwrap();
//!
//! let mut engine = Engine::new(graph)?;
//! engine.run()?;
//! assert_eq!(engine.read(&twice)?.values::<f32>()?[0], 2.0 * 0.54574096);
//! assert_eq!(Op::find("poprand.uniform")?.keys()[1].default, Some(1.0.into()));
//! # Ok::<(), tilesim::Error>(())
//! ```

use std::borrow::Cow;
use std::sync::LazyLock;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::Scope;
pub use super::call::{Context, Key, Op};
use super::calls;
use super::document::{Json, Object, decode_text};
use super::keys::Handles;
pub use super::keys::{Argument, Keys};
use super::names::TensorRef;
use super::nearest::nearest;
pub use super::values::Integer;
use crate::builder::Graph;
use crate::diag::{Error, Result};
use crate::graph::Tensor;

/// The ops that hold steps are defined in this file, since they lead back to this list.
static OPS: LazyLock<Vec<Op>> = LazyLock::new(|| {
    let nesting = [
        Op::borrowing::<Repeat>("repeat", "runs steps a fixed number of times", Repeat::add),
        Op::borrowing::<If>("if", "runs one of two lists of steps, by a scalar", If::add),
        Op::borrowing::<While>("while", "runs steps while a scalar is not zero", While::add),
        Op::borrowing::<Switch>(
            "switch",
            "runs one of several lists of steps, by an integer",
            Switch::add,
        ),
    ];
    nesting.into_iter().chain(calls::ops()).collect()
});

impl Op {
    /// Every op.
    pub fn all() -> &'static [Self] {
        &OPS
    }

    /// The op of this name. The refusal of an unknown one suggests the nearest.
    pub fn find(name: &str) -> Result<&'static Self> {
        OPS.iter().find(|op| op.name() == name).ok_or_else(|| {
            let advice = nearest(name, OPS.iter().map(Self::name));
            Error::malformed(format!("unknown op `{name}`{advice}"))
        })
    }
}

impl Context {
    /// Adds the op of this name to `graph` as one step.
    ///
    /// An op that computes its result from other tensors also takes a [`Destination`] that names a
    /// new tensor as its `out`, and returns the tensor that it writes. Other ops return `None`.
    ///
    /// [`Destination`]: crate::Destination
    pub fn add(&mut self, graph: &mut Graph, op: &str, keys: &Keys) -> Result<Option<Tensor>> {
        let op = Op::find(op)?;
        let keys = Value::Object(keys.to_json(&mut self.handles)).to_string();
        let before = self.lasting.iter().map(|(&id, value)| (id, (**value).copy())).collect();
        let scope = &mut Scope { graph, context: self };
        let added = decode_text(&keys).and_then(|keys| op.add(&keys, scope));
        if added.is_err() {
            // The graph has dropped the tensors of any generator that the op made.
            self.lasting = before;
        }
        self.handles = Handles::default();
        let result = self.result.take();
        added.map(|()| result)
    }
}

/// A step whose keys are read once its `op` is known.
#[derive(Deserialize)]
pub(super) struct AnyStep<'a>(#[serde(borrow)] Json<'a>);

impl AnyStep<'_> {
    /// Adds the steps that stand under `key`.
    pub fn add_all(
        steps: Vec<Self>,
        key: &str,
        graph: &mut Graph,
        context: &mut Context,
    ) -> Result<()> {
        steps.into_iter().enumerate().try_for_each(|(position, step)| {
            step.add(&mut Scope { graph, context })
                .map_err(|error| error.at(format_args!("{key}[{position}]")))
        })?;
        // The result of a step is not that of the op that holds it.
        context.result = None;
        Ok(())
    }

    fn add(self, scope: &mut Scope) -> Result<()> {
        if !self.0.get().starts_with('{') {
            return Err(Error::malformed("a step is an object, such as {\"op\": \"copy\", …}"));
        }
        let mut keys: Object = decode_text(self.0.get())?;
        keys.remove("note");
        let Some(Ok(name)) = keys.remove("op").map(String::deserialize) else {
            let message = "a step needs `op`, a string; `tilesim codelets` lists the ops";
            return Err(Error::malformed(message).at("op"));
        };
        Op::find(&name).map_err(|error| error.at("op"))?.add(&keys, scope)
    }
}

impl JsonSchema for AnyStep<'_> {
    fn schema_name() -> Cow<'static, str> {
        "Step".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let keys_of = |op: &Op| {
            let mut keys = (op.schema)(generator).to_value();
            keys["description"] = op.summary().into();
            keys["properties"]["op"] = true.into();
            keys["properties"]["note"] = json!({"type": "string"});
            json!({"if": {"properties": {"op": {"const": op.name()}}}, "then": keys})
        };
        let by_op: Vec<_> = OPS.iter().map(keys_of).collect();
        let names: Vec<_> = OPS.iter().map(Op::name).collect();
        json_schema!({"type": "object", "required": ["op"], "properties": {"op": {"enum": names}}, "allOf": by_op})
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
        scope.graph.repeat(count, |graph| AnyStep::add_all(steps, "steps", graph, scope.context))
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
        let context = std::cell::RefCell::new(&mut *scope.context);
        scope.graph.if_else(
            &condition,
            |graph| AnyStep::add_all(then, "then", graph, &mut context.borrow_mut()),
            |graph| AnyStep::add_all(otherwise, "else", graph, &mut context.borrow_mut()),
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
        let context = std::cell::RefCell::new(&mut *scope.context);
        scope.graph.repeat_while(
            |graph| AnyStep::add_all(before, "before", graph, &mut context.borrow_mut()),
            &condition,
            |graph| AnyStep::add_all(steps, "steps", graph, &mut context.borrow_mut()),
        )
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'a"))]
struct Switch<'a> {
    /// A tensor of one integer.
    value: TensorRef,
    cases: Vec<Case<'a>>,
    /// Runs if no case matches.
    #[serde(default, rename = "else")]
    otherwise: Vec<AnyStep<'a>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'a"))]
struct Case<'a> {
    /// The value for which the steps run.
    case: i64,
    steps: Vec<AnyStep<'a>>,
}

impl Switch<'_> {
    fn add(_: &str, keys: &Object, scope: &mut Scope) -> Result<()> {
        let Switch { value, mut cases, mut otherwise } = keys.decode()?;
        let value = scope.tensor("value", &value)?;
        let numbers: Vec<_> = cases.iter().map(|case| case.case).collect();
        scope.graph.switch(&value, &numbers, |graph, position| {
            let (steps, key) = match position {
                Some(at) => (&mut cases[at].steps, format!("cases[{at}].steps")),
                None => (&mut otherwise, "else".to_owned()),
            };
            AnyStep::add_all(std::mem::take(steps), &key, graph, scope.context)
        })
    }
}
