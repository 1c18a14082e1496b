//! What a checked run does before and after a compute set's C++ vertices, and remembers of them.

use tilesim_codelets::vertex::WORKERS;

use super::arena::{Arena, Scratch};
use super::kept::KeptPointers;
use super::prepared::Prepared;
use super::process::Message;
use super::wording::Decoder;
use crate::check::{Finding, Hazard, Shadow};
use crate::cpp::runner::protocol::{Event, Record};
use crate::diag::Result;
use crate::graph::{Description, Step};
use crate::plan::Plan;
use crate::state::State;

pub struct Checking {
    pub kept: KeptPointers,
    /// For the vertices' spans and contents.
    scratch: Scratch,
    tile_bytes: u64,
    first_tile: u32,
    /// For each tile, the bytes below its stacks.
    data: Vec<u64>,
    /// For each tile, the deepest that each worker's stack has been, if that is notable.
    stacks: foldhash::HashMap<u32, [u64; WORKERS]>,
}

impl Checking {
    pub fn new(graph: &Description, plan: &Plan) -> Self {
        let first_address = graph.target.chip().facts().first_address;
        Self {
            kept: KeptPointers::default(),
            scratch: Scratch::EMPTY,
            tile_bytes: graph.target.tile_bytes(),
            first_tile: graph.tiles.start,
            data: plan
                .stack_addresses(graph)
                .iter()
                .map(|start| (start - first_address) as u64)
                .collect(),
            stacks: foldhash::HashMap::default(),
        }
    }

    /// Writes what the runners must know of the vertices' memory.
    pub fn begin(
        &mut self,
        vertices: &mut [Prepared<'_>],
        shadow: &Shadow,
        arena: &mut Arena,
    ) -> Result<()> {
        let size: usize = vertices.iter().map(|vertex| vertex.tracking.scratch_size()).sum();
        let mut free = self.scratch.reserve(size, arena)?;
        for Prepared { tracking, .. } in vertices {
            tracking.track(free, shadow, arena);
            free += tracking.scratch_size() as u64;
        }
        Ok(())
    }

    /// Reports the findings among what the runners said.
    pub fn report(
        &mut self,
        messages: &[Message],
        decoder: &mut Decoder<'_>,
        step: &Step,
        state: &mut State,
    ) {
        for Message { record, .. } in messages {
            let finding = match record.event() {
                Event::Text | Event::Kept | Event::Trace => None,
                Event::VertexCycles | Event::InstructionCycles => None,
                Event::Stack => self.stack(record, decoder),
                _ => decoder.finding(record),
            };
            if let Some(finding) = finding {
                state.report(step, finding);
            }
        }
    }

    /// A finding, the first time that a tile's stacks outgrow the room that its data leaves.
    fn stack(&mut self, record: &Record, decoder: &mut Decoder<'_>) -> Option<Finding> {
        let tile = decoder.vertices.get(record.job as usize)?.vertex.placed.tile;
        let data = self.data[(tile - self.first_tile) as usize];
        let depths = self.stacks.entry(tile).or_default();
        let fitted = data + depths.iter().sum::<u64>() <= self.tile_bytes;
        let depth = depths.get_mut(record.worker as usize)?;
        *depth = record.size.max(*depth);
        let stacks = depths.iter().sum();
        let hazard = Hazard::Stacks { data, stacks, room: self.tile_bytes };
        (fitted && data + stacks > self.tile_bytes).then(|| decoder.about_locals(hazard, record))
    }

    /// Takes in what the vertices wrote, and the pointers that they kept.
    pub fn end(
        &mut self,
        vertices: &[Prepared<'_>],
        messages: &[Message],
        shadow: &mut Shadow,
        arena: &Arena,
    ) -> Result<()> {
        for Prepared { vertex, tracking } in vertices {
            tracking.tracked(shadow, arena)?;
            self.kept.forget_globals(vertex.placed.tile);
        }
        for Message { record, .. } in messages {
            if record.event() == Event::Kept
                && let Some(Prepared { vertex, tracking }) = vertices.get(record.job as usize)
                && let Some(kept) = tracking.kept(record.span as usize, record.detail != 0)
            {
                self.kept.add(vertex.placed.tile, kept);
            }
        }
        Ok(())
    }
}
