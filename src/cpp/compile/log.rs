//! Reads what the compiler printed.

use super::file::{CodeletFile, shown};
use super::rewrite::SourceLine;
use crate::diag::{Error, ErrorKind};

/// The most lines of a compiler's errors that are shown.
const SHOWN_LINES: usize = 40;
/// The most characters of each. The compiler quotes source lines, and a file may be anything.
const SHOWN_WIDTH: usize = 600;

/// Phrases of the compiler, and the way out that each suggests.
const HINTS: [(&[&str], &str); 5] = [
    (&["designator order"], "the chip's compiler is clang, which allows this; set CXX=clang++"),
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

/// Each `file:line:column: kind: message`, as its place and its message.
pub fn messages<'a>(log: &'a str, kind: &str) -> impl Iterator<Item = ((String, u32), &'a str)> {
    let marker = format!(": {kind}: ");
    log.lines().filter_map(move |line| {
        let (place, message) = line.split_once(&marker)?;
        let (file, line) = place.rsplit_once(':')?.0.rsplit_once(':')?;
        Some(((file.to_owned(), line.parse().ok()?), message))
    })
}

/// The warnings that our headers raise with `TILESIM_WARN`, each at its first place.
pub fn notices(log: &str) -> Vec<SourceLine> {
    let mut notices: Vec<SourceLine> = Vec::new();
    for ((file, line), message) in messages(log, "warning") {
        let Some((_, text)) = message.split_once("tilesim: ") else { continue };
        let what = text.split(" [-W").next().unwrap_or(text).to_owned();
        if !notices.iter().any(|known| known.what == what) {
            notices.push(SourceLine { what, file, line });
        }
    }
    notices
}

/// The error for a file that does not compile.
pub fn refusal(file: &CodeletFile, log: &str) -> Error {
    let lines: Vec<_> = log.lines().collect();
    let first_error = lines.iter().position(|line| line.contains("error")).unwrap_or(0);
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
    let error = lines.get(first_error).unwrap_or(&"");
    if let Some((_, hint)) =
        HINTS.iter().find(|(phrases, _)| phrases.iter().any(|phrase| error.contains(phrase)))
    {
        text += &format!("\n   = help: {hint}");
    }
    Error::invalid(format!("{} does not compile:\n{text}", shown(&file.path)))
        .of_kind(ErrorKind::Compile)
}
