//! Where two tensors differ: by tile, by worker, and by how much.

use tilesim_codelets::num::DType;
use tilesim_codelets::vertex::WORKERS;

use super::mapped::MappedArray;
use super::origin::WorkerSplit;
use super::tolerance::Tolerance;
use crate::diag::{Result, refuse};
use crate::graph::Part;
use crate::tensor::{Array, element_name, read_word};

/// Differences kept as examples, for the tensor and for each tile.
const EXAMPLES: usize = 10;
const EXAMPLES_ON_A_TILE: usize = 4;

/// One element that differs.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    pub index: usize,
    pub tile: u32,
    pub worker: Option<usize>,
    /// The bit pattern on each side.
    pub bits: [u64; 2],
    /// `None` if one side is NaN.
    pub ulp: Option<u128>,
}

impl Difference {
    /// Orders differences by size. A NaN on one side is the largest.
    fn size(&self) -> u128 {
        self.ulp.unwrap_or(u128::MAX)
    }

    /// The distance, as in `3 ulp`.
    pub fn distance(&self) -> String {
        self.ulp.map_or("NaN on one side".into(), |ulp| format!("{ulp} ulp"))
    }
}

/// An element in decimal and hex.
pub fn with_hex(dtype: DType, bits: u64) -> String {
    format!("{} (0x{})", dtype.show(bits), dtype.hex(bits))
}

/// The differences on one tile.
#[derive(Clone, Debug)]
pub struct TileDifferences {
    pub tile: u32,
    pub elements: usize,
    pub differing: usize,
    /// All zero if the workers are not known.
    pub by_worker: [usize; WORKERS],
    pub largest: Difference,
    pub first: Vec<Difference>,
}

/// What comparing two tensors of one type and shape found. It displays as `tilesim diff` prints it.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The tensor's name, or empty.
    pub(super) name: String,
    /// What to call each side.
    pub(super) sides: [String; 2],
    arrays: [Array; 2],
    pub(super) dtype: DType,
    pub(super) shape: Vec<usize>,
    tolerance: Tolerance,
    tiles_compared: usize,
    /// The tiles that differ, in ascending order.
    pub(super) tiles: Vec<TileDifferences>,
    pub(super) first: Vec<Difference>,
    /// How many elements differ by each of [`DISTANCES`].
    by_distance: [usize; DISTANCES.len()],
}

/// Classes of distance: the most ulp in each, and its name.
const DISTANCES: [(u128, &str); 7] = [
    (0, "the sign of zero"),
    (1, "1 ulp"),
    (4, "2 to 4 ulp"),
    (16, "5 to 16 ulp"),
    (1024, "17 to 1024 ulp"),
    (u128::MAX - 1, "over 1024 ulp"),
    (u128::MAX, "NaN on one side"),
];

impl Comparison {
    /// Compares `values` with a reference of the same type and element count.
    pub fn new(
        values: &MappedArray,
        reference_name: &str,
        reference: &Array,
        tolerance: Tolerance,
    ) -> Result<Self> {
        let MappedArray { name, is_tensor, values, parts, split, .. } = values;
        if (values.dtype(), values.len()) != (reference.dtype(), reference.len()) {
            refuse!(
                "{name} is {} {:?}, but {reference_name} is {} {:?}",
                values.dtype(),
                values.shape(),
                reference.dtype(),
                reference.shape()
            );
        }
        let mut comparison = Self {
            name: if *is_tensor { name.clone() } else { String::new() },
            sides: [name.clone(), reference_name.to_owned()],
            arrays: [values.clone(), reference.clone()],
            dtype: values.dtype(),
            shape: values.shape().to_vec(),
            tolerance,
            tiles_compared: parts.len(),
            tiles: Vec::new(),
            first: Vec::new(),
            by_distance: [0; DISTANCES.len()],
        };
        parts.iter().for_each(|part| comparison.compare_part([values, reference], part, *split));
        Ok(comparison)
    }

    fn compare_part(&mut self, arrays: [&Array; 2], part: &Part, split: Option<WorkerSplit>) {
        let (dtype, size) = (self.dtype, self.dtype.size());
        let bytes = |range: &std::ops::Range<usize>| {
            arrays.map(|array| &array.bytes()[range.start * size..range.end * size])
        };
        if part.ranges.iter().map(bytes).all(|[a, b]| a == b) {
            return;
        }
        let mut found: Option<TileDifferences> = None;
        for (offset, index) in part.ranges.iter().cloned().flatten().enumerate() {
            let bits @ [a, b] = bytes(&(index..index + 1)).map(read_word);
            if self.tolerance.allows(dtype, a, b) {
                continue;
            }
            let ulp = dtype.ulp_distance(a, b);
            let worker = split.map(|split| split.worker(offset));
            let difference = Difference { index, tile: part.tile, worker, bits, ulp };
            let tile = found.get_or_insert_with(|| TileDifferences {
                tile: part.tile,
                elements: part.len(),
                differing: 0,
                by_worker: [0; WORKERS],
                largest: difference,
                first: Vec::new(),
            });
            tile.differing += 1;
            if let Some(worker) = worker {
                tile.by_worker[worker] += 1;
            }
            if difference.size() > tile.largest.size() {
                tile.largest = difference;
            }
            for (examples, most) in
                [(&mut tile.first, EXAMPLES_ON_A_TILE), (&mut self.first, EXAMPLES)]
            {
                if examples.len() < most {
                    examples.push(difference);
                }
            }
            self.by_distance[DISTANCES.partition_point(|(most, _)| *most < difference.size())] += 1;
        }
        self.tiles.extend(found);
    }

    pub(super) fn differs_at(&self, index: usize) -> bool {
        let size = self.dtype.size();
        let [a, b] =
            self.arrays.each_ref().map(|array| read_word(&array.bytes()[index * size..][..size]));
        !self.tolerance.allows(self.dtype, a, b)
    }

    pub(super) fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    /// How many elements do not agree.
    pub fn differing(&self) -> usize {
        self.by_distance.iter().sum()
    }

    pub(super) fn by_worker(&self) -> [usize; WORKERS] {
        std::array::from_fn(|worker| self.tiles.iter().map(|tile| tile.by_worker[worker]).sum())
    }

    /// The classes of distance that occur, with their counts.
    pub(super) fn distances(&self) -> impl Iterator<Item = (&'static str, usize)> {
        DISTANCES
            .iter()
            .zip(self.by_distance)
            .map(|((_, name), count)| (*name, count))
            .filter(|(_, count)| *count > 0)
    }

    /// The first of the largest differences.
    pub(super) fn largest(&self) -> Option<Difference> {
        self.tiles.iter().rev().map(|tile| tile.largest).max_by_key(Difference::size)
    }

    pub(super) fn element(&self, difference: &Difference) -> String {
        let name = if self.name.is_empty() { "element " } else { &self.name };
        element_name(name, &self.shape, difference.index).trim_end().to_owned()
    }

    /// Each side's value, in decimal and hex.
    pub(super) fn values(&self, difference: &Difference) -> [String; 2] {
        difference.bits.map(|bits| with_hex(self.dtype, bits))
    }

    /// The result in one sentence.
    pub(super) fn verdict(&self) -> String {
        let (elements, dtype) = (self.elements(), self.dtype);
        let (tolerance, is_exact) = (self.tolerance, self.tolerance == Tolerance::default());
        match self.differing() {
            0 if is_exact => format!("all {elements} {dtype} elements agree bit for bit"),
            0 => format!("all {elements} {dtype} elements agree to {tolerance}"),
            count => format!(
                "{count} of {elements} {dtype} elements differ{}, on {} of {} tiles",
                if is_exact { String::new() } else { format!(" by more than {tolerance}") },
                self.tiles.len(),
                self.tiles_compared,
            ),
        }
    }
}
