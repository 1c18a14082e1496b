//! Vertices that seed, save and load a tile's generators.

use super::kernel;
use crate::num::FloatMode;
use crate::rng::{Generator, Seed};
use crate::simd::SimdLevel;
use crate::vertex::{Fault, Input, Kernel, Outcome, Output, Tile, Vertex, Worker};

/// Seeds the six workers of a tile.
#[derive(Clone, Debug)]
pub struct SetSeed {
    /// The seed.
    pub seed: Seed,
    /// Two elements that take the place of its words.
    pub words: Option<Input<u32>>,
}

impl Vertex for SetSeed {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let mut seed = self.seed;
        if let Some(words) = self.words {
            seed.words = [worker.load(words, 0)?, worker.load(words, 1)?];
        }
        *worker.rng() = Generator::seeded(seed, worker.tile(), worker.id());
        Ok(())
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], level: SimdLevel) -> Outcome {
        super::batch::set_seed(group, level)
    }

    fn name(&self) -> String {
        "poprand::SetSeed".into()
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        Ok(kernel::set_seed(self.seed))
    }

    fn instructions(&self) -> Option<u64> {
        Some(8 + u64::from(self.seed.warmup))
    }
}

/// Writes each worker's four registers to a tensor.
#[derive(Clone, Debug)]
pub struct SaveGenerators(pub Output<u32>);

impl Vertex for SaveGenerators {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let registers = worker.rng().registers();
        let mut words = (4 * worker.id() as usize..).zip(registers);
        words.try_for_each(|(index, word)| worker.store(self.0, index, word))
    }

    fn name(&self) -> String {
        "poprand::GetState".into()
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        Ok(kernel::save())
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], _: SimdLevel) -> Outcome {
        for (vertex, tile) in group {
            let generators = *tile.generators();
            tile.output(vertex.0).copy_from_slice(bytemuck::cast_slice(&generators));
        }
        Outcome::Done
    }
}

/// Sets each worker's four registers from a tensor.
#[derive(Clone, Debug)]
pub struct LoadGenerators(pub Input<u32>);

impl Vertex for LoadGenerators {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let mut registers = [0; 4];
        for (index, word) in (4 * worker.id() as usize..).zip(&mut registers) {
            *word = worker.load(self.0, index)?;
        }
        *worker.rng() = Generator::from_registers(registers);
        Ok(())
    }

    fn name(&self) -> String {
        "poprand::SetState".into()
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        Ok(kernel::load())
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], _: SimdLevel) -> Outcome {
        for (vertex, tile) in group {
            let registers = tile.input(vertex.0);
            bytemuck::cast_slice_mut(tile.generators()).copy_from_slice(registers);
        }
        Outcome::Done
    }
}
