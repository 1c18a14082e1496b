//! Opens input files within the size limits, and turns them into text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::diag::{Error, Result, refuse};
use crate::limits;

/// Opens a file of at most `limit` bytes, and gives its length unless it is a pipe or device.
pub fn open(path: &Path, limit: u64) -> Result<(File, Option<u64>)> {
    let file = File::open(path).map_err(|error| Error::io(path, error))?;
    let metadata = file.metadata().map_err(|error| Error::io(path, error))?;
    let len = metadata.is_file().then_some(metadata.len());
    if let Some(len) = len.filter(|&len| len > limit) {
        refuse!(
            "the file has {len} bytes, past the limit of {} MiB for its kind; keep large tensors \
             in .npy files, and split what is larger still",
            limit >> 20
        );
    }
    Ok((file, len))
}

pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (file, len) = open(path, limit)?;
    let limit = if len.is_some() { limit } else { limits::PIPED_BYTES };
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len.unwrap_or(0) as usize).map_err(|_| {
        Error::Unavailable(format!("this computer lacks the memory to read {}", path.display()))
    })?;
    file.take(limit + 1).read_to_end(&mut bytes).map_err(|error| Error::io(path, error))?;
    if bytes.len() as u64 > limit {
        refuse!("the input runs past the limit of {} MiB; save it as a file first", limit >> 20);
    }
    Ok(bytes)
}

/// The text of a program, vector or source file, without its byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path, limits::TEXT_BYTES).map_err(|error| error.in_file(path))?;
    // The usual file needs no decoding, and so no second copy.
    let bytes = match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with('\u{feff}') => return Ok(text),
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = line_of(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        let message = format!("line {line} is not UTF-8 text; save the file as UTF-8");
        return Err(Error::invalid(message).in_file(path));
    }
    Ok(text.into_owned())
}

/// The line, from 1, that holds the byte at `offset`.
pub fn line_of(text: &str, offset: usize) -> usize {
    let count = |end| text.bytes().take(offset).filter(|&byte| byte == end).count();
    1 + count(b'\n').max(count(b'\r'))
}

/// The start of a user's text, fit to quote in a message.
pub fn excerpt(text: &str) -> String {
    const SHOWN: usize = 40;
    let start: String = text.chars().take(SHOWN).collect();
    format!("`{}{}`", start.escape_debug(), if start.len() < text.len() { "…" } else { "" })
}
