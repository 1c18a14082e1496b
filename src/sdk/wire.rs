//! The encoding of messages and of stored files, which `host/link.hpp` mirrors. A number is eight
//! bytes, little-endian. Text, bytes and lists follow their length.

use std::ops::Range;

use tilesim_codelets::num::DType;

use crate::diag::{Error, Result};
use crate::graph::Region;

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| Error::malformed("the data ends too soon"))
    }

    pub fn number(&mut self) -> Result<u64> {
        Ok(bytemuck::pod_read_unaligned(self.take(8)?))
    }

    pub fn size(&mut self) -> Result<usize> {
        Ok(self.number()?.try_into().unwrap_or(usize::MAX))
    }

    /// A number that is too large for a tile's stays too large.
    pub fn tile(&mut self) -> Result<u32> {
        Ok(self.number()?.try_into().unwrap_or(u32::MAX))
    }

    pub fn signed(&mut self) -> Result<i64> {
        self.number().map(u64::cast_signed)
    }

    pub fn float(&mut self) -> Result<f64> {
        self.number().map(f64::from_bits)
    }

    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.number()? != 0)
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.size()?;
        self.take(len)
    }

    pub fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| Error::malformed("a name or a path is not UTF-8"))
    }

    pub fn string(&mut self) -> Result<String> {
        self.text().map(str::to_owned)
    }

    pub fn dtype(&mut self) -> Result<DType> {
        let name = self.text()?;
        name.parse().map_err(|_| Error::unsupported(format!("tilesim lacks `{name}` tensors")))
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    pub fn regions(&mut self) -> Result<Vec<Region>> {
        self.list(|from| Ok(Region::new(from.tile()?, from.size()?..from.size()?)))
    }

    pub fn intervals(&mut self) -> Result<Vec<Range<usize>>> {
        self.list(|from| Ok(from.size()?..from.size()?))
    }

    pub fn sizes(&mut self) -> Result<Vec<usize>> {
        self.list(Self::size)
    }
}

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    /// A message, which starts with its name.
    pub fn named(name: &str) -> Self {
        let mut message = Self::default();
        message.bytes(name);
        message
    }

    pub fn number(&mut self, number: u64) -> &mut Self {
        self.0.extend(number.to_le_bytes());
        self
    }

    pub fn size(&mut self, size: usize) -> &mut Self {
        self.number(size as u64)
    }

    pub fn flag(&mut self, flag: bool) -> &mut Self {
        self.number(flag.into())
    }

    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.size(bytes.as_ref().len()).0.extend(bytes.as_ref());
        self
    }

    pub fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) -> &mut Self {
        self.size(items.len());
        items.iter().for_each(|item| write(self, item));
        self
    }

    pub fn regions(&mut self, regions: &[Region]) -> &mut Self {
        self.list(regions, |to, Region { tile, elements }| {
            to.number((*tile).into()).size(elements.start).size(elements.end);
        })
    }

    pub fn intervals(&mut self, intervals: &[Range<usize>]) -> &mut Self {
        self.list(intervals, |to, interval| _ = to.size(interval.start).size(interval.end))
    }

    pub fn sizes(&mut self, sizes: &[usize]) -> &mut Self {
        self.list(sizes, |writer, size| _ = writer.size(*size))
    }
}
