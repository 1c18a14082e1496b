//! The user's own tokens in a preprocessed file, and a way to change them that moves no line.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::lexer::{line_marker, position_from, token_end};

/// Something in the user's source, and where it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    pub what: String,
    pub file: String,
    pub line: u32,
}

#[derive(Default)]
struct Token<'a> {
    /// Empty for a literal that is not UTF-8.
    text: &'a str,
    /// A position in [`Source::files`].
    file: usize,
    line: u32,
    bytes: Range<usize>,
    /// For a bracket, the one that it pairs with.
    partner: Option<usize>,
    before: String,
    replacement: Option<String>,
    after: String,
}

#[derive(Default)]
pub struct Source<'a> {
    text: &'a [u8],
    /// The user's files: neither the system's headers nor ours.
    pub files: Vec<PathBuf>,
    pub system_headers: BTreeSet<PathBuf>,
    tokens: Vec<Token<'a>>,
    /// Stretches between the tokens that become spaces.
    blanked: Vec<Range<usize>>,
}

/// Our headers, and names such as `<built-in>`. The user's files have absolute paths.
fn is_ours(path: &Path) -> bool {
    let path = path.to_string_lossy();
    ["<", "include/", "./include/"].iter().any(|start| path.starts_with(start))
}

impl<'a> Source<'a> {
    /// `repeats_breaks` says that the preprocessor wrote the line breaks of each raw string again
    /// after it.
    pub fn new(text: &'a [u8], repeats_breaks: bool) -> Self {
        let mut source = Self { text, ..Self::default() };
        let (mut at, mut file, mut line) = (0, None, 1u32);
        let mut spare_breaks = 0;
        while at < text.len() {
            let start = at;
            let line_end = || position_from(text, start, |byte| byte == b'\n');
            match (text[at], file) {
                (b'\n', _) if spare_breaks > 0 && text.get(at + 1) == Some(&b'\n') => {
                    source.blanked.push(at..at + 1);
                    (at, spare_breaks) = (at + 1, spare_breaks - 1);
                }
                (b'\n', _) => (at, line) = (at + 1, line.saturating_add(1)),
                (b' ' | b'\t' | b'\r' | 0x0b | 0x0c, _) => at += 1,
                (b'#', _) => {
                    at = line_end();
                    let directive = &text[start..at];
                    if let Some(marker) = line_marker(directive) {
                        file = source.enter(marker.file, marker.enters_system_header);
                        (at, line, spare_breaks) = (at + 1, marker.line, 0);
                    } else if file.is_some() && directive.starts_with(b"#pragma clang loop") {
                        // It would let clang reorder a float sum, which g++ would not do.
                        source.blanked.push(start..at);
                    }
                }
                (_, None) => at = line_end(),
                (_, Some(file)) => {
                    at = token_end(text, start);
                    let bytes = &text[start..at];
                    let text = str::from_utf8(bytes).unwrap_or_default();
                    let token = Token { text, file, line, bytes: start..at, ..Token::default() };
                    source.tokens.push(token);
                    let breaks = bytes.iter().filter(|&&byte| byte == b'\n').count() as u32;
                    line = line.saturating_add(breaks);
                    spare_breaks += if repeats_breaks { breaks } else { 0 };
                }
            }
        }
        source.pair_brackets();
        source
    }

    /// The position of a file among the user's, if it is one of them.
    fn enter(&mut self, name: PathBuf, is_system_header: bool) -> Option<usize> {
        if is_ours(&name) || self.system_headers.contains(&name) {
            return None;
        }
        if is_system_header {
            self.system_headers.insert(name);
            return None;
        }
        if !self.files.contains(&name) {
            self.files.push(name.clone());
        }
        self.files.iter().position(|known| *known == name)
    }

    fn pair_brackets(&mut self) {
        let mut open = Vec::new();
        for index in 0..self.tokens.len() {
            if matches!(self.at(index), "(" | "[" | "{") {
                open.push(index);
            } else if matches!(self.at(index), ")" | "]" | "}")
                && let Some(first) = open.pop()
            {
                self.tokens[first].partner = Some(index);
                self.tokens[index].partner = Some(first);
            }
        }
    }

    pub fn indices(&self) -> Range<usize> {
        0..self.tokens.len()
    }

    /// The text of a token as it was written; empty outside the file.
    pub fn at(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    /// The text of the token before this one.
    pub fn previous(&self, index: usize) -> &'a str {
        self.at(index.wrapping_sub(1))
    }

    /// Whether a token has been neither replaced nor removed.
    pub fn is_kept(&self, index: usize) -> bool {
        self.tokens[index].replacement.is_none()
    }

    /// Whether a token is an identifier or a keyword.
    pub fn is_name(&self, index: usize) -> bool {
        self.at(index).starts_with(|first: char| first.is_alphabetic() || first == '_')
    }

    /// Whether any of these tokens is one of `words`.
    pub fn has(&self, mut range: Range<usize>, words: &[&str]) -> bool {
        range.any(|index| words.contains(&self.at(index)))
    }

    /// The bracket that closes the one at `open`.
    pub fn closing(&self, open: usize) -> Option<usize> {
        self.tokens.get(open)?.partner.filter(|&close| close > open)
    }

    /// The bracket that the one at `close` closes.
    pub fn opening(&self, close: usize) -> Option<usize> {
        self.tokens.get(close)?.partner.filter(|&open| open < close)
    }

    /// These tokens, without those inside brackets and the brackets that close.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |&index: &usize| Some(self.closing(index).unwrap_or(index) + 1);
        std::iter::successors(Some(range.start), next).take_while(move |&index| index < range.end)
    }

    /// Says `what` of the line that a token is on.
    pub fn line(&self, index: usize, what: impl Into<String>) -> SourceLine {
        let Token { file, line, .. } = self.tokens[index];
        SourceLine {
            what: what.into(),
            file: self.files[file].to_string_lossy().into_owned(),
            line,
        }
    }

    /// Some tokens with their changes, on one line.
    pub fn spell(&self, range: Range<usize>) -> String {
        let mut spelt = String::new();
        for index in range.clone() {
            let Token { text, bytes, before, replacement, after, .. } = &self.tokens[index];
            // An operator such as `>=` is two tokens here, which must stay together.
            if index > range.start && self.tokens[index - 1].bytes.end < bytes.start {
                spelt.push(' ');
            }
            spelt.extend([before, replacement.as_deref().unwrap_or(text), after]);
        }
        spelt.replace('\n', " ")
    }

    // Each change has spaces around it, so that it cannot join a neighbour.

    pub fn insert_before(&mut self, index: usize, text: &str) {
        self.tokens[index].before.insert_str(0, &format!(" {text} "));
    }

    pub fn insert_after(&mut self, index: usize, text: &str) {
        self.tokens[index].after += &format!(" {text} ");
    }

    pub fn replace(&mut self, index: usize, text: &str) {
        self.tokens[index].replacement = Some(format!(" {text} "));
    }

    /// Takes tokens out, with any changes made to them so far.
    pub fn remove(&mut self, range: Range<usize>) {
        for token in &mut self.tokens[range] {
            token.before.clear();
            token.replacement = Some(" ".to_owned());
            token.after.clear();
        }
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
        let text = b"# 1 \"/a \\\"b\\303\\251.cpp\"\nx = R\"(\n# 9 \"no\"\n)\" '\\'' 1'0e+5L;\n\
            # 1 \"/usr/h\" 1 3 4\nhidden\n# 7 \"/a \\\"b\\303\\251.cpp\" 2\nns::y";
        let mut source = Source::new(text, false);
        assert_eq!(source.files, [PathBuf::from("/a \"bé.cpp")]);
        let found: Vec<_> = source.tokens.iter().map(|token| (token.text, token.line)).collect();
        assert_eq!(
            found[3..],
            [("'\\''", 3), ("1'0e+5L", 3), (";", 3), ("ns", 7), ("::", 7), ("y", 7)]
        );

        source.replace(2, "0");
        let rendered = String::from_utf8(source.render()).unwrap();
        assert!(rendered.contains("x =  0 \n\n '\\''"), "{rendered}");
    }
}
