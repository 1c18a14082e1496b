//! The data behind the tile map, cut down to a bounded size. Tiles with a finding or a mismatch
//! are the last to be left out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::elements::{Element, Named};
use super::values::shares;
use super::{FINDINGS, Page, short};
use crate::report::compare::{Comparison, Difference, TileDifferences};
use crate::report::differences::workers;
use crate::report::mapped::MappedArray;
use crate::report::origin::WorkerSplit;
use crate::target::Target;

/// IPUs whose tiles are drawn one by one.
const MAPPED_IPUS: usize = 16;
/// Elements listed on the whole page.
const VALUES: usize = 150_000;
/// The tiles of most interest, which have a part of `VALUES` to themselves.
const FAVOURED_TILES: usize = 8;
const FAVOURED_VALUES: usize = 30_000;
/// Tiles whose first mismatches are listed.
const TILES_WITH_EXAMPLES: usize = 2000;

pub fn data(page: &Page, target: Target, named: &Named) -> Value {
    let tiles = target.tiles() as usize;
    let per_ipu = target.tiles_per_ipu() as usize;
    let mut mismatch = vec![0; tiles];
    for tile in page.comparisons.iter().flat_map(|comparison| &comparison.tiles) {
        if let Some(count) = mismatch.get_mut(tile.tile as usize) {
            *count += tile.differing as u64;
        }
    }
    let mut metrics: Vec<(&str, Vec<u64>)> = Vec::new();
    if !page.loads.is_empty() {
        let column = |of: fn(&super::TileLoad) -> u64| page.loads.iter().map(of).collect();
        metrics.push(("memory", column(|load| load.peak_bytes)));
        if !page.steps.is_empty() {
            metrics.push(("load", column(|load| load.cycles)));
            metrics.push(("exchange", column(|load| load.sent.saturating_add(load.received))));
        }
    }

    // The elements that the page's text links to.
    let mut linked: BTreeSet<_> = named.all().collect();
    for comparison in page.listed_comparisons() {
        let listed = comparison.first.iter().copied().chain(comparison.largest());
        linked.extend(listed.filter_map(|difference| page.element_of(comparison, &difference)));
    }
    let faulty = page.findings.iter().take(FINDINGS).filter_map(|finding| finding.place.tile);
    let faulty: BTreeSet<_> = faulty.chain(linked.iter().map(|element| element.tile)).collect();
    let fullest = page.fullest_tile();
    let first_element = page.findings.first().and_then(|finding| named.first(finding));
    let first_tile =
        first_element.map(|element| element.tile).or_else(|| page.findings.first()?.place.tile);
    let mut by_interest: Vec<usize> = (0..tiles).collect();
    by_interest.sort_by_cached_key(|&tile| {
        let number = tile as u32;
        Reverse((
            Some(number) == first_tile,
            faulty.contains(&number),
            mismatch[tile] > 0,
            Some(tile) == fullest,
        ))
    });
    let mut mapped = BTreeSet::new();
    by_interest.retain(|tile| {
        if mapped.len() < MAPPED_IPUS {
            mapped.insert(tile / per_ipu);
        }
        mapped.contains(&(tile / per_ipu))
    });
    if !page.comparisons.is_empty() {
        metrics.push(("mismatch", mismatch));
    }

    let metric = |(name, values): &(&str, Vec<u64>)| {
        let ipus: Vec<_> = values.chunks(per_ipu).collect();
        json!({
            "name": name,
            "mostByIpu": ipus.iter().map(|ipu| ipu.iter().max()).collect::<Vec<_>>(),
            "byIpu": mapped.iter().map(|&ipu| (ipu, ipus[ipu])).collect::<BTreeMap<_, _>>(),
        })
    };
    let mismatches = mismatches(page, &by_interest, &mut linked);
    let (favoured, others) = by_interest.split_at(FAVOURED_TILES.min(by_interest.len()));
    let mut listed = shares(page, &linked, favoured, FAVOURED_VALUES);
    listed.append(&mut shares(page, &linked, others, VALUES - FAVOURED_VALUES));
    let tensor = |shown: &MappedArray| {
        let split = shown.split.map(|split| match split {
            WorkerSplit::Grains(grain) => json!({"grain": grain}),
            WorkerSplit::One(worker) => json!({"worker": worker}),
        });
        let (dtype, shape) = (shown.values.dtype().to_string(), shown.values.shape());
        json!({"name": short(&shown.name), "dtype": dtype, "shape": shape, "split": split, "isFile": !shown.is_tensor})
    };
    let comparison = |comparison: &Comparison| {
        let sides = comparison.sides.each_ref().map(|side| short(side));
        json!({"name": short(&comparison.name), "sides": sides, "shape": comparison.shape})
    };
    json!({
        "tiles": tiles,
        "tilesPerIpu": per_ipu,
        "tileBytes": target.tile_bytes(),
        "firstTile": by_interest[0],
        "metrics": metrics.iter().map(metric).collect::<Vec<_>>(),
        "tensors": page.tensors.iter().map(tensor).collect::<Vec<_>>(),
        "tensorsLeftOut": page.tensors_left_out.len(),
        "shares": listed,
        "named": named.all().map(|element| [element.tensor, element.index]).collect::<Vec<_>>(),
        "comparisons": page.listed_comparisons().iter().map(comparison).collect::<Vec<_>>(),
        "mismatches": mismatches,
    })
}

/// By tile: `[comparison, count, counts by worker, rows]`, where a row is one of the first
/// mismatches, or the largest. Their elements are added to `linked`.
fn mismatches(
    page: &Page,
    by_interest: &[usize],
    linked: &mut BTreeSet<Element>,
) -> BTreeMap<u32, Vec<Value>> {
    let on_tile = |&tile: &usize| {
        page.listed_comparisons().iter().enumerate().filter_map(move |(position, comparison)| {
            let at =
                comparison.tiles.binary_search_by_key(&(tile as u32), |tile| tile.tile).ok()?;
            Some((position, comparison, &comparison.tiles[at]))
        })
    };
    let mut by_tile = BTreeMap::<_, Vec<_>>::new();
    for (position, comparison, found) in
        by_interest.iter().flat_map(on_tile).take(TILES_WITH_EXAMPLES)
    {
        let TileDifferences { tile, differing, by_worker, largest, first, .. } = found;
        let is_new = |largest: &&Difference| first.iter().all(|first| first.index != largest.index);
        let mut rows = Vec::new();
        for difference in first.iter().chain(Some(largest).filter(is_new)) {
            let (element, [a, b]) =
                (page.element_of(comparison, difference), comparison.values(difference));
            linked.extend(element);
            let tensor = element.map(|element| element.tensor);
            rows.push(json!([
                tensor,
                difference.index,
                difference.worker,
                a,
                b,
                difference.distance()
            ]));
        }
        by_tile.entry(*tile).or_default().push(json!([
            position,
            differing,
            workers(*by_worker),
            rows
        ]));
    }
    by_tile
}
