//! The elements that a page's findings and mismatches name, and where each one is.

use std::collections::BTreeMap;

use super::{COMPARISONS, FINDINGS, NOTES, Page};
use crate::diag::{Code, Diagnostic};
use crate::report::compare::{Comparison, Difference};
use crate::report::mapped::MappedArray;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Element {
    pub tile: u32,
    /// A position among the page's tensors.
    pub tensor: usize,
    pub index: usize,
}

impl Element {
    /// The address that makes the page show it.
    pub fn link(self) -> String {
        format!("#tile-{}/{}/{}", self.tile, self.tensor, self.index)
    }
}

/// The elements of findings, by the names that those give them.
pub struct Named<'a>(BTreeMap<&'a str, Option<Element>>);

impl<'a> Named<'a> {
    pub fn of(page: &'a Page) -> Self {
        let mut named = BTreeMap::new();
        for name in page.findings.iter().take(FINDINGS).flat_map(element_names) {
            named.entry(name).or_insert_with(|| locate(&page.tensors, name));
        }
        Self(named)
    }

    /// The element that a finding means by `name`, if the page has it.
    pub fn get(&self, finding: &Diagnostic, name: &str) -> Option<Element> {
        element_names(finding).find(|own| *own == name).and_then(|name| *self.0.get(name)?)
    }

    /// The element at which a finding was made.
    pub fn first(&self, finding: &Diagnostic) -> Option<Element> {
        self.get(finding, finding.place.element.as_ref()?)
    }

    pub fn all(&self) -> impl Iterator<Item = Element> {
        self.0.values().flatten().copied()
    }
}

/// The element of a finding's place, and the others that its sentences quote.
pub fn element_names(finding: &Diagnostic) -> impl Iterator<Item = &str> {
    let sentences = [&finding.message].into_iter().chain(finding.notes.iter().take(NOTES));
    let quoted = sentences.flat_map(|sentence| sentence.split('`').skip(1).step_by(2));
    let names = finding
        .place
        .element
        .as_deref()
        .into_iter()
        .chain(quoted.filter(|name| name.ends_with(']')));
    // An index outside a field follows the field's name, which a tensor may share.
    names.filter(|_| finding.code != Code::OutOfBounds)
}

/// An element's name without its index.
pub fn tensor_name(element: &str) -> &str {
    element.rsplit_once('[').map_or(element, |(tensor, _)| tensor)
}

fn locate(tensors: &[MappedArray], name: &str) -> Option<Element> {
    tensors.iter().enumerate().find_map(|(tensor, array)| {
        let index = flat_index(name.strip_prefix(&array.name)?, array.values.shape())?;
        let part = array
            .parts
            .iter()
            .find(|part| part.ranges.iter().any(|range| range.contains(&index)))?;
        Some(Element { tile: part.tile, tensor, index })
    })
}

/// Reads `[2, 3]`, or nothing for a scalar.
fn flat_index(text: &str, shape: &[usize]) -> Option<usize> {
    let indices: Vec<usize> =
        if text.is_empty() { Vec::new() } else { serde_json::from_str(text).ok()? };
    let is_inside =
        indices.len() == shape.len() && indices.iter().zip(shape).all(|(index, len)| index < len);
    is_inside.then(|| indices.iter().zip(shape).fold(0, |flat, (index, len)| flat * len + index))
}

/// Whether an array is one of the two that were compared.
pub fn is_side(comparison: &Comparison, array: &MappedArray) -> bool {
    comparison.sides.contains(&array.name) && comparison.shape == array.values.shape()
}

impl Page {
    /// The element of a difference, if the page has the tensor that was compared.
    pub(super) fn element_of(
        &self,
        comparison: &Comparison,
        difference: &Difference,
    ) -> Option<Element> {
        let tensor = self.tensors.iter().position(|array| is_side(comparison, array))?;
        Some(Element { tile: difference.tile, tensor, index: difference.index })
    }

    /// The comparisons that the page lists.
    pub(super) fn listed_comparisons(&self) -> &[Comparison] {
        &self.comparisons[..self.comparisons.len().min(COMPARISONS)]
    }
}
