//! The codelets of Graphcore's `poprand` library.
//!
//! `hardware` and `model` define them, one worker at a time; `batch` is their SIMD form.

mod batch;
mod distribution;
mod hardware;
mod kernel;
mod log_uniform;
mod model;
mod seed;

use std::fmt;
use std::str::FromStr;

pub use distribution::{BadParameter, Distribution};
pub use log_uniform::LogUniform;
pub use seed::{LoadGenerators, SaveGenerators, SetSeed};

use crate::num::FloatMode;
use crate::simd::SimdLevel;
use crate::vertex::{Fault, Field, Kernel, Outcome, Tile, Vertex, WORKERS, Worker};

/// The chip's work split overflows past this many elements on a tile, and leaves some unwritten.
pub const MAX_ELEMENTS_PER_TILE: usize = 98_303;

/// Which of the vendor's two generators the `poprand` operations reproduce.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// The chip: six distinct xoroshiro128aox streams on each tile.
    #[default]
    Hardware,
    /// The vendor's host model: one xoroshiro128+ stream with a fixed seed, the same on every tile.
    Model,
    /// The host model with the chip's output function.
    ModelAox,
}

impl Profile {
    /// Every profile.
    pub const ALL: &[Self] = &[Self::Hardware, Self::Model, Self::ModelAox];

    /// The name in files and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hardware => "hardware",
            Self::Model => "model",
            Self::ModelAox => "model-aox",
        }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Profile {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::ALL.iter().find(|known| known.name().eq_ignore_ascii_case(text.trim()));
        known.copied().ok_or(format!("unknown profile `{text}`; use hardware, model or model-aox"))
    }
}

/// Fills a tile's part of a tensor from a distribution.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// What to draw.
    pub distribution: Distribution,
    /// Whose generator to draw it from.
    pub profile: Profile,
    /// The input of dropout.
    pub x: Option<Field>,
    /// The samples.
    pub out: Field,
}

impl Sample {
    /// Elements that one draw, or one group of draws, makes.
    pub fn grain(&self) -> usize {
        match self.distribution {
            Distribution::UniformInt { scale: 0x100_0000.., .. }
                if self.profile == Profile::Hardware =>
            {
                1
            }
            Distribution::LogUniform(_) => 2,
            _ => self.out.dtype.grain(),
        }
    }

    fn dropout_input(&self) -> Field {
        self.x.expect("dropout is built with an input")
    }
}

impl Vertex for Sample {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        if self.distribution.copies() {
            for index in worker.share(self.out.len) {
                let bits = worker.load_bits(self.dropout_input(), index)?;
                worker.store_bits(self.out, index, bits)?;
            }
            return Ok(());
        }
        match self.profile {
            Profile::Hardware => hardware::compute(self, worker),
            Profile::Model | Profile::ModelAox => model::compute(self, worker),
        }
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], level: SimdLevel) -> Outcome {
        batch::sample(group, level)
    }

    fn name(&self) -> String {
        format!("poprand::{}<{}>", self.distribution.name(), self.out.dtype)
    }

    fn kernel(&self, mode: FloatMode) -> Result<Kernel, &'static str> {
        Ok(kernel::sample(self, mode))
    }

    fn instructions(&self) -> Option<u64> {
        let per_grain = match self.distribution {
            Distribution::Bernoulli { .. } => 1,
            Distribution::Dropout { .. } => 2,
            Distribution::TruncatedNormal { .. } | Distribution::LogUniform(_) => 12,
            _ => 4,
        };
        Some(per_grain * (self.out.len.div_ceil(self.grain() * WORKERS) as u64 + 1))
    }
}
