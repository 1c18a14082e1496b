//! One `asm` statement: its template, its operands, and the call of `operands.h` that it becomes.

use std::ops::Range;

use super::lexer::string_value;
use super::tokens::Source;

/// A variable that `register T x asm("$m2")` ties to a register.
pub struct Pin<'a> {
    pub variable: &'a str,
    pub register: &'a str,
    /// The token at which the variable's block ends.
    pub end: usize,
}

struct Operand<'a> {
    /// From its name or constraint to the bracket that closes its expression.
    tokens: Range<usize>,
    /// The bracket that opens its expression.
    open: usize,
    name: Option<&'a str>,
    constraint: String,
    is_output: bool,
}

pub struct Statement<'a> {
    /// From `asm` to the bracket that closes it.
    pub tokens: Range<usize>,
    literals: Range<usize>,
    pub template: String,
    operands: Vec<Operand<'a>>,
    pub clobbers_memory: bool,
}

const MALFORMED: &str = "an `asm` statement of this form";

impl<'a> Statement<'a> {
    /// `open` is the bracket after `asm` and its qualifiers. An error says what cannot run.
    pub fn parse(source: &Source<'a>, tokens: Range<usize>, open: usize) -> Result<Self, String> {
        if source.has(tokens.start..open, &["goto"]) {
            return Err("`asm goto`".to_owned());
        }
        let (template, literals) = strings(source, open + 1).ok_or(MALFORMED)?;
        let (mut operands, mut clobbers_memory) = (Vec::new(), false);
        let (mut at, mut colons) = (literals.end, 0);
        while at < tokens.end - 1 {
            match (source.at(at), colons) {
                (colon @ (":" | "::"), _) => (at, colons) = (at + 1, colons + colon.len()),
                (",", 1..=3) => at += 1,
                (_, 1 | 2) => {
                    let operand = Operand::parse(source, at, colons == 1).ok_or(MALFORMED)?;
                    at = operand.tokens.end;
                    operands.push(operand);
                }
                (_, 3) => {
                    let (clobber, literals) = strings(source, at).ok_or(MALFORMED)?;
                    clobbers_memory |= clobber == "memory";
                    at = literals.end;
                }
                _ => return Err(MALFORMED.to_owned()),
            }
        }
        Ok(Self { tokens, literals, template, operands, clobbers_memory })
    }

    pub fn has_operands(&self) -> bool {
        !self.operands.is_empty()
    }

    /// Whether it only restrains the optimiser. A matching constraint would copy a value.
    pub fn does_nothing(&self) -> bool {
        self.template.trim().is_empty()
            && self.operands.iter().all(|operand| self.matched_by(operand).is_none())
    }

    /// The output whose register an input shares, by a constraint such as `0` or `[name]`.
    fn matched_by(&self, input: &Operand<'_>) -> Option<usize> {
        let names = |(position, output): &(usize, &Operand<'_>)| {
            input.constraint == position.to_string()
                || output.name.is_some_and(|name| input.constraint == format!("[{name}]"))
        };
        let outputs = self.operands.iter().take_while(|operand| operand.is_output);
        let mut outputs = outputs.take(i8::MAX as usize).enumerate();
        outputs.find(names).map(|(position, _)| position).filter(|_| !input.is_output)
    }

    /// Makes it a call, with the template and the operands' expressions left where they are.
    pub fn rewrite(
        &self,
        source: &mut Source<'_>,
        function: &str,
        pins: &[Pin<'_>],
    ) -> Result<(), String> {
        let wrappers = self.operands.iter().map(|operand| self.wrapper(source, operand, pins));
        let wrappers = wrappers.collect::<Result<Vec<_>, _>>()?;
        source.remove(self.tokens.start..self.literals.start - 1);
        source.replace(self.tokens.start, function);
        let mut done = self.literals.end;
        for (operand, wrapper) in self.operands.iter().zip(wrappers) {
            source.remove(done..operand.open);
            source.replace(operand.tokens.start, &wrapper);
            source.insert_after(operand.tokens.end - 1, ")");
            done = operand.tokens.end;
        }
        source.remove(done..self.tokens.end - 1);
        Ok(())
    }

    /// The start of the call that wraps an operand's expression.
    fn wrapper(
        &self,
        source: &Source<'_>,
        operand: &Operand<'_>,
        pins: &[Pin<'_>],
    ) -> Result<String, String> {
        let constraint = &operand.constraint;
        let tied = self.matched_by(operand);
        let function = match constraint.contains('r') {
            true if operand.is_output => "asm_output",
            _ if tied.is_some() => "asm_input",
            true => "asm_input",
            false if constraint.contains(['i', 'n']) && !operand.is_output => "asm_constant",
            false => return Err(format!("the constraint \"{}\"", constraint.escape_debug())),
        };
        let name = operand.name.map_or("nullptr".to_owned(), |name| format!("\"{name}\""));
        let is_input = !operand.is_output || constraint.contains('+');
        let tied = tied.map_or(-1, |position| position as i8);
        let pin = match operand.pin(source, pins) {
            Some(register) => {
                let (file, index) = writable_register(register)
                    .ok_or_else(|| format!("an operand that is tied to `{register}`"))?;
                format!(", {index}, '{file}'")
            }
            None => String::new(),
        };
        Ok(format!(", ::tilesim::detail::{function}({{{name}, {is_input}, {tied}{pin}}},"))
    }
}

impl<'a> Operand<'a> {
    fn parse(source: &Source<'a>, start: usize, is_output: bool) -> Option<Self> {
        let is_named =
            source.at(start) == "[" && source.is_name(start + 1) && source.at(start + 2) == "]";
        let (constraint, literals) = strings(source, if is_named { start + 3 } else { start })?;
        let open = literals.end;
        let close = source.closing(open).filter(|_| source.at(open) == "(")?;
        let name = is_named.then(|| source.at(start + 1));
        Some(Self { tokens: start..close + 1, open, name, constraint, is_output })
    }

    /// Only a lone variable keeps its register.
    fn pin<'p>(&self, source: &Source<'_>, pins: &[Pin<'p>]) -> Option<&'p str> {
        let expression = self.open + 1..self.tokens.end - 1;
        let mut words =
            expression.map(|at| source.at(at)).filter(|word| !matches!(*word, "(" | ")"));
        let (Some(variable), None) = (words.next(), words.next()) else { return None };
        pins.iter().rfind(|pin| pin.variable == variable).map(|pin| pin.register)
    }
}

/// The text of the string literals that start here, and their tokens.
fn strings(source: &Source<'_>, start: usize) -> Option<(String, Range<usize>)> {
    let parts: Vec<_> = (start..).map_while(|at| string_value(source.at(at))).collect();
    (!parts.is_empty()).then(|| (parts.concat(), start..start + parts.len()))
}

/// The file and index of a register such as `$m2`, or of the first of a pair such as `$a0:1`.
fn writable_register(name: &str) -> Option<(char, u8)> {
    if let Some(position) = ["$bp", "$fp", "$lr", "$sp"].iter().position(|alias| *alias == name) {
        return Some(('m', 8 + position as u8));
    }
    let (file, index) = name.split(':').next()?.split_at_checked(2)?;
    match (file, index.parse().ok()?) {
        ("$m", index @ 0..12) => Some(('m', index)),
        ("$a", index @ 0..8) => Some(('a', index)),
        _ => None,
    }
}
