//! The values that the page lists for each tile, within a budget.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::{Value, json};
use tilesim_codelets::vertex::WORKERS;

use super::Page;
use super::elements::{Element, is_side};
use crate::graph::Part;
use crate::report::mapped::MappedArray;
use crate::tensor::read_word;

/// Elements listed from the start of one tensor's share of one tile, at the most.
const VALUES_IN_A_SHARE: usize = 1536;
/// Elements listed on each side of a named one.
const NEIGHBOURS: usize = 4;
/// What a share's description takes, counted in values.
const SHARE_COST: usize = 4;
/// Index ranges named for one share.
const RANGES: usize = 4;

/// What one tile holds of one tensor.
struct Share<'a> {
    tensor: usize,
    array: &'a MappedArray,
    part: &'a Part,
    /// The indices of its named elements.
    named: Vec<usize>,
}

/// Listed elements whose indices are consecutive.
struct Run {
    /// The position of the first in its share.
    offset: usize,
    indices: Range<usize>,
}

/// The shares of as many of these tiles as fit in `budget` values, with the named elements among
/// them. A tile that is left out is absent, and one that holds nothing has an empty list.
pub fn shares(
    page: &Page,
    named: &BTreeSet<Element>,
    by_interest: &[usize],
    budget: usize,
) -> BTreeMap<usize, Vec<Value>> {
    let (mut tiles, mut spent) = (Vec::new(), 0);
    for &tile in by_interest {
        let shares = shares_on(page, named, tile as u32);
        spent += shares.iter().map(|share| share.cost(0)).sum::<usize>();
        if spent > budget {
            break;
        }
        tiles.push((tile, shares));
    }
    let fits = |&quota: &usize| {
        tiles.iter().flat_map(|(_, shares)| shares).map(|share| share.cost(quota)).sum::<usize>()
            <= budget
    };
    let quota = (0..7).map(|halvings| VALUES_IN_A_SHARE >> halvings).find(fits).unwrap_or(0);
    let listed = |shares: &[Share]| shares.iter().map(|share| share.to_json(page, quota)).collect();
    tiles.iter().map(|(tile, shares)| (*tile, listed(shares))).collect()
}

fn shares_on<'a>(page: &'a Page, named: &BTreeSet<Element>, tile: u32) -> Vec<Share<'a>> {
    let share = |(tensor, array): (usize, &'a MappedArray)| {
        let at = array.parts.binary_search_by_key(&tile, |part| part.tile).ok()?;
        let [first, last] = [0, usize::MAX].map(|index| Element { tile, tensor, index });
        let named = named.range(first..=last).map(|element| element.index).collect();
        Some(Share { tensor, array, part: &array.parts[at], named })
    };
    page.tensors.iter().enumerate().filter_map(share).collect()
}

impl Share<'_> {
    /// How many elements are listed from its start: at the least, one grain of each worker.
    fn head(&self, quota: usize) -> usize {
        self.part.len().min(quota.max(WORKERS * self.array.values.dtype().grain()))
    }

    fn cost(&self, quota: usize) -> usize {
        let values =
            self.part.len().min(self.head(quota) + self.named.len() * (2 * NEIGHBOURS + 1));
        // A run takes about as much text as a value.
        SHARE_COST + values + values.min(self.part.ranges.len())
    }

    /// The head, and each named element with its neighbours.
    fn runs(&self, quota: usize) -> Vec<Run> {
        let ranges = || {
            self.part.ranges.iter().scan(0, |end, range| {
                *end += range.len();
                Some((*end - range.len(), range))
            })
        };
        let mut offsets: BTreeSet<_> = (0..self.head(quota)).collect();
        for index in &self.named {
            if let Some((start, range)) = ranges().find(|(_, range)| range.contains(index)) {
                let offset = start + (index - range.start);
                offsets.extend(offset.saturating_sub(NEIGHBOURS)..=offset + NEIGHBOURS);
            }
        }
        let (mut runs, last) = (Vec::<Run>::new(), offsets.last().copied().unwrap_or(0));
        for (start, range) in ranges().take_while(|&(start, _)| start <= last) {
            for &offset in offsets.range(start..start + range.len()) {
                let index = range.start + (offset - start);
                match runs.last_mut() {
                    Some(run)
                        if (run.indices.end, run.offset + run.indices.len()) == (index, offset) =>
                    {
                        run.indices.end += 1;
                    }
                    _ => runs.push(Run { offset, indices: index..index + 1 }),
                }
            }
        }
        runs
    }

    /// As `share` in `page.js` takes it apart.
    fn to_json(&self, page: &Page, quota: usize) -> Value {
        let Self { tensor, array, part, .. } = self;
        let (dtype, runs) = (array.values.dtype(), self.runs(quota));
        let indices = || runs.iter().flat_map(|run| run.indices.clone());
        let text = |spell: &dyn Fn(u64) -> String| {
            let word =
                |index| read_word(&array.values.bytes()[index * dtype.size()..][..dtype.size()]);
            indices().map(|index| spell(word(index))).collect::<Vec<_>>().join(" ")
        };
        let comparisons: Vec<_> =
            page.comparisons.iter().filter(|comparison| is_side(comparison, array)).collect();
        let state = |index| {
            if !array.is_written(index) {
                'u'
            } else if comparisons.iter().any(|comparison| comparison.differs_at(index)) {
                'd'
            } else {
                ' '
            }
        };
        json!([
            tensor,
            part.len(),
            part.ranges
                .iter()
                .take(RANGES)
                .map(|range| [range.start, range.end])
                .collect::<Vec<_>>(),
            part.ranges.len(),
            runs.iter()
                .map(|run| [run.offset, run.indices.start, run.indices.len()])
                .collect::<Vec<_>>(),
            text(&|bits| dtype.show(bits)),
            text(&|bits| dtype.hex(bits)),
            indices().map(state).collect::<String>().trim_end(),
        ])
    }
}
