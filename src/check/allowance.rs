//! Findings that the user has asked to be warnings.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use super::finding::{Finding, Hazard};
use crate::cpp::compile::names;
use crate::diag::{Code, Error, Result, refuse};
use crate::graph::Description;

/// The reads among [`Code::OutOfBounds`].
const OVER_READ: &str = "over-read";
/// The findings of a checked run, which goes on after them.
const CODES: [Code; 7] = [
    Code::Race,
    Code::SubwordRace,
    Code::Uninitialised,
    Code::StaleOutput,
    Code::OutOfBounds,
    Code::Misaligned,
    Code::TileMemory,
];

/// A kind of finding that a checked run reports as a warning, everywhere or in one vertex.
///
/// It is written `CODE` or `CODE:VERTEX`. `CODE` is the name of a [`Code`] that only a checked run
/// finds, or `over-read` for the reads among `out-of-bounds`. A template's name without arguments
/// stands for all its instances.
///
/// ```
/// let options = tilesim::Options::default().check(true).allow("over-read:Blur".parse()?);
/// # Ok::<(), tilesim::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowance {
    code: Code,
    is_for_reads: bool,
    vertex: Option<String>,
}

impl FromStr for Allowance {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, vertex) = match text.split_once(':') {
            Some((name, "")) => refuse!("name a vertex after `{name}:`, or leave the colon out"),
            Some((name, vertex)) => (name, Some(vertex.to_owned())),
            None => (text, None),
        };
        if name == OVER_READ {
            return Ok(Self { code: Code::OutOfBounds, is_for_reads: true, vertex });
        }
        let Some(code) = CODES.into_iter().find(|code| code.name() == name) else {
            let known = Self::names().collect::<Vec<_>>().join(", ");
            refuse!("`{name}` is no finding that a check can allow; use one of {known}");
        };
        Ok(Self { code, is_for_reads: false, vertex })
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_for_reads { OVER_READ } else { self.code.name() })?;
        self.vertex.iter().try_for_each(|vertex| write!(f, ":{vertex}"))
    }
}

impl Allowance {
    /// What may come before the colon.
    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        CODES.map(Code::name).into_iter().chain([OVER_READ])
    }

    pub(crate) fn covers(&self, finding: &Finding) -> bool {
        let is_read = matches!(finding.hazard, Hazard::OverRead { .. });
        let is_there = match (&self.vertex, &finding.place.vertex) {
            (Some(written), Some(vertex)) => names_vertex(written, vertex),
            (Some(_), None) => false,
            (None, _) => true,
        };
        finding.hazard.code() == self.code && (is_read || !self.is_for_reads) && is_there
    }
}

/// Refuses an allowance for a vertex that the graph lacks, which is likely a misspelling.
pub fn check_vertices(allowances: &[Allowance], graph: &Description) -> Result<()> {
    let mut named = allowances.iter().filter_map(|allowance| allowance.vertex.as_ref()).peekable();
    if named.peek().is_none() {
        return Ok(());
    }
    let mut known = BTreeSet::new();
    for group in graph.sets.iter().flatten() {
        known.extend(group.vertices.iter().map(|vertex| group.code.name(vertex)));
    }
    named.try_for_each(|written| check_vertex(written, &known)).map_err(|error| error.at("allow"))
}

/// Refuses a name that stands for none of the `known` vertices.
pub fn check_vertex(written: &str, known: &BTreeSet<String>) -> Result<()> {
    if known.iter().any(|vertex| names_vertex(written, vertex)) {
        return Ok(());
    }
    let mut nearest: Vec<_> = known.iter().collect();
    nearest.sort_by_cached_key(|vertex| strsim::levenshtein(vertex, written));
    let nearest: Vec<_> = nearest.iter().take(5).map(|vertex| format!("`{vertex}`")).collect();
    let advice = if nearest.is_empty() { "none".to_owned() } else { nearest.join(", ") };
    refuse!("the program has no vertex `{written}`; it has {advice}");
}

/// Whether what the user wrote stands for the vertex of this name.
pub fn names_vertex(written: &str, vertex: &str) -> bool {
    let loose = |name| names::loosened(&names::normalised(name, &Default::default()));
    vertex.split('<').next() == Some(written) || loose(written) == loose(vertex)
}
