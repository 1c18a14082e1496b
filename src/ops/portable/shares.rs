//! Each tile's share of a call: its elements, and the window of a table that they read.

use std::ops::Range;
use std::sync::Arc;

use tilesim_codelets::portable::Stretch;
use tilesim_codelets::vertex::{Field, Vertex};

use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::graph::{ComputeSet, Connector, Role, Share, Tensor};

/// A call's output, cut by tile and into stretches.
pub struct Shares {
    pub len: usize,
    out: Tensor,
    shares: Arc<[Share]>,
    max_stretch: usize,
}

/// What one vertex is built from.
pub struct Portion {
    pub out: Field,
    pub stretches: Vec<Stretch>,
    /// The positions in the stream that each stretch reads.
    reads: Vec<Range<u64>>,
}

impl Shares {
    pub fn new(graph: &Graph, out: &Tensor) -> Result<Self> {
        graph.check_access(&out.layout, Role::Output).map_err(|error| error.at("out"))?;
        if out.is_empty() {
            refuse!(at "shape", "{:?} has no elements; this generator needs at least one", out.shape());
        }
        let shares = out.shares().map_err(|error| error.at("out"))?;
        Ok(Self { len: out.len(), out: out.clone(), shares, max_stretch: out.len() })
    }

    /// Cuts the stretches so that none has more than `most` elements.
    pub fn cut(&mut self, most: usize) {
        self.max_stretch = most;
    }

    /// The flat indices of each of a share's stretches.
    fn ranges<'a>(&self, share: &'a Share) -> impl Iterator<Item = Range<usize>> + use<'a> {
        let most = self.max_stretch;
        share.elements.ranges().flat_map(move |range| {
            range.clone().step_by(most).map(move |start| start..range.end.min(start + most))
        })
    }

    /// The flat indices at which stretches start, and the one at which the last ends, in order.
    pub fn edges(&self) -> Vec<usize> {
        let ranges = self.shares.iter().flat_map(|share| self.ranges(share));
        let mut edges: Vec<_> = ranges.map(|range| range.start).chain([self.len]).collect();
        edges.sort_unstable();
        edges
    }

    /// A vertex for each tile. `position` gives the place in the stream of each of the edges.
    pub fn vertices<V: Vertex>(
        &self,
        position: impl Fn(usize) -> u64,
        build: impl Fn(&mut Connector<'_>, Portion) -> V,
    ) -> ComputeSet {
        let mut set = ComputeSet::new();
        for share in self.shares.iter() {
            let mut start = 0;
            let stretch = |range: Range<usize>| {
                let (len, read) = (range.len(), position(range.start)..position(range.end));
                start += len;
                (Stretch { start: start - len, len, position: read.start, entry: 0 }, read)
            };
            let (mut stretches, reads): (Vec<_>, _) = self.ranges(share).map(stretch).unzip();
            stretches.shrink_to_fit();
            set.add(share.tile, |vertex| {
                let out =
                    vertex.built_in_whole(Role::Output, "out", &self.out.select(&share.elements));
                build(vertex, Portion { out, stretches, reads })
            });
        }
        set
    }
}

impl Portion {
    /// Connects the entries of `table` that the stretches read, and tells each where its own are.
    /// The stream goes round the table, and a tile that reads a whole lap gets the table once.
    pub fn window(
        &mut self,
        vertex: &mut Connector<'_>,
        name: &'static str,
        table: &Tensor,
    ) -> Field {
        let size = table.len() as u64;
        let is_whole = self.reads.iter().map(|read| read.end - read.start).sum::<u64>() >= size;
        let (mut ranges, mut filled) = (Vec::new(), 0);
        for (stretch, read) in self.stretches.iter_mut().zip(&self.reads) {
            stretch.entry = if is_whole { (read.start % size) as usize } else { filled };
            if !is_whole {
                filled += (read.end - read.start) as usize;
                ranges.extend(entries(read, size).into_iter().filter(|range| !range.is_empty()));
            }
        }
        let window = if is_whole { table } else { &table.select(&ranges.into_iter().collect()) };
        vertex.built_in_whole(Role::Input, name, window)
    }
}

/// The entries of a table of `size` that some positions read, before and after they pass its end.
pub fn entries(positions: &Range<u64>, size: u64) -> [Range<usize>; 2] {
    let start = positions.start % size;
    let end = start + (positions.end - positions.start).min(size);
    [start as usize..end.min(size) as usize, 0..end.saturating_sub(size) as usize]
}
