//! `table`, `buffer` and `hash` in program files and on the command line.

use serde_json::{Value, json};
use tilesim::buffer::{Buffer, Draw, Method};
use tilesim::table::Table;
use tilesim::{Array, Code, DType, Engine, Graph, Options, Program, Result, Target};

use crate::command::Folder;

/// Runs steps on two tiles, with the checker on, and gives the tensor `x`.
fn run(dtype: &str, shape: Value, steps: Value) -> Result<(Array, Engine)> {
    let tensors = json!({
        "x": {"dtype": dtype, "shape": shape},
        "no": {"dtype": "i32", "shape": [], "values": 0},
    });
    let text = json!({"format": 1, "target": {"tiles": 2}, "tensors": tensors, "steps": steps});
    let program = Program::parse(&text.to_string(), ".")?;
    let x = program.tensor("x")?;
    let mut engine = program.load(Options::default().check(true))?;
    engine.run()?;
    Ok((engine.read(&x)?, engine))
}

fn values(dtype: &str, len: usize, steps: Value) -> Array {
    run(dtype, json!([len]), steps).unwrap().0
}

fn with(mut step: Value, more: Value) -> Value {
    step.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    step
}

fn table(keys: Value) -> Value {
    with(json!({"op": "table.uniform", "graph_seed": 1, "out": "x"}), keys)
}

fn buffer(call: &str, keys: Value) -> Value {
    with(json!({"op": "buffer.run", "seed": 1, "size": 64, "call": call, "out": "x"}), keys)
}

fn control(call: &str, keys: Value) -> Value {
    with(json!({"op": "buffer.run", "call": call}), keys)
}

fn hash(keys: Value) -> Value {
    with(json!({"op": "hash.uniform", "seed32": 1, "seed64": "0x2", "out": "x"}), keys)
}

#[test]
fn state_lasts_between_steps_and_through_loops() {
    let rejecting = buffer("next_int", json!({"to": 1_500_000_000}));
    for (dtype, step) in [("f32", table(json!({}))), ("i32", rejecting)] {
        let whole = values(dtype, 90, json!([step]));
        let [front, back] = ["x[:7]", "x[7:]"].map(|out| with(step.clone(), json!({"out": out})));
        assert_eq!(values(dtype, 90, json!([front, back])), whole);
        let third = values(dtype, 30, json!([{"op": "repeat", "count": 3, "steps": [step]}]));
        assert_eq!(third.bytes(), &whole.bytes()[4 * 60..]);
    }

    let first = json!({"op": "hash.seeded", "seed": 42, "out": "x"});
    let second = values("f32", 9, json!([first, {"op": "hash.seeded", "out": "x"}]));
    assert_eq!(values("f32", 9, json!([{"op": "repeat", "count": 2, "steps": [first]}])), second);
    assert_ne!(values("f32", 9, json!([first])), second);
}

#[test]
fn the_first_call_that_runs_seeds_the_table() {
    let [skipped, taken] = [5, 6].map(|seed| table(json!({"seed": seed})));
    let steps = json!([{"op": "if", "condition": "no", "then": [skipped], "else": [taken]}]);
    assert_eq!(values("f64", 9, steps), values("f64", 9, json!([taken])));
}

#[test]
fn a_large_buffer_is_the_same_wherever_it_is_first_read() {
    let draw = |index: u32| buffer("relative_uint", json!({"size": 1 << 22, "index": index}));
    let from_the_start = values("u64", 9000, json!([draw(0)]));
    assert_eq!(
        values("u64", 800, json!([draw(8200)])).bytes(),
        &from_the_start.bytes()[8 * 8200..]
    );
    let refresh = |seed: i32| control("refresh", json!({"seed": seed}));
    let steps = json!([draw(0), refresh(2), draw(5000), refresh(1), draw(0)]);
    assert_eq!(values("u64", 9000, steps), from_the_start);
}

#[test]
fn a_tile_holds_only_the_entries_that_it_reads() {
    let peak = |len: usize, add: &dyn Fn(&mut Graph, &tilesim::Tensor) -> Result<()>| {
        let mut graph = Graph::new(Target::default().with_tiles(2)?);
        let x = graph.tensor("x", DType::F32, &[len])?;
        add(&mut graph, &x)?;
        Ok(Engine::new(graph)?.graph().peak_memory()) as Result<_>
    };
    let table = |graph: &mut Graph, x: &_| Table::new(Some(1)).uniform(graph, x, None, 0.0, 1.0);
    assert_eq!(peak(2000, &table).unwrap(), [4000u64 + 4000; 2]);
    assert_eq!(peak(200_000, &table).unwrap_err().code(), Some(Code::TileMemory));
    for (size, words) in [(1 << 20, 1000u64), (10, 10)] {
        let draw = |graph: &mut Graph, x: &_| {
            Buffer::new(graph, 1, size)?.draw(graph, x, Draw::new(Method::NextT))
        };
        assert_eq!(peak(2000, &draw).unwrap(), [4000 + 8 * words; 2]);
    }
}

#[test]
fn a_generator_stays_with_its_graph() {
    let [mut own, mut other] = [(); 2].map(|()| Graph::new(Target::default()));
    let error = Buffer::new(&mut own, 1, 8).unwrap().rewind(&mut other, 1).unwrap_err();
    assert!(error.to_string().contains("another graph"), "{error}");
}

#[test]
fn sound_calls_get_no_finding() {
    for (dtype, step) in [
        ("f32", table(json!({"minval": -0.1, "maxval": 0.7}))),
        ("f64", table(json!({}))),
        ("f32", buffer("relative_unit", json!({"size": 4, "from": -1, "to": 1}))),
        ("f64", buffer("next_t", json!({}))),
        ("i32", buffer("next_int", json!({"to": 1_500_000_000}))),
        ("i32", buffer("relative_int", json!({"to": 6}))),
        ("f32", hash(json!({}))),
        ("bool", hash(json!({"high": 2}))),
        ("u8", hash(json!({"low": 1, "high": 7}))),
        ("u64", hash(json!({"high": "0xffffffffffffffff"}))),
    ] {
        assert_eq!(run(dtype, json!([20]), json!([step])).unwrap().1.findings(), [], "{step}");
    }
}

#[test]
fn faults_and_slips_run_with_a_warning() {
    use Code::{LibraryFault as Fault, SeedIgnored, Suspicious as Slip};
    let relative = buffer("relative_uint", json!({}));
    let laps = json!({"op": "repeat", "count": 53, "steps": [table(json!({}))]});
    let reaching = json!({"seed32": 2_744_735_401_u32, "low": 2, "high": 4});
    let cases = [
        ("f32", 9, json!([table(json!({"minval": 3, "maxval": 2}))]), Slip, "reversed"),
        ("f32", 9, json!([table(json!({"minval": 5, "maxval": 5}))]), Slip, "nothing is random"),
        ("f32", 9, json!([table(json!({"maxval": 1e39}))]), Slip, "overflows"),
        ("f64", 9, json!([table(json!({"maxval": 0.1}))]), Fault, "pass through f32"),
        ("i32", 9, json!([table(json!({"minval": 3, "maxval": 9}))]), Fault, "every element is 3"),
        ("f32", 0, json!([table(json!({}))]), Fault, "leaves the pointer"),
        ("f32", 9, json!([table(json!({})), table(json!({"seed": 2}))]), SeedIgnored, "ignored"),
        ("f32", 20_000, json!([laps]), Fault, "repeats"),
        ("u64", 99, json!([buffer("next_uint", json!({}))]), Fault, "past the buffer's 64"),
        ("f16", 9, json!([buffer("next_t", json!({}))]), Fault, "NaN"),
        ("f32", 9, json!([buffer("relative_t", json!({}))]), Fault, "2^32 times"),
        ("f16", 999, json!([buffer("relative_unit", json!({}))]), Fault, "one element in 4096"),
        ("i32", 9, json!([buffer("relative_int", json!({"to": 1e9}))]), Fault, "modulo bias"),
        ("i32", 9, json!([buffer("next_int", json!({"from": 2e9, "to": 3e9}))]), Slip, "wrap"),
        (
            "u64",
            9,
            json!([relative, control("reseed", json!({"seed": -2})), relative]),
            Fault,
            "only 2",
        ),
        ("f32", 3, json!([hash(reaching)]), Fault, "up to `high`"),
        ("f16", 9, json!([hash(json!({"high": 1e5}))]), Slip, "overflows"),
        ("bool", 9, json!([hash(json!({}))]), Slip, "every element is 0"),
        ("u8", 9, json!([hash(json!({"high": 300}))]), Slip, "wrap"),
        ("i32", 9, json!([hash(json!({"low": -2.5, "high": 3.7}))]), Slip, "-2 to 3"),
        ("u32", 9, json!([hash(json!({"high": 3e9}))]), Fault, "modulo bias"),
        ("u32", 9, json!([hash(json!({"high": 1e10}))]), Fault, "come from 32 bits"),
    ];
    for (dtype, len, steps, code, words) in cases {
        let shape = if len == 0 { json!([]) } else { json!([len]) };
        let (_, engine) = run(dtype, shape, steps).unwrap();
        let mut of_kind = engine.findings().iter().filter(|finding| finding.code == code);
        assert!(
            of_kind.any(|finding| finding.message.contains(words)),
            "{words}: {:?}",
            engine.findings()
        );
    }
}

#[test]
fn refusals_name_the_key_and_the_cause() {
    let far = control("rewind", json!({"seed": 1, "size": 1, "n": i64::MAX - 1}));
    let cases = [
        ("f32", json!([{"op": "table.uniform", "out": "x"}]), "seed: the first call"),
        ("f16", json!([table(json!({}))]), "f32, f64 or i32"),
        ("i32", json!([table(json!({"minval": i32::MAX}))]), "minval: as an f32"),
        ("f32", json!([table(json!({"maxval": "inf"}))]), "maxval: inf"),
        ("f32", json!([table(json!({"out": "x[0:0]"}))]), "no elements"),
        ("f32", json!([buffer("next_t", json!({"size": 0}))]), "size: 0"),
        ("f32", json!([buffer("next_t", json!({"size": 1u64 << 40}))]), "a buffer holds"),
        ("f32", json!([buffer("next_tt", json!({}))]), "did you mean `next_t`"),
        ("f32", json!([buffer("next_int", json!({}))]), "gives i32, not f32"),
        ("f32", json!([buffer("next_t", json!({"index": 1}))]), "index: `next_t`"),
        ("f32", json!([buffer("next_t", json!({"from": 1}))]), "missing key `to`"),
        ("f32", json!([buffer("next_t", json!({"n": 1}))]), "n: `next_t`"),
        ("f32", json!([buffer("relative_t", json!({"index": i64::MAX}))]), "past 2^63 - 1"),
        ("i32", json!([buffer("next_int", json!({"to": 2.5}))]), "whole numbers"),
        ("i32", json!([buffer("relative_int", json!({"from": 3, "to": 3}))]), "0 wide"),
        ("u64", json!([buffer("next_uint", json!({"to": 9}))]), "takes no range"),
        ("f32", json!([control("rewind", json!({"n": 1}))]), "the first buffer step"),
        ("f32", json!([far, control("rewind", json!({"n": -1}))]), "negative"),
        ("f32", json!([far, control("next_t", json!({"out": "x"}))]), "generation"),
        ("f64", json!([hash(json!({}))]), "no f64 form"),
        ("u8", json!([hash(json!({"low": 9, "high": 2}))]), "is empty"),
        ("u64", json!([hash(json!({"low": -1, "high": u64::MAX}))]), "too wide"),
        ("i64", json!([{"op": "hash.uniform", "seed32": 1, "out": "x"}]), "seed64"),
        ("f32", json!([{"op": "hash.u32", "x": "x", "out": "x"}]), "takes u32, not f32"),
    ];
    for (dtype, steps, words) in cases {
        let error = run(dtype, json!([4]), steps).map(drop).expect_err(words).to_string();
        assert!(error.contains(words), "{words}: {error}");
    }
}

fn hex_words(line: &str) -> Vec<String> {
    let ran = Folder::new().run(&format!("dump {line} --format hex")).ok();
    ran.stdout.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn dump_gives_the_originals_output() {
    // From the vector files.
    for (line, expected) in [
        ("table --graph-seed 1234 --size 2", "3e441dad 3f1f4285"),
        ("buffer --seed 31 --buffer-size 8 --call relative_t --size 2", "4d84910d 4f394d54"),
        ("hash --seed32 3223331342 --dtype bool --max 2 --size 5", "01 00 01 00 00"),
    ] {
        assert_eq!(hex_words(line).join(" "), expected);
    }
    let seeded = values("f32", 1, json!([{"op": "hash.seeded", "seed": 42, "out": "x"}]));
    let bits = seeded.values::<f32>().unwrap()[0].to_bits();
    assert_eq!(hex_words("hash --seed 42 --size 1"), [format!("{bits:08x}")]);
}

#[test]
fn dump_gives_one_tensor_whatever_the_tiles_and_batches() {
    for generator in [
        "table --seed 3",
        "hash --seed 3",
        "buffer --seed 3 --buffer-size 100 --call relative_unit --index 5",
        "buffer --seed 3 --buffer-size 100 --call next_t",
        "buffer --seed 3 --buffer-size 100 --call next_int --dtype i32 --to 1500000000",
    ] {
        assert!(hex_words(&format!("{generator} --size 8 --tile 900")).is_empty());
        // This many tiles take several batches.
        let job = format!("{generator} --size 288000");
        let whole = hex_words(&format!("{job} --tiles 8"));
        assert!(hex_words(&format!("{job} --tiles 9000")) == whole, "{generator}");
        assert!(hex_words(&format!("{job} --tiles 8 --tile 7")) == whole[252_000..], "{generator}");
    }
}

#[test]
fn dump_warns_once_and_names_no_step() {
    let ran = Folder::new().run("dump buffer --buffer-size 9 --size 288000 --tiles 9000").ok();
    assert_eq!(ran.stderr.matches("warning[library-fault]: the draws go past").count(), 1);
    assert!(!ran.stderr.contains("step"), "{ran:?}");
}

#[test]
fn bench_times_the_tensor_that_dump_writes() {
    use sha2::{Digest, Sha256};
    for generator in ["table --seed 3", "hash --seed 3", "buffer --call next_t"] {
        let words = hex_words(generator).into_iter().map(|word| u32::from_str_radix(&word, 16));
        let bytes: Vec<u8> = words.flat_map(|word| word.unwrap().to_le_bytes()).collect();
        let digest: String =
            Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        let timed = Folder::new().run(&format!("bench {generator} --json")).ok().json();
        assert_eq!((&timed["sha256"], &timed["backend"]), (&json!(digest), &json!("simd")));
    }
}

#[test]
fn flags_that_do_not_apply_are_refused() {
    for (line, words) in [
        ("table", "--seed: table needs"),
        ("table --seed 1,2", "one number"),
        ("table --seed 1 --index 2", "belongs to buffer"),
        ("uniform --seed32 1", "belongs to hash"),
        ("hash --profile model", "--profile"),
        ("hash --seed 1 --seed32 1", "not both"),
        ("hash --min 0 --low 0", "give one"),
        ("hash --dtype u64 --max 18446744073709551615", "use --high"),
        ("buffer --buffer-size 0", "--buffer-size"),
        ("buffer --size 0", "no elements"),
    ] {
        Folder::new().run(&format!("dump {line}")).tells(2, &[words]);
    }
}
