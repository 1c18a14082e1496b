//! Sets of variables' elements, for finding those that several views share.

use std::ops::Range;

use super::layout::Layout;
use super::slab::Slab;

const WORD: usize = u64::BITS as usize;
const PAGE_WORDS: usize = 64;
const PAGE: usize = PAGE_WORDS * WORD;

enum Page {
    Full,
    Bits(Box<[u64; PAGE_WORDS]>),
}

/// A sparse bitmap. Its size follows the pages that are partly in it, and never exceeds a bit for
/// each element of the variables, however scattered a view is.
#[derive(Default)]
pub struct ElementSet {
    /// By variable and page number.
    pages: foldhash::HashMap<(usize, usize), Page>,
    /// Those that have pages. Most that are searched for have none.
    variables: foldhash::HashSet<usize>,
}

/// The pieces of `range` between multiples of `size`: each one's number, and its range within that.
fn split(range: Range<usize>, size: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    (range.start / size..range.end.div_ceil(size)).map(move |number| {
        let base = number * size;
        (number, range.start.max(base) - base..range.end.min(base + size) - base)
    })
}

fn mask(bits: Range<usize>) -> u64 {
    u64::MAX >> (WORD - bits.len()) << bits.start
}

impl ElementSet {
    pub fn of(layout: &Layout) -> Self {
        let mut set = Self::default();
        layout.slabs(|variable, slab| {
            set.insert(variable.id, slab);
        });
        set
    }

    /// Adds a slab. Gives an element that was in the set already, or that the slab repeats.
    pub fn insert(&mut self, variable: usize, slab: Slab) -> Option<usize> {
        self.variables.insert(variable);
        let distinct = slab.distinct();
        let mut repeated = (distinct.len() < slab.len()).then_some(slab.start);
        for range in distinct.ranges() {
            for (number, within) in split(range, PAGE) {
                let found = self.insert_in_page((variable, number), within);
                repeated = repeated.or(found.map(|index| number * PAGE + index));
            }
        }
        repeated
    }

    fn insert_in_page(&mut self, key: (usize, usize), within: Range<usize>) -> Option<usize> {
        if within.len() == PAGE {
            return self.pages.insert(key, Page::Full)?.find(within, |_| true);
        }
        let page = self.pages.entry(key).or_insert_with(|| Page::Bits(Box::new([0; PAGE_WORDS])));
        let repeated = page.find(within.clone(), |_| true);
        if let Page::Bits(words) = page {
            split(within, WORD).for_each(|(word, bits)| words[word] |= mask(bits));
        }
        repeated
    }

    pub fn contains(&self, variable: usize, index: usize) -> bool {
        self.find(variable, Slab::from_range(index..index + 1), |_| true).is_some()
    }

    /// The first element of a slab that is in the set, and is `wanted`.
    pub fn find(
        &self,
        variable: usize,
        slab: Slab,
        mut wanted: impl FnMut(usize) -> bool,
    ) -> Option<usize> {
        if !self.variables.contains(&variable) {
            return None;
        }
        for range in slab.distinct().ranges() {
            for (number, within) in split(range, PAGE) {
                let Some(page) = self.pages.get(&(variable, number)) else { continue };
                if let Some(index) = page.find(within, |index| wanted(number * PAGE + index)) {
                    return Some(number * PAGE + index);
                }
            }
        }
        None
    }
}

impl Page {
    fn find(&self, within: Range<usize>, mut wanted: impl FnMut(usize) -> bool) -> Option<usize> {
        for (word, bits) in split(within, WORD) {
            let mut present = match self {
                Self::Full => mask(bits),
                Self::Bits(words) => mask(bits) & words[word],
            };
            while present != 0 {
                let index = word * WORD + present.trailing_zeros() as usize;
                if wanted(index) {
                    return Some(index);
                }
                present &= present - 1;
            }
        }
        None
    }
}
