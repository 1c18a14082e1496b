//! A command's status and files do not depend on its readers, and its outputs spare its inputs.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::process::Stdio;

use serde_json::json;
use tilesim::Array;

use crate::command::Folder;

/// The regular files of a folder.
fn contents(folder: &Folder) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(folder.path("")).unwrap().flatten();
    let file = |entry: fs::DirEntry| {
        Some((entry.file_name().into_string().ok()?, fs::read(entry.path()).ok()?))
    };
    entries.filter(|entry| entry.file_type().unwrap().is_file()).filter_map(file).collect()
}

/// Files for commands that print more than a pipe holds.
fn talkative() -> Folder {
    let folder = Folder::new();
    let print = json!({"op": "repeat", "count": 200, "steps": [{"op": "print", "x": "x[0:100]"}]});
    let x = json!({"dtype": "f32", "shape": [20_000], "values": 1});
    let one = json!({"dtype": "f32", "shape": [1], "hex": "3f800000"});
    let (inputs, expect) = (json!({"x": one}), json!({"out": one}));
    let id = "wrong".repeat(20_000);
    folder
        .write("p.json", json!({"target": {"tiles": 4}, "tensors": {"x": x}, "steps": [print]}))
        .write("bad.jsonl", json!({"id": id, "op": "negate", "inputs": inputs, "expect": expect}));
    for (name, value) in [("ones.npy", 1f32), ("twos.npy", 2.0)] {
        Array::new(&[20_000], &[value; 20_000]).unwrap().save(folder.path(name)).unwrap();
    }
    folder
}

#[derive(Clone, Copy, Debug)]
enum Reader {
    Patient,
    Gone,
    Leaving,
    FullDisk,
}

/// Runs a command whose stdout and stderr go to `reader`, and gives its status and its files.
fn ending(line: &str, reader: Reader) -> (i32, BTreeMap<String, Vec<u8>>) {
    let folder = talkative();
    let (mut pipe, writer) = std::io::pipe().unwrap();
    let sink = || match reader {
        Reader::FullDisk => Stdio::from(File::create("/dev/full").unwrap()),
        _ => writer.try_clone().unwrap().into(),
    };
    let mut child = folder.line(line).stdout(sink()).stderr(sink()).spawn().unwrap();
    drop(writer);
    match reader {
        Reader::Patient => drop(pipe.read_to_end(&mut Vec::new())),
        Reader::Leaving => drop(pipe.read(&mut [0])),
        Reader::Gone | Reader::FullDisk => {}
    }
    drop(pipe);
    (child.wait().unwrap().code().unwrap(), contents(&folder))
}

#[test]
#[cfg(target_os = "linux")]
fn no_reader_changes_the_status_or_the_files() {
    for (line, status, written) in [
        ("dump uniform --size 20000 --format csv -o out.npy", 0, 1),
        ("run p.json --output x=out.npy --report out.html --dump x --format hex", 0, 2),
        ("run p.json --output x=out.npy --report out.html --expect x=twos.npy", 1, 1),
        ("run p.json --output x=/dev/stdout --output x=out.npy", 0, 1),
        ("run p.json --report /dev/stdout --expect x=twos.npy", 1, 0),
        ("diff ones.npy twos.npy --json --report out.html", 1, 1),
        ("diff ones.npy twos.npy --report /dev/stdout", 1, 0),
        ("verify bad.jsonl", 1, 0),
        ("verify bad.jsonl --json", 1, 0),
        ("record p.json --input x=twos.npy", 0, 0),
        ("run absent.json", 2, 0),
        ("stream --bytes 200000", 0, 0),
        ("codelets", 0, 0),
        ("schema", 0, 0),
        ("man", 0, 0),
    ] {
        let read = ending(line, Reader::Patient);
        assert_eq!((read.0, read.1.len()), (status, 4 + written), "{line}");
        for reader in [Reader::Gone, Reader::Leaving] {
            assert!(ending(line, reader) == read, "{line}: {reader:?}");
        }
        // A success whose results are lost is the one status that changes.
        if !line.contains("/dev/stdout") {
            let expected = (if status == 0 { 2 } else { status }, read.1);
            assert!(ending(line, Reader::FullDisk) == expected, "{line}");
        }
    }
    assert_eq!(ending("record p.json -o v.jsonl", Reader::FullDisk).0, 0);
}

/// A program with the tensor files `w.npy` and `both.npz`, and other names for some files.
fn with_inputs() -> Folder {
    let folder = Folder::new();
    let x = json!({"dtype": "f32", "shape": [2], "values": [1, 2]});
    let w = json!({"dtype": "f32", "shape": [2], "file": "w.npy"});
    let steps = json!([{"op": "add", "a": "x", "b": "w", "out": "w"}]);
    folder.write("p.json", json!({"tensors": {"x": x, "w": w}, "steps": steps}));
    Array::new(&[2], &[10f32, 20.0]).unwrap().save(folder.path("w.npy")).unwrap();
    folder.run("run p.json --output x=both.npz --output w=./both.npz --output x=x.npy").ok();
    folder
        .shell("mkdir d; ln -s p.json soft.json; ln p.json hard.json; ln -s new.npy ahead.npy")
        .ok();
    folder
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let folder = with_inputs();
    let before = contents(&folder);
    for (line, words) in [
        ("run p.json --output x=p.json", "the program"),
        ("run p.json --output x=soft.json", "the program"),
        ("run soft.json --output x=hard.json", "the program"),
        ("run p.json --report d/../p.json", "the program"),
        ("run p.json --report w.npy", "tensor `w`"),
        ("run p.json --output x=w.npy", "tensor `w`"),
        ("run p.json --input x=x.npy --report x.npy", "an input"),
        ("run p.json --expect x=x.npy --output x=x.npy", "--expect"),
        ("run p.json --input x=both.npz --output x=both.npz", "lose its array `w`"),
        ("run p.json --output x=new.npy --output w=d/../new.npy", "named twice"),
        ("run p.json --output x=new.npy --output w=ahead.npy", "named twice"),
        ("run p.json --output x=new.npy --report ./new.npy", "another output"),
        ("record p.json -o p.json", "the program"),
        ("record p.json --append -o w.npy", "tensor `w`"),
        ("record p.json --input x=x.npy -o x.npy", "an input"),
        ("diff x.npy w.npy --report ./w.npy", "an input"),
    ] {
        folder.run(line).tells(2, &[words]);
        assert!(contents(&folder) == before, "{line}");
    }
}

#[test]
fn a_tensor_file_is_updated_in_place() {
    let folder = with_inputs();
    let values = |name| Array::load(folder.path(name)).unwrap().values::<f32>().unwrap().to_vec();
    folder.run("run p.json --output w=w.npy").ok();
    assert_eq!(values("w.npy"), [11.0, 22.0]);
    folder.run("run p.json --input x=x.npy --output w=x.npy").ok();
    assert_eq!(values("x.npy"), [12.0, 24.0]);
    folder.run("dump dropout --input x.npy --keep 0 -o x.npy").ok();
    assert_eq!(values("x.npy"), [0.0, 0.0]);
    folder.run("run p.json --input w=both.npz --output x=both.npz --output w=both.npz").ok();
    assert!(folder.run("diff both.npz both.npz --name x").ok().stdout.contains("all 2 f32"));
}

#[test]
fn no_output_replaces_a_codelet_or_its_header() {
    if crate::cpp::Project::new().is_none() {
        return;
    }
    let folder = Folder::new();
    let huge = json!({"x": {"dtype": "f32", "shape": [1_000_000], "tile": 0}});
    folder
        .write("c.cpp", "#include \"macros.h\"")
        .write("macros.h", "#define N 1")
        .write("p.json", json!({"codelets": ["c.cpp"]}))
        .write("huge.json", json!({"codelets": ["c.cpp"], "tensors": huge}));
    let before = contents(&folder);
    for source in ["c.cpp", "macros.h"] {
        folder.run(&format!("run p.json --report {source}")).tells(2, &[source, "a source file"]);
        folder.run(&format!("record p.json -o {source}")).tells(2, &[source, "a source file"]);
        // This program fails before its C++ files are read.
        folder.run(&format!("run huge.json --report {source}")).tells(1, &["not a web page"]);
    }
    assert!(contents(&folder) == before);
    folder.write("page.html", "earlier").run("run huge.json --report page.html").tells(1, &[]);
    assert!(folder.read("page.html").contains("tile-memory"));
}

#[test]
fn a_huge_view_is_streamed_cut_short_or_refused() {
    let folder = Folder::new();
    let x = json!({"dtype": "f64", "shape": [1024], "values": 1});
    let view = |rows: usize| json!({"of": "x", "broadcast": [rows, 1024]});
    let views = json!({"large": view(33 << 10), "huge": view(1 << 29)});
    folder.write("p.json", json!({"target": {"tiles": 2}, "tensors": {"x": x}, "views": views}));
    for flags in ["--dump large", "--dump huge", "--expect huge=x.npy", "--output huge=x.npy"] {
        folder.run(&format!("run p.json {flags}")).tells(2, &["repeats elements", "limit"]);
    }
    folder.run("record p.json --tensor huge").tells(2, &["--tensor", "repeats elements"]);
    folder.run("run p.json --dump huge[7] --report page.html").ok();
    assert!(folder.read("page.html").contains("huge (the start of [536870912, 1024])"));
    let script =
        "ulimit -d 100000; tilesim run p.json --threads 1 --output large=/dev/stdout | wc -c";
    assert_eq!(folder.shell(script).ok().stdout.trim(), (33 << 23).to_string());
}
