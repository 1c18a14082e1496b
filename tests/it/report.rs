//! What the page says, as far as that needs no browser. `tools/test_report.py` does the rest.

use serde_json::{Value, json};
use tilesim::report::{MappedArray, Page};
use tilesim::{Array, Options, Profile, Program, Target};

use crate::command::Folder;

/// The text of each tensor's card, with the bars' counts added up.
fn cards(page: &Page) -> Vec<(String, u64)> {
    let card = |html: &str| {
        let html = html.split("</article>").next().unwrap();
        let counts = html
            .split("<title>")
            .skip(1)
            .map(|bar| bar.split(' ').next().unwrap().parse::<u64>().unwrap());
        let text =
            html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
        (text.collect(), counts.sum())
    };
    page.html().split("<article class=\"card\">").skip(1).map(card).collect()
}

#[test]
fn statistics_hold_over_the_whole_range_of_each_type() {
    let floats = |values: &[f64]| Array::new(&[values.len()], values).unwrap();
    for (values, words) in [
        (floats(&[f64::MIN, 0.0, 1.0, 2.0]), "mean -4.494233e307 std dev 7.78424e307"),
        (floats(&[f64::MIN, f64::MAX]), "mean 0.0 std dev 1.797693e308"),
        (floats(&[f64::MAX, 1e308]), "mean 1.398847e308 std dev 3.988466e307"),
        (floats(&[1e300, 1.0, -1e300, 2.0]), "mean 0.75 std dev 7.071068e299"),
        (floats(&[1e-300, 3e-300]), "mean 2e-300 std dev 1e-300"),
        (floats(&[0.0, 1e-323]), "mean 5e-324 std dev 5e-324"),
        (floats(&[1.0, 1.0 + f64::EPSILON]), "from 1.0 to 1.0000000000000002"),
        (Array::new(&[2], &[i64::MIN, i64::MAX]).unwrap(), "mean -0.5 std dev 9.223372e18"),
        (
            Array::new(&[2], &[i64::MAX, i64::MAX - 2]).unwrap(),
            "min 9223372036854775805 max 9223372036854775807mean 9223372036854775806.00 std dev 1.0",
        ),
        (
            Array::new(&[2], &[u64::MAX - 1, u64::MAX]).unwrap(),
            "1 from 18446744073709551615 to 18446744073709551616",
        ),
    ] {
        let (mut page, len) = (Page::new("", None), values.len() as u64);
        page.add_array(
            MappedArray::linear("x", values, Target::default(), Profile::default()).unwrap(),
        );
        let (text, counted) = &cards(&page)[0];
        assert!(text.contains(words) && *counted == len, "{words}: {text}");
    }
}

#[test]
fn elements_that_nothing_wrote_stay_out_of_the_statistics() {
    let tensor = json!({"dtype": "f32", "shape": [2, 3]});
    let program = json!({"target": {"tiles": 2},
        "tensors": {"copied": tensor, "drawn": tensor, "given": tensor, "skipped": tensor,
                    "zero": {"dtype": "f32", "shape": [1], "values": 0},
                    "pair": {"dtype": "f32", "shape": [2], "values": [2, 4]}},
        "steps": [{"op": "copy", "from": "pair", "to": "copied[:, 1]"},
                  {"op": "poprand.uniform", "seed": 1, "out": "drawn[1]"},
                  {"op": "if", "condition": "zero", "then": [{"op": "poprand.uniform", "out": "skipped"}]}]});
    for check in [false, true] {
        let program = Program::parse(&program.to_string(), ".").unwrap();
        let names = ["copied", "drawn", "given", "skipped", "zero"];
        let tensors = names.map(|name| (name.to_owned(), program.tensor(name).unwrap()));
        let corner = program.tensor("given[0, 0]").unwrap();
        let mut engine = program.load(Options::default().check(check)).unwrap();
        engine.write(&corner, &Array::new(&[], &[0f32]).unwrap()).unwrap();
        engine.run().unwrap();
        let mut page = Page::new("", None);
        page.add_run(&mut engine, &tensors).unwrap();
        let endings = [
            "mean 3.0 std dev 1.04 elements never written, and left out",
            "3 elements never written, and left out",
            "min and max 0.05 elements never written, and left out",
            "on 1 tilenever written",
            "min and max 0.0",
        ];
        assert_eq!(cards(&page).len(), endings.len());
        for ((text, _), ending) in cards(&page).iter().zip(endings) {
            assert!(text.ends_with(ending), "{text}");
        }
        assert_eq!(page.html().contains("no findings"), check);
    }
}

#[test]
fn a_worker_is_named_only_where_it_is_known() {
    let uniform = |out: &str, max: u32| json!({"op": "poprand.uniform", "seed": 1, "min": 1, "max": max, "out": out});
    let cases: [(&str, Value, &str); 6] = [
        ("hardware", json!([uniform("x", 9)]), "x[3] (tile 0, worker 1)"),
        ("hardware", json!([uniform("x", 1 << 30)]), "x[3] (tile 0, worker 3)"),
        ("model", json!([uniform("x", 9)]), "x[3] (tile 0, worker 0)"),
        (
            "hardware",
            json!([uniform("x", 9), {"op": "add", "a": "x", "b": "x", "out": "x"}]),
            "x[3] (tile 0, worker 1)",
        ),
        ("hardware", json!([uniform("x[:1]", 9), uniform("x[1:]", 9)]), "x[3] (tile 0)"),
        (
            "hardware",
            json!([uniform("x", 9), {"op": "copy", "from": "x[:2]", "to": "x[2:]"}]),
            "x[3] (tile 0)",
        ),
    ];
    let folder = Folder::new();
    folder.write("zeros.csv", "0,0,0,0");
    for (profile, steps, words) in cases {
        let tensors = json!({"x": {"dtype": "i32", "shape": [4]}});
        folder.write(
            "p.json",
            json!({"target": {"tiles": 1}, "profile": profile, "tensors": tensors, "steps": steps}),
        );
        folder.run("run p.json --expect x=zeros.csv").tells(1, &[words]);
    }
}
