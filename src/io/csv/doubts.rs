//! Warnings about rows that were skipped or taken as values, where that may be a slip.

use std::collections::BTreeMap;

use crate::diag::{Code, Diagnostic};
use crate::io::source::line_of;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    MistypedHeading,
    NumberedHeading,
    NumericLabels,
    EmptyRow,
}

impl Doubt {
    fn wording(self) -> [&'static str; 2] {
        match self {
            Self::MistypedHeading => [
                "was skipped as a heading, but may be mistyped values",
                "correct the values, or start the line with # if it is a heading",
            ],
            Self::NumberedHeading => [
                "was read as values, but may be a heading that numbers the columns, as pandas writes",
                "if it is a heading, save the table with header=False, or start the line with #",
            ],
            Self::NumericLabels => [
                "lost its first cell as a row label, as did the rows below, since the heading starts with an empty cell",
                "if the first column holds values, fill the empty cell above it",
            ],
            Self::EmptyRow => [
                "is empty and was skipped, but may be a row of missing values",
                "write nan for each missing value, as pandas does with na_rep=\"nan\", or remove the row",
            ],
        }
    }
}

/// For each doubt, the offset of its first row and the number of its rows.
#[derive(Default)]
pub struct Doubts(BTreeMap<Doubt, (usize, u64)>);

impl Doubts {
    pub fn add(&mut self, doubt: Doubt, offset: usize, rows: u64) {
        self.0.entry(doubt).or_insert((offset, 0)).1 += rows;
    }

    pub fn warnings(&self, text: &str) -> Vec<Diagnostic> {
        let warning = |(doubt, &(offset, count)): (&Doubt, _)| {
            let [message, help] = doubt.wording();
            let message = format!("line {} {message}", line_of(text, offset));
            Diagnostic { count, ..Diagnostic::new(Code::Suspicious, message, help) }
        };
        self.0.iter().map(warning).collect()
    }
}
