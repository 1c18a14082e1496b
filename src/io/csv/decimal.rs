//! Numbers with a decimal point or a decimal comma.

use crate::diag::{Error, Result, refuse};
use crate::io::literal::Literal;
use crate::io::source::excerpt;

/// What separates the groups of a number's digits, in one country or another.
const GROUPING: [char; 6] = [',', '.', ' ', '\'', '\u{a0}', '\u{202f}'];

/// Evidence on whether a comma within a number is its decimal mark, or groups its thousands.
#[derive(Default)]
pub struct DecimalMarks {
    point: bool,
    /// The first number with a comma, and where its line starts.
    comma: Option<(usize, String)>,
    /// Whether some comma cannot be grouping thousands.
    comma_is_decimal: bool,
}

impl DecimalMarks {
    pub fn parse(&mut self, cell: &str, offset: usize) -> Result<Literal> {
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

    pub fn check(&self) -> Result<(), (usize, Error)> {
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
