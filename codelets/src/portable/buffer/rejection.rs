//! `next_int` with a span that is not a power of two, which takes an unknown number of words.

use super::{Reading, filler, magnitude};
use crate::num::{DType, FloatMode};
use crate::portable::divisor::Modulus;
use crate::portable::{Stretch, instructions};
use crate::simd::SimdLevel;
use crate::vertex::{Fault, Field, Kernel, Outcome, Tile, Vertex, Worker};

/// A range whose draws are repeated until one is below the last multiple of `span` under 2^31.
#[derive(Clone, Copy, Debug)]
pub struct Rejection {
    /// Where the range starts.
    pub from: i32,
    /// How wide it is: positive, and not a power of two.
    pub span: i32,
}

impl Rejection {
    /// The element that a drawn word gives, unless it is rejected.
    fn apply(self, word: u64) -> Option<i32> {
        let plain = magnitude(word);
        let rest = plain % self.span;
        ((plain - rest).wrapping_add(self.span - 1) >= 0).then(|| self.from.wrapping_add(rest))
    }

    /// How many of the 2^31 magnitudes are accepted. They are the lowest.
    pub fn accepted(self) -> u32 {
        (1 << 31) / self.span as u32 * self.span as u32
    }

    /// Draws from `first` on, with no need of the buffer's words. For each of `counts`, which
    /// ascend, gives the position from which drawing goes on after that many elements.
    pub fn positions(self, seed: i64, reading: Reading, first: u64, counts: &[usize]) -> Vec<u64> {
        let (limit, start) = (self.accepted(), filler(seed, 0));
        let mut words = filler(seed, first % reading.size);
        let (mut position, mut accepted) = (first, 0);
        let mut advance_to = |count: usize| {
            while accepted < count {
                if position % reading.size == 0 {
                    words = start;
                }
                // No more words than elements are missing, so this cannot overshoot.
                let (len, factor) =
                    (reading.alike(position).min(count - accepted), reading.factor(position));
                let drawn = (0..len).map(|_| magnitude(words.next().wrapping_mul(factor)) as u32);
                accepted += drawn.filter(|&plain| plain < limit).count();
                position += len as u64;
            }
            position
        };
        counts.iter().map(|&count| advance_to(count)).collect()
    }
}

/// One tile's part of such a call. The host has found where the draws of each stretch begin.
#[derive(Debug)]
pub struct BufferRejection {
    /// i32.
    pub out: Field,
    /// The words that the tile reads.
    pub words: Field,
    /// They cover `out`. Each is serial, and they are dealt to the workers.
    pub stretches: Vec<Stretch>,
    /// How words are drawn.
    pub reading: Reading,
    /// The range.
    pub range: Rejection,
}

impl Vertex for BufferRejection {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        for stretch in worker.grains(self.stretches.len(), 1).map(|at| self.stretches[at.start]) {
            let (mut done, mut drawn) = (0, 0);
            while done < stretch.len {
                let word = worker.load(self.words, (stretch.entry + drawn) % self.words.len)?;
                let word = self.reading.draw(stretch.position + drawn as u64, word);
                drawn += 1;
                if let Some(value) = self.range.apply(word) {
                    worker.store(self.out, stretch.start + done, value)?;
                    done += 1;
                }
            }
        }
        Ok(())
    }

    fn instructions(&self) -> Option<u64> {
        Some(instructions(self.out, 30))
    }

    fn batch(group: &mut [(&Self, Tile<'_>)], _: SimdLevel) -> Outcome {
        for (Self { out, words, stretches, reading, range }, tile) in group {
            let (words, out) = (tile.input::<u64>(*words), tile.output::<i32>(*out));
            let (limit, modulus) = (range.accepted(), Modulus::new(range.span as u64));
            for &Stretch { start, len, mut position, mut entry } in stretches {
                let (out, mut done) = (&mut out[start..start + len], 0);
                while done < len {
                    let count = reading.alike(position).min(len - done);
                    let factor = reading.factor(position);
                    // A rejected value is overwritten, which is cheaper than a branch.
                    for word in &words[entry..entry + count] {
                        let plain = magnitude(word.wrapping_mul(factor)) as u32;
                        out[done] = range.from.wrapping_add_unsigned(modulus.remainder(plain));
                        done += usize::from(plain < limit);
                    }
                    (position, entry) = (position + count as u64, (entry + count) % words.len());
                }
            }
        }
        Outcome::Done
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        let Rejection { from, span } = self.range;
        let conversion = [4, from as u64, span as u64, self.range.accepted().into(), 0];
        let kernel = super::kernel(DType::I32, self.reading, conversion, &self.stretches);
        Ok(kernel.items(self.stretches.len()))
    }
}
