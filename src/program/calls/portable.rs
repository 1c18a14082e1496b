//! The `table`, `buffer` and `hash` steps of program files.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::diag::{Error, Result, refuse};
use crate::ops::portable::buffer::{Bookmark, Buffer, Draw, Method};
use crate::ops::portable::hash::{self, Seeded, Seeds};
use crate::ops::portable::table::Table;
use crate::program::call::{Call, Op, Scope};
use crate::program::names::TensorRef;
use crate::program::nearest::nearest;
use crate::program::values::{Integer, WrittenBound};

pub fn ops() -> Vec<Op> {
    vec![
        Op::new::<TableUniform>("table.uniform", "TensorStream's random_uniform: f32, f64 or i32"),
        Op::new::<BufferRun>("buffer.run", "one call of libnd4j's RandomHelper"),
        Op::new::<HashUniform>("hash.uniform", "avecl's InitRandomUniform, from its two seeds"),
        Op::new::<HashSeeded>("hash.seeded", "the same, with the seeds that NumPy would give it"),
        Op::new::<HashWords>("hash.u32", "avecl's hash of each u32 element"),
        Op::new::<HashWords>("hash.u64", "avecl's hash of each u64 element"),
    ]
}

/// A file's generators of one kind, by what seeded them.
#[derive(Clone)]
struct Generators<K, G> {
    all: HashMap<K, G>,
    last: Option<K>,
}

impl<K, G> Default for Generators<K, G> {
    fn default() -> Self {
        Self { all: HashMap::new(), last: None }
    }
}

impl<K: Copy + Eq + Hash, G> Generators<K, G> {
    /// The one with this key, made if it is new. Without a key, the one last named, if any.
    fn choose(
        &mut self,
        key: Option<K>,
        make: impl FnOnce(K) -> Result<G>,
    ) -> Result<Option<&mut G>> {
        self.last = key.or(self.last);
        let Some(key) = self.last else { return Ok(None) };
        Ok(Some(match self.all.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(make(key)?),
        }))
    }
}

/// The state of a context whose steps each fill the next piece of one large tensor, each in a
/// graph of its own.
#[derive(Clone, Default)]
pub struct Piecewise {
    /// The flat index, in that tensor, of the first element of `out`.
    pub first: Option<usize>,
    bookmark: Bookmark,
}

fn missing(key: &str, why: &str) -> Error {
    Error::malformed(format!("missing key `{key}`, {why}"))
}

/// Where a range starts by default.
fn zero() -> WrittenBound {
    WrittenBound::ZERO
}

/// Where it ends by default.
fn one() -> WrittenBound {
    WrittenBound::ONE
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TableUniform {
    /// Steps with the same graph seed share a table; a step without one uses the last table.
    graph_seed: Option<Integer<i64>>,
    /// The operation's seed, which counts only in a table's first call.
    seed: Option<Integer<i64>>,
    /// The start of the range.
    #[serde(default = "zero")]
    #[schemars(with = "Option<WrittenBound>")]
    minval: WrittenBound,
    /// The end of the range.
    #[serde(default = "one")]
    #[schemars(with = "Option<WrittenBound>")]
    maxval: WrittenBound,
    out: TensorRef,
}

impl Call for TableUniform {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let out = scope.tensor("out", &self.out)?;
        let bounds = [self.minval, self.maxval].map(|end| end.bound(out.dtype()).0.to_f64());
        let first = scope.context.state::<Piecewise>().first;
        let tables = scope.context.state::<Generators<Option<i64>, Table>>();
        let key = self.graph_seed.map(|seed| seed.0).or(tables.last.flatten());
        let table = tables.choose(Some(key), |key| Ok(Table::new(key)))?.expect("there is a key");
        if first.is_some() {
            *table = table.for_another_graph();
        }
        table.uniform_from(scope.graph, &out, self.seed.map(|seed| seed.0), bounds, first)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BufferRun {
    /// A draw: next_uint, next_int, next_max_t, next_t, relative_uint, relative_int, relative_t or
    /// relative_unit. Or rewind, set_offset, reseed, refresh or get_state.
    call: String,
    /// With `size`, it names the buffer; a step without `size` uses the last buffer. In a reseed or
    /// refresh call it is the new seed.
    seed: Option<Integer<i64>>,
    /// The words in the buffer.
    size: Option<Integer<i64>>,
    /// Where a relative draw starts; 0 by default.
    index: Option<Integer<i64>>,
    /// The start of a draw's range; 0 by default.
    from: Option<WrittenBound>,
    /// The end of a draw's range.
    to: Option<WrittenBound>,
    /// The words that rewind skips, or the offset that set_offset sets.
    n: Option<Integer<i64>>,
    /// What a draw fills, or where get_state puts the offset and generation.
    out: Option<TensorRef>,
}

const BUFFER_CONTROLS: [&str; 5] = ["rewind", "set_offset", "reseed", "refresh", "get_state"];

fn not_negative(key: &str, value: Option<Integer<i64>>) -> Result<Option<u64>> {
    match value {
        Some(Integer(value @ ..0)) => {
            refuse!(at key, "{value} is not allowed; it cannot be negative")
        }
        _ => Ok(value.map(|value| value.0 as u64)),
    }
}

impl BufferRun {
    /// Refuses a call that does not exist, and a key that the call would not use.
    fn check_keys(&self) -> Result<()> {
        let call = self.call.as_str();
        let used: &[&str] = match call {
            "rewind" | "set_offset" => &["n"],
            "reseed" | "refresh" => &[],
            "get_state" => &["out"],
            _ if Method::named(call).is_some() => &["out", "index", "from", "to"],
            _ => {
                let known = [&Method::ALL.map(Method::name)[..], &BUFFER_CONTROLS].concat();
                let advice = nearest(call, known.iter().copied());
                let message =
                    format!("unknown call `{call}`{advice} (known: {})", known.join(", "));
                return Err(Error::malformed(message).at("call"));
            }
        };
        let given = [
            ("index", self.index.is_some()),
            ("from", self.from.is_some()),
            ("to", self.to.is_some()),
            ("n", self.n.is_some()),
            ("out", self.out.is_some()),
        ];
        match given.iter().find(|(key, is_given)| *is_given && !used.contains(key)) {
            Some((key, _)) => {
                Err(Error::malformed(format!("`{call}` does not take it; leave it out")).at(key))
            }
            None => Ok(()),
        }
    }

    fn buffer(&self, scope: &mut Scope) -> Result<Buffer> {
        let key = match (self.seed, not_negative("size", self.size)?) {
            (Some(Integer(seed)), Some(size)) => Some((seed, size)),
            (None, Some(_)) => {
                return Err(missing("seed", "which names a buffer together with `size`"));
            }
            (Some(_), None) if !matches!(self.call.as_str(), "reseed" | "refresh") => {
                return Err(missing("size", "which names a buffer together with `seed`"));
            }
            (_, None) => None,
        };
        let is_new_graph = scope.context.state::<Piecewise>().first.is_some();
        let buffers = scope.context.state::<Generators<(i64, u64), Buffer>>();
        if is_new_graph {
            buffers.all.clear();
        }
        let buffer = buffers.choose(key, |(seed, size)| Buffer::new(scope.graph, seed, size))?;
        buffer
            .cloned()
            .ok_or_else(|| missing("size", "and the first buffer step needs it and `seed`"))
    }
}

impl Call for BufferRun {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        self.check_keys()?;
        let (buffer, needed) = (self.buffer(scope)?, format!("which `{}` needs", self.call));
        let n = || not_negative("n", self.n)?.ok_or_else(|| missing("n", &needed));
        let seed = || self.seed.map(|seed| seed.0).ok_or_else(|| missing("seed", &needed));
        let out = self.out.as_ref().ok_or_else(|| missing("out", &needed));
        let Some(method) = Method::named(&self.call) else {
            return match self.call.as_str() {
                "rewind" => buffer.rewind(scope.graph, n()?),
                "set_offset" => buffer.set_offset(scope.graph, n()?),
                "reseed" => buffer.reseed(scope.graph, seed()?),
                "refresh" => buffer.refresh(scope.graph, seed()?),
                _ => scope.write(out?, |graph, out| buffer.get_state(graph, out)).map(drop),
            };
        };
        let out = scope.tensor("out", out?)?;
        if self.from.is_some() && self.to.is_none() {
            return Err(missing("to", "which `from` needs"));
        }
        let range =
            self.to.map(|to| [self.from.unwrap_or(zero()), to].map(|end| end.bound(out.dtype())));
        let draw = Draw { method, index: not_negative("index", self.index)?, range };
        match scope.context.state::<Piecewise>() {
            Piecewise { first: Some(first), bookmark } => {
                buffer.draw_from(scope.graph, &out, (seed()?, draw), (*first, bookmark))
            }
            _ => buffer.draw(scope.graph, &out, draw),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HashUniform {
    /// The seed of every type but i64 and u64.
    seed32: Option<Integer<u32>>,
    /// The seed of i64 and u64.
    seed64: Option<Integer<u64>>,
    /// The start of the range.
    #[serde(default = "zero")]
    #[schemars(with = "Option<WrittenBound>")]
    low: WrittenBound,
    /// The end of the range, which integers stop short of.
    #[serde(default = "one")]
    #[schemars(with = "Option<WrittenBound>")]
    high: WrittenBound,
    out: TensorRef,
}

impl Call for HashUniform {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let out = scope.tensor("out", &self.out)?;
        let (seed32, seed64) = (self.seed32.map(|seed| seed.0), self.seed64.map(|seed| seed.0));
        let bounds = [self.low, self.high].map(|end| end.bound(out.dtype()));
        let seeds = Seeds::for_type(out.dtype(), seed32, seed64)?;
        let first = scope.context.state::<Piecewise>().first.unwrap_or(0);
        hash::uniform_from(scope.graph, &out, seeds, bounds, first)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HashSeeded {
    /// What numpy.random.seed was given. Steps with the same seed continue one stream of seeds; a
    /// step without one continues the last.
    seed: Option<Integer<u32>>,
    /// The start of the range.
    #[serde(default = "zero")]
    #[schemars(with = "Option<WrittenBound>")]
    low: WrittenBound,
    /// The end of the range, which integers stop short of.
    #[serde(default = "one")]
    #[schemars(with = "Option<WrittenBound>")]
    high: WrittenBound,
    out: TensorRef,
}

impl Call for HashSeeded {
    fn add(self, _: &str, scope: &mut Scope) -> Result<()> {
        let out = scope.tensor("out", &self.out)?;
        let [low, high] = [self.low, self.high].map(|end| end.bound(out.dtype()));
        let streams = scope.context.state::<Generators<u32, Seeded>>();
        let seeded =
            streams.choose(self.seed.map(|seed| seed.0), |seed| Seeded::new(scope.graph, seed))?;
        let seeded =
            seeded.ok_or_else(|| missing("seed", "which the first hash.seeded step needs"))?;
        seeded.uniform(scope.graph, &out, low, high)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HashWords {
    x: TensorRef,
    out: TensorRef,
}

impl Call for HashWords {
    fn add(self, op: &str, scope: &mut Scope) -> Result<()> {
        let x = scope.tensor("x", &self.x)?;
        let own = op.trim_start_matches("hash.");
        if x.dtype().to_string() != own {
            refuse!(at "x", "{op} takes {own}, not {}; cast it first", x.dtype());
        }
        scope.write(&self.out, |graph, out| hash::words(graph, &x, out)).map(drop)
    }
}
