//! Cuts text into statements, each of which knows its line and the macros that made it.

use std::fmt::Write;
use std::sync::Arc;

use crate::diag::{Error, ErrorKind};

/// Follows the `$` of a register that stands for an operand of inline assembly.
pub const OPERAND_MARK: char = '\u{1}';

/// Characters of a statement, or of a part of one, that a message quotes.
const QUOTED_CHARACTERS: usize = 200;

#[derive(Clone, Debug)]
pub struct Source {
    pub file: Arc<str>,
    pub line: u32,
    pub expansion: Option<Arc<Expansion>>,
}

/// One use of a macro.
#[derive(Debug)]
pub struct Expansion {
    pub name: String,
    pub at: Source,
}

/// An instruction, a directive, a use of a macro, a label with its colon, or a brace.
#[derive(Clone, Debug)]
pub struct Statement {
    pub text: String,
    pub source: Source,
}

impl Source {
    pub fn start_of(file: &str) -> Self {
        Self { file: file.into(), line: 1, expansion: None }
    }

    /// Innermost first.
    pub fn expansions(&self) -> impl Iterator<Item = &Expansion> {
        std::iter::successors(self.expansion.as_deref(), |used| used.at.expansion.as_deref())
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Statement {
    /// The first word, and the rest.
    pub fn head(&self) -> (&str, &str) {
        let (word, rest) = split_name(&self.text);
        (word, rest.trim_start())
    }

    /// The name, if this is a label.
    pub fn label(&self) -> Option<&str> {
        let name = self.text.strip_suffix(':')?;
        is_name(name).then(|| unquoted(name))
    }

    /// The text on one short line.
    pub fn shown(&self) -> String {
        let words: Vec<_> = self.text.split_whitespace().collect();
        shortened(&words.join(" "))
    }

    /// A message with this statement's place, its text, and the macros that led to it.
    pub fn describe(&self, message: &str) -> String {
        let mut text = format!("{}: {message}\n    {}", self.source, self.shown());
        for Expansion { name, at } in self.source.expansions() {
            let _ = write!(text, "\n   = note: in macro `{name}`, used at {at}");
        }
        text
    }

    pub fn error(&self, message: impl AsRef<str>) -> Error {
        Error::invalid(self.describe(message.as_ref())).of_kind(ErrorKind::Compile)
    }
}

/// Users' text as a message quotes it.
pub fn shortened(text: &str) -> String {
    let mut characters = text.chars().filter(|&c| c != OPERAND_MARK);
    let mut short: String = characters.by_ref().take(QUOTED_CHARACTERS).collect();
    short.extend(characters.next().map(|_| '…'));
    short
}

pub fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$' | '@' | '?')
}

/// The name or number that starts a text, and the rest.
pub fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_name_character(c)).unwrap_or(text.len()))
}

/// Whether a text is one name, perhaps in quotes.
pub fn is_name(text: &str) -> bool {
    if text.starts_with('"') {
        return text.len() > 2 && text.ends_with('"') && literal_length(text) == Some(text.len());
    }
    !text.is_empty() && !text.starts_with('$') && text.chars().all(is_name_character)
}

pub fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
}

/// The length of the string or character literal that starts a text. A string ends with its line.
pub fn literal_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'\'', b'\\', b' '..=b'~', b'\'', ..] => Some(4),
        [b'\'', b' '..=b'~', b'\'', ..] => Some(3),
        [b'"', rest @ ..] => {
            let mut is_escaped = false;
            for (index, &byte) in rest.iter().enumerate() {
                match byte {
                    b'\n' => return Some(index + 1),
                    b'"' if !is_escaped => return Some(index + 2),
                    _ => is_escaped = byte == b'\\' && !is_escaped,
                }
            }
            Some(text.len())
        }
        _ => None,
    }
}

/// The literal or the single character that starts a text.
pub fn first_piece(text: &str) -> Option<&str> {
    let length = literal_length(text).or(text.chars().next().map(char::len_utf8))?;
    Some(&text[..length])
}

/// The bytes that the inside of a literal stands for.
pub fn unescaped(mut text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = text.split_once('\\') {
        bytes.extend(plain.bytes());
        let (digits, radix, most) = match escape.strip_prefix('x') {
            Some(digits) => (digits, 16, 2),
            None => (escape, 8, 3),
        };
        let length = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        if let Ok(value) = u32::from_str_radix(&digits[..length], radix) {
            bytes.push(value as u8);
            text = &digits[length..];
            continue;
        }
        let mut characters = escape.chars();
        let character = match characters.next() {
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r') => '\r',
            Some('b') => '\u{8}',
            Some('f') => '\u{c}',
            other => other.unwrap_or('\\'),
        };
        bytes.extend(character.to_string().bytes());
        text = characters.as_str();
    }
    bytes.extend(text.bytes());
    bytes
}

/// The items between commas that are outside brackets and quotes.
pub fn split_commas(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut position, mut depth) = (Vec::new(), 0, 0, 0_usize);
    while let Some(piece) = first_piece(&text[position..]) {
        match piece {
            "(" => depth += 1,
            ")" => depth = depth.saturating_sub(1),
            "," if depth == 0 => {
                items.push(text[start..position].trim());
                start = position + 1;
            }
            _ => {}
        }
        position += piece.len();
    }
    if !text.trim().is_empty() {
        items.push(text[start..].trim());
    }
    items
}

/// The line and file of a preprocessor's marker, such as `# 12 "a.S" 2`.
fn marker(line: &str) -> Option<(u32, String)> {
    let (number, rest) = line.strip_prefix("# ")?.split_once(' ')?;
    let name = rest[..literal_length(rest)?].strip_prefix('"')?.strip_suffix('"')?;
    Some((number.parse().ok()?, String::from_utf8_lossy(&unescaped(name)).into_owned()))
}

/// The files that preprocessed text came from, some of them more than once.
pub fn marked_files(text: &str) -> impl Iterator<Item = String> {
    text.lines().filter_map(marker).map(|(_, file)| file)
}

/// The statements of a text, without its comments.
pub struct Statements<'a> {
    rest: &'a str,
    source: Source,
    is_line_start: bool,
    /// How the file of a line marker is named, if the text has been preprocessed.
    shown: Option<&'a dyn Fn(&str) -> String>,
}

impl<'a> Statements<'a> {
    pub fn new(text: &'a str, source: Source) -> Self {
        Self { rest: text, source, is_line_start: true, shown: None }
    }

    pub fn preprocessed(text: &'a str, source: Source, shown: &'a dyn Fn(&str) -> String) -> Self {
        Self { shown: Some(shown), ..Self::new(text, source) }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn skip_line_comment(&mut self) {
        let comment = self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
        if let Some(shown) = self.shown.filter(|_| self.is_line_start)
            && let Some((line, file)) = marker(comment)
        {
            // The marker's own line break follows.
            self.source.line = line.wrapping_sub(1);
            self.source.file = shown(&file).into();
        }
    }

    fn skip_block_comment(&mut self) {
        let comment = self.take(self.rest[2..].find("*/").map_or(self.rest.len(), |end| end + 4));
        self.source.line = self.source.line.wrapping_add(comment.matches('\n').count() as u32);
    }
}

impl Iterator for Statements<'_> {
    type Item = Statement;

    fn next(&mut self) -> Option<Statement> {
        let (mut text, mut source, mut has_colon) = (String::new(), None, false);
        while let Some(piece) = first_piece(self.rest) {
            if piece == "#" || self.rest.starts_with("//") {
                self.skip_line_comment();
                continue;
            } else if self.rest.starts_with("/*") {
                self.skip_block_comment();
                text.extend(source.is_some().then_some(' '));
                continue;
            } else if matches!(piece, "\n" | ";" | "{" | "}") && source.is_some() {
                break;
            }
            self.take(piece.len());
            self.is_line_start = piece == "\n";
            if piece == "\n" {
                self.source.line = self.source.line.wrapping_add(1);
            }
            if source.is_none() && (piece == ";" || piece.trim().is_empty()) {
                continue;
            }
            source.get_or_insert_with(|| self.source.clone());
            if piece == ":" && !std::mem::replace(&mut has_colon, true) && is_name(text.trim_end())
            {
                text = format!("{}:", text.trim_end());
                break;
            }
            text.push_str(piece);
            if matches!(piece, "{" | "}") {
                break;
            }
        }
        text.truncate(text.trim_end().len());
        Some(Statement { text, source: source? })
    }
}
