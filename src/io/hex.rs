//! Elements as fixed-width hex words, and their digest.

use sha2::{Digest, Sha256};
use tilesim_codelets::num::DType;

use super::literal::hex_word;
use super::source::excerpt;
use crate::diag::{Result, refuse};
use crate::tensor::{Array, element_count};

/// Reads one word an element, separated by white space.
pub fn parse(dtype: DType, shape: &[usize], text: &str) -> Result<Array> {
    let (count, width) = (element_count(shape)?, 2 * dtype.size());
    let mut bytes = Vec::new();
    for (index, word) in text.split_whitespace().enumerate() {
        let digits = word.strip_prefix("0x").unwrap_or(word);
        let Some(bits) = hex_word(digits).filter(|_| digits.len() == width) else {
            refuse!(
                "word {index} is {}, but each {dtype} takes exactly {width} hex digits",
                excerpt(word)
            );
        };
        if dtype == DType::Bool && bits > 1 {
            refuse!("word {index} is `{word}`, but a bool is 00 or 01");
        }
        bytes.extend_from_slice(&bits.to_le_bytes()[..dtype.size()]);
    }
    let found = bytes.len() / dtype.size();
    if found != count {
        refuse!(
            "found {found} hex words, but shape {shape:?} has {count} elements; give one word for each"
        );
    }
    Array::from_bytes(dtype, shape, &bytes)
}

/// One word an element, separated by spaces.
pub fn format(dtype: DType, bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    let mut text = String::with_capacity(2 * bytes.len() + bytes.len() / dtype.size());
    for element in bytes.chunks_exact(dtype.size()) {
        for byte in element.iter().rev() {
            text.push(digit(byte >> 4));
            text.push(digit(byte & 15));
        }
        text.push(' ');
    }
    text.pop();
    text
}

/// The SHA-256 digest, in hex.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
