//! The unit that the engine runs: vertices of one type, each on a tile of its own.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use tilesim_codelets::num::DType;

use super::Wave;
use crate::diag::Place;
use crate::graph::{Group, Layout, Tensor};

/// What a vertex may do with a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
    InOut,
}

/// Where a field's elements are while the vertex runs on the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// The tensor's own memory, `address` bytes into the tile's share of the variable.
    InPlace { variable: usize, address: usize },
    /// An aligned copy, because the elements are elsewhere, scattered or not aligned as asked.
    Copy,
}

/// A field, and the elements it is connected to.
#[derive(Clone, Debug)]
pub struct Connection {
    pub name: Cow<'static, str>,
    pub role: Role,
    pub dtype: DType,
    pub layout: Layout,
    /// The alignment that the field asks for, in bytes.
    pub align: usize,
    /// Whether, as an input that lies inside one of its vertex's outputs, it sees their writes.
    pub may_alias: bool,
    pub site: Site,
    /// If it does: that output's slot, and the input's offset in it in bytes.
    pub alias: Option<(u32, usize)>,
}

impl Connection {
    pub fn new(role: Role, name: Cow<'static, str>, tensor: &Tensor) -> Self {
        let (dtype, layout) = (tensor.dtype(), tensor.layout.clone());
        Self {
            name,
            role,
            dtype,
            layout,
            align: dtype.size(),
            may_alias: true,
            site: Site::Copy,
            alias: None,
        }
    }

    pub fn is_written(&self) -> bool {
        self.role != Role::Input
    }

    pub fn bytes(&self) -> usize {
        self.layout.len() * self.dtype.size()
    }

    /// The chip address of the first element, as far as alignment can tell.
    pub fn address(&self) -> usize {
        match self.site {
            Site::InPlace { address, .. } => address,
            Site::Copy => 0,
        }
    }
}

/// One vertex of a launch.
#[derive(Clone, Debug)]
pub struct Placed {
    /// Its position in the launch's group.
    pub index: usize,
    pub tile: u32,
    /// The worker of a single-worker vertex.
    pub worker: Option<u32>,
    /// Its fields among those of the launch, in slot order.
    pub fields: Range<usize>,
}

impl Placed {
    pub fn first_worker(&self) -> u32 {
        self.worker.unwrap_or(0)
    }
}

/// Once planned, `vertices` are in ascending order of tile, and `fields` in the same order.
pub struct Launch {
    /// Unique in this process, so that a back end can cache what it derives from the launch.
    pub id: u64,
    /// Launches run in the order of their rounds.
    pub round: usize,
    pub group: Box<dyn Group>,
    pub vertices: Vec<Placed>,
    pub fields: Vec<Connection>,
    /// How the CPU paths reach the fields.
    pub waves: Vec<Wave>,
}

impl Launch {
    pub fn new(round: usize, group: Box<dyn Group>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, round, group, vertices: Vec::new(), fields: Vec::new(), waves: Vec::new() }
    }

    pub fn fields_of(&self, vertex: &Placed) -> &[Connection] {
        &self.fields[vertex.fields.clone()]
    }

    /// Where a finding about this vertex is, but for its step.
    pub fn place(&self, vertex: &Placed) -> Place {
        Place { vertex: Some(self.group.name(vertex)), tile: Some(vertex.tile), ..Place::default() }
    }

    pub fn sort_by_tile(&mut self) {
        if self.vertices.is_sorted_by_key(|vertex| vertex.tile) {
            return;
        }
        self.vertices.sort_by_key(|vertex| vertex.tile);
        let unsorted = std::mem::take(&mut self.fields);
        for vertex in &mut self.vertices {
            let start = self.fields.len();
            self.fields.extend_from_slice(&unsorted[vertex.fields.clone()]);
            vertex.fields = start..self.fields.len();
        }
    }
}
