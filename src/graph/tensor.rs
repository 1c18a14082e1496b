//! Tensors: shaped views of variables.

use std::ops::Range;
use std::sync::Arc;

use tilesim_codelets::num::DType;

use super::layout::Dimension;
use super::overlap::Footprint;
use super::{Layout, Region, Variable};
use crate::diag::{Result, refuse};
use crate::limits;
use crate::tensor::element_count;

/// A view of elements that live on tiles. Views are cheap, and never copy.
#[derive(Clone, Debug)]
pub struct Tensor {
    dtype: DType,
    shape: Vec<usize>,
    pub(crate) layout: Layout,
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
        let layout = match self.ranges.as_slice() {
            [range] => tensor.layout.window(range.clone()),
            ranges => {
                Layout::join(ranges.iter().map(|range| tensor.layout.window(range.clone())), 1)
            }
        };
        Tensor { dtype: tensor.dtype, shape: vec![layout.len()], layout }
    }
}

impl Tensor {
    pub(crate) fn whole(variable: Arc<Variable>) -> Self {
        Self {
            dtype: variable.dtype,
            shape: variable.shape.clone(),
            layout: Layout::whole(variable),
        }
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

    /// The same elements in one dimension.
    pub fn flatten(&self) -> Self {
        self.window(0..self.len())
    }

    /// A range of flat indices, which must lie in the tensor.
    pub(crate) fn window(&self, range: Range<usize>) -> Self {
        Self { dtype: self.dtype, shape: vec![range.len()], layout: self.layout.window(range) }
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

    /// What each tile holds of the tensor, in tile order.
    pub fn parts(&self) -> Vec<Part> {
        let mut regions = self.regions();
        regions.sort_by_key(|region| region.tile);
        let part = |regions: &[Region]| Part {
            tile: regions[0].tile,
            ranges: regions.iter().map(|region| region.elements.clone()).collect(),
        };
        regions.chunk_by(|a, b| a.tile == b.tile).map(part).collect()
    }

    /// Which tile holds which elements, in the order of the elements. Give these to
    /// [`Mapping::Regions`](crate::Mapping::Regions) to map another tensor alike.
    pub fn regions(&self) -> Vec<Region> {
        let mut regions: Vec<Region> = Vec::new();
        let mut end = 0;
        self.layout.runs(|run| {
            run.by_region(|region, piece| {
                let home = run.variable.regions.get(region).map(|region| region.tile);
                let start = end;
                end += piece.len;
                match (regions.last_mut(), home) {
                    (Some(last), Some(tile)) if last.tile == tile && last.elements.end == start => {
                        last.elements.end = end;
                    }
                    (_, Some(tile)) => regions.push(Region::new(tile, start..end)),
                    (_, None) => {}
                }
            });
        });
        regions
    }

    /// Whether the two have an element in common.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        if let (Layout::Span { variable: a, .. }, Layout::Span { variable: b, .. }) =
            (&self.layout, &other.layout)
            && a.id != b.id
        {
            return false;
        }
        Footprint::new([(&self.layout, ())]).find(&other.layout, |()| true).is_some()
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
        let layout = self.layout.strided(offset, dimensions);
        Self { dtype: self.dtype, shape: vec![layout.len()], layout }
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
        Ok(Self { dtype: self.dtype, shape, layout })
    }
}
