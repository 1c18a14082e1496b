//! The functions of `popops`, `poplin`, `poprand` and `popnn`, as short programs of the registry's
//! ops. This file has what they all build with.

pub mod expression;
mod movement;
mod nonlinearity;
pub mod random;
pub mod reduce;

use std::rc::Rc;

use serde_json::{Value, json};
use tilesim_codelets::num::DType;

use super::program::{Kind, Program};
use super::values::filled;
use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::graph::{self, Linear, Mapping, Region, Role, Tensor};
use crate::ops::Destination;
use crate::program::registry::{Context, Keys};
use crate::tensor::{Array, element_count};

/// Ops are tried on so many tiles at most, which have room for any operands.
const TRIAL_TILES: u32 = 256;

/// One call of a library function.
pub struct Call<'a> {
    /// The draft's, which gains the results.
    pub graph: &'a mut Graph,
    /// Those of a virtual graph, or none.
    pub tiles: Vec<u32>,
    /// That of new variables.
    pub name: &'a str,
    pub label: &'a str,
    pub steps: Vec<Rc<Program>>,
}

type Inputs<'a> = &'a [(&'a str, &'a Tensor)];

impl Call<'_> {
    fn step(&mut self, kind: Kind) {
        self.steps.push(Rc::new(Program { label: self.label.to_owned(), kind, parts: Vec::new() }));
    }

    fn push(&mut self, name: &str, keys: &Value, tensors: Inputs<'_>) {
        let keys = keys.as_object().cloned().unwrap_or_default();
        let tensors =
            tensors.iter().map(|&(key, tensor)| (key.to_owned(), tensor.clone())).collect();
        self.step(Kind::Op { name: name.to_owned(), keys, tensors });
    }

    fn copy(&mut self, from: &Tensor, to: &Tensor) -> Result<()> {
        self.graph.check_access(&to.layout, Role::Output)?;
        self.step(Kind::Copy { from: from.clone(), to: to.clone() });
        Ok(())
    }

    /// That of `like`, if it has tiles, and otherwise the linear one.
    fn mapping(&self, dtype: DType, len: usize, like: Option<&Tensor>) -> Result<Mapping> {
        if let Some(like) = like.filter(|like| like.len() == len && like.shares().is_ok()) {
            return Ok(like.mapping());
        } else if self.tiles.is_empty() {
            return Ok(Mapping::default());
        }
        let mut regions =
            Mapping::Linear(Linear::default()).regions(dtype, len, self.tiles.len() as u32)?;
        for Region { tile, .. } in &mut regions {
            *tile = self.tiles[*tile as usize];
        }
        Ok(Mapping::Regions(regions))
    }

    fn variable(&mut self, dtype: DType, shape: &[usize], like: Option<&Tensor>) -> Result<Tensor> {
        let mapping = self.mapping(dtype, element_count(shape)?, like)?;
        self.graph.declare(graph::Kind::Plain, self.name, dtype, shape, &mapping)
    }

    /// A constant with one value for all its elements, or one for each.
    fn constant(
        &mut self,
        values: &Array,
        dtype: DType,
        shape: &[usize],
        like: Option<&Tensor>,
    ) -> Result<Tensor> {
        let mapping = self.mapping(dtype, element_count(shape)?, like)?;
        let constant =
            self.graph.declare(graph::Kind::Constant, self.name, dtype, shape, &mapping)?;
        self.graph.set_initial(&constant, filled(values, dtype, constant.len())?);
        Ok(constant)
    }

    fn scalar(&mut self, value: f64, dtype: DType) -> Result<Tensor> {
        self.constant(&Array::new(&[], &[value])?, dtype, &[], None)
    }

    /// Adds an op to a graph of its own, over tensors of the same types and shapes. That finds its
    /// mistakes and its result's shape at once, though the real operands may have no tiles yet.
    fn trial(
        &self,
        name: &str,
        keys: &Value,
        inputs: Inputs<'_>,
        has_result: bool,
    ) -> Result<Option<Tensor>> {
        let target = self.graph.target();
        let roomy = target.with_tiles(target.tiles().min(TRIAL_TILES))?.with_tile_bytes(u64::MAX);
        let mut trial = Graph::new(roomy);
        let mut keys = Keys::from(keys.as_object().cloned().unwrap_or_default());
        if has_result {
            keys = keys.with("out", Destination::from(self.name));
        }
        for &(key, like) in inputs {
            keys = keys.with(key, &trial.tensor(key, like.dtype(), like.shape())?);
        }
        Context::default().add(&mut trial, name, &keys)
    }

    /// Adds an op. Without an `out`, its result is mapped like the first input of that size.
    fn op(
        &mut self,
        name: &str,
        keys: Value,
        inputs: Inputs<'_>,
        out: Option<&Tensor>,
    ) -> Result<Tensor> {
        let result = self.trial(name, &keys, inputs, true)?.expect("these ops have results");
        let out = match out {
            Some(out) => self.output(out, &result)?,
            None => {
                let mut alike = inputs.iter().map(|(_, input)| *input);
                let like = alike.find(|input| name != "mat_mul" && input.len() == result.len());
                self.variable(result.dtype(), result.shape(), like)?
            }
        };
        self.push(name, &keys, &[inputs, &[("out", &out)]].concat());
        Ok(out)
    }

    /// The user's tensor for a result, in the result's shape.
    fn output(&self, out: &Tensor, result: &Tensor) -> Result<Tensor> {
        if (out.dtype(), out.len()) != (result.dtype(), result.len()) {
            refuse!(
                "the result is {} {:?}, but the tensor for it is {} {:?}",
                result.dtype(),
                result.shape(),
                out.dtype(),
                out.shape()
            );
        }
        self.graph.check_access(&out.layout, Role::Output)?;
        out.reshape(result.shape())
    }

    fn unary(&mut self, op: &str, x: &Tensor, out: Option<&Tensor>) -> Result<Tensor> {
        self.op(op, json!({}), &[("x", x)], out)
    }

    fn binary(&mut self, op: &str, a: &Tensor, b: &Tensor, out: Option<&Tensor>) -> Result<Tensor> {
        self.op(op, json!({}), &[("a", a), ("b", b)], out)
    }

    /// A binary op whose second operand is a number.
    fn with_number(
        &mut self,
        op: &str,
        a: &Tensor,
        b: f64,
        out: Option<&Tensor>,
    ) -> Result<Tensor> {
        let b = self.scalar(b, a.dtype())?;
        self.binary(op, a, &b, out)
    }

    /// Always gives another tensor, or `out`.
    pub fn cast(&mut self, x: &Tensor, dtype: DType, out: Option<&Tensor>) -> Result<Tensor> {
        self.op("cast", json!({"dtype": dtype.to_string()}), &[("x", x)], out)
    }

    /// With no `out`, a tensor that has the type already stands for itself.
    fn converted(&mut self, x: &Tensor, dtype: DType, out: Option<&Tensor>) -> Result<Tensor> {
        if x.dtype() == dtype && out.is_none() { Ok(x.clone()) } else { self.cast(x, dtype, out) }
    }

    /// The product of matrices, or with `rank` 3 of groups of them. `partials` is the type of its sums.
    pub fn mat_mul(
        &mut self,
        [a, b]: [&Tensor; 2],
        rank: usize,
        partials: DType,
        dtype: DType,
        out: Option<&Tensor>,
    ) -> Result<Tensor> {
        if [a.shape().len(), b.shape().len()] != [rank; 2] {
            refuse!(
                "both factors need {rank} dimensions, not shapes {:?} and {:?}",
                a.shape(),
                b.shape()
            );
        }
        let partials = if a.dtype() == DType::F16 { partials } else { a.dtype() };
        let (a, b) = (self.converted(a, partials, None)?, self.converted(b, partials, None)?);
        let product = self.op("mat_mul", json!({}), &[("a", &a), ("b", &b)], None)?;
        self.converted(&product, dtype, out)
    }
}
