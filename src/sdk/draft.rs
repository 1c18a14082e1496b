//! A `poplar::Graph` that is still open to change. Its variables are a library graph's; the rest is
//! what Poplar lets a program decide late: vertices, their tiles and fields, handles and streams.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use indexmap::IndexSet;

use super::codelets::{Source, runnable};
use super::exception::{OrThrow, Thrown, throw};
use super::gp::Unit;
use super::program::{Program, Stream};
use super::settings;
use super::values::{converted, filled};
use crate::builder::Graph;
use crate::cpp::{CodeletFile, Codelets, Direction, Variant};
use crate::diag::{Diagnostic, Error};
use crate::graph::{CppVertex, Mapping, Role, Tensor};
use crate::tensor::Array;

pub struct Draft {
    /// It has variables, mappings and initial values, and never a step.
    pub graph: Graph,
    /// The codelets, as a stored executable holds them.
    pub units: Vec<Unit>,
    files: Vec<CodeletFile>,
    codelets: Option<Codelets>,
    /// The names of vertex classes and of fields, which vertices refer to by position.
    pub names: IndexSet<String>,
    /// A vertex with no connections for each class in use, by the position of its name.
    blanks: foldhash::HashMap<usize, CppVertex>,
    pub sets: Vec<Set>,
    pub vertices: Vec<Vertex>,
    /// By name, and whether the host writes it.
    pub handles: BTreeMap<(String, bool), Tensor>,
    pub streams: BTreeMap<String, Rc<Stream>>,
    pub host_functions: BTreeSet<String>,
}

pub struct Set {
    pub label: String,
    pub vertices: Vec<usize>,
    /// Those of the library functions that were told to put their vertices here.
    pub programs: Vec<Rc<Program>>,
}

impl Set {
    pub fn new(label: String) -> Self {
        Self { label, vertices: Vec::new(), programs: Vec::new() }
    }
}

pub struct Vertex {
    pub class: usize,
    pub tile: Option<u32>,
    /// The user's estimate.
    pub cycles: Option<u64>,
    pub fields: Vec<(usize, Field)>,
}

pub enum Field {
    Tensor(Tensor),
    /// An item that is not connected yet is `None`.
    Rows(Vec<Option<Field>>),
    /// State, or what a constant on the vertex's tile will hold.
    Values(Array),
}

impl Draft {
    pub fn new(graph: Graph) -> Self {
        Self {
            graph,
            units: Vec::new(),
            files: Vec::new(),
            codelets: None,
            names: IndexSet::new(),
            blanks: Default::default(),
            sets: Vec::new(),
            vertices: Vec::new(),
            handles: BTreeMap::new(),
            streams: BTreeMap::new(),
            host_functions: BTreeSet::new(),
        }
    }

    /// All files so far are compiled as one whole, since they may call each other.
    pub fn add_codelets(&mut self, added: Vec<Source>) -> Thrown<Vec<Diagnostic>> {
        let run = Some(Variant { check: settings::options()?.check, ..Variant::default() });
        let (target, mut files) = (self.graph.target(), self.files.clone());
        let (mut units, mut warnings) = (Vec::new(), Vec::new());
        for (file, unit) in added {
            let built = runnable(file, target, run)?;
            units.push(unit.map_or_else(|| Unit::of_files(&built.file, &built.sources), Ok)?);
            files.push(built.file);
            warnings.extend(built.warning);
        }
        let codelets = Codelets::compile_for(&files, target, run).or_throw("link_error")?;
        for class in self.vertices.iter().map(|vertex| vertex.class).collect::<BTreeSet<_>>() {
            self.blanks.insert(class, codelets.vertex(&self.names[class])?);
        }
        self.units.extend(units);
        (self.files, self.codelets) = (files, Some(codelets));
        Ok(warnings)
    }

    pub fn has_codelet(&self, name: &str) -> bool {
        self.codelets.as_ref().is_some_and(|codelets| codelets.find(name).is_ok())
    }

    pub fn blank(&self, vertex: &Vertex) -> &CppVertex {
        &self.blanks[&vertex.class]
    }

    pub fn name(&mut self, name: &str) -> usize {
        self.names.get_index_of(name).unwrap_or_else(|| self.names.insert_full(name.to_owned()).0)
    }

    pub fn set_initial(&mut self, tensor: &Tensor, values: &Array) -> Thrown<()> {
        self.graph.check_access(&tensor.layout, Role::Input)?;
        self.graph.set_initial(tensor, filled(values, tensor.dtype(), tensor.len())?);
        Ok(())
    }

    pub fn map(&mut self, tensor: &Tensor, mapping: &Mapping) -> Thrown<()> {
        self.graph.map(tensor, mapping).or_throw("invalid_tile_mapping")
    }

    pub fn add_handle(&mut self, name: &str, tensor: &Tensor, is_written: bool) -> Thrown<()> {
        let role = if is_written { Role::Output } else { Role::Input };
        self.graph.check_access(&tensor.layout, role)?;
        if self.handles.contains_key(&(name.to_owned(), is_written)) {
            throw!(
                "poplar_error",
                "there is such a handle named `{name}` already; choose another name"
            );
        }
        self.handles.insert((name.to_owned(), is_written), tensor.clone());
        Ok(())
    }

    pub fn add_stream(&mut self, stream: Stream) -> Thrown<Rc<Stream>> {
        if self.streams.contains_key(&stream.name) {
            throw!("stream_connection_error", "there is a stream named `{}` already", stream.name);
        }
        Ok(self.streams.entry(stream.name.clone()).or_insert(Rc::new(stream)).clone())
    }

    pub fn add_host_function(&mut self, name: &str) -> Thrown<()> {
        if !self.host_functions.insert(name.to_owned()) {
            throw!("stream_connection_error", "there is a host function named `{name}` already");
        }
        Ok(())
    }

    pub fn set(&mut self, set: usize) -> Thrown<&mut Set> {
        match self.sets.get_mut(set) {
            Some(set) => Ok(set),
            None => throw!("poplar_error", "the compute set is empty, or belongs to another graph"),
        }
    }

    pub fn add_vertex(&mut self, set: usize, name: &str) -> Thrown<()> {
        let class = self.name(name);
        if !self.blanks.contains_key(&class) {
            let is_poplibs = ["popops::", "poplin::", "poprand::", "popnn::"]
                .iter()
                .any(|start| name.starts_with(start));
            if is_poplibs && !self.has_codelet(name) {
                throw!(
                    "unknown_vertex_type",
                    "tilesim lacks poplibs' own vertices, such as `{name}`"
                );
            }
            let Some(codelets) = &self.codelets else {
                throw!(
                    "unknown_vertex_type",
                    "there is no vertex `{name}`; call `addCodelets` first"
                );
            };
            self.blanks.insert(class, codelets.vertex(name).or_throw("unknown_vertex_type")?);
        }
        let position = self.vertices.len();
        self.set(set)?.vertices.push(position);
        self.vertices.push(Vertex { class, tile: None, cycles: None, fields: Vec::new() });
        Ok(())
    }

    pub fn vertex(&mut self, vertex: usize) -> Thrown<&mut Vertex> {
        match self.vertices.get_mut(vertex) {
            Some(vertex) => Ok(vertex),
            None => throw!("poplar_error", "the vertex is empty, or belongs to another graph"),
        }
    }

    /// The items that a field has been given so far.
    pub fn field_size(&mut self, vertex: usize, name: &str) -> Thrown<usize> {
        let class = self.vertex(vertex)?.class;
        let (_, shape) = self.blanks[&class].field(name).or_throw("unknown_field")?;
        let mut fields = self.vertices[vertex].fields.iter();
        Ok(match fields.find(|(field, _)| self.names[*field] == name).map(|(_, value)| value) {
            Some(Field::Tensor(tensor)) if shape.has_rows && tensor.shape().len() > 1 => {
                tensor.shape()[0]
            }
            Some(Field::Tensor(tensor)) => tensor.len(),
            Some(Field::Rows(rows)) => rows.len(),
            Some(Field::Values(values)) => values.len(),
            None => 0,
        })
    }

    /// Connects a field or one `row` of it, or sets its state. The last call wins.
    pub fn set_field(
        &mut self,
        vertex: usize,
        name: &str,
        row: Option<usize>,
        value: Field,
    ) -> Thrown<()> {
        let class = self.vertex(vertex)?.class;
        let blank = &self.blanks[&class];
        let (_, shape) = blank.field(name).or_throw("unknown_field")?;
        let (dtype, is_state) = (shape.element.dtype(), shape.direction == Direction::State);
        let in_class = |error: Error| error.at(&self.names[class]);
        let value = match value {
            Field::Values(values) => Field::Values(converted(&values, dtype)?),
            // `setFieldSize` on a vector of state.
            Field::Rows(rows) if is_state && rows.iter().all(Option::is_none) => {
                Field::Values(filled(&Array::new(&[1], &[0])?, dtype, rows.len())?)
            }
            value => {
                for tensor in value.tensors() {
                    self.graph.check_access(&tensor.layout, Role::Input)?;
                    if is_state || !shape.element.takes(tensor.dtype()) {
                        blank
                            .clone()
                            .connect(name, tensor)
                            .map_err(in_class)
                            .or_throw("type_error")?;
                    }
                }
                value
            }
        };
        let field = self.name(name);
        let fields = &mut self.vertices[vertex].fields;
        let known = fields.iter_mut().find(|(known, _)| *known == field).map(|(_, known)| known);
        match (row, known, value) {
            (None, Some(known), value) => *known = value,
            (None, None, value) => fields.push((field, value)),
            (Some(row), Some(Field::Rows(rows)), value) if row < rows.len() => {
                rows[row] = Some(value)
            }
            (Some(row), Some(Field::Values(all)), Field::Values(one))
                if row < all.len() && one.len() == 1 =>
            {
                let mut bytes = all.bytes().to_vec();
                bytes[row * dtype.size()..][..dtype.size()].copy_from_slice(one.bytes());
                *all = Array::from_bytes(dtype, all.shape(), &bytes)?;
            }
            (Some(row), ..) => {
                throw!(
                    "index_error",
                    "field `{name}` of `{}` has no item {row}; size it with `setFieldSize`",
                    self.names[class]
                )
            }
        }
        Ok(())
    }
}

impl Field {
    fn tensors(&self) -> Vec<&Tensor> {
        match self {
            Self::Tensor(tensor) => vec![tensor],
            Self::Rows(rows) => rows.iter().flatten().flat_map(Self::tensors).collect(),
            Self::Values(_) => Vec::new(),
        }
    }
}
