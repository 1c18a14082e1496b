//! What one worker can do: load, store, draw, and compute as the chip does.

use std::ops::Range;

use half::f16;

use super::{Fault, FaultKind, Field, Memory, Readable, Vertex, WORKERS, Workers, Writable};
use crate::num::{Element, FloatMode, Rounding};
use crate::rng::Generator;

/// One worker, running one vertex.
pub struct Worker<'a> {
    id: u32,
    tile: u32,
    /// This worker's position among those that run the vertex, and their number.
    rank: usize,
    team: usize,
    mode: FloatMode,
    generator: &'a mut Generator,
    memory: &'a mut dyn Memory,
}

/// Runs a vertex's workers one after another. A fault comes back with the worker that met it.
pub fn run_workers(
    vertex: &impl Vertex,
    (tile, first_worker): (u32, u32),
    mode: FloatMode,
    generators: &mut [Generator; WORKERS],
    memory: &mut dyn Memory,
) -> Result<(), (u32, Fault)> {
    let team = if vertex.workers() == Workers::One { 1 } else { WORKERS };
    for rank in 0..team {
        let id = first_worker + rank as u32;
        let generator = &mut generators[id as usize];
        let mut worker = Worker { id, tile, rank, team, mode, generator, memory: &mut *memory };
        vertex.compute(&mut worker).map_err(|fault| (id, fault))?;
    }
    Ok(())
}

impl Worker<'_> {
    /// The worker's number, 0 to 5.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The tile's number, counted across all IPUs.
    pub fn tile(&self) -> u32 {
        self.tile
    }

    /// This worker's own generator.
    #[inline(always)]
    pub fn rng(&mut self) -> &mut Generator {
        self.generator
    }

    /// The floating-point switches.
    pub fn mode(&self) -> FloatMode {
        self.mode
    }

    /// This worker's block of `0..len`. Blocks start at multiples of 4, so that two workers never
    /// share a 32-bit word of an aligned field.
    pub fn share(&self, len: usize) -> Range<usize> {
        let edge = |rank: usize| (len.div_ceil(4) * rank / self.team * 4).min(len);
        edge(self.rank)..edge(self.rank + 1)
    }

    /// This worker's grains, when `0..len` is cut into grains of `grain` elements that are dealt to
    /// the workers in turn, as the chip's library does. The last may be short.
    pub fn grains(&self, len: usize, grain: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let starts = (self.rank * grain..len).step_by(self.team * grain);
        starts.map(move |start| start..(start + grain).min(len))
    }

    /// Loads one element.
    #[inline]
    pub fn load<T: Element>(&mut self, field: impl Readable<T>, index: usize) -> Result<T, Fault> {
        self.load_bits(field.field(), index).map(T::from_word)
    }

    /// Stores one element.
    #[inline]
    pub fn store<T: Element>(
        &mut self,
        field: impl Writable<T>,
        index: usize,
        value: T,
    ) -> Result<(), Fault> {
        self.store_bits(field.field(), index, value.to_word())
    }

    /// Loads `N` elements in one access, as through a `float2` pointer. On a chip their address
    /// must be a multiple of their size, or of 8 if they are larger.
    pub fn load_vector<T: Element, const N: usize>(
        &mut self,
        field: impl Readable<T>,
        index: usize,
    ) -> Result<[T; N], Fault> {
        self.memory.wide_access(self.id, field.field(), index, size_of::<[T; N]>());
        let mut values = [T::zeroed(); N];
        for (lane, value) in values.iter_mut().enumerate() {
            *value = self.load(field, index.saturating_add(lane))?;
        }
        Ok(values)
    }

    /// Stores `N` elements in one access, aligned as for [`load_vector`](Self::load_vector).
    pub fn store_vector<T: Element, const N: usize>(
        &mut self,
        field: impl Writable<T>,
        index: usize,
        values: [T; N],
    ) -> Result<(), Fault> {
        self.memory.wide_access(self.id, field.field(), index, size_of::<[T; N]>());
        let mut lanes = values.into_iter().enumerate();
        lanes.try_for_each(|(lane, value)| self.store(field, index.saturating_add(lane), value))
    }

    #[doc(hidden)]
    #[inline]
    pub fn load_bits(&mut self, field: Field, index: usize) -> Result<u64, Fault> {
        let bits = if index < field.len {
            self.memory.load(self.id, field, index)
        } else {
            self.memory.stray(self.id, field, index, false).then_some(0)
        };
        bits.ok_or_else(|| FaultKind::OutOfBounds { field, index }.into())
    }

    #[doc(hidden)]
    #[inline]
    pub fn store_bits(&mut self, field: Field, index: usize, bits: u64) -> Result<(), Fault> {
        let stored = if index < field.len {
            self.memory.store(self.id, field, index, bits).is_some()
        } else {
            self.memory.stray(self.id, field, index, true)
        };
        if stored { Ok(()) } else { Err(FaultKind::OutOfBounds { field, index }.into()) }
    }

    /// The draw that an f16 instruction takes under stochastic rounding, even if it is exact.
    #[doc(hidden)]
    #[inline]
    pub fn rounding_draw(&mut self) -> Option<u64> {
        self.mode.esr.then(|| self.generator.urand64())
    }

    #[inline]
    fn round_f16(&mut self, exact: f64) -> Result<f16, Fault> {
        let rounding = Rounding::lane(self.rounding_draw(), 0);
        Ok(self.mode.round_f16(exact, rounding)?)
    }

    /// The chip's cast to f16, under the worker's mode. Stochastic rounding takes one draw.
    pub fn f32_to_f16(&mut self, x: f32) -> Result<f16, Fault> {
        self.round_f16(x.into())
    }

    /// The chip's f16 addition, rounded like [`f32_to_f16`](Self::f32_to_f16).
    pub fn add_f16(&mut self, a: f16, b: f16) -> Result<f16, Fault> {
        self.round_f16(a.to_f64() + b.to_f64())
    }

    /// The chip's f16 multiplication, rounded like [`f32_to_f16`](Self::f32_to_f16).
    pub fn mul_f16(&mut self, a: f16, b: f16) -> Result<f16, Fault> {
        self.round_f16(a.to_f64() * b.to_f64())
    }

    /// The chip's f32 addition, which flushes subnormals to zero.
    #[inline]
    pub fn add_f32(&self, a: f32, b: f32) -> Result<f32, Fault> {
        Ok(self.mode.f32_op(a, b, |a, b| a + b)?)
    }

    /// The chip's f32 multiplication, which flushes subnormals to zero.
    #[inline]
    pub fn mul_f32(&self, a: f32, b: f32) -> Result<f32, Fault> {
        Ok(self.mode.f32_op(a, b, |a, b| a * b)?)
    }
}
