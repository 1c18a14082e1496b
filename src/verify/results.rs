//! What a case's run produced, and how that compares with what was expected.

use std::collections::BTreeMap;

use serde::Serialize;
use tilesim_codelets::vertex::WORKERS;

use super::case::{Content, Expected};
use crate::backend::Paths;
use crate::diag::{Diagnostic, Result};
use crate::engine::Engine;
use crate::graph::Tensor;
use crate::report::{Tolerance, WorkerSplit, check_size, with_hex};
use crate::tensor::{Array, element_name};

/// A case that did not pass.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// The case's id.
    pub id: String,
    /// What went wrong. A mismatch has both values, in decimal and hex.
    pub message: String,
    /// The tensor that differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tensor: Option<String>,
    /// The flat index of its first element that differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub element: Option<usize>,
    /// That element's tile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tile: Option<u32>,
    /// Its worker, where the elements were dealt out as the built-in codelets do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<u32>,
}

impl Failure {
    pub(super) fn new(id: &str, message: String) -> Self {
        Self { id: id.to_owned(), message, tensor: None, element: None, tile: None, worker: None }
    }
}

/// Which tile and worker made each element.
pub enum Origin {
    Host,
    /// The tensor's tiles, whose workers share their elements in this way.
    Tiles(Tensor, WorkerSplit),
    /// The array is `[tiles, 6, 4]`.
    Generators,
}

impl Origin {
    fn of(&self, index: usize) -> Option<(u32, u32)> {
        let Self::Tiles(tensor, split) = self else {
            let place = ((index / 4 / WORKERS) as u32, (index / 4 % WORKERS) as u32);
            return matches!(self, Self::Generators).then_some(place);
        };
        let part = tensor
            .parts()
            .into_iter()
            .find(|part| part.ranges.iter().any(|range| range.contains(&index)))?;
        let before: usize =
            part.ranges.iter().map(|range| index.min(range.end).saturating_sub(range.start)).sum();
        Some((part.tile, split.worker(before) as u32))
    }
}

#[derive(Default)]
pub struct Results {
    pub tensors: BTreeMap<String, (Array, Origin)>,
    pub paths: Paths,
    pub findings: Vec<Diagnostic>,
}

impl Results {
    /// Runs the engine, and reads these tensors.
    pub fn of_run(
        engine: &mut Engine,
        tensors: impl IntoIterator<Item = (String, Tensor)>,
    ) -> Result<Self> {
        engine.run()?;
        let mut results =
            Self { paths: engine.paths(), findings: engine.findings().to_vec(), ..Self::default() };
        for (name, tensor) in tensors {
            check_size(engine.graph(), &tensor)
                .map_err(|error| error.into_malformed().at(&name))?;
            let (values, grain) = (engine.read(&tensor)?, tensor.dtype().grain());
            results
                .tensors
                .insert(name, (values, Origin::Tiles(tensor, WorkerSplit::Grains(grain))));
        }
        Ok(results)
    }

    /// Adds every worker's registers as `state`.
    pub fn with_state(mut self, engine: &mut Engine) -> Result<Self> {
        self.tensors.insert("state".into(), (generator_state(engine)?, Origin::Generators));
        Ok(self)
    }

    /// The first way in which a result is not as expected.
    pub fn compare(&self, id: &str, name: &str, expected: &Expected) -> Option<Failure> {
        let failure =
            |message| Failure { tensor: Some(name.to_owned()), ..Failure::new(id, message) };
        let Some((actual, origin)) = self.tensors.get(name) else {
            return Some(failure(format!("the run gives no tensor `{name}`")));
        };
        let Expected { dtype, shape, content } = expected;
        if (actual.dtype(), actual.shape()) != (*dtype, shape) {
            return Some(failure(format!(
                "`{name}` is {} {:?}, but {dtype} {shape:?} is expected",
                actual.dtype(),
                actual.shape()
            )));
        }
        let (values, ulp) = match content {
            Content::Elements { values, ulp } => (values, *ulp),
            Content::Digest(digest) => {
                let got = actual.sha256();
                return (got != *digest).then(|| {
                    failure(format!("`{name}` has SHA-256 {got}, but {digest} is expected"))
                });
            }
        };
        let tolerance = ulp.map_or(Tolerance::default(), |units| Tolerance::default().ulp(units));
        let differs =
            |&(_, (got, want)): &(usize, (u64, u64))| !tolerance.allows(*dtype, got, want);
        let mut differences = actual.words().zip(values.words()).enumerate().filter(differs);
        let (index, (got, want)) = differences.next()?;
        let [got, want] = [got, want].map(|bits| with_hex(*dtype, bits));
        let (element, origin) = (element_name(name, shape, index), origin.of(index));
        let place = origin
            .map(|(tile, worker)| format!(" (tile {tile}, worker {worker})"))
            .unwrap_or_default();
        let count = 1 + differences.count();
        let message = format!(
            "{element}{place} is {got}, but {want} is expected; {count} of {} elements differ",
            actual.len()
        );
        let (tile, worker) = origin.unzip();
        Some(Failure { element: Some(index), tile, worker, ..failure(message) })
    }
}

/// Every worker's registers, as u32 `[tiles, 6, 4]`.
pub fn generator_state(engine: &mut Engine) -> Result<Array> {
    let generators = engine.generators()?;
    Array::new::<u32>(&[generators.len(), WORKERS, 4], bytemuck::cast_slice(generators))
}
