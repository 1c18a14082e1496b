//! A loaded program.

use std::sync::atomic::{AtomicU64, Ordering};

use pyo3::prelude::*;
use tilesim::Tensor;
use tilesim::registry::Context;
use tilesim::report::Page;

use crate::array::Array;
use crate::bytes::BytesMut;
use crate::errors::{Findings, findings, guarded};
use crate::program::{Description, add_view, describe};
use crate::threads;

#[pyclass(module = "_tilesim.native")]
pub struct Engine {
    pub engine: tilesim::Engine,
    pub context: Context,
    /// Those that a report shows.
    pub tensors: Vec<(String, Tensor)>,
    pub threads: Option<usize>,
}

/// It is apart from the engine, which a run borrows.
#[pyclass(frozen, module = "_tilesim.native")]
pub struct CancelHandle(tilesim::CancelHandle);

#[pymethods]
impl CancelHandle {
    fn cancel(&self) {
        self.0.cancel();
    }
}

#[pymethods]
impl Engine {
    /// While the run lasts, `progress` is given the number of steps so far.
    fn run(&mut self, py: Python<'_>, progress: &Bound<'_, PyAny>) -> PyResult<()> {
        let (steps, handle) = (AtomicU64::new(0), self.engine.cancel_handle());
        let engine = &mut self.engine;
        let ran = threads::run_watched(
            py,
            self.threads,
            || engine.run_with_progress(&mut || _ = steps.fetch_add(1, Ordering::Relaxed)),
            || progress.call1((steps.load(Ordering::Relaxed),)).map(drop),
            || handle.cancel(),
        );
        if ran.is_err() {
            // The run may have ended before it saw the request, which would then stop the next
            // one. So a run that is sure to be stopped before its first step takes it away.
            handle.cancel();
            let _ = guarded(|| self.engine.run());
        }
        Ok(ran??)
    }

    fn retire(&mut self, py: Python<'_>) -> PyResult<()> {
        Ok(py.detach(|| guarded(|| self.engine.retire()))?)
    }

    fn cancel_handle(&self) -> CancelHandle {
        CancelHandle(self.engine.cancel_handle())
    }

    fn names(&self) -> Vec<&str> {
        self.tensors.iter().map(|(name, _)| name.as_str()).collect()
    }

    fn add_view(&mut self, name: &str, keys: &str) -> PyResult<()> {
        Ok(guarded(|| add_view(&mut self.context, name, keys))?)
    }

    fn describe(&self, tensor: &str) -> PyResult<Description> {
        Ok(guarded(|| Ok(describe(&self.context.tensor(tensor)?)))?)
    }

    fn read_into(&mut self, tensor: &str, out: &Bound<'_, PyAny>) -> PyResult<()> {
        let mut bytes = BytesMut::new(out)?;
        let read = || self.engine.read_into(&self.context.tensor(tensor)?, bytes.get());
        Ok(out.py().detach(|| guarded(read))?)
    }

    fn peek(&mut self, py: Python<'_>, tensor: &str) -> PyResult<Array> {
        Ok(Array(py.detach(|| guarded(|| self.engine.peek(&self.context.tensor(tensor)?)))?))
    }

    fn write(&mut self, py: Python<'_>, tensor: &str, values: &Array) -> PyResult<()> {
        let write = || self.engine.write(&self.context.tensor(tensor)?, &values.0);
        Ok(py.detach(|| guarded(write))?)
    }

    fn findings(&self, py: Python<'_>) -> PyResult<Findings> {
        findings(py, self.engine.findings())
    }

    /// What has been printed since this many bytes were.
    fn printed(&self, since: usize) -> &str {
        self.engine.printed().get(since..).unwrap_or_default()
    }

    /// The vertices that have run on the reference, SIMD and OpenCL paths.
    fn paths(&self) -> (u64, u64, u64) {
        let paths = self.engine.paths();
        (paths.reference, paths.simd, paths.opencl)
    }

    fn report(&mut self, py: Python<'_>, title: &str) -> PyResult<String> {
        threads::run(py, self.threads, || {
            let mut page = Page::new(title, None);
            page.add_run(&mut self.engine, &self.tensors)?;
            Ok(page.html())
        })
    }
}
