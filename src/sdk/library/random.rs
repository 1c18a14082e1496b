//! `poprand`, and the functions that save and load the generators.

use serde_json::{Value, json};
use tilesim_codelets::num::DType;
use tilesim_codelets::vertex::WORKERS;

use super::Call;
use crate::diag::{Result, refuse};
use crate::graph::{self, Mapping, Region, Tensor};

/// The registers of a tile's generators.
const TILE_WORDS: usize = WORKERS * 4;

/// A tensor of two words, and a modifier.
pub type Seed = (Tensor, u64);

impl Call<'_> {
    /// Fills a variable that is mapped as `like` is. `op` is one of the registry's `poprand` ops,
    /// and `x` the input of a dropout.
    pub fn sample(
        &mut self,
        op: &str,
        mut keys: Value,
        seed: Option<&Seed>,
        like: &Tensor,
        x: Option<&Tensor>,
        dtype: DType,
    ) -> Result<Tensor> {
        let shape = x.unwrap_or(like).shape();
        if x.is_some_and(|x| x.len() != like.len()) {
            refuse!("the input has shape {shape:?}, but the reference has {:?}", like.shape());
        }
        let out = self.variable(dtype, shape, Some(like))?;
        let mut tensors = vec![("out", &out)];
        tensors.extend(x.map(|x| ("x", x)));
        // What the parameters and types allow does not depend on the size.
        let one = out.window(0..out.len().min(1));
        let mut tried: Vec<_> = tensors.iter().map(|&(key, _)| (key, &one)).collect();
        if let Some((words, modifier)) = seed {
            keys["modifier"] = (*modifier).into();
            tensors.push(("seed", words));
            tried.push(("seed", words));
        }
        let op = format!("poprand.{op}");
        self.trial(&op, &keys, &tried, false)?;
        self.push(&op, &keys, &tensors);
        Ok(out)
    }

    /// A dropout whose mask has the shape and the mapping of `like`.
    pub fn shaped_dropout(
        &mut self,
        seed: Option<&Seed>,
        like: &Tensor,
        x: &Tensor,
        [keep, scale]: [f64; 2],
    ) -> Result<Tensor> {
        if keep == 1.0 {
            return self.cast(x, x.dtype(), None);
        }
        let mask = self.sample("bernoulli", json!({"prob": keep}), seed, like, None, x.dtype())?;
        self.with_number("mul", &mask, scale, Some(&mask))?;
        self.binary("mul", x, &mask, None)
    }

    pub fn set_seed(&mut self, (words, modifier): &Seed) -> Result<()> {
        let (op, keys) = ("poprand.set_seed", json!({"modifier": modifier}));
        self.trial(op, &keys, &[("seed", words)], false)?;
        if self.tiles.is_empty() {
            self.push(op, &keys, &[("seed", words)]);
            return Ok(());
        }
        // The op seeds all tiles, so those outside a virtual graph get their state back.
        let before = self.state()?;
        self.push(op, &keys, &[("seed", words)]);
        let seeded = self.hardware_seeds()?;
        self.load_state(&seeded, &before)
    }

    /// `getHwSeeds`.
    pub fn hardware_seeds(&mut self) -> Result<Tensor> {
        let state = self.state()?;
        self.own_rows(&state)
    }

    /// `setHwSeeds`.
    pub fn set_hardware_seeds(&mut self, seeds: &Tensor) -> Result<()> {
        let all = self.graph.target().tiles() as usize;
        let shape = [if self.tiles.is_empty() { all } else { self.tiles.len() }, WORKERS, 4];
        if (seeds.dtype(), seeds.shape()) != (DType::U32, &shape) {
            refuse!("the seeds must be u32 {shape:?}, not {} {:?}", seeds.dtype(), seeds.shape());
        } else if self.tiles.is_empty() {
            self.push("poprand.set_state", &json!({}), &[("state", seeds)]);
            return Ok(());
        }
        let state = self.state()?;
        self.load_state(seeds, &state)
    }

    /// Loads the `state` of all tiles, with `seeds` in place of that of the virtual graph's.
    fn load_state(&mut self, seeds: &Tensor, state: &Tensor) -> Result<()> {
        self.copy(seeds, &self.own_rows(state)?)?;
        self.push("poprand.set_state", &json!({}), &[("state", state)]);
        Ok(())
    }

    /// A new variable with the generators of all tiles, each on its own.
    fn state(&mut self) -> Result<Tensor> {
        let tiles = self.graph.target().tiles();
        let region =
            |tile| Region::new(tile, tile as usize * TILE_WORDS..(tile as usize + 1) * TILE_WORDS);
        let (shape, mapping) =
            ([tiles as usize, WORKERS, 4], Mapping::Regions((0..tiles).map(region).collect()));
        let state =
            self.graph.declare(graph::Kind::Plain, self.name, DType::U32, &shape, &mapping)?;
        self.push("poprand.get_state", &json!({}), &[("out", &state)]);
        Ok(state)
    }

    fn own_rows(&self, state: &Tensor) -> Result<Tensor> {
        if self.tiles.is_empty() {
            return Ok(state.clone());
        }
        let rows = self.tiles.iter().map(|&tile| state.slice(tile as usize..tile as usize + 1));
        Tensor::concat(&rows.collect::<Result<Vec<_>>>()?, 0)
    }
}
