//! One attempt to turn a file into a shared library: preprocess, rewrite, compile, link.

use std::collections::BTreeSet;

use super::build_dir::BuildDir;
use super::compiler::Compiler;
use super::facts::Facts;
use super::file::{CodeletFile, shown};
use super::flags::{Flags, Variant, Version};
use super::inputs::Inputs;
use super::log::Log;
use super::relaxation::Relaxation;
use super::rewrite::{Choices, Language, Long, Repair, Screen, Source, rewrite};
use crate::asm;
use crate::diag::{Error, Result};
use crate::target::Chip;

/// A file to build, and with what.
#[derive(Clone, Copy)]
pub struct Build<'a> {
    pub dir: &'a BuildDir<'a>,
    pub compiler: &'a Compiler,
    pub language: Language,
    pub file: &'a CodeletFile,
    pub chip: Chip,
    pub variant: Variant,
}

/// How an attempt departs from the first.
#[derive(Clone, Default)]
pub struct Settings {
    pub repairs: BTreeSet<Repair>,
    pub relaxed: BTreeSet<Relaxation>,
}

impl Settings {
    pub fn with(&self, more: &[Relaxation]) -> Self {
        let mut wider = self.clone();
        wider.relaxed.extend(more);
        // Some repairs may have been for vectors that this makes clang's.
        if more.contains(&Relaxation::NativeVectors) {
            wider.repairs.clear();
        }
        wider
    }
}

/// How far an attempt goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Library,
    /// Only the errors are wanted.
    Errors,
    /// The same, on lines that stand for repairs.
    Survey,
}

pub enum Outcome {
    /// The folder holds `codelet.so`.
    Built(Box<Facts>, Inputs),
    Stopped(Log),
}

impl Build<'_> {
    pub fn attempt(&self, settings: &Settings, goal: Goal) -> Result<Outcome> {
        let Self { dir, compiler, language, file, chip, variant } = *self;
        let flags = Flags { file, chip, variant, language, relaxed: &settings.relaxed };
        let preprocessed = dir.run(compiler, flags.preprocess())?;
        if !preprocessed.succeeded {
            return Ok(Outcome::Stopped(Log::new(preprocessed.log, Vec::new(), None)));
        }
        let text = dir.read("plain.ii", compiler)?;
        let (version, repeats_breaks) = self.version(&text)?;
        let mut source = Source::new(&text, repeats_breaks);
        let screen = Screen { refusal: asm::refused_mnemonic, macros: asm::lasting_macros };
        let rewritten = rewrite(&mut source, &self.choices(settings, version, goal), screen);
        dir.write("codelet.ii", source.render())?;

        let mut arguments = flags.compile(version, rewritten.needs_hooks);
        arguments.extend((goal != Goal::Library).then(|| "-fsyntax-only".into()));
        let compiled = dir.run(compiler, arguments)?;
        let log = Log::new(compiled.log, source.files.clone(), Some(version));
        if !compiled.succeeded || log.error_count() > 0 || goal != Goal::Library {
            return Ok(Outcome::Stopped(log));
        }
        let linked = dir.run(compiler, flags.link())?;
        if !linked.succeeded {
            return Ok(Outcome::Stopped(Log::new(linked.log, Vec::new(), Some(version))));
        }

        let library = dir.read("codelet.so", compiler)?;
        let object = dir.read("codelet.o", compiler)?;
        let Some(mut facts) = Facts::read(&library, &object, &source, rewritten) else {
            return Err(Error::Unavailable(format!(
                "the debug information that {} gave for {} cannot be read; name another compiler in CXX",
                compiler.program.display(),
                shown(&file.path)
            )));
        };
        facts.warnings.extend(log.notices());
        source.files.retain(|path| path.is_absolute());
        let inputs = Inputs::new(&source.files, &file.include, &source.system_headers);
        Ok(Outcome::Built(Box::new(facts), inputs))
    }

    /// Reads what `host.h` and `codelet.h` leave in a preprocessed file: the compiler's version, and
    /// whether it repeats the line breaks of raw strings.
    fn version(&self, text: &[u8]) -> Result<(Version, bool)> {
        let text = String::from_utf8_lossy(text);
        let read = || {
            let (_, rest) = text.split_once("tilesim_compiler_")?;
            let (name, major) = rest.split_once(';')?.0.split_once('_')?;
            Some(Version { is_clang: name == "clang", major: major.trim().parse().ok()? })
        };
        let version = read().ok_or_else(|| {
            let program = self.compiler.program.display();
            Error::Unavailable(format!(
                "{program} is neither g++ nor clang++; name one of them in CXX"
            ))
        })?;
        Ok((version, text.contains("\n\nextern int tilesim_after_raw_string;")))
    }

    fn choices(&self, settings: &Settings, version: Version, goal: Goal) -> Choices {
        let is_relaxed = |relaxation| settings.relaxed.contains(&relaxation);
        let long = if is_relaxed(Relaxation::HostLong) {
            Long::Host
        } else if is_relaxed(Relaxation::DistinctLong) {
            Long::Distinct
        } else {
            Long::Int
        };
        Choices {
            language: self.language,
            is_clang: version.is_clang,
            check: self.variant.check,
            long,
            plain_infinities: is_relaxed(Relaxation::PlainInfinities),
            native_vectors: is_relaxed(Relaxation::NativeVectors),
            repairs: settings.repairs.clone(),
            survey: goal == Goal::Survey,
        }
    }
}
