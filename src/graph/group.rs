//! Vertices of one Rust type, with the type hidden from the engine.

use std::any::Any;

use tilesim_codelets::num::FloatMode;
use tilesim_codelets::rng::Generator;
use tilesim_codelets::simd::SimdLevel;
use tilesim_codelets::vertex::{
    Fault, Kernel, Memory, Outcome, Tile, Vertex, WORKERS, run_workers,
};

use crate::plan::Placed;

/// A `Vec` of vertices. Downcast it to reach the vertices themselves.
pub trait Group: Any + Send + Sync {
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

impl<V: Vertex> Group for Vec<V> {
    fn name(&self, vertex: &Placed) -> String {
        self[vertex.index].name()
    }

    fn instructions(&self, vertex: &Placed) -> Option<u64> {
        self[vertex.index].instructions()
    }

    fn kernel(&self, vertex: &Placed, mode: FloatMode) -> Result<Kernel, &'static str> {
        self[vertex.index].kernel(mode)
    }

    fn compute(
        &self,
        vertex: &Placed,
        mode: FloatMode,
        generators: &mut [Generator; WORKERS],
        memory: &mut dyn Memory,
    ) -> Result<(), (u32, Fault)> {
        run_workers(
            &self[vertex.index],
            (vertex.tile, vertex.first_worker()),
            mode,
            generators,
            memory,
        )
    }

    fn batch<'a>(
        &self,
        vertices: &[Placed],
        tiles: Vec<Tile<'a>>,
        level: SimdLevel,
    ) -> Result<(), (&'static str, Vec<Tile<'a>>)> {
        let mut group: Vec<_> =
            vertices.iter().map(|vertex| &self[vertex.index]).zip(tiles).collect();
        match V::batch(&mut group, level) {
            Outcome::Declined(reason) => {
                Err((reason, group.into_iter().map(|(_, tile)| tile).collect()))
            }
            _ => Ok(()),
        }
    }
}
