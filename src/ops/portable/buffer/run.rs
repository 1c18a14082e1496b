//! The host's part of a draw, each time it runs: the state, the words, and each tile's vertex.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use tilesim_codelets::portable::buffer::{BufferDraw, BufferRejection, Reading, filler};

use super::{Buffer, Draw, PAGE_WORDS, Recipe, State};
use crate::diag::{Diagnostic, Result};
use crate::graph::{ComputeSet, Host};
use crate::ops::portable::faults::fault;
use crate::ops::portable::shares::{Shares, entries};
use crate::ops::portable::state_in;

/// The elements of a rejecting draw that one worker makes in a row.
const SERIAL_ELEMENTS: usize = 512;
/// A scaling by more than this leaves a word fewer values than an f32 fraction has.
const COARSE_SCALING: u64 = 1 << 40;

pub struct DrawCall {
    buffer: Buffer,
    shares: Shares,
    draw: Draw,
    recipe: Recipe,
}

impl DrawCall {
    pub(super) fn new(buffer: Buffer, mut shares: Shares, draw: Draw, recipe: Recipe) -> Self {
        if matches!(recipe, Recipe::Rejecting(_)) {
            shares.cut(SERIAL_ELEMENTS);
        }
        Self { buffer, shares, draw, recipe }
    }

    /// The vertices of a run that takes the average number of words.
    pub fn typical(&self) -> ComputeSet {
        let words_each = match self.recipe {
            Recipe::Each(_) => 1.0,
            Recipe::Rejecting(range) => f64::from(1u32 << 31) / f64::from(range.accepted()),
        };
        self.vertices(self.reading(State::new(0, 0)), |index| (index as f64 * words_each) as u64)
    }

    pub fn run(&self, host: &mut dyn Host) -> Result<ComputeSet> {
        let mut state: State = *state_in(host, &self.buffer.state)?;
        let (reading, len) = (self.reading(state), self.shares.len as u64);
        let first = match reading.is_relative {
            true => state.ahead(self.draw.index.unwrap_or(0) + (len - 1))? - (len - 1),
            false => state.offset + 1,
        };
        let (set, end) = match self.recipe {
            Recipe::Each(_) => (self.vertices(reading, |index| first + index as u64), first + len),
            Recipe::Rejecting(range) => {
                let edges = self.shares.edges();
                let positions = range.positions(state.seed, reading, first, &edges);
                let position = |index| positions[edges.partition_point(|&edge| edge < index)];
                (self.vertices(reading, position), position(self.shares.len))
            }
        };
        for words in entries(&(first..end), reading.size) {
            self.make_words(host, state, words)?;
        }
        if !reading.is_relative {
            state.skip(end - first, reading.size)?;
            *state_in(host, &self.buffer.state)? = state;
        }
        poor_words(reading, end - 1).into_iter().for_each(|warning| host.warn(warning));
        Ok(set)
    }

    fn reading(&self, state: State) -> Reading {
        state.reading(self.buffer.size(), self.draw.method.is_relative())
    }

    fn vertices(&self, reading: Reading, position: impl Fn(usize) -> u64) -> ComputeSet {
        let buffer = &self.buffer.words;
        match self.recipe {
            Recipe::Each(conversion) => self.shares.vertices(position, |vertex, mut share| {
                let words = share.window(vertex, "buffer", buffer);
                BufferDraw {
                    out: share.out,
                    words,
                    stretches: share.stretches,
                    reading,
                    conversion,
                }
            }),
            Recipe::Rejecting(range) => self.shares.vertices(position, |vertex, mut share| {
                let words = share.window(vertex, "buffer", buffer);
                BufferRejection {
                    out: share.out,
                    words,
                    stretches: share.stretches,
                    reading,
                    range,
                }
            }),
        }
    }

    /// Makes those pages of a range of words that are missing or stale.
    fn make_words(&self, host: &mut dyn Host, state: State, words: Range<usize>) -> Result<()> {
        let Buffer { words: buffer, pages, .. } = &self.buffer;
        let wanted = words.start / PAGE_WORDS..words.end.div_ceil(PAGE_WORDS);
        let editions: &[u64] = cast_slice(host.bytes(pages)?);
        let stale: Vec<_> = wanted.filter(|&page| editions[page] != state.edition).collect();
        for run in stale.chunk_by(|a, b| a + 1 == *b) {
            let run = run[0]..run[0] + run.len();
            let words = run.start * PAGE_WORDS..buffer.len().min(run.end * PAGE_WORDS);
            let mut filler = filler(state.seed, words.start as u64);
            cast_slice_mut(host.bytes_mut(buffer)?)[words].fill_with(|| filler.next());
            cast_slice_mut(host.bytes_mut(pages)?)[run].fill(state.edition);
        }
        Ok(())
    }
}

/// Warns if the words drawn, up to position `last`, are much less random than they look.
fn poor_words(reading: Reading, last: u64) -> Option<Diagnostic> {
    if !reading.is_relative {
        return (reading.factor(last) > 1).then(|| {
            let message = format!(
                "the draws go past the buffer's {} words, and then repeat them, multiplied by the generation",
                reading.size
            );
            fault(message, "use a larger buffer, or a `relative_` draw, which mixes the words again")
        });
    }
    let by = reading.scalings(last).find(|&by| by == 0 || by > COARSE_SCALING)?;
    let values = u64::MAX.checked_div(by).unwrap_or(0) + 1;
    let message = format!(
        "relative draws scale each word by {by}, which leaves room for only {values} different values"
    );
    Some(fault(message, "reseed with a small positive number, or start again with `refresh`"))
}
