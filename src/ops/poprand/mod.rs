//! The chip's random tensors: the operations of Graphcore's `poprand` library.
//!
//! Each puts one vertex on every tile that holds part of `out`, so the result depends on the
//! mapping, as on a chip. Each continues the workers' current streams; [`with_seed`] gives one a
//! seed of its own. The graph's [`Profile`] says whose generator is reproduced.

mod faults;
mod seeding;
mod shaped_dropout;

pub(crate) use seeding::reset_to_program_load;
pub use seeding::{
    TensorSeed, get_state, set_seed, set_seed_from, set_state, with_seed, with_seed_from,
};
pub use shaped_dropout::shaped_dropout;

use tilesim_codelets::poprand::{
    BadParameter, Distribution, MAX_ELEMENTS_PER_TILE, Profile, Sample,
};

use crate::builder::Graph;
use crate::diag::{Error, Result, refuse};
use crate::graph::{ComputeSet, Role, Tensor};
use crate::target::Target;

impl From<BadParameter> for Error {
    fn from(bad: BadParameter) -> Self {
        Self::invalid(bad.message).at(bad.name)
    }
}

/// Fills an f32, f16 or i32 tensor with uniform values from `min` to `max`, both included.
pub fn uniform(graph: &mut Graph, out: &Tensor, min: f64, max: f64) -> Result<()> {
    graph.step("poprand.uniform", |graph| {
        let distribution = Distribution::uniform(out.dtype(), min, max)?;
        faults::outside_range(graph, distribution, out.dtype(), [min, max]);
        sample(graph, distribution, None, out)
    })
}

/// Fills an f32 or f16 tensor with roughly normal values. They are multiples of `std_dev / 32`
/// from the mean, and never beyond 5.8125 standard deviations.
pub fn normal(graph: &mut Graph, out: &Tensor, mean: f64, std_dev: f64) -> Result<()> {
    graph.step("poprand.normal", |graph| {
        sample(graph, Distribution::normal(out.dtype(), mean, std_dev)?, None, out)
    })
}

/// As [`normal`], cut off at `alpha` standard deviations.
pub fn truncated_normal(
    graph: &mut Graph,
    out: &Tensor,
    mean: f64,
    std_dev: f64,
    alpha: f64,
) -> Result<()> {
    graph.step("poprand.truncated_normal", |graph| {
        sample(graph, Distribution::truncated_normal(out.dtype(), mean, std_dev, alpha)?, None, out)
    })
}

/// Fills an f32, f16 or i32 tensor with 1 with probability `prob`, and otherwise 0.
pub fn bernoulli(graph: &mut Graph, out: &Tensor, prob: f64) -> Result<()> {
    graph.step("poprand.bernoulli", |graph| {
        sample(graph, Distribution::bernoulli(out.dtype(), prob)?, None, out)
    })
}

/// Keeps each element of `x` with probability `keep` and multiplies it by `scale`; the others
/// become 0. `out` may be `x`. With `keep` 1, it copies `x` unscaled.
pub fn dropout(graph: &mut Graph, x: &Tensor, out: &Tensor, keep: f64, scale: f64) -> Result<()> {
    graph.step("poprand.dropout", |graph| {
        let distribution = Distribution::dropout(x.dtype(), keep, scale)?;
        crate::ops::Destination::from(out).resolve(graph, x.dtype(), x.shape())?;
        // Another tile may write an element before this one reads it.
        let shifted = x.overlaps(out) && !x.layout.is_same_span(&out.layout);
        if shifted {
            let before = graph.scratch("dropout input", x.dtype(), x.shape(), &out.mapping())?;
            graph.copy(x, &before)?;
            return sample(graph, distribution, Some(&before), out);
        }
        sample(graph, distribution, Some(x), out)
    })
}

/// Fills an f32, f16 or i32 tensor with values from `min` to `max` whose logarithm is uniform.
/// The chip's `exp` is not public, so these are not the chip's bits.
pub fn log_uniform(graph: &mut Graph, out: &Tensor, min: f64, max: f64, base: f64) -> Result<()> {
    graph.step("poprand.log_uniform", |graph| {
        sample(graph, Distribution::log_uniform(out.dtype(), min, max, base)?, None, out)
    })
}

/// The scale that leaves the mean of a dropout's input unchanged.
pub(crate) fn unbiased_scale(keep: f64) -> f64 {
    if keep > 0.0 { (1.0 / keep).min(f32::MAX.into()) } else { 1.0 }
}

pub(crate) fn sample(
    graph: &mut Graph,
    distribution: Distribution,
    x: Option<&Tensor>,
    out: &Tensor,
) -> Result<()> {
    let profile = graph.profile();
    graph.check_access(&out.layout, Role::Output).map_err(|error| error.at("out"))?;
    let shares = out.shares().map_err(|error| error.at("out"))?;
    if profile == Profile::Hardware && !distribution.copies() {
        let most = shares.iter().map(|share| share.elements.len()).max().unwrap_or(0);
        check_work_split(graph.target(), most, out.len())?;
    }
    faults::of_distribution(graph, distribution, out.dtype(), &shares);
    let mut set = ComputeSet::new();
    set.add_on(out, |vertex| Sample {
        distribution,
        profile,
        out: vertex.built_in(Role::Output, "out", out),
        x: x.map(|x| vertex.built_in(Role::Input, "x", x)),
    });
    set.merge_equal::<Sample>();
    graph.execute(set)
}

/// Refuses a tile's share of a tensor of `total` elements if the chip would leave some unwritten.
pub(crate) fn check_work_split(target: Target, elements: usize, total: usize) -> Result<()> {
    if elements > MAX_ELEMENTS_PER_TILE {
        refuse!(
            "a tile would hold {elements} elements, but the chip's library leaves output unwritten past 98,303 on a tile; {}",
            enough_tiles(target, total)
        );
    }
    Ok(())
}

/// Advice on a machine that can generate `total` elements in the `hardware` profile.
pub(crate) fn enough_tiles(target: Target, total: usize) -> String {
    // Tiles get whole grains, of up to four elements.
    let tiles = total.div_ceil(MAX_ELEMENTS_PER_TILE / 4 * 4) as u64;
    format!("spread the tensor evenly over at least {}", target.tiles_in_words(tiles))
}
