//! Turns a codelet file into a shared library: preprocess, rewrite, compile, link.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tilesim_codelets::headers::PRELUDE;

use super::class::Class;
use super::compiler::{BuildDir, Compiler};
use super::debug_info::Binary;
use super::file::{CodeletFile, shown};
use super::rewrite::repairs::settle_conditionals;
use super::rewrite::tokens::Source;
use super::rewrite::{Rewritten, SITE_SYMBOL, SourceLine};
use super::{log, names};
use crate::diag::{Error, Result};
use crate::io::sha256;
use crate::target::Chip;

/// The chip has signed `char`, no exceptions and no fused multiply-add. Codelets cast pointers
/// freely, and their fields may be private.
const ALWAYS: &str = "-std=gnu++17 -fPIC -fsigned-char -fno-exceptions -fno-threadsafe-statics \
    -ffp-contract=off -fno-math-errno -fno-strict-aliasing -fno-access-control";
const COMPILING: &str = "-g -gz=none -fasynchronous-unwind-tables -fstack-clash-protection \
    -fno-semantic-interposition -fvisibility-inlines-hidden -fno-delete-null-pointer-checks \
    -fno-finite-loops -fsanitize=return -Wno-attributes -Wno-narrowing -fdiagnostics-color=never \
    -x c++-cpp-output -c codelet.ii -o codelet.o";
const GCC: &str = "-femit-class-debug-always -fno-var-tracking -fmax-errors=50";
const CLANG: &str = "-fstandalone-debug -ferror-limit=50 -Wno-register";
/// The runner's hooks see every access, and tell volatile ones apart.
const GCC_HOOKS: &str = "-fsanitize=thread --param=tsan-distinguish-volatile=1 \
    --param=tsan-instrument-func-entry-exit=0";
const CLANG_HOOKS: &str = "-fsanitize=thread -mllvm -tsan-distinguish-volatile \
    -mllvm -tsan-instrument-read-before-write -mllvm -tsan-instrument-func-entry-exit=0";
/// Library functions that touch a codelet's memory, and that the runner stands in front of.
const WRAPPED: [&str; 14] = [
    "memcpy", "memmove", "memset", "memcmp", "strcpy", "strncpy", "modf", "modff", "frexp",
    "frexpf", "remquo", "remquof", "sincos", "sincosf",
];
/// A file calls its own functions first, and an undefined one is an error only if it is called.
const LINKING: &str = "-shared -Wl,-Bsymbolic,-z,lazy,-z,relro codelet.o -o codelet.so";

/// What a build is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    pub check: bool,
    /// A floating-point trap is on, so no operation may be computed ahead of need.
    pub traps: bool,
}

/// What is known of a built file.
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
}

#[derive(Debug)]
pub struct Built {
    pub library: PathBuf,
    pub facts: Facts,
}

/// Rules that are relaxed one by one, where the compiler's errors show a need.
#[derive(Clone, Default, PartialEq)]
struct Allowances {
    /// Each holds the place that needed it.
    writable_inputs: Option<(String, u32)>,
    narrow_pointers: Option<(String, u32)>,
    conditionals: BTreeSet<(String, u32)>,
    /// An alias reuses a name that it depends on, which the chip's compiler allows and g++ does not.
    reused_names: bool,
    /// Vectors are copied trivially even in a checked build, as a union of them needs.
    plain_copies: bool,
}

impl Allowances {
    fn widened(&self, errors: &str) -> Self {
        let mut wider = self.clone();
        for (place, message) in log::messages(errors, "error") {
            let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
            wider.plain_copies |= says(&["deleted", "trivial"]);
            if says(&["operands to '?:'", "operands to ?:", "conditional expression is ambiguous"])
            {
                wider.conditionals.insert(place);
            } else if says(&["changes meaning of"]) {
                wider.reused_names = true;
            } else if says(&["loses precision", "loses information"]) {
                wider.narrow_pointers.get_or_insert(place);
            } else if says(&["const ", "const-qual", "read-only", "qualifier", "no matching "]) {
                wider.writable_inputs.get_or_insert(place);
            }
        }
        wider
    }

    fn warnings(self) -> impl Iterator<Item = SourceLine> {
        let inputs = "this compiles only if the elements of an `Input` are not const, which current SDKs refuse";
        let pointers = "a pointer is cast to 32 bits, which hold the address of a field or a local variable \
            here, but not that of a global or a function";
        let needed = [(self.writable_inputs, inputs), (self.narrow_pointers, pointers)];
        needed.into_iter().filter_map(|(place, what)| {
            place.map(|(file, line)| SourceLine { what: what.to_owned(), file, line })
        })
    }
}

struct Build<'a> {
    build_dir: BuildDir<'a>,
    file: &'a CodeletFile,
    chip: Chip,
    variant: Variant,
}

/// Builds a file whose paths are absolute, unless the cache has it.
pub fn build(
    compiler: &Compiler,
    file: &CodeletFile,
    chip: Chip,
    variant: Variant,
) -> Result<Built> {
    let started = SystemTime::now();
    let text = std::fs::read(&file.path).map_err(|error| Error::io(&file.path, error))?;
    let key = compiler.key((file, sha256(&text), chip, variant, processor_flags()));
    if let Some((library, facts)) = compiler.cache.find(&key) {
        return Ok(Built { library, facts });
    }
    let job = Build { build_dir: compiler.build_dir()?, file, chip, variant };
    job.build_dir.write("include/tilesim/definitions.h", file.definitions()?)?;
    let mut allowed = Allowances::default();
    let (mut facts, files) = loop {
        let errors = match job.attempt(&allowed)? {
            Ok(built) => break built,
            Err(errors) => errors,
        };
        let wider = allowed.widened(&errors);
        if wider == allowed {
            return Err(log::refusal(file, &errors));
        }
        allowed = wider;
    };
    facts.warnings.extend(allowed.warnings());
    let inputs = with_rivals(files, file);
    let library = compiler.cache.store(
        &key,
        &job.build_dir.path("codelet.so"),
        (&inputs, started),
        &facts,
    )?;
    Ok(Built { library, facts })
}

/// Adds the paths at which a new file could hide one of these from the compiler.
fn with_rivals(files: Vec<PathBuf>, main: &CodeletFile) -> Vec<PathBuf> {
    let own_folders = files.iter().filter_map(|file| file.parent());
    let folders: BTreeSet<_> =
        own_folders.chain(main.include.iter().map(PathBuf::as_path)).collect();
    let names = files
        .iter()
        .flat_map(|file| main.include.iter().filter_map(|folder| file.strip_prefix(folder).ok()));
    let rivals = names.flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    rivals.chain(files.iter().cloned()).collect::<BTreeSet<_>>().into_iter().collect()
}

fn processor_flags() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c") {
        return "-mavx2 -mf16c";
    }
    ""
}

fn words(flags: &str) -> Vec<OsString> {
    flags.split_whitespace().map(OsString::from).collect()
}

impl Build<'_> {
    fn common_flags(&self) -> String {
        format!("{ALWAYS} {} {}", processor_flags(), if self.variant.check { "-O1" } else { "-O3" })
    }

    fn preprocess(&self, allowed: &Allowances) -> Result<Result<String, String>> {
        let chip = self.chip.facts();
        // Grade: source for the C600; inferred for the others.
        let (region0, region1) =
            if self.chip == Chip::Gc2 { (0x40000, 0x60000) } else { (0x4c000, 0x80000) };
        let mut flags = format!(
            "{} -U_FORTIFY_SOURCE -D__POPC__ -DTILESIM_REGION0={region0} -DTILESIM_REGION1={region1} \
             -DTILESIM_TILE_BYTES={} -Iinclude -include {PRELUDE} -include tilesim/definitions.h",
            self.common_flags(),
            chip.tile_bytes
        );
        if self.file.ipu {
            flags += &format!(" -D__IPU__ -D__IPU_ARCH_VERSION__={}", chip.arch_version);
        }
        if allowed.writable_inputs.is_some() {
            flags += " -DTILESIM_WRITABLE_INPUTS";
        }
        if self.variant.check && !allowed.plain_copies {
            flags += " -DTILESIM_WATCH_COPIES";
        }
        if self.variant.check {
            flags += " -DTILESIM_CHECK";
            flags.extend(WRAPPED[..3].iter().map(|name| format!(" -D__builtin_{name}={name}")));
        }
        let mut arguments = words(&(flags + " -o plain.ii -E -x c++"));
        arguments.extend(self.file.include.iter().flat_map(|folder| ["-I".into(), folder.into()]));
        arguments.push(self.file.path.clone().into());
        self.build_dir.run(arguments)
    }

    fn compile(
        &self,
        allowed: &Allowances,
        is_clang: bool,
        hooks: bool,
    ) -> Result<Result<String, String>> {
        let (own, own_hooks, lenient) = match is_clang {
            true => (CLANG, CLANG_HOOKS, "-fms-extensions"),
            false => (GCC, GCC_HOOKS, "-fpermissive"),
        };
        let wrapped = if self.variant.check { &WRAPPED[..] } else { &[] };
        let optional = [
            (hooks, own_hooks),
            (self.variant.check, "-fsanitize=alignment"),
            (self.variant.traps && is_clang, "-ffp-exception-behavior=maytrap"),
            (allowed.narrow_pointers.is_some() || allowed.reused_names, lenient),
        ];
        let mut flags = format!("{} {own} {COMPILING}", self.common_flags());
        flags.extend(optional.iter().filter(|(on, _)| *on).map(|(_, flag)| format!(" {flag}")));
        flags.extend(wrapped.iter().map(|name| format!(" -fno-builtin-{name}")));
        let log = match self.build_dir.run(words(&flags))? {
            Ok(log) => log,
            failed => return Ok(failed),
        };
        // In a step of its own, so that the compiler adds no sanitiser library.
        let wraps: String = wrapped.iter().map(|name| format!(" -Wl,--wrap={name}")).collect();
        Ok(self.build_dir.run(words(&format!("{LINKING}{wraps}")))?.map(|_| log))
    }

    /// Gives the facts and the user's files, or else the compiler's errors.
    fn attempt(&self, allowed: &Allowances) -> Result<Result<(Facts, Vec<PathBuf>), String>> {
        if let Err(errors) = self.preprocess(allowed)? {
            return Ok(Err(errors));
        }
        let text = self.build_dir.read("plain.ii")?;
        let has = |probe: &[u8]| text.windows(probe.len()).any(|window| window == probe);
        let is_clang = has(b"extern int tilesim_built_by_clang;");
        let mut source =
            Source::new(&text, is_ours, has(b"\n\nextern int tilesim_built_by_clang;"));
        let rewritten = Rewritten::new(&mut source);
        let hooks = self.variant.check || rewritten.synchronises;
        rewritten.register(&mut source, !hooks, is_clang);
        settle_conditionals(&mut source, &allowed.conditionals);
        self.build_dir.write("codelet.ii", source.render())?;
        let log = match self.compile(allowed, is_clang, hooks)? {
            Ok(log) => log,
            Err(errors) => return Ok(Err(errors)),
        };
        let facts = facts(&self.build_dir.read("codelet.so")?, &source, rewritten, &log)
            .ok_or_else(|| {
                let file = shown(&self.file.path);
                Error::Unavailable(format!(
                    "the compiler's debug information for {file} cannot be read; try another in CXX"
                ))
            })?;
        Ok(Ok((facts, source.files.into_iter().filter(|file| Path::is_absolute(file)).collect())))
    }
}

/// Our headers, and names such as `<built-in>`. The user's files have absolute paths.
fn is_ours(path: &Path) -> bool {
    let path = path.to_string_lossy();
    ["<", "include/", "./include/"].iter().any(|start| path.starts_with(start))
}

fn facts(library: &[u8], source: &Source<'_>, rewritten: Rewritten, log: &str) -> Option<Facts> {
    let binary = Binary::parse(library)?;
    let site_number = |symbol: &str| symbol.split_once(SITE_SYMBOL)?.1.parse::<usize>().ok();
    let built: HashSet<_> = binary.defined_symbols().filter_map(site_number).collect();
    let mention =
        |words: &[&str]| (0..source.tokens.len()).find(|&at| words.contains(&source.at(at)));

    let mut warnings = rewritten.left_out;
    warnings.extend(log::notices(log));
    let allocates = |symbol: &str| {
        ["malloc", "calloc", "_Znw", "_Zna"].iter().any(|start| symbol.starts_with(start))
    };
    let heap = mention(&["new", "malloc", "calloc", "vector", "string"])
        .filter(|_| binary.undefined_symbols().any(allocates));
    warnings.extend(
        heap.map(|at| SourceLine::at(source, at, "this uses the heap, and a tile has none")),
    );

    let undefined =
        binary.undefined_symbols().filter(|symbol| !symbol.contains('@')).filter_map(|symbol| {
            let name = names::of_symbol(symbol);
            // A method's name is likely to recur, so it is found by its class.
            let at = name
                .rsplit("::")
                .filter(|part| *part != "compute")
                .find_map(|part| mention(&[part]))?;
            Some(SourceLine::at(source, at, name))
        });
    Some(Facts {
        classes: binary.classes().ok()?,
        refusals: rewritten
            .refusals
            .into_iter()
            .enumerate()
            .map(|(number, site)| (site, built.contains(&number)))
            .collect(),
        undefined: undefined.collect(),
        warnings,
        files: source.files.iter().map(|file| file.to_string_lossy().into_owned()).collect(),
    })
}
