//! A comparison in words for a terminal, and as JSON.

use std::fmt;

use serde_json::{Value, json};

use super::compare::{Comparison, Difference, TileDifferences};
use crate::io;

const LISTED_TILES: usize = 10;
const LISTED_RANGES: usize = 12;

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text(self))
    }
}

impl Comparison {
    /// The result as `tilesim diff --json` prints it, with every tile that differs.
    pub fn to_json(&self) -> Value {
        json(self)
    }
}

fn text(comparison: &Comparison) -> String {
    let [a, b] = &comparison.sides;
    let verdict = format!("{a} against {b}: {}", comparison.verdict());
    let Some(largest) = comparison.largest() else { return verdict };

    let distances: Vec<_> =
        comparison.distances().map(|(distance, count)| format!("{count} by {distance}")).collect();
    let runs = comparison.tiles.chunk_by(|a, b| a.tile + 1 == b.tile).map(|run| match run {
        [first, .., last] => format!("{}..{}", first.tile, last.tile + 1),
        _ => run[0].tile.to_string(),
    });
    let mut lines = vec![
        verdict,
        format!("  distances: {}", distances.join(", ")),
        format!("  tiles:     {}", at_most(LISTED_RANGES, runs).join(", ")),
    ];
    lines.extend(workers(comparison.by_worker()).map(|workers| format!("  workers:   {workers}")));
    let element = |difference: &Difference| {
        let ([a, b], Difference { tile, worker, .. }) = (comparison.values(difference), difference);
        let (element, distance) = (comparison.element(difference), difference.distance());
        let worker = worker.map(|worker| format!(", worker {worker}")).unwrap_or_default();
        format!("{element} (tile {tile}{worker}): {a} against {b}, {distance}")
    };
    lines.push(format!("  largest:   {}", element(&largest)));
    lines.push("\nBy tile:".into());
    let tile = |tile: &TileDifferences| {
        let TileDifferences { tile, elements, differing, by_worker, largest, .. } = tile;
        let workers = workers(*by_worker).map(|workers| format!("; {workers}")).unwrap_or_default();
        format!("tile {tile}: {differing} of {elements}, at worst {}{workers}", largest.distance())
    };
    let indent = |line| format!("  {line}");
    lines.extend(at_most(LISTED_TILES, comparison.tiles.iter().map(tile)).iter().map(indent));
    lines.push("\nFirst differences:".into());
    lines.extend(comparison.first.iter().map(|difference| format!("  {}", element(difference))));
    lines.join("\n")
}

/// `None` if no worker is known.
pub fn workers(counts: impl IntoIterator<Item = usize>) -> Option<String> {
    let busy = counts.into_iter().enumerate().filter(|(_, count)| *count > 0);
    let busy: Vec<_> = busy.map(|(worker, count)| format!("{count} on worker {worker}")).collect();
    (!busy.is_empty()).then(|| busy.join(", "))
}

fn at_most(most: usize, mut items: impl Iterator<Item = String>) -> Vec<String> {
    let mut listed: Vec<_> = items.by_ref().take(most).collect();
    listed.extend(
        Some(items.count()).filter(|&rest| rest > 0).map(|rest| format!("and {rest} more")),
    );
    listed
}

fn json(comparison: &Comparison) -> Value {
    let dtype = comparison.dtype;
    let element = |difference: &Difference| {
        json!({
            "index": difference.index,
            "tile": difference.tile,
            "worker": difference.worker,
            "values": difference.bits.map(|bits| io::json::value(dtype, bits)),
            "hex": difference.bits.map(|bits| dtype.hex(bits)),
            "ulp": difference.ulp,
        })
    };
    let tile = |tile: &TileDifferences| json!({"tile": tile.tile, "elements": tile.elements, "differing": tile.differing, "by_worker": tile.largest.worker.map(|_| tile.by_worker), "largest": element(&tile.largest)});
    json!({
        "dtype": dtype.to_string(),
        "shape": comparison.shape,
        "elements": comparison.elements(),
        "differing": comparison.differing(),
        "largest": comparison.largest().as_ref().map(element),
        "first": comparison.first.iter().map(element).collect::<Vec<_>>(),
        "tiles": comparison.tiles.iter().map(tile).collect::<Vec<_>>(),
    })
}
