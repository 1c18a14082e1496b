//! `tilesim diff`, `run --expect`, and when `--report` writes its page.

use serde_json::json;
use tilesim::Array;

use crate::command::Folder;

const PROGRAM: &str = r#"{"target": {"tiles": 4},
    "tensors": {"x": {"dtype": "f32", "shape": [6], "values": [1, 2, 3, 4, 5, 6],
                      "regions": [[3, 0, 2], [1, 2, 4], [3, 4, 6]]}}}"#;

/// `a.npy` and `b.npy`: 100 f32, which four tiles hold as 0..32, 32..66 and 66..100.
fn pair() -> Folder {
    let folder = Folder::new();
    let mut a = [1f32; 100];
    (a[0], a[1]) = (f32::NAN, 0.0);
    let mut b = a;
    (b[0], b[1], b[35], b[99]) = (-f32::NAN, -0.0, f32::from_bits(1f32.to_bits() + 3), f32::NAN);
    for (name, values) in [("a.npy", a), ("b.npy", b)] {
        Array::new(&[10, 10], &values).unwrap().save(folder.path(name)).unwrap();
    }
    folder
}

#[test]
fn differences_are_placed_on_tiles_and_workers() {
    let folder = pair();
    let places = |flags: &str| {
        let result =
            folder.run(&format!("diff a.npy b.npy --tiles 4 --json {flags}")).tells(1, &[]).json();
        let place =
            |one: &serde_json::Value| json!([one["index"], one["tile"], one["worker"], one["ulp"]]);
        json!(result["first"].as_array().unwrap().iter().map(place).collect::<Vec<_>>())
    };
    assert_eq!(places(""), json!([[1, 0, 0, 0], [35, 1, 1, 3], [99, 2, 4, null]]));
    assert_eq!(places("--ulp 2 --grain 1"), json!([[35, 1, 3, 3], [99, 2, 3, null]]));
    assert_eq!(places("--ulp 3 --profile model"), json!([[99, 2, 0, null]]));
    let text = folder.run("diff a.npy b.npy --tiles 4").stdout;
    assert!(
        text.starts_with("a.npy against b.npy: 3 of 100 f32 elements differ, on 3 of 3 tiles"),
        "{text}"
    );
    assert!(
        text.contains(
            "[3, 5] (tile 1, worker 1): 1.0 (0x3f800000) against 1.0000004 (0x3f800003), 3 ulp"
        ),
        "{text}"
    );
}

#[test]
fn a_file_with_no_type_takes_the_others() {
    let folder = Folder::new();
    let extensions = ["npy", "npz", "json", "csv", "bin", "hex"];
    for extension in extensions {
        folder
            .run(&format!("dump normal --shape 2,3,4 --dtype f16 --seed 1 -o x.{extension}"))
            .ok();
    }
    for other in extensions {
        for pair in [format!("x.npy x.{other}"), format!("x.{other} x.json")] {
            assert!(
                folder.run(&format!("diff {pair}")).ok().stdout.contains("all 24 f16"),
                "{pair}"
            );
        }
    }
    folder.run("diff x.csv x.bin").tells(2, &["x.bin", "--dtype"]);
    folder.run("diff x.csv x.bin --dtype f16").ok();
    folder.write("whole.csv", "1,2,3,4").write("points.txt", "1.0 2.0\n3.0 4.0");
    folder.run("diff whole.csv points.txt").ok();
}

#[test]
fn tensors_that_cannot_be_compared_are_refused() {
    let folder = pair();
    Array::new(&[10, 10], &[1f64; 100]).unwrap().save(folder.path("wide.npy")).unwrap();
    folder.write("short.csv", "1.5").write("long.csv", "1.5,2");
    folder.run("diff a.npy wide.npy").tells(2, &["holds f32", "holds f64", "--dtype"]);
    folder.run("diff a.npy short.csv").tells(2, &["short.csv", "found 1 values"]);
    folder.run("diff long.csv short.csv").tells(2, &["has 2 elements", "has 1"]);
    folder.run("diff a.npy absent.npy").tells(2, &["absent.npy"]);
}

#[test]
fn tolerances_follow_numpys_isclose() {
    const INF: f64 = f64::INFINITY;
    let folder = Folder::new();
    for (value, reference, flags, agrees) in [
        (1.5, 1.0, "--atol 0.5", true),
        (1.5, 1.0, "--atol 0.25", false),
        (1.0, 2.0, "--rtol 0.5", true),
        (2.0, 1.0, "--rtol 0.5", false),
        (-3.0, -2.0, "--atol 0.5 --rtol 0.25", true),
        (-3.0, -2.0, "--atol 0.25 --rtol 0.25", false),
        (-0.0, 0.0, "--atol 0", true),
        (1f64.next_up(), 1.0, "--atol 0", false),
        (1f64.next_up(), 1.0, "--atol 0 --ulp 1", true),
        (INF, INF, "--rtol 0", true),
        (-INF, INF, "--rtol 2", false),
        (1.0, INF, "--rtol 2", false),
        (INF, f64::MAX, "--rtol 2", false),
        (-f64::NAN, f64::NAN, "--atol 0", true),
        (f64::NAN, 1.0, "--atol 1e300", false),
    ] {
        for (name, value) in [("a.npy", value), ("b.npy", reference)] {
            Array::new(&[1], &[value]).unwrap().save(folder.path(name)).unwrap();
        }
        let ran = folder.run(&format!("diff a.npy b.npy {flags}"));
        assert_eq!(ran.status, i32::from(!agrees), "{value} {reference} {flags}: {ran:?}");
    }
    folder.write("a.csv", i64::MAX).write("b.csv", i64::MAX - 2);
    folder.run("diff a.csv b.csv --atol 1").tells(1, &[]);
    folder.run("diff a.csv b.csv --atol 2").ok();
    for flags in ["--atol -1", "--rtol nan", "--atol inf"] {
        folder.run(&format!("diff a.npy b.npy {flags}")).tells(2, &["0 or more"]);
    }
}

#[test]
fn expect_follows_the_tensors_own_mapping() {
    let folder = Folder::new();
    folder
        .write("p.json", PROGRAM)
        .write("same.csv", "1,2,3,4,5,6")
        .write("near.csv", "1,2,3,4,5.0000005,6");
    folder.run("run p.json --expect x=same.csv").tells(0, &["all 6 f32 elements agree"]);
    folder
        .run("run p.json --expect x=near.csv --output x=out.npy")
        .tells(1, &["x[4] (tile 3)", "1 ulp"]);
    assert!(!folder.path("out.npy").exists());
    folder.run("run p.json --expect x=near.csv --ulp 1").ok();
    folder.run("run p.json --expect x=near.csv --rtol 1e-7").tells(0, &["agree to rtol 1e-7"]);
    folder.run("run p.json --expect x=near.csv --atol 1e-7").tells(1, &["more than atol 1e-7"]);
    folder.run("run p.json --atol 1").tells(2, &["--expect"]);
    folder.run("run p.json --expect x[0:2]=same.csv").tells(2, &["found 6 values"]);
}

#[test]
fn a_page_replaces_only_what_it_should() {
    let folder = Folder::new();
    folder
        .write("p.json", PROGRAM)
        .write("bad.json", "{\"tensor\": 1}")
        .write("page.html", "earlier");
    folder.write("x.csv", "0,0,0,0,0,0");
    folder.run("run bad.json --report page.html").tells(2, &[]);
    assert_eq!(folder.read("page.html"), "earlier");
    folder.run("run p.json --expect x=x.csv --report page.html").tells(1, &[]);
    assert!(folder.read("page.html").contains("6 of 6 f32 elements differ"));
}

#[test]
fn a_page_takes_the_ends_of_f64s_range() {
    let folder = Folder::new();
    Array::new(&[3], &[f64::MIN, 0.0, f64::MAX]).unwrap().save(folder.path("x.npy")).unwrap();
    folder.run("diff x.npy x.npy --report page.html").ok();
    assert!(folder.read("page.html").contains("Histogram"));
}
