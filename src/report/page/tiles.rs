//! The data behind the tile map, cut down to a bounded size. Tiles with a finding or a mismatch
//! are the last to be left out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tilesim_codelets::vertex::WORKERS;

use super::{FINDINGS, Page, short};
use crate::graph::Part;
use crate::report::mapped::{MappedArray, WorkerSplit};
use crate::target::Target;
use crate::tensor::read_word;

/// IPUs whose tiles are drawn one by one.
const MAPPED_IPUS: usize = 16;
/// Elements listed on the whole page, and of one tensor on one tile.
const VALUES: usize = 150_000;
const VALUES_IN_A_SHARE: usize = 1536;
/// The tiles of most interest, which have a part of `VALUES` to themselves.
const FAVOURED_TILES: usize = 8;
const FAVOURED_VALUES: usize = 30_000;
/// What a share's description takes, counted in values.
const SHARE_COST: usize = 4;
/// Index ranges named for one share.
const RANGES: usize = 4;
/// Tiles whose first mismatches are listed.
const TILES_WITH_EXAMPLES: usize = 2000;

pub fn data(page: &Page, target: Target) -> Value {
    let tiles = target.tiles() as usize;
    let per_ipu = target.tiles_per_ipu() as usize;
    let mut mismatch = vec![0; tiles];
    for tile in page.comparisons.iter().flat_map(|comparison| &comparison.tiles) {
        if let Some(count) = mismatch.get_mut(tile.tile as usize) {
            *count += tile.count() as u64;
        }
    }
    let mut metrics: Vec<(&str, Vec<u64>)> = Vec::new();
    if !page.loads.is_empty() {
        let column = |of: fn(&super::TileLoad) -> u64| page.loads.iter().map(of).collect();
        metrics.extend([
            ("memory", column(|load| load.peak_bytes)),
            ("load", column(|load| load.cycles)),
            ("exchange", column(|load| load.sent.saturating_add(load.received))),
        ]);
    }

    let faulty: BTreeSet<usize> = page
        .findings
        .iter()
        .take(FINDINGS)
        .filter_map(|finding| Some(finding.place.tile? as usize))
        .collect();
    let fullest = page
        .loads
        .iter()
        .enumerate()
        .rev()
        .max_by_key(|(_, load)| load.peak_bytes)
        .map(|(tile, _)| tile);
    let mut by_interest: Vec<usize> = (0..tiles).collect();
    by_interest.sort_by_key(|tile| {
        Reverse((faulty.contains(tile), mismatch[*tile] > 0, Some(*tile) == fullest))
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
    let (favoured, others) = by_interest.split_at(FAVOURED_TILES.min(by_interest.len()));
    let mut listed = shares(page, favoured, FAVOURED_VALUES);
    listed.append(&mut shares(page, others, VALUES - FAVOURED_VALUES));
    let tensor = |shown: &MappedArray| {
        let grain = if let WorkerSplit::Grains(grain) = shown.split { grain } else { 0 };
        json!({"name": short(&shown.name), "dtype": shown.values.dtype().to_string(), "grain": grain})
    };
    json!({
        "tiles": tiles,
        "tilesPerIpu": per_ipu,
        "tileBytes": target.tile_bytes(),
        "firstTile": by_interest[0],
        "metrics": metrics.iter().map(metric).collect::<Vec<_>>(),
        "tensors": page.tensors.iter().map(tensor).collect::<Vec<_>>(),
        "shares": listed,
        "comparisons": page.comparisons.iter().map(|comparison| {
            json!({"name": short(&comparison.name), "sides": comparison.sides.each_ref().map(|side| short(side))})
        }).collect::<Vec<_>>(),
        "mismatches": mismatches(page, &mapped, per_ipu),
    })
}

/// For as many tiles as fit: `[tensor, elements, ranges, ranges in all, decimal, hex]` for each
/// tensor there. A tile that is left out is absent, and one that holds nothing has an empty list.
fn shares(page: &Page, by_interest: &[usize], budget: usize) -> BTreeMap<usize, Vec<Value>> {
    let on_tile = |tile: usize| {
        page.tensors.iter().enumerate().filter_map(move |(position, shown)| {
            let at = shown.parts.binary_search_by_key(&(tile as u32), |part| part.tile).ok()?;
            Some((position, shown, &shown.parts[at]))
        })
    };
    // At the least, a share shows one grain of each worker.
    let listed = |shown: &MappedArray, part: &Part, quota: usize| {
        part.len().min(quota.max(WORKERS * shown.values.dtype().grain()))
    };
    let cost = |tile: usize, quota| -> usize {
        on_tile(tile).map(|(_, shown, part)| SHARE_COST + listed(shown, part, quota)).sum()
    };
    let mut spent = 0;
    let affordable = |&&tile: &&usize| {
        spent += cost(tile, 0);
        spent <= budget
    };
    let tiles: Vec<usize> = by_interest.iter().take_while(affordable).copied().collect();
    let fits =
        |&quota: &usize| tiles.iter().map(|&tile| cost(tile, quota)).sum::<usize>() <= budget;
    let quota = (0..7).map(|halvings| VALUES_IN_A_SHARE >> halvings).find(fits).unwrap_or(0);

    let share = |(position, shown, part): (usize, &MappedArray, &Part)| {
        let (dtype, bytes) = (shown.values.dtype(), shown.values.bytes());
        let indices = part.ranges.iter().cloned().flatten().take(listed(shown, part, quota));
        let words: Vec<_> = indices
            .map(|index| read_word(&bytes[index * dtype.size()..][..dtype.size()]))
            .collect();
        let text = |spell: &dyn Fn(u64) -> String| {
            words.iter().map(|&bits| spell(bits)).collect::<Vec<_>>().join(" ")
        };
        let ranges: Vec<_> =
            part.ranges.iter().take(RANGES).map(|range| [range.start, range.end]).collect();
        json!([
            position,
            part.len(),
            ranges,
            part.ranges.len(),
            text(&|bits| dtype.show(bits)),
            text(&|bits| dtype.hex(bits))
        ])
    };
    tiles.into_iter().map(|tile| (tile, on_tile(tile).map(share).collect())).collect()
}

/// By tile: `[comparison, counts by worker, rows]`, where a row is one of the first mismatches.
fn mismatches(page: &Page, mapped: &BTreeSet<usize>, per_ipu: usize) -> BTreeMap<u32, Vec<Value>> {
    let all = page.comparisons.iter().enumerate().flat_map(|(position, comparison)| {
        comparison.tiles.iter().map(move |tile| (position, comparison, tile))
    });
    let on_map = all.filter(|(_, _, tile)| mapped.contains(&(tile.tile as usize / per_ipu)));
    let mut by_tile = BTreeMap::<_, Vec<_>>::new();
    for (position, comparison, tile) in on_map.take(TILES_WITH_EXAMPLES) {
        let rows = tile.first.iter().map(|difference| {
            let [a, b] = comparison.values(difference);
            json!([difference.index, difference.worker, a, b, difference.distance()])
        });
        by_tile.entry(tile.tile).or_default().push(json!([
            position,
            tile.by_worker,
            rows.collect::<Vec<_>>()
        ]));
    }
    by_tile
}
