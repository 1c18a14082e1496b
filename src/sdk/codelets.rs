//! Codelets as Poplar programs name them: the flags of `popc`, and files that come one by one.

use std::path::{Path, PathBuf};

use super::exception::{OrThrow, Thrown};
use super::gp::{self, Unit};
use super::settings;
use crate::cpp::{CodeletFile, Codelets, Variant};
use crate::diag::{Code, Diagnostic, Error, Result, refuse};
use crate::target::{Chip, Target};

/// The arguments of `popc`, which are also the flags of `addCodelets`.
#[derive(Default)]
pub struct Flags {
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub chips: Vec<Chip>,
    include: Vec<PathBuf>,
    define: Vec<String>,
}

impl Flags {
    pub fn parse(words: &[String]) -> Result<Self> {
        let (mut flags, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            let takes_value = ["--target", "-target", "-isystem", "-I", "-D", "-o", "-X"];
            let Some(flag) = takes_value.into_iter().find(|flag| word.starts_with(flag)) else {
                let is_ignored = ["-O", "-g", "-W", "-w", "-f", "-std="];
                if !word.starts_with('-') {
                    flags.inputs.push(word.into());
                } else if !is_ignored.iter().any(|start| word.starts_with(start)) {
                    return Err(Error::unsupported(format!("tilesim's `popc` lacks `{word}`")));
                }
                continue;
            };
            let joined = Some(&word[flag.len()..]).filter(|value| !value.is_empty());
            let Some(value) = joined.or_else(|| words.next().map(String::as_str)) else {
                refuse!("`{flag}` needs a value");
            };
            match flag {
                // A compiler passes over a folder that is not there.
                "-I" | "-isystem" => {
                    flags.include.extend(Some(value.into()).filter(|_| Path::new(value).is_dir()))
                }
                "-D" => flags.define.push(value.to_owned()),
                "-o" => flags.output = Some(value.into()),
                "-X" => {}
                _ => {
                    let names = value.trim_start_matches('=').split(',');
                    for name in names.filter(|name| *name != "cpu") {
                        flags.chips.push(settings::chip(name)?);
                    }
                }
            }
        }
        Ok(flags)
    }

    pub fn file(&self, path: &Path) -> CodeletFile {
        let file = self.include.iter().fold(CodeletFile::new(path), CodeletFile::include);
        self.define.iter().fold(file, CodeletFile::define)
    }
}

pub fn is_gp(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "gp")
}

/// A file in the form that will run.
pub struct Runnable {
    pub file: CodeletFile,
    /// All the files that it takes to get that far.
    pub sources: Vec<PathBuf>,
    pub warning: Option<Diagnostic>,
}

/// Rule: `__IPU__` is defined on every device, unless the file can run only without.
pub fn runnable(file: CodeletFile, target: Target, run: Option<Variant>) -> Result<Runnable> {
    let compile =
        |file: &CodeletFile| Codelets::compile_for(std::slice::from_ref(file), target, run);
    let codelets = compile(&file)?;
    let mut sources: Vec<_> = codelets.sources().map(Path::to_owned).collect();
    if let Some(refusal) = codelets.unsupported() {
        let portable = file.clone().ipu(false);
        if let Ok(other) = compile(&portable)
            && other.unsupported().is_none()
            && codelets.names().all(|name| other.find(name).is_ok())
        {
            let cause = refusal.to_string();
            let cause = cause.split("; ").next().unwrap_or_default();
            let message = format!("{cause}, so the file is compiled without `__IPU__`");
            let help = "its portable branch runs, which may differ from the chip's";
            let warning = Some(Diagnostic::new(Code::Codelet, message, help));
            sources.extend(other.sources().map(Path::to_owned));
            return Ok(Runnable { file: portable, sources, warning });
        }
    }
    Ok(Runnable { file, sources, warning: None })
}

/// A file to compile, with its unit if it was unpacked from one.
pub type Source = (CodeletFile, Option<Unit>);

pub fn unpacked(units: Vec<Unit>) -> Result<Vec<Source>> {
    units.into_iter().map(|unit| Ok((unit.unpack()?, Some(unit)))).collect()
}

/// The files that one call of `addCodelets` names: `paths`, or else one that holds `text`.
pub fn named_files(folder: &Path, paths: &[&str], text: &[u8], flags: &str) -> Thrown<Vec<Source>> {
    // The program may have moved since it started this process.
    std::env::set_current_dir(folder).map_err(|error| Error::io(folder, error))?;
    let words = shlex::split(flags).ok_or_else(|| Error::invalid("a quote is not closed"));
    let flags = words.and_then(|words| Flags::parse(&words)).or_throw("invalid_option")?;
    let mut files = Vec::new();
    for path in paths.iter().map(Path::new) {
        if is_gp(path) {
            files.extend(unpacked(gp::load(path).or_throw("graph_object_load_error")?)?);
        } else {
            files.push((flags.file(path).resolved()?, None));
        }
    }
    if !text.is_empty() {
        let named = flags.file(Path::new("stream.cpp"));
        let unit = Unit::of_text(&named, text)?;
        let file = named.include.iter().fold(unit.unpack()?.include(folder), CodeletFile::include);
        files.push((file.resolved()?, Some(unit)));
    }
    Ok(files)
}
