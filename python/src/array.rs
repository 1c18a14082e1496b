//! Values on the host, and the rules of tensor files for converting and comparing them.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};
use serde::Deserialize;
use tilesim::files::Wanted;
use tilesim::report::{Comparison, MappedArray, Tolerance};
use tilesim::{Error, Loaded, Result};

use crate::bytes::{Bytes, BytesMut};
use crate::errors::{Findings, findings, guarded};
use crate::settings::{Machine, decode, parse};

#[pyclass(frozen, module = "_tilesim.native")]
pub struct Array(pub tilesim::Array);

/// A type's name, a shape, and the elements.
type Parts<'py> = (String, Vec<usize>, Bound<'py, PyBytes>);

#[derive(Deserialize)]
struct Comparing {
    machine: Machine,
    profile: String,
    ulp: u64,
    atol: Option<f64>,
    rtol: Option<f64>,
}

impl Comparing {
    fn tolerance(&self) -> Result<Tolerance> {
        if [self.atol, self.rtol].iter().flatten().any(|&amount| amount < 0.0) {
            return Err(Error::invalid("a tolerance is a finite number, 0 or more"));
        }
        let mut tolerance = Tolerance::default();
        // Even a tolerance of 0 ulp would let the two zeros agree.
        if self.ulp > 0 {
            tolerance = tolerance.ulp(self.ulp);
        }
        tolerance = self.atol.map_or(tolerance, |difference| tolerance.absolute(difference));
        Ok(self.rtol.map_or(tolerance, |fraction| tolerance.relative(fraction)))
    }
}

/// Has `read` make an array of this type and shape, and gives it with its warnings.
fn load(
    py: Python<'_>,
    dtype: Option<&str>,
    shape: Option<Vec<usize>>,
    read: impl FnOnce(&Wanted) -> Result<Loaded> + Send,
) -> PyResult<(Array, Findings)> {
    let loaded = py.detach(|| {
        guarded(|| {
            let mut wanted = Wanted::default();
            wanted.dtype = dtype.map(|name| parse("dtype", name)).transpose()?;
            wanted.shape = shape;
            read(&wanted)
        })
    })?;
    Ok((Array(loaded.array), findings(py, &loaded.warnings)?))
}

#[pymethods]
impl Array {
    #[new]
    fn new(dtype: &str, shape: Vec<usize>, elements: &Bound<'_, PyAny>) -> PyResult<Self> {
        let bytes = Bytes::readable(elements)?;
        let copy = || tilesim::Array::from_bytes(parse("dtype", dtype)?, &shape, &bytes);
        Ok(Self(elements.py().detach(|| guarded(copy))?))
    }

    #[staticmethod]
    fn from_json(
        py: Python<'_>,
        text: &str,
        dtype: Option<&str>,
        shape: Option<Vec<usize>>,
    ) -> PyResult<(Self, Findings)> {
        load(py, dtype, shape, |wanted| tilesim::Array::from_json(text, wanted))
    }

    fn convert(
        &self,
        py: Python<'_>,
        dtype: Option<&str>,
        shape: Option<Vec<usize>>,
    ) -> PyResult<(Self, Findings)> {
        load(py, dtype, shape, |wanted| self.0.convert(wanted))
    }

    #[getter]
    fn dtype(&self) -> String {
        self.0.dtype().to_string()
    }

    #[getter]
    fn shape(&self) -> Vec<usize> {
        self.0.shape().to_vec()
    }

    /// Fills `out` with the bytes from `start` on.
    fn copy_to(&self, out: &Bound<'_, PyAny>, start: usize) -> PyResult<()> {
        let mut bytes = BytesMut::new(out)?;
        let copy = || {
            let to = bytes.get();
            to.copy_from_slice(&self.0.bytes()[start..start + to.len()]);
            Ok(())
        };
        Ok(out.py().detach(|| guarded(copy))?)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        Ok(py.detach(|| guarded(|| self.0.save(path)))?)
    }

    /// What `tilesim diff` would print, if the two differ.
    fn difference(
        &self,
        py: Python<'_>,
        expected: &Self,
        settings: &str,
    ) -> PyResult<Option<String>> {
        let compare = || {
            let settings: Comparing = decode(settings)?;
            let (target, profile) =
                (settings.machine.target()?, parse("profile", &settings.profile)?);
            let got = MappedArray::linear("got", self.0.clone(), target, profile)?;
            let comparison = Comparison::new(&got, "expected", &expected.0, settings.tolerance()?)?;
            Ok((comparison.differing() > 0).then(|| comparison.to_string()))
        };
        Ok(py.detach(|| guarded(compare))?)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, Parts<'py>) {
        (py.get_type::<Self>(), (self.dtype(), self.shape(), PyBytes::new(py, self.0.bytes())))
    }
}
