//! What an action would cost the chip in exchange and time. Cycles are estimates.

use std::collections::BTreeMap;

use tilesim_codelets::vertex::WORKERS;

use super::launch::Launch;
use crate::graph::{Group, Layout, Placed, Role, Transfer};

/// Grade: source for C600; inferred for the others.
const EXCHANGE_BYTES_A_CYCLE: u64 = 4;
const LOCAL_COPY_BYTES_A_CYCLE: u64 = 8;
const LAUNCH_CYCLES: u64 = 11;
pub const SYNC_CYCLES: u64 = 90;

/// One tile's share of an action.
#[derive(Clone, Copy, Debug, Default)]
pub struct TileCost {
    pub tile: u32,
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

impl Cost {
    pub fn of_set(launches: &[Launch]) -> Self {
        let mut tally = Tally::default();
        for launch in launches {
            for vertex in launch.group.vertices.iter() {
                tally.vertex(vertex, instructions(&launch.group, vertex));
                for field in vertex.fields().filter(|&field| launch.needs_exchange(field)) {
                    tally.copy(vertex.tile, &launch.group, field);
                }
            }
        }
        tally.finish()
    }

    pub fn of_copy(transfer: &Transfer) -> Self {
        let mut tally = Tally::default();
        for share in transfer.to.mapped_shares().iter() {
            tally.fetch(share.tile, &transfer.from.select(&share.elements).layout);
        }
        tally.finish()
    }
}

/// Without the vertex's own estimate, each 8 bytes of its fields count as an instruction.
fn instructions(group: &Group, vertex: &Placed) -> u64 {
    group.code.instructions(vertex).unwrap_or_else(|| {
        let grains: usize = vertex.fields().map(|field| group.bytes(field).div_ceil(8)).sum();
        grains.div_ceil(if vertex.worker.is_some() { 1 } else { WORKERS }) as u64
    })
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
struct Remote {
    variable: usize,
    region: usize,
    /// None for the host.
    home: Option<u32>,
    bytes: u64,
    region_bytes: u64,
}

/// Adds up a [`Cost`].
#[derive(Default)]
struct Tally {
    tiles: BTreeMap<u32, Entry>,
    /// By variable, region and tile.
    demands: foldhash::HashMap<(usize, usize, u32), Demand>,
}

impl Tally {
    fn tile(&mut self, tile: u32) -> &mut TileCost {
        &mut self.tiles.entry(tile).or_default().cost
    }

    fn vertex(&mut self, vertex: &Placed, instructions: u64) {
        let entry = self.tiles.entry(vertex.tile).or_default();
        entry.cost.vertices += 1;
        for (worker, busy) in (0..).zip(&mut entry.busy) {
            if vertex.worker.is_none_or(|own| own == worker) {
                *busy = busy.saturating_add(instructions);
            }
        }
    }

    /// A field that the vertex on `tile` gets a copy of.
    fn copy(&mut self, tile: u32, group: &Group, field: usize) {
        let (role, layout) = (group.kind(field).role, group.layout(field));
        if role != Role::Output {
            self.fetch(tile, &layout);
        }
        if role != Role::Input {
            for Remote { home, bytes, .. } in self.remote(tile, &layout) {
                self.tile(tile).sent += bytes;
                if let Some(home) = home {
                    self.tile(home).received += bytes;
                }
            }
        }
    }

    /// Brings elements to a tile.
    fn fetch(&mut self, tile: u32, layout: &Layout) {
        for Remote { variable, region, home, bytes, region_bytes } in self.remote(tile, layout) {
            self.tile(tile).received += bytes;
            if let Some(home) = home {
                let demand = self.demands.entry((variable, region, home));
                demand.or_insert(Demand { requested: 0, held: region_bytes }).requested += bytes;
            }
        }
    }

    /// Counts the tile's own elements as a local copy, and gives the others.
    fn remote(&mut self, tile: u32, layout: &Layout) -> Vec<Remote> {
        let mut remote: Vec<Remote> = Vec::new();
        let mut local = 0;
        layout.slabs(|variable, slab| {
            let (map, size) = (variable.tile_map(), variable.dtype.size());
            for piece in map.pieces(slab) {
                let distinct = if piece.elements.stride == 0 { 1 } else { piece.elements.len };
                let (region, bytes) = (piece.region, (distinct * size) as u64);
                let home = piece.home.map(|home| home.tile);
                match remote.last_mut() {
                    _ if home == Some(tile) => local += bytes,
                    Some(last) if (last.variable, last.region) == (variable.id, region) => {
                        last.bytes += bytes
                    }
                    _ => {
                        let region_bytes = (map.region(region).len() * size) as u64;
                        remote.push(Remote {
                            variable: variable.id,
                            region,
                            home,
                            bytes,
                            region_bytes,
                        });
                    }
                }
            }
        });
        self.tile(tile).cycles += local.div_ceil(LOCAL_COPY_BYTES_A_CYCLE);
        remote
    }

    fn finish(mut self) -> Cost {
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
