//! A C++ vertex class and its fields, as the compiler laid them out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tilesim_codelets::num::{DType, Fp8};

use crate::asm::Image;

/// The base class. The values are those of `Kind` in the headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Base {
    Vertex = 1,
    MultiVertex = 2,
    SupervisorVertex = 3,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Class {
    pub name: String,
    /// The number under which it registers with the runner.
    pub entry: u64,
    pub base: Base,
    /// Whether the chip runs assembly in place of its `compute`.
    pub is_external: bool,
    /// Whether its file defines `compute`, which that of an external class need not.
    pub has_body: bool,
    /// This depends on the other files, so it is no part of what the cache keeps.
    #[serde(skip)]
    pub implementation: Implementation,
    pub size: usize,
    pub members: Vec<Member>,
    /// Those of its file that its `compute` can reach.
    pub globals: Vec<Global>,
}

/// What runs for a class.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Implementation {
    #[default]
    Cpp,
    /// The C++ of an external class, which the user has asked for in place of its assembly.
    Twin,
    Assembly(Assembly),
    /// It has assembly that cannot run here, for this reason.
    Refused(String),
}

#[derive(Clone, Debug)]
pub struct Assembly {
    /// Shared by all the classes of one `Codelets`.
    pub image: Arc<Image>,
    pub entry: u32,
}

impl PartialEq for Assembly {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.image, &other.image) && self.entry == other.entry
    }
}

impl Eq for Assembly {}

/// A global or static variable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Global {
    pub symbol: String,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub offset: usize,
    /// What `alignas` asks for, or 1.
    pub align: usize,
    /// Of its declaration.
    pub line: u32,
    /// None for a type that Poplar refuses as a field.
    pub shape: Option<Shape>,
}

/// What a field of a C++ vertex does with its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Direction {
    /// It holds a value of the vertex's own, and connects to no tensor.
    State,
    /// It reads a tensor.
    Input,
    /// It writes a tensor.
    Output,
    /// It reads and writes a tensor.
    InOut,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub direction: Direction,
    pub element: Scalar,
    /// Whether it is one element, or each of its rows is.
    pub is_single: bool,
    /// Whether it is a list whose items are connected separately.
    pub has_rows: bool,
    pub align: usize,
    /// The most elements that its layout can count.
    pub longest: Option<usize>,
    /// How the chip holds it, or each of its rows.
    pub layout: Layout,
    /// For a list, how the chip holds the table of its rows, and that table's alignment.
    pub table: Option<(Layout, usize)>,
    /// Whether its elements must lie in interleaved memory.
    pub is_interleaved: bool,
}

/// What stands for a field in a vertex's state on the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// The element itself.
    Value,
    OnePtr,
    Span,
    ShortSpan,
    Scaled128,
    /// A `VectorList`.
    Deltas,
    /// One of those that only Mk1 has.
    Mk1,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scalar {
    /// The C++ name.
    pub name: String,
    /// The name of the tensor type.
    pub dtype: String,
}

impl Class {
    /// What runs in place of `compute`, if anything does.
    pub(crate) fn assembly(&self) -> Option<&Assembly> {
        if let Implementation::Assembly(assembly) = &self.implementation {
            Some(assembly)
        } else {
            None
        }
    }
}

impl Member {
    /// Of its elements.
    pub fn dtype(&self) -> Option<DType> {
        self.shape.as_ref().map(|shape| shape.element.dtype())
    }
}

impl Scalar {
    pub fn dtype(&self) -> DType {
        self.dtype.parse().unwrap_or(DType::F8 { format: Fp8::F143, scale: 0 })
    }

    /// Whether a tensor of this type can be connected. Plain `char` also stands for raw bytes.
    pub fn takes(&self, dtype: DType) -> bool {
        let both_fp8 = matches!((self.dtype(), dtype), (DType::F8 { .. }, DType::F8 { .. }));
        self.dtype() == dtype || both_fp8 || self.name == "char" && dtype == DType::U8
    }
}

impl Shape {
    /// The bytes in an item of a list.
    pub fn item_size(&self) -> usize {
        if self.has_rows {
            size_of::<crate::cpp::runner::protocol::Pointer>()
        } else {
            self.element.dtype().size()
        }
    }
}

/// Writes the type much as the user did, without the layouts.
impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let wrappers = [
            self.has_rows.then(|| "Vector".to_owned()),
            (self.direction != Direction::State).then(|| format!("{:?}", self.direction)),
            (!self.is_single).then(|| "Vector".to_owned()),
        ];
        let wrap = |inner, outer| format!("{outer}<{inner}>");
        f.write_str(&wrappers.into_iter().flatten().rev().fold(self.element.name.clone(), wrap))
    }
}
