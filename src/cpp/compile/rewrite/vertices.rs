//! Makes the compiler describe the vertices, and lets it vectorise their loops.

use std::collections::HashSet;

use super::structure::{Declaration, Scope, Structure, outline};
use super::tokens::Source;

/// Follows each class that may be a vertex with a `Candidate` (see `entry.h`), which leaves the
/// compiler to decide whether it is one. Says whether there are any.
pub fn register(source: &mut Source<'_>, structure: &Structure, restricted: bool) -> bool {
    let mut candidates = Vec::new();
    for class in &structure.classes {
        if class.is_concrete && !class.name.is_empty() && !class.bases.is_empty() {
            let mut rest = source.outermost(class.body..source.indices().end);
            let end = rest.find(|&index| source.at(index) == ";");
            candidates.extend(end.map(|end| (end, source.spell(class.name.clone()))));
        }
    }
    for Declaration { tokens, scope } in &structure.declarations {
        if *scope == Scope::Namespace
            && source.at(tokens.end) == ";"
            && let [first, key, name, ..] = outline(source, tokens.clone())[..]
            && source.at(first) == "template"
            && matches!(source.at(key), "class" | "struct")
            && source.previous(tokens.end) == ">"
        {
            candidates.push((tokens.end, source.spell(name..tokens.end)));
        }
    }
    candidates.sort();
    for (number, (end, name)) in candidates.iter().enumerate() {
        let candidate =
            format!("::tilesim::detail::Candidate<struct {name}, {number}, {restricted}>");
        let variable =
            format!("__attribute__((used)) static {candidate} tilesim_candidate_{number};");
        source.insert_after(*end, &variable);
    }
    !candidates.is_empty()
}

/// Tells g++ that no store through a field changes the vertex object itself. Only a `compute` that
/// is surely a vertex's is touched: any other just runs more slowly.
pub fn restrict_computes(source: &mut Source<'_>, structure: &Structure) {
    let mut vertices = HashSet::new();
    let mut is_vertex = Vec::new();
    for class in &structure.classes {
        let mut bases = class.bases.clone().map(|index| source.at(index));
        let derives = bases.any(|base| {
            matches!(base, "Vertex" | "MultiVertex" | "SupervisorVertex" | "SupervisorVertexIf")
                || vertices.contains(base)
        });
        is_vertex.push(derives);
        vertices.extend(class.bare_name(source).filter(|_| derives));
    }
    // A definition outside its class does not say whether it is static, or in a namespace.
    let mut only_methods = true;
    for Declaration { tokens, scope } in &structure.declarations {
        let is_compute =
            |&index: &usize| source.at(index) == "compute" && source.at(index + 1) == "(";
        let Some(name) = source.outermost(tokens.clone()).find(is_compute) else { continue };
        let head = tokens.start..name;
        let restricts = match *scope {
            Scope::Class(class) => {
                let is_method = matches!(source.previous(name), "bool" | "void" | "auto")
                    && !source.has(head, &["static", "friend", "typedef"]);
                only_methods &= is_method;
                is_method && is_vertex[class]
            }
            _ => {
                only_methods &= source.previous(name) == "::";
                only_methods
                    && !source.has(head.clone(), &["="])
                    && head.into_iter().any(|index| vertices.contains(source.at(index)))
            }
        };
        let Some(close) = source.closing(name + 1) else { continue };
        let is_definition = source.at(tokens.end) == "{"
            && matches!(source.at(close + 1), "{" | "const" | "noexcept" | "->");
        if restricts && is_definition {
            source.insert_after(close, "__restrict");
        }
    }
}
