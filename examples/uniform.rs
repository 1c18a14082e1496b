//! Each tile's output of `uniform`, as an IPU makes it: `cargo run --example uniform`.

use tilesim::{DType, Engine, Graph, Seed, Target, poprand};

fn main() -> tilesim::Result<()> {
    let mut graph = Graph::new(Target::default());
    let x = graph.tensor("x", DType::F32, &[128])?;
    poprand::set_seed(&mut graph, Seed::new(1, 2))?;
    poprand::uniform(&mut graph, &x, 0.0, 1.0)?;

    let mut engine = Engine::new(graph)?;
    engine.run()?;
    let values = engine.read(&x)?;
    for region in x.regions() {
        println!("tile {}: {:?}", region.tile, &values.values::<f32>()?[region.elements]);
    }
    Ok(())
}
