//! The contents of an engine's remote buffers.

use std::collections::HashMap;

use super::exception::{Thrown, throw};
use super::program::Stream;

/// Programs ask for gigabytes, so a row takes memory only once it is written.
#[derive(Default)]
pub struct RemoteMemory(HashMap<(String, usize), Vec<u8>>);

fn key(buffer: &Stream, row: i128) -> Thrown<(String, usize)> {
    match usize::try_from(row) {
        Ok(row) if row < buffer.rows => Ok((buffer.name.clone(), row)),
        _ => throw!(
            "application_runtime_error",
            "remote buffer `{}` has {} rows, so it has no row {row}",
            buffer.name,
            buffer.rows
        ),
    }
}

impl RemoteMemory {
    /// `bytes` holds an item for each of the `rows`.
    pub fn write(&mut self, buffer: &Stream, rows: &[i128], bytes: &[u8]) -> Thrown<()> {
        for (&row, item) in rows.iter().zip(bytes.chunks(buffer.item_bytes().max(1))) {
            self.0.insert(key(buffer, row)?, item.to_vec());
        }
        Ok(())
    }

    /// A row that nothing wrote reads as zeros.
    pub fn read(&self, buffer: &Stream, rows: &[i128], bytes: &mut [u8]) -> Thrown<()> {
        for (&row, item) in rows.iter().zip(bytes.chunks_mut(buffer.item_bytes().max(1))) {
            match self.0.get(&key(buffer, row)?).filter(|written| written.len() == item.len()) {
                Some(written) => item.copy_from_slice(written),
                None => item.fill(0),
            }
        }
        Ok(())
    }
}
