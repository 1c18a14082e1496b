//! Copies whose place in a tensor is known only when they run.

use super::tensor::Tensor;
use crate::diag::Result;

/// A copy between `part` and a block of `whole` that moves from one time to the next.
pub struct MovingCopy {
    pub whole: Tensor,
    /// It has the block's shape.
    pub part: Tensor,
    /// Those along which the block moves. It spans the others.
    pub axes: Vec<usize>,
    /// One for each of the `axes`. Without them, `whole` is a stream, and the block its next item.
    pub offsets: Option<Tensor>,
    pub writes_whole: bool,
}

impl MovingCopy {
    /// The source and the target for offsets that lie in `whole`. A block wraps around the end.
    pub fn ends(&self, offsets: &[usize]) -> Result<(Tensor, Tensor)> {
        let mut block = self.whole.clone();
        for (&axis, &offset) in self.axes.iter().zip(offsets) {
            let (len, end) = (block.shape()[axis], offset + self.part.shape()[axis]);
            let ranges = [offset..end.min(len), 0..end.saturating_sub(len)];
            let [first, wrapped] = ranges.map(|range| block.slice_axis(axis, range, 1));
            block = Tensor::concat(&[first?, wrapped?], axis)?.shallow();
        }
        let part = self.part.clone();
        Ok(if self.writes_whole { (part, block) } else { (block, part) })
    }
}
