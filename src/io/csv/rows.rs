//! Cuts a table's text into rows, and those into cells.

use csv_core::{ReadFieldResult, Terminator};

use crate::io::literal::Literal;

/// What programs write in place of a value that they lack. None of it is a heading or a comment.
const MISSING: [&str; 13] = [
    "NA", "N/A", "null", "None", "-", "?", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!",
    "#NAME?", "#NULL!",
];

const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// Whether a cell is a value or a slip for one, and so must not be skipped as a heading.
pub fn looks_like_value(cell: &str) -> bool {
    let numeric = |c: char| c.is_ascii_digit();
    cell.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '#').starts_with(numeric)
        || MISSING.iter().any(|missing| missing.eq_ignore_ascii_case(cell))
        || Literal::parse(cell).is_ok()
}

/// The text of each row but for comments, with its offset. A row is one line, unless a quoted cell
/// holds a line break.
pub fn rows(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        while !rest.is_empty() {
            let offset = text.len() - rest.len();
            let line = &rest[..rest.find(LINE_ENDS).unwrap_or(rest.len())];
            let values = without_comment(line);
            let longer = values.and_then(|values| with_quoted_line_breaks(values, rest));
            rest = &rest[longer.unwrap_or(line).len()..];
            // Python's `csv` ends its lines with `\r\r\n` on Windows.
            let end = ["\r\r\n", "\r\n", "\n", "\r"].iter().find_map(|end| rest.strip_prefix(end));
            rest = end.unwrap_or(rest);
            if let Some(row) = longer.or(values) {
                return Some((offset, row));
            }
        }
        None
    })
}

/// `None` if the whole line is a comment.
fn without_comment(line: &str) -> Option<&str> {
    let mut in_quotes = false;
    for (at, mark) in line.match_indices(['#', '"']) {
        let (before, comment) = line.split_at(at);
        if mark == "\"" || in_quotes {
            in_quotes ^= mark == "\"";
        } else if MISSING.iter().any(|missing| comment.starts_with(missing)) {
            break;
        } else if before.trim_end().is_empty() {
            return None;
        } else if before.ends_with(' ') {
            return Some(before);
        }
    }
    Some(line)
}

/// If `line`, which starts `rest`, ends inside a quoted cell: all lines up to that cell's end.
fn with_quoted_line_breaks<'a>(line: &str, rest: &'a str) -> Option<&'a str> {
    let has_odd_quotes = |text: &str| text.matches('"').count() % 2 == 1;
    let opens_cell = |(at, _)| at == 0 || line[..at].ends_with([',', ';', '\t', '|']);
    if !has_odd_quotes(line) || !line.match_indices('"').any(opens_cell) {
        return None;
    }
    let mut end = 0;
    for (number, line) in rest.split(LINE_ENDS).enumerate() {
        end += line.len();
        if number > 0 && has_odd_quotes(line) {
            return Some(&rest[..end]);
        }
        end += 1;
    }
    None
}

/// The separator of the first rows that start with a number. A comma comes last, since beside
/// any other it is a decimal comma.
pub fn separator(text: &str) -> u8 {
    let starts_with_number = |row: &&str| {
        let mut cells = row.split([';', '\t', '|', ',', ' ', '"']);
        cells.find(|cell| !cell.is_empty()).is_some_and(looks_like_value)
    };
    let rows: Vec<_> =
        rows(text).map(|(_, row)| row).filter(starts_with_number).take(100).collect();
    let used = |separator: &u8| {
        let uses = |row: &&&str| row.trim().contains(char::from(*separator));
        2 * rows.iter().filter(uses).count() > rows.len()
    };
    b";|\t, ".iter().copied().find(used).unwrap_or(b',')
}

/// Splits rows into cells.
pub struct Splitter {
    separator: u8,
    parser: csv_core::Reader,
    scratch: Vec<u8>,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        // A row comes alone, so nothing in it ends it. UTF-8 never has this byte.
        let mut builder = csv_core::ReaderBuilder::new();
        let parser = builder.delimiter(separator).terminator(Terminator::Any(0xff)).build();
        Self { separator, parser, scratch: Vec::new() }
    }

    /// The cells, without their quotes or the spaces around them. A blank line has none.
    pub fn split<'a>(&mut self, row: &'a str) -> Vec<&'a str> {
        let separator = char::from(self.separator);
        let mut cells = Vec::new();
        if row.trim().is_empty() && !row.contains(separator) {
            return cells;
        }
        self.parser.reset();
        self.scratch.resize(row.len() + 1, 0);
        let (mut start, mut end) = (0, 0);
        loop {
            let (result, read, _) =
                self.parser.read_field(&row.as_bytes()[end..], &mut self.scratch);
            end += read;
            match result {
                ReadFieldResult::InputEmpty => continue,
                ReadFieldResult::Field { record_end } => {
                    let cell = &row[start..end - usize::from(!record_end)];
                    cells.push(unquote(cell.trim()));
                    start = end;
                }
                _ => break,
            }
        }
        if separator == ' ' {
            cells.retain(|cell| !cell.is_empty());
        }
        cells
    }
}

/// The parser would join `"4"5` into 45. Here such a cell keeps its quotes, and so is no number.
fn unquote(cell: &str) -> &str {
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim)
}
