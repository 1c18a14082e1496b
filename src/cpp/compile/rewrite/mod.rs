//! The few changes that let a host compiler take a preprocessed codelet file, and tell us its
//! classes. Only names are read here: the compiler decides what they mean.

use std::fmt::Write;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use tilesim_codelets::headers::REFUSAL;

use tokens::Source;

pub mod repairs;
pub mod tokens;

/// The start of the symbol that a built file keeps for each [`SourceLine`] whose code it holds.
pub const SITE_SYMBOL: &str = "tilesim_site_";

/// Something in the user's source, and where it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceLine {
    pub what: String,
    pub file: String,
    pub line: u32,
}

impl SourceLine {
    pub fn at(source: &Source<'_>, token: usize, what: impl Into<String>) -> Self {
        let token = &source.tokens[token];
        Self {
            what: what.into(),
            file: source.files[token.file].to_string_lossy().into_owned(),
            line: token.line,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Namespace,
    Class,
    Other,
}

#[derive(Default)]
pub struct Rewritten {
    /// What stops a vertex that reaches it.
    pub refusals: Vec<SourceLine>,
    /// Assembly outside any function, which is left out.
    pub left_out: Vec<SourceLine>,
    /// The `compute` functions' closing brackets.
    computes: Vec<usize>,
    /// Whether workers may wait for each other.
    pub synchronises: bool,
    /// The classes that may be vertices, each after the semicolon that ends it.
    candidates: Vec<(usize, String)>,
}

impl Rewritten {
    pub fn new(source: &mut Source<'_>) -> Self {
        let mut this = Self::default();
        // Each open brace, with the name of the class that it belongs to if that may be a vertex.
        let mut scopes: Vec<(Scope, Option<String>)> = Vec::new();
        let mut unregistered = None;
        let mut statement = 0;
        for index in 0..source.tokens.len() {
            let scope = scopes.last().map_or(Scope::Namespace, |(scope, _)| *scope);
            match source.at(index) {
                _ if source.tokens[index].replacement.is_some() => continue,
                "{" => scopes.push(opened(source, statement..index, scope)),
                "}" => unregistered = scopes.pop().and_then(|(_, name)| name).or(unregistered),
                ";" if scope == Scope::Namespace => {
                    let name =
                        unregistered.take().or_else(|| instantiated(source, statement..index));
                    this.candidates.extend(name.map(|name| (index, name)));
                }
                "vector_size" | "ext_vector_type" => _ = vector_alias(source, statement, index),
                _ => this.word(source, index, scope),
            }
            if matches!(source.at(index), "{" | "}" | ";") {
                statement = index + 1;
            }
        }
        if let Some(first) = source.tokens.first_mut() {
            for site in 0..this.refusals.len() {
                let _ =
                    write!(first.before, "static const unsigned {SITE_SYMBOL}{site} = {site}; ");
            }
        }
        this
    }

    /// Registers each class that may be a vertex. With `alone`, the compiler is told that only the
    /// running worker changes the vertex object, and never through a field.
    pub fn register(&self, source: &mut Source<'_>, alone: bool, is_clang: bool) {
        for (number, (end, name)) in self.candidates.iter().enumerate() {
            source.tokens[*end].after = format!(
                " __attribute__((used)) static ::tilesim::detail::Candidate<struct {name}, {number}, {}> \
                 tilesim_candidate_{number};",
                alone && is_clang
            );
        }
        for &close in self.computes.iter().filter(|_| alone && !is_clang) {
            source.tokens[close].after = " __restrict".to_owned();
        }
    }

    fn word(&mut self, source: &mut Source<'_>, index: usize, scope: Scope) {
        let (previous, next) = (source.at(index.wrapping_sub(1)), source.at(index + 1));
        let whole = || source.closing(index + 1).map(|close| index..close + 1);
        match source.at(index) {
            "asm" | "__asm" | "__asm__" => self.assembly(source, index, scope),
            REFUSAL => {
                let what = format!("`{}`", source.at(index + 2));
                whole().into_iter().for_each(|range| self.refuse(source, range, &what));
            }
            "printf" | "__builtin_printf" if next == "(" && !matches!(previous, "." | "->") => {
                source.replace(index..index + 1, "tilesim_printf".to_owned());
            }
            "target"
                if next == "("
                    && matches!(
                        source.at(index + 2),
                        "\"supervisor\"" | "\"worker\"" | "\"both\""
                    ) =>
            {
                if matches!(previous, "(" | "," | "::") {
                    source
                        .replace(index..(index + 4).min(source.tokens.len()), "unused".to_owned());
                }
            }
            "compute"
                if next == "("
                    && scope == Scope::Class
                    && matches!(previous, "bool" | "void" | "auto") =>
            {
                self.computes.extend(source.closing(index + 1));
            }
            "compute" if next == "(" && scope == Scope::Namespace && previous == "::" => {
                let owner = source.at(index.wrapping_sub(2));
                let is_namespace =
                    (1..index).any(|at| source.at(at) == owner && source.at(at - 1) == "namespace");
                self.computes.extend(source.closing(index + 1).filter(|_| !is_namespace));
            }
            word => {
                let atomic =
                    ["atomic", "__atomic_", "__sync_"].iter().any(|start| word.starts_with(start));
                self.synchronises |= atomic || matches!(word, "volatile" | "__volatile__");
            }
        }
    }

    fn assembly(&mut self, source: &mut Source<'_>, index: usize, scope: Scope) {
        let Some(open) = (index + 1..index + 5).find(|&at| source.at(at) == "(") else { return };
        let Some(close) = source.closing(open) else { return };
        let is_statement = matches!(source.at(index.wrapping_sub(1)), "" | ";" | "{" | "}")
            || scope == Scope::Other && matches!(source.at(index - 1), ")" | ":" | "else" | "do");
        let is_empty =
            source.at(open + 1) == "\"\"" && matches!(source.at(open + 2), ":" | "::" | ")");
        let range = index..close + 1;
        match (scope, is_statement) {
            // An empty statement only restrains the optimiser. A call does as much, and lets a
            // worker that spins on plain memory give the others their turns.
            (Scope::Other, true) if is_empty => {
                let is_barrier = range.clone().any(|at| source.at(at) == "\"memory\"");
                self.synchronises |= is_barrier;
                source.replace(
                    range,
                    if is_barrier { "::tilesim_yield()" } else { "(void)0" }.to_owned(),
                );
            }
            (Scope::Other, true) => self.refuse(source, range, "inline assembly"),
            (_, true) => {
                self.left_out.push(SourceLine::at(source, index, "assembly outside a function"));
                source.replace(range, String::new());
            }
            // A variable tied to a register, which matters only to assembly that is refused.
            (Scope::Other, false) => source.replace(range, String::new()),
            // The name of a symbol.
            (_, false) => {}
        }
    }

    fn refuse(&mut self, source: &mut Source<'_>, range: Range<usize>, what: &str) {
        let call = format!("::tilesim::detail::refuse(&::{SITE_SYMBOL}{})", self.refusals.len());
        self.refusals.push(SourceLine::at(source, range.start, what));
        source.replace(range, call);
    }
}

/// The tokens of a statement that lie outside round and square brackets and are not attributes.
fn outline(source: &Source<'_>, statement: Range<usize>) -> Vec<usize> {
    let (mut kept, mut at) = (Vec::new(), statement.start);
    while at < statement.end {
        match source.at(at) {
            "__attribute__" | "alignas" => at = source.closing(at + 1).unwrap_or(at),
            "[" => at = source.closing(at).unwrap_or(at),
            "(" => {
                kept.push(at);
                at = source.closing(at).unwrap_or(at);
            }
            _ => kept.push(at),
        }
        at += 1;
    }
    kept
}

/// What the brace after `head` opens, and the class's name if it has bases and is no template.
fn opened(source: &Source<'_>, head: Range<usize>, outer: Scope) -> (Scope, Option<String>) {
    let outline = outline(source, head);
    let words: Vec<_> = outline.iter().map(|&at| source.at(at)).collect();
    if outer == Scope::Namespace
        && (words.contains(&"namespace") || matches!(words[..], ["extern", "\"C\"" | "\"C++\""]))
    {
        return (Scope::Namespace, None);
    }
    // The class key comes after any template parameters, and a function has brackets after that.
    let mut depth = 0;
    let mut level = |word: &&str| {
        depth += i32::from(*word == "<") - i32::from(*word == ">");
        depth
    };
    let outside: Vec<_> = (0..words.len()).filter(|&at| level(&words[at]) <= 0).collect();
    let find = |wanted: &[&str]| outside.iter().copied().find(|&at| wanted.contains(&words[at]));
    let (Some(key), None) = (find(&["class", "struct", "union"]), find(&["(", "=", "enum"])) else {
        return (Scope::Other, None);
    };
    let is_concrete = !words[..key].contains(&"template") || words[..key] == ["template", "<", ">"];
    let colon =
        find(&[":"]).filter(|&colon| colon > key + 1 && is_concrete && outer == Scope::Namespace);
    let end = colon.map(|colon| colon - usize::from(words[colon - 1] == "final"));
    (
        Scope::Class,
        end.filter(|&end| end > key + 1)
            .map(|end| source.spell(outline[key + 1]..outline[end - 1] + 1)),
    )
}

/// Makes a file's own vector type one of ours, which can have `half` lanes and takes `v = {a, b}`.
/// `attribute` is the word in `typedef T V __attribute__((vector_size(8)))`, or in a `using`.
fn vector_alias(source: &mut Source<'_>, start: usize, attribute: usize) -> Option<()> {
    let end = (attribute..source.tokens.len()).find(|&at| source.at(at) == ";")?;
    let spell =
        |tokens: &[usize]| tokens.iter().map(|&at| source.at(at)).collect::<Vec<_>>().join(" ");
    let (name, lane) = match outline(source, start..end)[..] {
        [first, ref lane @ .., name] if source.at(first) == "typedef" => (name, spell(lane)),
        [first, name, _, ref lane @ ..] if source.at(first) == "using" => (name, spell(lane)),
        _ => return None,
    };
    let size = source.spell(attribute + 1..source.closing(attribute + 1)? + 1);
    let divisor = if source.at(attribute) == "vector_size" {
        format!("sizeof({lane})")
    } else {
        "1".to_owned()
    };
    let alias = format!("using {} = ::tilesim::Lanes<{lane}, {size} / {divisor}>", source.at(name));
    source.replace(start..end, alias);
    Some(())
}

/// The class that a statement such as `template class Add<half>` instantiates.
fn instantiated(source: &Source<'_>, statement: Range<usize>) -> Option<String> {
    let [first, key, name, .., last] = outline(source, statement)[..] else { return None };
    let is_instantiation = matches!(
        (source.at(first), source.at(key), source.at(last)),
        ("template", "class" | "struct", ">")
    );
    is_instantiation.then(|| source.spell(name..last + 1))
}
