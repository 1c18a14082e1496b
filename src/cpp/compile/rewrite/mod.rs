//! The changes that let a host's compiler take a preprocessed codelet file, and tell us its
//! classes. Only names and brackets are read here: the compiler decides what they mean.

mod assembly;
mod attributes;
mod infinities;
mod lexer;
mod pointers;
mod repairs;
mod statement;
mod structure;
mod tokens;
mod vertices;
mod widths;

use std::collections::BTreeSet;

use assembly::Assembly;
pub use assembly::{SITE_SYMBOL, Screen};
pub use repairs::Repair;
use structure::Structure;
pub use tokens::{Source, SourceLine};
pub use widths::{Long, PREFIX as TYPE_PREFIX};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Language {
    #[default]
    Cpp,
    C,
    /// A C file that needs what only C++ can declare, such as `half`.
    CAsCpp,
}

/// How to rewrite a file.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub language: Language,
    pub is_clang: bool,
    /// The runner is to see every access.
    pub check: bool,
    pub long: Long,
    pub plain_infinities: bool,
    pub native_vectors: bool,
    pub repairs: BTreeSet<Repair>,
    /// The result is only for finding more repairs.
    pub survey: bool,
}

pub struct Rewritten {
    /// Why a vertex that reaches each is stopped, by the number in its [`SITE_SYMBOL`].
    pub refusals: Vec<SourceLine>,
    pub warnings: Vec<SourceLine>,
    /// Whether the runner must see accesses: to check them, or to let workers wait for each other.
    pub needs_hooks: bool,
    /// Whether any class may be a vertex.
    pub has_classes: bool,
    pub narrows_types: bool,
}

/// A change that copies tokens comes after those that may change them.
pub fn rewrite(source: &mut Source<'_>, choices: &Choices, screen: Screen) -> Rewritten {
    let structure = Structure::new(source);
    let is_cpp = choices.language != Language::C;
    let narrows_types = widths::rewrite(source, choices.long);
    attributes::rewrite(source, is_cpp && !choices.native_vectors);
    let mut assembly = Assembly::rewrite(source, &structure, is_cpp, screen);
    if is_cpp {
        if !choices.plain_infinities {
            infinities::mark(source);
        }
        repairs::apply(source, &choices.repairs, choices.survey);
    }

    let needs_hooks = choices.check || assembly.has_barrier || synchronises(source);
    let mut has_classes = false;
    if is_cpp && !choices.survey {
        // With hooks, another worker may change the vertex object in the middle of `compute`.
        has_classes = vertices::register(source, &structure, !needs_hooks && choices.is_clang);
        if !needs_hooks && !choices.is_clang {
            vertices::restrict_computes(source, &structure);
        }
    }
    if choices.language == Language::CAsCpp {
        give_c_linkage(source);
    }
    let mut warnings = pointers::warnings(source, &structure);
    warnings.append(&mut assembly.warnings);
    Rewritten {
        refusals: assembly.finish(source),
        warnings,
        needs_hooks,
        has_classes,
        narrows_types,
    }
}

/// Whether the file has anything with which workers could wait for each other.
fn synchronises(source: &Source<'_>) -> bool {
    let kept = source.indices().filter(|&index| source.is_kept(index));
    kept.map(|index| source.at(index)).any(|word| {
        matches!(word, "volatile" | "__volatile__" | "_Atomic")
            || ["atomic", "__atomic_", "__sync_"].iter().any(|start| word.starts_with(start))
    })
}

fn give_c_linkage(source: &mut Source<'_>) {
    // A file with a template is C++ in all but name.
    if let Some(last) = source.indices().last()
        && !source.has(source.indices(), &["template"])
    {
        source.insert_before(0, "extern \"C\" {");
        source.insert_after(last, "}");
    }
}
