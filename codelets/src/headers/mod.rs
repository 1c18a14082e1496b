//! The C++ headers that stand in for the Poplar SDK's.

mod builtins;
mod registers;

pub use builtins::{REFUSAL, UNLISTED};
pub use registers::{ControlFile, control_registers};

/// The header to include before every codelet file. It declares everything.
pub const PRELUDE: &str = "tilesim/codelet.h";

/// The maths functions, each also with an `f` after it, that a compiler must leave to the C library.
pub const LIBM: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 \
    exp2 expm1 fdim fmax fmin fmod hypot lgamma log log10 log1p log2 pow remainder sin sinh \
    tan tanh tgamma";

macro_rules! embedded {
    ($($path:literal),*) => { &[$(($path, include_str!(concat!("../../include/", $path)))),*] };
}

const OURS: &[(&str, &str)] = embedded!(
    "tilesim/builtins.h",
    "tilesim/codelet.h",
    "tilesim/constants.h",
    "tilesim/entry.h",
    "tilesim/fields.h",
    "tilesim/float_flags.h",
    "tilesim/half.h",
    "tilesim/host.h",
    "tilesim/isa/accumulators.h",
    "tilesim/isa/all.h",
    "tilesim/isa/arithmetic.h",
    "tilesim/isa/convert.h",
    "tilesim/isa/convolve.h",
    "tilesim/isa/formats.h",
    "tilesim/isa/functions.h",
    "tilesim/isa/generator.h",
    "tilesim/isa/integer.h",
    "tilesim/isa/permute.h",
    "tilesim/isa/random.h",
    "tilesim/isa/unit.h",
    "tilesim/lanes.h",
    "tilesim/layouts.h",
    "tilesim/libm.h",
    "tilesim/math.h",
    "tilesim/operands.h",
    "tilesim/operators.h",
    "tilesim/printf.h",
    "tilesim/quarter.h",
    "tilesim/quiet.h",
    "tilesim/registers.h",
    "tilesim/repairs.h",
    "tilesim/runtime.h",
    "tilesim/stack_sizes.h",
    "tilesim/widths.h"
);

/// The SDK's headers that the prelude leaves nothing to do for.
const EMPTY: &str = "poplar/Vertex.hpp poplar/HalfFloat.hpp poplar/QuarterFloat.hpp \
    poplar/IeeeHalf.hpp poplar/InOutTypes.hpp poplar/FieldTypes.hpp \
    poplar/VectorListTypes.hpp poplar/VectorTypes.hpp poplar/VectorLayout.hpp poplar/Alignment.hpp \
    poplar/Loops.hpp Vertex.hpp ipu_vector_math ipu_memory_intrinsics \
    ipu_intrinsics ipudef.h ipu_builtins.h print.h";

/// The SDK's other headers, which assembly files may include too.
const FORWARDING: &[(&str, &str)] = &[
    ("poplar/StackSizeDefs.hpp", "#include <tilesim/stack_sizes.h>\n"),
    ("StackSizeDefs.hpp", "#include <tilesim/stack_sizes.h>\n"),
    ("poplar/AvailableVTypes.h", "#include <tilesim/layouts.h>\n"),
    ("poplar/TileConstants.hpp", "#include <tilesim/constants.h>\n"),
    // Only here, since many files have a constant of their own by this name.
    ("arch/gc_tile_defines.h", "#include <tilesim/constants.h>\n#define NUM_WORKERS 6\n"),
];

/// Each header's path and text.
pub fn files() -> Vec<(&'static str, String)> {
    let written = OURS.iter().chain(FORWARDING).map(|(path, text)| (*path, (*text).to_owned()));
    let empty = EMPTY.split_whitespace().map(|path| (path, String::new()));
    let generated = [
        ("tilesim/builtin_names.h", builtins::macros()),
        ("tilesim/libm_bodies.h", libm_bodies()),
        ("tilesim/libm_names.h", libm_macros()),
        ("tilesim/register_names.h", registers::macros()),
    ];
    written.chain(empty).chain(generated).collect()
}

fn libm_macros() -> String {
    let names = LIBM.split_whitespace().flat_map(|name| [name.to_owned(), format!("{name}f")]);
    let define = |name| {
        format!(
            "#define __builtin_{name}(...) (__builtin_is_constant_evaluated() \
             ? __builtin_{name}(__VA_ARGS__) : ::{name}(__VA_ARGS__))\n"
        )
    };
    names.map(define).collect()
}

/// For each function that `libm.h` has no body for, one that calls it by a name that g++ does not know.
fn libm_bodies() -> String {
    let mut text = String::new();
    for name in LIBM.split_whitespace().filter(|name| !matches!(*name, "pow" | "fmax" | "fmin")) {
        let is_binary = matches!(name, "atan2" | "fdim" | "fmod" | "hypot" | "remainder");
        for (name, float) in [(name.to_owned(), "double"), (format!("{name}f"), "float")] {
            let second = if is_binary { format!(", {float} y") } else { String::new() };
            let (signature, more) =
                (format!("({float} x{second}) noexcept"), if is_binary { ", y" } else { "" });
            text += &format!(
                "{float} tilesim_{name}{signature} asm(\"{name}\");\n\
                 TILESIM_BODY {float} {name}{signature} {{ return tilesim_{name}(x{more}); }}\n"
            );
        }
    }
    text
}
