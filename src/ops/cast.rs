//! Conversions between element types.

use tilesim_codelets::cast::Cast;
use tilesim_codelets::num::DType;

use super::Destination;
use super::staging::where_it_lives;
use crate::builder::Graph;
use crate::diag::{Code, Diagnostic, Result, refuse};
use crate::graph::{Role, Tensor};

/// How a cast to f16 or FP8 rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rounding {
    /// To the nearest value; a tie goes to the even one.
    Nearest,
    /// Up or down at random, right on average. Each grain of four elements takes one draw.
    Stochastic,
}

/// What a cast makes of a value that is too large.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overflow {
    /// The nearest value in range. For f16, FP8 and integers.
    Saturate,
    /// NaN. For f16 and FP8.
    Nan,
}

/// The settings of a [`cast`]. Those left open follow the [`FloatMode`](crate::FloatMode).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CastOptions {
    pub(crate) rounding: Option<Rounding>,
    pub(crate) overflow: Option<Overflow>,
}

impl CastOptions {
    /// Rounds this way. Otherwise f16 follows `esr`, and FP8 rounds to nearest.
    pub fn rounding(self, rounding: Rounding) -> Self {
        Self { rounding: Some(rounding), ..self }
    }

    /// Overflows this way. Otherwise f16 and FP8 follow `nanoo`, a float saturates on its way to an
    /// integer, and an integer wraps.
    pub fn overflow(self, overflow: Overflow) -> Self {
        Self { overflow: Some(overflow), ..self }
    }

    /// Refuses a setting that a cast between these types would not obey.
    fn check(self, from: DType, to: DType) -> Result<()> {
        if matches!(to, DType::F16 | DType::F8 { .. }) {
            return Ok(());
        }
        match (self.rounding, self.overflow) {
            (Some(Rounding::Stochastic), _) => {
                refuse!(at "rounding", "only f16 and FP8 round stochastically, not {to}; leave it out")
            }
            (Some(_), _) if from.is_float() && !to.is_float() => {
                refuse!(at "rounding", "a cast to {to} does not round to nearest; leave it out, and use `round` first")
            }
            (_, Some(Overflow::Nan)) => {
                refuse!(at "overflow", "only f16 and FP8 overflow to NaN, not {to}; leave it out")
            }
            (_, Some(_)) if (from, to) == (DType::F64, DType::F32) => {
                refuse!(at "overflow", "f32 overflows to infinity; leave it out, and clamp with `min` and `max` first")
            }
            _ => Ok(()),
        }
    }
}

/// Converts `x` to `dtype` as the chip does. `out` is a tensor of that type and the shape of `x`,
/// or the name of a new one. A cast to the same type is a copy.
pub fn cast(
    graph: &mut Graph,
    x: &Tensor,
    dtype: DType,
    options: CastOptions,
    out: impl Into<Destination>,
) -> Result<Tensor> {
    graph.step("cast", |graph| {
        options.check(x.dtype(), dtype)?;
        let out = out.into().resolve(graph, dtype, x.shape())?;
        warn_without_fp8(graph, [x.dtype(), dtype]);
        convert(graph, x, &out, options)?;
        Ok(out)
    })
}

fn warn_without_fp8(graph: &mut Graph, [from, to]: [DType; 2]) {
    let chip = graph.target().chip();
    let is_fp8 = |dtype| matches!(dtype, DType::F8 { .. });
    if from != to && (is_fp8(from) || is_fp8(to)) && !chip.facts().has_fp8 {
        let message = format!("a {chip} has no FP8 instructions, so this cast follows the c600's");
        graph.warn(Diagnostic::new(Code::Suspicious, message, "use the target `c600`"));
    }
}

/// Copies by vertices, for an operation that turns out to have nothing else to do.
pub(super) fn copy(graph: &mut Graph, x: &Tensor, out: &Tensor) -> Result<()> {
    convert(graph, x, out, CastOptions::default())
}

fn convert(graph: &mut Graph, x: &Tensor, out: &Tensor, options: CastOptions) -> Result<()> {
    where_it_lives(graph, &[x], out, |vertex, outputs, out| Cast {
        x: vertex.built_in_whole(Role::Input, "x", &outputs.of(x)),
        out: vertex.built_in_whole(Role::Output, "out", &outputs.of(out)),
        stochastic: options.rounding.map(|rounding| rounding == Rounding::Stochastic),
        saturate: options.overflow.map(|overflow| overflow == Overflow::Saturate),
    })
}
