//! Variables: the storage that tensors are views of.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tilesim_codelets::num::DType;

use super::tile_map::{Region, TileMap};
use crate::diag::{Result, refuse};
use crate::tensor::element_name;

/// Where a variable lives, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// On tiles, for the whole program.
    Plain,
    /// The same, and read only.
    Constant,
    /// On tiles, during one step.
    Scratch,
    /// On the host. A tile that reads it gets a copy.
    Host,
}

/// A fixed-size typed array. The host keeps it in one piece, whatever its mapping.
#[derive(Debug)]
pub struct Variable {
    /// Tells the graph that owns it from other graphs.
    pub graph: u64,
    /// Its position in that graph.
    pub id: usize,
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub kind: Kind,
    /// Views that exist already must see a later mapping, so it changes in place.
    pub mapping: LateMapping,
}

/// A variable that some work reads, and may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub variable: usize,
    pub is_written: bool,
}

/// Collects uses, in any order and with repeats.
#[derive(Default)]
pub struct Uses(BTreeMap<usize, bool>);

impl Uses {
    pub fn add(&mut self, variable: &Variable, is_written: bool) {
        *self.0.entry(variable.id).or_default() |= is_written;
    }

    /// One for each variable, in ascending order.
    pub fn finish(self) -> Vec<Use> {
        self.0.into_iter().map(|(variable, is_written)| Use { variable, is_written }).collect()
    }
}

/// A map, and the changes to it that nobody has looked at yet. Programs map one element at a time,
/// so a change costs no more than noting it.
#[derive(Debug)]
pub struct LateMapping(Mutex<(Arc<TileMap>, Vec<Region>)>);

impl LateMapping {
    pub fn new(map: Arc<TileMap>) -> Self {
        Self(Mutex::new((map, Vec::new())))
    }

    fn lock(&self) -> MutexGuard<'_, (Arc<TileMap>, Vec<Region>)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn replace(&self, map: Arc<TileMap>) {
        *self.lock() = (map, Vec::new());
    }

    pub fn change(&self, regions: impl Iterator<Item = Region>) {
        self.lock().1.extend(regions);
    }
}

impl Variable {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.len() * self.dtype.size()
    }

    /// Names an element, as in `x[2, 3]`.
    pub fn element(&self, index: usize) -> String {
        element_name(&self.name, &self.shape, index)
    }

    /// The mapping as it stands.
    pub fn tile_map(&self) -> Arc<TileMap> {
        let (map, changes) = &mut *self.mapping.lock();
        if !changes.is_empty() {
            *map = Arc::new(map.changed(&std::mem::take(changes)));
        }
        map.clone()
    }

    pub fn check_mapped(&self) -> Result<()> {
        match self.tile_map().first_unmapped() {
            Some(index) => {
                refuse!("`{}` is on no tile; map all of `{}`", self.element(index), self.name)
            }
            None => Ok(()),
        }
    }

    pub fn tile_of(&self, index: usize) -> Option<u32> {
        self.tile_map().home(index).map(|home| home.tile)
    }

    /// Each share's tile and size in bytes, in the order of the tiles.
    pub fn bytes_by_tile(&self) -> impl Iterator<Item = (u32, u64)> + use<> {
        let (map, size) = (self.tile_map(), self.dtype.size());
        (0..map.sizes().len()).map(move |share| {
            let (tile, len) = map.sizes()[share];
            (tile, (len * size) as u64)
        })
    }

    pub fn bytes_on(&self, tile: u32) -> u64 {
        let map = self.tile_map();
        map.share_on(tile).map_or(0, |share| (map.sizes()[share].1 * self.dtype.size()) as u64)
    }
}

/// A variable is equal to itself alone.
impl PartialEq for Variable {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Variable {}

impl Hash for Variable {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}
