//! A vertex's share of a tile: its fields' memory and the workers' generators.

use std::fmt;

use bytemuck::Pod;
use elsa::sync::FrozenVec;

use super::{Field, Readable, WORKERS, Writable};
use crate::num::FloatMode;
use crate::rng::Generator;

/// The memory behind one field.
#[derive(Debug)]
pub enum Buffer<'a> {
    /// An input.
    Read(&'a [u8]),
    /// An output, which may be read too.
    Write(&'a mut [u8]),
    /// An input that is the same memory as a part of one of the vertex's outputs.
    Alias {
        /// The output's slot.
        slot: u32,
        /// Where the input starts in it, in bytes.
        offset: usize,
    },
}

/// Where a worker's loads and stores go. The checker stands in between by implementing this.
pub trait Memory {
    /// The bits of an element, or `None` if the vertex has no such element.
    fn load(&mut self, worker: u32, field: Field, index: usize) -> Option<u64>;

    /// Sets the bits of an element, or gives `None` if the vertex may not.
    fn store(&mut self, worker: u32, field: Field, index: usize, bits: u64) -> Option<()>;

    /// Announces that the next `width` bytes from an element on are accessed as one.
    fn wide_access(&mut self, _worker: u32, _field: Field, _index: usize, _width: usize) {}

    /// Announces an access outside a field. If this is true the vertex goes on: a load gives zero,
    /// and a store does nothing.
    fn stray(&mut self, _worker: u32, _field: Field, _index: usize, _stores: bool) -> bool {
        false
    }
}

impl Memory for &mut [Buffer<'_>] {
    fn load(&mut self, _: u32, field: Field, index: usize) -> Option<u64> {
        let (slot, offset) = match *self.get(field.slot as usize)? {
            Buffer::Alias { slot, offset } => (slot, offset),
            _ => (field.slot, 0),
        };
        let bytes = match &self[slot as usize] {
            Buffer::Read(bytes) => *bytes,
            Buffer::Write(bytes) => &**bytes,
            Buffer::Alias { .. } => return None,
        };
        let size = field.dtype.size();
        let bytes = bytes.get(offset + index * size..)?;
        Some(match size {
            1 => u64::from(*bytes.first()?),
            2 => u16::from_le_bytes(*bytes.first_chunk()?).into(),
            4 => u32::from_le_bytes(*bytes.first_chunk()?).into(),
            _ => u64::from_le_bytes(*bytes.first_chunk()?),
        })
    }

    fn store(&mut self, _: u32, field: Field, index: usize, bits: u64) -> Option<()> {
        let Buffer::Write(bytes) = self.get_mut(field.slot as usize)? else { return None };
        let size = field.dtype.size();
        let bytes = bytes.get_mut(index * size..)?;
        match size {
            1 => *bytes.first_mut()? = bits as u8,
            2 => *bytes.first_chunk_mut()? = (bits as u16).to_le_bytes(),
            4 => *bytes.first_chunk_mut()? = (bits as u32).to_le_bytes(),
            _ => *bytes.first_chunk_mut()? = bits.to_le_bytes(),
        }
        Some(())
    }
}

/// Keeps the copies that [`Tile::input`] makes, for as long as the tiles may hand them out.
#[derive(Default)]
pub struct Copies(FrozenVec<Vec<u64>>);

impl Copies {
    fn keep(&self, bytes: &[u8]) -> &[u8] {
        // Words keep the copy aligned for every type of element.
        let words = self.0.push_get(bytemuck::pod_collect_to_vec(bytes));
        &bytemuck::cast_slice(words)[..bytes.len()]
    }
}

impl fmt::Debug for Copies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Copies").finish_non_exhaustive()
    }
}

/// One vertex's fields and its tile's generators, as [`Vertex::batch`](super::Vertex::batch) sees
/// them. The accessors panic if given the handle of another vertex.
#[derive(Debug)]
pub struct Tile<'a> {
    #[doc(hidden)]
    pub id: u32,
    #[doc(hidden)]
    pub first_worker: u32,
    #[doc(hidden)]
    pub mode: FloatMode,
    #[doc(hidden)]
    pub buffers: &'a mut [Buffer<'a>],
    #[doc(hidden)]
    pub generators: &'a mut [Generator; WORKERS],
    #[doc(hidden)]
    pub copies: &'a Copies,
}

impl<'a> Tile<'a> {
    /// The tile's number, counted across all IPUs.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The worker that runs a single-worker vertex; 0 for a vertex that takes all six.
    pub fn first_worker(&self) -> u32 {
        self.first_worker
    }

    /// The floating-point switches.
    pub fn mode(&self) -> FloatMode {
        self.mode
    }

    /// The six workers' generators.
    pub fn generators(&mut self) -> &mut [Generator; WORKERS] {
        self.generators
    }

    /// The elements of an `Input`, which may be held while outputs are written.
    ///
    /// For an `InOut` or an `Output` that takes a copy of what the field holds now, and each such
    /// copy is kept until the step ends. [`output`](Self::output) reads those fields in place.
    #[inline]
    pub fn input<T: Pod>(&self, field: impl Readable<T>) -> &'a [T] {
        bytemuck::cast_slice(match &self.buffers[field.field().slot as usize] {
            Buffer::Read(bytes) => bytes,
            Buffer::Write(bytes) => self.copies.keep(bytes),
            Buffer::Alias { .. } => unreachable!("`batch` is not called when fields share memory"),
        })
    }

    /// The elements of an `Output` or `InOut`.
    #[inline]
    pub fn output<T: Pod>(&mut self, field: impl Writable<T>) -> &mut [T] {
        writable(&mut self.buffers[field.field().slot as usize])
    }

    /// As [`output`](Self::output) and [`generators`](Self::generators), at once.
    #[inline]
    pub fn output_and_generators<T: Pod>(
        &mut self,
        field: impl Writable<T>,
    ) -> (&mut [T], &mut [Generator; WORKERS]) {
        (writable(&mut self.buffers[field.field().slot as usize]), self.generators)
    }

    /// The elements of two different `Output` or `InOut` fields at once.
    #[inline]
    pub fn outputs<A: Pod, B: Pod>(
        &mut self,
        a: impl Writable<A>,
        b: impl Writable<B>,
    ) -> (&mut [A], &mut [B]) {
        let slots = [a.field(), b.field()].map(|field| field.slot as usize);
        let [a, b] = self.buffers.get_disjoint_mut(slots).expect("the fields differ");
        (writable(a), writable(b))
    }
}

#[inline]
fn writable<'b, T: Pod>(buffer: &'b mut Buffer<'_>) -> &'b mut [T] {
    match buffer {
        Buffer::Write(bytes) => bytemuck::cast_slice_mut(bytes),
        _ => panic!("the field is not an output"),
    }
}
