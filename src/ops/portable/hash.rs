//! The stateless `InitRandomUniform` of avecl, the tensor library inside DeepFaceLive.
//!
//! ```
//! use tilesim::{DType, Engine, Graph, Target, hash};
//!
//! let mut graph = Graph::new(Target::default());
//! let dice = graph.tensor("dice", DType::U8, &[600])?;
//! hash::uniform(&mut graph, &dice, hash::Seeds::new(1, 2), 1, 7)?;
//! let mut engine = Engine::new(graph)?;
//! engine.run()?;
//! assert!(engine.read(&dice)?.values::<u8>()?.iter().all(|face| (1..=6).contains(face)));
//! # Ok::<(), tilesim::Error>(())
//! ```

use tilesim_codelets::num::{DType, Number};
use tilesim_codelets::portable::hash::{HashUniform, HashWords, Spread, hash};
use tilesim_codelets::rng::Mt19937;

use super::faults::{FloatRange, fault, modulo_bias, slip, wraps};
use super::shares::Shares;
use super::{Bound, call_on_host, host_variable};
use crate::builder::Graph;
use crate::diag::{Diagnostic, Result, refuse};
use crate::graph::{ComputeSet, Role, Tensor};
use crate::ops::Destination;
use crate::tensor::Array;

/// The two seeds of a call. i64 and u64 tensors use the wide one, and all others the narrow one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seeds {
    pub(crate) seed32: u32,
    pub(crate) seed64: u64,
}

impl Seeds {
    /// These two.
    pub fn new(seed32: u32, seed64: u64) -> Self {
        Self { seed32, seed64 }
    }

    /// From those that were given, which must include the one that `dtype` uses.
    pub(crate) fn for_type(dtype: DType, seed32: Option<u32>, seed64: Option<u64>) -> Result<Self> {
        match (dtype, seed32, seed64) {
            (DType::I64 | DType::U64, _, None) => {
                refuse!(at "seed64", "give it, since {dtype} uses this seed")
            }
            (DType::I64 | DType::U64 | DType::F64, ..) | (_, Some(_), _) => {
                Ok(Self::new(seed32.unwrap_or(0), seed64.unwrap_or(0)))
            }
            _ => refuse!(at "seed32", "give it, since {dtype} uses this seed"),
        }
    }

    /// The next that the original takes from NumPy's generator.
    pub(crate) fn draw(twister: &mut Mt19937) -> Self {
        Self::from_outputs(|| twister.next_u32())
    }

    fn from_outputs(mut next: impl FnMut() -> u32) -> Self {
        let mut seeds = Self::new(u32::MAX, u64::MAX);
        while seeds.seed32 == u32::MAX {
            seeds.seed32 = next();
        }
        while seeds.seed64 == u64::MAX {
            seeds.seed64 = u64::from(next()) << 32 | u64::from(next());
        }
        seeds
    }

    fn of(self, dtype: DType) -> u64 {
        if dtype.size() == 8 { self.seed64 } else { self.seed32.into() }
    }
}

/// Fills a tensor of any type but f64 and FP8 with values from `low` up to `high`.
///
/// Integers stop short of `high`, so a `bool` coin takes 0 and 2. Rounding can take a float to it.
pub fn uniform(
    graph: &mut Graph,
    out: &Tensor,
    seeds: Seeds,
    low: impl Into<Bound>,
    high: impl Into<Bound>,
) -> Result<()> {
    uniform_from(graph, out, seeds, [low.into(), high.into()], 0)
}

/// As [`uniform`], for the elements of a larger tensor from flat index `first` on.
pub(crate) fn uniform_from(
    graph: &mut Graph,
    out: &Tensor,
    seeds: Seeds,
    bounds: [Bound; 2],
    first: usize,
) -> Result<()> {
    graph.step("hash.uniform", |graph| {
        let call = Uniform::new(graph, out, bounds, first)?;
        graph.execute(call.vertices(seeds))?;
        call.warnings(Some(seeds)).into_iter().for_each(|warning| graph.warn(warning));
        Ok(())
    })
}

/// The seeds that the original draws, call after call, after `numpy.random.seed`.
#[derive(Clone, Debug)]
pub struct Seeded {
    twister: Tensor,
}

impl Seeded {
    /// Follows `numpy.random.seed(seed)`.
    pub fn new(graph: &mut Graph, seed: u32) -> Result<Self> {
        let saved = Mt19937::new(seed).save();
        Ok(Self {
            twister: host_variable(graph, "hash seeds", Array::new(&[saved.len()], &saved)?)?,
        })
    }

    /// As [`uniform`], with fresh seeds each time the step runs.
    pub fn uniform(
        &self,
        graph: &mut Graph,
        out: &Tensor,
        low: impl Into<Bound>,
        high: impl Into<Bound>,
    ) -> Result<()> {
        self.add(graph, out, [low.into(), high.into()])
    }

    fn add(&self, graph: &mut Graph, out: &Tensor, bounds: [Bound; 2]) -> Result<()> {
        graph.step("hash.seeded", |graph| {
            let (call, variable) = (Uniform::new(graph, out, bounds, 0)?, self.twister.clone());
            let warnings = call.warnings(None);
            call_on_host(graph, &self.twister, call.vertices(Seeds::new(0, 0)), move |host| {
                let saved = bytemuck::cast_slice_mut(host.bytes_mut(&variable)?);
                let mut twister = Mt19937::load(saved);
                let seeds = Seeds::draw(&mut twister);
                saved.copy_from_slice(&twister.save());
                Ok(call.vertices(seeds))
            })?;
            warnings.into_iter().for_each(|warning| graph.warn(warning));
            Ok(())
        })
    }
}

/// Applies the generator's hash to each element of a u32 or u64 tensor. `out` may be `x`.
pub fn words(graph: &mut Graph, x: &Tensor, out: impl Into<Destination>) -> Result<Tensor> {
    graph.step(&format!("hash.{}", x.dtype()), |graph| {
        if !matches!(x.dtype(), DType::U32 | DType::U64) {
            refuse!(at "x", "the hashes take u32 or u64, not {}; cast it first", x.dtype());
        }
        let out = out.into().resolve(graph, x.dtype(), x.shape())?;
        let mut set = ComputeSet::new();
        set.add_on(&out, |vertex| HashWords {
            out: vertex.built_in(Role::Output, "out", &out),
            x: vertex.built_in(Role::Input, "x", x),
        });
        graph.execute(set).map(|()| out)
    })
}

/// A call, but for its seeds.
struct Uniform {
    dtype: DType,
    shares: Shares,
    first: u64,
    ends: [f64; 2],
    spread: Spread,
}

impl Uniform {
    fn new(graph: &Graph, out: &Tensor, [low, high]: [Bound; 2], first: usize) -> Result<Self> {
        let (dtype, ends) = (out.dtype(), [low.finite("low")?, high.finite("high")?]);
        let span = match (low.0, high.0) {
            (Number::Int(low), Number::Int(high)) => Number::Int(high.saturating_sub(low)),
            _ => Number::Float(ends[1] - ends[0]),
        };
        let spread = match dtype {
            DType::F16 | DType::F32 => Spread::Float { low: as_f32(low.0), span: as_f32(span) },
            _ if dtype.is_float() => {
                refuse!(at "dtype", "`hash` has no {dtype} form; generate f32 and cast it")
            }
            _ => match u64::try_from(truncated(span)) {
                Ok(span @ 1..) => Spread::Integer { low: truncated(low.0), span },
                _ if truncated(span) < 1 => refuse!(
                    at "high",
                    "the range from {low} up to {high} is empty; for {dtype}, high must be at least low + 1"
                ),
                _ => {
                    refuse!(at "high", "the range from {low} up to {high} is too wide; it may hold 2^64 - 1 values")
                }
            },
        };
        Ok(Self { dtype, shares: Shares::new(graph, out)?, first: first as u64, ends, spread })
    }

    fn vertices(&self, seeds: Seeds) -> ComputeSet {
        let (seed, spread) = (seeds.of(self.dtype), self.spread);
        self.shares.vertices(
            |index| self.first + index as u64,
            |_, share| HashUniform { out: share.out, stretches: share.stretches, seed, spread },
        )
    }

    fn warnings(&self, seeds: Option<Seeds>) -> Vec<Diagnostic> {
        let words = if self.dtype.size() == 8 { 1 << 64 } else { 1 << 32 };
        let period = (u128::from(self.first) + self.shares.len as u128 > words).then(|| {
            let message = format!("the {} stream repeats after 2^32 elements", self.dtype);
            fault(message, "generate u64, or use `poprand`")
        });
        let of_range = match self.spread {
            Spread::Float { .. } => vec![self.float_warning(seeds)],
            Spread::Integer { low, span } => self.integer_warnings(low, span.into(), words),
        };
        of_range.into_iter().chain([period]).flatten().collect()
    }

    fn float_warning(&self, seeds: Option<Seeds>) -> Option<Diagnostic> {
        /// Elements that are looked at one by one, which takes under a millisecond.
        const MAX_SEARCHED: usize = 1 << 16;
        let Self { dtype, first, ends, spread, .. } = *self;
        let range = FloatRange { dtype, names: ["low", "high"], ends };
        let element = |hash: u64| dtype.decode(spread.apply(dtype, hash)).to_f64();
        range.check(self.shares.len, |word| element(word >> 32)).or_else(|| {
            let seed = seeds?.of(dtype);
            let mut indices = (first..).take(self.shares.len.min(MAX_SEARCHED));
            let index = indices.find(|index| range.reaches(element(hash(dtype, seed + index))))?;
            Some(range.reached(&format!("element {index}")))
        })
    }

    fn integer_warnings(&self, low: i128, span: u128, words: u128) -> Vec<Option<Diagnostic>> {
        let dtype = self.dtype;
        let last = low.saturating_add_unsigned(span.min(words) - 1);
        let constant = (span == 1).then(|| {
            let help = match dtype {
                DType::Bool => "high is left out, so a coin needs the bounds 0 and 2",
                _ => "high is left out; raise it",
            };
            slip(format!("the range holds one value, so every element is {low}"), help)
        });
        let fractional = self.ends.iter().any(|end| end.fract() != 0.0).then(|| {
            let message = format!("the bounds have fractions, and give the values {low} to {last}");
            slip(message, "use whole bounds for an integer type")
        });
        let unreachable = (span > words).then(|| {
            let message = format!("{dtype} elements come from 32 bits, so none is above {last}");
            fault(message, "use i64 or u64 for a range this wide")
        });
        // The whole of u64 or i64 is one value short of 2^64, and as even as can be asked.
        let bias = modulo_bias(words, span).filter(|_| span != u64::MAX.into());
        vec![constant, fractional, wraps(dtype, low, last), unreachable, bias]
    }
}

fn as_f32(number: Number) -> f32 {
    match number {
        Number::Int(value) => value as f32,
        Number::Float(value) => value as f32,
    }
}

fn truncated(number: Number) -> i128 {
    match number {
        Number::Int(value) => value,
        Number::Float(value) => value as i128,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_of_all_ones_is_drawn_again() {
        let mut outputs = [u32::MAX, 7, u32::MAX, u32::MAX, u32::MAX, 9].into_iter();
        let seeds = Seeds::from_outputs(|| outputs.next().unwrap());
        assert_eq!(seeds, Seeds::new(7, 0xffff_ffff_0000_0009));
    }
}
