//! The compiler's command lines. They come after whatever CXX holds, and undo what would harm.

use std::collections::BTreeSet;
use std::ffi::OsString;

use tilesim_codelets::headers::{LIBM, PRELUDE};

use super::file::CodeletFile;
use super::relaxation::Relaxation;
use super::rewrite::Language;
use crate::target::Chip;

/// The chip has signed `char` and no fused multiply-add, and codelets cast pointers freely.
const ALWAYS: &str = "-fPIC -fsigned-char -fno-fast-math -ffp-contract=off -fno-math-errno \
    -fno-strict-aliasing -Wno-error -fdiagnostics-color=never";
/// The chip has no exceptions, and fields may be private.
const CPP: &str = "-std=gnu++17 -fno-exceptions -fno-threadsafe-statics -fno-access-control \
    -fvisibility-inlines-hidden -Wno-narrowing -Wno-invalid-constexpr";
/// A builtin that only C++ has must not pass for an undeclared function.
const C: &str = "-std=gnu17 -Werror=implicit-function-declaration";
const COMPILING: &str = "-g -gno-split-dwarf -fno-debug-types-section -fno-lto -fvisibility=default \
    -fasynchronous-unwind-tables -fstack-clash-protection -fno-semantic-interposition \
    -fno-delete-null-pointer-checks -fno-finite-loops -fsanitize=return -Wno-attributes \
    -ffunction-sections -fdata-sections";
const GCC: &str = "-femit-class-debug-always -fno-var-tracking -fno-aggressive-loop-optimizations \
    -fmax-errors=200";
const CLANG: &str = "-fstandalone-debug -ferror-limit=200 -Wno-register";
/// A tile's loops are short. Left alone, clang takes 32 floats at a time and the rest one by one.
const CLANG_SHORT_LOOPS: &str =
    "-mllvm -force-vector-interleave=1 -mllvm -epilogue-vectorization-minimum-VF=8";
/// The runner's hooks see every access, and tell volatile ones apart.
const GCC_HOOKS: &str = "-fsanitize=thread --param=tsan-distinguish-volatile=1";
const CLANG_HOOKS: &str = "-fsanitize=thread -mllvm -tsan-distinguish-volatile \
    -mllvm -tsan-instrument-read-before-write";
/// Only a check, which measures stacks, needs the hook at the start of each function.
const GCC_NO_ENTRY_HOOK: &str = "--param=tsan-instrument-func-entry-exit=0";
const CLANG_NO_ENTRY_HOOK: &str = "-mllvm -tsan-instrument-func-entry-exit=0";
/// Clang's own assembler then reads the text of its code, and so applies the macros of `quiet.h`
/// and `float_flags.h`.
const CLANG_AS_TEXT: &str = "-via-file-asm -Xclang -no-integrated-as";
const IS_ARM: bool = cfg!(target_arch = "aarch64");
/// Arm has no trap for a division by zero or of `INT_MIN` by -1, so the compiler tests for them.
/// `-fwrapv` spares all other arithmetic such a test.
const ARM_DIVISIONS: &str = "-fwrapv -fsanitize=integer-divide-by-zero,signed-integer-overflow";
/// What `float_flags.h` needs: two registers, a return from each call, and no table of distances
/// that longer code could overflow.
const ARM_TRAPS: &str = "-ffixed-x15 -ffixed-x18 -fno-optimize-sibling-calls -fno-jump-tables";
/// Library functions that touch a codelet's memory, and that the runner stands in front of.
const WRAPPED: [&str; 14] = [
    "memcpy", "memmove", "memset", "memcmp", "strcpy", "strncpy", "modf", "modff", "frexp",
    "frexpf", "remquo", "remquof", "sincos", "sincosf",
];
/// A file calls its own functions first, and an undefined one is an error only if it is called.
const LINKING: &str = "-shared -Wl,-Bsymbolic,-z,lazy,-z,relro codelet.o -o codelet.so";

/// The C library's checked `longjmp` would refuse to change stacks.
pub const RUNNER: &str = "-std=gnu++17 -O2 -fno-exceptions -fno-strict-aliasing -fno-fast-math \
    -ffp-contract=off -Wno-error -fvisibility=default -fPIE -pie -rdynamic -pthread -Iinclude \
    -include tilesim/host.h main.cpp -o runner -ldl";

/// What a build is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    pub check: bool,
    /// A floating-point trap is on, so no operation may be computed ahead of need.
    pub traps: bool,
    pub debug: bool,
}

/// What a compiler has shown of itself by preprocessing our headers.
#[derive(Clone, Copy, Debug)]
pub struct Version {
    pub is_clang: bool,
    pub major: u32,
}

/// All that the flags depend on.
pub struct Flags<'a> {
    pub file: &'a CodeletFile,
    pub chip: Chip,
    pub variant: Variant,
    pub language: Language,
    pub relaxed: &'a BTreeSet<Relaxation>,
}

/// AVX-512 is left off: it is slower on short loops, and converts floats differently.
pub fn processor() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c") {
        return "-mavx2 -mf16c";
    }
    ""
}

#[derive(Default)]
struct Words(Vec<OsString>);

impl Words {
    fn add(&mut self, flags: &str) {
        self.0.extend(flags.split_whitespace().map(OsString::from));
    }

    fn add_if(&mut self, condition: bool, flags: &str) {
        if condition {
            self.add(flags);
        }
    }

    fn add_target(&mut self, file: &CodeletFile, chip: Chip) {
        self.add(&format!("-D__POPC__ -DTILESIM_ARCH={}", chip.facts().arch_version));
        self.add(&format!("-DTILESIM_TILE_BYTES={}", chip.facts().tile_bytes));
        self.add_if(file.ipu, "-D__IPU__");
    }

    /// With a file to preprocess, and its folders of headers.
    fn ending_with(mut self, file: &CodeletFile) -> Vec<OsString> {
        for folder in &file.include {
            self.0.extend(["-I".into(), folder.into()]);
        }
        self.0.push(file.path.clone().into());
        self.0
    }
}

/// Makes `plain.s` of an assembly file. The host's own macros and headers are of no use there.
pub fn preprocess_assembly(file: &CodeletFile, chip: Chip) -> Vec<OsString> {
    let mut words = Words::default();
    words.add_target(file, chip);
    let version = chip.facts().arch_version;
    words.add_if(
        file.ipu,
        &format!("-D__IPU_ARCH_VERSION__={version} -D__IPU_REPEAT_COUNT_SIZE__=16"),
    );
    words.add(
        "-undef -nostdinc -w -fdiagnostics-color=never -Iinclude -include tilesim/definitions.h",
    );
    words.add("-o plain.s -E -x assembler-with-cpp");
    words.ending_with(file)
}

impl Flags<'_> {
    fn is_c(&self) -> bool {
        self.language == Language::C
    }

    fn wrapped(&self) -> &'static [&'static str] {
        if self.variant.check { &WRAPPED } else { &[] }
    }

    fn common(&self) -> Words {
        let mut words = Words::default();
        words.add(ALWAYS);
        words.add(if self.is_c() { C } else { CPP });
        words.add(processor());
        words.add(match self.variant {
            Variant { debug: true, .. } => "-O0",
            Variant { check: true, .. } => "-O1",
            _ => "-O3",
        });
        words
    }

    /// Makes `plain.ii`.
    pub fn preprocess(&self) -> Vec<OsString> {
        let mut words = self.common();
        words.add_target(self.file, self.chip);
        words.add_if(self.language == Language::CAsCpp, "-DTILESIM_C_AS_CPP");
        for name in self.relaxed.iter().filter_map(|relaxation| relaxation.definition()) {
            words.add(&format!("-D{name}"));
        }
        words.add_if(self.variant.check, "-DTILESIM_CHECK");
        words.add_if(self.variant.traps, "-DTILESIM_TRAPS");
        words.add_if(self.variant.debug, "-DTILESIM_DEBUG");
        for name in
            self.wrapped().iter().filter(|name| ["memcpy", "memmove", "memset"].contains(name))
        {
            words.add(&format!("-D__builtin_{name}={name}"));
        }
        words.add(&format!("-Iinclude -include {PRELUDE} -include tilesim/definitions.h"));
        words.add(if self.is_c() { "-o plain.ii -E -x c" } else { "-o plain.ii -E -x c++" });
        words.ending_with(self.file)
    }

    /// Makes `codelet.o` of `codelet.ii`.
    pub fn compile(&self, version: Version, needs_hooks: bool) -> Vec<OsString> {
        let mut words = self.common();
        words.add(COMPILING);
        words.add_if(IS_ARM, ARM_DIVISIONS);
        words.add_if(IS_ARM && self.variant.traps, ARM_TRAPS);
        let permissive = self.relaxed.contains(&Relaxation::Permissive);
        if version.is_clang {
            words.add(CLANG);
            words.add(if needs_hooks { CLANG_HOOKS } else { CLANG_SHORT_LOOPS });
            words.add_if(!self.variant.check, CLANG_NO_ENTRY_HOOK);
            words.add_if(self.variant.check && cfg!(target_arch = "x86_64"), CLANG_AS_TEXT);
            words.add_if(self.variant.traps && IS_ARM, CLANG_AS_TEXT);
            words.add_if(self.variant.traps, "-ffp-exception-behavior=maytrap");
            words.add_if(permissive, "-fms-extensions -Werror=microsoft");
        } else {
            words.add(GCC);
            words.add_if(needs_hooks, GCC_HOOKS);
            words.add_if(!self.variant.check, GCC_NO_ENTRY_HOOK);
            words.add_if(permissive, "-fpermissive");
        }
        words.add_if(self.variant.check, "-fsanitize=alignment");
        // What an unwritten local variable holds must not depend on optimisation.
        let can_zero = version.major >= if version.is_clang { 16 } else { 12 };
        words.add_if(can_zero, "-ftrivial-auto-var-init=zero");
        // Nor must a maths function's last bit, in which a compiler and the C library can differ.
        if !self.relaxed.contains(&Relaxation::FoldedMath) {
            for name in LIBM.split_whitespace() {
                words.add(&format!("-fno-builtin-{name} -fno-builtin-{name}f"));
            }
        }
        for name in self.wrapped() {
            words.add(&format!("-fno-builtin-{name}"));
        }
        words.add(if self.is_c() { "-x cpp-output" } else { "-x c++-cpp-output" });
        words.add("-c codelet.ii -o codelet.o");
        words.0
    }

    /// Makes `codelet.so`. It is a step of its own so that the compiler adds no sanitiser library.
    pub fn link(&self) -> Vec<OsString> {
        let mut words = Words::default();
        words.add(LINKING);
        for name in self.wrapped() {
            words.add(&format!("-Wl,--wrap={name}"));
        }
        words.0
    }
}
