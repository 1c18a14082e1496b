//! The buffer's words, and the two ways of reading them.

use crate::rng::{Xoroshiro128Plus, advance};

/// The largest i32, which is a prime.
pub const INT_MAX: u64 = i32::MAX as u64;

/// SplitMix64's increment, the shift and factor of each of its rounds, and its last shift.
pub const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
pub const ROUNDS: [(u32, u64); 2] = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)];
pub const LAST_SHIFT: u32 = 31;

fn mix(x: u64) -> u64 {
    let round = |x: u64, (shift, factor): (u32, u64)| (x ^ x >> shift).wrapping_mul(factor);
    let x = ROUNDS.into_iter().fold(x.wrapping_add(GOLDEN), round);
    x ^ x >> LAST_SHIFT
}

/// The generator that gives a buffer's words, from the one at `index` on.
pub fn filler(seed: i64, index: u64) -> Xoroshiro128Plus {
    let seed = seed as u64;
    let mut filler =
        Xoroshiro128Plus::new([mix(seed), mix(seed.wrapping_mul(119).wrapping_add(3))]);
    if index > 0 {
        filler.jump(index.into());
    }
    filler
}

/// Multiplies, or divides if the product would overflow.
fn scale(word: u64, by: u64) -> u64 {
    word.checked_mul(by).unwrap_or_else(|| word / by).wrapping_add(11)
}

/// What follows the scalings of a relative word.
fn scramble(word: u64) -> u64 {
    let mixed = mix(word);
    let [a, b] = advance([mixed, mixed % INT_MAX + 11]);
    a.wrapping_add(b)
}

/// The state of a buffer as a call begins, apart from its words and offset. A position counts from
/// the buffer's first word, and runs on past its last.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// Whether the call is one of the `relative_*` family rather than the `next_*`.
    pub is_relative: bool,
    /// Words in the buffer.
    pub size: u64,
    /// One more than the times that the offset has passed the end.
    pub generation: u64,
    /// The amplifier, if it differs from the seed.
    pub amplifier: Option<u64>,
}

impl Reading {
    /// What a relative word is scaled by, in order.
    pub fn scalings(self, position: u64) -> impl Iterator<Item = u64> + Clone {
        let past_the_end = (position >= self.size).then(|| self.generation + position / self.size);
        let generation = (self.generation > 1).then_some(self.generation);
        [past_the_end, generation, self.amplifier].into_iter().flatten()
    }

    /// What a next word is multiplied by. Its position is at least 1.
    pub fn factor(self, position: u64) -> u64 {
        let generation_at = |position: u64| self.generation + position / self.size;
        if generation_at(position - 1) == 1 { 1 } else { generation_at(position) }
    }

    /// How many positions from this one on are read in the same way.
    pub fn alike(self, position: u64) -> usize {
        let is_first_wrap = !self.is_relative && self.generation == 1 && position == self.size;
        if is_first_wrap { 1 } else { (self.size - position % self.size) as usize }
    }

    /// The draw at a position, given the buffer's word there.
    pub fn draw(self, position: u64, word: u64) -> u64 {
        let scalings = self.scalings(position);
        match (self.is_relative, scalings.clone().next()) {
            (false, _) => word.wrapping_mul(self.factor(position)),
            (true, None) => word,
            (true, Some(_)) => scramble(scalings.fold(word, scale)),
        }
    }
}
