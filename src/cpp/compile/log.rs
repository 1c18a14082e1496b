//! Reads what the compiler printed.

use std::path::{Path, PathBuf};

use super::flags::Version;
use super::rewrite::{SourceLine, TYPE_PREFIX};

/// The most lines of a compiler's errors that are shown.
const SHOWN_LINES: usize = 40;
/// The most characters of each. The compiler quotes source lines, and a file may be anything.
const SHOWN_WIDTH: usize = 600;

/// Phrases of the compiler, and the way out that each suggests.
const HINTS: [(&[&str], &str); 4] = [
    (
        &[
            "poplar/Engine.hpp",
            "poplar/Graph.hpp",
            "poplar/Program.hpp",
            "poplar/DeviceManager.hpp",
        ],
        "this looks like a host program; name the file that holds the vertices",
    ),
    (
        &["No such file", "file not found"],
        "name the header's folder in \"include\" (-I on the command line); the SDK's assembly and \
      library headers are not part of tilesim",
    ),
    (
        &["'__builtin_ipu_"],
        "tilesim has only the builtins that its manual lists, and only with \"ipu\": true; if the \
      file has a portable branch, choose it with \"ipu\": false (--no-ipu on the command line)",
    ),
    (
        &["'float2'", "'float4'", "'half2'", "'half4'"],
        "the vector types exist only with \"ipu\": true; a file that declares its own needs \
      \"ipu\": false (--no-ipu on the command line)",
    ),
];

/// How the compilers warn of a pointer that is cast to 32 bits.
const POINTER_CASTS: [&str; 2] = ["loses precision", "pointer-to-int-cast]"];
const POINTER_WARNING: &str = "a pointer is cast to 32 bits, which hold the address of a field or a \
    local variable here, but not that of a global or a function";

/// A file and a line.
pub type Place = (String, u32);

pub struct Log {
    text: String,
    /// The user's files.
    files: Vec<PathBuf>,
    /// Known once the file is preprocessed.
    pub version: Option<Version>,
}

/// A line of the form `file:line:column: text`, where the column may be missing.
fn placed(line: &str) -> Option<(Place, &str)> {
    line.match_indices(':').find_map(|(at, _)| {
        let (number, rest) = line[at + 1..].split_once(':')?;
        let text = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':');
        let place = (line[..at].to_owned(), number.parse().ok()?);
        Some((place, text.strip_prefix(' ')?)).filter(|_| !line.starts_with(' '))
    })
}

/// `-fpermissive` lets through much that the chip's compiler refuses, which is still an error here.
fn is_error(text: &str) -> bool {
    let is_valid = text.contains(POINTER_CASTS[0]) || text.contains("changes meaning");
    text.starts_with("error: ")
        || text.starts_with("fatal error: ")
        || text.starts_with("warning: ") && text.ends_with("[-fpermissive]") && !is_valid
}

impl Log {
    pub fn new(text: String, files: Vec<PathBuf>, version: Option<Version>) -> Self {
        Self { text: text.replace(TYPE_PREFIX, ""), files, version }
    }

    fn errors(&self) -> impl Iterator<Item = Place> {
        self.text
            .lines()
            .filter_map(placed)
            .filter(|(_, text)| is_error(text))
            .map(|(place, _)| place)
    }

    pub fn error_count(&self) -> usize {
        self.errors().count()
    }

    pub fn error_lines(&self) -> impl Iterator<Item = u32> {
        self.errors().map(|(_, line)| line)
    }

    /// Whether there are fewer errors than in an earlier log at the place of its first.
    pub fn is_past(&self, earlier: &Self) -> bool {
        self.version.is_some()
            && self.errors_at_start_of(earlier) < earlier.errors_at_start_of(earlier)
    }

    /// Whether another compiler takes the line of an earlier log's first error, and stops at a
    /// different one of the user's.
    pub fn stops_elsewhere(&self, earlier: &Self) -> bool {
        self.errors_at_start_of(earlier) == 0 && self.users_line().is_some()
    }

    fn errors_at_start_of(&self, earlier: &Self) -> usize {
        let first = earlier.errors().next();
        self.errors().filter(|place| Some(place) == first.as_ref()).count()
    }

    /// The user's line that led to the first error, which itself may be in a library's template.
    pub fn users_line(&self) -> Option<Place> {
        let messages: Vec<_> = self.text.lines().filter_map(placed).collect();
        let first = messages.iter().position(|(_, text)| is_error(text))?;
        // g++ says what led to an error before it, and clang in notes after it.
        let before = messages[..first].iter().rev().take_while(|(_, text)| text.starts_with(' '));
        let after = messages[first + 1..].iter().take_while(|(_, text)| text.starts_with("note: "));
        let mut places = [&messages[first]].into_iter().chain(before).chain(after);
        let is_users = |file: &String| self.files.iter().any(|own| own == Path::new(file));
        places.find(|((file, _), _)| is_users(file)).map(|(place, _)| place.clone())
    }

    /// The warnings that our headers raise with `TILESIM_WARN`, and those of pointer casts.
    pub fn notices(&self) -> Vec<SourceLine> {
        let mut notices = Vec::new();
        for ((file, line), text) in self.text.lines().filter_map(placed) {
            let Some(warning) = text.strip_prefix("warning: ") else { continue };
            let what = match warning.split_once("tilesim: ") {
                Some((_, ours)) => ours.split(" [-W").next().unwrap_or(ours),
                None if POINTER_CASTS.iter().any(|words| warning.contains(words)) => {
                    POINTER_WARNING
                }
                None => continue,
            };
            notices.push(SourceLine { what: what.to_owned(), file, line });
        }
        notices
    }

    /// The start of the errors, for the user to read.
    pub fn excerpt(&self) -> String {
        let lines: Vec<_> = self.text.lines().collect();
        let is_placed_error = |line: &&str| placed(line).is_some_and(|(_, text)| is_error(text));
        let first_error = lines.iter().position(is_placed_error).unwrap_or(0);
        // The lines before an error say which of the user's calls led to it.
        let is_context = |line: &&&str| !line.starts_with(' ') || line.contains(" from ");
        let start =
            first_error - lines[..first_error].iter().rev().take_while(is_context).take(10).count();
        let legible = |line: &&str| -> String {
            line.chars().filter(|c| !c.is_control() || *c == '\t').take(SHOWN_WIDTH).collect()
        };
        let mut text =
            lines[start..].iter().take(SHOWN_LINES).map(legible).collect::<Vec<_>>().join("\n");
        if lines.len() > start + SHOWN_LINES {
            text += &format!("\n({} more lines)", lines.len() - start - SHOWN_LINES);
        }
        if let Some(here) = std::env::current_dir().ok().filter(|here| here.parent().is_some()) {
            text = text.replace(&format!("{}/", here.display()), "");
        }
        text
    }

    /// The way out of the first error, if it is a common one.
    pub fn hint(&self) -> Option<&'static str> {
        let (_, error) = self.text.lines().filter_map(placed).find(|(_, text)| is_error(text))?;
        let fits = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
        HINTS.into_iter().find(|(phrases, _)| fits(phrases)).map(|(_, hint)| hint)
    }
}
