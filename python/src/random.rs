//! The generators of `tilesim dump`, computed straight into NumPy's memory.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tilesim::generate::{self, GeneratorInfo, Parameter, Request};
use tilesim::{Diagnostic, Error};

use crate::bytes::BytesMut;
use crate::errors::{Findings, findings, guarded};
use crate::settings::{Machine, decode, options, parse};
use crate::threads;

/// The generators as JSON, each with its parameters.
#[pyfunction]
pub fn generators() -> String {
    let parameter = |parameter: &Parameter| {
        let Parameter { name, op_key, doc, default, choices, .. } = parameter;
        json!({"name": name, "alias": op_key, "doc": doc, "default": default, "choices": choices})
    };
    let generator = |GeneratorInfo { name, reads_input, parameters, .. }: &GeneratorInfo| {
        let parameters: Value = parameters.iter().map(parameter).collect();
        json!({"name": name, "reads_input": reads_input, "parameters": parameters})
    };
    generate::generators().iter().map(generator).collect::<Value>().to_string()
}

#[derive(Deserialize)]
struct Wanted {
    generator: String,
    parameters: Map<String, Value>,
    machine: Machine,
    dtype: Option<String>,
    shape: Option<Vec<usize>>,
}

#[pyclass(frozen, module = "_tilesim.native")]
pub struct RandomTensor {
    tensor: generate::RandomTensor,
    /// Those of the machine.
    #[pyo3(get)]
    tiles: u32,
}

#[pymethods]
impl RandomTensor {
    #[new]
    fn new(request: &str) -> PyResult<Self> {
        Ok(guarded(|| {
            let wanted: Wanted = decode(request)?;
            let mut request = Request::new(&wanted.generator);
            request.parameters = wanted.parameters.into();
            request.target = wanted.machine.target()?;
            request.dtype = wanted.dtype.map(|name| parse("dtype", &name)).transpose()?;
            request.shape = wanted.shape;
            let tensor = generate::RandomTensor::new(&request)?;
            Ok(Self { tensor, tiles: request.target.tiles() })
        })?)
    }

    #[getter]
    fn dtype(&self) -> String {
        self.tensor.dtype().to_string()
    }

    #[getter]
    fn shape(&self) -> Vec<usize> {
        self.tensor.shape().to_vec()
    }

    #[getter]
    fn tiles_used(&self) -> u32 {
        self.tensor.tiles_used()
    }

    /// The first flat index on these tiles, and the end.
    fn elements(&self, first_tile: u32, end_tile: u32) -> (usize, usize) {
        let Range { start, end } = self.tensor.elements(first_tile..end_tile);
        (start, end)
    }

    /// Computes these tiles in `out`, which holds dropout's input, and gives the warnings. While
    /// that lasts, `progress` is given the number of tiles so far.
    #[allow(unsafe_code, reason = "the library computes in memory that Python owns")]
    fn fill(
        &self,
        tiles: (u32, u32),
        out: &Bound<'_, PyAny>,
        settings: &str,
        progress: &Bound<'_, PyAny>,
    ) -> PyResult<Findings> {
        let (tiles, (options, threads)) = (tiles.0..tiles.1, options(settings)?);
        let (first, size) = (self.tensor.elements(tiles.clone()).start, self.tensor.dtype().size());
        let (done, is_stopped) = (AtomicUsize::new(0), AtomicBool::new(false));
        let mut bytes = BytesMut::new(out)?;
        let work = || {
            let mut warnings: Vec<Diagnostic> = Vec::new();
            let mut batches = self.tensor.batches(tiles, &options);
            let mut lend = |Range { start, end }| {
                // SAFETY: only a batch holds the buffer, and each is dropped within its own pass.
                unsafe { bytes.lend((start - first) * size..(end - first) * size) }
            };
            while let Some(batch) = batches.next_in(&mut lend) {
                let batch = batch?;
                done.fetch_add(batch.regions.len(), Ordering::Relaxed);
                warnings.extend(batch.warnings);
                if is_stopped.load(Ordering::Relaxed) {
                    return Err(Error::Cancelled);
                }
            }
            Ok(warnings)
        };
        let warnings = threads::run_watched(
            out.py(),
            threads,
            work,
            || progress.call1((done.load(Ordering::Relaxed),)).map(drop),
            || is_stopped.store(true, Ordering::Relaxed),
        )??;
        findings(out.py(), &warnings)
    }
}
