//! Where the tokens and the line markers of preprocessed C++ end.

use std::path::PathBuf;

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

pub fn position_from(text: &[u8], from: usize, wanted: impl Fn(u8) -> bool) -> usize {
    text[from..].iter().position(|&byte| wanted(byte)).map_or(text.len(), |found| from + found)
}

/// The end of the string or character literal that opens at `start`.
fn quoted_end(text: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while at < text.len() && text[at] != text[start] && text[at] != b'\n' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    (at + 1).min(text.len())
}

fn number_end(text: &[u8], mut at: usize) -> usize {
    loop {
        match text[at..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => at += 2,
            [b'\'', next, ..] if is_word_byte(next) => at += 2,
            [byte, ..] if is_word_byte(byte) || byte == b'.' => at += 1,
            _ => return at,
        }
    }
}

pub fn token_end(text: &[u8], start: usize) -> usize {
    match text[start..] {
        [b'"' | b'\'', ..] => quoted_end(text, start),
        [b':', b':', ..] | [b'-', b'>', ..] => start + 2,
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number_end(text, start),
        [first, ..] if is_word_byte(first) => {
            let end = position_from(text, start, |byte| !is_word_byte(byte));
            let is_raw = matches!(&text[start..end], b"R" | b"u8R" | b"uR" | b"UR" | b"LR");
            if !is_raw || text.get(end) != Some(&b'"') {
                return end;
            }
            let closing =
                [b")", &text[end + 1..position_from(text, end, |byte| byte == b'(')], b"\""]
                    .concat();
            let found = text[end..].windows(closing.len()).position(|window| window == closing);
            found.map_or(text.len(), |found| end + found + closing.len())
        }
        _ => start + 1,
    }
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *text {
            [] => return bytes,
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4)
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
}

/// The text of a token that is a plain or raw string literal.
pub fn string_value(token: &str) -> Option<String> {
    if let Some(raw) = token.strip_prefix("R\"") {
        return Some(raw.split_once('(')?.1.rsplit_once(')')?.0.to_owned());
    }
    let quoted = token.strip_prefix('"')?.strip_suffix('"')?;
    Some(String::from_utf8_lossy(&unescape(quoted.as_bytes())).into_owned())
}

/// A directive such as `# 12 "file" 1 3`.
pub struct LineMarker {
    /// The number of the next line.
    pub line: u32,
    pub file: PathBuf,
    pub enters_system_header: bool,
}

pub fn line_marker(directive: &[u8]) -> Option<LineMarker> {
    let open = directive.iter().position(|&byte| byte == b'"')?;
    let close = quoted_end(directive, open);
    Some(LineMarker {
        line: str::from_utf8(&directive[1..open]).ok()?.trim().parse().ok()?,
        file: crate::system::os_string(unescape(directive.get(open + 1..close - 1)?)).into(),
        enters_system_header: directive[close..].starts_with(b" 1 3"),
    })
}
