//! The library's errors and findings, and its panics, as the package's exceptions and objects.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use tilesim::{Diagnostic, Error, ErrorKind};

use crate::float_mode;

const MODULE: &str = "tilesim._errors";

/// Why a call into the library gave no result.
pub enum Failure {
    Error(Error),
    Panic(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        Python::attach(|py| exception(py, failure).map_or_else(|error| error, Self::from_value))
    }
}

/// Calls the library. PyO3 would make of a panic an exception that `except Exception` misses.
pub fn guarded<T>(call: impl FnOnce() -> tilesim::Result<T>) -> Result<T, Failure> {
    match float_mode::in_default(|| catch_unwind(AssertUnwindSafe(call))) {
        Ok(result) => Ok(result?),
        Err(panic) => {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let message = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            Err(Failure::Panic(format!("{message}; this is a bug in tilesim")))
        }
    }
}

fn exception(py: Python<'_>, failure: Failure) -> PyResult<Bound<'_, PyAny>> {
    let module = py.import(MODULE)?;
    let error = match failure {
        Failure::Error(error) => error,
        Failure::Panic(message) => return module.call_method1("InternalError", (message,)),
    };
    let class = match &error {
        Error::Found(found) => return module.call_method1("CheckError", ([finding(py, found)?],)),
        Error::Io { source, .. } if source.kind() == std::io::ErrorKind::NotFound => {
            "MissingFileError"
        }
        _ => match error.kind() {
            ErrorKind::Malformed => "ArgumentError",
            ErrorKind::Invalid => "InvalidError",
            ErrorKind::Unsupported => "UnsupportedError",
            ErrorKind::Compile => "CompileError",
            ErrorKind::Unavailable => "UnavailableError",
            ErrorKind::Io => "FileError",
            ErrorKind::Cancelled => "CancelledError",
            _ => "Error",
        },
    };
    module.call_method1(class, (error.to_string(),))
}

fn finding<'py>(py: Python<'py>, finding: &Diagnostic) -> PyResult<Bound<'py, PyAny>> {
    let place = &finding.place;
    let source = place.source.as_deref();
    let with_line = source
        .and_then(|source| source.rsplit_once(':'))
        .and_then(|(file, line)| Some((file, line.parse::<u32>().ok()?)));
    let fields = PyDict::new(py);
    fields.set_item("code", finding.code.name())?;
    fields.set_item("is_error", finding.is_error())?;
    fields.set_item("message", &finding.message)?;
    fields.set_item("step", &place.step)?;
    fields.set_item("vertex", &place.vertex)?;
    fields.set_item("tile", place.tile)?;
    fields.set_item("workers", PyTuple::new(py, &place.workers)?)?;
    fields.set_item("element", &place.element)?;
    fields.set_item("file", with_line.map(|(file, _)| file).or(source))?;
    fields.set_item("line", with_line.map(|(_, line)| line))?;
    fields.set_item("count", finding.count)?;
    fields.set_item("text", finding.to_string())?;
    py.import(MODULE)?.call_method("Finding", (), Some(&fields))
}

/// A list of `tilesim.Finding`.
pub type Findings = Vec<Py<PyAny>>;

pub fn findings(py: Python<'_>, all: &[Diagnostic]) -> PyResult<Findings> {
    all.iter().map(|each| Ok(finding(py, each)?.unbind())).collect()
}
