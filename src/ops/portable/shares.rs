//! Each tile's share of a call: its elements, and the window of a table that they read.

use std::ops::Range;

use tilesim_codelets::portable::Stretch;
use tilesim_codelets::vertex::{Field, Vertex};

use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::graph::{ComputeSet, Connector, Part, Role, Tensor};

/// A call's output, cut by tile.
pub struct Shares {
    pub len: usize,
    shares: Vec<(Part, Tensor)>,
}

/// What one vertex is built from.
pub struct Share {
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
        let share = |part: Part| {
            let elements = part.of(out);
            (part, elements)
        };
        Ok(Self { len: out.len(), shares: out.parts().into_iter().map(share).collect() })
    }

    /// Cuts the stretches so that none has more than `most` elements.
    pub fn cut(&mut self, most: usize) {
        let pieces = |range: Range<usize>| {
            range.clone().step_by(most).map(move |start| start..range.end.min(start + most))
        };
        for (part, _) in &mut self.shares {
            part.ranges = part.ranges.drain(..).flat_map(pieces).collect();
        }
    }

    /// The flat indices at which stretches start, and the one at which the last ends, in order.
    pub fn edges(&self) -> Vec<usize> {
        let ranges = self.shares.iter().flat_map(|(part, _)| &part.ranges);
        let mut edges: Vec<_> = ranges.map(|range| range.start).chain([self.len]).collect();
        edges.sort_unstable();
        edges
    }

    /// A vertex for each tile. `position` gives the place in the stream of each of the edges.
    pub fn vertices<V: Vertex>(
        &self,
        position: impl Fn(usize) -> u64,
        build: impl Fn(&mut Connector<'_>, Share) -> V,
    ) -> ComputeSet {
        let mut set = ComputeSet::new();
        for (Part { tile, ranges }, out) in &self.shares {
            let mut start = 0;
            let stretch = |range: &Range<usize>| {
                let (len, read) = (range.len(), position(range.start)..position(range.end));
                start += len;
                (Stretch { start: start - len, len, position: read.start, entry: 0 }, read)
            };
            let (stretches, reads) = ranges.iter().map(stretch).unzip();
            set.add(*tile, |vertex| {
                let out = vertex.built_in_whole(Role::Output, "out", out);
                build(vertex, Share { out, stretches, reads })
            });
        }
        set
    }
}

impl Share {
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
        let window = if is_whole { table } else { &Part { tile: vertex.tile(), ranges }.of(table) };
        vertex.built_in_whole(Role::Input, name, window)
    }
}

/// The entries of a table of `size` that some positions read, before and after they pass its end.
pub fn entries(positions: &Range<u64>, size: u64) -> [Range<usize>; 2] {
    let start = positions.start % size;
    let end = start + (positions.end - positions.start).min(size);
    [start as usize..end.min(size) as usize, 0..end.saturating_sub(size) as usize]
}
