//! The C++ headers that stand in for the Poplar SDK's.

use std::fmt::Write;

/// The header to include before every codelet file. It declares everything.
pub const PRELUDE: &str = "tilesim/codelet.h";

macro_rules! embedded {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("../include/", $path)))),*] };
}

const OURS: [(&str, &str); 10] = embedded!(
    "tilesim/builtins.h",
    "tilesim/codelet.h",
    "tilesim/constants.h",
    "tilesim/entry.h",
    "tilesim/fields.h",
    "tilesim/half.h",
    "tilesim/lanes.h",
    "tilesim/math.h",
    "tilesim/quiet.h",
    "tilesim/runtime.h"
);

/// The SDK's headers that the prelude leaves nothing to do for.
const EMPTY: &str = "poplar/Vertex.hpp poplar/HalfFloat.hpp poplar/QuarterFloat.hpp \
    poplar/IeeeHalf.hpp poplar/StackSizeDefs.hpp poplar/InOutTypes.hpp poplar/FieldTypes.hpp poplar/AvailableVTypes.h \
    poplar/VectorListTypes.hpp poplar/VectorTypes.hpp poplar/VectorLayout.hpp Vertex.hpp \
    StackSizeDefs.hpp ipu_vector_math ipu_memory_intrinsics ipu_intrinsics ipudef.h \
    ipu_builtins.h print.h";

/// Builtins with one name.
const PLAIN: &str = "urand32 urand64 urand_f32 urand_f16 f32v2grand f16v2grand f32v2axpy \
    f32v2aop f32v2gina f16tof32 get_tile_id get_worker_id is_worker_mode get_scount_l get_scount_u";
/// Builtins that also have a name for each type, such as `f32v2max`.
const FLOAT: &str = "rmask min max absadd absmax clamp sum ln log2 exp exp2 tanh sigm \
    cmpeq cmpne cmplt cmple cmpgt cmpge isnan isinf isfinite";
/// Builtins whose typed names are like `andc_f32`, each with its function.
const BITWISE: [(&str, &str); 4] =
    [("and", "bit_and"), ("or", "bit_or"), ("not", "bit_not"), ("andc", "andc")];
/// Builtins that depend on registers or on pipelines that tilesim does not model.
const REFUSED: &str = "put get uput uget ld64putcs ld128putcs tapack cmac f16v2cmac f16v4cmac \
    class f32class f32v2class f16v2class f16v4class f16v2gina f16v4istacc f16v4stacc f32v4acc \
    f16v8acc roll8l roll8r roll16 roll32 shuf8x8hi shuf8x8lo sort4x16hi sort4x16lo sort4x32hi \
    sort4x32lo sort8 sort8x8hi sort8x8lo swap8 bitrev8 cms";

/// What a refused builtin expands to, with its name in brackets. The compiler never sees it.
pub const REFUSAL: &str = "tilesim_unsupported";

/// Each header's path and text.
pub fn files() -> Vec<(&'static str, String)> {
    let ours = OURS.into_iter().map(|(path, text)| (path, text.to_owned()));
    let empty = EMPTY.split_whitespace().map(|path| (path, String::new()));
    let made = [
        ("tilesim/builtin_names.h", builtin_names()),
        ("poplar/TileConstants.hpp", "#include <tilesim/constants.h>\n".to_owned()),
    ];
    ours.chain(empty).chain(made).collect()
}

fn builtin_names() -> String {
    let mut text = String::new();
    let mut define = |name: &str, function: &str| {
        let _ = writeln!(text, "#define __builtin_ipu_{name} ::tilesim::builtin::{function}");
    };
    PLAIN.split_whitespace().for_each(|name| define(name, name));
    for name in FLOAT.split_whitespace() {
        for prefix in ["", "f32", "f32v2", "f16v2", "f16v4"] {
            define(&format!("{prefix}{name}"), name);
        }
    }
    for (name, function) in BITWISE {
        for suffix in ["", "_f32", "_v2f32", "_i32"] {
            define(&format!("{name}{suffix}"), function);
        }
    }
    for name in REFUSED.split_whitespace() {
        let _ = writeln!(text, "#define __builtin_ipu_{name}(...) {REFUSAL}(__builtin_ipu_{name})");
    }
    text
}
