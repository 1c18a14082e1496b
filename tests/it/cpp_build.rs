//! Compiling C++ codelets: errors, refusals, the cache, odd names and interruptions.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::command::Ran;
use crate::cpp::{Project, execute, line_of, program, source};

const FILL: &str = "#include <poplar/Vertex.hpp>\n#include \"value.h\"\n\
    struct Fill : poplar::Vertex { poplar::Output<int> out; void compute() { *out = VALUE * N + other(); } };\n";

fn with_files(files: Value, vertex: &str) -> Value {
    json!({"format": 1, "codelets": files, "tensors": {"out": {"dtype": "i32", "shape": [1]}},
           "steps": [execute(vertex, json!({"out": "out"}))]})
}

/// Writes a compiler that runs `script` first, and gives its path.
fn wrapped_compiler(project: &Project, script: &str) -> std::path::PathBuf {
    project.write("cxx", format!("#!/bin/sh\n{script}\nexec {} \"$@\"\n", project.compiler));
    std::fs::set_permissions(project.path("cxx"), PermissionsExt::from_mode(0o755)).unwrap();
    project.path("cxx")
}

#[test]
fn a_compile_error_points_at_the_users_line() {
    for project in Project::both() {
        project.write(
            "bad.cpp",
            "#include <poplar/Vertex.hpp>\n\nint f() { return __builtin_ipu_nothing(); }\n",
        );
        project
            .tilesim(&["codelets", "bad.cpp"])
            .tells(2, &["\nbad.cpp:3:", "__builtin_ipu_nothing", "\"ipu\": false"]);
    }
}

#[test]
fn without_a_compiler_the_message_says_what_to_install() {
    let Some(project) = Project::new() else { return };
    let file = source("shapes.cpp");
    let without = |arguments: &[&str]| {
        Ran::of(project.command(arguments).env_remove("CXX").env("PATH", project.path("")))
    };
    without(&["codelets", file.to_str().unwrap()]).tells(2, &["install g++"]);
    without(&["codelets"]).ok();
    Ran::of(project.command(&["codelets", file.to_str().unwrap()]).env("CXX", "no-such-cxx"))
        .tells(2, &["`no-such-cxx`", "install g++"]);
}

#[test]
fn old_code_runs_with_warnings_and_what_cannot_run_is_refused_where_it_is_reached() {
    let at = |marker| line_of("legacy.cpp", marker);
    let tensors = json!({"x": {"dtype": "f32", "shape": [2], "values": [5, 0]}, "out": {"dtype": "f32", "shape": [1], "values": [3]}});
    let with =
        |name, fields| program("legacy.cpp", tensors.clone(), json!([execute(name, fields)]));
    let mut double = with("Double", json!({"x": "out"}));
    for project in Project::both() {
        let old = with("Old", json!({"in": "x", "out": "out"}));
        project.run(&old, &[]).tells(
            0,
            &[&at("Cursor writable"), &at("(unsigned)writable"), "`size()` does not compile"],
        );
        assert_eq!(project.out::<f32>(&old, &[]), [7.0]);
        assert_eq!(project.out::<f32>(&double, &[]), [6.0]);
        let assembly = format!("{}: `send` cannot run here", at("asm volatile(\"send"));
        project
            .run(&with("Sends", json!({"x": "out"})), &[])
            .tells(2, &[&assembly, "vertex Sends, tile 0", "\"ipu\": false"]);
        project
            .tilesim(&["codelets", source("legacy.cpp").to_str().unwrap()])
            .tells(2, &[&assembly]);
        let builtin = format!("{}: `__builtin_ipu_f16v4stacc` cannot run here", at("_f16v4stacc"));
        project.run(&with("Untyped", json!({"x": "out"})), &[]).tells(2, &[&builtin]);
        project
            .run(&with("Calls", json!({"x": "out"})), &[])
            .tells(2, &["`written_in_assembly` is declared", &at("float written_in")]);
    }
    double["codelets"] = json!([{"file": source("legacy.cpp"), "ipu": false}]);
    if let Some(project) = Project::new() {
        assert_eq!(project.out::<f32>(&double, &[]), [6.0]);
    }
}

/// One test, because each compilation takes a while.
#[test]
fn the_cache_follows_content_and_odd_names_stay_text() {
    let Some(project) = Project::new() else { return };
    let (name, folder) = ("-o \"q'$(touch x)\\ <b>é.cpp", "=@in clude");
    let text = [b"\xef\xbb\xbf// caf\xe9\r\n", FILL.replace('\n', "\r\n").as_bytes()].concat();
    std::fs::write(project.path(name), text).unwrap();
    project.write("other.cpp", "int other() { return 1; }");
    project.write(&format!("{folder}/value.h"), "#define VALUE 2\nint other();");
    let files = json!([{"file": name, "include": [folder], "define": ["N=10"]}, "other.cpp"]);
    project.write("program.json", with_files(files.clone(), "Fill").to_string());

    let log = project.path("log");
    let compiler = wrapped_compiler(&project, &format!("echo >> '{}'", log.display()));
    // The value, and whether the compiler ran.
    let run = || {
        let mut command =
            project.command(&["run", "program.json", "--dump", "out", "--format", "hex"]);
        let ran =
            Ran::of(command.env("CXX", &compiler).env("TILESIM_CACHE", project.path("cache"))).ok();
        (i32::from_str_radix(ran.stdout.trim(), 16).unwrap(), std::fs::remove_file(&log).is_ok())
    };
    assert_eq!(run(), (21, true));
    project.write("other.cpp", "int other() { return 1; }");
    assert_eq!(run(), (21, false));
    project.write(&format!("{folder}/value.h"), "#define VALUE 3\nint other();");
    assert_eq!(run(), (31, true));
    // A header beside the file hides the one in the include folder.
    project.write("value.h", "#define VALUE 4\nint other();");
    assert_eq!(run(), (41, true));

    project.write("program.json", with_files(files, "Fill>(); int x; //\"\n#error").to_string());
    let mut command = project.command(&["run", "program.json"]);
    Ran::of(command.env("CXX", &compiler).env("TILESIM_CACHE", project.path("cache")))
        .tells(2, &["have no vertex"]);
    assert!(!log.exists(), "a vertex's name never reaches the compiler");
    let define = with_files(json!([{"file": "other.cpp", "define": ["N=1\n#error"]}]), "Fill");
    project.run(&define, &[]).tells(2, &["must be one line"]);
}

#[track_caller]
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A process that has ended may linger until it is waited for, but it has no command line.
fn has_ended(pid: &str) -> Option<()> {
    std::fs::read(format!("/proc/{}/cmdline", pid.trim()))
        .unwrap_or_default()
        .is_empty()
        .then_some(())
}

#[test]
fn killing_tilesim_ends_the_compiler_and_removes_its_files() {
    let Some(project) = Project::new() else { return };
    let compiler = wrapped_compiler(
        &project,
        &format!("echo $$ > '{}'; exec sleep 100", project.path("pid").display()),
    );
    let mut command = project.command(&["codelets", source("shapes.cpp").to_str().unwrap()]);
    let mut tilesim =
        command.env("CXX", compiler).env("TILESIM_CACHE", project.path("cache")).spawn().unwrap();
    let pid = eventually(|| {
        std::fs::read_to_string(project.path("pid")).ok().filter(|pid| pid.ends_with('\n'))
    });
    tilesim.kill().and_then(|()| tilesim.wait()).unwrap();
    eventually(|| has_ended(&pid));
    eventually(|| (project.path("cache/cpp").read_dir().unwrap().count() == 0).then_some(()));
}

#[test]
fn killing_tilesim_ends_a_codelet_that_loops() {
    let Some(project) = Project::new() else { return };
    let tensors =
        json!({"x": {"dtype": "f32", "shape": [8]}, "out": {"dtype": "f32", "shape": [8]}});
    let endless = program(
        "faults.cpp",
        tensors,
        json!([execute("Endless<true>", json!({"in": "x", "out": "out"}))]),
    );
    project.write("program.json", endless.to_string());
    let mut tilesim =
        project.command(&["run", "program.json"]).stderr(Stdio::null()).spawn().unwrap();
    let parent = format!("PPid:\t{}\n", tilesim.id());
    let is_runner = |pid: &String| {
        let read =
            |part| std::fs::read_to_string(format!("/proc/{pid}/{part}")).unwrap_or_default();
        read("status").contains(&parent)
            && read("maps").contains("memfd:tilesim")
            && read("cmdline").starts_with(env!("CARGO_TARGET_TMPDIR"))
    };
    let pids = || {
        std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
    };
    let runner = eventually(|| {
        pids().find(|pid| {
            is_runner(pid)
                && !std::fs::read_link(format!("/proc/{pid}/exe"))
                    .is_ok_and(|exe| exe.ends_with("tilesim"))
        })
    });
    tilesim.kill().and_then(|()| tilesim.wait()).unwrap();
    eventually(|| has_ended(&runner));
}
