//! A program that is read from a file, or that is built up from the pieces of one.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::{Map, Value, json};
use tilesim::registry::{Context, Key, Keys, Op};
use tilesim::{Destination, Error, Graph, Result, Tensor};

use crate::array::Array;
use crate::codelets::Codelets;
use crate::engine::Engine;
use crate::errors::guarded;
use crate::settings::{decode, options};
use crate::threads;

/// A tensor's type and shape.
pub type Description = (String, Vec<usize>);

pub fn describe(tensor: &Tensor) -> Description {
    (tensor.dtype().to_string(), tensor.shape().to_vec())
}

/// The registry as JSON: each op's name, summary and keys.
#[pyfunction]
pub fn ops() -> String {
    let key = |Key { name, doc, is_required, is_tensor, default, .. }| {
        json!({
            "name": name, "doc": doc, "default": default,
            "is_required": is_required, "is_tensor": is_tensor,
        })
    };
    let op = |op: &Op| {
        let keys: Value = op.keys().into_iter().map(key).collect();
        json!({"name": op.name(), "summary": op.summary(), "keys": keys})
    };
    Op::all().iter().map(op).collect::<Value>().to_string()
}

#[pyclass(module = "_tilesim.native")]
pub struct Program {
    /// None once an engine has it.
    program: Option<tilesim::Program>,
    context: Context,
    /// Every tensor and view that has a name.
    tensors: Vec<(String, Tensor)>,
}

impl Program {
    fn of(program: tilesim::Program) -> Result<Self> {
        let (mut context, mut tensors) = (Context::default(), Vec::new());
        for (name, tensor) in program.tensors() {
            context.name(name, tensor)?;
            tensors.push((name.to_owned(), tensor.clone()));
        }
        Ok(Self { program: Some(program), context, tensors })
    }
}

fn unloaded<T>(program: Option<T>) -> Result<T> {
    program.ok_or_else(|| Error::invalid("the program has been loaded"))
}

#[pymethods]
impl Program {
    /// Starts with the text of a program file.
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        Ok(guarded(|| Self::of(tilesim::Program::parse(text, ".")?))?)
    }

    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf, check: bool) -> PyResult<Self> {
        threads::run(py, None, || Self::of(tilesim::Program::open_for(path, check)?))
    }

    /// The chip's name, the IPUs and the tiles.
    fn target(&mut self) -> PyResult<(String, u32, u32)> {
        let target = guarded(|| Ok(unloaded(self.program.as_mut())?.graph().target()))?;
        Ok((target.chip().to_string(), target.ipus(), target.tiles()))
    }

    fn declare(&mut self, name: &str, keys: &str, values: Option<&Array>) -> PyResult<Description> {
        let tensor = guarded(|| {
            let graph = unloaded(self.program.as_mut())?.graph();
            let values = values.map(|values| &values.0);
            self.context.declare(graph, name, keys, values).map_err(|error| error.at(name))
        })?;
        self.tensors.push((name.to_owned(), tensor.clone()));
        Ok(describe(&tensor))
    }

    fn add_view(&mut self, name: &str, keys: &str) -> PyResult<()> {
        Ok(guarded(|| add_view(&mut self.context, name, keys))?)
    }

    fn describe(&self, tensor: &str) -> PyResult<Description> {
        Ok(guarded(|| Ok(describe(&self.context.tensor(tensor)?)))?)
    }

    /// The tile, first flat index and end of each region.
    fn regions(&self, tensor: &str) -> PyResult<Vec<(u32, usize, usize)>> {
        let regions = guarded(|| Ok(self.context.tensor(tensor)?.regions()))?.into_iter();
        Ok(regions
            .map(|region| (region.tile, region.elements.start, region.elements.end))
            .collect())
    }

    fn set_codelets(&mut self, codelets: &Codelets) {
        self.context.set_codelets(codelets.0.clone());
    }

    /// Adds a step. With `new`, the op creates its `out` under that name, and that is described.
    fn add(
        &mut self,
        op: &str,
        keys: &str,
        new: Option<&str>,
        apart: bool,
    ) -> PyResult<Option<Description>> {
        Ok(guarded(|| {
            let mut keys = Keys::from(decode::<Map<String, Value>>(keys)?);
            if let Some(name) = new {
                keys = keys.with("out", Destination::from(name));
            }
            let graph = unloaded(self.program.as_mut())?.graph();
            let out = match apart {
                true => add_apart(graph, &mut self.context, op, &keys)?,
                false => self.context.add(graph, op, &keys)?,
            };
            let (Some(out), Some(name)) = (out, new) else { return Ok(None) };
            self.context.name(name, &out)?;
            Ok(Some(describe(&out)))
        })?)
    }

    fn load(&mut self, py: Python<'_>, settings: &str) -> PyResult<Engine> {
        let (options, threads) = options(settings)?;
        let program = self.program.take();
        let engine = threads::run(py, threads, || unloaded(program)?.load(options))?;
        let (context, tensors) =
            (std::mem::take(&mut self.context), std::mem::take(&mut self.tensors));
        Ok(Engine { engine, context, tensors, threads })
    }
}

/// Names a view, unless that has been done. The package makes a view's name from its keys.
pub fn add_view(context: &mut Context, name: &str, keys: &str) -> Result<()> {
    if context.tensor(name).is_ok() {
        return Ok(());
    }
    context.name(name, &context.view(keys)?)
}

/// Checks a step in a sequence of its own, so that the program's steps keep their numbers.
fn add_apart(
    graph: &mut Graph,
    context: &mut Context,
    op: &str,
    keys: &Keys,
) -> Result<Option<Tensor>> {
    let mut out = None;
    match graph.sequence(|graph| context.add(graph, op, keys).map(|made| out = made)) {
        Ok(_) => Ok(out),
        Err(Error::Found(mut finding)) => {
            // The number of that sequence would mean nothing, and the traceback shows the line.
            finding.place.step = None;
            Err(Error::Found(finding))
        }
        Err(error) => Err(error),
    }
}
