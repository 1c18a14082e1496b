//! The memory of earlier vertices that codelets have kept pointers to.
//!
//! Only a pointer tells a use of such memory from an index that has run off a field. So when a
//! checked vertex ends, the runner looks for pointers into its spans, in the tile's globals and in
//! what the vertex can write. Later vertices on that tile get those spans as well as their own.

use std::collections::BTreeMap;

use crate::graph::Role;
use crate::plan::{Connection, Site};

/// What a pointer was kept to.
#[derive(Clone)]
pub enum Target {
    /// A field in place, which any later vertex may read and write.
    Tensor(Connection),
    /// The copy of a field, which died with its compute set.
    Copy(Connection),
    /// The state of a vertex.
    State { is_writable: bool },
}

impl Target {
    pub fn field(field: &Connection) -> Self {
        match field.site {
            Site::Copy => Self::Copy(field.clone()),
            Site::InPlace { .. } => Self::Tensor(Connection { role: Role::InOut, ..field.clone() }),
        }
    }
}

#[derive(Clone)]
pub struct Kept {
    pub address: u64,
    pub size: usize,
    pub target: Target,
    /// Whether the pointer has been seen in globals only. Those are searched after every vertex, so
    /// it is known when the pointer has gone.
    pub is_in_globals: bool,
}

/// By tile, and then by address and size.
#[derive(Default)]
pub struct KeptPointers(foldhash::HashMap<u32, BTreeMap<(u64, usize), Kept>>);

impl KeptPointers {
    pub fn on(&self, tile: u32) -> impl Iterator<Item = &Kept> {
        self.0.get(&tile).into_iter().flat_map(BTreeMap::values)
    }

    /// Before what was found in a tile's globals is added again. A dead copy is no vertex's span, so
    /// it would not be found.
    pub fn forget_globals(&mut self, tile: u32) {
        if let Some(known) = self.0.get_mut(&tile) {
            known.retain(|_, kept| !kept.is_in_globals || matches!(kept.target, Target::Copy(_)));
        }
    }

    pub fn add(&mut self, tile: u32, kept: Kept) {
        let is_in_globals = kept.is_in_globals;
        let known =
            self.0.entry(tile).or_default().entry((kept.address, kept.size)).or_insert(kept);
        known.is_in_globals &= is_in_globals;
    }
}
