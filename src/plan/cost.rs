//! What an action would cost the chip in memory, exchange and time. Cycles are estimates.

use std::collections::{BTreeMap, HashMap, HashSet};

use tilesim_codelets::vertex::WORKERS;

use super::{Connection, Site};
use crate::graph::{Layout, Role, Variable};

/// Grade: source for C600; inferred for the others.
const EXCHANGE_BYTES_A_CYCLE: u64 = 4;
const LOCAL_COPY_BYTES_A_CYCLE: u64 = 8;
const LAUNCH_CYCLES: u64 = 11;
const SYNC_CYCLES: u64 = 90;

/// One tile's share of an action.
#[derive(Clone, Copy, Debug, Default)]
pub struct TileCost {
    pub tile: u32,
    /// Memory for copies of fields, in bytes.
    pub copies: u64,
    pub sent: u64,
    pub received: u64,
    /// Local copying and computing.
    pub cycles: u64,
    pub vertices: u64,
}

/// The cost of one compute set or copy.
#[derive(Clone, Debug, Default)]
pub struct Cost {
    /// The tiles that take part, in ascending order.
    pub tiles: Vec<TileCost>,
    /// Bytes that arrive at a tile from another tile or from the host.
    pub exchanged: u64,
    /// The estimated duration: that of the slowest tile in each phase.
    pub cycles: u64,
}

#[derive(Default)]
struct Entry {
    cost: TileCost,
    /// Instructions that each worker issues.
    busy: [u64; WORKERS],
}

/// What other tiles read of a region. Data for several receivers is sent once, so no more is sent
/// than is held.
struct Demand {
    requested: u64,
    held: u64,
}

/// Elements of one region, or of a host variable, that are not on the tile that needs them.
struct Remote<'a> {
    variable: &'a Variable,
    region: usize,
    bytes: u64,
}

/// Adds up a [`Cost`].
#[derive(Default)]
pub struct Tally {
    tiles: BTreeMap<u32, Entry>,
    /// By variable, region and tile.
    demands: HashMap<(usize, usize, u32), Demand>,
    /// Input spans that a tile has a copy of, which its vertices share.
    fetched: HashSet<(u32, usize, usize, usize)>,
}

impl Tally {
    fn tile(&mut self, tile: u32) -> &mut TileCost {
        &mut self.tiles.entry(tile).or_default().cost
    }

    pub fn vertex(&mut self, tile: u32, worker: Option<u32>, instructions: u64) {
        let entry = self.tiles.entry(tile).or_default();
        entry.cost.vertices += 1;
        match worker {
            Some(worker) => {
                entry.busy[worker as usize] =
                    entry.busy[worker as usize].saturating_add(instructions)
            }
            None => entry.busy = entry.busy.map(|busy| busy.saturating_add(instructions)),
        }
    }

    pub fn field(&mut self, tile: u32, field: &Connection) {
        let is_shared = |tally: &mut Self| match &field.layout {
            Layout::Span { variable, start, len } if field.role == Role::Input => {
                !tally.fetched.insert((tile, variable.id, *start, *len))
            }
            _ => false,
        };
        if field.site != Site::Copy || is_shared(self) {
            return;
        }
        self.tile(tile).copies += field.bytes() as u64;
        if field.role != Role::Output {
            self.fetch(tile, &field.layout);
        }
        if field.is_written() {
            for Remote { variable, region, bytes } in self.remote(tile, &field.layout) {
                self.tile(tile).sent += bytes;
                if let Some(home) = variable.regions.get(region) {
                    self.tile(home.tile).received += bytes;
                }
            }
        }
    }

    /// Brings elements to a tile.
    pub fn fetch(&mut self, tile: u32, layout: &Layout) {
        let remote = self.remote(tile, layout);
        self.tile(tile).received += remote.iter().map(|piece| piece.bytes).sum::<u64>();
        for Remote { variable, region, bytes } in remote {
            if let Some(home) = variable.regions.get(region) {
                let held = (home.elements.len() * variable.dtype.size()) as u64;
                let demand = self.demands.entry((variable.id, region, home.tile));
                demand.or_insert(Demand { requested: 0, held }).requested += bytes;
            }
        }
    }

    /// Counts the tile's own elements as a local copy, and gives the others.
    fn remote<'a>(&mut self, tile: u32, layout: &'a Layout) -> Vec<Remote<'a>> {
        let mut remote: Vec<Remote<'a>> = Vec::new();
        let mut local = 0;
        layout.runs(|run| {
            run.by_region(|region, piece| {
                let variable = run.variable;
                let distinct = if piece.stride == 0 { 1 } else { piece.len };
                let bytes = (distinct * variable.dtype.size()) as u64;
                match remote.last_mut() {
                    _ if variable.regions.get(region).is_some_and(|home| home.tile == tile) => {
                        local += bytes
                    }
                    Some(last) if (last.variable.id, last.region) == (variable.id, region) => {
                        last.bytes += bytes
                    }
                    _ => remote.push(Remote { variable, region, bytes }),
                }
            });
        });
        self.tile(tile).cycles += local.div_ceil(LOCAL_COPY_BYTES_A_CYCLE);
        remote
    }

    pub fn finish(mut self) -> Cost {
        for ((_, _, tile), demand) in std::mem::take(&mut self.demands) {
            self.tile(tile).sent += demand.requested.min(demand.held);
        }
        let finished = |(tile, Entry { cost, busy }): (u32, Entry)| {
            // A worker issues once in six cycles.
            let computing = busy.into_iter().max().unwrap_or(0).saturating_mul(WORKERS as u64);
            let cycles =
                computing.saturating_add(cost.cycles + LAUNCH_CYCLES * cost.vertices.min(1));
            TileCost { tile, cycles, ..cost }
        };
        let tiles: Vec<_> = self.tiles.into_iter().map(finished).collect();
        let slowest = |cycles: fn(&TileCost) -> u64| tiles.iter().map(cycles).max().unwrap_or(0);
        let exchange =
            slowest(|tile| tile.sent.max(tile.received).div_ceil(EXCHANGE_BYTES_A_CYCLE));
        let cycles = slowest(|tile| tile.cycles).saturating_add(SYNC_CYCLES + exchange);
        Cost { exchanged: tiles.iter().map(|tile| tile.received).sum(), cycles, tiles }
    }
}
