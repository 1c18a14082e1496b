//! Building a compute set: its vertices, sorted into groups by their tiles and types.

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;

use tilesim_codelets::vertex::{Vertex, WORKERS, Workers};

use super::code::{Instance, Placed, VertexCode};
use super::connector::{Connector, Domain, FieldTable};
use super::group::Group;
use super::tensor::Tensor;
use crate::cpp::Base;
use crate::diag::{Error, Result};

/// Vertices that run in one step. Hand it to [`Graph::execute`](crate::Graph::execute), which
/// reports any mistake made while building it.
///
/// A tile's vertices run in the order they were added. No vertex may touch an element that another
/// writes.
#[derive(Default)]
pub struct ComputeSet {
    drafts: Vec<Draft>,
    /// The draft for each round and type of vertex. Round `r` holds each tile's `r`-th vertex.
    draft_of: foldhash::HashMap<(usize, TypeId), usize>,
    counts: foldhash::HashMap<u32, TileCounts>,
    mistake: Option<Error>,
    equality: Option<Equality>,
}

/// Whether two groups have equal values of one built-in type.
type Equality = fn(&VertexCode, &VertexCode) -> bool;

#[derive(Default)]
struct TileCounts {
    vertices: usize,
    single_worker_vertices: usize,
}

/// A group that is still gaining vertices.
struct Draft {
    round: usize,
    code: VertexCode,
    vertices: Vec<Placed>,
    table: FieldTable,
}

/// What a group keeps for each vertex.
pub(crate) trait Value: Sized + 'static {
    fn empty() -> VertexCode;
    fn list(code: &mut VertexCode) -> Option<&mut Vec<Self>>;
    fn takes_one_worker(&self) -> bool;
}

impl<V: Vertex> Value for V {
    fn empty() -> VertexCode {
        VertexCode::Rust(Box::new(Vec::<V>::new()))
    }

    fn list(code: &mut VertexCode) -> Option<&mut Vec<Self>> {
        let VertexCode::Rust(vertices) = code else { return None };
        (&mut **vertices as &mut dyn Any).downcast_mut()
    }

    fn takes_one_worker(&self) -> bool {
        self.workers() == Workers::One
    }
}

impl Value for Instance {
    fn empty() -> VertexCode {
        VertexCode::Cpp(Vec::new())
    }

    fn list(code: &mut VertexCode) -> Option<&mut Vec<Self>> {
        let VertexCode::Cpp(instances) = code else { return None };
        Some(instances)
    }

    /// A supervisor, like a `MultiVertex`, has the tile to itself.
    fn takes_one_worker(&self) -> bool {
        self.class().base == Base::Vertex
    }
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
        self.place(tile, None, build);
        self
    }

    /// Adds a vertex on each tile that holds part of `on`. A field that is connected to a tensor of
    /// as many elements gets the same part of it; other tensors are passed whole.
    /// [`Tensor::uncut`] and [`Tensor::with_halo`] choose otherwise.
    pub fn add_on<V: Vertex>(
        &mut self,
        on: &Tensor,
        build: impl FnMut(&mut Connector<'_>) -> V,
    ) -> &mut Self {
        self.place_on(on, build);
        self
    }

    pub(super) fn place_on<V: Value>(
        &mut self,
        on: &Tensor,
        mut build: impl FnMut(&mut Connector<'_>) -> V,
    ) {
        match on.shares() {
            Ok(shares) => {
                for share in shares.iter() {
                    self.place(
                        share.tile,
                        Some(Domain { on, elements: &share.elements }),
                        &mut build,
                    );
                }
            }
            Err(error) => {
                self.mistake.get_or_insert(error.at("on"));
            }
        }
    }

    pub(super) fn place<V: Value>(
        &mut self,
        tile: u32,
        domain: Option<Domain<'_>>,
        build: impl FnOnce(&mut Connector<'_>) -> V,
    ) {
        let counts = self.counts.entry(tile).or_default();
        let round = counts.vertices;
        let position = *self.draft_of.entry((round, TypeId::of::<V>())).or_insert_with(|| {
            let table = FieldTable::default();
            self.drafts.push(Draft { round, code: V::empty(), vertices: Vec::new(), table });
            self.drafts.len() - 1
        });
        let Draft { code, vertices, table, .. } = &mut self.drafts[position];
        let first = table.fields.len();
        let value =
            build(&mut Connector { tile, domain, table, first, mistake: &mut self.mistake });

        let turn = (counts.single_worker_vertices % WORKERS) as u32;
        let worker = value.takes_one_worker().then_some(turn);
        counts.vertices += 1;
        counts.single_worker_vertices += usize::from(worker.is_some());
        let values = V::list(code).expect("drafts are keyed by type");
        let fields = first as u32..table.fields.len() as u32;
        vertices.push(Placed { tile, worker, value: values.len() as u32, fields });
        values.push(value);
    }

    /// Says that all the vertices are of a built-in type, whose equal values do the same.
    pub(crate) fn of_built_in<V: Vertex + PartialEq>(mut self) -> Self {
        fn values<V: Vertex>(code: &VertexCode) -> Option<&Vec<V>> {
            let VertexCode::Rust(vertices) = code else { return None };
            (&**vertices as &dyn Any).downcast_ref()
        }
        self.merge_equal::<V>();
        self.equality = Some(|a, b| values::<V>(a).is_some() && values::<V>(a) == values(b));
        self
    }

    pub(crate) fn equality(&self) -> Option<Equality> {
        self.equality
    }

    /// Lets equal vertices of type `V` share one value. Tiles mostly do the same work in a few
    /// sizes, so only the last few distinct values are compared.
    pub(crate) fn merge_equal<V: Value + PartialEq>(&mut self) {
        const COMPARED: usize = 8;
        for Draft { code, vertices, .. } in &mut self.drafts {
            let Some(values) = V::list(code) else { continue };
            let (mut distinct, mut moved_to) = (Vec::new(), Vec::new());
            for value in values.drain(..) {
                let mut recent = (0..distinct.len()).rev().take(COMPARED);
                let position = recent.find(|&at| distinct[at] == value).unwrap_or(distinct.len());
                if position == distinct.len() {
                    distinct.push(value);
                }
                moved_to.push(position as u32);
            }
            vertices.iter_mut().for_each(|vertex| vertex.value = moved_to[vertex.value as usize]);
            distinct.shrink_to_fit();
            *values = distinct;
        }
    }

    /// The groups in the order they run. `first_worker` takes each tile's first single-worker
    /// vertex, and the others follow in turn.
    pub(crate) fn finish(mut self, first_worker: u32) -> Result<Vec<Group>> {
        if let Some(mistake) = self.mistake {
            return Err(mistake);
        }
        self.merge_equal::<Instance>();
        self.drafts.sort_by_key(|draft| draft.round);
        Ok(self.drafts.into_iter().map(|draft| draft.finish(first_worker)).collect())
    }
}

impl Draft {
    fn finish(self, first_worker: u32) -> Group {
        let Self { code, mut vertices, table, .. } = self;
        vertices.sort_by_key(|vertex| vertex.tile);
        vertices.shrink_to_fit();
        let mut fields = Vec::with_capacity(table.fields.len());
        for vertex in &mut vertices {
            let first = fields.len() as u32;
            fields.extend_from_slice(&table.fields[vertex.fields()]);
            vertex.fields = first..fields.len() as u32;
            vertex.worker = vertex.worker.map(|turn| (first_worker + turn) % WORKERS as u32);
        }
        Group {
            code,
            vertices: Arc::new(vertices),
            fields: Arc::new(fields),
            kinds: table.kinds.into_iter().collect(),
            views: table.views,
        }
    }
}

impl fmt::Debug for ComputeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let vertices: usize = self.drafts.iter().map(|draft| draft.vertices.len()).sum();
        f.debug_struct("ComputeSet").field("vertices", &vertices).finish_non_exhaustive()
    }
}
