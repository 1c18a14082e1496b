//! Tensors: shaped views of variables.

use std::ops::Range;
use std::sync::Arc;

use tilesim_codelets::num::DType;

use super::element_set::ElementSet;
use super::layout::Layout;
use super::mapping::Mapping;
use super::selection::{Selection, Share, SharesBuilder};
use super::slab::Dimension;
use super::tile_map::{Region, TileMap};
use super::variable::{Kind, Variable};
use crate::diag::{Result, refuse};
use crate::limits;
use crate::tensor::element_count;

/// A view of elements that live on tiles. Views are cheap, and never copy.
#[derive(Clone, Debug)]
pub struct Tensor {
    dtype: DType,
    shape: Vec<usize>,
    pub(crate) layout: Layout,
    pub(super) cut: Cut,
}

/// What each vertex of [`ComputeSet::add_on`](crate::ComputeSet::add_on) gets of a tensor.
#[derive(Clone, Debug)]
pub(super) enum Cut {
    /// Its tile's part, if the tensor is as large as `on`; otherwise all.
    BySize,
    Never,
    /// Its tile's block, and this many more elements on both sides of each dimension.
    Halo(Arc<[usize]>),
}

/// The elements of a tensor that one tile holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// The tile.
    pub tile: u32,
    /// Flat indices, in ascending order.
    pub ranges: Vec<Range<usize>>,
}

impl Part {
    pub(crate) fn len(&self) -> usize {
        self.ranges.iter().map(Range::len).sum()
    }

    /// The same elements of `tensor`, joined in one dimension. It must have that many.
    pub(crate) fn of(&self, tensor: &Tensor) -> Tensor {
        tensor.select(&self.ranges.iter().cloned().collect())
    }
}

impl Tensor {
    pub(super) fn new(dtype: DType, shape: Vec<usize>, layout: Layout) -> Self {
        Self { dtype, shape, layout, cut: Cut::BySize }
    }

    pub(crate) fn whole(variable: Arc<Variable>) -> Self {
        Self::new(variable.dtype, variable.shape.clone(), Layout::whole(variable))
    }

    /// The elements of a layout of this tensor's type, in one dimension.
    fn flat(&self, layout: Layout) -> Self {
        Self::new(self.dtype, vec![layout.len()], layout)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The dimensions; empty for a scalar.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    pub(crate) fn byte_len(&self) -> usize {
        self.len() * self.dtype.size()
    }

    /// Whether a dimension is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The same elements, in row-major order, in another shape.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let count = element_count(shape)?;
        if count != self.len() {
            refuse!(
                "shape {:?} has {} elements, so it cannot become {shape:?}, which has {count}",
                self.shape,
                self.len()
            );
        }
        self.view(shape.to_vec(), self.layout.clone())
    }

    /// The same bits, as elements of another type of the same size.
    pub fn reinterpret(&self, dtype: DType) -> Result<Self> {
        if dtype.size() != self.dtype.size() {
            refuse!(
                "{} and {dtype} differ in size, so one cannot be read as the other; use `cast`",
                self.dtype
            );
        }
        Ok(Self { dtype, ..self.clone() })
    }

    /// The same elements in one dimension.
    pub fn flatten(&self) -> Self {
        self.window(0..self.len())
    }

    /// A range of flat indices, which must lie in the tensor.
    pub(crate) fn window(&self, range: Range<usize>) -> Self {
        self.flat(self.layout.window(range))
    }

    /// Some flat indices, which must lie in the tensor.
    pub(crate) fn select(&self, selection: &Selection) -> Self {
        if let Some(range) = selection.range() {
            return self.window(range);
        }
        let pieces =
            selection.slabs().iter().map(|slab| self.layout.strided(slab.start, slab.dimensions));
        self.flat(Layout::join(pieces, 1))
    }

    /// A range of the first dimension.
    pub fn slice(&self, range: Range<usize>) -> Result<Self> {
        self.slice_axis(0, range, 1)
    }

    /// Every `step`-th index in a range of one dimension.
    pub fn slice_axis(&self, axis: usize, range: Range<usize>, step: usize) -> Result<Self> {
        let len = self.axis_len(axis)?;
        if range.start > range.end || range.end > len {
            let Range { start, end } = range;
            refuse!(
                "slice {start}:{end} is outside dimension {axis} of shape {:?}; use begin <= end <= {len}",
                self.shape
            );
        } else if step == 0 {
            refuse!("a slice's step must be at least 1");
        }
        let mut dimensions = self.dimensions();
        let stride = dimensions[axis].stride;
        dimensions[axis] =
            Dimension { len: range.len().div_ceil(step), stride: stride * step.min(len) };
        self.strided(range.start * stride, dimensions)
    }

    /// Reorders the dimensions: dimension `i` of the result is dimension `axes[i]`.
    pub fn transpose(&self, axes: &[usize]) -> Result<Self> {
        let rank = self.shape.len();
        if axes.len() != rank || !(0..rank).all(|axis| axes.contains(&axis)) {
            refuse!(
                "{axes:?} does not name each of the {rank} dimensions of shape {:?} once",
                self.shape
            );
        }
        let dimensions = self.dimensions();
        self.strided(0, axes.iter().map(|&axis| dimensions[axis]).collect())
    }

    /// Repeats elements to fill `shape`, by NumPy's rule. The result cannot be written to.
    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        element_count(shape)?;
        let mut own = self.dimensions();
        let mut dimensions: Vec<_> =
            shape.iter().map(|&len| Dimension { len, stride: 0 }).collect();
        for dimension in dimensions.iter_mut().rev() {
            match own.pop_if(|own| own.len == dimension.len || own.len == 1) {
                Some(own) if own.len == dimension.len => *dimension = own,
                Some(_) => {}
                None => break,
            }
        }
        if !own.is_empty() {
            refuse!(
                "shape {:?} does not broadcast to {shape:?}; each dimension must match or be 1",
                self.shape
            );
        }
        self.strided(0, dimensions)
    }

    /// Joins tensors along one dimension. Their types and other dimensions must agree.
    pub fn concat(tensors: &[Self], axis: usize) -> Result<Self> {
        let Some(first) = tensors.first() else { refuse!("there are no tensors to concatenate") };
        first.axis_len(axis)?;
        let mut shape = first.shape.clone();
        shape[axis] = 0;
        for tensor in tensors {
            let agrees = |other: usize| other == axis || tensor.shape[other] == shape[other];
            if tensor.dtype != first.dtype
                || tensor.shape.len() != shape.len()
                || !(0..shape.len()).all(agrees)
            {
                refuse!(
                    "cannot concatenate {} {:?} with {} {:?} along dimension {axis}; \
                     types and all other dimensions must agree",
                    first.dtype,
                    first.shape,
                    tensor.dtype,
                    tensor.shape
                );
            }
            shape[axis] += tensor.shape[axis];
            element_count(&shape)?;
        }
        let rounds = shape[..axis].iter().product();
        first.view(shape, Layout::join(tensors.iter().map(|tensor| tensor.layout.clone()), rounds))
    }

    /// The same tensor, which every vertex of [`ComputeSet::add_on`](crate::ComputeSet::add_on)
    /// gets whole, even if it is as large as `on`. That suits a lookup table.
    pub fn uncut(&self) -> Self {
        Self { cut: Cut::Never, ..self.clone() }
    }

    /// The same tensor, of which each vertex of [`ComputeSet::add_on`](crate::ComputeSet::add_on)
    /// gets its tile's block of `on` and a halo around it, in row-major order.
    ///
    /// `widths` has the halo's width along each dimension, or one width for all. `on` stands for
    /// this tensor's interior, so it must be smaller by twice the width in each dimension.
    pub fn with_halo(&self, widths: &[usize]) -> Result<Self> {
        let widths = match *widths {
            [width] => vec![width; self.shape.len()],
            _ if widths.len() == self.shape.len() => widths.to_vec(),
            _ => refuse!(
                "give one width, or one for each dimension of shape {:?}; not {widths:?}",
                self.shape
            ),
        };
        Ok(Self { cut: Cut::Halo(widths.into()), ..self.clone() })
    }

    /// What each tile holds of the tensor, in tile order.
    pub fn parts(&self) -> Vec<Part> {
        let part =
            |share: &Share| Part { tile: share.tile, ranges: share.elements.ranges().collect() };
        self.mapped_shares().iter().map(part).collect()
    }

    /// Which tile holds which elements, in the order of the elements.
    pub fn regions(&self) -> Vec<Region> {
        let mut regions: Vec<Region> = Vec::new();
        self.visit_regions(|next| match regions.last_mut() {
            Some(last) if (last.tile, last.elements.end) == (next.tile, next.elements.start) => {
                last.elements.end = next.elements.end;
            }
            _ => regions.push(next),
        });
        regions
    }

    /// The mapping that puts another tensor's elements on the same tiles as this one's.
    pub fn mapping(&self) -> Mapping {
        Mapping::Like(match self.layout.whole_variable() {
            Some(variable) => variable.tile_map(),
            None => Arc::new(TileMap::of_visited(self.len(), |visit| self.visit_regions(visit))),
        })
    }

    /// As [`parts`](Self::parts), but compact, and refused if an element has no tile yet.
    pub(crate) fn shares(&self) -> Result<Arc<[Share]>> {
        let distinct = || self.layout.sources().iter().map(|variable| variable.len()).sum();
        if self.len() > limits::STEP_ELEMENTS && self.len() > distinct() {
            refuse!(
                "{} elements are past the limit: vertices may be placed on {} if some repeat; use a smaller view",
                self.len(),
                limits::STEP_ELEMENTS
            );
        }
        let shares = self.mapped_shares();
        if shares.iter().map(|share| share.elements.len()).sum::<usize>() < self.len() {
            self.check_mapped()?;
        }
        Ok(shares)
    }

    /// The shares of those elements that have tiles.
    pub(crate) fn mapped_shares(&self) -> Arc<[Share]> {
        if let Some(variable) = self.layout.whole_variable() {
            return variable.tile_map().shares();
        }
        let mut shares = SharesBuilder::default();
        self.visit_regions(|region| shares.push(region.tile, region.elements));
        shares.finish().into()
    }

    /// Refuses a tensor with elements of a variable that is not mapped in full.
    fn check_mapped(&self) -> Result<()> {
        let mut result = Ok(());
        self.layout.all_slabs(|variable, _| {
            if variable.kind != Kind::Host {
                result = variable.check_mapped();
            }
            result.is_ok()
        });
        result
    }

    /// Visits runs of flat indices that are on one tile, in order.
    fn visit_regions(&self, mut visit: impl FnMut(Region)) {
        let mut start = 0;
        self.layout.slabs(|variable, slab| {
            for piece in variable.tile_map().pieces(slab) {
                let end = start + piece.elements.len;
                if let Some(home) = piece.home {
                    visit(Region::new(home.tile, start..end));
                }
                start = end;
            }
        });
    }

    /// Whether the two have an element in common.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        if let (Some((a, first)), Some((b, second))) = (self.layout.span(), other.layout.span()) {
            return a == b && first.start < second.end && second.start < first.end;
        }
        let own = ElementSet::of(&self.layout);
        !other.layout.all_slabs(|variable, slab| own.find(variable.id, slab, |_| true).is_none())
    }

    fn axis_len(&self, axis: usize) -> Result<usize> {
        match self.shape.get(axis) {
            Some(&len) => Ok(len),
            None => refuse!("shape {:?} has no dimension {axis}", self.shape),
        }
    }

    fn dimensions(&self) -> Vec<Dimension> {
        let stride = |axis: usize| self.shape[axis + 1..].iter().product();
        self.shape
            .iter()
            .enumerate()
            .map(|(axis, &len)| Dimension { len, stride: stride(axis) })
            .collect()
    }

    /// A range of each dimension, which must lie in the tensor, joined in one dimension.
    pub(crate) fn block(&self, ranges: &[&Range<usize>]) -> Self {
        let (mut offset, mut dimensions) = (0, self.dimensions());
        for (dimension, range) in dimensions.iter_mut().zip(ranges) {
            offset += range.start * dimension.stride;
            dimension.len = range.len();
        }
        self.flat(self.layout.strided(offset, dimensions))
    }

    fn strided(&self, offset: usize, dimensions: Vec<Dimension>) -> Result<Self> {
        let shape = dimensions.iter().map(|dimension| dimension.len).collect();
        self.view(shape, self.layout.strided(offset, dimensions))
    }

    fn view(&self, shape: Vec<usize>, layout: Layout) -> Result<Self> {
        if layout.depth() > limits::NESTING {
            refuse!(
                "views of views may nest {} deep; copy to a tensor in between",
                limits::NESTING
            );
        }
        Ok(Self::new(self.dtype, shape, layout))
    }
}
