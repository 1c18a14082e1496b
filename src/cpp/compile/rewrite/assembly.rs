//! Takes out what only a chip can run: assembly, and the builtins that stand for it.

use std::ops::Range;

use tilesim_codelets::headers::{REFUSAL, UNLISTED};

use super::structure::{Scope, Structure};
use super::tokens::{Source, SourceLine};

/// The start of the symbol that a built file keeps for each refusal whose code it holds.
pub const SITE_SYMBOL: &str = "tilesim_site_";

#[derive(Default)]
pub struct Assembly {
    /// What stops a vertex that reaches it.
    refusals: Vec<SourceLine>,
    pub warnings: Vec<SourceLine>,
    /// Whether there is an `asm("" ::: "memory")`, at which workers may wait for each other.
    pub has_barrier: bool,
}

impl Assembly {
    pub fn rewrite(source: &mut Source<'_>, structure: &Structure) -> Self {
        let mut this = Self::default();
        for index in source.indices() {
            match source.at(index) {
                _ if !source.is_kept(index) => {}
                "asm" | "__asm" | "__asm__" => this.asm(source, index, structure.scopes[index]),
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
            let what = format!("`{name}` {}", source.spell(close.min(index + 3)..close));
            self.refuse(source, index..close + 1, what.trim_end());
        } else {
            let what = format!("`{name}` is not in the list of the chip's compiler");
            self.warnings.push(source.line(index, what));
            source.remove(index..close + 1);
        }
    }

    fn asm(&mut self, source: &mut Source<'_>, index: usize, scope: Scope) {
        // Qualifiers such as `volatile` may come first.
        let Some(open) = (index + 1..index + 5).find(|&at| !source.is_name(at)) else { return };
        let Some(close) = source.closing(open) else { return };
        let range = index..close + 1;
        let is_empty =
            source.at(open + 1) == "\"\"" && matches!(source.at(open + 2), ":" | "::" | ")");
        if !starts_statement(source, index) {
            // A variable tied to a register matters only to assembly. Else this names a symbol.
            if source.at(open + 1).starts_with("\"$") {
                source.remove(range);
            }
        } else if scope != Scope::Other {
            self.warnings.push(source.line(index, "assembly outside a function"));
            source.remove(range);
        } else if is_empty {
            // It only restrains the optimiser. A call does as much, and lets a worker that spins
            // on plain memory give the others their turns.
            let is_barrier = source.has(range.clone(), &["\"memory\""]);
            self.has_barrier |= is_barrier;
            source.remove(range);
            source.replace(index, if is_barrier { "tilesim_yield()" } else { "(void)0" });
        } else {
            self.refuse(source, range, "inline assembly");
        }
    }

    fn refuse(&mut self, source: &mut Source<'_>, range: Range<usize>, what: &str) {
        let call = format!("tilesim_refuse(&{SITE_SYMBOL}{})", self.refusals.len());
        self.refusals.push(source.line(range.start, what));
        source.remove(range.clone());
        source.replace(range.start, &call);
    }

    /// Defines the symbols that the refusals name, and gives the refusals by number.
    pub fn define_sites(self, source: &mut Source<'_>) -> Vec<SourceLine> {
        if !self.refusals.is_empty() {
            let define = |site| format!("static const unsigned {SITE_SYMBOL}{site} = {site};");
            source.insert_before(0, &(0..self.refusals.len()).map(define).collect::<String>());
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
