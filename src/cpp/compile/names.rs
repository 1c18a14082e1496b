//! C++ names, spelt one way whichever compiler or person wrote them.

use std::collections::HashMap;

/// The qualified name of each enumerator, by its enum's qualified name and its value.
pub type Enumerators = HashMap<(String, i64), String>;

fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphanumeric() || first == '_')
}

fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while let Some(first) = text.chars().next() {
        let word = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let length = if text.starts_with("::") { 2 } else { word.max(first.len_utf8()) };
        pieces.extend(Some(&text[..length]).filter(|_| !first.is_whitespace()));
        text = &text[length..];
    }
    pieces
}

/// The one spelling of an integer type such as `short unsigned int`.
fn integer_type(words: &[&str]) -> String {
    let count = |wanted| words.iter().filter(|word| **word == wanted).count();
    let size = match (count("char"), count("short"), count("long")) {
        (1, ..) if count("signed") > 0 => "signed char",
        (1, ..) => "char",
        (_, 1, _) => "short",
        (.., 1) => "long",
        (.., 2) => "long long",
        _ => "int",
    };
    format!("{}{size}", if count("unsigned") > 0 { "unsigned " } else { "" })
}

fn alias(word: &str) -> &str {
    match word {
        "int8_t" => "signed char",
        "uint8_t" => "unsigned char",
        "int16_t" => "short",
        "uint16_t" => "unsigned short",
        "int32_t" => "int",
        "uint32_t" => "unsigned int",
        "size_t" => "unsigned int",
        "int64_t" => "long long",
        "uint64_t" => "unsigned long long",
        "__fp16" => "half",
        // These may stand in for the chip's `long`.
        "wchar_t" => "long",
        "char32_t" => "unsigned long",
        _ if word.starts_with(|first: char| first.is_ascii_digit()) => {
            word.trim_end_matches(['u', 'U', 'l', 'L'])
        }
        _ => word,
    }
}

/// A name as a Poplar graph has it: `ns::Add<half,unsigned int,4>`.
pub fn normalised(name: &str, enumerators: &Enumerators) -> String {
    const INTEGER_WORDS: [&str; 6] = ["signed", "unsigned", "char", "short", "int", "long"];
    let name = name.replace("(anonymous namespace)::", "");
    let pieces = pieces(&name);
    let (mut rest, mut text) = (pieces.strip_prefix(&["::"]).unwrap_or(&pieces), String::new());
    while let [first, ..] = *rest {
        let integer = rest.iter().take_while(|word| INTEGER_WORDS.contains(word)).count();
        let (length, piece) = match rest {
            ["tilesim" | "std", "::", name, ..]
                if matches!(*name, "half" | "quarter") || alias(name) != *name =>
            {
                (2, String::new())
            }
            _ if integer > 0 => (integer, integer_type(&rest[..integer])),
            ["(", ..] => cast(rest, enumerators).unwrap_or((1, first.to_owned())),
            _ => (1, alias(first).to_owned()),
        };
        if is_word(&piece) && text.ends_with(|last: char| last.is_alphanumeric() || last == '_') {
            text.push(' ');
        }
        text += &piece;
        rest = &rest[length..];
    }
    text
}

/// Reads `(ns::Op)2`, which is how g++ prints an enumerator: its length in pieces, and its name.
fn cast(pieces: &[&str], enumerators: &Enumerators) -> Option<(usize, String)> {
    let close = pieces.iter().position(|piece| *piece == ")")?;
    let end = close + 2 + usize::from(pieces.get(close + 1) == Some(&"-"));
    let value: i64 = alias(&pieces.get(close + 1..end)?.concat()).parse().ok()?;
    let name = enumerators.get(&(pieces[1..close].concat(), value));
    Some((end, name.cloned().unwrap_or(value.to_string())))
}

/// A normalised name with no qualifier in its template arguments, which people often leave out.
pub fn loosened(name: &str) -> String {
    let (class, arguments) = name.split_at(name.find('<').unwrap_or(name.len()));
    let pieces = pieces(arguments);
    let qualifies = |at: usize| pieces[at] == "::" || pieces.get(at + 1) == Some(&"::");
    (0..pieces.len())
        .filter(|&at| !qualifies(at))
        .fold(class.to_owned(), |text, at| text + pieces[at])
}

/// A normalised name with `other` in place of each `long`.
pub fn with_long_as(name: &str, other: &str) -> String {
    let parts: Vec<_> = name.split("long long").collect();
    let replaced = parts.iter().map(|part| {
        let words = part.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_');
        let replace = |word: &str| match word.strip_prefix("long") {
            Some(rest) if !is_word(rest) => format!("{other}{rest}"),
            _ => word.to_owned(),
        };
        words.map(replace).collect::<String>()
    });
    replaced.collect::<Vec<_>>().join("long long")
}

/// The qualified name in a linker symbol, without the parameters of a function.
pub fn of_symbol(symbol: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    // A name from C, such as `f`, must not be read as the mangling of a type.
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    let name = parsed.and_then(|parsed| parsed.demangle_with_options(&options).ok());
    normalised(name.as_deref().unwrap_or(symbol), &Enumerators::new())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_agree() {
        let enumerators =
            Enumerators::from([(("ns::Op".to_owned(), -1), "ns::Op::Sub".to_owned())]);
        for spelling in [
            "ns::Add<tilesim::half, short unsigned int, 4, (ns::Op)-1>",
            "::ns::Add<half,std::uint16_t,4U,ns::Op::Sub >",
        ] {
            assert_eq!(
                normalised(spelling, &enumerators),
                "ns::Add<half,unsigned short,4,ns::Op::Sub>"
            );
        }
        assert_eq!(normalised("Sum<unsigned>", &enumerators), "Sum<unsigned int>");
        assert_eq!(with_long_as("F<long2,long long,long>", "int"), "F<long2,long long,int>");
        assert_eq!(loosened("ns::Add<ns::Op::Sub,4>"), "ns::Add<Sub,4>");
        assert_eq!(
            ["_ZN2ns3Add7computeEj", "_Z5twiceIN7tilesim4halfEEvT_", "f"].map(of_symbol),
            ["ns::Add::compute", "twice<half>", "f"]
        );
    }
}
