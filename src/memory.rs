//! The host's copy of every variable, and moving views in and out of it.

use std::sync::Arc;

use crate::diag::Result;
use crate::graph::{Layout, Tensor, Variable};
use crate::plan::Transfer;
use crate::tensor::{Array, Storage};

/// A copy goes through a buffer of about this size, which stays in cache.
const COPY_BYTES: usize = 1 << 18;

/// One buffer for each variable. An [`Array`] may share one, until the next write to it.
pub struct Memory {
    /// `None` while a buffer is lent out.
    buffers: Vec<Option<Arc<Storage>>>,
    element_size: fn(&Variable) -> usize,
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
            Ok(Some(Arc::new(Storage::zeroed(variable.len() * element_size(variable))?)))
        };
        Ok(Self { buffers: variables.iter().map(allocate).collect::<Result<_>>()?, element_size })
    }

    pub fn storage(&self, variable: usize) -> &Arc<Storage> {
        self.buffers[variable].as_ref().expect("the buffer is not lent out")
    }

    pub fn bytes(&self, variable: usize) -> &[u8] {
        self.storage(variable)
    }

    pub fn storage_mut(&mut self, variable: usize) -> Result<&mut Storage> {
        let buffer = self.buffers[variable].as_mut().expect("the buffer is not lent out");
        if Arc::strong_count(buffer) > 1 {
            *buffer = Arc::new(Storage::copy_of(buffer)?);
        }
        Ok(Arc::get_mut(buffer).expect("nothing else has the buffer"))
    }

    /// Moves a variable to other memory, which must already hold its bytes.
    pub fn replace(&mut self, variable: usize, storage: Storage) {
        self.buffers[variable] = Some(Arc::new(storage));
    }

    /// Takes some variables out for `write`, which may go on reading the others.
    pub fn lend<T>(
        &mut self,
        variables: impl Iterator<Item = usize> + Clone,
        write: impl FnOnce(&Self, Vec<&mut [u8]>) -> T,
    ) -> Result<T> {
        variables.clone().try_for_each(|variable| self.storage_mut(variable).map(drop))?;
        let mut lent: Vec<_> =
            variables.clone().filter_map(|variable| self.buffers[variable].take()).collect();
        let result = write(
            self,
            lent.iter_mut().filter_map(Arc::get_mut).map(|storage| &mut **storage).collect(),
        );
        variables.zip(lent).for_each(|(variable, buffer)| self.buffers[variable] = Some(buffer));
        Ok(result)
    }

    /// Copies a view's elements into `to`, which has room for exactly those.
    pub fn gather(&self, layout: &Layout, mut to: &mut [u8]) {
        layout.runs(|run| {
            let size = (self.element_size)(run.variable);
            let to = to.split_off_mut(..run.len * size).expect("the sizes agree");
            let from = &self.bytes(run.variable.id)[run.start * size..];
            copy_spaced((from, run.stride), (to, 1), run.len, size);
        });
    }

    /// The reverse of [`gather`](Self::gather).
    pub fn scatter(&mut self, layout: &Layout, mut from: &[u8]) -> Result<()> {
        let mut result = Ok(());
        layout.runs(|run| {
            let size = (self.element_size)(run.variable);
            let from = from.split_off(..run.len * size).expect("the sizes agree");
            match self.storage_mut(run.variable.id) {
                Ok(to) => {
                    copy_spaced((from, 1), (&mut to[run.start * size..], run.stride), run.len, size)
                }
                Err(error) => result = Err(error),
            }
        });
        result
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
                self.storage(*id).clone()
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
            Some(variable) => self.buffers[variable.id] = Some(values.storage().clone()),
            None => self.scatter(&tensor.layout, values.bytes())?,
        }
        Ok(())
    }
}

/// Copies `len` elements between slices, each with its stride.
fn copy_spaced(from: (&[u8], usize), to: (&mut [u8], usize), len: usize, size: usize) {
    fn elements<const SIZE: usize>(from: (&[u8], usize), to: (&mut [u8], usize), len: usize) {
        let (source, target) = (from.0.as_chunks::<SIZE>().0, to.0.as_chunks_mut::<SIZE>().0);
        (0..len).for_each(|index| target[index * to.1] = source[index * from.1]);
    }
    match size {
        _ if from.1 == 1 && to.1 == 1 => to.0[..len * size].copy_from_slice(&from.0[..len * size]),
        1 => elements::<1>(from, to, len),
        2 => elements::<2>(from, to, len),
        4 => elements::<4>(from, to, len),
        _ => elements::<8>(from, to, len),
    }
}
