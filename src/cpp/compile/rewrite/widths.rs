//! Gives `long`, `size_t` and their kin the chip's 32 bits in the user's code. The system's headers
//! keep the host's, so the two must agree wherever one declares what the other matches.

use std::ops::Range;

use super::tokens::Source;

/// `widths.h` declares each of [`TYPES`] again with this before its name.
pub const PREFIX: &str = "tilesim_chip_";
const TYPES: [&str; 9] = [
    "size_t",
    "ssize_t",
    "ptrdiff_t",
    "int64_t",
    "uint64_t",
    "int_fast16_t",
    "uint_fast16_t",
    "int_fast32_t",
    "uint_fast32_t",
];

/// What stands for the chip's `long`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Long {
    /// Right in every expression, but not for code that overloads on the two.
    #[default]
    Int,
    /// `wchar_t` and `char32_t`, the only other integers of 32 bits. Arithmetic makes them `int`s.
    Distinct,
    /// The host's own: nothing is changed.
    Host,
}

/// Says whether the file names any such type.
pub fn rewrite(source: &mut Source<'_>, long: Long) -> bool {
    if long == Long::Host {
        return false;
    }
    let matches_library_templates = source.indices().any(|index| takes_size(source.at(index)));
    // Up to here `size_t` is the host's.
    let mut host_until = 0;
    let mut index = 0;
    while index < source.indices().end {
        let word = source.at(index);
        let specifiers = (index..).take_while(|&at| is_specifier(source.at(at))).count();
        match word {
            _ if specifiers > 0 => keyword(source, index..index + specifiers, long),
            "operator" => host_until = host_until.max(operator_end(source, index)),
            "template" if matches_library_templates && index >= host_until => {
                host_until = parameters_end(source, index + 1);
            }
            "size_t" if index < host_until => {}
            _ if TYPES.contains(&word) => source.replace(index, &format!("{PREFIX}{word}")),
            // Unlike a call, a cast needs no end of the operand to be found.
            _ if gives_size(word) && !gives_size(source.previous(index)) => {
                source.insert_before(index, "(unsigned)");
            }
            _ if word.starts_with("__builtin_") => _ = builtin(source, index),
            _ => _ = literal(source, index, long),
        }
        index += specifiers.max(1);
    }
    source.has(source.indices(), &["long"]) || source.has(source.indices(), &TYPES)
}

/// Whether this is a library template whose `size_t` parameter a user's template may deduce.
fn takes_size(name: &str) -> bool {
    matches!(name, "array" | "bitset" | "tuple_element" | "variant_alternative")
        || name.ends_with("index_sequence")
}

fn gives_size(word: &str) -> bool {
    matches!(word, "sizeof" | "alignof" | "_Alignof" | "__alignof__" | "__builtin_offsetof")
}

/// Whether a word can stand between the two halves of `long long` or `long double`.
fn is_specifier(word: &str) -> bool {
    matches!(word, "long" | "int" | "signed" | "unsigned" | "double" | "const" | "volatile")
        || matches!(word, "static" | "extern" | "typedef" | "constexpr" | "inline" | "register")
}

fn keyword(source: &mut Source<'_>, specifiers: Range<usize>, long: Long) {
    let longs: Vec<_> = specifiers.clone().filter(|&at| source.at(at) == "long").collect();
    let [index] = longs[..] else { return };
    if source.has(specifiers.clone(), &["double"]) {
        return;
    }
    let is_unsigned = source.has(specifiers.clone(), &["unsigned"]);
    for at in specifiers {
        if matches!(source.at(at), "int" | "signed" | "unsigned") {
            source.remove(at..at + 1);
        }
    }
    source.replace(index, type_name(long, is_unsigned));
}

fn type_name(long: Long, is_unsigned: bool) -> &'static str {
    match (long, is_unsigned) {
        (Long::Distinct, false) => "wchar_t",
        (Long::Distinct, true) => "char32_t",
        (_, false) => "int",
        (_, true) => "unsigned",
    }
}

/// A builtin for `long`, such as `__builtin_clzl`, becomes the one for `int`.
fn builtin(source: &mut Source<'_>, index: usize) -> Option<()> {
    let name = source.at(index).strip_prefix("__builtin_")?;
    let narrow = match name.strip_suffix("l_overflow") {
        Some(op @ ("sadd" | "uadd" | "ssub" | "usub" | "smul" | "umul")) => {
            format!("{op}_overflow")
        }
        _ => match name.strip_suffix('l')? {
            op @ ("clz" | "ctz" | "clrsb" | "ffs" | "parity" | "popcount") => op.to_owned(),
            _ => return None,
        },
    };
    source.replace(index, &format!("__builtin_{narrow}"));
    Some(())
}

/// Without its `L` a literal takes the first type that holds it, and so the chip's width.
fn literal(source: &mut Source<'_>, index: usize, long: Long) -> Option<()> {
    let text = source.at(index).to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let suffix = &text[digits.len()..];
    if !matches!(suffix, "l" | "ul" | "lu") {
        return None;
    }
    let bare = digits.replace('\'', "");
    let value = match bare.as_bytes() {
        [b'0', b'x', ..] => u64::from_str_radix(&bare[2..], 16),
        [b'0', b'b', ..] => u64::from_str_radix(&bare[2..], 2),
        [b'0', ..] => u64::from_str_radix(&bare, 8),
        _ => bare.parse(),
    };
    let is_small = value.ok()? <= i32::MAX as u64;
    let is_unsigned = suffix != "l";
    let plain = format!("{digits}{}", if is_unsigned { "u" } else { "" });
    if long == Long::Distinct && is_small {
        source.replace(index, &format!("(({}){plain})", type_name(long, is_unsigned)));
    } else {
        source.replace(index, &plain);
    }
    Some(())
}

/// The end of the parameters of an operator for which the language prescribes `size_t`, or 0.
fn operator_end(source: &Source<'_>, keyword: usize) -> usize {
    if !matches!(source.at(keyword + 1), "new" | "delete" | "\"\"") {
        return 0;
    }
    let open = (keyword + 2..keyword + 5).find(|&at| source.at(at) == "(");
    open.and_then(|open| source.closing(open)).unwrap_or(0)
}

/// The `>` that ends the template parameters which start at `open`, or 0.
fn parameters_end(source: &Source<'_>, open: usize) -> usize {
    let mut depth = 0;
    for index in source.outermost(open..source.indices().end) {
        match source.at(index) {
            "<" => depth += 1,
            ">" => depth -= 1,
            ";" | "{" => depth = 0,
            _ => {}
        }
        if depth <= 0 {
            return index;
        }
    }
    source.indices().end
}
