//! Cuts an operation into compute sets whose copies of operands fit beside the tensors.

use std::ops::Range;

use tilesim_codelets::vertex::Vertex;

use crate::builder::Graph;
use crate::diag::Result;
use crate::graph::{ComputeSet, Connector, Selection, Tensor};

/// The bytes of copies that an operation allows itself on a tile. It is a fixed share while that
/// much is free, so that the cut, and with it the draws, do not change with unrelated tensors.
pub fn room(graph: &Graph) -> usize {
    let tile = graph.target().tile_bytes();
    graph.free_memory().clamp(tile / 64, tile / 4) as usize
}

/// The compute sets of one operation.
pub struct Stages {
    sets: Vec<ComputeSet>,
    /// The bytes of fields that a set has on a tile.
    loads: foldhash::HashMap<(usize, u32), usize>,
    pub room: usize,
}

impl Stages {
    pub fn new(graph: &Graph) -> Self {
        Self { sets: Vec::new(), loads: Default::default(), room: room(graph) }
    }

    /// The first set from `stage` on in which `tile` has room for a vertex with `bytes` of fields.
    /// `stage` moves past it, ready for a vertex that must follow this one.
    pub fn after(&mut self, stage: &mut usize, tile: u32, bytes: usize) -> &mut ComputeSet {
        while self.loads.get(&(*stage, tile)).is_some_and(|load| load + bytes > self.room) {
            *stage += 1;
        }
        *self.loads.entry((*stage, tile)).or_default() += bytes;
        if *stage == self.sets.len() {
            self.sets.push(ComputeSet::new());
        }
        *stage += 1;
        &mut self.sets[*stage - 1]
    }

    /// Adds the sets, whose vertices are of type `V`.
    pub fn execute<V: Vertex + PartialEq>(self, graph: &mut Graph) -> Result<()> {
        self.sets.into_iter().try_for_each(|set| graph.execute(set.of_built_in::<V>()))
    }
}

/// Has `write` fill `out`, by way of a temporary if `out` overlaps one of `inputs`.
pub fn apart_from<'a>(
    graph: &mut Graph,
    inputs: impl IntoIterator<Item = &'a Tensor>,
    out: &Tensor,
    write: impl FnOnce(&mut Graph, &Tensor) -> Result<()>,
) -> Result<()> {
    if !inputs.into_iter().any(|input| input.overlaps(out)) {
        return write(graph, out);
    }
    let result = graph.scratch("result", out.dtype(), out.shape(), &out.mapping())?;
    write(graph, &result)?;
    graph.copy(&result, out)
}

/// The outputs of one elementwise vertex: some or all of a tile's part.
pub struct Outputs<'a> {
    share: &'a Selection,
    within: Range<usize>,
}

impl Outputs<'_> {
    /// The same elements of a tensor with the output's shape.
    pub fn of(&self, tensor: &Tensor) -> Tensor {
        tensor.select(self.share).window(self.within.clone())
    }

    /// Their flat indices, if those are consecutive.
    pub fn range(&self) -> Option<Range<usize>> {
        let range = self.share.range()?;
        Some(range.start + self.within.start..range.start + self.within.end)
    }
}

/// Puts a vertex on each tile that holds part of `out`, each of whose elements depends on one
/// element of each input. `build` gets the tensor to write, which may be a temporary.
pub fn where_it_lives<V: Vertex + PartialEq>(
    graph: &mut Graph,
    inputs: &[&Tensor],
    out: &Tensor,
    build: impl Fn(&mut Connector<'_>, &Outputs<'_>, &Tensor) -> V,
) -> Result<()> {
    // Whole rounds of grains of any type, so that cutting a part changes no element's draws.
    const ROUND: usize = 48;
    let shifted = inputs.iter().copied().filter(|input| !input.layout.is_same_span(&out.layout));
    apart_from(graph, shifted, out, |graph, out| {
        let shares = out.shares().map_err(|error| error.at("out"))?;
        let is_local = |tensor: &Tensor| {
            tensor.layout.whole_variable().is_some() && tensor.mapped_shares() == shares
        };
        let copied = inputs.iter().copied().chain([out]).filter(|tensor| !is_local(tensor));
        let copied_bytes: usize = copied.map(|tensor| tensor.dtype().size()).sum();
        let free = room(graph).max(graph.free_memory() as usize);
        let most = free.checked_div(copied_bytes).map_or(usize::MAX, |most| most / ROUND * ROUND);

        let mut stages = Stages::new(graph);
        for share in shares.iter() {
            let mut stage = 0;
            for within in chunks(share.elements.len(), most) {
                let outputs = Outputs { share: &share.elements, within };
                stages
                    .after(&mut stage, share.tile, 0)
                    .add(share.tile, |vertex| build(vertex, &outputs, out));
            }
        }
        stages.execute::<V>(graph)
    })
}

/// `0..len` in pieces of `most`, the last of which may be shorter.
pub fn chunks(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..len).step_by(most).map(move |start| start..start.saturating_add(most).min(len))
}

/// The least piece that cuts `len` into no more pieces than `most` does; at least 1.
pub fn even_piece(len: usize, most: usize) -> usize {
    len.div_ceil(len.div_ceil(most.max(1)).max(1)).max(1)
}
