//! `tilesim dump` and `tilesim bench`.

use std::io::Read;
use std::process::Stdio;

use sha2::{Digest, Sha256};

use crate::command::Folder;

/// The first eight elements of the vector `hardware-uniform-f32-0`.
const FIRST: &str = "3f0bb5ae 3f13213a";

#[test]
fn every_format_shows_the_chips_values() {
    let dump = |format| {
        Folder::new()
            .run(&format!("dump uniform --size 8 --tiles 1 --seed 0x1,2 --format {format}"))
            .ok()
    };
    assert!(dump("hex").stdout.starts_with(FIRST));
    assert!(dump("csv").stdout.starts_with("tile,index,value,hex\n0,0,0.54574096,0x3f0bb5ae\n"));
    assert!(dump("table").stdout.contains("tile 0: elements 0..8\n         0 │     0.54574096"));
    let tile = &dump("json").json()["tiles"][0];
    assert_eq!(tile["regions"].to_string(), "[[0,8]]");
    assert!(tile["hex"].as_str().unwrap().starts_with(FIRST));
    assert_eq!(tile["values"][0].as_f64().unwrap() as f32, 0.545_740_96);
}

#[test]
fn a_large_tensor_is_summarised() {
    let text = Folder::new()
        .run("dump bernoulli --size 100000 --prob 0.25 --dtype i32 --seed 1")
        .ok()
        .stdout;
    assert!(
        text.contains("100000 elements on")
            && text.contains("min 0, max 1, mean 0.2")
            && text.contains('█'),
        "{text}"
    );
    assert!(text.lines().count() < 40);
}

#[test]
fn batches_selections_and_bench_give_one_tensor() {
    let folder = Folder::new();
    for job in [
        "normal --size 9000001 --seed 7",
        "dropout --size 70000 --dtype f16",
        "uniform --size 5000 --profile model-aox",
    ] {
        folder.run(&format!("dump {job} -o all.bin")).ok();
        let all = std::fs::read(folder.path("all.bin")).unwrap();
        let digest: String =
            Sha256::digest(&all).iter().map(|byte| format!("{byte:02x}")).collect();
        let bench = folder.run(&format!("bench {job} --backend simd --json")).ok().json();
        assert_eq!(
            (bench["sha256"].as_str(), bench["backend"].as_str()),
            (Some(&*digest), Some("simd"))
        );

        let shown = folder
            .run(&format!("dump {job} --tile 70..72 --format json --backend reference"))
            .ok()
            .json();
        let tile = &shown["tiles"][1];
        let size = tile["hex"].as_str().unwrap().find(' ').unwrap() / 2;
        let [start, end] =
            [0, 1].map(|at| tile["regions"][0][at].as_u64().unwrap() as usize * size);
        let word =
            |bytes: &[u8]| bytes.iter().rev().map(|byte| format!("{byte:02x}")).collect::<String>();
        assert_eq!(tile["tile"], 71);
        assert_eq!(
            tile["hex"],
            all[start..end].chunks(size).map(word).collect::<Vec<_>>().join(" ")
        );
    }
}

#[test]
fn one_tile_of_a_pod_needs_none_of_the_others() {
    let shown = Folder::new()
        .run("dump uniform --ipus 256 --size 30146560000 --seed 1 --tile 376831 --format json")
        .ok()
        .json();
    assert_eq!(shown["tiles"][0]["regions"][0][1], 30_146_560_000u64);
}

#[test]
fn dropout_reads_its_input() {
    let ran = Folder::new()
        .write("x.csv", "1\n2\n3\n")
        .run("dump dropout --input x.csv --keep 1 --format hex")
        .ok();
    assert_eq!(ran.stdout, "3f800000 40000000 40400000\n");
}

#[test]
fn each_refusal_names_the_cause() {
    let folder = Folder::new();
    folder.write("kept.npy", "earlier");
    for (arguments, words) in [
        ("uniform --min 2", "--min: 2.0 is above max"),
        ("uniform --max nan", "--max: NaN is not allowed"),
        ("uniform --dtype f16 --min -6e4 --max 6e4", "width of the range"),
        ("uniform --dtype i32 --max 1.5", "whole number"),
        ("normal --std-dev -1", "--std-dev: -1.0 is negative"),
        ("normal --dtype i32", "no i32 form"),
        ("normal --min 1", "--min: normal has no such parameter"),
        ("truncated-normal --alpha 0.001", "--alpha"),
        ("bernoulli --prob 1.5", "--prob"),
        ("dropout --keep -0.1", "--keep"),
        ("log-uniform --min 0.5", "--min"),
        ("uniform --seed 4294967296", "--seed"),
        ("uniform --modifier 1", "without a seed"),
        ("uniform --tiles 4 --tile 4", "--tile"),
        ("uniform --ipus 1 --tiles 2000", "--tiles"),
        ("uniform --tiles 1 --size 98304", "at least 2 tiles"),
        ("uniform --shape 4294967296,4294967296", "limit"),
        ("unifrom", "did you mean `uniform`?"),
    ] {
        folder.run(&format!("dump {arguments} -o kept.npy")).tells(2, &[words]);
    }
    folder
        .run("dump uniform --size 300000000 -o kept.npy")
        .tells(1, &["error[tile-memory]", "3 IPUs"]);
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 1);
    assert_eq!(std::fs::read(folder.path("kept.npy")).unwrap(), b"earlier");
}

#[test]
fn warnings_go_to_stderr_once() {
    let ran = Folder::new()
        .run("dump uniform --profile model --seed 1 --size 9000000 -o x.bin")
        .tells(0, &["warning[seed-ignored]"]);
    assert_eq!((ran.stderr.matches("warning").count(), ran.stdout.as_str()), (1, ""));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    let mut command = folder.command(&["dump", "uniform", "--size", "5000000", "--format", "hex"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 16]).unwrap();
    let ended = child.wait_with_output().unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
}
