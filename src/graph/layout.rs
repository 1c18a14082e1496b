//! The elements that a view names, in order. A layout's size follows the operations that made it,
//! not the number of its elements.

use std::ops::Range;
use std::sync::Arc;

use super::Variable;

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

/// One dimension of a [`Strided`] layout.
#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    pub len: usize,
    pub stride: usize,
}

/// Elements picked from another layout by strides.
#[derive(Debug)]
pub struct Strided {
    source: Layout,
    offset: usize,
    outer: Vec<Dimension>,
    row: Dimension,
    len: usize,
    depth: usize,
}

/// Layouts that take turns, `rounds` times, each giving an equal chunk of itself each time.
#[derive(Debug)]
pub struct Joined {
    parts: Vec<Layout>,
    /// Where each part's chunk starts in a round, and then the length of a round.
    edges: Vec<usize>,
    rounds: usize,
    depth: usize,
}

/// Equally spaced elements of one variable. A stride of 0 repeats one element.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a> {
    pub variable: &'a Variable,
    pub start: usize,
    pub len: usize,
    pub stride: usize,
}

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
        let row = outer.pop().unwrap_or(Dimension { len: 1, stride: 1 });
        if outer.is_empty() && row.stride == 1 {
            return self.window(offset..offset + row.len);
        }
        self.wrap(offset, outer, row)
    }

    fn wrap(&self, offset: usize, outer: Vec<Dimension>, row: Dimension) -> Self {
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

    /// Visits all the elements in order, as runs.
    pub fn runs<'a>(&'a self, mut visit: impl FnMut(Run<'a>)) {
        match self {
            Self::Span { variable, start, len } => {
                visit(Run { variable, start: *start, len: *len, stride: 1 });
            }
            _ => self.runs_in(0..self.len(), &mut visit),
        }
    }

    fn runs_in<'a>(&'a self, mut range: Range<usize>, visit: &mut dyn FnMut(Run<'a>)) {
        while !range.is_empty() {
            range.start += match self {
                Self::Empty => return,
                Self::Span { variable, start, .. } => {
                    return visit(Run {
                        variable,
                        start: start + range.start,
                        len: range.len(),
                        stride: 1,
                    });
                }
                Self::Strided(strided) => {
                    let (start, left) = strided.locate(range.start);
                    let len = left.min(range.len());
                    strided.source.spaced_runs(start, Dimension { len, ..strided.row }, visit);
                    len
                }
                Self::Joined(joined) => {
                    let (part, start, left) = joined.locate(range.start);
                    let len = left.min(range.len());
                    part.runs_in(start..start + len, visit);
                    len
                }
            };
        }
    }

    fn spaced_runs<'a>(&'a self, first: usize, row: Dimension, visit: &mut dyn FnMut(Run<'a>)) {
        let Dimension { len, stride } = row;
        match (self, stride) {
            (Self::Span { variable, start, .. }, _) => {
                visit(Run { variable, start: start + first, len, stride });
            }
            (_, 0) => self.runs_in(first..first + 1, &mut |run| visit(Run { len, stride, ..run })),
            (_, 1) => self.runs_in(first..first + len, visit),
            _ => {
                (0..len).map(|i| first + i * stride).for_each(|at| self.runs_in(at..at + 1, visit))
            }
        }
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
}

impl Run<'_> {
    /// Cuts the run where it passes from one region to the next. Each piece comes with its region's
    /// position, which for a host variable lies outside its empty list.
    pub fn by_region(mut self, mut visit: impl FnMut(usize, Self)) {
        while self.len > 0 {
            let position = self.variable.region_of(self.start);
            let len = match self.variable.regions.get(position) {
                Some(region) if self.stride > 0 => {
                    (region.elements.end - self.start).div_ceil(self.stride).min(self.len)
                }
                _ => self.len,
            };
            visit(position, Self { len, ..self });
            self.start += len * self.stride;
            self.len -= len;
        }
    }

    /// The elements as ranges of the variable; one that is repeated comes once.
    pub fn ranges(self) -> impl Iterator<Item = Range<usize>> + use<> {
        let Self { start, len, stride, .. } = self;
        let (count, each) = match stride {
            0 => (1, 1),
            1 => (1, len),
            _ => (len, 1),
        };
        (0..count).map(move |i| start + i * stride..start + i * stride + each)
    }
}
