//! Numbers the bytes that a vertex can reach without gaps, so that what the checker keeps for each
//! of them follows the size of the vertex, and not the distances between its fields.

use super::race::WORD;

/// A stretch of memory. It may overlap others.
#[derive(Clone, Copy)]
pub struct Extent {
    pub address: u64,
    pub size: usize,
    pub is_written: bool,
}

/// Where an extent lies among the packed bytes. It keeps its place in a word, and its overlaps.
#[derive(Clone, Copy, Default)]
pub struct Packed {
    pub offset: usize,
    /// Whether it is written, or is joined by overlaps to one that is.
    pub may_change: bool,
}

/// Gives the place of each extent, and the size of them all in whole words.
pub fn pack(extents: &[Extent]) -> (Vec<Packed>, usize) {
    let mut order: Vec<_> = (0..extents.len()).collect();
    order.sort_by_key(|&at| extents[at].address);
    let (mut packed, mut size) = (vec![Packed::default(); extents.len()], 0);
    let mut rest = &order[..];
    while let Some(&first) = rest.first() {
        // The extents that share words, directly or through others, move together.
        let begin = extents[first].address / WORD as u64 * WORD as u64;
        let (mut end, mut count) = (begin, 0);
        while count < rest.len() && (count == 0 || extents[rest[count]].address < end) {
            let extent = extents[rest[count]];
            end = end.max((extent.address + extent.size as u64).next_multiple_of(WORD as u64));
            count += 1;
        }
        let together;
        (together, rest) = rest.split_at(count);
        let may_change = together.iter().any(|&at| extents[at].is_written);
        for &at in together {
            let offset = size + (extents[at].address - begin) as usize;
            packed[at] = Packed { offset, may_change };
        }
        size += (end - begin) as usize;
    }
    (packed, size)
}
