//! Fills sections with the labels, instructions, bundles and data of a file.

use std::collections::HashMap;
use std::sync::Arc;

use super::expander::{Expander, Scope, keyword};
use super::expression::{Expression, Label};
use super::forms::Mode;
use super::image::File;
use super::instruction::{self, Context, Operation};
use super::macros::without_pasted_blanks;
use super::statement::{
    Source, Statement, Statements, literal_length, shortened, split_commas, unescaped, unquoted,
};
use super::symbols::{Binding, Symbols};
use super::unit::{Contents, Fixup, Placed, Section, Unit, encode};
use crate::diag::{Error, ErrorKind, Result};
use crate::limits;
use crate::target::Chip;

/// Directives that say nothing which matters here. So do those that start with a prefix below.
const IGNORED: &str = ".type .size .extern .file .ident .addrsig .addrsig_sym .loc .local .hidden \
    .protected .warning .print";
const IGNORED_PREFIXES: [&str; 4] = [".allow_", ".warn_on_", ".error_on_", ".cfi_"];

type Half = (Operation, Arc<Statement>);

pub struct Assembler {
    chip: Chip,
    mode: Option<Mode>,
    /// Whether `.allow_optimizations` is on.
    optimises: bool,
    is_inline: bool,
    symbols: Symbols,
    sections: Vec<Section>,
    section_names: HashMap<String, usize>,
    current: usize,
    previous: usize,
    pushed: Vec<usize>,
    /// The brace of the open bundle, and what has followed it.
    bundle: Option<(Arc<Statement>, Vec<Half>)>,
    total_bytes: usize,
}

/// Assembles a preprocessed file. `shown` words the paths of its line markers.
pub fn assemble(
    text: &str,
    file: &str,
    chip: Chip,
    shown: &dyn Fn(&str) -> String,
) -> Result<Unit> {
    let text = without_pasted_blanks(text);
    Assembler::new(chip).run(Statements::preprocessed(&text, Source::start_of(file), shown), file)
}

impl Scope for Assembler {
    fn constant(&self, text: &str) -> Result<i64, String> {
        self.evaluate(text)?.number().ok_or_else(|| {
            format!("`{}` must be a constant that the lines so far give", shortened(text))
        })
    }

    fn is_defined(&self, symbol: &str) -> bool {
        self.symbols.is_defined(symbol)
    }
}

impl Assembler {
    fn new(chip: Chip) -> Self {
        Self {
            chip,
            mode: None,
            optimises: false,
            is_inline: false,
            symbols: Symbols::default(),
            sections: vec![Section::new(Contents::Code)],
            section_names: HashMap::from([(".text".to_owned(), 0)]),
            current: 0,
            previous: 0,
            pushed: Vec::new(),
            bundle: None,
            total_bytes: 0,
        }
    }

    pub fn inline(chip: Chip, mode: Mode) -> Self {
        Self { mode: Some(mode), optimises: true, is_inline: true, ..Self::new(chip) }
    }

    pub fn run(mut self, statements: Statements<'_>, file: &str) -> Result<Unit> {
        let mut expander = Expander::new(statements);
        while let Some(statement) = expander.next(&self)? {
            let statement = Arc::new(statement);
            self.add(&statement).map_err(|message| statement.error(message))?;
        }
        if let Some((brace, _)) = &self.bundle {
            return Err(brace.error("this bundle has no `}`"));
        }
        for section in &mut self.sections {
            section.finish(&self.symbols, self.chip)?;
        }
        let exported = self.symbols.exported().map_err(|message| {
            Error::invalid(format!("{file}: {message}")).of_kind(ErrorKind::Compile)
        })?;
        Ok(Unit { file: file.to_owned(), sections: self.sections, exported })
    }

    fn section(&mut self) -> &mut Section {
        &mut self.sections[self.current]
    }

    fn offset(&self) -> usize {
        self.sections[self.current].bytes.len()
    }

    fn here(&self) -> Label {
        Label { section: self.current, offset: self.offset() as i64 }
    }

    fn evaluate(&self, text: &str) -> Result<Expression, String> {
        self.symbols.evaluate(text, self.here())
    }

    fn add(&mut self, statement: &Arc<Statement>) -> Result<(), String> {
        let (word, rest) = statement.head();
        if let Some(name) = statement.label() {
            let here = self.here();
            self.symbols.add_label(name, here)
        } else if statement.text == "{" {
            self.open_bundle(statement)
        } else if statement.text == "}" {
            self.close_bundle()
        } else if word.is_empty() {
            Err("expected an instruction, a directive or a label".to_owned())
        } else if let Some(value) = rest.strip_prefix('=') {
            self.assign(word, value)
        } else if word.starts_with('.') {
            self.directive(&keyword(statement), statement)
        } else {
            self.instruction(&keyword(statement), statement)
        }
    }

    fn assign(&mut self, name: &str, value: &str) -> Result<(), String> {
        let value = self.evaluate(value)?;
        self.symbols.assign(name, value)
    }

    fn instruction(&mut self, mnemonic: &str, statement: &Arc<Statement>) -> Result<(), String> {
        let context =
            Context { mode: self.mode, chip: self.chip, evaluate: &|text| self.evaluate(text) };
        for operation in instruction::parse(mnemonic, statement.head().1, &context)? {
            let half = (operation, statement.clone());
            match &mut self.bundle {
                Some((_, halves)) if halves.len() == 2 => {
                    return Err("a bundle has room for two instructions".to_owned());
                }
                Some((_, halves)) => halves.push(half),
                None => self.issue(half, None)?,
            }
        }
        Ok(())
    }

    fn open_bundle(&mut self, brace: &Arc<Statement>) -> Result<(), String> {
        if let Some((open, _)) = &self.bundle {
            return Err(format!("the bundle at {} has no `}}`", open.source));
        } else if self.mode == Some(Mode::Supervisor) {
            return Err("only a worker has bundles, and this is the supervisor's code".to_owned());
        }
        self.bundle = Some((brace.clone(), Vec::new()));
        Ok(())
    }

    fn close_bundle(&mut self) -> Result<(), String> {
        let (_, halves) = self.bundle.take().ok_or("no bundle is open")?;
        let Ok([mut main, mut aux]) = <[Half; 2]>::try_from(halves) else {
            return Err("a bundle has two instructions; fill it with `nop` or `fnop`".to_owned());
        };
        let is_in = |lane, half: &Half| half.0.form().is_none_or(|form| form.lane == lane);
        if self.optimises && !(is_in(File::Main, &main) && is_in(File::Aux, &aux)) {
            std::mem::swap(&mut main, &mut aux);
        }
        if !is_in(File::Main, &main) || !is_in(File::Aux, &aux) {
            return Err(format!(
                "a bundle has a main instruction and then an auxiliary one, not `{}` and `{}`",
                main.1.shown(),
                aux.1.shown()
            ));
        } else if main.0.written().any(|a| aux.0.written().any(|b| a.clashes_with(b))) {
            return Err("both halves of the bundle write one register".to_owned());
        }
        self.issue(main, Some(aux))
    }

    /// Adds an instruction or a bundle, with what it takes to align the body of an `rpt`.
    fn issue(&mut self, first: Half, mut second: Option<Half>) -> Result<(), String> {
        let body = self.offset() + if second.is_some() { 8 } else { 4 };
        if self.optimises && first.0.is("rpt") && !body.is_multiple_of(8) {
            match &second {
                None => second = Some(idle(File::Aux, &first.1)),
                Some((aux, _)) if aux.is("fnop") => second = None,
                // Where a statement starts is the compiler's choice on the chip.
                Some(_) if self.is_inline => self.place(idle(File::Main, &first.1), false)?,
                Some(_) => {}
            }
        }
        self.place(first, second.is_some())?;
        second.map_or(Ok(()), |aux| self.place(aux, false))
    }

    fn place(&mut self, (operation, statement): Half, is_bundled: bool) -> Result<(), String> {
        let (offset, mode) = (self.offset(), self.mode);
        if !offset.is_multiple_of(4) {
            return Err(
                "an instruction must be at a multiple of 4; put `.align 4` before it".into()
            );
        }
        self.section().code.push(Placed { offset, operation, is_bundled, mode, statement });
        self.append(&[0], 4)
    }

    /// Adds some bytes a number of times.
    fn append(&mut self, bytes: &[u8], times: usize) -> Result<(), String> {
        self.total_bytes = self.total_bytes.saturating_add(bytes.len().saturating_mul(times));
        if self.bundle.is_some() {
            return Err("a bundle can hold only instructions".to_owned());
        } else if self.total_bytes > limits::ASSEMBLY_BYTES {
            let most = limits::ASSEMBLY_BYTES >> 20;
            return Err(format!("the file has more than {most} MiB of code and data"));
        }
        self.section().bytes.extend(bytes.repeat(times));
        Ok(())
    }

    fn directive(&mut self, directive: &str, statement: &Arc<Statement>) -> Result<(), String> {
        let rest = statement.head().1;
        let items = split_commas(rest);
        match (directive, &items[..]) {
            (".equ" | ".set", [name, value]) => self.assign(name, value)?,
            (".equ" | ".set", _) => return Err(format!("`{directive}` takes a name and a value")),
            (".globl" | ".global" | ".weak", names) => {
                let binding = if directive == ".weak" { Binding::Weak } else { Binding::Global };
                names.iter().try_for_each(|name| self.symbols.bind(name, binding))?;
            }
            (".error" | ".err", _) => {
                return Err(format!("`.error` says: {}", shortened(unquoted(rest))));
            }
            (".worker", _) => self.mode = Some(Mode::Worker),
            (".supervisor", _) => self.mode = Some(Mode::Supervisor),
            (".allow_optimizations", _) => self.optimises = true,
            (".text" | ".data" | ".bss" | ".rodata", _) => self.enter(directive, "")?,
            (".section" | ".pushsection", [name, flags @ ..]) => {
                self.pushed.extend((directive == ".pushsection").then_some(self.current));
                self.enter(unquoted(name), flags.first().copied().unwrap_or(""))?;
            }
            (".popsection", _) => {
                let section = self.pushed.pop().ok_or("no `.pushsection` is open")?;
                self.switch_to(section)?;
            }
            (".previous", _) => self.switch_to(self.previous)?,
            (".align" | ".balign", [bytes, fill @ ..]) => {
                self.align(self.constant(bytes)?, fill.first().copied(), statement)?;
            }
            (".p2align", [power, fill @ ..]) => {
                let bytes = 1 << self.constant(power)?.clamp(0, 62);
                self.align(bytes, fill.first().copied(), statement)?;
            }
            (".space" | ".skip" | ".zero", [count, fill @ ..]) => {
                let count =
                    usize::try_from(self.constant(count)?).or(Err("the size is negative"))?;
                self.append(&self.fill(fill.first().copied())?, count)?;
            }
            (".byte", _) => self.integers(&items, 1, statement)?,
            (".short" | ".half" | ".2byte", _) => self.integers(&items, 2, statement)?,
            (".int" | ".long" | ".4byte", _) => self.integers(&items, 4, statement)?,
            (".quad" | ".8byte", _) => self.integers(&items, 8, statement)?,
            (".float" | ".single", _) => self.floats(&items)?,
            (".ascii", _) => self.strings(&items, &[])?,
            (".asciz" | ".string", _) => self.strings(&items, &[0])?,
            _ if IGNORED.split_whitespace().any(|ignored| ignored == directive) => {}
            _ if IGNORED_PREFIXES.iter().any(|prefix| directive.starts_with(prefix)) => {}
            (
                ".section" | ".pushsection" | ".align" | ".balign" | ".p2align" | ".space"
                | ".skip" | ".zero",
                _,
            ) => {
                return Err(format!("`{directive}` needs a value"));
            }
            _ => return Err(format!("tilesim has no directive `{}`", shortened(directive))),
        }
        Ok(())
    }

    fn enter(&mut self, name: &str, flags: &str) -> Result<(), String> {
        let contents = if name.starts_with(".text") || flags.contains('x') {
            Contents::Code
        } else if name.starts_with(".data") || name.starts_with(".bss") || flags.contains('w') {
            Contents::Variables
        } else {
            Contents::Constants
        };
        let section = *self.section_names.entry(name.to_owned()).or_insert(self.sections.len());
        if section == self.sections.len() {
            self.sections.push(Section::new(contents));
        }
        self.switch_to(section)
    }

    fn switch_to(&mut self, section: usize) -> Result<(), String> {
        if self.bundle.is_some() {
            return Err("a bundle can hold only instructions".to_owned());
        }
        self.previous = std::mem::replace(&mut self.current, section);
        Ok(())
    }

    fn fill(&self, text: Option<&str>) -> Result<Vec<u8>, String> {
        encode(text.filter(|text| !text.is_empty()).map_or(Ok(0), |text| self.constant(text))?, 1)
    }

    fn align(&mut self, bytes: i64, fill: Option<&str>, at: &Arc<Statement>) -> Result<(), String> {
        let align = usize::try_from(bytes).map_or(0, |bytes| bytes.max(1));
        if !align.is_power_of_two() || align > limits::ASSEMBLY_BYTES {
            return Err(format!("the alignment, {bytes}, is not a power of two that a tile has"));
        }
        self.section().align = self.section().align.max(align);
        let padding = self.offset().next_multiple_of(align) - self.offset();
        if self.section().contents != Contents::Code {
            return self.append(&self.fill(fill)?, padding);
        }
        self.append(&[0], padding % 4)?;
        let nop = idle(File::Main, at);
        (0..padding / 4).try_for_each(|_| self.place(nop.clone(), false))
    }

    fn integers(&mut self, items: &[&str], size: usize, at: &Arc<Statement>) -> Result<(), String> {
        for item in items {
            let (offset, value) = (self.offset(), self.evaluate(item)?);
            self.append(&encode(value.number().unwrap_or(0), size)?, 1)?;
            if value.number().is_none() {
                self.section().fixups.push(Fixup { offset, size, value, statement: at.clone() });
            }
        }
        Ok(())
    }

    fn floats(&mut self, items: &[&str]) -> Result<(), String> {
        for item in items {
            let value: f32 =
                item.parse().map_err(|_| format!("`{}` is not a number", shortened(item)))?;
            self.append(&value.to_le_bytes(), 1)?;
        }
        Ok(())
    }

    fn strings(&mut self, items: &[&str], end: &[u8]) -> Result<(), String> {
        for item in items {
            if unquoted(item) == *item || literal_length(item) != Some(item.len()) {
                return Err(format!("expected a string in quotes, not `{}`", shortened(item)));
            }
            self.append(&[&unescaped(unquoted(item)), end].concat(), 1)?;
        }
        Ok(())
    }
}

/// The `nop` or `fnop` that a statement causes.
fn idle(lane: File, cause: &Statement) -> Half {
    let text = if lane == File::Main { "nop" } else { "fnop" }.to_owned();
    (Operation::idle(lane), Arc::new(Statement { text, source: cause.source.clone() }))
}
