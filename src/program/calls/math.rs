//! The math steps of program and vector files.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use crate::builder::Graph;
use crate::diag::{Error, Result};
use crate::graph::Tensor;
use crate::ops::Destination;
use crate::ops::math::elementwise::{BINARY, UNARY, elementwise};
use crate::ops::math::{self, Axes, Transpose};
use crate::program::call::{Call, Op, Scope};
use crate::program::document::decode;
use crate::program::names::TensorRef;
use crate::program::nearest::nearest;

pub fn ops() -> Vec<Op> {
    let unary = UNARY.iter().map(|&(name, _, summary)| Op::new::<Unary>(name, summary));
    let binary = BINARY.iter().map(|&(name, _, summary)| Op::new::<Binary>(name, summary));
    let others = [
        Op::new::<Select>("select", "`a` where `condition` is true, else `b`"),
        Op::new::<AddN>("add_n", "the sum of `x0`, `x1`, …, from the last to the first"),
        Op::new::<MatMul>("mat_mul", "the product of matrices, or of batches of them"),
        Op::new::<BiasAdd>("bias_add", "`bias` added to every row of `value`"),
        Op::new::<BiasAddGrad>("bias_add_grad", "the sum of `grad` over all axes but the last"),
        Op::new::<Reduction>("sum", "the sum along `axes`, in row-major order"),
        Op::new::<Reduction>("prod", "the product along `axes`, in row-major order"),
        Op::new::<Reduction>("mean", "the sum along `axes`, divided by the count"),
        Op::new::<Reduction>("reduce_max", "the greatest element along `axes`"),
        Op::new::<Reduction>("reduce_min", "the least element along `axes`"),
        Op::new::<Reduction>("reduce_all", "whether all the bools along `axes` are true"),
        Op::new::<Reduction>("reduce_any", "whether any of the bools along `axes` is true"),
        Op::new::<Position>("argmax", "the position of the first greatest element along `axis`"),
        Op::new::<Position>("argmin", "the position of the first least element along `axis`"),
    ];
    unary.chain(binary).chain(others).collect()
}

/// Declares a step with these input tensors, these other keys, and `out`.
macro_rules! call {
    (
        $name:ident($($input:ident),+) { $($(#[$attribute:meta])* $key:ident: $type:ty,)* }
        |$op:pat_param, $graph:ident, $out:ident| $add:expr
    ) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        struct $name {
            $($input: TensorRef,)+
            $($(#[$attribute])* #[serde(default)] $key: $type,)*
            /// The result; it may be one of the inputs.
            out: TensorRef,
        }

        impl Call for $name {
            fn add(self, $op: &str, scope: &mut Scope) -> Result<()> {
                $(let $input = &scope.tensor(stringify!($input), &self.$input)?;)+
                $(let $key = self.$key;)*
                scope.write(&self.out, |$graph, $out| $add).map(drop)
            }
        }
    };
}

fn named(
    name: &str,
    graph: &mut Graph,
    inputs: &[(&'static str, &Tensor)],
    out: Destination,
) -> Result<Tensor> {
    let entry = UNARY.iter().chain(BINARY).find(|(known, ..)| *known == name);
    elementwise(graph, entry.expect("the op was registered from these tables").1, inputs, out)
}

call! { Unary(x) {} |op, graph, out| named(op, graph, &[("x", x)], out) }
call! { Binary(a, b) {} |op, graph, out| named(op, graph, &[("a", a), ("b", b)], out) }
call! { Select(condition, a, b) {} |_, graph, out| math::select(graph, condition, a, b, out) }
call! { BiasAdd(value, bias) {} |_, graph, out| math::bias_add(graph, value, bias, out) }
call! { BiasAddGrad(grad) {} |_, graph, out| math::bias_add_grad(graph, grad, out) }

call! {
    MatMul(a, b) {
        /// Swaps the last two dimensions of `a` first.
        transpose_a: bool,
        /// Swaps the last two dimensions of `b` first.
        transpose_b: bool,
    }
    |_, graph, out| {
        let transpose = match (transpose_a, transpose_b) {
            (false, false) => Transpose::Neither,
            (true, false) => Transpose::A,
            (false, true) => Transpose::B,
            (true, true) => Transpose::Both,
        };
        math::mat_mul(graph, a, b, transpose, out)
    }
}

call! {
    Reduction(x) {
        /// The axes to reduce; all of them by default. A negative axis counts from the end.
        axes: Option<Vec<isize>>,
        /// Keeps each reduced axis, with length 1.
        keepdims: bool,
    }
    |op, graph, out| {
        let axes = Axes { list: axes, keep: keepdims };
        match op {
            "sum" => math::sum(graph, x, axes, out),
            "prod" => math::prod(graph, x, axes, out),
            "reduce_max" => math::reduce_max(graph, x, axes, out),
            "reduce_min" => math::reduce_min(graph, x, axes, out),
            "reduce_all" => math::reduce_all(graph, x, axes, out),
            "reduce_any" => math::reduce_any(graph, x, axes, out),
            _ => math::mean(graph, x, axes, out),
        }
    }
}

call! {
    Position(x) {
        /// The axis to search along. A negative axis counts from the end.
        axis: isize,
    }
    |op, graph, out| match op {
        "argmax" => math::argmax(graph, x, axis, out),
        _ => math::argmin(graph, x, axis, out),
    }
}

/// The keys `x0`, `x1`, … and `out`.
#[derive(Deserialize)]
#[serde(transparent)]
struct AddN(BTreeMap<String, Value>);

impl Call for AddN {
    fn add(mut self, _: &str, scope: &mut Scope) -> Result<()> {
        let mut take = |key: &str| {
            self.0
                .remove(key)
                .map(|value| decode::<TensorRef>(&value).map_err(|error| error.at(key)))
        };
        let mut inputs = Vec::new();
        let missing = loop {
            let key = format!("x{}", inputs.len());
            let Some(reference) = take(&key) else { break key };
            inputs.push(scope.tensor(&key, &reference?)?);
        };
        let out = take("out");
        if let Some(key) = self.0.keys().next() {
            let advice =
                nearest(key, [missing.as_str()].into_iter().chain(out.is_none().then_some("out")));
            let message =
                format!("unknown key `{key}`{advice} (the inputs are x0, x1, … without gaps)");
            return Err(Error::malformed(message).at(key));
        }
        let Some(out) = out else { return Err(Error::malformed("missing key `out`")) };
        scope.write(&out?, |graph, out| math::add_n(graph, &inputs, out)).map(drop)
    }
}

impl JsonSchema for AddN {
    fn schema_name() -> Cow<'static, str> {
        "AddN".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let tensor = generator.subschema_for::<TensorRef>();
        json_schema!({
            "type": "object",
            "properties": {"x0": tensor, "out": tensor},
            "patternProperties": {"^x[1-9][0-9]*$": tensor},
            "required": ["x0", "out"],
            "additionalProperties": false,
        })
    }
}
