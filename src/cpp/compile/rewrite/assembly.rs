//! Hands `asm` statements to the runner's interpreter, and refuses what cannot run here.

use std::collections::HashSet;
use std::ops::Range;

use tilesim_codelets::headers::{REFUSAL, UNLISTED};

use super::statement::{Pin, Statement};
use super::structure::{Scope, Structure};
use super::tokens::{Source, SourceLine};

/// The start of the symbol that a built file keeps for each refusal whose code it holds.
pub const SITE_SYMBOL: &str = "tilesim_site_";

/// What the assembler can tell from a template alone.
#[derive(Clone, Copy)]
pub struct Screen {
    /// Why it is sure to be refused, if it is.
    pub refusal: fn(&str) -> Option<String>,
    /// The macros that it defines, if it does nothing else.
    pub macros: fn(&str) -> Vec<String>,
}

pub struct Assembly<'a> {
    is_cpp: bool,
    screen: Screen,
    /// Those that are in scope.
    pins: Vec<Pin<'a>>,
    /// Those that statements so far have defined for others.
    macros: HashSet<String>,
    /// Why a vertex that reaches each is stopped.
    refusals: Vec<SourceLine>,
    pub warnings: Vec<SourceLine>,
    /// Whether there is an `asm("" ::: "memory")`, at which workers may wait for each other.
    pub has_barrier: bool,
    /// Whether anything may write to FP_CTL.
    changes_mode: bool,
}

impl<'a> Assembly<'a> {
    pub fn rewrite(
        source: &mut Source<'a>,
        structure: &Structure,
        is_cpp: bool,
        screen: Screen,
    ) -> Self {
        let mut this = Self {
            is_cpp,
            screen,
            pins: Vec::new(),
            macros: HashSet::new(),
            refusals: Vec::new(),
            warnings: Vec::new(),
            has_barrier: false,
            changes_mode: false,
        };
        // Where each open block ends.
        let mut blocks = Vec::new();
        for index in source.indices() {
            match source.at(index) {
                "{" => blocks.extend(source.closing(index)),
                "}" => {
                    blocks.pop_if(|end| *end <= index);
                    while this.pins.pop_if(|pin| pin.end <= index).is_some() {}
                }
                _ if !source.is_kept(index) => {}
                "asm" | "__asm" | "__asm__" => {
                    let block_end = blocks.last().copied().unwrap_or(usize::MAX);
                    this.asm(source, index, structure.scopes[index], block_end);
                }
                "uput" | "uputf" => this.changes_mode = true,
                REFUSAL | UNLISTED => this.builtin(source, index),
                _ => {}
            }
        }
        this
    }

    /// Replaces the mark that a builtin's macro has left.
    fn builtin(&mut self, source: &mut Source<'_>, index: usize) {
        let Some(close) = source.closing(index + 1) else { return };
        let name = source.at(index + 2);
        if source.at(index) == REFUSAL {
            self.refuse(source, index..close + 1, format!("`{name}` cannot run here"));
        } else {
            let what = format!("`{name}` is not in the list of the chip's compiler");
            self.warnings.push(source.line(index, what));
            source.remove(index..close + 1);
        }
    }

    fn asm(&mut self, source: &mut Source<'a>, index: usize, scope: Scope, block_end: usize) {
        // Qualifiers such as `volatile` may come first.
        let Some(open) = (index + 1..index + 5).find(|&at| !source.is_name(at)) else { return };
        let Some(close) = source.closing(open) else { return };
        let range = index..close + 1;
        if !starts_statement(source, index) {
            // This ties a variable to a register, or else names a symbol.
            if source.at(open + 1).starts_with("\"$") {
                let register = source.at(open + 1).trim_matches('"');
                self.pins.push(Pin { variable: source.previous(index), register, end: block_end });
                source.remove(range);
            }
        } else if scope != Scope::Other {
            self.warnings.push(source.line(index, "assembly outside a function"));
            source.remove(range);
        } else if let Err(why) = self.statement(source, range.clone(), open) {
            self.refuse(source, range, why);
        }
    }

    fn statement(
        &mut self,
        source: &mut Source<'_>,
        range: Range<usize>,
        open: usize,
    ) -> Result<(), String> {
        let cannot_run = |what: String| format!("{what} cannot run here");
        let statement = Statement::parse(source, range.clone(), open).map_err(cannot_run)?;
        if statement.does_nothing() {
            // A call restrains the optimiser as much, and lets a worker that spins on plain memory
            // give the others their turns.
            let is_barrier = statement.clobbers_memory;
            self.has_barrier |= is_barrier;
            source.remove(range.clone());
            source.replace(range.start, if is_barrier { "tilesim_yield()" } else { "(void)0" });
            return Ok(());
        }
        if !self.is_cpp {
            return Err(cannot_run("inline assembly in a C file".to_owned()));
        }
        let template = &statement.template;
        self.changes_mode |= template.to_ascii_lowercase().contains("put");
        let defined = (self.screen.macros)(template);
        if !defined.is_empty() && !statement.has_operands() {
            self.macros.extend(defined);
            return statement.rewrite(source, "::tilesim_asm_macros", &[]);
        }
        // Which of its definitions such a macro has is known only in a run.
        let mut words = template.split(|c: char| !c.is_alphanumeric() && c != '_');
        if !words.any(|word| self.macros.contains(word))
            && let Some(why) = (self.screen.refusal)(template)
        {
            return Err(why);
        }
        statement.rewrite(source, "::tilesim::detail::run_asm", &self.pins).map_err(cannot_run)
    }

    fn refuse(&mut self, source: &mut Source<'_>, range: Range<usize>, why: String) {
        let call = format!("tilesim_refuse(&{SITE_SYMBOL}{})", self.refusals.len());
        self.refusals.push(source.line(range.start, why));
        source.remove(range.clone());
        source.replace(range.start, &call);
    }

    /// Defines what the refusals name and what `half.h` asks, and gives the refusals by number.
    pub fn finish(self, source: &mut Source<'_>) -> Vec<SourceLine> {
        let define = |site| format!("static const unsigned {SITE_SYMBOL}{site} = {site};");
        let mut definitions: String = (0..self.refusals.len()).map(define).collect();
        if self.is_cpp {
            let changes = self.changes_mode;
            definitions += &format!("bool tilesim::detail::changes_mode() {{ return {changes}; }}");
        }
        if !source.indices().is_empty() {
            source.insert_before(0, &definitions);
        }
        self.refusals
    }
}

fn starts_statement(source: &Source<'_>, index: usize) -> bool {
    match source.previous(index) {
        ")" => source.opening(index - 1).is_some_and(|open| {
            matches!(source.previous(open), "if" | "constexpr" | "for" | "while" | "switch")
        }),
        previous => {
            matches!(previous, "" | ";" | "{" | "}" | ":" | "else" | "do" | "__extension__")
        }
    }
}
