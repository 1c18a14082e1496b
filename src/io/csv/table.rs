//! Tells a table's values from the headings, labels and empty rows around them.

use std::ops::Range;

use super::decimal::DecimalMarks;
use super::doubts::{Doubt, Doubts};
use super::rows::looks_like_value;
use crate::diag::{Result, refuse};
use crate::io::convert::Sink;
use crate::io::literal::Literal;

#[derive(Default)]
pub struct Table {
    /// Whether the user has said how many values there are, which a lost row would contradict.
    is_size_known: bool,
    pub rows: usize,
    /// The cells of a row that hold values, once the first such row is known.
    columns: Option<Range<usize>>,
    /// The last row that was skipped above the values.
    heading: Heading,
    /// The first row of values, if they count the columns.
    counting_row: Option<CountingRow>,
    /// The empty rows since the last that had something in it.
    gap: Option<Gap>,
    pub marks: DecimalMarks,
    pub doubts: Doubts,
}

#[derive(Default)]
struct Heading {
    filled_cells: usize,
    /// Whether the first column holds the row labels of pandas or R.
    is_labelled: bool,
    /// Whether it was `,0,1,2`, as pandas writes for columns with no names.
    is_numbered: bool,
}

struct CountingRow {
    offset: usize,
    /// Whether it is `0,1,…`. Any other is doubted only above a row with no whole number.
    is_like_pandas: bool,
}

struct Gap {
    offset: usize,
    rows: u64,
    /// The most cells in one of the rows.
    cells: usize,
}

impl Table {
    pub fn new(is_size_known: bool) -> Self {
        Self { is_size_known, ..Self::default() }
    }

    pub fn width(&self) -> usize {
        self.columns.as_ref().map_or(0, Range::len)
    }

    /// Takes the row at `offset`, and sends its values to `sink`.
    pub fn row(&mut self, cells: &[&str], offset: usize, sink: Sink) -> Result<()> {
        let is_filled = |cell: &&str| !cell.is_empty();
        let (Some(first), Some(last)) =
            (cells.iter().position(is_filled), cells.iter().rposition(is_filled))
        else {
            return self.empty_row(cells.len(), offset);
        };
        let filled = &cells[first..=last];
        if self.columns.is_none() {
            let is_numbered =
                first == 1 && !self.heading.is_labelled && counts_from(filled) == Some(0);
            if is_numbered || !filled.iter().any(|cell| looks_like_value(cell)) {
                if !is_numbered && filled.iter().all(|cell| is_mistyped_number(cell, filled.len()))
                {
                    self.doubts.add(Doubt::MistypedHeading, offset, 1);
                }
                self.heading =
                    Heading { filled_cells: filled.len(), is_labelled: first == 1, is_numbered };
                self.gap = None;
                return Ok(());
            }
            self.judge_first_row(cells[0], filled, offset);
        } else if let Some(above) = self.counting_row.take()
            && (above.is_like_pandas || filled.iter().all(|cell| cell.parse::<i128>().is_err()))
        {
            self.doubts.add(Doubt::NumberedHeading, above.offset, 1);
        }
        self.values(cells, first..last + 1, offset, sink)?;
        self.end_gap(self.rows > 1);
        Ok(())
    }

    /// Ends the table.
    pub fn finish(&mut self) {
        self.end_gap(false);
    }

    fn empty_row(&mut self, cells: usize, offset: usize) -> Result<()> {
        if cells == 1 && self.rows > 0 {
            refuse!("the value is missing; write a number, or nan");
        }
        let gap = self.gap.get_or_insert(Gap { offset, rows: 0, cells });
        gap.rows += 1;
        gap.cells = gap.cells.max(cells);
        Ok(())
    }

    /// pandas writes a row of NaNs as empty cells, and a spreadsheet writes the empty cell of a
    /// single column as a blank line. Spreadsheets also put empty rows around a table.
    fn end_gap(&mut self, is_between_values: bool) {
        let Some(gap) = self.gap.take() else { return };
        let is_doubtful = match gap.cells {
            0 => is_between_values && self.width() == 1 && !self.is_size_known,
            _ => is_between_values || !self.is_size_known,
        };
        if is_doubtful {
            self.doubts.add(Doubt::EmptyRow, gap.offset, gap.rows);
        }
    }

    fn judge_first_row(&mut self, label: &str, filled: &[&str], offset: usize) {
        if self.heading.is_labelled {
            // pandas and R label rows with names or whole numbers, and pandas starts at 0.
            let is_usual = match label.parse::<i128>() {
                Ok(number) => number == 0 || !self.heading.is_numbered,
                Err(_) => Literal::parse(&label.replace(',', ".")).is_err(),
            };
            if !is_usual {
                self.doubts.add(Doubt::NumericLabels, offset, 1);
            }
        } else if self.heading.filled_cells != filled.len() {
            let start = counts_from(filled);
            if start == Some(0) || start.is_some() && filled.len() > 2 {
                let is_like_pandas = start == Some(0) && filled.len() > 1;
                self.counting_row = Some(CountingRow { offset, is_like_pandas });
            }
        }
    }

    fn values(
        &mut self,
        cells: &[&str],
        filled: Range<usize>,
        offset: usize,
        sink: Sink,
    ) -> Result<()> {
        if self.heading.is_numbered && filled.start > 0 {
            refuse!(
                "the row above could be pandas' column numbers, or values; remove the empty first column"
            );
        }
        let first = filled.start.max(self.heading.is_labelled.into());
        let columns = self.columns.get_or_insert(first..filled.end).clone();
        if first < columns.start || filled.end != columns.end {
            refuse!(
                "this row fills columns {} to {}, but the first fills {} to {}; give every row \
                 a value, or nan, in each column",
                first + 1,
                filled.end,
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

/// The first cell's number, if each later one is greater by one.
fn counts_from(cells: &[&str]) -> Option<i64> {
    let start = i64::from(cells.first()?.parse::<i32>().ok()?);
    cells.iter().zip(start..).all(|(cell, number)| cell.parse() == Ok(number)).then_some(start)
}

/// Whether a cell of a row of `width` is a number but for letters that look like digits, or but for
/// one stray character. Names such as `x1` are usual where there are several.
fn is_mistyped_number(cell: &str, width: usize) -> bool {
    const LONGEST: usize = 40;
    let is_number = |text: &str| Literal::parse(&text.replace(',', ".")).is_ok();
    let without =
        |(at, stray): (usize, char)| [&cell[..at], &cell[at + stray.len_utf8()..]].concat();
    let may_have_stray = cell.len() <= LONGEST && (width == 1 || cell.contains(['.', ',']));
    is_number(&cell.replace(['O', 'o'], "0").replace(['l', 'I'], "1"))
        || may_have_stray && cell.char_indices().any(|stray| is_number(&without(stray)))
}
