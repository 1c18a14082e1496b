//! A tensor's contents, held on the host.

use std::fmt;
use std::sync::Arc;

use tilesim_codelets::num::{DType, Element};

use super::{Storage, element_count};
use crate::diag::{Result, refuse};

#[cfg(target_endian = "big")]
compile_error!("tile memory is little-endian, and tilesim reads it in place");

/// The contents of a tensor: a type, a shape, and elements in row-major order.
///
/// Clones share their elements. Arrays are equal if their bits are, except that any NaN equals
/// any NaN.
#[derive(Clone)]
pub struct Array {
    dtype: DType,
    shape: Vec<usize>,
    data: Arc<Storage>,
}

impl Array {
    /// The elements that a preview shows.
    pub(crate) const SHOWN: usize = 32;

    /// Copies `values` into an array of the given shape.
    pub fn new<T: Element>(shape: &[usize], values: &[T]) -> Result<Self> {
        Self::from_bytes(T::DTYPE, shape, bytemuck::cast_slice(values))
    }

    /// Copies little-endian elements. This is the way to make `bool` and FP8 arrays.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        Self::from_storage(dtype, shape, Storage::copy_of(bytes)?)
    }

    pub(crate) fn from_storage(
        dtype: DType,
        shape: &[usize],
        data: impl Into<Arc<Storage>>,
    ) -> Result<Self> {
        let data = data.into();
        let (count, size) = (element_count(shape)?, dtype.size());
        if data.len() != count * size {
            let given = data.len() as f64 / size as f64;
            refuse!("shape {shape:?} has {count} elements of {dtype}, but {given} were given");
        }
        Ok(Self { dtype, shape: shape.to_vec(), data })
    }

    /// The same elements in another shape.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        if element_count(shape)? != self.len() {
            refuse!("shape {:?} cannot become {shape:?}: the element counts differ", self.shape);
        }
        Ok(Self { shape: shape.to_vec(), ..self.clone() })
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The dimensions; empty for a scalar.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.data.len() / self.dtype.size()
    }

    /// Whether a dimension is zero.
    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    /// The elements, if they are of type `T`.
    pub fn values<T: Element>(&self) -> Result<&[T]> {
        if T::DTYPE != self.dtype {
            refuse!("the elements are {}, not {}", self.dtype, T::DTYPE);
        }
        Ok(bytemuck::cast_slice(&self.data))
    }

    /// The elements as little-endian bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.data
    }

    pub(crate) fn storage(&self) -> &Arc<Storage> {
        &self.data
    }

    /// The bit pattern of each element.
    pub(crate) fn words(&self) -> impl ExactSizeIterator<Item = u64> + Clone {
        words(self.dtype, &self.data)
    }

    /// One line about a tensor of `shape` that starts with these elements.
    pub(crate) fn preview(&self, shape: &[usize]) -> String {
        let values: Vec<_> =
            self.words().take(Self::SHOWN).map(|bits| self.dtype.show(bits)).collect();
        let rest = if shape.iter().product::<usize>() > Self::SHOWN { ", …" } else { "" };
        format!("{} {shape:?} [{}{rest}]", self.dtype, values.join(", "))
    }
}

/// The bit pattern of one little-endian element.
#[inline]
pub fn read_word(element: &[u8]) -> u64 {
    element.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// The bit pattern of each element of `bytes`.
pub fn words(dtype: DType, bytes: &[u8]) -> impl ExactSizeIterator<Item = u64> + Clone {
    bytes.chunks_exact(dtype.size()).map(read_word)
}

impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        let same = || self.words().zip(other.words()).all(|(a, b)| self.dtype.same(a, b));
        (self.dtype, &self.shape) == (other.dtype, &other.shape)
            && (self.bytes() == other.bytes() || same())
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.preview(&self.shape))
    }
}
