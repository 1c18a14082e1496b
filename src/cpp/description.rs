//! What C++ files hold, for front ends that list vertices or make tensors for their fields.

use std::fmt;
use std::path::Path;

use tilesim_codelets::num::DType;

use super::compile::class::{Class, Direction, Member, Shape};
use super::compile::codelets::Codelets;
use super::compile::file::CodeletFile;
use super::compile::flags::Variant;
use crate::diag::Result;
use crate::target::Target;

/// A C++ class that is a vertex.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CppClass {
    /// Its qualified name, such as `ns::Add<half,4>`.
    pub name: String,
    /// What it derives from: `Vertex`, `MultiVertex` or `SupervisorVertex`.
    pub base: String,
    /// Whether the chip runs assembly in place of its `compute`.
    pub is_external: bool,
    /// Whether the files have that assembly, in a form that can run here.
    pub has_assembly: bool,
    /// Its fields, in the order of their declaration.
    pub fields: Vec<CppField>,
}

/// A data member of a [`CppClass`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CppField {
    /// Its name.
    pub name: String,
    /// Its type, unless that is one which Poplar does not allow in a vertex.
    pub field_type: Option<CppFieldType>,
}

/// The type of a [`CppField`]. It displays as C++, without layouts: `Input<Vector<float>>`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CppFieldType {
    /// Whether it is vertex state, or how it connects to a tensor.
    pub direction: Direction,
    /// The type of its elements.
    pub dtype: DType,
    /// Whether it is one element, or each of its rows is.
    pub is_single: bool,
    /// Whether it is a list whose items are connected separately.
    pub has_rows: bool,
    /// The alignment of its elements' start, in bytes.
    pub align: usize,
    spelling: String,
}

impl fmt::Display for CppFieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.spelling)
    }
}

fn describe(class: &Class) -> CppClass {
    let field_type = |shape: &Shape| CppFieldType {
        direction: shape.direction,
        dtype: shape.element.dtype(),
        is_single: shape.is_single,
        has_rows: shape.has_rows,
        align: shape.align,
        spelling: shape.to_string(),
    };
    let field = |member: &Member| CppField {
        name: member.name.clone(),
        field_type: member.shape.as_ref().map(field_type),
    };
    CppClass {
        name: class.name.clone(),
        base: format!("{:?}", class.base),
        is_external: class.is_external,
        has_assembly: class.assembly().is_some(),
        fields: class.members.iter().map(field).collect(),
    }
}

impl Codelets {
    /// Compiles files to see what they hold. Unlike [`compile`](Self::compile), it lets two files
    /// define a vertex of one name, and prepares nothing for a run.
    pub fn inspect(files: &[CodeletFile], target: Target) -> Result<Self> {
        Self::compile_for(files, target, None)
    }

    /// As [`compile`](Self::compile), for runs that will or will not be
    /// [checked](crate::Options::check). Knowing that saves compiling the files twice.
    pub fn compile_for_check(files: &[CodeletFile], target: Target, check: bool) -> Result<Self> {
        Self::compile_for(files, target, Some(Variant { check, ..Variant::default() }))
    }

    /// Every vertex class, file by file.
    pub fn describe_all(&self) -> Vec<CppClass> {
        self.classes().map(describe).collect()
    }

    /// The vertex class of this name.
    pub fn describe(&self, name: &str) -> Result<CppClass> {
        Ok(describe(self.class(self.find(name)?)))
    }

    /// Refuses the first thing in the compiled code that cannot run here.
    pub fn check_supported(&self) -> Result<()> {
        self.classes().try_for_each(Class::check_assembly)?;
        self.unsupported().map_or(Ok(()), Err)
    }

    /// The files that were compiled, and the headers that they include.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        self.sources_by_file().flat_map(|(_, sources)| sources)
    }

    /// The same for each file that was named.
    pub(crate) fn sources_by_file(&self) -> impl Iterator<Item = (&CodeletFile, Vec<&Path>)> {
        let in_cpp = self.files().map(|(file, built)| {
            let read = built.facts.files.iter().map(Path::new);
            // The relative names are those of our own headers.
            let headers = read.filter(|path| path.is_absolute());
            (file, std::iter::once(file.path.as_path()).chain(headers).collect())
        });
        in_cpp.chain(self.assembly_sources())
    }
}
