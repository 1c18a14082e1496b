//! The elements that a view names, in order. A layout's size follows the operations that made it,
//! not the number of its elements.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::slab::{Dimension, Slab, SlabList};
use super::variable::{Use, Uses, Variable};

/// A flat sequence of variables' elements.
#[derive(Clone, Debug)]
pub enum Layout {
    Empty,
    /// Consecutive elements of one variable. A single element is always a span.
    Span {
        variable: Arc<Variable>,
        start: usize,
        len: usize,
    },
    Strided(Arc<Strided>),
    Joined(Arc<Joined>),
}

/// Elements picked from another layout by strides.
#[derive(Debug)]
pub struct Strided {
    pub(super) source: Layout,
    pub(super) offset: usize,
    pub(super) outer: Vec<Dimension>,
    pub(super) row: Dimension,
    len: usize,
    depth: usize,
}

/// Layouts that take turns, `rounds` times, each giving an equal chunk of itself each time.
#[derive(Debug)]
pub struct Joined {
    pub(super) parts: Vec<Layout>,
    /// Where each part's chunk starts in a round, and then the length of a round.
    edges: Vec<usize>,
    pub(super) rounds: usize,
    depth: usize,
}

/// Takes a slab, and says whether the walk should go on.
type Visit<'v, 'a> = &'v mut dyn FnMut(&'a Arc<Variable>, Slab) -> bool;

impl Layout {
    pub fn whole(variable: Arc<Variable>) -> Self {
        match variable.len() {
            0 => Self::Empty,
            len => Self::Span { variable, start: 0, len },
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Empty => 0,
            Self::Span { len, .. } => *len,
            Self::Strided(strided) => strided.len,
            Self::Joined(joined) => joined.round() * joined.rounds,
        }
    }

    /// The variable, if these are all its elements in order.
    pub fn whole_variable(&self) -> Option<&Variable> {
        match self {
            Self::Span { variable, len, .. } if *len == variable.len() => Some(variable),
            _ => None,
        }
    }

    /// Whether both are the same consecutive elements.
    pub fn is_same_span(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Span { variable: a, start, len },
                Self::Span { variable: b, start: from, len: count },
            ) => Arc::ptr_eq(a, b) && (start, len) == (from, count),
            _ => false,
        }
    }

    /// The variable and bytes of a layout whose elements are consecutive.
    pub fn span(&self) -> Option<(usize, Range<usize>)> {
        let Self::Span { variable, start, len } = self else { return None };
        let size = variable.dtype.size();
        Some((variable.id, start * size..(start + len) * size))
    }

    /// How many layouts lie between this one and its variables.
    pub fn depth(&self) -> usize {
        match self {
            Self::Empty | Self::Span { .. } => 0,
            Self::Strided(strided) => strided.depth,
            Self::Joined(joined) => joined.depth,
        }
    }

    /// The elements at `offset + Σ index × stride`, in row-major order.
    pub fn strided(&self, offset: usize, dimensions: impl IntoIterator<Item = Dimension>) -> Self {
        let mut outer: Vec<Dimension> = Vec::new();
        for next in dimensions.into_iter().filter(|dimension| dimension.len != 1) {
            match outer.last_mut() {
                _ if next.len == 0 => return Self::Empty,
                Some(last) if last.stride == next.stride * next.len => {
                    *last = Dimension { len: last.len * next.len, stride: next.stride };
                }
                _ => outer.push(next),
            }
        }
        let row = outer.pop().unwrap_or(Dimension::SINGLE);
        if outer.is_empty() && row.stride == 1 {
            return self.window(offset..offset + row.len);
        }
        self.wrap(offset, outer, row)
    }

    pub(super) fn wrap(&self, offset: usize, outer: Vec<Dimension>, row: Dimension) -> Self {
        let len = outer.iter().map(|dimension| dimension.len).product::<usize>() * row.len;
        let depth = self.depth() + 1;
        Self::Strided(Arc::new(Strided { source: self.clone(), offset, outer, row, len, depth }))
    }

    /// The elements in `range`, as plainly as they can be had.
    pub fn window(&self, range: Range<usize>) -> Self {
        let len = range.len();
        match self {
            _ if len == 0 => Self::Empty,
            _ if len == self.len() => self.clone(),
            Self::Span { variable, start, .. } => {
                Self::Span { variable: variable.clone(), start: start + range.start, len }
            }
            Self::Strided(strided) if strided.locate(range.start).1 >= len => {
                let row = Dimension { len, stride: strided.row.stride };
                strided.source.strided(strided.locate(range.start).0, [row])
            }
            Self::Joined(joined) if joined.locate(range.start).2 >= len => {
                let (part, start, _) = joined.locate(range.start);
                part.window(start..start + len)
            }
            _ => self.wrap(range.start, Vec::new(), Dimension { len, stride: 1 }),
        }
    }

    /// See [`Joined`]. One round is plain concatenation.
    pub fn join(layouts: impl IntoIterator<Item = Self>, rounds: usize) -> Self {
        let mut parts: Vec<Self> = Vec::new();
        for next in layouts.into_iter().filter(|layout| layout.len() > 0) {
            match (parts.last_mut(), &next) {
                (
                    Some(Self::Span { variable, start, len }),
                    Self::Span { variable: other, start: other_start, len: more },
                ) if rounds == 1
                    && Arc::ptr_eq(variable, other)
                    && *start + *len == *other_start =>
                {
                    *len += more;
                }
                _ => parts.push(next),
            }
        }
        if parts.len() <= 1 {
            return parts.pop().unwrap_or(Self::Empty);
        }
        let mut edges = vec![0];
        for (position, part) in parts.iter().enumerate() {
            edges.push(edges[position] + part.len() / rounds);
        }
        let depth = parts.iter().map(Self::depth).max().unwrap_or(0) + 1;
        Self::Joined(Arc::new(Joined { parts, edges, rounds, depth }))
    }

    /// Visits all the elements in order, in slabs that are as large as the layout allows.
    pub fn slabs<'a>(&'a self, mut visit: impl FnMut(&'a Arc<Variable>, Slab)) {
        self.all_slabs(|variable, slab| {
            visit(variable, slab);
            true
        });
    }

    /// Whether `test` holds for every slab. It stops at the first for which it does not.
    pub fn all_slabs<'a>(&'a self, mut test: impl FnMut(&'a Arc<Variable>, Slab) -> bool) -> bool {
        match self {
            Self::Empty => true,
            Self::Span { variable, start, len } => {
                test(variable, Slab::from_range(*start..start + len))
            }
            _ => self.walk(Slab::from_range(0..self.len()), &mut test),
        }
    }

    /// The variables that it was made from, though a slice may have left some out. Finding them
    /// takes no longer for a view with billions of slabs.
    pub fn sources(&self) -> Vec<&Arc<Variable>> {
        let (mut sources, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![self]);
        while let Some(layout) = pending.pop() {
            match layout {
                Self::Span { variable, .. } if seen.insert(Arc::as_ptr(variable).addr()) => {
                    sources.push(variable);
                }
                Self::Strided(strided) => pending.push(&strided.source),
                Self::Joined(joined) if seen.insert(Arc::as_ptr(joined).addr()) => {
                    pending.extend(&joined.parts);
                }
                _ => {}
            }
        }
        sources
    }

    /// The variables that it names.
    pub fn uses(&self, is_written: bool) -> Vec<Use> {
        let mut uses = Uses::default();
        self.slabs(|variable, _| uses.add(variable, is_written));
        uses.finish()
    }

    /// The variable of the element at `index`.
    pub fn variable_at(&self, index: usize) -> Option<&Arc<Variable>> {
        match self {
            Self::Empty => None,
            Self::Span { variable, .. } => Some(variable),
            Self::Strided(strided) => strided.source.variable_at(strided.locate(index).0),
            Self::Joined(joined) => {
                let (part, index, _) = joined.locate(index);
                part.variable_at(index)
            }
        }
    }

    /// The elements, if they are one slab of one variable.
    pub fn single_slab(&self) -> Option<(&Arc<Variable>, Slab)> {
        if let Self::Span { variable, start, len } = self {
            return Some((variable, Slab::from_range(*start..start + len)));
        }
        let (mut first, mut list) = (None, SlabList::default());
        // The last two entries of the list may yet become one, but not three.
        let may_be_one = self.all_slabs(|variable, slab| {
            list.push([slab]);
            *first.get_or_insert(variable) == variable && list.len() <= 2
        });
        match list.finish()[..] {
            [[slab]] if may_be_one => Some((first?, Slab::new(slab.start, &slab.dimensions))),
            _ => None,
        }
    }

    /// Visits the elements at a slab of positions in this layout.
    ///
    /// A slab of a view is often a slab of what it views, but not where it runs over the end of a
    /// row or of a part. So as much of the outermost dimension as stays a slab goes down at once,
    /// and if not even one position of it does, the next dimension is cut up in the same way.
    fn walk<'a>(&'a self, slab: Slab, visit: Visit<'_, 'a>) -> bool {
        match (self, slab.range()) {
            (Self::Span { variable, start, .. }, _) => {
                return visit(variable, slab.at(start + slab.start));
            }
            (Self::Strided(strided), Some(range)) => return strided.walk_range(range, visit),
            _ => {}
        }
        let (outer, inner) = slab.peel();
        let mut done = 0;
        while done < outer.len {
            let first = inner.at(inner.start + done * outer.stride);
            let rest = Dimension { len: outer.len - done, ..outer };
            let below = match self {
                Self::Strided(strided) => strided.descend(first, rest),
                Self::Joined(joined) => joined.descend(first, rest),
                Self::Empty | Self::Span { .. } => return true,
            };
            let (layout, slab) = below.unwrap_or((self, first));
            if !layout.walk(slab, visit) {
                return false;
            }
            done += slab.len() / first.len();
        }
        true
    }

    /// The variable of the element at `index`, and its index there.
    pub fn resolve(&self, index: usize) -> Option<(Arc<Variable>, usize)> {
        match self.window(index..index.saturating_add(1).min(self.len())) {
            Self::Span { variable, start, .. } => Some((variable, start)),
            _ => None,
        }
    }

    /// Names the element at `index` by its variable, as in `x[2, 3]`.
    pub fn element(&self, index: usize) -> Option<String> {
        self.resolve(index).map(|(variable, index)| variable.element(index))
    }
}

impl Strided {
    /// An element's position in the source, and how many from it on are left in its row.
    fn locate(&self, index: usize) -> (usize, usize) {
        let (mut rows, column) = (index / self.row.len, index % self.row.len);
        let mut position = self.offset + column * self.row.stride;
        for dimension in self.outer.iter().rev() {
            position += rows % dimension.len * dimension.stride;
            rows /= dimension.len;
        }
        (position, self.row.len - column)
    }

    /// Visits consecutive positions: the rest of a row, then whole rows, then whole planes.
    fn walk_range<'a>(&'a self, mut range: Range<usize>, visit: Visit<'_, 'a>) -> bool {
        let mut innermost = [Dimension::SINGLE, Dimension::SINGLE, self.row];
        for (kept, outer) in innermost[..2].iter_mut().rev().zip(self.outer.iter().rev()) {
            *kept = *outer;
        }
        while !range.is_empty() {
            // `unit` elements make one position of the dimension at `level`.
            let (mut level, mut unit) = (2, 1);
            while level > 0 {
                let whole = unit * innermost[level].len;
                if !range.start.is_multiple_of(whole) || whole > range.len() {
                    break;
                }
                (level, unit) = (level - 1, whole);
            }
            let mut dimensions = innermost;
            let len = &mut dimensions[level].len;
            *len = (*len - range.start / unit % *len).min(range.len() / unit);
            let slab = Slab::new(self.locate(range.start).0, &dimensions[level..]);
            if !self.source.walk(slab, visit) {
                return false;
            }
            range.start += slab.len();
        }
        true
    }

    /// The source's slab for `first` and as many of its `repeats` as stay one slab.
    ///
    /// Positions and strides are split into an index for each dimension. While no sum of indices
    /// passes the end of its dimension, nothing carries, and the strides are the source's too.
    fn descend(&self, first: Slab, repeats: Dimension) -> Option<(&Layout, Slab)> {
        let [_, rows, columns] = first.dimensions;
        let mut rest = [first.start, repeats.stride, rows.stride, columns.stride];
        let (mut mapped, mut count) = ([self.offset, 0, 0, 0], repeats.len);
        for dimension in self.outer.iter().chain([&self.row]).rev() {
            let indices = rest.map(|rest| rest % dimension.len);
            rest = rest.map(|rest| rest / dimension.len);
            let [start, repeat, row, column] = indices;
            let last = start + row * (rows.len - 1) + column * (columns.len - 1);
            let room = (dimension.len - 1).checked_sub(last)?;
            if let Some(more) = room.checked_div(repeat) {
                count = count.min(1 + more);
            }
            for (mapped, index) in mapped.iter_mut().zip(indices) {
                *mapped += index * dimension.stride;
            }
        }
        let [start, repeat, row, column] = mapped;
        let dimensions = [(count, repeat), (rows.len, row), (columns.len, column)];
        Some((
            &self.source,
            Slab::new(start, &dimensions.map(|(len, stride)| Dimension { len, stride })),
        ))
    }
}

impl Joined {
    fn round(&self) -> usize {
        self.edges[self.parts.len()]
    }

    /// An element's part, its position there, and how many from it on are left in the chunk.
    fn locate(&self, index: usize) -> (&Layout, usize, usize) {
        let (round, within) = (index / self.round(), index % self.round());
        let part = self.edges.partition_point(|&edge| edge <= within) - 1;
        let (begin, end) = (self.edges[part], self.edges[part + 1]);
        (&self.parts[part], round * (end - begin) + within - begin, end - within)
    }

    /// A part's slab for `first` and as many of its `repeats` as lie in the same chunk.
    fn descend(&self, first: Slab, repeats: Dimension) -> Option<(&Layout, Slab)> {
        let (part, start, left) = self.locate(first.start);
        let room = (left - 1).checked_sub(first.last() - first.start)?;
        let len =
            room.checked_div(repeats.stride).map_or(repeats.len, |more| repeats.len.min(1 + more));
        let [_, rows, columns] = first.dimensions;
        Some((part, Slab::new(start, &[Dimension { len, ..repeats }, rows, columns])))
    }
}
