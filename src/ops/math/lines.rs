//! Cuts a reduction into pieces that follow its input from tile to tile.

use std::ops::Range;

use tilesim_codelets::math::Lines;
use tilesim_codelets::vertex::Vertex;

use crate::builder::Graph;
use crate::diag::Result;
use crate::graph::{Connector, Region, Role, Tensor};
use crate::ops::staging::{Stages, chunks, even_piece, room};

/// Fewer elements than this are not worth a tile of their own.
const MIN_RUN: usize = 64;
/// A piece takes this many rows if they fit, since its row of results has to travel in and out.
const MIN_ROWS: usize = 8;

/// A block `[outer, terms, inner]` of consecutive elements, which one vertex reduces.
struct Piece {
    tile: u32,
    elements: Range<usize>,
    terms: Range<usize>,
    outputs: Range<usize>,
    inner: usize,
}

/// The plan of a reduction.
pub struct Cut {
    /// The input as `[outer, terms, inner]`.
    x: Tensor,
    pub terms: usize,
    /// A piece whose terms do not start at 0 continues from the piece before it.
    pieces: Vec<Piece>,
}

/// What a vertex needs to know of its piece.
pub struct Stage {
    pub lines: Lines,
    pub outputs: Range<usize>,
    /// That of the results, which all but the first piece continue from.
    pub role: Role,
    pub is_last: bool,
}

impl Cut {
    /// `reduced` says which axes go.
    pub fn new(graph: &Graph, x: &Tensor, reduced: &[bool]) -> Result<Self> {
        let shape = x.shape();
        let last = (0..shape.len()).rfind(|&axis| reduced[axis] && shape[axis] != 1);
        let group = |axis: usize| {
            if reduced[axis] {
                1
            } else if last.is_some_and(|last| axis > last) {
                2
            } else {
                0
            }
        };
        let mut axes: Vec<_> = (0..shape.len()).collect();
        axes.sort_by_key(|&axis| group(axis));
        let [outer, terms, inner] = [0, 1, 2].map(|wanted| {
            axes.iter()
                .filter(|&&axis| group(axis) == wanted)
                .map(|&axis| shape[axis])
                .product::<usize>()
        });
        let mut cut = Self { x: x.transpose(&axes)?, terms, pieces: Vec::new() };

        // Half of the room is for the terms, and half for the results.
        let half = room(graph) / 2;
        let (most_terms, most_outputs) = (half / x.dtype().size(), half / result_bytes(x));
        if terms == 0 {
            for (outputs, tile) in chunks(outer * inner, most_outputs).zip(graph.tiles().cycle()) {
                cut.pieces.push(Piece { tile, elements: 0..0, terms: 0..0, outputs, inner: 1 });
            }
        } else if !x.is_empty() {
            cut.follow(&homes(graph, &cut.x), [outer, inner], most_terms, most_outputs);
        }
        Ok(cut)
    }

    fn follow(
        &mut self,
        homes: &[Region],
        [outer, inner]: [usize; 2],
        most_terms: usize,
        most_outputs: usize,
    ) {
        let (terms, slab) = (self.terms, self.terms * inner);
        // The tile of an element, and how many runs of `len` from it on start on that tile.
        let home = |start: usize, len: usize| {
            let region = &homes[homes.partition_point(|region| region.elements.end <= start)];
            (region.tile, (region.elements.end - start).div_ceil(len).min(most_terms / len).max(1))
        };
        let usual_run = self.x.len().div_ceil(homes.len());
        let width = even_piece(inner, usual_run.max(MIN_RUN).min(most_outputs));
        let mut line = 0;
        while line < outer {
            if slab <= usual_run.min(most_terms) && width == inner {
                let (tile, count) = home(line * slab, slab);
                let end = outer.min(line + count.min(most_outputs / inner));
                let (elements, outputs) = (line * slab..end * slab, line * inner..end * inner);
                self.pieces.push(Piece { tile, elements, terms: 0..terms, outputs, inner });
                line = end;
                continue;
            }
            for columns in chunks(inner, width) {
                let mut term = 0;
                while term < terms {
                    let start = line * slab + term * inner + columns.start;
                    let (tile, count) = home(start, inner);
                    let count = count.max(MIN_ROWS.min(most_terms / inner));
                    // Only whole rows lie one after another.
                    let count = if width == inner { count.min(terms - term) } else { 1 };
                    self.pieces.push(Piece {
                        tile,
                        elements: start..start + count * columns.len(),
                        terms: term..term + count,
                        outputs: line * inner + columns.start..line * inner + columns.end,
                        inner: columns.len(),
                    });
                    term += count;
                }
            }
            line += 1;
        }
    }

    /// Whether some result passes from one piece to another.
    pub fn has_chains(&self) -> bool {
        self.pieces.iter().any(|piece| piece.terms.start > 0)
    }

    /// Adds a vertex for each piece. `build` connects its results.
    pub fn execute<V: Vertex + PartialEq>(
        &self,
        graph: &mut Graph,
        build: impl Fn(&mut Connector<'_>, Stage) -> V,
    ) -> Result<()> {
        let (mut stages, mut next) = (Stages::new(graph), 0);
        for Piece { tile, elements, terms, outputs, inner } in &self.pieces {
            let role = if terms.start == 0 { Role::Output } else { Role::InOut };
            if role == Role::Output {
                next = 0;
            }
            let bytes =
                elements.len() * self.x.dtype().size() + outputs.len() * result_bytes(&self.x);
            stages.after(&mut next, *tile, bytes).add(*tile, |vertex| {
                let x = vertex.built_in_whole(Role::Input, "x", &self.x.window(elements.clone()));
                let lines = Lines { x, terms: terms.len(), inner: *inner, start: terms.start };
                build(
                    vertex,
                    Stage {
                        lines,
                        outputs: outputs.clone(),
                        role,
                        is_last: terms.end == self.terms,
                    },
                )
            });
        }
        stages.execute::<V>(graph)
    }
}

/// The most that a reduction keeps for each output: a value, and its position.
fn result_bytes(x: &Tensor) -> usize {
    x.dtype().size() + size_of::<i32>()
}

/// Where each part of `x` is worked on: where it lives or, if it has to be gathered anyway, in
/// equal parts on the tiles in turn.
fn homes(graph: &Graph, x: &Tensor) -> Vec<Region> {
    let regions = if x.layout.depth() == 0 { x.regions() } else { Vec::new() };
    if !regions.is_empty() {
        return regions;
    }
    let runs = chunks(x.len(), x.len().div_ceil(graph.tiles().len()).max(MIN_RUN));
    graph.tiles().zip(runs).map(|(tile, elements)| Region::new(tile, elements)).collect()
}
