//! The host's copy of every variable, and moving views in and out of it.

use std::sync::Arc;

use crate::diag::Result;
use crate::graph::{Layout, Slab, Tensor, Transfer, Use, Variable};
use crate::tensor::{Array, Storage};

/// A copy goes through a buffer of about this size, which stays in cache.
const COPY_BYTES: usize = 1 << 18;
/// A shorter row is quicker to copy by elements than by a call.
const SHORT_ROW_BYTES: usize = 16;

/// One buffer for each variable. An [`Array`] may share one, until the next write to it.
pub struct Memory {
    buffers: Vec<Arc<Storage>>,
    element_size: fn(&Variable) -> usize,
}

/// A variable's buffer while a launch runs.
pub enum Loan<'a> {
    Read(&'a [u8]),
    Write(&'a mut [u8]),
}

impl<'a> Loan<'a> {
    /// The bytes, which from now on are only read.
    pub fn share(&mut self) -> &'a [u8] {
        let bytes = match std::mem::replace(self, Self::Read(&[])) {
            Self::Read(bytes) => bytes,
            Self::Write(bytes) => bytes,
        };
        *self = Self::Read(bytes);
        bytes
    }
}

/// The buffer, once no array shares it.
fn unshared(buffer: &mut Arc<Storage>) -> Result<&mut Storage> {
    if Arc::strong_count(buffer) > 1 {
        *buffer = Arc::new(Storage::copy_of(buffer)?);
    }
    Ok(Arc::get_mut(buffer).expect("nothing else has the buffer"))
}

impl Memory {
    pub fn new(variables: &[Arc<Variable>]) -> Result<Self> {
        Self::with_element_size(variables, |variable| variable.dtype.size())
    }

    /// Memory of the same layout, with elements of other sizes.
    pub fn with_element_size(
        variables: &[Arc<Variable>],
        element_size: fn(&Variable) -> usize,
    ) -> Result<Self> {
        let allocate = |variable: &Arc<Variable>| {
            Ok(Arc::new(Storage::zeroed(variable.len() * element_size(variable))?))
        };
        Ok(Self { buffers: variables.iter().map(allocate).collect::<Result<_>>()?, element_size })
    }

    pub fn storage(&self, variable: usize) -> &Storage {
        &self.buffers[variable]
    }

    pub fn bytes(&self, variable: usize) -> &[u8] {
        &self.buffers[variable]
    }

    pub fn storage_mut(&mut self, variable: usize) -> Result<&mut Storage> {
        unshared(&mut self.buffers[variable])
    }

    /// Moves a variable to other memory, which must already hold its bytes.
    pub fn replace(&mut self, variable: usize, storage: Storage) {
        self.buffers[variable] = Arc::new(storage);
    }

    /// The buffers of some variables, which come in ascending order.
    pub fn lend(&mut self, uses: &[Use]) -> Result<Vec<Loan<'_>>> {
        let (mut rest, mut passed) = (self.buffers.iter_mut(), 0);
        let mut loans = Vec::with_capacity(uses.len());
        for used in uses {
            let buffer = rest.nth(used.variable - passed).expect("the variables are in order");
            passed = used.variable + 1;
            loans.push(if used.is_written {
                Loan::Write(unshared(buffer)?)
            } else {
                Loan::Read(buffer)
            });
        }
        Ok(loans)
    }

    /// Copies a view's elements into `to`, which has room for exactly those.
    pub fn gather(&self, layout: &Layout, mut to: &mut [u8]) {
        layout.slabs(|variable, slab| self.gather_slab(variable, slab, &mut to));
    }

    /// Copies a slab to the start of `to`, and moves `to` past it.
    pub fn gather_slab(&self, variable: &Variable, slab: Slab, to: &mut &mut [u8]) {
        let size = (self.element_size)(variable);
        let packed = to.split_off_mut(..slab.len() * size).expect("the sizes agree");
        copy_slab(self.bytes(variable.id), slab, packed, slab.packed(0), size);
    }

    /// The reverse of [`gather`](Self::gather).
    pub fn scatter(&mut self, layout: &Layout, mut from: &[u8]) -> Result<()> {
        let mut result = Ok(());
        layout.slabs(|variable, slab| {
            if result.is_ok() {
                result = self.scatter_slab(variable, slab, &mut from);
            }
        });
        result
    }

    /// The reverse of [`gather_slab`](Self::gather_slab).
    pub fn scatter_slab(
        &mut self,
        variable: &Variable,
        slab: Slab,
        from: &mut &[u8],
    ) -> Result<()> {
        let size = (self.element_size)(variable);
        let packed = from.split_off(..slab.len() * size).expect("the sizes agree");
        copy_slab(packed, slab.packed(0), self.storage_mut(variable.id)?, slab, size);
        Ok(())
    }

    pub fn copy(&mut self, transfer: &Transfer) -> Result<()> {
        let (len, size) = (transfer.from.len(), transfer.from.dtype().size());
        let piece = if transfer.overlapping { len } else { len.min(COPY_BYTES / size) };
        let mut buffer = Storage::zeroed(piece * size)?;
        for start in (0..len).step_by(piece.max(1)) {
            let range = start..(start + piece).min(len);
            let buffer = &mut buffer[..range.len() * size];
            self.gather(&transfer.from.layout.window(range.clone()), buffer);
            self.scatter(&transfer.to.layout.window(range), buffer)?;
        }
        Ok(())
    }

    pub fn read(&self, tensor: &Tensor) -> Result<Array> {
        let storage = match tensor.layout.whole_variable() {
            Some(Variable { id, .. }) if !self.storage(*id).is_shared() => {
                self.buffers[*id].clone()
            }
            _ => {
                let mut storage = Storage::zeroed(tensor.len() * tensor.dtype().size())?;
                self.gather(&tensor.layout, &mut storage);
                Arc::new(storage)
            }
        };
        Array::from_storage(tensor.dtype(), tensor.shape(), storage)
    }

    /// `values` must have the tensor's type and size.
    pub fn write(&mut self, tensor: &Tensor, values: &Array) -> Result<()> {
        match tensor.layout.whole_variable() {
            Some(variable) => self.buffers[variable.id] = values.storage().clone(),
            None => self.scatter(&tensor.layout, values.bytes())?,
        }
        Ok(())
    }
}

/// Copies elements of `size` bytes between two slabs of one shape.
pub fn copy_slab(from: &[u8], source: Slab, to: &mut [u8], target: Slab, size: usize) {
    let (columns, target_columns) = (source.dimensions[2], target.dimensions[2]);
    let row_bytes = columns.len * size;
    if (columns.stride, target_columns.stride) == (1, 1) && row_bytes >= SHORT_ROW_BYTES {
        for_each_row(source, target, |source, target| {
            to[target * size..][..row_bytes].copy_from_slice(&from[source * size..][..row_bytes]);
        });
        return;
    }
    match size {
        1 => copy_elements::<1>(from, source, to, target),
        2 => copy_elements::<2>(from, source, to, target),
        4 => copy_elements::<4>(from, source, to, target),
        _ => copy_elements::<8>(from, source, to, target),
    }
}

fn copy_elements<const SIZE: usize>(
    from: &[u8],
    mut source: Slab,
    to: &mut [u8],
    mut target: Slab,
) {
    // The longer dimension goes innermost, as for the face of a block that is one element deep.
    if source.dimensions[2].len < source.dimensions[1].len {
        source.dimensions.swap(1, 2);
        target.dimensions.swap(1, 2);
    }
    let (from, to) = (from.as_chunks::<SIZE>().0, to.as_chunks_mut::<SIZE>().0);
    let (columns, target_stride) = (source.dimensions[2], target.dimensions[2].stride);
    for_each_row(source, target, |source, target| {
        for column in 0..columns.len {
            to[target + column * target_stride] = from[source + column * columns.stride];
        }
    });
}

/// Calls `copy` with the start of each row in both slabs.
#[inline]
fn for_each_row(source: Slab, target: Slab, mut copy: impl FnMut(usize, usize)) {
    let ([planes, rows, _], [target_planes, target_rows, _]) =
        (source.dimensions, target.dimensions);
    for plane in 0..planes.len {
        for row in 0..rows.len {
            copy(
                source.start + plane * planes.stride + row * rows.stride,
                target.start + plane * target_planes.stride + row * target_rows.stride,
            );
        }
    }
}
