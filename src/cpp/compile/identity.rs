//! A digest of all in tilesim that shapes a build. It stands for the version, also between releases.

use std::sync::LazyLock;

use tilesim_codelets::headers;

use crate::cpp::runner;
use crate::io::sha256;

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!($name))),*] };
}

/// Every file of this folder.
const SOURCES: &[(&str, &str)] = sources!(
    "assembly_files.rs",
    "attempt.rs",
    "build.rs",
    "build_dir.rs",
    "class.rs",
    "codelets.rs",
    "compiler.rs",
    "debug_info.rs",
    "facts.rs",
    "fallbacks.rs",
    "file.rs",
    "flags.rs",
    "globals.rs",
    "identity.rs",
    "inputs.rs",
    "log.rs",
    "mod.rs",
    "names.rs",
    "relaxation.rs",
    "rewrite/assembly.rs",
    "rewrite/attributes.rs",
    "rewrite/infinities.rs",
    "rewrite/lexer.rs",
    "rewrite/mod.rs",
    "rewrite/pointers.rs",
    "rewrite/repairs.rs",
    "rewrite/statement.rs",
    "rewrite/structure.rs",
    "rewrite/tokens.rs",
    "rewrite/vertices.rs",
    "rewrite/widths.rs",
    "scratch.rs",
    "store.rs",
    "twins.rs"
);

pub static IDENTITY: LazyLock<String> = LazyLock::new(|| {
    let mut text = env!("CARGO_PKG_VERSION").to_owned();
    text.extend(headers::files().into_iter().map(|(path, text)| path.to_owned() + &text));
    text.extend(SOURCES.iter().chain(runner::SOURCES).map(|(_, text)| *text));
    sha256(text.as_bytes())
});

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn no_source_is_left_out() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/cpp/compile");
        let mut folders = vec![root.clone()];
        while let Some(folder) = folders.pop() {
            for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    folders.push(path);
                } else {
                    let is_listed = SOURCES.iter().any(|(name, _)| root.join(name) == path);
                    assert!(is_listed, "add {} to SOURCES", path.display());
                }
            }
        }
    }
}
