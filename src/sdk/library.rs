//! The functions of `popops`, `poplin` and `poprand`, as short programs of the registry's ops.

use std::rc::Rc;

use serde_json::{Map, Value, json};
use tilesim_codelets::num::DType;

use super::program::{Kind, Program};
use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::graph::{self, Mapping, Role, Tensor};
use crate::ops::Destination;
use crate::program::registry::{Context, Keys};

/// The most floats that a reduction adds one after another.
const LONGEST_SUM: usize = 16;

/// One call of a library function.
pub struct Call<'a> {
    /// The draft's, which gains the results.
    pub graph: &'a mut Graph,
    /// That of new variables.
    pub name: &'a str,
    pub label: &'a str,
    pub steps: Vec<Rc<Program>>,
}

type Inputs<'a> = &'a [(&'a str, &'a Tensor)];

impl Call<'_> {
    /// Adds the steps of a function, and gives its result, which has the type `dtype`. It is `out`
    /// if there is one. The meaning of the `numbers` is the function's own.
    pub fn add(
        &mut self,
        function: &str,
        inputs: &[Tensor],
        numbers: &[f64],
        dtype: DType,
        out: Option<&Tensor>,
    ) -> Result<Tensor> {
        inputs
            .iter()
            .chain(out)
            .try_for_each(|tensor| self.graph.check_access(&tensor.layout, Role::Input))?;
        let result = match (function.split_once('.'), inputs) {
            (Some(("reduce", operation)), [x, scale @ ..]) => {
                let (update, axes) = numbers.split_first().unwrap_or((&0.0, &[]));
                let axes: Vec<_> = axes.iter().map(|&axis| axis as usize).collect();
                let x = self.cast(x, if dtype == DType::F16 { DType::F32 } else { dtype }, None)?;
                let mut result = self.reduce(operation, &x, &axes)?;
                let old = out
                    .filter(|_| *update != 0.0)
                    .map(|out| out.reshape(result.shape()))
                    .transpose()?;
                for (op, other) in [("mul", scale.first()), ("add", old.as_ref())] {
                    let Some(other) = other else { continue };
                    let other = self.cast(other, result.dtype(), None)?;
                    result = self.binary(op, &result, &other, None)?;
                }
                result
            }
            (Some(("poprand", op)), _) => return self.random(op, inputs, numbers, dtype),
            (_, [a, b]) if function == "mat_mul" => {
                let partials = if a.dtype() == DType::F16 { DType::F32 } else { a.dtype() };
                let (a, b) = (self.cast(a, partials, None)?, self.cast(b, partials, None)?);
                self.op(function, json!({}), &[("a", &a), ("b", &b)], None)?
            }
            (_, [x]) if function == "cast" && out.is_none() => {
                return self.op("cast", json!({"dtype": dtype.to_string()}), &[("x", x)], None);
            }
            (_, [x]) if function == "cast" => x.clone(),
            (_, [x]) => return self.op(function, json!({}), &[("x", x)], out),
            (_, [a, b]) => return self.binary(function, a, b, out),
            (_, [a, b, condition]) => {
                return self.op(
                    function,
                    json!({}),
                    &[("a", a), ("b", b), ("condition", condition)],
                    out,
                );
            }
            _ => refuse!("the function has the wrong number of operands"),
        };
        let out = out.map(|out| out.reshape(result.shape())).transpose()?;
        self.cast(&result, dtype, out.as_ref())
    }

    fn push(&mut self, name: &str, keys: Map<String, Value>, tensors: Inputs<'_>) {
        let tensors =
            tensors.iter().map(|(key, tensor)| ((*key).to_owned(), (*tensor).clone())).collect();
        let kind = Kind::Op { name: name.to_owned(), keys, tensors };
        self.steps.push(Rc::new(Program { label: self.label.to_owned(), kind, parts: Vec::new() }));
    }

    /// A variable that is mapped as `like` is, if that has tiles, and otherwise linearly.
    fn variable(&mut self, dtype: DType, shape: &[usize], like: Option<&Tensor>) -> Result<Tensor> {
        let mapping =
            like.filter(|like| like.shares().is_ok()).map(Tensor::mapping).unwrap_or_default();
        self.graph.declare(graph::Kind::Plain, self.name, dtype, shape, &mapping)
    }

    /// The op is tried on a graph of its own, which finds its mistakes and the result's shape at
    /// once, though its real operands may have no tiles yet.
    fn op(
        &mut self,
        name: &str,
        keys: Value,
        inputs: Inputs<'_>,
        out: Option<&Tensor>,
    ) -> Result<Tensor> {
        let keys = keys.as_object().cloned().unwrap_or_default();
        let mut trial = Graph::new(self.graph.target());
        let mut tried = Keys::from(keys.clone()).with("out", Destination::from(self.name));
        for (key, like) in inputs.iter().copied().chain(out.map(|out| ("out", out))) {
            let stand_in = trial.declare(
                graph::Kind::Plain,
                key,
                like.dtype(),
                like.shape(),
                &Mapping::default(),
            )?;
            tried = tried.with(key, &stand_in);
        }
        let result =
            Context::default().add(&mut trial, name, &tried)?.expect("these ops have results");
        let is_elementwise = !matches!(name, "mat_mul" | "sum" | "prod");
        let like = inputs
            .iter()
            .map(|(_, input)| *input)
            .find(|input| is_elementwise && input.len() == result.len());
        let out = match out {
            Some(out) => out.clone(),
            None => self.variable(result.dtype(), result.shape(), like)?,
        };
        self.push(name, keys, &[inputs, &[("out", &out)]].concat());
        Ok(out)
    }

    /// With no `out`, a tensor that has the type already stands for itself.
    fn cast(&mut self, x: &Tensor, dtype: DType, out: Option<&Tensor>) -> Result<Tensor> {
        if x.dtype() == dtype && out.is_none() {
            return Ok(x.clone());
        }
        self.op("cast", json!({"dtype": dtype.to_string()}), &[("x", x)], out)
    }

    fn binary(&mut self, op: &str, a: &Tensor, b: &Tensor, out: Option<&Tensor>) -> Result<Tensor> {
        // The ops have no unsigned arithmetic, but these three wrap to the same bits as signed ones.
        if matches!(op, "add" | "sub" | "mul") && [a.dtype(), b.dtype()] == [DType::U32; 2] {
            let (a, b) = (self.cast(a, DType::I32, None)?, self.cast(b, DType::I32, None)?);
            let signed = self.binary(op, &a, &b, None)?;
            return self.cast(&signed, DType::U32, out);
        }
        self.op(op, json!({}), &[("a", a), ("b", b)], out)
    }

    fn reduce(&mut self, operation: &str, x: &Tensor, axes: &[usize]) -> Result<Tensor> {
        let kept: Vec<_> = (0..x.shape().len()).filter(|axis| !axes.contains(axis)).collect();
        let moved = x.transpose(&[axes, &kept].concat())?;
        let (reduced, shape) = moved.shape().split_at(axes.len());
        let rows = moved.reshape(&[reduced.iter().product(), shape.iter().product()])?;
        let result = match operation {
            "ADD" => self.total("sum", rows)?,
            "MUL" => self.total("prod", rows)?,
            "SQUARE_ADD" => {
                let squares = self.binary("mul", &rows, &rows, None)?;
                self.total("sum", squares)?
            }
            other => self.fold(&other.to_lowercase(), rows)?,
        };
        result.reshape(shape)
    }

    /// The `sum` or `prod` of some rows. The caller casts it to the type that it wants.
    fn total(&mut self, op: &str, mut rows: Tensor) -> Result<Tensor> {
        if rows.dtype() == DType::U32 {
            rows = self.cast(&rows, DType::I32, None)?;
        }
        // poplibs adds in a tree, and programs count on the small error that this gives.
        while op == "sum" && rows.dtype().is_float() && rows.shape()[0] > LONGEST_SUM {
            let (count, half) = (rows.shape()[0], rows.shape()[0] / 2);
            let sums =
                self.binary("add", &rows.slice(0..half)?, &rows.slice(half..2 * half)?, None)?;
            rows = Tensor::concat(&[sums, rows.slice(2 * half..count)?], 0)?;
        }
        self.op(op, json!({"axes": [0]}), &[("x", &rows)], None)
    }

    /// For an op that may meet a row twice: halves that overlap are folded onto each other.
    fn fold(&mut self, op: &str, mut rows: Tensor) -> Result<Tensor> {
        loop {
            let (count, half) = (rows.shape()[0], rows.shape()[0].div_ceil(2));
            if count == 0 {
                refuse!("there are no elements to take the `{op}` of");
            }
            rows =
                self.binary(op, &rows.slice(0..half)?, &rows.slice(count - half..count)?, None)?;
            if half == 1 {
                return Ok(rows);
            }
        }
    }

    /// The inputs are the tensor to be like, but for `set_seed`; then that of a dropout; and then
    /// the seed, if there is one. The numbers are the modifier and the op's own parameters.
    fn random(
        &mut self,
        op: &str,
        inputs: &[Tensor],
        numbers: &[f64],
        dtype: DType,
    ) -> Result<Tensor> {
        let (tensor_keys, number_keys): (&[&str], &[&str]) = match op {
            "set_seed" => (&["seed"], &["modifier"]),
            "uniform" => (&["out", "seed"], &["modifier", "min", "max"]),
            "bernoulli" => (&["out", "seed"], &["modifier", "prob"]),
            "dropout" => (&["out", "x", "seed"], &["modifier", "keep", "scale"]),
            _ => (&["out", "seed"], &["modifier", "mean", "std_dev", "alpha"]),
        };
        let mut inputs = inputs.to_vec();
        if op != "set_seed" {
            let shape = inputs[usize::from(op == "dropout")].shape().to_vec();
            inputs[0] = self.variable(dtype, &shape, Some(&inputs[0]))?;
        }
        let number = |value: f64| {
            if value.fract() == 0.0 && value.abs() < 1e15 {
                json!(value as i64)
            } else {
                json!(value)
            }
        };
        let mut keys: Map<_, _> = number_keys
            .iter()
            .zip(numbers)
            .map(|(key, value)| ((*key).to_owned(), number(*value)))
            .collect();
        if inputs.len() < tensor_keys.len() {
            keys.remove("modifier");
        }
        let tensors: Vec<_> = tensor_keys.iter().copied().zip(&inputs).collect();
        self.push(&format!("poprand.{op}"), keys, &tensors);
        Ok(inputs[0].clone())
    }
}
