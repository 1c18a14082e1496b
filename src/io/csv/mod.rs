//! Rows of numbers, as `numpy.savetxt`, pandas and spreadsheets write them.

mod decimal;
mod doubts;
mod rows;
mod table;

use std::io::{self, Write};

use tilesim_codelets::num::DType;

use super::convert::{Sink, fit_shape, gather};
use super::literal;
use super::loaded::{Loaded, Wanted};
use super::source::line_of;
use crate::diag::{Diagnostic, Error, Result, refuse};
use rows::Splitter;
use table::Table;

pub fn read(text: &str, wanted: &Wanted) -> Result<Loaded> {
    let separator = rows::separator(text);
    let mut doubts = Vec::new();
    let mut loaded = gather(wanted.dtype, &mut |sink| {
        let mut table = Table::new(wanted.shape.is_some() && !wanted.is_shape_borrowed);
        scan(text, separator, &mut table, sink)?;
        doubts = table.doubts.warnings(text);
        shape(table.rows, table.width(), wanted.shape.as_deref())
            .map_err(|error| explained(error, &doubts))
    })?;
    loaded.warnings.splice(..0, doubts);
    Ok(loaded)
}

/// Sends each value to `sink`.
fn scan(text: &str, separator: u8, table: &mut Table, sink: Sink) -> Result<()> {
    let at_line =
        |offset, error: Error| error.in_file(format!("line {}", line_of(text, offset)).as_ref());
    let mut splitter = Splitter::new(separator);
    for (offset, row) in rows::rows(text) {
        table.row(&splitter.split(row), offset, sink).map_err(|error| at_line(offset, error))?;
    }
    table.finish();
    table.marks.check().map_err(|(offset, error)| at_line(offset, error))
}

fn shape(rows: usize, columns: usize, wanted: Option<&[usize]>) -> Result<Vec<usize>> {
    let found = match wanted {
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
    fit_shape(&found, wanted)
}

/// A doubtful row is the likely cause of a wrong shape.
fn explained(error: Error, doubts: &[Diagnostic]) -> Error {
    match doubts.first() {
        Some(doubt) => Error::invalid(format!("{error} ({}; {})", doubt.message, doubt.help)),
        None => error,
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
