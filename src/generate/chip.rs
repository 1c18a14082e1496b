//! The chip's generators: a `poprand.set_seed`, if there is a seed, and then one `poprand` op.

use serde_json::Value;
use tilesim_codelets::poprand::Profile;
use tilesim_codelets::rng::Seed;

use super::parameters::{Given, OpCall, Parameter};
use crate::diag::{Error, Result};
use crate::ops::poprand::unbiased_scale;
use crate::program::calls::seed::{SeedWords, constant_seed};
use crate::program::registry::{Key, Keys, Op};
use crate::program::{Integer, Text};

/// Each generator, and its op.
pub const GENERATORS: [(&str, &str); 6] = [
    ("uniform", "poprand.uniform"),
    ("normal", "poprand.normal"),
    ("truncated-normal", "poprand.truncated_normal"),
    ("bernoulli", "poprand.bernoulli"),
    ("dropout", "poprand.dropout"),
    ("log-uniform", "poprand.log_uniform"),
];

/// What the chip's generators need besides their op.
pub struct Seeding {
    pub profile: Profile,
    pub seed: Option<Seed>,
}

fn keys_of(op: &str) -> Vec<Key> {
    Op::find(op).expect("the op is built in").keys()
}

/// The keys of an op that shape its distribution.
fn distribution_keys(op: &str) -> Vec<Key> {
    let seeding = keys_of("poprand.set_seed");
    let mut keys = keys_of(op);
    keys.retain(|key| !key.is_tensor && seeding.iter().all(|other| other.name != key.name));
    keys
}

pub fn reads_input(op: &str) -> bool {
    keys_of(op).iter().any(|key| key.name == "x")
}

pub fn parameters(op: &str) -> Vec<Parameter> {
    let doc = "The chip's generator, or that of the vendor's host model.";
    let profile = Parameter::new("profile", doc, Some(Profile::default().to_string().into()));
    let keys = [distribution_keys(op), keys_of("poprand.set_seed")].concat();
    keys.iter().map(Parameter::of_key).chain([profile.with_choices(Profile::ALL)]).collect()
}

/// The seed that the parameters `seed`, `modifier`, `warmup` and `hashed` give the chip's generators.
///
/// `seed` is two 32-bit words, as a list or as the text `A,B`; one word `A` means `A,0`.
pub fn seed(parameters: &Keys) -> Result<Option<Seed>> {
    take_seed(&mut Given::new(parameters))
}

fn take_seed(given: &mut Given) -> Result<Option<Seed>> {
    let words = match given.0.get("seed") {
        Some(Value::String(text)) => {
            let (a, b) = text.split_once(',').unwrap_or((text, "0"));
            let word = |word: &str| {
                word.parse::<Integer<u32>>().map_err(|cause| Error::invalid(cause).at("seed"))
            };
            Some(SeedWords::Two([word(a)?, word(b)?]))
        }
        _ => given.take("seed")?,
    };
    constant_seed(
        words,
        given.take("modifier")?,
        given.take("warmup")?,
        given.take("hashed")?.unwrap_or(false),
    )
}

pub fn prepare(op: &'static str, mut given: Given) -> Result<(OpCall, Seeding)> {
    let (mut keys, mut words) = (Keys::new(), Vec::new());
    let mut keep = None;
    for key in distribution_keys(op) {
        // The one key without a fixed default is dropout's `scale`, which follows its `keep`.
        let default = key.default.as_ref().and_then(Value::as_f64).or(keep.map(unbiased_scale));
        let Some(value) = given.take_float(&key.name)?.or(default) else { continue };
        keep = (key.name == "keep").then_some(value);
        words.push(format!("{} {value}", key.name));
        keys = keys.with(key.name, value);
    }
    let profile = given.take::<Text<Profile>>("profile")?.unwrap_or_default().0;
    let seed = take_seed(&mut given)?;
    words.push(match seed {
        Some(Seed { words: [a, b], hashed, .. }) => {
            format!("{}seed {a},{b}", if hashed { "hashed " } else { "" })
        }
        None => "no seed".into(),
    });
    words.push(format!("{profile} profile"));
    Ok((OpCall { op, keys, description: words.join(", ") }, Seeding { profile, seed }))
}

/// Whether the chip's limit on the elements of one tile applies to a step. A dropout that keeps
/// everything is a copy.
pub fn limits_tile_elements(step: &OpCall, seeding: &Seeding) -> bool {
    let keep = Given::new(&step.keys).0.get("keep").and_then(Value::as_f64);
    seeding.profile == Profile::Hardware && keep != Some(1.0)
}
