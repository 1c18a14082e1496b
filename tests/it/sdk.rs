//! Poplar host programs, built as their users would build them. The programs are in `tests/sdk`.

use std::path::Path;
use std::process::{Command, Output};
use std::sync::LazyLock;

use tempfile::TempDir;
use tilesim::{Array, Engine, Graph, Mapping, Options, Program};

use crate::support::{has, tiles};

const SMALL_PRINTS: &str = "x: [2.0000000 5.0000000 8.0000000]\n";

/// Its name needs quoting. It is kept between runs, since a static is never dropped.
static SDK: LazyLock<String> = LazyLock::new(|| {
    let folder = format!("{}/it's an sdk", env!("CARGO_TARGET_TMPDIR"));
    let made = Command::new(env!("CARGO_BIN_EXE_tilesim")).args(["sdk", &folder]).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    folder
});

/// A copy of the programs' folder.
struct Project(TempDir);

impl Project {
    fn needing(tools: &[&str]) -> Option<Self> {
        if !tools.iter().all(|tool| has(tool)) {
            return None;
        }
        let project = Self(TempDir::new().unwrap());
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sdk/.");
        assert!(
            Command::new("cp")
                .arg("-r")
                .arg(sources)
                .arg(project.0.path())
                .status()
                .unwrap()
                .success()
        );
        Some(project)
    }

    fn shell(&self, script: &str) -> Output {
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!(". \"$SDK/enable.sh\"; {script}")]).env("SDK", &*SDK);
        shell.env("TILESIM_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/sdk-cache"));
        shell.current_dir(self.0.path()).output().unwrap()
    }

    /// Gives stdout and stderr.
    #[track_caller]
    fn ends_with(&self, status: i32, script: &str) -> (String, String) {
        let output = self.shell(script);
        let [out, err] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert_eq!(output.status.code(), Some(status), "{script}\n{out}\n{err}");
        (out, err)
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
}

#[test]
fn a_makefile_builds_a_program_whose_race_only_the_checker_finds() {
    let Some(project) = Project::needing(&["g++", "make"]) else { return };
    project.ends_with(0, "make CXX=g++; rm -r scale.cpp include");
    assert_eq!(project.ends_with(0, "./small race"), ("1472 tiles\n".into(), SMALL_PRINTS.into()));
    project.ends_with(0, "TILESIM_CHECK=1 ./small");

    let (out, err) = project.ends_with(1, "TILESIM_CHECK=1 TILESIM_REPORT=r.html ./small race");
    assert_eq!(out, "1472 tiles\n");
    assert_has(
        &err,
        &["error[race]", "`lastWins` (compute set at small.cpp:", "x[1]", "at scale.cpp:14"],
    );
    assert_has(&project.ends_with(0, "cat r.html").0, &["lastWins"]);
    let (_, err) =
        project.ends_with(0, "TILESIM_CHECK=1 TILESIM_ALLOW='misaligned race:Racy' ./small race");
    assert_has(&err, &["warning[race]"]);
    assert_eq!(project.ends_with(0, "TILESIM_TARGET=gc2 ./small").0, "1216 tiles\n");
    assert_has(
        &project.ends_with(0, "! TILESIM_THREADS=many ./small").1,
        &["TILESIM_THREADS: `many`"],
    );
}

#[test]
fn cmake_finds_the_package() {
    let Some(project) = Project::needing(&["g++", "clang++-16", "cmake", "make"]) else { return };
    project.ends_with(0, "cmake -B build -DCMAKE_CXX_COMPILER=clang++-16; cmake --build build");
    assert_eq!(project.ends_with(0, "cd build; unset LD_LIBRARY_PATH; ./small").1, SMALL_PRINTS);
}

#[test]
fn the_host_api_does_what_the_manual_says() {
    let Some(project) = Project::needing(&["g++", "clang++-16"]) else { return };
    project.ends_with(0, "clang++-16 -std=c++11 -Wall -Wextra -Werror -fsyntax-only api.cpp");
    project.ends_with(0, "g++ -std=c++20 -Wall -Wextra -Werror api.cpp -lpoplar -o api");
    let silent = "views programs streams functions modes windows remote store elementwise expressions \
        reductions products slices loops activations utilities refusals";
    for part in silent.split_whitespace() {
        assert_eq!(
            project.ends_with(0, &format!("./api {part}")),
            ("done\n".into(), String::new())
        );
    }
    assert_eq!(project.ends_with(0, "./api memory"), ("poke 0done\n".into(), String::new()));
    assert_has(&project.ends_with(0, "./api generators").1, &["warning[library-fault]"]);
    assert_has(&project.ends_with(0, "./api mappings").1, &["warning[tile-memory]"]);
    // Each of two engines counts twice, and warns once.
    assert_eq!(project.ends_with(0, "./api cycles").1.matches("not measurements").count(), 2);
    assert_has(&project.ends_with(0, "./api assembly").1, &["stream.cpp:8", "without `__IPU__`"]);
    let overridden = r#"! POPLAR_ENGINE_OPTIONS='{"debug.nanOverflowMode": false}' ./api modes"#;
    assert_has(&project.ends_with(0, overridden).1, &["nanOverflowMode"]);
    let printed = "m: [\n  [ 2.000000  6.500000]\n  [-1.000000 19.750000]\n]\n\
        list: [   0    1    2 ...  998  999 1000]\n7\n{-1.00e+00,\n  1.98e+01}\n";
    assert_eq!(project.ends_with(0, "./api printing").1, printed);

    let (out, err) = project.ends_with(1, "TILESIM_CHECK=1 ./api faults");
    assert_eq!(out, "poke 0poke 2done\n");
    let headings: Vec<_> =
        err.lines().filter_map(|line| line.split_once("]: ")).map(|(head, _)| head).collect();
    assert_eq!(
        headings,
        ["warning[uninitialised", "error[uninitialised", "error[uninitialised"],
        "{err}"
    );

    assert_eq!(project.ends_with(0, "rm codelets.cpp; ./api restore").1, "out: [-3230]\n");
    let (_, err) = project.ends_with(0, "sed -i s/weights/heights/ stored; ! ./api restore");
    assert_has(&err, &["the file is damaged"]);
}

#[test]
fn popc_joins_files_and_refuses_bad_ones() {
    let Some(project) = Project::needing(&["g++"]) else { return };
    assert!(project.ends_with(0, "popc --version").0.starts_with("POPLAR version 3.3.0 (tilesim"));
    project.ends_with(0, "popc -Iinclude -DFACTOR=2 scale.cpp -o a.gp; popc a.gp a.gp -o b.gp");
    let joined = std::fs::read(project.0.path().join("b.gp")).unwrap();
    let sources = tilesim::sdk::gp_sources(&joined).unwrap();
    let names: Vec<_> = sources.iter().map(|path| path.file_name().unwrap()).collect();
    assert_eq!(names, ["factor.h", "scale.cpp", "factor.h", "scale.cpp"]);
    assert!((0..joined.len()).all(|len| tilesim::sdk::gp_sources(&joined[..len]).is_err()));

    for (script, words) in [
        ("sed s/Scale/Scald/ a.gp >c.gp; popc c.gp -o d.gp", "c.gp: the file is damaged"),
        ("sed '1s/1/2/' a.gp >c.gp; popc c.gp -o d.gp", "has format 2"),
        ("echo other >c.gp; popc c.gp -o d.gp", "the vendor's"),
        ("echo '#error wrong' >c.cpp; popc c.cpp -o d.gp", "c.cpp:1"),
        ("popc scale.cpp -o scale.cpp", "is a source file"),
        ("echo 'jmp 1' >c.S; popc c.S -o d.gp", "c.S:1: `jmp` is neither"),
        ("popc --emit-llvm scale.cpp", "lacks `--emit-llvm`"),
    ] {
        assert_has(&project.ends_with(2, script).1, &[words]);
    }
    assert!(!project.0.path().join("d.gp").exists());
    let refusal = tilesim::sdk::install(project.0.path(), Path::new("tilesim")).unwrap_err();
    assert_has(&refusal.to_string(), &["holds other files"]);
}

#[test]
fn a_program_file_has_a_switch() {
    let text = r#"{"tensors": {"n": {"dtype": "u32", "shape": [], "values": 7}}, "steps": [
        {"op": "switch", "value": "n", "else": [{"op": "print", "x": "n", "name": "none"}],
         "cases": [{"case": 1, "steps": []}, {"case": 7, "steps": [{"op": "print", "x": "n"}]}]}]}"#;
    let mut engine = Program::parse(text, ".").unwrap().load(Options::default()).unwrap();
    engine.run().unwrap();
    assert_eq!(engine.printed(), "n: u32 [] [7]\n");
}

#[test]
fn a_switch_runs_one_branch() {
    let mut graph = Graph::new(tiles(1));
    let mut ints = |name, values: &[i32]| {
        graph
            .tensor_from(name, &Array::new(&[values.len()], values).unwrap(), &Mapping::default())
            .unwrap()
    };
    let (value, marks, out) =
        (ints("value", &[0]), ints("marks", &[10, 20, 30]), ints("out", &[0]));
    let branch = |graph: &mut Graph, case: Option<usize>| {
        let mark = case.unwrap_or(2);
        graph.copy(&marks.slice(mark..mark + 1)?, &out)
    };
    assert!(graph.switch(&value, &[1, 1], branch).is_err());
    graph.switch(&value, &[5, -1], branch).unwrap();
    let mut engine = Engine::new(graph).unwrap();
    for (given, expected) in [(5, 10), (-1, 20), (0, 30)] {
        engine.write(&value, &Array::new(&[1], &[given]).unwrap()).unwrap();
        engine.run().unwrap();
        assert_eq!(engine.read(&out).unwrap().values::<i32>().unwrap(), [expected]);
    }
}
