//! A mapping worked out for one variable: each element's tile, and its place in that tile's share.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::selection::{Share, SharesBuilder};
use super::slab::{Dimension, Slab};

/// A run of a tensor's elements, in row-major order, that one tile holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    /// The tile.
    pub tile: u32,
    /// The flat indices.
    pub elements: Range<usize>,
}

impl Region {
    /// Puts `elements` on `tile`.
    pub fn new(tile: u32, elements: Range<usize>) -> Self {
        Self { tile, elements }
    }
}

/// The `share` of elements that are on no tile.
const NOWHERE: u32 = u32::MAX;

/// A region, which starts where the one before it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Entry {
    end: usize,
    /// Where it starts in its share.
    offset: usize,
    /// A position in `TileMap::sizes`.
    share: u32,
}

/// Which tile holds each element. [`Tensor::mapping`](crate::Tensor::mapping) gives one.
///
/// A tile keeps its regions joined in ascending order, and that is its *share*.
#[derive(Debug)]
pub struct TileMap {
    entries: Vec<Entry>,
    /// Each share's tile and element count, in the order of the tiles.
    sizes: Vec<(u32, usize)>,
    shares: OnceLock<Arc<[Share]>>,
}

/// Where one element is.
#[derive(Clone, Copy)]
pub struct Home {
    pub tile: u32,
    /// The position of the tile's share among those of the map.
    pub share: usize,
    /// The element's position in the share.
    pub offset: usize,
}

/// Equally spaced elements of one region.
#[derive(Clone, Copy)]
pub struct Piece {
    /// Tells the region from the map's others.
    pub region: usize,
    /// That of the first element, unless the region is on no tile.
    pub home: Option<Home>,
    pub elements: Dimension,
}

impl TileMap {
    /// `regions` come in ascending order and do not overlap. Elements that they leave out are on
    /// no tile.
    pub(crate) fn new(len: usize, regions: impl IntoIterator<Item = Region>) -> Self {
        Self::of_visited(len, |visit| regions.into_iter().for_each(visit))
    }

    /// The same, for regions that `walk` hands over one by one.
    pub(crate) fn of_visited(len: usize, walk: impl FnOnce(&mut dyn FnMut(Region))) -> Self {
        // Until the tiles are all known, `share` holds the tile.
        let mut entries: Vec<Entry> = Vec::new();
        let mut filled = foldhash::HashMap::<u32, usize>::default();
        let mut add = |tile: u32, end: usize| {
            let start = entries.last().map_or(0, |last| last.end);
            if end == start {
                return;
            }
            let size = filled.entry(tile).or_default();
            match entries.last_mut() {
                Some(last) if last.share == tile => last.end = end,
                _ => entries.push(Entry { end, offset: *size, share: tile }),
            }
            *size += end - start;
        };
        walk(&mut |Region { tile, elements }| {
            add(NOWHERE, elements.start);
            add(tile, elements.end);
        });
        add(NOWHERE, len);

        filled.remove(&NOWHERE);
        let mut sizes: Vec<_> = filled.iter().map(|(&tile, &size)| (tile, size)).collect();
        sizes.sort_unstable();
        let mut share_of = filled;
        share_of.extend(sizes.iter().enumerate().map(|(share, &(tile, _))| (tile, share)));
        for entry in entries.iter_mut().filter(|entry| entry.share != NOWHERE) {
            entry.share = share_of[&entry.share] as u32;
        }
        entries.shrink_to_fit();
        Self { entries, sizes, shares: OnceLock::new() }
    }

    /// The map that results when `changes` are applied in order. The last to name an element wins.
    pub(crate) fn changed(&self, changes: &[Region]) -> Self {
        // Each key starts a run that lasts until the next key.
        let mut runs = BTreeMap::from([(0, None)]);
        for Region { tile, elements } in self.regions().chain(changes.iter().cloned()) {
            let after = runs.range(..=elements.end).next_back().and_then(|(_, tile)| *tile);
            while let Some((&covered, _)) = runs.range(elements.clone()).next() {
                runs.remove(&covered);
            }
            runs.extend([(elements.start, Some(tile)), (elements.end, after)]);
        }
        let with_ends = runs.iter().zip(runs.keys().skip(1));
        let regions =
            with_ends.filter_map(|((&start, &tile), &end)| Some(Region::new(tile?, start..end)));
        Self::new(self.len(), regions)
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.last().map_or(0, |last| last.end)
    }

    /// The elements of the region with this number.
    pub(crate) fn region(&self, region: usize) -> Range<usize> {
        let start = if region == 0 { 0 } else { self.entries[region - 1].end };
        start..self.entries[region].end
    }

    /// In the order of their elements.
    pub(crate) fn regions(&self) -> impl Iterator<Item = Region> {
        self.entries.iter().enumerate().filter_map(|(region, entry)| {
            let (tile, _) = self.sizes.get(entry.share as usize)?;
            Some(Region::new(*tile, self.region(region)))
        })
    }

    /// The first element that is on no tile.
    pub(crate) fn first_unmapped(&self) -> Option<usize> {
        let region = self.entries.iter().position(|entry| entry.share == NOWHERE)?;
        Some(self.region(region).start)
    }

    /// Each share's tile and element count, in the order of the tiles.
    pub(crate) fn sizes(&self) -> &[(u32, usize)] {
        &self.sizes
    }

    /// The position of a tile's share in [`sizes`](Self::sizes).
    pub(crate) fn share_on(&self, tile: u32) -> Option<usize> {
        self.sizes.binary_search_by_key(&tile, |(tile, _)| *tile).ok()
    }

    pub(crate) fn shares(&self) -> Arc<[Share]> {
        let build = || {
            let mut shares = SharesBuilder::default();
            self.regions().for_each(|region| shares.push(region.tile, region.elements));
            shares.finish().into()
        };
        self.shares.get_or_init(build).clone()
    }

    pub(crate) fn home(&self, index: usize) -> Option<Home> {
        self.home_in(self.region_of(index, &[]), index)
    }

    fn home_in(&self, region: usize, index: usize) -> Option<Home> {
        let Entry { offset, share, .. } = self.entries[region];
        let (tile, _) = *self.sizes.get(share as usize)?;
        Some(Home {
            tile,
            share: share as usize,
            offset: offset + index - self.region(region).start,
        })
    }

    /// The region of an element. The search gallops forward from the first of `guesses` that is
    /// not past it.
    fn region_of(&self, index: usize, guesses: &[usize]) -> usize {
        let is_not_past =
            |&&guess: &&usize| guess < self.entries.len() && self.region(guess).start <= index;
        let mut low = guesses.iter().find(is_not_past).copied().unwrap_or(0);
        let mut width = 1;
        while self.entries.get(low + width - 1).is_some_and(|entry| entry.end <= index) {
            low += width;
            width *= 4;
        }
        let window = &self.entries[low..self.entries.len().min(low + width)];
        low + window.partition_point(|entry| entry.end <= index)
    }

    /// A slab's rows in order, cut where they pass from one region to the next.
    pub(crate) fn pieces(&self, slab: Slab) -> impl Iterator<Item = Piece> {
        let Dimension { len: columns, stride } = slab.dimensions[2];
        let mut rows = slab.row_starts();
        let (mut index, mut left, mut region) = (0, 0, 0);
        // Regular mappings repeat their jumps from region to region: within a row, and between rows.
        let mut jumps = [0, 0];
        std::iter::from_fn(move || {
            let jump = &mut jumps[usize::from(left == 0)];
            if left == 0 {
                (index, left) = (rows.next()?, columns);
            }
            let next = self.region_of(index, &[region + *jump, region]);
            (*jump, region) = (next.saturating_sub(region), next);
            let len = match stride {
                0 => left,
                1 => left.min(self.entries[region].end - index),
                _ => left.min((self.entries[region].end - index).div_ceil(stride)),
            };
            let home = self.home_in(region, index);
            index += len * stride;
            left -= len;
            Some(Piece { region, home, elements: Dimension { len, stride } })
        })
    }
}

impl PartialEq for TileMap {
    fn eq(&self, other: &Self) -> bool {
        (&self.entries, &self.sizes) == (&other.entries, &other.sizes)
    }
}

impl Eq for TileMap {}

impl Hash for TileMap {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.entries, &self.sizes).hash(state);
    }
}
