//! Steps that seed, save and restore the workers' generators.

use tilesim_codelets::num::DType;
use tilesim_codelets::poprand::{LoadGenerators, Profile, SaveGenerators, SetSeed};
use tilesim_codelets::rng::{Generator, Seed};
use tilesim_codelets::vertex::{Vertex, WORKERS};

use crate::builder::Graph;
use crate::diag::{Code, Diagnostic, Result, refuse};
use crate::graph::{ComputeSet, Connector, Kind, Mapping, Region, Tensor};
use crate::tensor::Array;

const WORDS_A_TILE: usize = WORKERS * 4;

/// A seed whose two words are read from a tensor each time that its step runs.
#[derive(Clone, Debug)]
pub struct TensorSeed {
    words: Tensor,
    /// All but the words.
    rest: Seed,
}

impl TensorSeed {
    /// A seed with modifier 0 and the usual warm-up, from a u32 tensor of two elements.
    pub fn new(words: &Tensor) -> Result<Self> {
        if (words.dtype(), words.len()) != (DType::U32, 2) {
            refuse!(at "seed", "a seed has two u32 elements, but this tensor is {} {:?}; slice or cast it", words.dtype(), words.shape());
        }
        Ok(Self { words: words.clone(), rest: Seed::new(0, 0) })
    }

    /// The same seed with another modifier.
    pub fn with_modifier(self, modifier: u32) -> Self {
        Self { rest: self.rest.with_modifier(modifier), ..self }
    }

    /// The same seed with another warm-up.
    pub fn with_warmup(self, warmup: u32) -> Self {
        Self { rest: self.rest.with_warmup(warmup), ..self }
    }

    /// The same seed, with or without [hashing](Seed::with_hashing).
    pub fn with_hashing(self, hashed: bool) -> Self {
        Self { rest: self.rest.with_hashing(hashed), ..self }
    }
}

/// Seeds every worker of every tile. In the `model` profiles it does nothing, and warns. Inside a
/// loop it warns too, since each pass then draws the same numbers.
pub fn set_seed(graph: &mut Graph, seed: Seed) -> Result<()> {
    seed_workers(graph, seed, None)
}

/// As [`set_seed`], with the words that a tensor holds when the step runs.
pub fn set_seed_from(graph: &mut Graph, seed: &TensorSeed) -> Result<()> {
    seed_workers(graph, seed.rest, Some(&seed.words))
}

/// Runs what `add` adds from a seed of its own, and then puts the streams back as they were.
pub fn with_seed<T>(
    graph: &mut Graph,
    seed: Seed,
    add: impl FnOnce(&mut Graph) -> Result<T>,
) -> Result<T> {
    restoring_streams(graph, |graph| set_seed(graph, seed).and_then(|()| add(graph)))
}

/// As [`with_seed`], with the words that a tensor holds when the step runs.
pub fn with_seed_from<T>(
    graph: &mut Graph,
    seed: &TensorSeed,
    add: impl FnOnce(&mut Graph) -> Result<T>,
) -> Result<T> {
    restoring_streams(graph, |graph| set_seed_from(graph, seed).and_then(|()| add(graph)))
}

/// `words` takes the place of the seed's own.
fn seed_workers(graph: &mut Graph, seed: Seed, words: Option<&Tensor>) -> Result<()> {
    graph.step("poprand.set_seed", |graph| {
        if graph.profile() != Profile::Hardware {
            let message = format!(
                "the `{}` profile ignores seeds, as the vendor's host model does",
                graph.profile()
            );
            let help = "use the `hardware` profile, or drop the seed";
            graph.warn(Diagnostic::new(Code::SeedIgnored, message, help));
            return Ok(());
        }
        on_every_tile(graph, |vertex, _| SetSeed {
            seed,
            words: words.map(|words| vertex.input("seed", words)),
        })?;
        if words.is_none_or(is_constant) {
            graph.warn_in_loop(Diagnostic::new(
                Code::Suspicious,
                "the seed is constant inside a loop, so every pass draws the same numbers",
                "seed once before the loop, or take the seed from a tensor that the loop changes",
            ));
        }
        Ok(())
    })
}

fn is_constant(tensor: &Tensor) -> bool {
    tensor.layout.all_slabs(|variable, _| variable.kind == Kind::Constant)
}

fn restoring_streams<T>(graph: &mut Graph, add: impl FnOnce(&mut Graph) -> Result<T>) -> Result<T> {
    graph.step("poprand.with_seed", |graph| {
        let mapping = state_mapping(graph);
        let saved = graph.scratch("saved generators", DType::U32, &state_shape(graph), &mapping)?;
        get_state(graph, &saved)?;
        let added = add(graph)?;
        set_state(graph, &saved)?;
        Ok(added)
    })
}

/// Writes every worker's four registers to a u32 tensor of shape `[tiles, 6, 4]`.
pub fn get_state(graph: &mut Graph, out: &Tensor) -> Result<()> {
    graph.step("poprand.get_state", |graph| {
        check_state(graph, out).map_err(|error| error.at("out"))?;
        on_every_tile(graph, |vertex, at| {
            SaveGenerators(vertex.output("out", &tile_words(out, at)))
        })
    })
}

/// Sets every worker's four registers from a u32 tensor of shape `[tiles, 6, 4]`.
pub fn set_state(graph: &mut Graph, state: &Tensor) -> Result<()> {
    graph.step("poprand.set_state", |graph| {
        check_state(graph, state).map_err(|error| error.at("state"))?;
        on_every_tile(graph, |vertex, at| {
            LoadGenerators(vertex.input("state", &tile_words(state, at)))
        })
    })
}

/// Puts every generator back as it was when the program was loaded.
pub(crate) fn reset_to_program_load(graph: &mut Graph) -> Result<()> {
    let loaded = graph.tiles().flat_map(|tile| {
        (0..WORKERS as u32)
            .flat_map(move |worker| Generator::at_program_load(tile, worker).registers())
    });
    let loaded = Array::new(&state_shape(graph), &loaded.collect::<Vec<_>>())?;
    let state = graph.constant("generators at load", &loaded, &state_mapping(graph))?;
    set_state(graph, &state)
}

fn state_mapping(graph: &Graph) -> Mapping {
    let region = |(at, tile)| Region::new(tile, at * WORDS_A_TILE..(at + 1) * WORDS_A_TILE);
    Mapping::Regions(graph.tiles().enumerate().map(region).collect())
}

fn state_shape(graph: &Graph) -> [usize; 3] {
    [graph.tiles().len(), WORKERS, 4]
}

fn check_state(graph: &Graph, state: &Tensor) -> Result<()> {
    let shape = state_shape(graph);
    if (state.dtype(), state.shape()) != (DType::U32, &shape) {
        refuse!("generator state is u32 {shape:?}, not {} {:?}", state.dtype(), state.shape());
    }
    Ok(())
}

fn tile_words(state: &Tensor, at: usize) -> Tensor {
    state.window(at * WORDS_A_TILE..(at + 1) * WORDS_A_TILE)
}

fn on_every_tile<V: Vertex>(
    graph: &mut Graph,
    build: impl Fn(&mut Connector<'_>, usize) -> V,
) -> Result<()> {
    let mut set = ComputeSet::new();
    for (at, tile) in graph.tiles().enumerate() {
        set.add(tile, |vertex| build(vertex, at));
    }
    graph.execute(set)
}
