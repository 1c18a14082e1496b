//! One assembled file, whose sections have no addresses yet.

use std::sync::Arc;

use super::expression::Expression;
use super::forms::Mode;
use super::instruction::{Argument, Operation, unknown_value};
use super::operand::Values;
use super::statement::Statement;
use super::symbols::{Binding, Symbols};
use crate::diag::Result;
use crate::target::Chip;

#[derive(Debug)]
pub struct Unit {
    pub(super) file: String,
    pub(super) sections: Vec<Section>,
    pub(super) exported: Vec<(Arc<str>, Binding, Expression)>,
}

/// In the order in which sections are linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contents {
    Code,
    Constants,
    Variables,
}

#[derive(Debug)]
pub struct Section {
    pub contents: Contents,
    pub align: usize,
    pub bytes: Vec<u8>,
    /// By ascending offset.
    pub code: Vec<Placed>,
    /// The data whose values were not known when it was read.
    pub fixups: Vec<Fixup>,
}

/// An instruction in a section.
#[derive(Debug)]
pub struct Placed {
    pub offset: usize,
    pub operation: Operation,
    pub is_bundled: bool,
    pub mode: Option<Mode>,
    pub statement: Arc<Statement>,
}

#[derive(Debug)]
pub struct Fixup {
    pub offset: usize,
    pub size: usize,
    pub value: Expression,
    pub statement: Arc<Statement>,
}

/// The bytes of an item of data, which may be signed or not.
pub fn encode(value: i64, size: usize) -> Result<Vec<u8>, String> {
    let bits = 8 * size as u32;
    if size < 8 && !(-(1 << (bits - 1))..1 << bits).contains(&value) {
        return Err(format!("{value} does not fit in {bits} bits"));
    }
    Ok(value.to_le_bytes()[..size].to_vec())
}

impl Placed {
    fn finish(&mut self, symbols: &Symbols, chip: Chip) -> Result<(), String> {
        let Operation::Known(form, arguments) = &mut self.operation else { return Ok(()) };
        let mut refusal = None;
        for (place, argument) in arguments.iter_mut().enumerate() {
            let Argument::Value(value, values) = argument else { continue };
            *value = symbols.finish(value)?;
            let may_wait = matches!(values, Values::Within(_) | Values::LowOrTop | Values::Target)
                && (form.mnemonic, place) != ("rpt", 1);
            if let Some(number) = value.number() {
                let word = values.check(number)?;
                refusal = refusal.or(unknown_value(form, values, word, self.mode, chip));
            } else if !may_wait {
                return Err(format!(
                    "operand {} must be a constant that this file gives",
                    place + 1
                ));
            }
        }
        if let Some(reason) = refusal {
            self.operation = Operation::Refused(reason);
        }
        Ok(())
    }
}

impl Section {
    pub fn new(contents: Contents) -> Self {
        // The body of an `rpt` is aligned by its offset, so the section must be aligned as well.
        Self { contents, align: 8, bytes: Vec::new(), code: Vec::new(), fixups: Vec::new() }
    }

    /// The position in `code` of the instruction at an offset.
    pub fn position(&self, offset: i64) -> Option<usize> {
        self.code.binary_search_by_key(&offset, |placed| placed.offset as i64).ok()
    }

    /// Puts in the values of forward references, and checks what waited for them.
    pub fn finish(&mut self, symbols: &Symbols, chip: Chip) -> Result<()> {
        for placed in &mut self.code {
            placed.finish(symbols, chip).map_err(|message| placed.statement.error(message))?;
        }
        for fixup in &mut self.fixups {
            fixup.value =
                symbols.finish(&fixup.value).map_err(|text| fixup.statement.error(text))?;
        }
        let mut repeats = self.code.iter().filter(|placed| placed.operation.is("rpt"));
        repeats.try_for_each(|rpt| self.check_body(rpt))
    }

    fn check_body(&self, rpt: &Placed) -> Result<()> {
        let start = rpt.offset + if rpt.is_bundled { 8 } else { 4 };
        if !start.is_multiple_of(8) {
            let help =
                "put `.align 8` before a bundled `rpt`, and a `nop` after that for a lone one";
            return Err(rpt
                .statement
                .error(format!("the body must start at a multiple of 8; {help}")));
        }
        let bundles = rpt.operation.values().last().and_then(Expression::number).unwrap_or(0) + 1;
        for offset in (start as i64..).step_by(8).take(bundles as usize) {
            let Some(position) = self.position(offset) else {
                let message = format!("the body is to have {bundles} bundles, and fewer follow");
                return Err(rpt.statement.error(message));
            };
            let placed = &self.code[position];
            let problem = match placed.operation.form() {
                _ if !placed.is_bundled => "can hold only bundles",
                Some(form) if form.is_branch() => "cannot branch",
                _ => continue,
            };
            let message = format!("the body of the `rpt` at {} {problem}", rpt.statement.source);
            return Err(placed.statement.error(message));
        }
        Ok(())
    }
}
