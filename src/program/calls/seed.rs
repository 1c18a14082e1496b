//! The keys `seed`, `modifier`, `warmup` and `hashed` of the `poprand` steps.

use schemars::JsonSchema;
use serde::Deserialize;
use tilesim_codelets::rng::Seed;

use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::graph::Tensor;
use crate::ops::poprand::{self, TensorSeed};
use crate::program::call::Scope;
use crate::program::names::TensorRef;
use crate::program::values::Integer;

/// Two 32-bit words; one word A stands for [A, 0].
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a seed is [A, B] or A, each a whole number from 0 to 4294967295")]
pub enum SeedWords {
    Two([Integer<u32>; 2]),
    One(Integer<u32>),
}

/// The seed that these keys give, if any. Without words, the others may only have their defaults.
pub fn constant_seed(
    words: Option<SeedWords>,
    modifier: Option<Integer<u32>>,
    warmup: Option<Integer<u32>>,
    hashed: bool,
) -> Result<Option<Seed>> {
    let (modifier, warmup) = or_defaults(modifier, warmup);
    let seed = match words {
        Some(SeedWords::Two([a, b])) => Seed::new(a.0, b.0),
        Some(SeedWords::One(a)) => Seed::new(a.0, 0),
        None if hashed => refuse!(at "hashed", "it has no effect without a seed; give `seed` too"),
        None if (modifier, warmup) == or_defaults(None, None) => return Ok(None),
        None => {
            let key = if modifier == 0 { "warmup" } else { "modifier" };
            refuse!(at key, "it has no effect without a seed; give `seed` too")
        }
    };
    Ok(Some(seed.with_modifier(modifier).with_warmup(warmup).with_hashing(hashed)))
}

fn or_defaults(modifier: Option<Integer<u32>>, warmup: Option<Integer<u32>>) -> (u32, u32) {
    (modifier.map_or(0, |modifier| modifier.0), warmup.map_or(Seed::WARMUP, |warmup| warmup.0))
}

/// Two words, or the name of a u32 tensor of two elements that is read when the step runs.
#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "a seed is [A, B] or A, each a whole number from 0 to 4294967295, or a tensor's name"
)]
pub enum SeedKey {
    // A string that spells a word is that word, whatever the tensors are called.
    Words(SeedWords),
    Tensor(TensorRef),
}

/// What a step's keys `seed`, `modifier`, `warmup` and `hashed` come to.
pub enum StepSeed {
    None,
    Constant(Seed),
    Tensor(TensorSeed),
}

impl StepSeed {
    pub fn new(
        seed: Option<&SeedKey>,
        modifier: Option<Integer<u32>>,
        warmup: Option<Integer<u32>>,
        hashed: bool,
        scope: &Scope,
    ) -> Result<Self> {
        let words = match seed {
            None => None,
            Some(SeedKey::Words(words)) => Some(*words),
            Some(SeedKey::Tensor(name)) => {
                let (modifier, warmup) = or_defaults(modifier, warmup);
                let seed = TensorSeed::new(&seed_tensor(name, scope)?)?;
                return Ok(Self::Tensor(
                    seed.with_modifier(modifier).with_warmup(warmup).with_hashing(hashed),
                ));
            }
        };
        Ok(constant_seed(words, modifier, warmup, hashed)?.map_or(Self::None, Self::Constant))
    }

    /// Calls `add`, under the seed if there is one.
    pub fn around(
        &self,
        graph: &mut Graph,
        add: impl FnOnce(&mut Graph) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::None => add(graph),
            Self::Constant(seed) => poprand::with_seed(graph, *seed, add),
            Self::Tensor(seed) => poprand::with_seed_from(graph, seed, add),
        }
    }
}

fn seed_tensor(name: &TensorRef, scope: &Scope) -> Result<Tensor> {
    let found = scope.tensor("seed", name);
    if found.is_err() && name.0.parse::<Integer<i128>>().is_ok() {
        refuse!(at "seed", "`{}` is not a whole number from 0 to 4294967295; write two words as [A, B]", name.0);
    }
    found
}
