//! The user's own tokens in a preprocessed file, and a way to change them that moves no line.

use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

pub struct Token<'a> {
    /// Empty for a literal that is not UTF-8.
    pub text: &'a str,
    /// A position in [`Source::files`].
    pub file: usize,
    pub line: u32,
    bytes: Range<usize>,
    pub before: String,
    pub replacement: Option<String>,
    pub after: String,
}

impl Token<'_> {
    /// The token with its changes.
    pub fn edited(&self) -> String {
        format!("{}{}{}", self.before, self.replacement.as_deref().unwrap_or(self.text), self.after)
    }
}

pub struct Source<'a> {
    text: &'a [u8],
    /// The user's files: neither the system's headers nor ours.
    pub files: Vec<PathBuf>,
    pub tokens: Vec<Token<'a>>,
    /// Stretches between the tokens that become spaces.
    blanked: Vec<Range<usize>>,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn position_from(text: &[u8], from: usize, wanted: impl Fn(u8) -> bool) -> usize {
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

fn token_end(text: &[u8], start: usize) -> usize {
    match text[start..] {
        [b'"' | b'\'', ..] => quoted_end(text, start),
        [b':', b':', ..] | [b'-', b'>', ..] => start + 2,
        [b'0'..=b'9', ..] => {
            position_from(text, start, |byte| !is_word_byte(byte) && !b".'".contains(&byte))
        }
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

fn unescape(mut text: &[u8]) -> PathBuf {
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *text {
            [] => return OsString::from_vec(bytes).into(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4)
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
}

/// Reads `# 12 "file" 1 3`: the next line's number, its file, and whether a system header starts.
fn line_marker(directive: &[u8]) -> Option<(u32, PathBuf, bool)> {
    let open = directive.iter().position(|&byte| byte == b'"')?;
    let line = str::from_utf8(&directive[1..open]).ok()?.trim().parse().ok()?;
    let close = quoted_end(directive, open);
    let name = unescape(directive.get(open + 1..close - 1)?);
    Some((line, name, directive[close..].starts_with(b" 1 3")))
}

impl<'a> Source<'a> {
    /// `is_ours` picks out tilesim's headers and the compiler's pseudo-files. `repeats_breaks` says
    /// that the preprocessor wrote the line breaks of each raw string again after it.
    pub fn new(
        text: &'a [u8],
        is_ours: impl Fn(&std::path::Path) -> bool,
        repeats_breaks: bool,
    ) -> Self {
        let mut source = Self { text, files: Vec::new(), tokens: Vec::new(), blanked: Vec::new() };
        let mut system = std::collections::HashSet::new();
        let (mut at, mut file, mut line) = (0, None, 1);
        let mut spare_breaks = 0;
        while at < text.len() {
            let start = at;
            let line_end = || position_from(text, start, |byte| byte == b'\n');
            match (text[at], file) {
                (b'\n', _) if spare_breaks > 0 && text.get(at + 1) == Some(&b'\n') => {
                    source.blanked.push(at..at + 1);
                    (at, spare_breaks) = (at + 1, spare_breaks - 1);
                }
                (b'\n', _) => (at, line) = (at + 1, line + 1),
                (b' ' | b'\t' | b'\r' | 0x0c, _) => at += 1,
                (b'#', _) => {
                    at = line_end();
                    let directive = &text[start..at];
                    if let Some((number, name, enters_system)) = line_marker(directive) {
                        system.extend(enters_system.then(|| name.clone()));
                        file = (!system.contains(&name) && !is_ours(&name))
                            .then(|| source.file_named(name));
                        (at, line, spare_breaks) = (at + 1, number, 0);
                    } else if file.is_some() && directive.starts_with(b"#pragma clang loop") {
                        // It would let clang reorder a float sum, which g++ would not do.
                        source.blanked.push(start..at);
                    }
                }
                (_, None) => at = line_end(),
                (_, Some(file)) => {
                    at = token_end(text, start);
                    let (before, after) = Default::default();
                    let word = str::from_utf8(&text[start..at]).unwrap_or_default();
                    source.tokens.push(Token {
                        text: word,
                        file,
                        line,
                        bytes: start..at,
                        before,
                        replacement: None,
                        after,
                    });
                    let breaks =
                        text[start..at].iter().filter(|&&byte| byte == b'\n').count() as u32;
                    line += breaks;
                    spare_breaks += if repeats_breaks { breaks } else { 0 };
                }
            }
        }
        source
    }

    fn file_named(&mut self, name: PathBuf) -> usize {
        self.files.iter().position(|known| *known == name).unwrap_or_else(|| {
            self.files.push(name);
            self.files.len() - 1
        })
    }

    /// The text of a token; empty outside the file.
    pub fn at(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    /// The bracket that closes the one at `open`.
    pub fn closing(&self, open: usize) -> Option<usize> {
        let mut depth = 0;
        (open..self.tokens.len()).find(|&index| {
            match self.at(index) {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            depth <= 0
        })
    }

    /// Some tokens with their changes, on one line, spaced as they were.
    pub fn spell(&self, range: Range<usize>) -> String {
        let mut text = String::new();
        for index in range.clone() {
            if index > range.start
                && self.tokens[index - 1].bytes.end < self.tokens[index].bytes.start
            {
                text.push(' ');
            }
            text += &self.tokens[index].edited();
        }
        text
    }

    pub fn replace(&mut self, range: Range<usize>, text: String) {
        self.tokens[range.clone()]
            .iter_mut()
            .for_each(|token| token.replacement = Some(String::new()));
        self.tokens[range.start].replacement = Some(text);
    }

    /// The whole file with its changes.
    pub fn render(&self) -> Vec<u8> {
        let mut text = self.text.to_vec();
        self.blanked.iter().for_each(|range| text[range.clone()].fill(b' '));
        let mut rendered = Vec::with_capacity(text.len());
        let mut done = 0;
        for Token { bytes, before, replacement, after, .. } in &self.tokens {
            rendered.extend(&text[done..bytes.start]);
            rendered.extend(before.bytes());
            rendered.extend(replacement.iter().flat_map(|text| text.bytes()));
            rendered.extend(
                text[bytes.clone()].iter().filter(|&&byte| replacement.is_none() || byte == b'\n'),
            );
            rendered.extend(after.bytes());
            done = bytes.end;
        }
        rendered.extend(&text[done..]);
        rendered
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_only_the_users_tokens_and_keeps_their_lines() {
        let text = b"# 1 \"/a \\\"b\\303\\251.cpp\"\nx = R\"(\n# 9 \"no\"\n)\" '\\'' 1'0;\n\
            # 1 \"/usr/h\" 1 3 4\nhidden\n# 7 \"/a \\\"b\\303\\251.cpp\" 2\nns::y";
        let mut source = Source::new(text, |_| false, false);
        assert_eq!(source.files, [PathBuf::from("/a \"bé.cpp")]);
        let found: Vec<_> = source.tokens.iter().map(|token| (token.text, token.line)).collect();
        assert_eq!(
            found[3..],
            [("'\\''", 3), ("1'0", 3), (";", 3), ("ns", 7), ("::", 7), ("y", 7)]
        );

        source.replace(2..4, "0".to_owned());
        let rendered = String::from_utf8(source.render()).unwrap();
        assert!(rendered.contains("x = 0\n\n  1'0;\n"), "{rendered}");
    }
}
