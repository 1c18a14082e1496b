//! The 32-bit Mersenne Twister.

const WORDS: usize = 624;
/// The distance to the third word that the recurrence reads.
const MIDDLE: usize = 397;

/// MT19937.
#[derive(Clone, Debug)]
pub struct Mt19937 {
    words: [u32; WORDS],
    used: usize,
}

fn fold(word: u32) -> u32 {
    word ^ word >> 30
}

impl Mt19937 {
    /// Seeds from one word, as `numpy.random.seed` and C++'s `std::mt19937` do.
    pub fn new(seed: u32) -> Self {
        let mut words = [seed; WORDS];
        for i in 1..WORDS {
            words[i] = fold(words[i - 1]).wrapping_mul(1_812_433_253).wrapping_add(i as u32);
        }
        Self { words, used: WORDS }
    }

    /// Seeds from a key of two words.
    pub fn with_key(key: [u32; 2]) -> Self {
        let mut words = Self::new(19_650_218).words;
        for (turn, i) in (1..WORDS).cycle().take(2 * WORDS - 1).enumerate() {
            let (factor, addend) = match turn {
                ..WORDS => (1_664_525, key[turn % 2].wrapping_add(turn as u32 % 2)),
                _ => (1_566_083_941, (i as u32).wrapping_neg()),
            };
            words[i] = (words[i] ^ fold(words[i - 1]).wrapping_mul(factor)).wrapping_add(addend);
            if i == WORDS - 1 {
                words[0] = words[i];
            }
        }
        words[0] = 1 << 31;
        Self { words, used: WORDS }
    }

    /// The state as words, for a tensor to hold.
    pub fn save(&self) -> Vec<u32> {
        [&self.words[..], &[self.used as u32]].concat()
    }

    /// The reverse of [`save`](Self::save).
    pub fn load(saved: &[u32]) -> Self {
        Self { words: std::array::from_fn(|i| saved[i]), used: saved[WORDS] as usize }
    }

    /// The next output.
    #[inline]
    pub fn next_u32(&mut self) -> u32 {
        if self.used >= WORDS {
            self.twist();
        }
        let mut y = self.words[self.used];
        self.used += 1;
        y ^= y >> 11;
        y ^= y << 7 & 0x9d2c_5680;
        y ^= y << 15 & 0xefc6_0000;
        y ^ y >> 18
    }

    /// Two outputs as a multiple of 2^-53 below 1.
    #[inline]
    pub fn next_f64(&mut self) -> f64 {
        let (high, low) = (self.next_u32() >> 5, self.next_u32() >> 6);
        (i64::from(high) << 26 | i64::from(low)) as f64 / (1u64 << 53) as f64
    }

    fn twist(&mut self) {
        let twisted = |own: u32, next: u32, far: u32| {
            let y = own & 1 << 31 | next & !(1 << 31);
            far ^ y >> 1 ^ ((y & 1) * 0x9908_b0df)
        };
        // Cut where an index wraps, so that the loops vectorise.
        let m = &mut self.words;
        for i in 0..WORDS - MIDDLE {
            m[i] = twisted(m[i], m[i + 1], m[i + MIDDLE]);
        }
        for i in WORDS - MIDDLE..WORDS - 1 {
            m[i] = twisted(m[i], m[i + 1], m[i + MIDDLE - WORDS]);
        }
        m[WORDS - 1] = twisted(m[WORDS - 1], m[0], m[MIDDLE - 1]);
        self.used = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_rand_mt_across_twists_and_saves() {
        for [a, b] in [[0, 0], [5489, 1], [42, 2], [u32::MAX, u32::MAX]] {
            let pairs = [
                (Mt19937::new(a), rand_mt::Mt::new(a)),
                (Mt19937::with_key([a, b]), rand_mt::Mt::new_with_key([a, b])),
            ];
            for (mut ours, mut oracle) in pairs {
                for _ in 0..2000 {
                    assert_eq!(ours.next_u32(), oracle.next_u32());
                    ours = Mt19937::load(&ours.save());
                }
            }
        }
    }
}
