//! The same vertices in C++ alone, against which their assembly is tested.

use super::codelets::Codelets;
use super::file::CodeletFile;
use crate::diag::{Result, refuse};

/// How to compile the C++ twins of some codelets: see [`Codelets::twins`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Twins {
    define: Vec<String>,
    no_ipu: bool,
}

impl Twins {
    /// Defines a macro for the twins alone, given as `NAME` or `NAME=VALUE`.
    pub fn define(mut self, definition: impl Into<String>) -> Self {
        self.define.push(definition.into());
        self
    }

    /// Leaves `__IPU__` undefined in every file, and not only where a twin needs that.
    pub fn no_ipu(self, no_ipu: bool) -> Self {
        Self { no_ipu, ..self }
    }
}

impl Codelets {
    /// The same vertices without their assembly, so that an external one runs its `compute`.
    ///
    /// A file that then still has inline assembly, or a vertex with no body, is compiled without
    /// `__IPU__` if that leaves it less of those. It is an error if nothing would run differently.
    pub fn twins(&self, twins: &Twins) -> Result<Self> {
        let files = (0..self.file_count()).map(|file| self.twin_file(file, twins));
        let files = files.collect::<Result<Vec<_>>>()?;
        let is_unchanged = self.files().zip(&files).all(|((old, _), new)| old == new);
        if is_unchanged && self.classes().all(|class| class.assembly().is_none()) {
            refuse!(
                "no vertex has both assembly and a C++ twin; list the `.S` files too, give inline \
                 assembly a branch under `#ifndef __IPU__`, or define the macro that chooses the twins"
            );
        }
        self.of_twin_files(files)
    }

    fn twin_file(&self, file: usize, twins: &Twins) -> Result<CodeletFile> {
        let defined = twins.define.iter().fold(self.file(file).clone(), CodeletFile::define);
        let portable = defined.clone().ipu(false);
        if twins.no_ipu {
            return Ok(portable);
        }
        let left = self.left_without_twin(file, &defined)?;
        let is_better =
            left > 0 && self.left_without_twin(file, &portable).is_ok_and(|then| then < left);
        Ok(if is_better { portable } else { defined })
    }

    /// How many of a file's vertices have no body in another build of it, and one more if that has
    /// inline assembly.
    fn left_without_twin(&self, file: usize, other: &CodeletFile) -> Result<usize> {
        let other = self.build(other)?.facts;
        let has_twin =
            |name: &str| other.classes.iter().any(|class| class.name == name && class.has_body);
        let classes =
            self.files().nth(file).into_iter().flat_map(|(_, built)| &built.facts.classes);
        let is_inline = other.has_assembly || other.refusals.iter().any(|(_, is_built)| *is_built);
        Ok(classes.filter(|class| !has_twin(&class.name)).count() + usize::from(is_inline))
    }
}
