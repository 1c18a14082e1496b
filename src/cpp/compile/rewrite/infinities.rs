//! Marks the infinite constants that may become a `half`.
//!
//! The chip's cast turns an infinity into a NaN, but its compiler folds the cast of a constant.
//! Asking the host's compiler what is constant would make the result depend on optimisation, so a
//! constant gets a type of its own, wherever it is a whole value that is about to be converted.

use std::ops::Range;

use super::tokens::Source;

pub fn mark(source: &mut Source<'_>) {
    let is_half = |word: &str| word.starts_with("half") || word == "__fp16";
    if !source.indices().any(|index| is_half(source.at(index))) {
        return;
    }
    let mut deduces = false;
    for index in source.indices() {
        match source.at(index) {
            "auto" => deduces = true,
            ";" => deduces = false,
            _ => {}
        }
        if let Some(constant) = constant(source, index)
            && !deduces
            && source.is_kept(index)
            && is_whole_value(source, &constant)
        {
            source.insert_before(constant.start, "::tilesim::detail::infinite(");
            source.insert_after(constant.end - 1, ")");
        }
    }
}

/// The call whose function is named at `name`, if it gives an infinity.
fn constant(source: &Source<'_>, name: usize) -> Option<Range<usize>> {
    if source.closing(name + 1)? != name + 2 {
        return None;
    }
    match source.at(name) {
        "__builtin_inff" | "__builtin_inf" | "__builtin_huge_valf" | "__builtin_huge_val" => {
            // The C library's macros put it in brackets.
            let is_bracketed = source.previous(name) == "(" && source.at(name + 3) == ")";
            let is_argument = source.is_name(name.wrapping_sub(2))
                && source.at(name - 2) != "return"
                || source.at(name.wrapping_sub(2)) == ">";
            Some(if is_bracketed && !is_argument { name - 1..name + 4 } else { name..name + 3 })
        }
        "infinity" if source.previous(name) == "::" => {
            Some(qualified_start(source, name)?..name + 3)
        }
        _ => None,
    }
}

/// The first token of a name such as `std::numeric_limits<T>::infinity`.
fn qualified_start(source: &Source<'_>, mut start: usize) -> Option<usize> {
    while source.previous(start) == "::" {
        let mut before = start.checked_sub(2)?;
        if source.at(before) == ">" {
            let is_plain = |at: usize| source.is_name(at) || source.at(at) == "::";
            let open = (0..before).rfind(|&at| !is_plain(at))?;
            before = open.checked_sub(1).filter(|_| source.at(open) == "<")?;
        }
        if !source.is_name(before) || source.at(before) == "return" {
            return Some(start - 1);
        }
        start = before;
    }
    Some(start)
}

/// Whether nothing but a sign or a cast is applied to a value before it is assigned, returned or
/// listed, or is a lone argument. Among several arguments its type may have to match another's.
fn is_whole_value(source: &Source<'_>, value: &Range<usize>) -> bool {
    let start = value.start - usize::from(matches!(source.previous(value.start), "-" | "+"));
    let next = source.at(value.end);
    match source.previous(start) {
        "=" | "return" | "{" => matches!(next, ";" | "," | "}" | ")"),
        "(" => next == ")",
        ")" => true,
        "," => {
            let mut rest = source.outermost(value.end..source.indices().end);
            let end = rest.find(|&at| matches!(source.at(at), ")" | "}" | ";"));
            end.is_some_and(|end| source.at(end) == "}")
        }
        _ => false,
    }
}
