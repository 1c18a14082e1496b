//! What `poputil` and `poplar::Graph` work out about intervals of a tensor's flat indices. The
//! splits are those of poplibs, since they decide which vertex gets which element.

use std::ops::Range;

use crate::diag::{Result, refuse};
use crate::graph::Tensor;

pub type Intervals = Vec<Range<usize>>;

/// The arguments of `poputil::splitRegions`.
pub struct Split {
    pub grain: usize,
    pub most_parts: usize,
    /// Elements in a part; the least wins over the most.
    pub least: usize,
    pub most: usize,
    pub most_in_region: usize,
}

impl Split {
    /// Cuts regions, each a sequence of intervals, into parts of near-equal numbers of grains.
    pub fn parts(&self, regions: &[Intervals]) -> Result<Vec<Vec<Intervals>>> {
        let total: usize = regions.iter().flatten().map(Range::len).sum();
        if total == 0 {
            return Ok(Vec::new());
        } else if self.grain == 0
            || self.most_parts == 0
            || self.most.min(self.most_in_region) < self.grain
        {
            refuse!(
                "a split needs a grain of 1 or more, and at least one part with room for a grain"
            );
        }
        let grains = total.div_ceil(self.grain);
        let mut each = grains.div_ceil(self.most_parts).min(self.most / self.grain);
        if self.least > 0 {
            each = each.max(grains.div_ceil((grains / self.least.div_ceil(self.grain)).max(1)));
        }
        let (count, longest) =
            (grains.div_ceil(each), self.most_in_region / self.grain * self.grain);

        let mut parts = vec![Vec::new(); count];
        let (mut part, mut done) = (0, 0);
        for region in regions {
            let (mut piece, mut piece_len) = (Intervals::new(), 0);
            for mut interval in region.iter().cloned() {
                while !interval.is_empty() {
                    let part_end = ((part + 1) * grains / count * self.grain).min(total);
                    let len = interval.len().min(part_end - done).min(longest - piece_len);
                    piece.push(interval.start..interval.start + len);
                    (interval.start, done, piece_len) =
                        (interval.start + len, done + len, piece_len + len);
                    if done == part_end || piece_len == longest {
                        parts[part].push(std::mem::take(&mut piece));
                        (part, piece_len) = (part + usize::from(done == part_end), 0);
                    }
                }
            }
            if !piece.is_empty() {
                parts[part].push(piece);
            }
        }
        Ok(parts)
    }
}

/// Elements that are consecutive both in a tensor and in their variable.
struct Run {
    variable: usize,
    stored: Range<usize>,
    /// The first one's flat index in the tensor.
    start: usize,
}

fn runs(tensor: &Tensor, interval: Range<usize>) -> Vec<Run> {
    let (mut runs, mut start) = (Vec::<Run>::new(), interval.start);
    tensor.layout.window(interval).slabs(|variable, slab| {
        for stored in slab.ranges() {
            let len = stored.len();
            match runs.last_mut() {
                Some(last) if (last.variable, last.stored.end) == (variable.id, stored.start) => {
                    last.stored.end = stored.end
                }
                _ => runs.push(Run { variable: variable.id, stored, start }),
            }
            start += len;
        }
    });
    runs
}

/// `Tensor::getContiguousRegions`.
pub fn contiguous(tensor: &Tensor) -> Intervals {
    runs(tensor, 0..tensor.len())
        .iter()
        .map(|run| run.start..run.start + run.stored.len())
        .collect()
}

/// `Graph::getSortedContiguousRegions`: the intervals in the order of their memory, as sequences
/// that are each one piece of it.
pub fn sorted_contiguous(
    tensor: &Tensor,
    intervals: &[Range<usize>],
    drops_aliases: bool,
) -> Result<Vec<Intervals>> {
    let mut all = Vec::new();
    for interval in intervals {
        tensor.flatten().slice(interval.clone())?;
        all.extend(runs(tensor, interval.clone()));
    }
    all.sort_by_key(|run| (run.variable, run.stored.start));
    let (mut sequences, mut reached) = (Vec::<Intervals>::new(), None);
    for Run { variable, stored, start } in all {
        let seen = match reached {
            Some((last, end)) if drops_aliases && last == variable && end > stored.start => {
                end - stored.start
            }
            _ => 0,
        };
        if seen >= stored.len() {
            continue;
        }
        let interval = start + seen..start + stored.len();
        match sequences.last_mut() {
            Some(sequence) if reached == Some((variable, stored.start + seen)) => {
                sequence.push(interval)
            }
            _ => sequences.push(vec![interval]),
        }
        reached = Some((variable, stored.end));
    }
    Ok(sequences)
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// `poputil::detectInnermostGrouping`: how many elements of the first row lie together, both in
/// memory and on a tile.
pub fn innermost_grouping(tensor: &Tensor) -> Result<usize> {
    let Some(&len) = tensor.shape().last() else { refuse!("a scalar has no grouping") };
    if tensor.is_empty() {
        return Ok(1);
    }
    let row = tensor.window(0..len);
    row.shares()?;
    let on_a_tile = row.regions().iter().map(|region| region.elements.len()).max().unwrap_or(0);
    let grouping = gcd(on_a_tile, runs(&row, 0..len)[0].stored.len());
    Ok(if len.is_multiple_of(grouping) { grouping } else { 1 })
}

/// `poputil::detectDimGroupings`: dimensions and their groupings, from the innermost outward.
pub fn dimension_groupings(tensor: &Tensor) -> Result<Vec<[usize; 2]>> {
    let (rank, mut found) = (tensor.shape().len(), Vec::new());
    // The elements of the groups so far are one more dimension, the last.
    let mut grouped = tensor.reshape(&[tensor.shape(), &[1]].concat())?;
    loop {
        let mut shape = grouped.shape().to_vec();
        let (size, mut best) = (shape[rank], [0, 1]);
        for axis in (0..rank).filter(|&axis| shape[axis] > 1 && !tensor.is_empty()) {
            let order: Vec<_> =
                (0..rank).filter(|&other| other != axis).chain([axis, rank]).collect();
            let together =
                innermost_grouping(&grouped.transpose(&order)?.window(0..shape[axis] * size))?;
            let grouping =
                if together.is_multiple_of(size) { gcd(together / size, shape[axis]) } else { 1 };
            if grouping > best[1] {
                best = [axis, grouping];
            }
        }
        let [axis, grouping @ (2..)] = best else { return Ok(found) };
        found.push(best);
        shape[axis] /= grouping;
        let split = [&shape[..=axis], &[grouping], &shape[axis + 1..]].concat();
        let order: Vec<_> =
            (0..=rank).filter(|&other| other != axis + 1).chain([axis + 1, rank + 1]).collect();
        shape[rank] *= grouping;
        grouped = grouped.reshape(&split)?.transpose(&order)?.reshape(&shape)?.shallow();
    }
}
