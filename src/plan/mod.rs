//! Lowers a description: where each field lies on its tile, what must be copied, and what that
//! takes in memory and time.

mod addresses;
mod cost;
mod launch;
mod live;
mod overlap;
mod statics;
mod usage;
mod validate;
mod wave;

use std::sync::{Arc, OnceLock};

pub use addresses::{Addresses, StepAddresses, WIDEST_ACCESS};
pub use cost::Cost;
pub use launch::{Connection, Launch, LaunchId, Site};
use launch::{Lowering, Tables};
pub use overlap::check_written_once;
pub use usage::{Resident, does_not_fit, spread_over_more};
pub use validate::{validate_copy, validate_set};
pub use wave::{Source, Wave};

use crate::graph::{Action, Description, Group, Step};

/// A graph that is ready to run.
pub struct Plan {
    /// One for each compute set, however many steps run it.
    pub sets: Vec<SetPlan>,
    pub addresses: Addresses,
    cycles: OnceLock<Vec<u64>>,
}

/// A compute set that is ready to run.
pub struct SetPlan {
    pub launches: Vec<Launch>,
    /// The bytes of fields' copies on each tile that has any, in the order of the tiles.
    copies: Arc<Vec<(u32, u64)>>,
}

impl Plan {
    /// The number of threads changes only how the host cuts up its work.
    pub fn new(graph: &Description, threads: Option<usize>) -> Self {
        let mut tables = Tables::for_threads(threads);
        let lower = |(id, groups): (usize, &Vec<_>)| SetPlan::lower(groups, Some(id), &mut tables);
        let sets: Vec<_> = graph.sets.iter().enumerate().map(lower).collect();
        let mut aligns = vec![WIDEST_ACCESS; graph.variables.len()];
        for launch in sets.iter().flat_map(|set| &set.launches) {
            for field in 0..launch.group.fields.len() {
                if let Some((variable, _)) = launch.in_place(field) {
                    aligns[variable.id] = aligns[variable.id].max(launch.group.kind(field).align);
                }
            }
        }
        Self { sets, addresses: Addresses::new(graph, aligns), cycles: OnceLock::new() }
    }

    /// The estimated cycles of each step's own actions. A reading of the count takes a sync.
    pub fn cycles(&self, graph: &Description) -> &[u64] {
        let of_step = |step: &Step| match step.actions[..] {
            [Action::CountCycles { .. }] => cost::SYNC_CYCLES,
            _ => costs(graph, step).map(|cost| cost.cycles).sum(),
        };
        self.cycles.get_or_init(|| graph.steps.iter().map(of_step).collect())
    }

    /// For each tile, the address at which the room for its stacks starts.
    pub fn stack_addresses(&self, graph: &Description) -> Vec<usize> {
        let lasting = self.addresses.during(&[]);
        let mut starts: Vec<_> = graph.tiles.clone().map(|tile| lasting.end(tile)).collect();
        let mut raise = |tile: u32, end: usize| {
            let start = &mut starts[(tile - graph.tiles.start) as usize];
            *start = end.max(*start);
        };
        for step in &graph.steps {
            let addresses = self.addresses.during(&step.scratch);
            for (tile, _) in step.scratch.iter().flat_map(|variable| variable.bytes_by_tile()) {
                raise(tile, addresses.end(tile));
            }
            let sets = step.actions.iter().filter_map(Action::set);
            for launch in sets.flat_map(|set| &self.sets[set].launches) {
                for vertex in launch.group.vertices.iter() {
                    raise(vertex.tile, launch.copies_end(vertex, addresses).unwrap_or(0));
                }
            }
        }
        starts
    }
}

/// The costs of a step's own compute sets and copies, in order. Only reports need them, so they
/// are worked out afresh.
pub fn costs<'a>(graph: &'a Description, step: &'a Step) -> impl Iterator<Item = Cost> {
    step.actions.iter().filter_map(|action| match action {
        Action::Copy(transfer) => Some(Cost::of_copy(transfer)),
        _ => Some(Cost::of_set(&SetPlan::new(&graph.sets[action.set()?]).launches)),
    })
}

impl SetPlan {
    /// The plan of a valid set that runs only once.
    pub fn new(groups: &[Arc<Group>]) -> Self {
        Self::lower(groups, None, &mut Tables::default())
    }

    fn lower(groups: &[Arc<Group>], id: Option<usize>, tables: &mut Tables) -> Self {
        let mut lowering = Lowering::new(groups);
        let mut launches = Vec::with_capacity(groups.len());
        for (position, group) in groups.iter().enumerate() {
            launches.push(lowering.launch(group, id.map(|id| (id, position)), tables));
        }
        Self { launches, copies: tables.copies.intern(lowering.copies()) }
    }
}
