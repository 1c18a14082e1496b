//! What is learnt of a file by building it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::class::Class;
use super::debug_info::Binary;
use super::globals::find_globals;
use super::names;
use super::rewrite::{Rewritten, SITE_SYMBOL, Source, SourceLine};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub classes: Vec<Class>,
    /// What stops a vertex that reaches it, each with whether any built code can.
    pub refusals: Vec<(SourceLine, bool)>,
    /// Functions and variables that the file declares and uses, but does not define.
    pub undefined: Vec<SourceLine>,
    pub warnings: Vec<SourceLine>,
    /// The user's files.
    pub files: Vec<String>,
    /// Whether the file names a type, such as `long`, that was made narrower than the host's.
    pub narrows_types: bool,
    /// Whether its code calls the interpreter, for an `asm` statement or a builtin.
    pub has_assembly: bool,
}

impl Facts {
    /// None if the library's debug information cannot be read.
    pub fn read(
        library: &[u8],
        object: &[u8],
        source: &Source<'_>,
        rewritten: Rewritten,
    ) -> Option<Self> {
        let binary = Binary::parse(library)?;
        let site_number = |symbol: &str| symbol.split_once(SITE_SYMBOL)?.1.parse::<usize>().ok();
        let built: HashSet<_> = binary.defined_symbols().filter_map(site_number).collect();
        let refusals = rewritten.refusals.into_iter().enumerate();
        let mut classes = binary.classes().ok()?;
        find_globals(object, &mut classes).ok()?;
        if rewritten.has_classes && !binary.has_debug_info() {
            return None;
        }
        let mut warnings = rewritten.warnings;
        warnings.extend(heap_use(&binary, source));
        warnings.extend(double_fields(&classes, source));
        Some(Self {
            classes,
            refusals: refusals.map(|(number, site)| (site, built.contains(&number))).collect(),
            undefined: undefined(&binary, source),
            warnings,
            has_assembly: binary.undefined_symbols().any(|symbol| symbol == "tilesim_asm"),
            narrows_types: rewritten.narrows_types,
            files: source.files.iter().map(|file| file.to_string_lossy().into_owned()).collect(),
        })
    }
}

fn first_mention(source: &Source<'_>, words: &[&str]) -> Option<usize> {
    source.indices().find(|&index| words.contains(&source.at(index)))
}

fn heap_use(binary: &Binary<'_>, source: &Source<'_>) -> Option<SourceLine> {
    let allocates = |symbol: &&str| {
        ["malloc", "calloc", "_Znw", "_Zna"].iter().any(|start| symbol.starts_with(start))
    };
    binary.undefined_symbols().find(allocates)?;
    let index = first_mention(source, &["new", "malloc", "calloc", "vector", "string"])?;
    Some(source.line(index, "this uses the heap, and a tile has none"))
}

/// Poplar has no tensors of `double`, so it refuses such a field. Here it works.
fn double_fields(classes: &[Class], source: &Source<'_>) -> Vec<SourceLine> {
    let mut warnings = Vec::new();
    for member in classes.iter().flat_map(|class| &class.members) {
        let Some(shape) = member.shape.as_ref().filter(|shape| shape.element.dtype == "f64") else {
            continue;
        };
        let what =
            format!("field `{}` is a `{shape}`, and Poplar has no `double` fields", member.name);
        let mentions = source.indices().filter(|&index| source.at(index) == member.name);
        let mut lines = mentions.map(|index| source.line(index, &what));
        warnings.extend(lines.find(|mention| mention.line == member.line));
    }
    warnings
}

fn undefined(binary: &Binary<'_>, source: &Source<'_>) -> Vec<SourceLine> {
    let mut lines = Vec::new();
    for symbol in binary.undefined_symbols().filter(|symbol| !symbol.contains('@')) {
        let name = names::of_symbol(symbol);
        // A method's name is likely to recur, so it is found by its class.
        let template = name.split('<').next().unwrap_or_default();
        let mut parts = template.rsplit("::").filter(|part| *part != "compute");
        let index = parts.find_map(|part| first_mention(source, &[part]));
        lines.extend(index.map(|index| source.line(index, &name)));
    }
    lines
}
