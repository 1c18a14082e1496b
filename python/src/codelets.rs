//! Compiled C++ files.

use std::path::PathBuf;

use pyo3::prelude::*;
use tilesim::{CodeletFile, CppDirection, Result, Target, sdk};

use crate::errors::guarded;
use crate::settings::parse;
use crate::threads;

#[pyclass(frozen, module = "_tilesim.native")]
pub struct Codelets(pub tilesim::Codelets);

/// A field's name, its type in C++, its direction, the type of its elements, whether it is one
/// element, and whether it has rows.
type Field = (String, String, &'static str, String, bool, bool);

fn compile(files: &[CodeletFile], chip: &str, check: bool) -> Result<Codelets> {
    let target = Target::new(parse("target", chip)?);
    tilesim::Codelets::compile_for_check(files, target, check).map(Codelets)
}

#[pymethods]
impl Codelets {
    #[new]
    fn new(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        include: Vec<PathBuf>,
        define: Vec<String>,
        ipu: bool,
        chip: &str,
        check: bool,
    ) -> PyResult<Self> {
        let file = |path| {
            let file = include.iter().fold(CodeletFile::new(path).ipu(ipu), CodeletFile::include);
            define.iter().fold(file, CodeletFile::define)
        };
        let files: Vec<_> = paths.into_iter().map(file).collect();
        threads::run(py, None, || compile(&files, chip, check))
    }

    /// Compiles together what `pack` gave for several codelets, each with its `ipu`.
    #[staticmethod]
    fn unpack(
        py: Python<'_>,
        packs: Vec<(Vec<u8>, bool)>,
        chip: &str,
        check: bool,
    ) -> PyResult<Self> {
        threads::run(py, None, || {
            let mut files = Vec::new();
            for (pack, ipu) in packs {
                files.extend(sdk::unpack(&pack)?.into_iter().map(|file| file.ipu(ipu)));
            }
            compile(&files, chip, check)
        })
    }

    fn pack(&self) -> PyResult<Vec<u8>> {
        Ok(guarded(|| sdk::pack(&self.0))?)
    }

    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }

    /// Refuses a name that no vertex has.
    fn find(&self, name: &str) -> PyResult<()> {
        Ok(guarded(|| self.0.describe(name).map(drop))?)
    }

    /// The vertex's own spelling of its name, what it derives from, and its fields.
    fn describe(&self, name: &str) -> PyResult<(String, String, Vec<Field>)> {
        // Starting a vertex refuses a field of a type that Poplar does not allow.
        let class = guarded(|| self.0.vertex(name).and_then(|_| self.0.describe(name)))?;
        let mut fields = Vec::new();
        for field in class.fields {
            let Some(kind) = field.field_type else { continue };
            let direction = match kind.direction {
                CppDirection::Input => "input",
                CppDirection::Output => "output",
                CppDirection::InOut => "inout",
                _ => "state",
            };
            let (spelling, dtype) = (kind.to_string(), kind.dtype.to_string());
            fields.push((field.name, spelling, direction, dtype, kind.is_single, kind.has_rows));
        }
        Ok((class.name, class.base, fields))
    }
}
