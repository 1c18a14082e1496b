//! The chip's C++ on a host's compilers: what tilesim adds, and that it breaks nothing.

use std::process::Command;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use tilesim::Array;

use crate::cpp::{Project, execute, line_of, program, source};
use crate::support::seeded;

/// A program of this text, whose vertex `Test` writes one `int`.
fn with_text(project: &Project, text: &str) -> Value {
    project.write("test.cpp", format!("#include <poplar/Vertex.hpp>\n{text}"));
    json!({"codelets": ["test.cpp"], "tensors": {"out": {"dtype": "i32", "shape": [1]}},
           "steps": [execute("Test", json!({"out": "out"}))]})
}

fn computing(declarations: &str, value: &str) -> String {
    format!(
        "{declarations}\nstruct Test : poplar::Vertex {{\n  poplar::Output<int> out;\n  \
         void compute() {{ *out = {value}; }}\n}};\n"
    )
}

/// A program that runs each of these vertices, which assert what they know.
fn asserting(file: &str, vertices: &[&str], fields: &Value) -> Value {
    let steps: Value = vertices.iter().map(|vertex| execute(vertex, fields.clone())).collect();
    program(file, json!({"out": {"dtype": "i32", "shape": [1], "values": 0}}), steps)
}

#[test]
fn the_chips_types_and_builtins_behave_as_there() {
    let vertices = ["Widths", "Halves", "Vectors", "Builtins", "Arrows"];
    let facts = asserting("chip.cpp", &vertices, &json!({"one": 1}));
    for project in Project::both() {
        for options in [&[][..], &["--check"]] {
            assert_eq!(project.run(&facts, options).ok().stderr, "", "{}", project.compiler);
        }
    }
}

#[test]
fn what_the_host_compiles_still_compiles_and_means_the_same() {
    for project in Project::both() {
        let mut compile = Command::new(project.compiler);
        compile
            .args(["-std=gnu++17", "-w", "-o"])
            .arg(project.path("host"))
            .arg(source("valid.cpp"));
        assert!(compile.status().unwrap().success());
        assert!(Command::new(project.path("host")).status().unwrap().success());
        let valid = asserting("valid.cpp", &["Valid"], &json!({}));
        assert_eq!(project.run(&valid, &[]).ok().stderr, "", "{}", project.compiler);
    }
}

/// C++ text, with the value and the type that it has on the chip.
#[derive(Clone, Debug)]
struct Expression {
    text: String,
    value: i32,
    /// A position in [`TYPES`].
    rank: usize,
}

const TYPES: [&str; 4] = ["int", "half", "float", "double"];

fn conditional() -> impl Strategy<Value = Expression> {
    let leaves = [
        ("0", 0, 0),
        ("::two", 2, 0),
        ("h", 3, 1),
        ("std::max<half>(h,4)", 4, 1),
        ("pick<1,2>(h)", 3, 1),
        ("5.f", 5, 2),
        (".6e+1", 6, 3),
    ];
    let leaves =
        leaves.map(|(text, value, rank)| Expression { text: text.to_owned(), value, rank });
    let conditions =
        [("h>0", true), ("h<2", false), ("std::is_same_v<half,int>", false), ("h", true)];
    prop::sample::select(leaves.to_vec()).prop_recursive(3, 8, 2, move |arm| {
        let spaces = prop::sample::select(vec!["", " ", "\n"]);
        let parts = (prop::sample::select(conditions.to_vec()), arm.clone(), arm, spaces);
        parts.prop_map(|((condition, holds), a, b, space)| {
            // A colon must stay apart from `::`.
            let gap = if b.text.starts_with(':') { " " } else { space };
            Expression {
                text: format!("{condition}{space}?{space}{}{space}:{gap}{}", a.text, b.text),
                value: if holds { a.value } else { b.value },
                rank: a.rank.max(b.rank),
            }
        })
    })
}

#[test]
fn a_conditional_has_the_chips_type_however_it_is_nested_and_spaced() {
    let mut runner = TestRunner::new(seeded(1));
    let mut text = "#include <algorithm>\nint two = 2;\n\
        template <int, int> half pick(half x) { return x; }\nint all(half h) {\n"
        .to_owned();
    for _ in 0..40 {
        let Expression { text: expression, value, rank } =
            conditional().new_tree(&mut runner).unwrap().current();
        text += &format!(
            "{{ auto x={expression};static_assert(std::is_same_v<decltype(x),{}>);assert(x=={value}); }}\n",
            TYPES[rank]
        );
    }
    for project in Project::both() {
        let program = with_text(&project, &computing(&format!("{text}return 7; }}"), "all(3)"));
        assert_eq!(project.out::<i32>(&program, &[]), [7]);
    }
}

/// Each needs a rule to be dropped, on its first line.
#[test]
fn code_that_needs_looser_rules_runs_and_is_told_what_differs() {
    let Some(project) = Project::new() else { return };
    // Arm has no second signed type of 32 bits.
    let (size, overloaded) = if cfg!(target_arch = "x86_64") {
        (4, "differ from `int`")
    } else {
        (8, "the host's `long`")
    };
    let mut cases = vec![
        (
            "long f(long) { return 1; } int f(int) { return 2; }",
            "f(0L) + sizeof(long)",
            1 + size,
            overloaded,
        ),
        ("static_assert(sizeof(long) == 8);", "(1L << 40) >> 39", 2, "the host's `long`"),
        ("struct A { A(float) {} } a = INFINITY; half h;", "1", 1, "`INFINITY` is a NaN"),
        ("constexpr int CTXT_WORKERS = 3;", "CTXT_WORKERS", 3, ""),
    ];
    if project.compiler == "g++" {
        cases.push((
            "constexpr double e = exp(1.0);",
            "e + log(1.0 + __builtin_ipu_get_tile_id())",
            2,
            "",
        ));
    }
    for (declarations, value, result, warning) in cases {
        let program = with_text(&project, &computing(declarations, value));
        let ran = project.run(&program, &[]).tells(0, &[warning]);
        assert_eq!(ran.stderr.contains("test.cpp:2"), !warning.is_empty(), "{}", ran.stderr);
        assert_eq!(project.out::<i32>(&program, &[]), [result]);
    }
}

#[test]
fn looser_rules_do_not_let_a_mistake_through() {
    for project in Project::both() {
        let mistake = computing("half f(half h) { return h ? h : 0; }\nint *p = 5;", "1");
        let ran = project.run(&with_text(&project, &mistake), &[]).tells(2, &["\ntest.cpp:3:"]);
        assert!(!ran.stderr.contains("test.cpp:2:"), "{}", ran.stderr);
    }
}

#[test]
fn a_c_file_is_c_and_may_use_the_chips_names() {
    for project in Project::both() {
        let declared =
            "extern \"C\" { int first(const void *); int twice(half); }\nconst int in = 3;";
        let mut program = with_text(&project, &computing(declared, "first(&in) + twice(5)"));
        project.write(
            "plain.c",
            "int first(const void *new) { const int *p = new; return *p + sizeof(long); }",
        );
        project.write("chip.c", "int twice(half h) { _Bool on = 1; return on * (h + h); }");
        program["codelets"] = json!(["test.cpp", "plain.c", "chip.c"]);
        assert_eq!(project.out::<i32>(&program, &["--check"]), [17]);
    }
}

#[test]
fn the_hosts_widths_and_types_that_poplar_lacks_get_a_warning_at_their_line() {
    for project in Project::both() {
        let listed = project.tilesim(&["codelets", source("fields.cpp").to_str().unwrap()]).ok();
        for (marker, words) in [
            ("// double", "field `out` is a `InOut<Vector<double>>`"),
            ("// measures", "a pointer has 8 bytes"),
            ("// overlays", "`Node` is laid out as on the host"),
            ("// narrows", "a pointer is cast to 32 bits"),
            ("// unlisted", "`__builtin_ipu_f32exp` is not in the list"),
        ] {
            let line = line_of("fields.cpp", marker);
            let mut warnings = listed.stderr.split("warning[codelet]");
            let is_told =
                warnings.any(|warning| warning.contains(words) && warning.contains(&line));
            assert!(is_told, "{}: no `{words}` in {}", project.compiler, listed.stderr);
        }
    }
}

#[test]
fn a_long_field_has_32_bits_unless_it_is_given_64() {
    let Some(project) = Project::new() else { return };
    let shift = |dtype: &str, by: u32| {
        let step = execute("Shift<long>", json!({"by": by, "out": "out", "start": -3}));
        program("fields.cpp", json!({"out": {"dtype": dtype, "shape": [1]}}), json!([step]))
    };
    let warning = "is given 64 bits, and on the chip it has 32";
    assert!(!project.run(&shift("i32", 4), &[]).ok().stderr.contains(warning));
    assert_eq!(project.out::<i32>(&shift("i32", 4), &[]), [-48]);
    project.run(&shift("i64", 40), &[]).tells(0, &[warning]);
    assert_eq!(project.out::<i64>(&shift("i64", 40), &[]), [-3 << 40]);
    project.run(&shift("f32", 4), &[]).tells(2, &["needs i32 elements"]);
}

#[test]
fn quarters_convert_as_the_cast_does() {
    let Some(project) = Project::new() else { return };
    // Ties, subnormals and overflow, for either format.
    let sizes = (-28..22).flat_map(|power| (16..32).map(move |n| f64::from(n) * 2f64.powi(power)));
    let values: Vec<_> = sizes.flat_map(|size| [size, -size]).collect();
    for (dtype, scale) in [("f143", -3), ("f152", 2)] {
        let tensor = |dtype| json!({"dtype": dtype, "shape": [values.len()], "tile": 0});
        let mut tensors = json!({"x": tensor("f32"), "q": tensor(dtype), "out": tensor("f32")});
        tensors["x"]["values"] = json!(values);
        tensors["q"]["scale"] = json!(scale);
        let cast = |from, to| json!({"op": "cast", "x": from, "out": to});
        let encode = execute("Encode", json!({"in": "x", "out": "q"}));
        let decode = execute("Decode", json!({"rows": ["q"], "out": "out"}));
        let [expected, encoded, decoded] = [
            json!([cast("x", "q"), cast("q", "out")]),
            json!([encode, cast("q", "out")]),
            json!([cast("x", "q"), decode]),
        ]
        .map(|steps| {
            let mut program = program("fields.cpp", tensors.clone(), steps);
            program["target"]["name"] = json!("c600");
            project.out::<f32>(&program, &[])
        });
        assert_eq!(encoded, expected);
        assert_eq!(decoded, expected);
    }
}

#[test]
fn no_bit_depends_on_the_check_or_on_the_compiler() {
    let specials = [1e-40, -1e-40, 0.0, -0.0, 0.7, -1.3, 2.9, 1e-39];
    let pairs = specials.iter().flat_map(|a| specials.map(|b| (*a, b)));
    let (a, b): (Vec<f64>, Vec<f64>) = pairs.unzip();
    let tensors = json!({"out": {"dtype": "f32", "shape": [1024], "tile": 0}});
    let step = execute("Optimised", json!({"a": a, "b": b, "out": "out"}));
    let program = program("optimised.cpp", tensors, json!([step]));
    let mut results = Vec::new();
    for project in Project::both() {
        for options in [&[][..], &["--check"]] {
            project.run(&program, options).ok();
            let out = Array::load(project.path("out.npy")).unwrap();
            let bits: Vec<_> = out.values::<f32>().unwrap().iter().map(|x| x.to_bits()).collect();
            // The chip's `max` takes a subnormal for zero.
            assert_eq!(bits[2], 0);
            results.push(bits);
            let differs = (0..1024).find(|&at| results[0][at] != results[results.len() - 1][at]);
            assert_eq!(differs, None, "{} {options:?}", project.compiler);
        }
    }
}

/// The names of the vendor's compiler, each with arguments for it.
const BUILTINS: [(&str, &str); 17] = [
    (
        "",
        "get_scount_l get_scount_u get_vertex_base get_tile_id is_worker_mode get_worker_id urand32 urand64 urand_f16 urand_f32 f16v2grand f32v2grand",
    ),
    ("&h, &h, &h", "tapack"),
    ("1", "get uget ugetf bitrev8 cms sort8 swap8"),
    (
        "1, 2",
        "put uput uputf and and_i32 andc andc_i32 or or_i32 roll8l roll8r shuf8x8hi shuf8x8lo sort8x8hi sort8x8lo",
    ),
    (
        "1.f",
        "not not_f32 exp exp2 ln log2 tanh sigm f32sigm class f32class isfinite_f32 isinf_f32 isnan_f32",
    ),
    (
        "1.f, 2.f",
        "and_f32 andc_f32 or_f32 f32absadd f32absmax f32max f32min f32cmpeq f32cmpge f32cmpgt f32cmple f32cmplt f32cmpne",
    ),
    ("1.f, f2", "clamp f32clamp"),
    ("f2", "not_v2f32 f32v2class isfinite_v2f32 isinf_v2f32 isnan_v2f32"),
    (
        "f2, f2",
        "and_v2f32 andc_v2f32 or_v2f32 roll32 sort4x32hi sort4x32lo f32v2absadd f32v2absmax f32v2max f32v2min f32v2clamp f32v2axpy f32v2cmpeq f32v2cmpge f32v2cmpgt f32v2cmple f32v2cmplt f32v2cmpne",
    ),
    ("f2, 0", "f32v2rmask f32v2gina gina"),
    ("f2, f2, 0", "f32v2aop"),
    (
        "h2",
        "f16v2maxc f16v2exp f16v2exp2 f16v2ln f16v2log2 f16v2sigm f16v2sum f16v2tanh f16v2class isfinite_v2f16 isinf_v2f16 isnan_v2f16",
    ),
    ("h2, 0", "f16v2gina"),
    (
        "h2, h2",
        "f16v2absadd f16v2absmax f16v2max f16v2min f16v2clamp f16v2cmac f16v2cmpeq f16v2cmpge f16v2cmpgt f16v2cmple f16v2cmplt f16v2cmpne",
    ),
    ("h4", "f16v4maxc f16v4sum f16v4class isfinite_v4f16 isinf_v4f16 isnan_v4f16"),
    (
        "h4, h4",
        "f16v4absadd f16v4absmax f16v4max f16v4min f16v4cmac f16v4cmpeq f16v4cmpge f16v4cmpgt f16v4cmple f16v4cmplt f16v4cmpne",
    ),
    ("h4, h2", "f16v4clamp"),
];

#[test]
fn every_builtin_of_the_vendors_compiler_is_defined() {
    let mut text = "inline void all(half h, float2 f2, half2 h2, half4 h4) {\n".to_owned();
    for (arguments, names) in BUILTINS {
        text.extend(names.split(' ').map(|name| format!("__builtin_ipu_{name}({arguments});\n")));
    }
    for project in Project::both() {
        let value = "__builtin_ipu_class(half2{NAN, -0.f})[1] + __builtin_ipu_swap8(0x100)";
        let program = with_text(&project, &computing(&format!("{text}}}"), value));
        let ran = project.run(&program, &[]).ok();
        assert!(!ran.stderr.contains("not in the list"), "{}", ran.stderr);
        assert_eq!(project.out::<i32>(&program, &[]), [6]);
    }
}
