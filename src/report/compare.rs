//! Where two tensors differ: by tile, by worker, and by how much.

use tilesim_codelets::num::DType;
use tilesim_codelets::poprand::Profile;
use tilesim_codelets::vertex::WORKERS;

use crate::graph::Part;
use crate::tensor::{Array, element_name, read_word};

/// Differences kept as examples, for the tensor and for each tile.
const EXAMPLES: usize = 10;
const EXAMPLES_ON_A_TILE: usize = 4;

/// How the workers of a tile share its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkerSplit {
    /// In turn, this many elements at a time, as in the built-in codelets.
    Grains(usize),
    /// Worker 0 takes them all, as in the vendor's host model.
    FirstWorker,
}

impl WorkerSplit {
    /// How the generators of `profile` share out elements of this type.
    pub fn of(profile: Profile, dtype: DType) -> Self {
        if profile == Profile::Hardware { Self::Grains(dtype.grain()) } else { Self::FirstWorker }
    }

    /// The worker of the element at `offset` in a tile's share.
    pub fn worker(self, offset: usize) -> usize {
        match self {
            Self::Grains(grain) => offset / grain % WORKERS,
            Self::FirstWorker => 0,
        }
    }
}

/// One element that differs.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    pub index: usize,
    pub tile: u32,
    pub worker: usize,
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

/// The differences on one tile.
#[derive(Clone, Debug)]
pub struct TileDifferences {
    pub tile: u32,
    pub elements: usize,
    pub by_worker: [usize; WORKERS],
    pub largest: Difference,
    pub first: Vec<Difference>,
}

impl TileDifferences {
    pub fn count(&self) -> usize {
        self.by_worker.iter().sum()
    }
}

/// What comparing two tensors of one type and shape found.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The tensor's name, or empty.
    pub name: String,
    /// What to call each side.
    pub sides: [String; 2],
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// The distance that was allowed; `None` means bit for bit.
    pub tolerance: Option<u64>,
    pub tiles_compared: usize,
    /// The tiles that differ, in ascending order.
    pub tiles: Vec<TileDifferences>,
    pub first: Vec<Difference>,
    /// How many elements differ by each of [`DISTANCES`].
    pub by_distance: [usize; DISTANCES.len()],
}

/// Classes of distance: the most ulp in each, and its name.
pub const DISTANCES: [(u128, &str); 7] = [
    (0, "the sign of zero"),
    (1, "1 ulp"),
    (4, "2 to 4 ulp"),
    (16, "5 to 16 ulp"),
    (1024, "17 to 1024 ulp"),
    (u128::MAX - 1, "over 1024 ulp"),
    (u128::MAX, "NaN on one side"),
];

impl Comparison {
    /// Compares the elements in `parts`. Any NaN equals any NaN.
    pub fn new(
        name: &str,
        sides: [(String, &Array); 2],
        parts: &[Part],
        split: WorkerSplit,
        tolerance: Option<u64>,
    ) -> Self {
        let arrays = [sides[0].1, sides[1].1];
        let mut comparison = Self {
            name: name.to_owned(),
            sides: sides.map(|(side, _)| side),
            dtype: arrays[0].dtype(),
            shape: arrays[0].shape().to_vec(),
            tolerance,
            tiles_compared: parts.len(),
            tiles: Vec::new(),
            first: Vec::new(),
            by_distance: [0; DISTANCES.len()],
        };
        parts.iter().for_each(|part| comparison.compare_part(arrays, part, split));
        comparison
    }

    fn compare_part(&mut self, arrays: [&Array; 2], part: &Part, split: WorkerSplit) {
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
            if dtype.same(a, b) {
                continue;
            }
            let ulp = dtype.ulp_distance(a, b);
            let difference =
                Difference { index, tile: part.tile, worker: split.worker(offset), bits, ulp };
            if self.tolerance.is_some_and(|allowed| difference.size() <= allowed.into()) {
                continue;
            }
            let tile = found.get_or_insert_with(|| TileDifferences {
                tile: part.tile,
                elements: part.len(),
                by_worker: [0; WORKERS],
                largest: difference,
                first: Vec::new(),
            });
            tile.by_worker[difference.worker] += 1;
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

    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn differing(&self) -> usize {
        self.by_distance.iter().sum()
    }

    pub fn by_worker(&self) -> [usize; WORKERS] {
        std::array::from_fn(|worker| self.tiles.iter().map(|tile| tile.by_worker[worker]).sum())
    }

    /// The classes of distance that occur, with their counts.
    pub fn distances(&self) -> impl Iterator<Item = (&'static str, usize)> {
        DISTANCES
            .iter()
            .zip(self.by_distance)
            .map(|((_, name), count)| (*name, count))
            .filter(|(_, count)| *count > 0)
    }

    /// The first of the largest differences.
    pub fn largest(&self) -> Option<Difference> {
        self.tiles.iter().rev().map(|tile| tile.largest).max_by_key(Difference::size)
    }

    pub fn element(&self, difference: &Difference) -> String {
        let name = if self.name.is_empty() { "element " } else { &self.name };
        element_name(name, &self.shape, difference.index).trim_end().to_owned()
    }

    /// Each side's value, in decimal and hex.
    pub fn values(&self, difference: &Difference) -> [String; 2] {
        difference
            .bits
            .map(|bits| format!("{} (0x{})", self.dtype.show(bits), self.dtype.hex(bits)))
    }

    /// The result in one sentence.
    pub fn verdict(&self) -> String {
        let (elements, dtype) = (self.elements(), self.dtype);
        match (self.differing(), self.tolerance) {
            (0, None) => format!("all {elements} {dtype} elements agree bit for bit"),
            (0, Some(ulp)) => format!("all {elements} {dtype} elements agree to {ulp} ulp"),
            (count, tolerance) => format!(
                "{count} of {elements} {dtype} elements differ{}, on {} of {} tiles",
                tolerance.map_or(String::new(), |ulp| format!(" by more than {ulp} ulp")),
                self.tiles.len(),
                self.tiles_compared,
            ),
        }
    }
}
