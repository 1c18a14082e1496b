//! The compilers and the caches that people have: hardened, too old, full or damaged.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;

use crate::command::Ran;
use crate::cpp::{Project, execute};

const GREET: &str = "#include <poplar/Vertex.hpp>\nstruct Greet : poplar::MultiVertex {\n  \
    void compute(unsigned id) { printf(\"hello\\n\"); printf(\"from %u\\n\", id); }\n};\n";

fn greeting(text: &str) -> Option<Project> {
    let project = Project::new()?;
    let program =
        json!({"codelets": ["greet.cpp"], "tensors": {}, "steps": [execute("Greet", json!({}))]});
    project.write("greet.cpp", text).write("program.json", program);
    Some(project)
}

/// Runs the program with a compiler of this script, in which `$cxx` is the real one.
fn run_with(project: &Project, script: &str) -> Ran {
    project.write("my cxx", format!("#!/bin/sh\ncxx={}\n{script}\n", project.compiler));
    let cxx = format!("sh '{}'", project.path("my cxx").display());
    let mut command = project.command(&["run", "program.json"]);
    Ran::of(command.env("CXX", cxx).env("TILESIM_CACHE", project.path("cache")))
}

#[test]
fn a_distributions_flags_do_no_harm_even_after_ours() {
    let Some(project) = greeting(GREET) else { return };
    let before = "-ffast-math -flto -gsplit-dwarf -fvisibility=hidden -Werror";
    let after = "-Wp,-D_FORTIFY_SOURCE=3 -Wformat -Werror=format-security -gz \
        -Wl,--compress-debug-sections=zlib -Wl,--as-needed";
    let ran = run_with(&project, &format!("exec $cxx {before} \"$@\" {after}")).ok();
    assert!(ran.stdout.contains("hello") && ran.stdout.contains("from 5"), "{}", ran.stdout);
}

#[test]
fn an_unfit_compiler_or_a_full_disk_is_named_and_the_file_is_not_blamed() {
    let Some(project) = greeting(GREET) else { return };
    let old = "exec $cxx -w -U__GNUC__ -D__GNUC__=9 -U__clang_major__ -D__clang_major__=9 \"$@\"";
    for (script, cause) in [
        (old, "this compiler is too old"),
        ("exec $cxx -nostdinc++ \"$@\"", "cannot compile tilesim's own headers"),
        ("exec $cxx \"$@\" -g0", "debug information"),
        (
            "echo 'a.s:1: fatal error: No space left on device' >&2; exit 1",
            "cannot write to the cache",
        ),
    ] {
        let ran = run_with(&project, script).tells(2, &[cause]);
        assert!(!ran.stderr.contains("does not compile"), "{}", ran.stderr);
    }
}

#[test]
fn a_damaged_cache_is_mended() {
    let Some(project) = greeting(GREET) else { return };
    let run = || run_with(&project, "exec $cxx \"$@\"").ok().stdout;
    let expected = run();
    let damages: [fn(&PathBuf); 3] = [
        |file| fs::set_permissions(file, PermissionsExt::from_mode(0o644)).unwrap(),
        // It is still JSON, and gives the vertex another base.
        |file| {
            if let Ok(text) = fs::read_to_string(file) {
                fs::write(file, text.replace("\"MultiVertex\"", "\"Vertex\"")).unwrap();
            }
        },
        |file| fs::remove_file(file).and_then(|()| fs::create_dir(file)).unwrap(),
    ];
    for damage in damages {
        let files = project.path("cache/cpp").read_dir().unwrap().map(|file| file.unwrap().path());
        files.collect::<Vec<_>>().iter().for_each(damage);
        assert_eq!(run(), expected);
    }
}

#[test]
fn what_only_clang_takes_goes_to_clang_if_there_is_one() {
    let only_clang = "struct Pair { int a, b; } pair = {.b = 1, .a = 2};\n\
        typedef float Own __attribute__((ext_vector_type(2)));\n\
        Own sorted(Own v) { return v < 0 ? v : v.yx; }\n";
    let text = format!("{GREET}{only_clang}");
    let Some(project) = greeting(&text).filter(|_| Project::both().count() == 2) else { return };
    let run = || project.command(&["run", "program.json"]);

    // g++ finds its own parts through its full path, but `as` and `ld` through PATH.
    project
        .shell("mkdir bin; for tool in g++ as ld; do ln -s \"$(command -v $tool)\" bin; done")
        .ok();
    Ran::of(run().env("PATH", project.path("bin")))
        .tells(2, &["greet.cpp:5", "if clang++ is installed"]);
    Ran::of(&mut run()).tells(0, &["greet.cpp:5", "the compiler in CXX does not take this"]);
    assert_eq!(Ran::of(run().env_remove("CXX")).ok().stderr, "");
}
