//! Builds codelet files and the runner, unless the cache has them.

use std::path::PathBuf;
use std::time::SystemTime;

use super::assembly_files::AssemblyFile;
use super::attempt::{Build, Goal, Outcome, Settings};
use super::build_dir::BuildDir;
use super::compiler::{Compiler, INSTALL};
use super::facts::Facts;
use super::fallbacks::{gets_further, search};
use super::file::{CodeletFile, shown};
use super::flags::{self, Variant};
use super::inputs::Inputs;
use super::log::Log;
use super::rewrite::{Language, SourceLine};
use super::store::Store;
use crate::cpp::runner;
use crate::diag::{Error, ErrorKind, Result};
use crate::io::sha256;
use crate::system::is_executable;
use crate::target::Chip;

const NO_CLANG: &str = "\n   = note: the chip's compiler is clang, which takes some things that g++ \
    does not; if clang++ is installed, tilesim tries it too";

#[derive(Debug)]
pub struct Built {
    pub library: PathBuf,
    pub facts: Facts,
}

/// The user's compiler, and the cache of what it has made.
pub struct Toolchain {
    compiler: Compiler,
    store: Store,
}

impl Toolchain {
    pub fn find() -> Result<Self> {
        Ok(Self { compiler: Compiler::find()?, store: Store::open()? })
    }

    /// The program that loads compiled codelets and runs them. The interpreter of assembly takes
    /// longer to compile than all the rest, so only programs that need it wait for it.
    pub fn runner(&self, with_interpreter: bool) -> Result<PathBuf> {
        let key = self.compiler.key(("runner", with_interpreter));
        if let Some((path, ())) = self.store.find(&key)
            && is_executable(&path)
        {
            return Ok(path);
        }
        let dir = BuildDir::new(&self.store)?;
        for (name, text) in runner::SOURCES {
            dir.write(name, text)?;
        }
        let interpreter = with_interpreter.then_some("-DTILESIM_ASSEMBLY");
        let run = dir.run(&self.compiler, flags::RUNNER.split_whitespace().chain(interpreter))?;
        if !run.succeeded {
            return Err(self.unfit("runner", &Log::new(run.log, Vec::new(), None)));
        }
        let path = dir.keep("runner")?;
        self.store.record(&key, &path, &()).map_err(|error| self.store.unwritable(error))?;
        Ok(path)
    }

    /// Builds a file whose paths are absolute.
    pub fn build(&self, file: &CodeletFile, chip: Chip, variant: Variant) -> Result<Built> {
        let started = SystemTime::now();
        let text = std::fs::read(&file.path).map_err(|error| Error::io(&file.path, error))?;
        let key =
            self.compiler.key((file, sha256(&text), chip.facts(), variant, flags::processor()));
        if let Some((library, (facts, inputs))) = self.store.find::<(Facts, Inputs)>(&key)
            && inputs.are_current()
        {
            return Ok(Built { library, facts });
        }
        let dir = BuildDir::new(&self.store)?;
        dir.write("include/tilesim/definitions.h", file.definitions()?)?;
        let is_c = file.path.extension().is_some_and(|extension| extension == "c");
        let language = if is_c { Language::C } else { Language::Cpp };
        let build = Build { dir: &dir, compiler: &self.compiler, language, file, chip, variant };
        let (facts, inputs) = self.compile(build)?;
        let library = dir.keep("codelet.so")?;
        if !inputs.were_edited_since(started) {
            let recorded = self.store.record(&key, &library, &(&facts, inputs));
            recorded.map_err(|error| self.store.unwritable(error))?;
        }
        Ok(Built { library, facts })
    }

    pub(super) fn assemble(&self, file: &CodeletFile, chip: Chip) -> Result<AssemblyFile> {
        AssemblyFile::build(&self.compiler, &self.store, file, chip)
    }

    /// Turns to clang for what g++ cannot compile.
    fn compile(&self, build: Build<'_>) -> Result<(Facts, Inputs)> {
        let mut log = match in_either_language(build)? {
            Outcome::Built(facts, inputs) => return Ok((*facts, inputs)),
            Outcome::Stopped(log) => log,
        };
        self.check_fitness(build)?;
        let is_gcc = log.version.is_some_and(|version| !version.is_clang);
        let clang = Compiler::clang().filter(|_| is_gcc);
        if let Some(compiler) = &clang {
            match in_either_language(Build { compiler, ..build })? {
                Outcome::Built(mut facts, inputs) => {
                    if let Some((file, line)) = log.users_line().filter(|_| self.compiler.is_named)
                    {
                        let what = format!(
                            "the compiler in CXX does not take this, so {} compiled the file",
                            compiler.program.display()
                        );
                        facts.warnings.push(SourceLine { what, file, line });
                    }
                    return Ok((*facts, inputs));
                }
                Outcome::Stopped(other) if other.stops_elsewhere(&log) => log = other,
                Outcome::Stopped(_) => {}
            }
        }
        let mut message =
            format!("{} does not compile:\n{}", shown(&build.file.path), log.excerpt());
        if let Some(hint) = log.hint() {
            message += &format!("\n   = help: {hint}");
        } else if is_gcc && clang.is_none() {
            message += NO_CLANG;
        }
        Err(Error::invalid(message).of_kind(ErrorKind::Compile))
    }

    /// A user's file is blamed only if the compiler can build an empty one.
    fn check_fitness(&self, build: Build<'_>) -> Result<()> {
        let dir = BuildDir::new(&self.store)?;
        dir.write("include/tilesim/definitions.h", "")?;
        let file = CodeletFile::new("/dev/null").ipu(build.file.ipu);
        let empty = Build { dir: &dir, file: &file, language: Language::Cpp, ..build };
        match empty.attempt(&Settings::default(), Goal::Library)? {
            Outcome::Built(..) => Ok(()),
            Outcome::Stopped(log) => Err(self.unfit("headers", &log)),
        }
    }

    fn unfit(&self, part: &str, log: &Log) -> Error {
        let program = self.compiler.program.display();
        Error::Unavailable(format!(
            "{program} cannot compile tilesim's own {part}; {INSTALL}\n{}",
            log.excerpt()
        ))
    }
}

/// A C file that is not valid without `half`, the vectors or the builtins is compiled as C++.
fn in_either_language(build: Build<'_>) -> Result<Outcome> {
    let outcome = search(build)?;
    if let Outcome::Stopped(log) = &outcome
        && build.language == Language::C
    {
        let other = search(Build { language: Language::CAsCpp, ..build })?;
        if gets_further(&other, log) {
            return Ok(other);
        }
    }
    Ok(outcome)
}
