//! The arguments of the libraries' functions. `host/library.hpp` and its kin write them.

use serde_json::{Map, Value};
use tilesim_codelets::num::DType;

use crate::diag::{Error, Result, refuse};
use crate::graph::{Role, Tensor};
use crate::sdk::exception::Thrown;
use crate::sdk::library::Call;
use crate::sdk::library::expression::Term;
use crate::sdk::library::random::Seed;
use crate::sdk::library::reduce::Reduction;
use crate::sdk::program::Program;
use crate::sdk::session::{Session, Table};
use crate::sdk::values::read_values;
use crate::sdk::views;
use crate::sdk::wire::{Reader, Writer};

/// Makes the program of a call, and replies with the type and shape of its result, if it has one.
pub fn answer(
    session: &mut Session,
    function: &str,
    request: &mut Reader<'_>,
    reply: &mut Writer,
) -> Thrown<()> {
    let graph = &mut session.drafts.read(request)?.graph;
    let (result, program, tiles) =
        (request.number()?, request.number()?, request.list(Reader::tile)?);
    let (name, label) = (request.text()?, request.text()?);
    let call = Call { graph, tiles, name, label, steps: Vec::new() };
    let mut arguments = Arguments { call, request, tensors: &mut session.tensors };
    let tensor = arguments.call(function)?;
    session.programs.insert(program, Program::sequence(arguments.call.steps));
    if let Some(tensor) = tensor {
        reply.bytes(tensor.dtype().to_string()).sizes(tensor.shape());
        session.tensors.insert(result, tensor);
    }
    Ok(())
}

struct Arguments<'a, 'r> {
    call: Call<'a>,
    request: &'a mut Reader<'r>,
    tensors: &'a mut Table<Tensor>,
}

impl Arguments<'_, '_> {
    fn call(&mut self, function: &str) -> Result<Option<Tensor>> {
        match function {
            "fill" => {
                let x = self.tensor()?;
                self.call.fill(&x, &read_values(self.request)?)?;
            }
            "iota" => {
                let x = self.tensor()?;
                self.call.iota(&x, self.request.signed()?)?;
            }
            "dynamic_slice" | "dynamic_update" => {
                let [x, offsets, block] = [self.tensor()?, self.tensor()?, self.tensor()?];
                let axes = self.request.sizes()?;
                self.call.dynamic(function, [&x, &offsets, &block], &axes, self.request.flag()?)?;
            }
            "set_seed" => match self.seed()? {
                Some(seed) => self.call.set_seed(&seed)?,
                None => refuse!("the seed is an empty tensor"),
            },
            "set_hardware_seeds" => {
                let seeds = self.tensor()?;
                self.call.set_hardware_seeds(&seeds)?;
            }
            _ => return self.call_with_result(function).map(Some),
        }
        Ok(None)
    }

    fn call_with_result(&mut self, function: &str) -> Result<Tensor> {
        match function {
            "map" => {
                let (out, terms) = (self.optional()?, self.terms()?);
                self.call.map(&terms, out.as_ref())
            }
            "cast" => {
                let (out, x) = (self.optional()?, self.tensor()?);
                self.call.cast(&x, self.request.dtype()?, out.as_ref())
            }
            "reduce" => {
                let (out, x, scale) = (self.optional()?, self.tensor()?, self.optional()?);
                let (operation, axes) = (self.request.text()?, self.request.sizes()?);
                let (dtype, updates) = (self.request.dtype()?, self.request.flag()?);
                self.call.reduce(
                    &x,
                    &Reduction { operation, axes, dtype, updates, scale },
                    out.as_ref(),
                )
            }
            "mat_mul" => {
                let (out, a, b) = (self.optional()?, self.tensor()?, self.tensor()?);
                let (rank, dtype) = (self.request.size()?, self.request.dtype()?);
                let partials = if self.request.flag()? { DType::F16 } else { DType::F32 };
                self.call.mat_mul([&a, &b], rank, partials, dtype, out.as_ref())
            }
            "nonlinearity" => {
                let (out, x) = (self.optional()?, self.tensor()?);
                self.call.nonlinearity(self.request.text()?, &x, out.as_ref())
            }
            "pad" => {
                let (x, widths) = (self.tensor()?, views::read_widths(self.request)?);
                self.call.pad(&x, &widths, &read_values(self.request)?, self.request.text()?)
            }
            "slice_tensor" => {
                let x = self.tensor()?;
                self.call.slice_tensor(&x, &self.request.sizes()?, &self.request.sizes()?)
            }
            "sample" => {
                let (seed, like, x) = (self.seed()?, self.tensor()?, self.optional()?);
                let (op, dtype, keys) =
                    (self.request.text()?, self.request.dtype()?, self.parameters()?);
                self.call.sample(op, keys, seed.as_ref(), &like, x.as_ref(), dtype)
            }
            "shaped_dropout" => {
                let (seed, like, x) = (self.seed()?, self.tensor()?, self.tensor()?);
                let parameters = [self.request.float()?, self.request.float()?];
                self.call.shaped_dropout(seed.as_ref(), &like, &x, parameters)
            }
            "hardware_seeds" => self.call.hardware_seeds(),
            _ => Err(Error::unsupported(format!("tilesim lacks `{function}`"))),
        }
    }

    fn tensor(&mut self) -> Result<Tensor> {
        let tensor = self.tensors.read(self.request)?.clone();
        self.call.graph.check_access(&tensor.layout, Role::Input)?;
        Ok(tensor)
    }

    /// An empty handle stands for none.
    fn optional(&mut self) -> Result<Option<Tensor>> {
        if Reader(self.request.0).number()? == 0 {
            return self.request.number().map(|_| None);
        }
        self.tensor().map(Some)
    }

    fn seed(&mut self) -> Result<Option<Seed>> {
        let (words, modifier) = (self.optional()?, self.request.number()?);
        Ok(words.map(|words| (words, modifier)))
    }

    /// Keys and their numbers, to the end of the request.
    fn parameters(&mut self) -> Result<Value> {
        let mut keys = Map::new();
        while !self.request.0.is_empty() {
            let (key, value) = (self.request.string()?, self.request.float()?);
            if !value.is_finite() {
                refuse!(at key, "{value} is not allowed; give a finite number");
            }
            keys.insert(key, value.into());
        }
        Ok(keys.into())
    }

    /// The tensors that placeholders stand for, and then terms to the end of the request.
    fn terms(&mut self) -> Result<Vec<Term>> {
        let inputs =
            (0..self.request.number()?).map(|_| self.tensor()).collect::<Result<Vec<_>>>()?;
        let mut terms = Vec::new();
        while !self.request.0.is_empty() {
            terms.push(match self.request.text()? {
                "placeholder" => {
                    let number = self.request.size()?;
                    let Some(input) = inputs.get(number.wrapping_sub(1)) else {
                        refuse!(
                            "the expression has `_{number}`, but {} tensors are given",
                            inputs.len()
                        );
                    };
                    Term::Tensor(input.clone())
                }
                "tensor" => Term::Tensor(self.tensor()?),
                "number" => Term::Number(read_values(self.request)?),
                "cast" => Term::Cast(self.request.dtype()?),
                name => Term::Operation(name.to_owned(), self.request.size()?),
            });
        }
        Ok(terms)
    }
}
