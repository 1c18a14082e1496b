//! [`Graph`], which writes a description and checks each addition at once.

mod moving;
mod steps;
mod tensors;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tilesim_codelets::poprand::Profile;
use tilesim_codelets::vertex::WORKERS;

use steps::Cursor;
pub use steps::Sequence;

use crate::diag::{Diagnostic, Result, refuse};
use crate::graph::{
    Description, FieldEntry, Interner, Layout, Placed, Role, SequenceId, SetId, Step, TileMap,
    Variable,
};
use crate::plan::{self, Cost, Plan, Resident};
use crate::target::Target;

/// Tensors on a target's tiles, and the steps to run over them.
///
/// Steps run in the order they were added. Each is checked as it is added, so a mistake is refused
/// before anything runs, and leaves the graph as it was. An [`Engine`](crate::Engine) runs the
/// finished graph.
pub struct Graph {
    pub(crate) description: Description,
    profile: Profile,
    first_worker: u32,
    cursor: Cursor,
    /// The sequences that users have recorded, each with a warning for a loop that calls it.
    recorded: HashMap<SequenceId, Option<Diagnostic>>,
    /// That warning, for the sequence that is being recorded.
    loop_warning: Option<Diagnostic>,
    /// Worked out again when it is next needed, after anything but the addition of a variable.
    resident: OnceLock<Resident>,
    /// Temporaries of recent steps, which later ones may use again.
    spare: Vec<Arc<Variable>>,
    maps: Interner<TileMap>,
    vertices: Interner<Vec<Placed>>,
    fields: Interner<Vec<FieldEntry>>,
    /// The last set of built-in vertices with each fingerprint. It may have been undone since.
    built_in: foldhash::HashMap<u64, SetId>,
}

impl Graph {
    /// A graph with no tensors and no steps.
    pub fn new(target: Target) -> Self {
        Self::on_tiles(target, 0..target.tiles())
    }

    /// A graph that simulates only some of the target's tiles, and costs only as much as they do.
    pub(crate) fn on_tiles(target: Target, tiles: Range<u32>) -> Self {
        Self {
            description: Description::new(target, tiles),
            profile: Profile::default(),
            first_worker: 0,
            cursor: Cursor::default(),
            recorded: HashMap::new(),
            loop_warning: None,
            resident: OnceLock::new(),
            spare: Vec::new(),
            maps: Interner::default(),
            vertices: Interner::default(),
            fields: Interner::default(),
            built_in: Default::default(),
        }
    }

    /// The machine.
    pub fn target(&self) -> Target {
        self.description.target
    }

    /// The tiles that are simulated.
    pub(crate) fn tiles(&self) -> Range<u32> {
        self.description.tiles.clone()
    }

    /// Whose generator the `poprand` steps reproduce.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// Sets the profile of the `poprand` steps that are added from now on.
    pub fn set_profile(&mut self, profile: Profile) {
        self.profile = profile;
    }

    /// Sets which worker takes a tile's first single-worker vertex, in the compute sets that are
    /// added from now on. A chip does not fix this; the default is 0.
    pub fn set_first_worker(&mut self, worker: u32) -> Result<()> {
        check_worker(worker)?;
        self.first_worker = worker;
        Ok(())
    }

    /// The most bytes that each tile holds at any step: its tensors, and that step's copies and
    /// temporaries.
    pub fn peak_memory(&self) -> Vec<u64> {
        Plan::new(&self.description, None).peak_memory(&self.description)
    }

    /// Every step, nested ones too, in program order.
    pub(crate) fn all_steps(&self) -> &[Step] {
        &self.description.steps
    }

    /// The costs of a step's own compute sets and copies, in order.
    pub(crate) fn costs<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = Cost> {
        plan::costs(&self.description, step)
    }

    pub(crate) fn check_tile(&self, tile: u32) -> Result<()> {
        self.description.check_tile(tile)
    }

    /// Refuses a view past the limit, another graph's tensor, and a write to a constant.
    pub(crate) fn check_access(&self, layout: &Layout, role: Role) -> Result<()> {
        self.description.check_access(layout, role)
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Description { target, variables, steps, .. } = &self.description;
        f.debug_struct("Graph")
            .field("target", target)
            .field("tensors", &variables.len())
            .field("steps", &steps.len())
            .finish_non_exhaustive()
    }
}

pub(crate) fn check_worker(worker: u32) -> Result<()> {
    if worker as usize >= WORKERS {
        refuse!("worker {worker} does not exist; a tile has workers 0 to {}", WORKERS - 1);
    }
    Ok(())
}
