//! Which tile holds which elements of a tensor.

use std::ops::Range;
use std::sync::Arc;

use tilesim_codelets::num::DType;

use super::blocks::Blocks;
use super::tile_map::{Region, TileMap};
use crate::diag::{Result, refuse};

/// The settings of Poplar's `mapTensorLinearly`. The defaults are Poplar's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Linear {
    /// Elements that stay together; 8 bytes' worth by default.
    pub grain: Option<usize>,
    /// The fewest elements worth a tile; 128 bytes' worth by default.
    pub min_per_tile: Option<usize>,
    /// The tile that gets the first part. Later parts wrap around.
    pub offset: u32,
    /// Count tiles down from the last.
    pub descending: bool,
}

/// How to spread a tensor over tiles.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mapping {
    /// In equal parts, in order.
    Linear(Linear),
    /// All on one tile.
    Tile(u32),
    /// By regions, in any order, which must hold each element exactly once.
    Regions(Vec<Region>),
    /// In a grid of blocks.
    Blocks(Blocks),
    /// Like another tensor of as many elements: see [`Tensor::mapping`](crate::Tensor::mapping).
    Like(Arc<TileMap>),
}

impl Default for Mapping {
    fn default() -> Self {
        Self::Linear(Linear::default())
    }
}

impl Mapping {
    /// The regions of a tensor of `len` elements on `tiles` tiles, in the order of their elements.
    /// For [`Blocks`], the tensor has one dimension.
    pub fn regions(&self, dtype: DType, len: usize, tiles: u32) -> Result<Vec<Region>> {
        match self {
            Self::Linear(linear) => {
                Ok(linear.split(dtype, len, tiles)?.regions(0..tiles).collect())
            }
            Self::Tile(tile) => {
                check_tile(*tile, tiles).map_err(|error| error.at("tile"))?;
                checked(&[Region::new(*tile, 0..len)], len, tiles)
            }
            Self::Regions(regions) => {
                checked(regions, len, tiles).map_err(|error| error.at("regions"))
            }
            Self::Blocks(_) | Self::Like(_) => {
                Ok(self.tile_map(dtype, &[len], 0..tiles)?.regions().collect())
            }
        }
    }

    /// The map of a tensor, in a graph that simulates `tiles`.
    pub(crate) fn tile_map(
        &self,
        dtype: DType,
        shape: &[usize],
        tiles: Range<u32>,
    ) -> Result<Arc<TileMap>> {
        let len = shape.iter().product();
        let map = match self {
            Self::Linear(_) => {
                let mut regions = self.regions(dtype, len, tiles.len() as u32)?;
                regions.iter_mut().for_each(|region| region.tile += tiles.start);
                TileMap::new(len, regions)
            }
            Self::Tile(_) | Self::Regions(_) => {
                TileMap::new(len, self.regions(dtype, len, tiles.end)?)
            }
            Self::Blocks(blocks) => {
                blocks.tile_map(shape, tiles).map_err(|error| error.at("blocks"))?
            }
            Self::Like(map) => {
                check_like(map, len, tiles.end).map_err(|error| error.at("like"))?;
                return Ok(map.clone());
            }
        };
        Ok(Arc::new(map))
    }
}

pub(crate) fn check_tile(tile: u32, tiles: u32) -> Result<()> {
    if tile >= tiles {
        refuse!(
            "tile {tile} does not exist; use tiles 0 to {}, or a larger target",
            tiles.saturating_sub(1)
        );
    }
    Ok(())
}

fn check_like(map: &TileMap, len: usize, tiles: u32) -> Result<()> {
    if map.len() != len {
        refuse!(
            "a tensor of {len} elements cannot be mapped like one of {}; slice or broadcast that one",
            map.len()
        );
    }
    map.sizes().last().map_or(Ok(()), |(tile, _)| check_tile(*tile, tiles))
}

fn checked(regions: &[Region], len: usize, tiles: u32) -> Result<Vec<Region>> {
    for (position, Region { tile, elements }) in regions.iter().enumerate() {
        check_tile(*tile, tiles).map_err(|error| error.at(format_args!("[{position}]")))?;
        if elements.start > elements.end || elements.end > len {
            refuse!(
                at format_args!("[{position}]"),
                "elements {elements:?} are not a part of a tensor of {len}; \
                 a region is [tile, begin, end] with begin <= end <= {len}"
            );
        }
    }
    let mut sorted: Vec<_> = regions.iter().filter(|r| !r.elements.is_empty()).cloned().collect();
    sorted.sort_unstable_by_key(|region| (region.elements.start, region.tile));
    let mut covered = 0;
    let mut previous_tile = 0;
    for Region { tile, elements } in sorted.iter().chain([&Region::new(0, len..len)]) {
        if elements.start > covered {
            let gap = covered..elements.start;
            refuse!("element {covered} is on no tile; add a region for the gap {gap:?}");
        } else if elements.start < covered {
            refuse!(
                "regions overlap: element {} is on tile {previous_tile} and again on tile {tile}; \
                 give each element one region (a region's end is excluded)",
                elements.start
            );
        }
        (covered, previous_tile) = (elements.end, *tile);
    }
    Ok(sorted)
}

/// A linear mapping worked out for one tensor. Any tile's region follows without the others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LinearSplit {
    settings: Linear,
    len: usize,
    grain: usize,
    grains: usize,
    tiles: u32,
    pub tiles_used: u32,
}

impl Linear {
    /// Grade: source (`calcLinearTileMapping`).
    pub(crate) fn split(self, dtype: DType, len: usize, tiles: u32) -> Result<LinearSplit> {
        let grain = self.grain.unwrap_or(dtype.grain());
        if grain == 0 {
            refuse!(at "grain", "0 is not allowed; a grain has at least 1 element");
        }
        check_tile(0, tiles)?;
        let grains = len.div_ceil(grain);
        let mut most_on_a_tile = grains.div_ceil(tiles as usize).max(1);
        let fewest = self.min_per_tile.unwrap_or(128 / dtype.size()).div_ceil(grain);
        if let Some(tiles_worth_using) = grains.checked_div(fewest) {
            most_on_a_tile = most_on_a_tile.max(grains.div_ceil(tiles_worth_using.max(1)));
        }
        let tiles_used = grains.div_ceil(most_on_a_tile) as u32;
        Ok(LinearSplit { settings: self, len, grain, grains, tiles, tiles_used })
    }
}

impl LinearSplit {
    /// The region of the first part that is as large as any.
    pub fn fullest(self) -> Option<Region> {
        let parts = self.tiles_used as usize;
        // Each part leaves `spare / parts` of a grain over, and the part that makes one up gets it.
        let spare = self.grains.checked_rem(parts)?;
        let part = if spare == 0 { 0 } else { parts.div_ceil(spare) as u32 - 1 };
        self.regions(part..part + 1).next()
    }

    /// The regions of some of the parts. With default settings, part `t` is on tile `t`.
    pub fn regions(self, parts: Range<u32>) -> impl Iterator<Item = Region> {
        let edge = move |part: u32| {
            let grains = u128::from(part) * self.grains as u128 / u128::from(self.tiles_used);
            (grains as usize).saturating_mul(self.grain).min(self.len)
        };
        (parts.start..parts.end.min(self.tiles_used)).map(move |part| {
            let tile = ((u64::from(self.settings.offset) + u64::from(part)) % u64::from(self.tiles))
                as u32;
            let tile = if self.settings.descending { self.tiles - 1 - tile } else { tile };
            Region::new(tile, edge(part)..edge(part + 1))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use super::*;

    #[test]
    fn the_fullest_part_is_the_one_that_a_search_finds() {
        for (len, tiles) in (0..700).flat_map(|len| (1..12).map(move |tiles| (len, tiles))) {
            let split = Linear::default().split(DType::F32, len, tiles).unwrap();
            let size = |region: &Region| (region.elements.len(), Reverse(region.tile));
            assert_eq!(split.fullest(), split.regions(0..tiles).max_by_key(size), "{len} {tiles}");
        }
    }
}
