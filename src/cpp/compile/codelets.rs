//! Compiled C++ files, and the vertices in them.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::assembly_files::{self, AssemblyFile};
use super::build::{Built, Toolchain};
use super::class::{Class, Implementation};
use super::file::{CodeletFile, shown};
use super::flags::Variant;
use super::names::{loosened, normalised, with_long_as};
use super::rewrite::SourceLine;
use crate::diag::{Code, Diagnostic, Error, Place, Result, refuse};
use crate::target::{Chip, Target};

const DIFFERENCES: &str =
    "see \"Differences from the chip\" in the manual's page on the chip's C++";

/// Vertices that were compiled from Poplar C++, and from tile assembly.
///
/// A codelet is native code. It runs in a child process, so that its faults are reported, but it
/// has all the rights of the user.
#[derive(Clone)]
pub struct Codelets(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    toolchain: Arc<Toolchain>,
    chip: Chip,
    /// Those in C++.
    files: Vec<CodeletFile>,
    assembly_files: Vec<AssemblyFile>,
    variant: Variant,
    built: Arc<[Built]>,
    /// Each vertex's file, and its position among that file's classes.
    by_name: HashMap<String, (usize, usize)>,
    /// The same files with the host's `long`, once they are asked for; none if they do not compile.
    wide: OnceLock<Option<Codelets>>,
}

impl SourceLine {
    pub(crate) fn source(&self) -> String {
        format!("{}:{}", shown(&self.file), self.line)
    }

    fn warning(&self, message: String, help: &str) -> Diagnostic {
        Diagnostic::new(Code::Codelet, message, help)
            .at(Place { source: Some(self.source()), ..Place::default() })
    }
}

impl Class {
    /// Refuses a class whose assembly cannot run here.
    pub(crate) fn check_assembly(&self) -> Result<()> {
        let Implementation::Refused(reason) = &self.implementation else { return Ok(()) };
        Err(Error::unsupported(format!(
            "the assembly of vertex `{}` cannot run: {reason}",
            self.name
        )))
    }

    /// Refuses that too, and a class that has nothing to run.
    pub(crate) fn check_runnable(&self) -> Result<()> {
        self.check_assembly()?;
        if !self.has_body && self.implementation == Implementation::Twin {
            refuse!(
                "vertex `{}` has no C++ twin; give it a `compute`, or define the macro under which it has one",
                self.name
            );
        } else if !self.has_body && self.assembly().is_none() {
            refuse!(
                "vertex `{}` is external and has no C++ body; add the assembly file that has `.globl {}`",
                self.name,
                self.entry_symbol()
            );
        }
        Ok(())
    }
}

/// The way out of assembly and of builtins that tilesim lacks.
pub(crate) fn portable_branch(file: &CodeletFile) -> &'static str {
    if file.ipu {
        "if the file has a portable branch, choose it with \"ipu\": false (--no-ipu on the command line); \
         if not, add one in C++ under `#ifndef __IPU__`"
    } else {
        "put it under `#ifdef __IPU__`, with a branch in C++ that \"ipu\": false then chooses"
    }
}

fn build_all(
    toolchain: &Toolchain,
    files: &[CodeletFile],
    chip: Chip,
    variant: Variant,
) -> Result<Vec<Built>> {
    let built: Vec<_> = files.par_iter().map(|file| toolchain.build(file, chip, variant)).collect();
    built.into_iter().collect()
}

impl Codelets {
    /// Compiles files for a target with the host's compiler (`CXX`), or finds them in the cache.
    /// They may call each other's functions.
    pub fn compile(files: &[CodeletFile], target: Target) -> Result<Self> {
        Self::compile_for(files, target, Some(Variant::default()))
    }

    /// The same, when it is known how they will run, or that they will not. Any other use
    /// compiles them once more.
    pub(crate) fn compile_for(
        files: &[CodeletFile],
        target: Target,
        run: Option<Variant>,
    ) -> Result<Self> {
        let mut resolved = Vec::new();
        for file in files {
            let file = file.resolved()?;
            if !resolved.contains(&file) {
                resolved.push(file);
            }
        }
        Self::new(Arc::new(Toolchain::find()?), resolved, target.chip(), run, false)
    }

    fn new(
        toolchain: Arc<Toolchain>,
        files: Vec<CodeletFile>,
        chip: Chip,
        run: Option<Variant>,
        are_twins: bool,
    ) -> Result<Self> {
        let variant = run.unwrap_or_default();
        let (assembly, files): (Vec<_>, Vec<_>) =
            files.into_iter().partition(CodeletFile::is_assembly);
        let assembled: Vec<_> =
            assembly.par_iter().map(|file| toolchain.assemble(file, chip)).collect();
        let assembly_files = assembled.into_iter().collect::<Result<Vec<_>>>()?;
        let mut built = std::thread::scope(|scope| {
            // Only to have it ready: if it fails, it does so again when it is needed.
            scope.spawn(|| run.map(|_| toolchain.runner(!assembly_files.is_empty())));
            build_all(&toolchain, &files, chip, variant)
        })?;
        let mut by_name = HashMap::new();
        for (file, built) in built.iter().enumerate() {
            for (position, Class { name, .. }) in built.facts.classes.iter().enumerate() {
                let (first, _) = *by_name.entry(name.clone()).or_insert((file, position));
                if first != file && run.is_some() {
                    let [a, b] = [first, file].map(|file| shown(&files[file].path));
                    if a == b {
                        refuse!(
                            "vertex `{name}` is defined twice, because {a} is given twice, perhaps with other settings; give it once"
                        );
                    }
                    refuse!(
                        "vertex `{name}` is defined in both {a} and {b}; rename one, or leave a file out"
                    );
                }
            }
        }
        let classes = built.iter_mut().flat_map(|built| &mut built.facts.classes);
        let external = classes.filter(|class| class.is_external);
        if are_twins {
            external.for_each(|class| class.implementation = Implementation::Twin);
        } else {
            assembly_files::link(&assembly_files, external.collect())?;
        }
        let (built, wide) = (built.into(), OnceLock::new());
        Ok(Self(Arc::new(Compiled {
            toolchain,
            chip,
            files,
            assembly_files,
            variant,
            built,
            by_name,
            wide,
        })))
    }

    /// Other C++ files for the same kind of run, whose external classes run their bodies.
    pub(super) fn of_twin_files(&self, files: Vec<CodeletFile>) -> Result<Self> {
        Self::new(self.0.toolchain.clone(), files, self.0.chip, Some(self.0.variant), true)
    }

    /// Another file, for the same kind of run.
    pub(super) fn build(&self, file: &CodeletFile) -> Result<Built> {
        self.0.toolchain.build(file, self.0.chip, self.0.variant)
    }

    /// A class as it is when `long` and `size_t` have 64 bits, if that widens any of its fields. It
    /// is for programs that give such fields 64-bit tensors, which a chip would not take.
    pub(crate) fn widened(&self, class: (usize, usize)) -> Option<(Self, (usize, usize))> {
        let Compiled { toolchain, chip, files, variant, built, wide, .. } = &*self.0;
        let (file, narrow) = (class.0, self.class(class));
        if !built[file].facts.narrows_types || narrow.implementation != Implementation::Cpp {
            return None;
        }
        let wide = wide.get_or_init(|| {
            let files = files.iter().map(|file| CodeletFile { wide: true, ..file.clone() });
            Self::new(toolchain.clone(), files.collect(), *chip, Some(*variant), false).ok()
        });
        let wide = wide.as_ref()?;
        let classes = &wide.0.built[file].facts.classes;
        let position = classes.iter().position(|class| class.entry == narrow.entry)?;
        let mut members = narrow.members.iter().zip(&classes[position].members);
        let differs = members.any(|(narrow, wide)| narrow.dtype() != wide.dtype());
        differs.then(|| (wide.clone(), (file, position)))
    }

    /// The vertices' names, such as `ns::Add<half,4>`.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.classes().map(|class| class.name.as_str())
    }

    pub(crate) fn classes(&self) -> impl Iterator<Item = &Class> {
        self.0.built.iter().flat_map(|built| &built.facts.classes)
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = (&CodeletFile, &Built)> {
        self.0.files.iter().zip(&*self.0.built)
    }

    /// The assembly files, each with all that it reads.
    pub(crate) fn assembly_sources(&self) -> impl Iterator<Item = (&CodeletFile, Vec<&Path>)> {
        self.0.assembly_files.iter().map(|AssemblyFile { file, sources, .. }| {
            (file, sources.iter().chain([&file.path]).map(PathBuf::as_path).collect())
        })
    }

    /// What differs here from the chip. A run reports these too.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for (file, built) in self.files() {
            // Each is given once, at the first of its lines.
            let mut lines: HashMap<_, HashSet<_>> = HashMap::new();
            for site in &built.facts.warnings {
                lines.entry(&site.what).or_default().insert((&site.file, site.line));
            }
            for site in &built.facts.warnings {
                if let Some(lines) = lines.remove(&site.what) {
                    let warning = site.warning(site.what.clone(), DIFFERENCES);
                    warnings.push(Diagnostic { count: lines.len() as u64, ..warning });
                }
            }
            let refusals = built.facts.refusals.iter().filter(|(_, is_built)| *is_built);
            let count = refusals.clone().count() as u64;
            warnings.extend(refusals.take(1).map(|(site, _)| {
                let message = format!("{}, so a vertex that reaches it is refused", site.what);
                Diagnostic { count, ..site.warning(message, portable_branch(file)) }
            }));
        }
        warnings
    }

    /// The refusal of the first thing in the built code that cannot run here, if there is one.
    pub(crate) fn unsupported(&self) -> Option<Error> {
        self.files().find_map(|(file, built)| {
            let (site, _) = built.facts.refusals.iter().find(|(_, is_built)| *is_built)?;
            Some(Error::unsupported(format!(
                "{}: {}; {}",
                site.source(),
                site.what,
                portable_branch(file)
            )))
        })
    }

    /// The file and position of the vertex that a user means by `name`.
    pub(crate) fn find(&self, name: &str) -> Result<(usize, usize)> {
        let wanted = normalised(name, &HashMap::new());
        // The chip's `long` is compiled as an `int`, and a host calls `int64_t` a `long`.
        for spelling in ["long", "int", "long long"].map(|long| with_long_as(&wanted, long)) {
            if let Some(found) = self.0.by_name.get(&spelling) {
                return Ok(*found);
            }
            let loose = loosened(&spelling);
            let alike: Vec<_> = self.names().filter(|known| loosened(known) == loose).collect();
            if let [only] = alike[..] {
                return Ok(self.0.by_name[only]);
            }
        }
        let stem = |name: &str| {
            name.split('<').next().and_then(|stem| stem.rsplit("::").next()).map(str::to_owned)
        };
        let mut nearest: Vec<_> = self.names().collect();
        nearest.sort_by_cached_key(|known| {
            (stem(known) != stem(&wanted), strsim::levenshtein(known, &wanted))
        });
        let known: Vec<_> = nearest.iter().take(5).map(|name| format!("`{name}`")).collect();
        let known = if known.is_empty() {
            "they define none".to_owned()
        } else {
            format!("the nearest are {}", known.join(", "))
        };
        let instantiate = if wanted.contains('<') || nearest.is_empty() {
            ". A template exists only where a line such as `template class Add<float>;` instantiates it"
        } else {
            ""
        };
        refuse!("the codelet files have no vertex `{name}`; {known}{instantiate}")
    }

    pub(crate) fn class(&self, (file, position): (usize, usize)) -> &Class {
        &self.0.built[file].facts.classes[position]
    }

    pub(crate) fn file(&self, file: usize) -> &CodeletFile {
        &self.0.files[file]
    }

    pub(crate) fn file_count(&self) -> usize {
        self.0.files.len()
    }

    pub(crate) fn has_inline_assembly(&self) -> bool {
        self.0.built.iter().any(|built| built.facts.has_assembly)
    }

    pub(crate) fn runner(&self, with_interpreter: bool) -> Result<PathBuf> {
        self.0.toolchain.runner(with_interpreter)
    }

    /// The files as they must be built for a run.
    pub(crate) fn for_run(&self, variant: Variant) -> Result<Arc<[Built]>> {
        let Compiled { toolchain, chip, files, .. } = &*self.0;
        let built = if variant == self.0.variant {
            self.0.built.clone()
        } else {
            let mut built = build_all(toolchain, files, *chip, variant)?;
            let classes = built.iter_mut().flat_map(|built| &mut built.facts.classes);
            for (new, old) in classes.zip(self.classes()) {
                new.implementation = old.implementation.clone();
            }
            built.into()
        };
        let changed = self
            .files()
            .zip(&*built)
            .find(|((_, old), new)| old.facts.classes != new.facts.classes);
        if let Some(((file, _), _)) = changed {
            refuse!(
                "{} has changed since it was compiled; build the graph again",
                shown(&file.path)
            );
        }
        Ok(built)
    }
}

impl fmt::Debug for Codelets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
