//! Variables: the storage that tensors are views of.

use std::collections::HashMap;

use tilesim_codelets::num::DType;

use super::Region;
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
    /// In the order of their elements. A host variable has none.
    pub regions: Vec<Region>,
    /// Where each region starts in its tile's share. A tile keeps its regions joined, in ascending
    /// order, from an address aligned for any access.
    pub offsets: Vec<usize>,
}

impl Variable {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Names an element, as in `x[2, 3]`.
    pub fn element(&self, index: usize) -> String {
        element_name(&self.name, &self.shape, index)
    }

    /// The position in `regions` of the one that holds an element.
    pub fn region_of(&self, index: usize) -> usize {
        self.regions.partition_point(|region| region.elements.end <= index)
    }

    /// Each region's tile and size in bytes.
    pub fn bytes_by_tile(&self) -> impl Iterator<Item = (u32, u64)> {
        let size = self.dtype.size();
        self.regions.iter().map(move |region| (region.tile, (region.elements.len() * size) as u64))
    }

    pub fn bytes_on(&self, tile: u32) -> u64 {
        self.bytes_by_tile().filter(|(home, _)| *home == tile).map(|(_, bytes)| bytes).sum()
    }
}

/// The `offsets` of these regions.
pub fn tile_offsets(regions: &[Region]) -> Vec<usize> {
    if regions.is_sorted_by(|a, b| a.tile < b.tile) {
        return vec![0; regions.len()];
    }
    let mut filled = HashMap::new();
    let place = |region: &Region| {
        let end = filled.entry(region.tile).or_insert(0);
        std::mem::replace(end, *end + region.elements.len())
    };
    regions.iter().map(place).collect()
}
