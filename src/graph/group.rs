//! A compute set's vertices as tables. What they have in common is stored once, so that a field
//! takes 16 bytes, and steps over the same slices of any tensors share their tables.

use std::ops::Range;
use std::sync::Arc;

use tilesim_codelets::num::DType;

use super::code::{Placed, VertexCode};
use super::layout::Layout;
use super::slab::{Dimension, Slab};
use super::variable::{Use, Uses, Variable};
use crate::diag::Place;

/// What a vertex may do with a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Input,
    Output,
    InOut,
}

/// All that there is to say of a field, but where its elements start and how many they are.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FieldKind {
    pub name: Arc<str>,
    /// For a row of a list, the slot of the list's first row.
    pub first_row: Option<u32>,
    pub role: Role,
    pub dtype: DType,
    /// The alignment that the field asks for, in bytes.
    pub align: usize,
    /// Whether, as an input that lies inside one of its vertex's outputs, it sees their writes.
    pub may_alias: bool,
    pub pattern: Pattern,
}

/// What the `start` of a [`FieldEntry`] means.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// The first of consecutive elements.
    Range(Arc<Variable>),
    /// The first element of a slab.
    Slab(Arc<Variable>, [Dimension; 3]),
    /// A position in the group's `views`.
    View,
}

impl FieldKind {
    pub fn is_written(&self) -> bool {
        self.role != Role::Input
    }
}

/// One field of one vertex.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FieldEntry {
    /// A position in the group's `kinds`.
    pub kind: u32,
    /// No tile holds a field whose length does not fit, so it may saturate.
    pub len: u32,
    pub start: usize,
}

/// Vertices of one Rust type, or of C++, each on a tile of its own.
pub struct Group {
    pub code: VertexCode,
    /// In ascending order of tile.
    pub vertices: Arc<Vec<Placed>>,
    /// In the order of the vertices.
    pub fields: Arc<Vec<FieldEntry>>,
    pub kinds: Vec<FieldKind>,
    /// The elements of the fields that are not one slab.
    pub views: Vec<Layout>,
}

impl Group {
    pub fn kind(&self, field: usize) -> &FieldKind {
        &self.kinds[self.fields[field].kind as usize]
    }

    pub fn len(&self, field: usize) -> usize {
        self.fields[field].len as usize
    }

    pub fn bytes(&self, field: usize) -> usize {
        self.len(field) * self.kind(field).dtype.size()
    }

    /// The variable and elements of a field, if they are consecutive.
    pub fn range(&self, field: usize) -> Option<(&Arc<Variable>, Range<usize>)> {
        let Pattern::Range(variable) = &self.kind(field).pattern else { return None };
        let start = self.fields[field].start;
        Some((variable, start..start + self.len(field)))
    }

    /// Whether two groups whose tables are interned plainly have the same tiles and fields.
    pub fn has_fields_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.vertices, &other.vertices)
            && Arc::ptr_eq(&self.fields, &other.fields)
            && self.kinds == other.kinds
            && self.views.is_empty()
    }

    /// Whether two fields are plainly the same elements.
    pub fn is_same_slab(&self, a: usize, b: usize) -> bool {
        let elements =
            |field: usize| (&self.kind(field).pattern, self.fields[field].start, self.len(field));
        elements(a) == elements(b)
    }

    /// The variable of a field's first element.
    pub fn first_variable(&self, field: usize) -> Option<&Arc<Variable>> {
        match &self.kind(field).pattern {
            Pattern::Range(variable) | Pattern::Slab(variable, _) => Some(variable),
            Pattern::View => self.views[self.fields[field].start].variable_at(0),
        }
    }

    /// The variables that the fields name.
    pub fn uses(&self) -> Vec<Use> {
        let mut uses = Uses::default();
        for field in 0..self.fields.len() {
            self.slabs(field, |variable, _| uses.add(variable, self.kind(field).is_written()));
        }
        uses.finish()
    }

    /// Visits a field's elements in order.
    pub fn slabs<'a>(&'a self, field: usize, mut visit: impl FnMut(&'a Arc<Variable>, Slab)) {
        let start = self.fields[field].start;
        match &self.kind(field).pattern {
            Pattern::Range(variable) => {
                visit(variable, Slab::from_range(start..start + self.len(field)));
            }
            Pattern::Slab(variable, dimensions) => {
                visit(variable, Slab { start, dimensions: *dimensions });
            }
            Pattern::View => self.views[start].slabs(visit),
        }
    }

    pub fn layout(&self, field: usize) -> Layout {
        let start = self.fields[field].start;
        match &self.kind(field).pattern {
            Pattern::Range(variable) => {
                Layout::Span { variable: variable.clone(), start, len: self.len(field) }
            }
            Pattern::Slab(variable, dimensions) => {
                Layout::whole(variable.clone()).strided(start, *dimensions)
            }
            Pattern::View => self.views[start].clone(),
        }
    }

    /// The name of one of a vertex's fields, with its index if it is a row of a list.
    pub fn field_name(&self, vertex: &Placed, field: usize) -> Arc<str> {
        let FieldKind { name, first_row, .. } = self.kind(field);
        match first_row {
            Some(first) => format!("{name}[{}]", field as u32 - vertex.fields.start - first).into(),
            None => name.clone(),
        }
    }

    /// Where a finding about this vertex is, but for its step.
    pub fn place(&self, vertex: &Placed) -> Place {
        Place { vertex: Some(self.code.name(vertex)), tile: Some(vertex.tile), ..Place::default() }
    }
}
