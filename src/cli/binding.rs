//! Flags of the form `NAME=FILE`, which tie a tensor of a program to a file.

use std::path::PathBuf;
use std::str::FromStr;

use tilesim::files::{self, Wanted};
use tilesim::{Array, Program, Result, Tensor};

use super::printing::tell;

/// The flag's text, which cannot be split until the program's names are known.
#[derive(Clone)]
pub struct BindingText(String);

impl FromStr for BindingText {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.contains('=') {
            Ok(Self(text.to_owned()))
        } else {
            Err("write a tensor's name, then =, then a file")
        }
    }
}

/// A tensor, by the name that the user gave, and a file.
pub struct Binding {
    pub name: String,
    pub tensor: Tensor,
    pub path: PathBuf,
}

impl Binding {
    pub fn resolve_all(texts: &[BindingText], program: &Program, flag: &str) -> Result<Vec<Self>> {
        let resolve = |text| Self::resolve(text, program).map_err(|error| error.at(flag));
        texts.iter().map(resolve).collect()
    }

    /// Either side may hold `=` itself, so the split is the first that names a tensor.
    fn resolve(BindingText(text): &BindingText, program: &Program) -> Result<Self> {
        let mut first_error = None;
        for (at, _) in text.match_indices('=') {
            let (name, path) = (&text[..at], &text[at + 1..]);
            match program.tensor(name) {
                Ok(tensor) => return Ok(Self { name: name.into(), tensor, path: path.into() }),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.expect("the text has an ="))
    }

    /// Reads the file as the tensor's type and shape, printing any warnings.
    pub fn read(&self) -> Result<Array> {
        let loaded = files::read(&self.path, &Wanted::for_tensor(&self.name, &self.tensor))?;
        loaded.warnings.iter().for_each(tell);
        Ok(loaded.array)
    }
}
