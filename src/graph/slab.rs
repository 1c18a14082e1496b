//! Strided boxes of indices, the unit in which views are walked, stored and copied.

use std::ops::Range;

/// Equally spaced indices. A stride of 0 repeats one index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dimension {
    pub len: usize,
    pub stride: usize,
}

impl Dimension {
    pub const SINGLE: Self = Self { len: 1, stride: 1 };

    /// The distance from the first index to the last.
    pub fn reach(self) -> usize {
        (self.len - 1) * self.stride
    }
}

/// The indices `start + Σ position × stride`, in row-major order. A slab is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slab {
    pub start: usize,
    /// Planes, rows and columns. Those that are not needed come first, and are `SINGLE`.
    pub dimensions: [Dimension; 3],
}

impl Slab {
    /// Up to three dimensions, outermost first. Those that continue each other are merged.
    pub fn new(start: usize, given: &[Dimension]) -> Self {
        let (mut dimensions, mut innermost) = ([Dimension::SINGLE; 3], 3);
        for &outer in given.iter().rev().filter(|dimension| dimension.len > 1) {
            match dimensions.get_mut(innermost) {
                Some(inner) if outer.stride == inner.stride * inner.len => inner.len *= outer.len,
                _ => {
                    innermost -= 1;
                    dimensions[innermost] = outer;
                }
            }
        }
        Self { start, dimensions }
    }

    pub fn from_range(range: Range<usize>) -> Self {
        let columns = Dimension { len: range.len(), stride: 1 };
        Self { start: range.start, dimensions: [Dimension::SINGLE, Dimension::SINGLE, columns] }
    }

    /// The indices, if they are consecutive.
    pub fn range(&self) -> Option<Range<usize>> {
        let [_, rows, columns] = self.dimensions;
        (rows.len == 1 && columns.stride == 1).then_some(self.start..self.start + columns.len)
    }

    pub fn len(&self) -> usize {
        self.dimensions.iter().map(|dimension| dimension.len).product()
    }

    /// The greatest index.
    pub fn last(&self) -> usize {
        self.start + self.dimensions.iter().map(|dimension| dimension.reach()).sum::<usize>()
    }

    pub fn at(self, start: usize) -> Self {
        Self { start, ..self }
    }

    /// The same shape, with its elements next to each other from `start` on.
    pub fn packed(&self, start: usize) -> Self {
        let [planes, rows, columns] = self.dimensions.map(|dimension| dimension.len);
        let dimensions = [(planes, rows * columns), (rows, columns), (columns, 1)];
        Self { start, dimensions: dimensions.map(|(len, stride)| Dimension { len, stride }) }
    }

    /// The outermost dimension in use, and the slab at its first position.
    pub fn peel(mut self) -> (Dimension, Self) {
        let outermost = self.dimensions.iter().position(|dimension| dimension.len > 1);
        let outer = &mut self.dimensions[outermost.unwrap_or(2)];
        (std::mem::replace(outer, Dimension::SINGLE), self)
    }

    /// Where each row starts.
    pub fn row_starts(&self) -> impl Iterator<Item = usize> + use<> {
        let (start, [planes, rows, _]) = (self.start, self.dimensions);
        (0..planes.len).flat_map(move |plane| {
            (0..rows.len).map(move |row| start + plane * planes.stride + row * rows.stride)
        })
    }

    /// The indices in order, as ranges.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let Dimension { len, stride } = self.dimensions[2];
        let (count, each) = if stride == 1 { (1, len) } else { (len, 1) };
        self.row_starts().flat_map(move |row| {
            (0..count).map(move |piece| row + piece * stride..row + piece * stride + each)
        })
    }

    /// The same indices without repeats, in the order that makes the fewest ranges.
    pub fn distinct(&self) -> Self {
        let mut dimensions = self.dimensions;
        for dimension in dimensions.iter_mut().filter(|dimension| dimension.stride == 0) {
            dimension.len = 1;
        }
        dimensions.sort_by_key(|dimension| std::cmp::Reverse(dimension.stride));
        Self::new(self.start, &dimensions)
    }

    /// Whether `next` is one more row (`level` 1) or plane (`level` 0) of this slab.
    fn is_continued_by(&self, next: &Self, level: usize) -> bool {
        let is_flat = |slab: &Self, above| slab.dimensions[..above].iter().all(|d| d.len == 1);
        let Dimension { len, stride } = self.dimensions[level];
        let is_in_step = match len {
            1 => next.start >= self.start,
            _ => next.start == self.start + len * stride,
        };
        is_in_step
            && self.dimensions[level + 1..] == next.dimensions[level + 1..]
            && is_flat(self, level)
            && is_flat(next, level + 1)
    }
}

/// Gathers rows into as few slabs as it can, while keeping their order. An entry has a slab for
/// each of `N` sides, such as the source and the target of a copy, which stay of one shape.
#[derive(Clone, Debug, Default)]
pub struct SlabList<const N: usize>(Vec<[Slab; N]>);

impl<const N: usize> SlabList<N> {
    pub fn push(&mut self, next: [Slab; N]) {
        if !self.0.last_mut().is_some_and(|last| extend(last, &next, 1)) {
            self.close_plane();
            self.0.push(next);
        }
    }

    /// The last entry can gain no more rows, so it may now be a plane of the one before.
    fn close_plane(&mut self) {
        if let [.., before, last] = self.0.as_mut_slice()
            && before[0].dimensions[1].len > 1
            && extend(before, last, 0)
        {
            self.0.pop();
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn finish(mut self) -> Vec<[Slab; N]> {
        self.close_plane();
        self.0
    }
}

/// Extends every side, or none. It runs for each row of a halo, so `level` should be a constant.
#[inline(always)]
fn extend<const N: usize>(sides: &mut [Slab; N], next: &[Slab; N], level: usize) -> bool {
    if !sides.iter().zip(next).all(|(side, next)| side.is_continued_by(next, level)) {
        return false;
    }
    for (side, next) in sides.iter_mut().zip(next) {
        let dimension = &mut side.dimensions[level];
        if dimension.len == 1 {
            dimension.stride = next.start - side.start;
        }
        dimension.len += 1;
    }
    true
}
