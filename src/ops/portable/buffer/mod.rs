//! libnd4j's `RandomHelper`: a buffer of xoroshiro128+ words, read in turn or by index.
//!
//! ```
//! use tilesim::buffer::{Buffer, Draw, Method};
//! use tilesim::{DType, Engine, Graph, Target};
//!
//! let mut graph = Graph::new(Target::default());
//! let x = graph.tensor("x", DType::F32, &[1000])?;
//! let buffer = Buffer::new(&mut graph, 119, 4096)?;
//! buffer.draw(&mut graph, &x, Draw::new(Method::RelativeUnit).range(-1, 1))?;
//! buffer.rewind(&mut graph, 1000)?;
//! let mut engine = Engine::new(graph)?;
//! engine.run()?;
//! assert!(engine.read(&x)?.values::<f32>()?.iter().all(|x| x.abs() <= 1.0));
//! # Ok::<(), tilesim::Error>(())
//! ```

mod draw;
mod run;

use bytemuck::{Pod, Zeroable};
use tilesim_codelets::num::DType;
use tilesim_codelets::portable::buffer::Reading;

use draw::Recipe;
pub use draw::{Draw, Method};
use run::DrawCall;

use super::shares::Shares;
use super::{call_on_host, change_state, host_variable};
use crate::builder::Graph;
use crate::diag::{Result, refuse};
use crate::graph::Tensor;
use crate::limits;
use crate::ops::Destination;
use crate::tensor::Array;

/// Words are made when a call first reads them, in pages of this many, so that a large buffer costs
/// only as much as is used of it.
const PAGE_WORDS: usize = 1 << 12;
/// The original holds positions and generations in an i64.
const LARGEST: u64 = i64::MAX as u64;

/// A buffer of random words, with its offset, generation and amplifier. Each method adds a step,
/// and the state lasts from one to the next, and into the engine's next run.
#[derive(Clone, Debug)]
pub struct Buffer {
    words: Tensor,
    /// For each page, the edition that its words were made for; 0 if none yet.
    pages: Tensor,
    state: Tensor,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct State {
    offset: u64,
    generation: u64,
    seed: i64,
    amplifier: i64,
    /// Goes up when the seed changes, which makes all the words stale.
    edition: u64,
}

impl State {
    fn new(seed: i64, edition: u64) -> Self {
        Self { offset: 0, generation: 1, seed, amplifier: seed, edition }
    }

    fn reading(self, size: u64, is_relative: bool) -> Reading {
        let amplifier = (self.amplifier != self.seed).then_some(self.amplifier as u64);
        Reading { is_relative, size, generation: self.generation, amplifier }
    }

    /// The position `count` words after the offset.
    fn ahead(self, count: u64) -> Result<u64> {
        match self.offset.checked_add(count) {
            Some(position @ ..=LARGEST) => Ok(position),
            _ => refuse!(
                "the buffer's offset, {}, plus {count} is past 2^63 - 1; use a smaller index or n",
                self.offset
            ),
        }
    }

    fn skip(&mut self, count: u64, size: u64) -> Result<()> {
        let position = self.ahead(count)?;
        let generation = self.generation + position / size;
        if generation > LARGEST {
            refuse!("the buffer's generation would pass 2^63 - 1; skip less far, or refresh it");
        }
        (self.offset, self.generation) = (position % size, generation);
        Ok(())
    }
}

/// How far a search for an element of a rejecting draw has come.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bookmark {
    elements: usize,
    words: u64,
}

impl Buffer {
    /// A buffer of `size` words, filled from `seed`.
    pub fn new(graph: &mut Graph, seed: i64, size: u64) -> Result<Self> {
        if !(1..=limits::BUFFER_WORDS).contains(&size) {
            refuse!(at "size", "{size} is not allowed; a buffer holds 1 to {} words", limits::BUFFER_WORDS);
        }
        let (size, state) = (size as usize, [State::new(seed, 1)]);
        let state: &[i64] = bytemuck::cast_slice(&state);
        Ok(Self {
            words: graph.host_tensor("buffer words", DType::U64, &[size])?,
            pages: graph.host_tensor("buffer pages", DType::U64, &[size.div_ceil(PAGE_WORDS)])?,
            state: host_variable(graph, "buffer state", Array::new(&[state.len()], state)?)?,
        })
    }

    fn size(&self) -> u64 {
        self.words.len() as u64
    }

    /// Fills `out` with one draw an element, in row-major order.
    pub fn draw(&self, graph: &mut Graph, out: &Tensor, draw: Draw) -> Result<()> {
        graph.step(&format!("buffer.{}", draw.method), |graph| {
            let recipe = draw.recipe(out.dtype())?;
            let call = DrawCall::new(self.clone(), Shares::new(graph, out)?, draw, recipe);
            call_on_host(graph, &self.state, call.typical(), move |host| call.run(host))?;
            draw.warnings(recipe, out).into_iter().for_each(|warning| graph.warn(warning));
            Ok(())
        })
    }

    /// Starts afresh from `seed`, and draws the elements of a larger tensor from flat index `first`
    /// on. Calls that share a `bookmark` must not go backwards.
    pub(crate) fn draw_from(
        &self,
        graph: &mut Graph,
        out: &Tensor,
        (seed, draw): (i64, Draw),
        (first, bookmark): (usize, &mut Bookmark),
    ) -> Result<()> {
        self.refresh(graph, seed)?;
        let words = match draw.recipe(out.dtype())? {
            _ if draw.method.is_relative() => {
                let index = draw.index.unwrap_or(0).saturating_add(first as u64);
                return self.draw(graph, out, draw.index(index));
            }
            Recipe::Each(_) => first as u64,
            Recipe::Rejecting(range) => {
                let reading = State::new(seed, 0).reading(self.size(), false);
                let more = [first - bookmark.elements];
                range.positions(seed, reading, bookmark.words + 1, &more)[0] - 1
            }
        };
        *bookmark = Bookmark { elements: first, words };
        self.rewind(graph, words)?;
        self.draw(graph, out, draw)
    }

    /// Skips `n` words **forward**, as the original's method of this name does.
    pub fn rewind(&self, graph: &mut Graph, n: u64) -> Result<()> {
        let size = self.size();
        State::new(0, 0).skip(n, size).map_err(|error| error.at("n"))?;
        self.change(graph, "buffer.rewind", move |state| state.skip(n, size))
    }

    /// Moves the offset to word `n`, and leaves the generation.
    pub fn set_offset(&self, graph: &mut Graph, n: u64) -> Result<()> {
        if n >= self.size() {
            refuse!(at "n", "{n} is outside a buffer of {} words; use `rewind` to go past the end", self.size());
        }
        self.set(graph, "buffer.set_offset", move |state| State { offset: n, ..state })
    }

    /// Sets the amplifier, which only the `relative_*` draws use. The words stay as they are.
    pub fn reseed(&self, graph: &mut Graph, seed: i64) -> Result<()> {
        self.set(graph, "buffer.reseed", move |state| State { amplifier: seed, ..state })
    }

    /// Starts again, as a new buffer of the same size.
    pub fn refresh(&self, graph: &mut Graph, seed: i64) -> Result<()> {
        self.set(graph, "buffer.refresh", move |state| {
            State::new(seed, state.edition + u64::from(seed != state.seed))
        })
    }

    /// Writes the offset and the generation to an i64 tensor of shape `[2]`.
    pub fn get_state(&self, graph: &mut Graph, out: impl Into<Destination>) -> Result<Tensor> {
        graph.step("buffer.get_state", |graph| {
            let out = out.into().resolve(graph, DType::I64, &[2])?;
            graph.copy(&self.state.window(0..2), &out).map(|()| out)
        })
    }

    fn set(
        &self,
        graph: &mut Graph,
        op: &str,
        next: impl Fn(State) -> State + Send + Sync + 'static,
    ) -> Result<()> {
        self.change(graph, op, move |state| {
            *state = next(*state);
            Ok(())
        })
    }

    fn change(
        &self,
        graph: &mut Graph,
        op: &str,
        change: impl Fn(&mut State) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        graph.step(op, |graph| change_state(graph, &self.state, change))
    }
}
