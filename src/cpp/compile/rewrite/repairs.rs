//! Mends `c ? h : 0`, which a class such as `half` makes ambiguous.

use std::collections::BTreeSet;
use std::ops::Range;

use super::SourceLine;
use super::tokens::Source;

/// Gives both arms of each `?:` on these lines their common type. `half` converts to and from the
/// other numbers, so C++ cannot choose between them as the chip's compiler does.
pub fn settle_conditionals(source: &mut Source<'_>, lines: &BTreeSet<(String, u32)>) {
    /// Each level of nesting copies the levels inside it.
    const LONGEST: usize = 1 << 16;
    for index in (0..source.tokens.len()).rev() {
        if source.at(index) != "?" {
            continue;
        }
        let SourceLine { file, line, .. } = SourceLine::at(source, index, "");
        let colon = arm_end(source, index + 1);
        let arms = [index + 1..colon, colon + 1..arm_end(source, colon + 1)];
        if !lines.contains(&(file, line))
            || source.at(colon) != ":"
            || arms.iter().any(Range::is_empty)
        {
            continue;
        }
        let [a, b] = arms.clone().map(|arm| source.spell(arm));
        for arm in arms.into_iter().filter(|_| a.len() + b.len() < LONGEST) {
            let cast = format!("::tilesim::detail::Arm<decltype({a}), decltype({b})>(");
            source.tokens[arm.start].before.insert_str(0, &cast);
            source.tokens[arm.end - 1].after.push(')');
        }
    }
}

fn arm_end(source: &Source<'_>, mut at: usize) -> usize {
    let mut nested = 0;
    while at < source.tokens.len() {
        match source.at(at) {
            "(" | "[" | "{" => at = source.closing(at).unwrap_or(at),
            "?" => nested += 1,
            ":" if nested > 0 => nested -= 1,
            ":" | ")" | "]" | "}" | ";" | "," => break,
            _ => {}
        }
        at += 1;
    }
    at
}
