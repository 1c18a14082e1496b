//! Keeps a command's outputs from replacing its inputs, or each other.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use tilesim::files::{self, FileId};
use tilesim::{Error, Program, Result};

/// What a command does with a file.
#[derive(Clone)]
pub enum Use {
    /// It reads or writes this, as in "the program", and nothing else may be written there.
    Sole(&'static str),
    /// `--input` reads a tensor from it, and an output tensor may update it in place.
    Input,
    /// The program's tensor of this name starts from it, and that tensor alone may update it.
    Start(String),
}

/// The files that a command uses, each with the path that named it.
#[derive(Default)]
pub struct Claims(HashMap<FileId, Vec<(String, Use)>>);

impl Claims {
    pub fn add(&mut self, path: &Path, used: Use) {
        self.0.entry(FileId::of(path)).or_default().push((path.display().to_string(), used));
    }

    /// Adds the files that a program names, and the headers that its C++ files include.
    pub fn add_sources(&mut self, program: &Program) {
        for (tensor, path) in program.tensor_files() {
            self.add(path, Use::Start(tensor.to_owned()));
        }
        for path in program.codelets().into_iter().flat_map(|codelets| codelets.sources()) {
            self.add(path, Use::Sole("a source file of the program's codelets"));
        }
    }

    /// Adds an output that is not a tensor, or refuses it. It comes after every input.
    pub fn add_output(&mut self, flag: &str, path: &Path) -> Result<()> {
        self.check(flag, path, &[])?;
        files::check_writable(path)?;
        self.add(path, Use::Sole("another output"));
        Ok(())
    }

    /// The same for a file of these tensors.
    pub fn add_tensor_output(&mut self, flag: &str, path: &Path, tensors: &[&str]) -> Result<()> {
        self.check(flag, path, tensors)?;
        files::check_tensor_path(path)?;
        if self.0.contains_key(&FileId::of(path)) && files::is_archive(path) && path.is_file() {
            check_keeps_arrays(path, tensors).map_err(|error| error.at(flag))?;
        }
        self.add(path, Use::Sole("another output"));
        Ok(())
    }

    fn check(&self, flag: &str, path: &Path, tensors: &[&str]) -> Result<()> {
        for (other, used) in self.0.get(&FileId::of(path)).into_iter().flatten() {
            let what = match used {
                Use::Input if !tensors.is_empty() => continue,
                Use::Start(tensor) if tensors.contains(&tensor.as_str()) => continue,
                Use::Sole(what) => (*what).to_owned(),
                Use::Input => "an input".to_owned(),
                Use::Start(tensor) => format!("the file of tensor `{tensor}`"),
            };
            let path = path.display();
            let message =
                format!("{path} would replace {other}, which is {what}; name a file of its own");
            return Err(Error::invalid(message).at(flag));
        }
        Ok(())
    }
}

/// An archive is written anew, so an update in place must write all that it holds.
fn check_keeps_arrays(path: &Path, tensors: &[&str]) -> Result<()> {
    let held = files::array_names(path)?;
    // A tensor reads the only array of an archive whatever its name.
    match held.iter().find(|name| held.len() > 1 && !tensors.contains(&name.as_str())) {
        Some(lost) => Err(Error::invalid(format!(
            "{} is an input, and would lose its array `{lost}`; write that too, or name another file",
            path.display()
        ))),
        None => Ok(()),
    }
}

/// Whether writing a page there can replace only a web page, by its name or its first bytes.
pub fn is_absent_or_page(path: &Path) -> bool {
    const START: &[u8] = b"<!DOCTYPE html>";
    let Some(file) = path.canonicalize().ok().filter(|file| file.is_file()) else { return true };
    let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
    let mut start = Vec::new();
    let read =
        File::open(&file).and_then(|file| file.take(START.len() as u64).read_to_end(&mut start));
    extension == "html" || extension == "htm" || (read.is_ok() && START.starts_with(&start))
}
