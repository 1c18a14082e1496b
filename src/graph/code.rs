//! What the vertices of a group run: values of one Rust type, or C++ classes.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use tilesim_codelets::num::FloatMode;
use tilesim_codelets::rng::Generator;
use tilesim_codelets::simd::SimdLevel;
use tilesim_codelets::vertex::{
    Fault, Kernel, Memory, Outcome, Tile, Vertex, WORKERS, run_workers,
};

use crate::cpp::{Class, Codelets};

/// One vertex of a group.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placed {
    pub tile: u32,
    /// The worker of a single-worker vertex.
    pub worker: Option<u32>,
    /// The position of its value in the group's [`VertexCode`]. Equal vertices may share one.
    pub value: u32,
    /// Its fields among those of the group, in slot order.
    pub fields: Range<u32>,
}

impl Placed {
    pub fn first_worker(&self) -> u32 {
        self.worker.unwrap_or(0)
    }

    pub fn fields(&self) -> Range<usize> {
        self.fields.start as usize..self.fields.end as usize
    }
}

pub enum VertexCode {
    Rust(Box<dyn RustVertices>),
    Cpp(Vec<Instance>),
    /// Only the instructions of each value, for a group that stands in for others and never runs.
    Estimates(Vec<Option<u64>>),
}

impl VertexCode {
    pub fn is_cpp(&self) -> bool {
        matches!(self, Self::Cpp(_))
    }

    pub fn name(&self, vertex: &Placed) -> String {
        match self {
            Self::Rust(vertices) => vertices.name(vertex),
            Self::Cpp(instances) => instances[vertex.value as usize].class().name.clone(),
            Self::Estimates(_) => String::new(),
        }
    }

    /// The same vertices, as far as memory and cost can tell.
    pub fn estimates(&self, vertices: &[Placed]) -> Self {
        let mut instructions = vec![None; vertices.len()];
        vertices
            .iter()
            .for_each(|vertex| instructions[vertex.value as usize] = self.instructions(vertex));
        Self::Estimates(instructions)
    }

    /// The vertex's own estimate of the instructions that its busiest worker issues.
    pub fn instructions(&self, vertex: &Placed) -> Option<u64> {
        match self {
            Self::Rust(vertices) => vertices.instructions(vertex),
            Self::Cpp(instances) => instances[vertex.value as usize].instructions,
            Self::Estimates(instructions) => instructions[vertex.value as usize],
        }
    }
}

/// A C++ class, and what its object starts with.
#[derive(Clone)]
pub struct Instance {
    pub codelets: Codelets,
    /// Its file, and its position there.
    pub class: (usize, usize),
    /// For each member, the slots of its connections, and its starting bytes if it is state.
    pub slots: Vec<Range<usize>>,
    pub values: Arc<Vec<Option<Vec<u8>>>>,
    /// The user's estimate of the instructions that a worker issues.
    pub instructions: Option<u64>,
}

impl Instance {
    pub fn class(&self) -> &Class {
        self.codelets.class(self.class)
    }
}

impl PartialEq for Instance {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.class(), other.class())
            && (&self.slots, &self.values) == (&other.slots, &other.values)
            && self.instructions == other.instructions
    }
}

/// A `Vec` of vertices, with their type hidden from the engine.
pub trait RustVertices: Any + Send + Sync {
    fn name(&self, vertex: &Placed) -> String;

    fn instructions(&self, vertex: &Placed) -> Option<u64>;

    fn kernel(&self, vertex: &Placed, mode: FloatMode) -> Result<Kernel, &'static str>;

    /// Runs the readable code of one vertex. A fault comes back with its worker.
    fn compute(
        &self,
        vertex: &Placed,
        mode: FloatMode,
        generators: &mut [Generator; WORKERS],
        memory: &mut dyn Memory,
    ) -> Result<(), (u32, Fault)>;

    /// Runs the SIMD form of several vertices, or says why not and hands their tiles back.
    fn batch<'a>(
        &self,
        vertices: &[Placed],
        tiles: Vec<Tile<'a>>,
        level: SimdLevel,
    ) -> Result<(), (&'static str, Vec<Tile<'a>>)>;
}

impl<V: Vertex> RustVertices for Vec<V> {
    fn name(&self, vertex: &Placed) -> String {
        self[vertex.value as usize].name()
    }

    fn instructions(&self, vertex: &Placed) -> Option<u64> {
        self[vertex.value as usize].instructions()
    }

    fn kernel(&self, vertex: &Placed, mode: FloatMode) -> Result<Kernel, &'static str> {
        self[vertex.value as usize].kernel(mode)
    }

    fn compute(
        &self,
        vertex: &Placed,
        mode: FloatMode,
        generators: &mut [Generator; WORKERS],
        memory: &mut dyn Memory,
    ) -> Result<(), (u32, Fault)> {
        let value = &self[vertex.value as usize];
        run_workers(value, (vertex.tile, vertex.first_worker()), mode, generators, memory)
    }

    fn batch<'a>(
        &self,
        vertices: &[Placed],
        tiles: Vec<Tile<'a>>,
        level: SimdLevel,
    ) -> Result<(), (&'static str, Vec<Tile<'a>>)> {
        let mut group: Vec<_> =
            vertices.iter().map(|vertex| &self[vertex.value as usize]).zip(tiles).collect();
        match V::batch(&mut group, level) {
            Outcome::Declined(reason) => {
                Err((reason, group.into_iter().map(|(_, tile)| tile).collect()))
            }
            _ => Ok(()),
        }
    }
}
