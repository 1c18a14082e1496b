//! The macros that name the builtins. Each name here follows `__builtin_ipu_`.
//!
//! The names are those of the vendor's open compiler, and a few that public code shows later SDKs
//! to have: `f16tof32`, `f32tof16`, `ld64putcs` and `ld128putcs`.

use std::fmt::Write;

/// What a refused builtin expands to, with its name in brackets. The compiler never sees it.
pub const REFUSAL: &str = "tilesim_unsupported";
/// Likewise marks a builtin that works here, and that the vendor's compiler lacks.
pub const UNLISTED: &str = "tilesim_unlisted";

/// Builtins with one name.
const PLAIN: &str = "urand32 urand64 urand_f32 urand_f16 f32v2grand f16v2grand f32v2axpy \
    f16tof32 f32tof16 get_tile_id get_worker_id is_worker_mode get_scount_l get_scount_u bitrev8 \
    cms roll8l roll8r roll32 shuf8x8hi shuf8x8lo sort4x32hi sort4x32lo sort8x8hi sort8x8lo \
    sort8 swap8 f32v2aop f32v4acc f16v8acc roll16 sort4x16hi sort4x16lo \
    get put uget uput ugetf uputf get_vertex_base tapack ld64putcs ld128putcs";

/// Builtins that have a name for each type, such as `f32v2max`, and the types that the vendor has.
const TYPED: [(&str, &[&str]); 6] = [
    ("min max absadd absmax clamp cmpeq cmpne cmplt cmple cmpgt cmpge", &PREFIXES),
    ("ln log2 exp exp2 tanh", &["f16v2"]),
    ("sigm", &["f32", "f16v2"]),
    ("rmask", &["f32v2", "f16v4"]),
    ("sum", &["f16v2", "f16v4"]),
    ("isnan isinf isfinite", &[]),
];
const PREFIXES: [&str; 4] = ["f32", "f32v2", "f16v2", "f16v4"];

/// Functions, and their other names.
const RENAMED: [(&str, &str); 11] = [
    ("bit_and", "and and_i32 and_f32 and_v2f32"),
    ("bit_or", "or or_i32 or_f32 or_v2f32"),
    ("bit_not", "not not_f32 not_v2f32"),
    ("andc", "andc andc_i32 andc_f32 andc_v2f32"),
    ("isnan", "isnan_f32 isnan_v2f32 isnan_v2f16 isnan_v4f16"),
    ("isinf", "isinf_f32 isinf_v2f32 isinf_v2f16 isinf_v4f16"),
    ("isfinite", "isfinite_f32 isfinite_v2f32 isfinite_v2f16 isfinite_v4f16"),
    ("maxc", "f16v2maxc f16v4maxc"),
    ("cmac", "cmac f16v2cmac f16v4cmac"),
    ("gina", "gina f16v2gina f32v2gina"),
    ("class_of", "class f32class f32v2class f16v2class f16v4class"),
];

/// Builtins of later SDKs whose types are not public. Their instructions run in assembly.
const REFUSED: [&str; 2] = ["f16v4istacc", "f16v4stacc"];

#[derive(Default)]
struct Macros(String);

impl Macros {
    fn define(&mut self, name: &str, rest: &str) {
        let _ = writeln!(self.0, "#define __builtin_ipu_{name}{rest}");
    }

    fn alias(&mut self, name: &str, function: &str) {
        self.define(name, &format!(" ::tilesim::builtin::{function}"));
    }

    fn unlisted(&mut self, name: &str, function: &str) {
        self.define(
            name,
            &format!(" {UNLISTED}(__builtin_ipu_{name}) ::tilesim::builtin::{function}"),
        );
    }
}

/// Each word of a row's second column, after that row's first.
fn pairs(table: &[(&'static str, &'static str)]) -> Vec<(&'static str, &'static str)> {
    let row = |&(first, names): &(_, &'static str)| {
        names.split_whitespace().map(move |name| (first, name))
    };
    table.iter().flat_map(row).collect()
}

pub fn macros() -> String {
    let mut macros = Macros::default();
    for name in PLAIN.split_whitespace() {
        macros.alias(name, name);
    }
    for (names, listed) in TYPED {
        for name in names.split_whitespace() {
            macros.alias(name, name);
            for prefix in PREFIXES {
                if listed.contains(&prefix) {
                    macros.alias(&format!("{prefix}{name}"), name);
                } else {
                    macros.unlisted(&format!("{prefix}{name}"), name);
                }
            }
        }
    }
    for (function, name) in pairs(&RENAMED) {
        macros.alias(name, function);
    }
    macros.unlisted("not_i32", "bit_not");
    for name in REFUSED {
        let value = "::tilesim::detail::AnyType()";
        macros.define(name, &format!("(...) ({REFUSAL}(__builtin_ipu_{name}), {value})"));
    }
    macros.0
}
