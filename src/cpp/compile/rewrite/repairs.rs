//! Mends the few expressions that the chip's compiler takes for its own `half` and vectors, and
//! that C++ refuses for our classes. They look like any other, so only those that the compiler has
//! rejected are touched: code that compiles stays as it is.

use std::collections::BTreeSet;

use super::tokens::Source;

/// In a survey, the lines from here on each stand for one repair.
const FIRST_SURVEY_LINE: u32 = 100_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// `c ? h : 0`, which is ambiguous because `half` converts both to and from other numbers.
    Arms,
    /// `?:` on a vector of conditions.
    Select,
    /// A `reinterpret_cast` to or from a vector.
    Recast,
}

const KINDS: [Kind; 3] = [Kind::Arms, Kind::Select, Kind::Recast];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Repair {
    /// The position of its `?` or `reinterpret_cast` among those of the file.
    site: usize,
    kind: Kind,
}

impl Repair {
    /// The repair that an error on this line of a survey calls for.
    pub fn of_survey_line(line: u32) -> Option<Self> {
        let number = line.checked_sub(FIRST_SURVEY_LINE)? as usize;
        Some(Self { site: number / KINDS.len(), kind: KINDS[number % KINDS.len()] })
    }

    /// A directive that puts what follows on this repair's line.
    fn survey_line(self) -> String {
        let number = self.site * KINDS.len() + self.kind as usize;
        format!("\n# {}\n", FIRST_SURVEY_LINE as usize + number)
    }
}

/// Makes the repairs. A `survey` also gives each place that may need one a line of its own, so that
/// the lines of the compiler's errors tell which do.
pub fn apply(source: &mut Source<'_>, repairs: &BTreeSet<Repair>, survey: bool) {
    let is_site = |&index: &usize| {
        matches!(source.at(index), "?" | "reinterpret_cast") && source.is_kept(index)
    };
    let sites: Vec<_> = source.indices().filter(is_site).collect();
    let colons = colons(source);
    // An inner conditional comes first, since an outer one may copy it.
    for (site, &index) in sites.iter().enumerate().rev() {
        let wanted = |kind| repairs.contains(&Repair { site, kind });
        match colons[index] {
            None if source.at(index) == "?" => {}
            None if wanted(Kind::Recast) => source.replace(index, "::tilesim::detail::recast"),
            // The last arm has the grammar of the right side of an assignment. So with these forms
            // neither its end nor the start of the condition has to be found.
            Some(colon) if wanted(Kind::Select) => {
                source.replace(index, "|| ::tilesim::detail::then((");
                source.replace(colon, ")) =");
            }
            Some(colon) if wanted(Kind::Arms) => convert_arms(source, index, colon),
            _ => {}
        }
    }
    if !survey {
        return;
    }
    for (site, &index) in sites.iter().enumerate() {
        let line = |kind| Repair { site, kind }.survey_line();
        let before = match colons[index] {
            _ if repairs.contains(&Repair { site, kind: Kind::Select }) => continue,
            // Any condition but a vector can be the left side of this `||`.
            Some(_) => format!("{}|| nullptr{}", line(Kind::Select), line(Kind::Arms)),
            None if source.at(index) == "?" => continue,
            None => line(Kind::Recast),
        };
        source.insert_before(index, &before);
        source.insert_after(index, &format!("\n# {}\n", source.line(index, "").line));
    }
}

fn convert_arms(source: &mut Source<'_>, question: usize, colon: usize) {
    /// Each level of nesting in the first arm doubles it.
    const LONGEST: usize = 1 << 16;
    let first = source.spell(question + 1..colon);
    if first.len() < LONGEST {
        source.insert_before(question + 1, "::tilesim::detail::first_arm((");
        source.replace(colon, &format!(")) : ::tilesim::detail::LastArm<decltype({first})>() ="));
    }
}

/// For each token that is the `?` of a conditional with two arms, its `:`.
fn colons(source: &Source<'_>) -> Vec<Option<usize>> {
    let mut colons = vec![None; source.indices().end];
    // The brackets and conditionals that are open.
    let mut open = Vec::new();
    for index in source.indices() {
        match source.at(index) {
            "(" | "[" | "{" | "?" => open.push(index),
            ")" | "]" | "}" => while open.pop().is_some_and(|at| source.at(at) == "?") {},
            ";" => while open.pop_if(|at| source.at(*at) == "?").is_some() {},
            ":" => {
                if let Some(question) = open.pop_if(|at| source.at(*at) == "?") {
                    colons[question] = Some(index).filter(|_| index > question + 1);
                }
            }
            _ => {}
        }
    }
    colons
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conditional_ends_with_its_statement() {
        let source = Source::new(b"# 1 \"/a.cpp\"\na ? b; c : d ? [] { ; } : e", false);
        assert_eq!([1, 7].map(|question| colons(&source)[question]), [None, Some(13)]);
    }
}
