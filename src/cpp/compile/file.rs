//! A C++ or assembly file, and the settings that it is compiled with.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::diag::{Error, Result, refuse};

/// A file of Poplar codelets, and how to compile it: C++, or tile assembly if it ends in `.S`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeletFile {
    pub(crate) path: PathBuf,
    pub(crate) include: Vec<PathBuf>,
    pub(crate) define: Vec<String>,
    pub(crate) ipu: bool,
    /// Whether `long` and `size_t` keep the host's 64 bits.
    pub(crate) wide: bool,
}

impl CodeletFile {
    /// The file, compiled as for the chip: with `__IPU__` defined.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), include: Vec::new(), define: Vec::new(), ipu: true, wide: false }
    }

    /// Adds a folder to search for headers.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include.push(folder.into());
        self
    }

    /// Defines a macro, given as `NAME` or `NAME=VALUE`.
    pub fn define(mut self, definition: impl Into<String>) -> Self {
        self.define.push(definition.into());
        self
    }

    /// Sets whether `__IPU__` is defined. Without it, many files take a portable branch in place
    /// of assembly.
    pub fn ipu(self, ipu: bool) -> Self {
        Self { ipu, ..self }
    }

    pub(crate) fn is_assembly(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("s"))
    }

    /// The same file by absolute paths, which a compiler cannot mistake for options.
    pub(crate) fn resolved(&self) -> Result<Self> {
        let absolute =
            |path: &Path| std::path::absolute(path).map_err(|error| Error::io(path, error));
        if !self.path.metadata().map_err(|error| Error::io(&self.path, error))?.is_file() {
            refuse!(
                "`{}` is not a file; name the C++ file that defines the vertices",
                self.path.display()
            );
        }
        if let Some(missing) = self.include.iter().find(|folder| !folder.is_dir()) {
            refuse!(at "include", "`{}` is not a folder; name the folder that holds the headers", missing.display());
        }
        let include = self.include.iter().map(|folder| absolute(folder)).collect::<Result<_>>()?;
        Ok(Self { path: absolute(&self.path)?, include, ..self.clone() })
    }

    /// The definitions as a header. It follows ours, which a macro such as `N` would break.
    pub(crate) fn definitions(&self) -> Result<String> {
        let mut text = String::new();
        for definition in &self.define {
            let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
            let is_word = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let bare = name.split('(').next().unwrap_or_default().trim();
            if !is_word(bare) || !bare.starts_with(|first: char| !first.is_ascii_digit()) {
                refuse!(at "define", "`{definition}` is not a definition; write NAME or NAME=VALUE");
            } else if definition.contains(['\n', '\r']) || definition.trim_end().ends_with('\\') {
                refuse!(at "define", "the value of `{bare}` must be one line");
            }
            let _ = writeln!(text, "#define {name} {value}");
        }
        // Once more, for NDEBUG to take effect.
        Ok(text + if self.is_assembly() { "" } else { "#include <assert.h>\n" })
    }
}

/// A path from the compiler as the user would write it: from the current folder if it is inside.
pub(crate) fn shown(path: impl AsRef<Path>) -> String {
    let path: PathBuf = path.as_ref().components().collect();
    let relative = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    relative.unwrap_or(&path).display().to_string()
}
