//! Rows of numbers, as `numpy.savetxt`, pandas and spreadsheets write them.

use std::io::{self, Write};

use tilesim_codelets::num::DType;

use super::convert::{Sink, fit_shape, gather};
use super::literal::{self, Literal};
use super::loaded::{Loaded, Wanted};
use super::source::{excerpt, line_of};
use crate::diag::{Error, Result, refuse};

/// What programs write in place of a value that they lack. None of it is a heading or a comment.
const MISSING: [&str; 13] = [
    "NA", "N/A", "null", "None", "-", "?", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!",
    "#NAME?", "#NULL!",
];

/// What separates the groups of a number's digits, in one country or another.
const GROUPING: [char; 6] = [',', '.', ' ', '\'', '\u{a0}', '\u{202f}'];

pub fn read(text: &str, wanted: &Wanted) -> Result<Loaded> {
    let separator = separator(text);
    gather(wanted.dtype, &|sink| {
        let (rows, columns) = scan(text, separator, sink)?;
        let found = match wanted.shape.as_deref() {
            // A table has two dimensions, so the leading ones of a tensor share its rows.
            Some(shape @ [leading @ .., last])
                if *last == columns
                    && leading.iter().try_fold(1usize, |all, &len| all.checked_mul(len))
                        == Some(rows) =>
            {
                shape.to_vec()
            }
            shape if rows == 0 && !shape.is_some_and(|shape| shape.contains(&0)) => {
                refuse!("the file holds no numbers")
            }
            _ if rows == 1 || columns <= 1 => vec![rows * columns],
            _ => vec![rows, columns],
        };
        fit_shape(&found, wanted.shape.as_deref())
    })
}

/// The separator of the first lines that start with a number. A comma comes last, since beside
/// any other it is a decimal comma.
fn separator(text: &str) -> u8 {
    let starts_with_number = |line: &&str| {
        let mut cells = line.split([';', '\t', '|', ',', ' ', '"']);
        cells.find(|cell| !cell.is_empty()).is_some_and(looks_like_value)
    };
    let lines: Vec<_> = text.split(['\n', '\r']).filter(starts_with_number).take(100).collect();
    let used = |separator: &u8| {
        let uses = |line: &&&str| {
            line.split('#').next().unwrap_or(line).trim().contains(char::from(*separator))
        };
        2 * lines.iter().filter(uses).count() > lines.len()
    };
    b";|\t, ".iter().copied().find(used).unwrap_or(b',')
}

/// Whether a cell is a value or a slip for one, and so must not be skipped as a heading.
fn looks_like_value(cell: &str) -> bool {
    let numeric = |c: char| c.is_ascii_digit();
    cell.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '#').starts_with(numeric)
        || MISSING.iter().any(|missing| missing.eq_ignore_ascii_case(cell))
        || Literal::parse(cell).is_ok()
}

/// Sends each value to `sink`, and counts the rows and columns.
fn scan(text: &str, separator: u8, sink: Sink) -> Result<(usize, usize)> {
    let at_line = |offset: usize| format!("line {}", line_of(text, offset));
    let comment = |line: &&str| {
        let line = line.trim_start();
        line.starts_with('#') && !MISSING.iter().any(|missing| line.starts_with(missing))
    };
    let mut table = Table::default();
    // Lines go to the parser one at a time, since a comment may hold a lone quote.
    let mut parser = csv_core::ReaderBuilder::new().delimiter(separator).build();
    let (mut unquoted, mut cells) = (Vec::new(), Vec::new());
    for line in text.split(['\n', '\r']).filter(|line| !line.trim().is_empty() && !comment(line)) {
        let offset = line.as_ptr().addr() - text.as_ptr().addr();
        split(&mut parser, line, &mut unquoted, &mut cells);
        let unquoted = String::from_utf8_lossy(&unquoted);
        let mut start = 0;
        let row = cells
            .iter()
            .map(|&end| unquoted.get(std::mem::replace(&mut start, end)..end).unwrap_or("").trim());
        let row: Vec<_> = row.filter(|cell| separator != b' ' || !cell.is_empty()).collect();
        table.row(&row, offset, sink).map_err(|error| error.in_file(at_line(offset).as_ref()))?;
    }
    table.marks.check().map_err(|(offset, error)| error.in_file(at_line(offset).as_ref()))?;
    Ok((table.rows, table.columns.map_or(0, |columns| columns.len())))
}

/// Puts the cells of `line` end to end in `unquoted`, and where each ends in `ends`.
fn split(parser: &mut csv_core::Reader, line: &str, unquoted: &mut Vec<u8>, ends: &mut Vec<usize>) {
    // A comment may follow the values.
    let line = line
        .split_once(" #")
        .filter(|_| {
            !MISSING.iter().any(|missing| missing.starts_with('#') && line.contains(missing))
        })
        .map_or(line, |(values, _)| values);
    parser.reset();
    unquoted.resize(line.len() + 1, 0);
    ends.clear();
    let (mut input, mut written) = (line.as_bytes(), 0);
    loop {
        let (result, read, wrote) = parser.read_field(input, &mut unquoted[written..]);
        (input, written) = (&input[read..], written + wrote);
        match result {
            csv_core::ReadFieldResult::Field { .. } => ends.push(written),
            csv_core::ReadFieldResult::InputEmpty => {}
            _ => break,
        }
    }
    unquoted.truncate(written);
}

#[derive(Default)]
struct Table {
    rows: usize,
    /// The cells of a row that hold values, once the first such row is known.
    columns: Option<std::ops::Range<usize>>,
    /// Whether the first column holds the row labels of pandas or R.
    labelled: bool,
    /// Whether the heading was `,0,1,2`, as pandas writes for columns with no names.
    numbered: bool,
    marks: DecimalMarks,
}

impl Table {
    fn row(&mut self, cells: &[&str], offset: usize, sink: Sink) -> Result<()> {
        let filled = |cell: &&str| !cell.is_empty();
        let (Some(first), Some(last)) =
            (cells.iter().position(filled), cells.iter().rposition(filled))
        else {
            if cells.len() == 1 && self.rows > 0 {
                refuse!("the value is missing; write a number, or nan");
            }
            return Ok(());
        };
        if self.columns.is_none() {
            let numbered =
                cells[first..=last].iter().zip(0..).all(|(cell, n)| cell.parse() == Ok(n));
            if first == 1 && numbered && !self.labelled
                || !cells.iter().any(|cell| looks_like_value(cell))
            {
                (self.labelled, self.numbered) = (first == 1, numbered);
                return Ok(());
            }
        }
        if self.numbered && first > 0 {
            refuse!(
                "the row above could be pandas' column numbers, or values; remove the empty first column"
            );
        }
        let first = first.max(self.labelled.into());
        let columns = self.columns.get_or_insert(first..last + 1).clone();
        if first < columns.start || last + 1 != columns.end {
            refuse!(
                "this row fills columns {} to {}, but the first fills {} to {}; give every row \
                 a value, or nan, in each column",
                first + 1,
                last + 1,
                columns.start + 1,
                columns.end
            );
        }
        for column in columns {
            let value = self.marks.parse(cells[column], offset).and_then(&mut *sink);
            value.map_err(|error| error.at(format_args!("column {}", column + 1)))?;
        }
        self.rows += 1;
        Ok(())
    }
}

/// Evidence on whether a comma within a number is its decimal mark, or groups its thousands.
#[derive(Default)]
struct DecimalMarks {
    point: bool,
    /// The first number with a comma, and where its line starts.
    comma: Option<(usize, String)>,
    /// Whether some comma cannot be grouping thousands.
    comma_is_decimal: bool,
}

impl DecimalMarks {
    fn parse(&mut self, cell: &str, offset: usize) -> Result<Literal> {
        if cell.is_empty() {
            refuse!("the value is missing; write a number, or nan");
        }
        if cell.is_ascii() && !cell.contains([',', ' ', '\'']) {
            self.point |= cell.contains('.');
            return Literal::parse(cell);
        }
        if let Some((whole, fraction)) = cell.trim_start_matches(['-', '−', '+']).split_once(',')
        {
            self.comma.get_or_insert_with(|| (offset, excerpt(cell)));
            self.comma_is_decimal |=
                fraction.len() != 3 || whole.len() > 3 || whole.starts_with('0');
        }
        let plain = cell.replace('−', "-");
        Literal::parse(&plain.replace(',', ".")).or_else(|_| {
            if Literal::parse(&plain.replace(GROUPING, "")).is_ok() {
                refuse!(
                    "{} has grouped digits; save the numbers with no thousands separator",
                    excerpt(cell)
                );
            }
            Literal::parse(cell)
        })
    }

    fn check(&self) -> Result<(), (usize, Error)> {
        match &self.comma {
            Some((offset, cell)) if self.point || !self.comma_is_decimal => {
                let message = format!(
                    "the comma in {cell} could be a decimal mark or group thousands; write every \
                     number with a decimal point and no grouping"
                );
                Err((*offset, Error::invalid(message)))
            }
            _ => Ok(()),
        }
    }
}

/// Writes the element at `index`. The last dimension runs along a row; a vector is one column.
pub fn write_element(
    out: &mut Vec<u8>,
    separator: u8,
    dtype: DType,
    shape: &[usize],
    index: usize,
    bits: u64,
) -> io::Result<()> {
    let columns = if let [_, .., last] = shape { *last } else { 1 };
    literal::write(out, dtype, bits)?;
    out.write_all(&[if (index + 1).is_multiple_of(columns) { b'\n' } else { separator }])
}
