//! Finds the lines on which the width of the host's pointers shows.

use std::collections::HashSet;

use super::structure::{Declaration, Scope, Structure, outline};
use super::tokens::{Source, SourceLine};

/// A warning for each place that measures a pointer or a type that holds one, and for each that
/// lays such a type over other memory.
pub fn warnings(source: &Source<'_>, structure: &Structure) -> Vec<SourceLine> {
    let holders = holders(source, structure);
    let is_holder = |index| holders.contains(source.at(index));
    let mut warnings = Vec::new();
    for index in source.indices() {
        if source.at(index) == "sizeof" {
            let Some(close) = source.closing(index + 1) else { continue };
            if source.previous(close) == "*" || is_holder(close - 1) {
                let what = "this size is the host's, where a pointer has 8 bytes and not 4";
                warnings.push(source.line(index, what));
            }
        } else if is_holder(index) && is_cast_target(source, index) {
            let name = source.at(index);
            let what = format!(
                "`{name}` is laid out as on the host, where a pointer has 8 bytes and not 4"
            );
            warnings.push(source.line(index, what));
        }
    }
    warnings
}

/// The names of the types that are as wide as a pointer, or have such a member.
fn holders<'a>(source: &Source<'a>, structure: &Structure) -> HashSet<&'a str> {
    let mut holders = HashSet::from(["intptr_t", "uintptr_t"]);
    for Declaration { tokens, scope } in &structure.declarations {
        let Scope::Class(class) = *scope else { continue };
        let outline = outline(source, tokens.clone()).into_iter().map(|index| source.at(index));
        let words: Vec<_> = outline.take_while(|word| !matches!(*word, "=" | "<")).collect();
        let is_data = !words.iter().any(|word| {
            matches!(*word, "(" | "operator" | "static" | "typedef" | "using" | "friend")
        });
        if is_data && words.iter().any(|word| *word == "*" || holders.contains(word)) {
            let class = &structure.classes[class];
            // As in `typedef struct { ... } Name`.
            let alias =
                || Some(source.at(source.closing(class.body)? + 1)).filter(|name| *name != ";");
            holders.extend(class.bare_name(source).or_else(alias));
        }
    }
    holders
}

/// Whether this is the `T` of `reinterpret_cast<T *>` or of `(T *)x`.
fn is_cast_target(source: &Source<'_>, name: usize) -> bool {
    let is_qualifier = |at: usize| {
        matches!(source.at(at), "const" | "volatile" | "struct" | "::") || source.at(at + 1) == "::"
    };
    let Some(open) = (0..name).rfind(|&at| !is_qualifier(at)) else { return false };
    match [open, name + 1, name + 2].map(|at| source.at(at)) {
        ["<", "*", ">"] => source.previous(open) == "reinterpret_cast",
        ["(", "*", ")"] => {
            source.previous(open) == "return" || !source.is_name(open.wrapping_sub(1))
        }
        _ => false,
    }
}
