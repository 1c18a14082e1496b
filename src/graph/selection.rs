//! Some of a tensor's flat indices, kept as slabs so that blocks and columns stay small.

use std::ops::Range;

use super::slab::{Slab, SlabList};

/// Flat indices in a given order. Equal sequences of indices make equal selections.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    slabs: Vec<Slab>,
    len: usize,
}

/// Collects ranges into a [`Selection`].
#[derive(Default)]
pub struct SelectionBuilder {
    closed: SlabList<1>,
    /// The last range, which the next may continue.
    open: Range<usize>,
}

impl SelectionBuilder {
    pub fn push(&mut self, range: Range<usize>) {
        if range.start == self.open.end {
            self.open.end = range.end;
        } else if !range.is_empty() {
            self.close();
            self.open = range;
        }
    }

    fn close(&mut self) {
        if !self.open.is_empty() {
            self.closed.push([Slab::from_range(self.open.clone())]);
        }
    }

    pub fn finish(mut self) -> Selection {
        self.close();
        let slabs = self.closed.finish().into_flattened();
        Selection { len: slabs.iter().map(Slab::len).sum(), slabs }
    }
}

impl FromIterator<Range<usize>> for Selection {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        let mut builder = SelectionBuilder::default();
        ranges.into_iter().for_each(|range| builder.push(range));
        builder.finish()
    }
}

impl Selection {
    /// A range of each dimension of `shape`.
    pub fn of_block(shape: &[usize], block: &[Range<usize>]) -> Self {
        let Some((columns, outer)) = block.split_last() else {
            return std::iter::once(0..1).collect();
        };
        let row = |mut number: usize| {
            let (mut start, mut stride) = (0, shape[outer.len()]);
            for (range, len) in outer.iter().zip(shape).rev() {
                start += (range.start + number % range.len()) * stride;
                number /= range.len();
                stride *= len;
            }
            start + columns.start..start + columns.end
        };
        (0..outer.iter().map(Range::len).product()).map(row).collect()
    }

    /// The range of each dimension of `shape`, if these indices are a block of it in order.
    pub fn block(&self, shape: &[usize]) -> Option<Vec<Range<usize>>> {
        let (mut first, mut last) = (self.slabs.first()?.start, self.slabs.last()?.last());
        let mut block = vec![0..0; shape.len()];
        for (range, len) in block.iter_mut().zip(shape).rev() {
            *range = first % len..last % len + 1;
            (first, last) = (first / len, last / len);
        }
        let volume: usize = block.iter().map(Range::len).product();
        (volume == self.len && Self::of_block(shape, &block) == *self).then_some(block)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn slabs(&self) -> &[Slab] {
        &self.slabs
    }

    /// The indices, if they are consecutive.
    pub fn range(&self) -> Option<Range<usize>> {
        let [slab] = self.slabs.as_slice() else { return None };
        slab.range()
    }

    /// The indices as ranges, none of which continues the one before.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.slabs.iter().flat_map(Slab::ranges)
    }
}

/// The elements of a tensor that one tile holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share {
    pub tile: u32,
    /// In ascending order.
    pub elements: Selection,
}

/// Sorts ranges, which come in ascending order, into their tiles' shares.
#[derive(Default)]
pub struct SharesBuilder(foldhash::HashMap<u32, SelectionBuilder>);

impl SharesBuilder {
    pub fn push(&mut self, tile: u32, range: Range<usize>) {
        self.0.entry(tile).or_default().push(range);
    }

    /// In the order of the tiles.
    pub fn finish(self) -> Vec<Share> {
        let share =
            |(tile, builder): (u32, SelectionBuilder)| Share { tile, elements: builder.finish() };
        let mut shares: Vec<_> = self.0.into_iter().map(share).collect();
        shares.sort_unstable_by_key(|share| share.tile);
        shares
    }
}
