//! How a program's text is read: its syntax, its inline values and the names of its tensors.

use tilesim::{Array, Options, Program};

fn refusal(text: &str) -> String {
    Program::parse(text, ".").err().unwrap_or_else(|| panic!("accepted: {text}")).to_string()
}

fn read(text: &str, name: &str) -> Array {
    let program = Program::parse(text, ".").unwrap();
    let tensor = program.tensor(name).unwrap();
    program.load(Options::default()).unwrap().read(&tensor).unwrap()
}

/// A program with one f32 tensor `x` of two elements, which has these further keys.
fn with_keys(keys: &str) -> String {
    format!(r#"{{"tensors": {{"x": {{"dtype": "f32", "shape": [2], {keys}}}}}}}"#)
}

fn with_step(step: &str) -> String {
    let steps = format!(r#"[{{"op": "repeat", "count": 1, "steps": [{step}]}}]"#);
    format!(r#"{{"tensors": {{"x": {{"dtype": "f32", "shape": [2]}}}}, "steps": {steps}}}"#)
}

#[test]
fn a_repeated_key_is_refused_with_its_line_wherever_it_stands() {
    for text in [
        r#"{"esr": true, "esr": false}"#.to_owned(),
        r#"{"target": {"tiles": 1, "tiles": 2}}"#.to_owned(),
        r#"{"views": {"v": {"of": "x"}, "\u0076": {"of": "x"}}}"#.to_owned(),
        r#"{"codelets": [{"file": "a.cpp", "define": {"N": 1, "N": 2}}]}"#.to_owned(),
        with_keys(r#""tile": 0, "tile": 1"#),
        with_keys(r#""linear": {"grain": 1, "grain": 2}"#),
        with_step(r#"{"op": "exp", "op": "log", "x": "x", "out": "x"}"#),
        with_step(
            r#"{"op": "execute", "vertices": [{"vertex": "V", "fields": {"n": 1, "n": 2}}]}"#,
        ),
    ] {
        let message = refusal(&text);
        assert!(message.contains("is repeated; keep one at line 1 column"), "{text}: {message}");
    }
}

#[test]
fn a_mistake_of_type_has_its_path_and_no_position() {
    for (text, start) in [
        (r#"{"allow": [null]}"#.to_owned(), "allow[0]: null is not allowed"),
        (r#"{"targets": null}"#.to_owned(), "targets: unknown key"),
        (r#"{"target": {"tiles": 1.5}}"#.to_owned(), "target.tiles: invalid type"),
        (r#"{"target": {"tiles": -1.0}}"#.to_owned(), "target.tiles: invalid value"),
        (
            with_step(r#"{"op": "repeat", "count": 9007199254740993.5, "steps": []}"#),
            "steps[0].steps[0].count: 9007199254740993.5 may have lost digits",
        ),
        (
            with_step(r#"{"op": "poprand.uniform", "out": "x", "max": Infinity}"#),
            "steps[0].steps[0].max: inf is not allowed",
        ),
        (r#"{"tensors": {"x": 3}}"#.to_owned(), "tensors.x: invalid type"),
        (r#"{"new": 1, "format": 2}"#.to_owned(), "format: this tilesim reads format 1, not 2"),
        ("[]".to_owned(), "a program is a JSON object"),
        (with_keys(r#""regions": [[0, 0, 1], [0, 1, -2]]"#), "tensors.x.regions[1][2]: invalid"),
        (with_keys(r#""regions": [[0, 0, 2, 9]]"#), "tensors.x.regions[0]: the list has too many"),
        (with_keys(r#""values": [1, null]"#), "tensors.x.values[1]: null could stand"),
        (with_keys(r#""values": [1, {}]"#), "tensors.x.values[1]: expected a number or a list"),
        (with_step("3"), "steps[0].steps[0]: a step is an object"),
        (with_step(r#"{"op": 3}"#), "steps[0].steps[0].op: a step needs `op`"),
        (
            with_step(r#"{"op": "cast", "x": "x", "out": "x", "rounding": 1}"#),
            "steps[0].steps[0].rounding: invalid type, expected a string",
        ),
    ] {
        let message = refusal(&text);
        assert!(message.starts_with(start) && !message.contains("column"), "{text}: {message}");
    }
}

#[test]
fn a_mistake_of_syntax_has_its_line_in_the_whole_file() {
    for values in ["[1,\n\n1e999]", "[1,\n\n2,]"] {
        let message = refusal(&with_keys(&format!(r#""values": {values}"#)));
        assert!(message.starts_with("not valid JSON") && message.contains("line 3"), "{message}");
    }
}

#[test]
fn inline_numbers_keep_their_bits() {
    for (keys, bits) in [
        (r#""values": [-0, 0.1]"#, [0x8000_0000u32, 0x3dcc_cccd]),
        (r#""values": [["-inf"], [16777217]]"#, [0xff80_0000, 0x4b80_0000]),
        (r#""values": [-Infinity, Infinity]"#, [0xff80_0000, 0x7f80_0000]),
        (r#""values": 18446744073709551616"#, [0x5f80_0000; 2]),
        (r#""hex": "00000001\n7f7fffff""#, [1, 0x7f7f_ffff]),
    ] {
        assert_eq!(read(&with_keys(keys), "x").bytes(), bytemuck::bytes_of(&bits), "{keys}");
    }
}

#[test]
fn a_bare_nan_is_a_value_only_outside_strings() {
    let text = r#"{"tensors": {"\"NaN\\": {"dtype": "f32", "shape": [], "values": NaN}}}"#;
    assert!(read(text, r#""NaN\"#).values::<f32>().unwrap()[0].is_nan());
}

/// `x` and tensors with awkward names, each of which holds 0, 1, 2, … from its own start.
const NAMED: &str = r#"{"tensors": {
    "x": {"dtype": "u8", "shape": [2, 3], "values": [0, 1, 2, 3, 4, 5]},
    "w.T": {"dtype": "u8", "shape": [2], "values": [10, 11]},
    "f(a[0]).reshape(1)": {"dtype": "u8", "shape": [2], "values": [20, 21]}}}"#;

#[test]
fn a_name_takes_reshapes_and_transpositions() {
    let cases: [(&str, &[usize], &[u8]); 11] = [
        ("x.reshape(3,-1)[1]", &[2], &[2, 3]),
        ("x.reshape((-1,))", &[6], &[0, 1, 2, 3, 4, 5]),
        ("x.reshape([3, 2]).T", &[2, 3], &[0, 2, 4, 1, 3, 5]),
        ("x[1, 2:].reshape()", &[], &[5]),
        ("x.T.flatten()[1:4]", &[3], &[3, 1, 4]),
        ("x.reshape(1, 2, 3).transpose(2, 0, 1)[2]", &[1, 2], &[2, 5]),
        ("x.transpose()[0]", &[2], &[0, 3]),
        ("x[:0].reshape(-1, 7)", &[0, 7], &[]),
        ("w.T", &[2], &[10, 11]),
        ("w.T.reshape(2, 1).T", &[1, 2], &[10, 11]),
        ("f(a[0]).reshape(1)[1]", &[], &[21]),
    ];
    for (name, shape, values) in cases {
        assert_eq!(read(NAMED, name), Array::new(shape, values).unwrap(), "{name}");
    }
}

#[test]
fn a_wrong_reshape_is_refused() {
    let program = Program::parse(NAMED, ".").unwrap();
    for (name, words) in [
        ("x.reshape(4)", "cannot become [4]"),
        ("x.reshape(4, -1)", "no one length in place of -1 gives the 6 elements"),
        ("x.reshape(0, -1)", "no one length"),
        ("x.reshape(4294967296, 4294967296, -1)", "no one length"),
        ("x.reshape(-1, -1)", "-1 at most once"),
        ("x.reshape(2,,3)", "`` is not a length"),
        ("x.transpose(0, 0)", "each of the 2 dimensions"),
        ("x.transpose(a)", "as in .transpose(1, 0)"),
        ("x.ravel()", "cannot read `x.ravel()`"),
        ("xx.T", "no tensor is named `xx`; did you mean `x`?"),
        (&format!("x{}", ".T".repeat(33)), "at most 32"),
    ] {
        let message = program.tensor(name).unwrap_err().to_string();
        assert!(message.contains(words), "{name}: {message}");
    }
}
