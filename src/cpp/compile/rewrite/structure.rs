//! The namespaces and classes of a file, as far as its brackets and keywords tell.

use std::ops::Range;

use super::tokens::Source;

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Namespace,
    /// The body of one of [`Structure::classes`].
    Class(usize),
    /// A function, an initialiser or an enum.
    Other,
}

pub struct ClassDefinition {
    /// With any qualifier and template arguments. Empty if it has none.
    pub name: Range<usize>,
    pub bases: Range<usize>,
    /// The brace that opens it.
    pub body: usize,
    /// Whether it is at namespace scope, and is no template.
    pub is_concrete: bool,
}

/// The tokens before a semicolon or an opening brace, in a namespace or a class.
pub struct Declaration {
    pub tokens: Range<usize>,
    pub scope: Scope,
}

#[derive(Default)]
pub struct Structure {
    /// Of each token.
    pub scopes: Vec<Scope>,
    pub classes: Vec<ClassDefinition>,
    pub declarations: Vec<Declaration>,
}

impl Structure {
    pub fn new(source: &Source<'_>) -> Self {
        let mut this = Self::default();
        let mut open = Vec::new();
        let mut start = 0;
        for index in source.indices() {
            let scope = open.last().copied().unwrap_or(Scope::Namespace);
            this.scopes.push(scope);
            match source.at(index) {
                "{" => open.push(this.opened(source, start..index, scope)),
                "}" => _ = open.pop(),
                ";" => {}
                _ => continue,
            }
            if scope != Scope::Other && source.at(index) != "}" {
                this.declarations.push(Declaration { tokens: start..index, scope });
            }
            start = index + 1;
        }
        this
    }

    /// What the brace after `head` opens.
    fn opened(&mut self, source: &Source<'_>, head: Range<usize>, outer: Scope) -> Scope {
        let outline = outline(source, head.clone());
        let words: Vec<_> = outline.iter().map(|&index| source.at(index)).collect();
        let is_linkage = matches!(words[..], ["extern", "\"C\"" | "\"C++\""]);
        if outer == Scope::Namespace && (words.contains(&"namespace") || is_linkage) {
            return Scope::Namespace;
        }
        let outside = outside_angles(&words);
        let find = |from: usize, wanted: &[&str]| {
            outside.iter().copied().find(|&at| at >= from && wanted.contains(&words[at]))
        };
        let Some(key) = find(0, &["class", "struct", "union"]) else { return Scope::Other };
        let colon = find(key, &[":"]).unwrap_or(words.len());
        // The key may also be part of a function's or a variable's type.
        if find(0, &["(", "=", "enum", "operator"]).is_some_and(|at| at < colon) {
            return Scope::Other;
        }
        let token = |at: usize| outline.get(at).copied().unwrap_or(head.end);
        let name_end = token(colon - usize::from(words[colon - 1] == "final"));
        let is_template = words[..key].contains(&">") && words[..key] != ["template", "<", ">"];
        self.classes.push(ClassDefinition {
            name: token(key + 1)..name_end,
            bases: token(colon + 1)..head.end,
            body: head.end,
            is_concrete: outer == Scope::Namespace && !is_template,
        });
        Scope::Class(self.classes.len() - 1)
    }
}

impl ClassDefinition {
    /// The name without a qualifier or template arguments.
    pub fn bare_name<'a>(&self, source: &Source<'a>) -> Option<&'a str> {
        let words = self.name.clone().map(|index| source.at(index));
        words.take_while(|word| *word != "<").last()
    }
}

/// The tokens of a declaration that are outside round brackets, and are no attribute or array bound.
pub fn outline(source: &Source<'_>, declaration: Range<usize>) -> Vec<usize> {
    let is_attribute = |word| matches!(word, "__attribute__" | "__attribute" | "alignas");
    let is_kept = |&index: &usize| {
        source.at(index) != "["
            && !is_attribute(source.at(index))
            && !is_attribute(source.previous(index))
    };
    source.outermost(declaration).filter(is_kept).collect()
}

/// The positions of the words that are not template parameters or arguments.
fn outside_angles(words: &[&str]) -> Vec<usize> {
    let (mut outside, mut depth) = (Vec::new(), 0usize);
    for (at, word) in words.iter().enumerate() {
        match *word {
            "<" => depth += 1,
            ">" => depth = depth.saturating_sub(1),
            _ if depth == 0 => outside.push(at),
            _ => {}
        }
    }
    outside
}
