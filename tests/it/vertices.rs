//! Small vertices and tensors that tests of graphs and engines share.

use tilesim::{
    Array, ComputeSet, Engine, Fault, Graph, Input, Linear, Mapping, Output, Result, Tensor,
    Vertex, Worker,
};

use crate::support::tiles;

pub fn graph(count: u32) -> Graph {
    Graph::new(tiles(count))
}

/// A u32 tensor that holds its flat indices, spread over as many tiles as it can be.
pub fn counting(graph: &mut Graph, name: &str, shape: &[usize]) -> Tensor {
    let mut finely = Linear::default();
    finely.min_per_tile = Some(0);
    graph.tensor_from(name, &indices(shape), &Mapping::Linear(finely)).unwrap()
}

pub fn indices(shape: &[usize]) -> Array {
    let values: Vec<u32> = (0..shape.iter().product::<usize>() as u32).collect();
    Array::new(shape, &values).unwrap()
}

pub fn values(engine: &mut Engine, tensor: &Tensor) -> Vec<u32> {
    engine.read(tensor).unwrap().values().unwrap().to_vec()
}

/// Adds `by` to each element.
pub struct Shift {
    pub x: Input<u32>,
    pub out: Output<u32>,
    pub by: u32,
}

impl Vertex for Shift {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        for index in worker.share(self.out.len()) {
            let x = worker.load(self.x, index)?;
            worker.store(self.out, index, x.wrapping_add(self.by))?;
        }
        Ok(())
    }
}

pub fn shift(graph: &mut Graph, x: &Tensor, out: &Tensor, by: u32) -> Result<()> {
    let mut set = ComputeSet::new();
    set.add_on(out, |vertex| Shift { x: vertex.input("x", x), out: vertex.output("out", out), by });
    graph.execute(set)
}
