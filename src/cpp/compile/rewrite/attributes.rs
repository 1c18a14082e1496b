//! The attributes that mean something else to a host's compiler.

use std::ops::Range;

use super::structure::outline;
use super::tokens::Source;

pub fn rewrite(source: &mut Source<'_>, use_our_vectors: bool) {
    for index in source.indices() {
        // The inner bracket of `__attribute__((` or `[[`.
        let inner = match [index, index + 1, index + 2].map(|at| source.at(at)) {
            ["__attribute__" | "__attribute", "(", "("] => index + 2,
            ["[", "[", _] => index + 1,
            _ => continue,
        };
        let Some(close) = source.closing(inner) else { continue };
        for name in source.outermost(inner + 1..close).collect::<Vec<_>>() {
            let Some(end) = source.closing(name + 1) else { continue };
            match source.at(name).trim_matches('_') {
                "target" if is_context(source.at(name + 2)) => ignore(source, name..end + 1),
                "vector_size" | "ext_vector_type" if use_our_vectors => {
                    _ = use_our_vector(source, index..close + 2, name..end + 1);
                }
                _ => {}
            }
        }
    }
}

fn is_context(target: &str) -> bool {
    matches!(target, "\"supervisor\"" | "\"worker\"" | "\"both\"")
}

fn ignore(source: &mut Source<'_>, attribute: Range<usize>) {
    source.remove(attribute.clone());
    source.replace(attribute.start, "unused");
}

/// Makes a file's own vector type one of ours, which can have `half` lanes and takes `v = {a, b}`.
/// `specifier` holds `attribute`, as in `typedef T V __attribute__((vector_size(8)))` or a `using`.
/// Any other use of the attribute is left to the compiler.
fn use_our_vector(
    source: &mut Source<'_>,
    specifier: Range<usize>,
    attribute: Range<usize>,
) -> Option<()> {
    /// More tokens than the parts of a plain alias have.
    const REACH: usize = 64;
    let is_boundary = |&at: &usize| matches!(source.at(at), "typedef" | "using" | ";" | "{" | "}");
    let start = (specifier.start.saturating_sub(REACH)..specifier.start).rfind(is_boundary)?;
    let end = source.outermost(start..start + 2 * REACH).find(|&at| source.at(at) == ";")?;
    let parts = outline(source, start + 1..end);
    let lane = match (source.at(start), &parts[..]) {
        ("typedef", [lane @ .., _]) => lane,
        ("using", [_, equals, lane @ ..]) if source.at(*equals) == "=" => lane,
        _ => return None,
    };
    let (&first, &last) = (lane.first()?, lane.last()?);
    let is_plain = |&at: &usize| source.is_name(at) || matches!(source.at(at), "::" | "<" | ">");
    if !lane.iter().all(is_plain) || last - first + 1 != lane.len() || end < specifier.end {
        return None;
    }
    let unit = if source.at(attribute.start).contains("ext_") { "LanesOf" } else { "BytesOf" };
    let size = source.spell(attribute.start + 1..attribute.end);
    source.insert_before(first, &format!("::tilesim::detail::{unit}<{size},"));
    source.insert_after(last, ">");
    ignore(source, attribute);
    Some(())
}
