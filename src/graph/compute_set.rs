//! Building a compute set: vertices, their tiles, and what their fields connect to.

use std::any::{Any, TypeId};
use std::borrow::Cow;
use std::collections::HashMap;

use tilesim_codelets::num::Element;
use tilesim_codelets::vertex::{Field, Handle, InOut, Input, Output, Vertex, WORKERS, Workers};

use super::{Group, Part, Role, Tensor};
use crate::diag::Error;
use crate::plan::{Connection, Launch, Placed};

/// Vertices that run in one step. Hand it to [`Graph::execute`](crate::Graph::execute), which
/// reports any mistake made while building it.
///
/// A tile's vertices run in the order they were added. No vertex may touch an element that another
/// writes.
#[derive(Default)]
pub struct ComputeSet {
    pub(crate) launches: Vec<Launch>,
    /// The launch for each round and type of vertex. Round `r` holds each tile's `r`-th vertex.
    launch_of: HashMap<(usize, TypeId), usize>,
    loads: HashMap<u32, TileLoad>,
    pub(crate) mistake: Option<Error>,
}

#[derive(Default)]
struct TileLoad {
    vertices: usize,
    single_worker_vertices: usize,
}

impl ComputeSet {
    /// A set with no vertices.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one vertex on `tile`. `build` connects its fields and returns it.
    pub fn add<V: Vertex>(
        &mut self,
        tile: u32,
        build: impl FnOnce(&mut Connector<'_>) -> V,
    ) -> &mut Self {
        self.add_cut(tile, None, build)
    }

    /// Adds a vertex on each tile that holds part of `on`. A field that is connected to a tensor of
    /// as many elements gets the same part of it; other tensors are passed whole.
    pub fn add_on<V: Vertex>(
        &mut self,
        on: &Tensor,
        mut build: impl FnMut(&mut Connector<'_>) -> V,
    ) -> &mut Self {
        for part in on.parts() {
            self.add_cut(part.tile, Some((&part, on.len())), &mut build);
        }
        self
    }

    fn add_cut<V: Vertex>(
        &mut self,
        tile: u32,
        cut: Option<(&Part, usize)>,
        build: impl FnOnce(&mut Connector<'_>) -> V,
    ) -> &mut Self {
        let mut connector = Connector { tile, cut, fields: Vec::new(), mistake: &mut self.mistake };
        let vertex = build(&mut connector);
        let fields = connector.fields;
        let group: &mut dyn Any =
            self.place(tile, vertex.workers(), fields, TypeId::of::<V>(), || {
                Box::new(Vec::<V>::new())
            });
        group.downcast_mut::<Vec<V>>().expect("launches are keyed by type").push(vertex);
        self
    }

    /// Records all but the vertex itself, which belongs at the end of the group that comes back.
    fn place(
        &mut self,
        tile: u32,
        workers: Workers,
        fields: Vec<Connection>,
        type_id: TypeId,
        new_group: fn() -> Box<dyn Group>,
    ) -> &mut dyn Group {
        let load = self.loads.entry(tile).or_default();
        let position = *self.launch_of.entry((load.vertices, type_id)).or_insert_with(|| {
            self.launches.push(Launch::new(load.vertices, new_group()));
            self.launches.len() - 1
        });
        let worker =
            (workers == Workers::One).then_some((load.single_worker_vertices % WORKERS) as u32);
        load.vertices += 1;
        load.single_worker_vertices += usize::from(worker.is_some());

        let launch = &mut self.launches[position];
        let slots = launch.fields.len()..launch.fields.len() + fields.len();
        launch.vertices.push(Placed { index: launch.vertices.len(), tile, worker, fields: slots });
        launch.fields.extend(fields);
        &mut *launch.group
    }
}

/// Connects the fields of one vertex to tensors. The names appear in findings.
pub struct Connector<'a> {
    tile: u32,
    cut: Option<(&'a Part, usize)>,
    fields: Vec<Connection>,
    mistake: &'a mut Option<Error>,
}

impl<'a> Connector<'a> {
    /// The tile that the vertex is on.
    pub fn tile(&self) -> u32 {
        self.tile
    }

    /// Connects a field that the vertex reads.
    pub fn input<T: Element>(&mut self, name: &'static str, tensor: &Tensor) -> Input<T> {
        Input::new(self.typed::<T>(Role::Input, name, tensor))
    }

    /// Connects a field that the vertex writes.
    pub fn output<T: Element>(&mut self, name: &'static str, tensor: &Tensor) -> Output<T> {
        Output::new(self.typed::<T>(Role::Output, name, tensor))
    }

    /// Connects a field that the vertex reads and writes.
    pub fn in_out<T: Element>(&mut self, name: &'static str, tensor: &Tensor) -> InOut<T> {
        InOut::new(self.typed::<T>(Role::InOut, name, tensor))
    }

    /// Asks that a field start on a multiple of `bytes`. If it does not, the vertex gets a copy.
    pub fn align(&mut self, field: impl Handle, bytes: usize) {
        match self.fields.get_mut(field.field().slot as usize) {
            Some(connection) if bytes.is_power_of_two() => {
                connection.align = bytes.max(connection.dtype.size())
            }
            _ => self.refuse(
                "align",
                format!("needs a field of this vertex and a power of two, not {bytes}"),
            ),
        }
    }

    fn typed<T: Element>(&mut self, role: Role, name: &'static str, tensor: &Tensor) -> Field {
        // Rust has no type of its own for `bool` and FP8 elements, so `u8` stands in.
        let stands_in =
            T::DTYPE == u8::DTYPE && tensor.dtype().size() == 1 && tensor.dtype() != i8::DTYPE;
        if tensor.dtype() != T::DTYPE && !stands_in {
            self.refuse(
                name,
                format!(
                    "the field is {}, but its tensor is {}; cast it first",
                    T::DTYPE,
                    tensor.dtype()
                ),
            );
        }
        self.connect(role, name, &self.cut(tensor))
    }

    /// A field of a built-in vertex, cut as the public methods do.
    pub(crate) fn built_in(&mut self, role: Role, name: &'static str, tensor: &Tensor) -> Field {
        self.built_in_whole(role, name, &self.cut(tensor))
    }

    /// A field of a built-in vertex. Its grains are aligned, so that workers never share a word,
    /// and as an input it holds what the tensor did before the vertex ran.
    pub(crate) fn built_in_whole(
        &mut self,
        role: Role,
        name: &'static str,
        tensor: &Tensor,
    ) -> Field {
        let field = self.connect(role, name, tensor);
        let connection = &mut self.fields[field.slot as usize];
        (connection.align, connection.may_alias) = (8, false);
        field
    }

    /// This vertex's part of a tensor.
    pub(crate) fn cut<'t>(&self, tensor: &'t Tensor) -> Cow<'t, Tensor> {
        self.part_of(tensor).map_or(Cow::Borrowed(tensor), |part| Cow::Owned(part.of(tensor)))
    }

    /// The elements of `tensor` that this vertex gets, unless it gets them all.
    pub(crate) fn part_of(&self, tensor: &Tensor) -> Option<&'a Part> {
        self.cut.filter(|(_, len)| *len == tensor.len()).map(|(part, _)| part)
    }

    /// Connects all of `tensor`, whatever its type.
    pub(crate) fn connect(
        &mut self,
        role: Role,
        name: impl Into<Cow<'static, str>>,
        tensor: &Tensor,
    ) -> Field {
        self.fields.push(Connection::new(role, name.into(), tensor));
        Field { slot: self.fields.len() as u32 - 1, dtype: tensor.dtype(), len: tensor.len() }
    }

    fn refuse(&mut self, name: &str, message: String) {
        self.mistake.get_or_insert(Error::invalid(message).at(name));
    }
}
