//! Each finding in assembly, beside a corrected twin that has none.

use serde_json::{Value, json};
use tilesim::Array;

use crate::assembly::{assembly_program, tensor, vertex};
use crate::cpp::{Project, line_of};

fn at(marker: &str) -> String {
    line_of("assembly.S", marker)
}

fn unwritten(dtype: &str, len: usize) -> Value {
    json!({"dtype": dtype, "shape": [len], "tile": 0})
}

fn counting(dtype: &str, len: usize) -> Value {
    tensor(dtype, len, (1..=len).collect())
}

struct Twins<'a> {
    project: &'a Project,
    name: &'a str,
    input: Value,
    out: Value,
}

impl<'a> Twins<'a> {
    /// With four words of input, and `len` of output.
    fn new(project: &'a Project, name: &'a str, len: usize) -> Self {
        Self { project, name, input: counting("u32", 4), out: tensor("u32", len, json!(0)) }
    }

    fn program(&self, faulty: u32) -> Value {
        assembly_program(self.input.clone(), self.out.clone(), json!([vertex(self.name, faulty)]))
    }

    /// The corrected twin gives these bits, with no finding.
    #[track_caller]
    fn gives(&self, expected: &[u32]) -> &Self {
        for options in [&[][..], &["--check"]] {
            assert_eq!(self.project.run(&self.program(0), options).ok().stderr, "");
            let out = Array::load(self.project.path("out.npy")).unwrap();
            let bytes = out.bytes().chunks(out.dtype().size());
            let words =
                bytes.map(|bytes| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)));
            assert_eq!(words.collect::<Vec<_>>(), expected, "{options:?}");
        }
        self
    }

    /// The faulty twin runs, and only the checker objects.
    #[track_caller]
    fn finds(&self, words: &[&str]) {
        self.project.run(&self.program(1), &[]).ok();
        self.project.run(&self.program(1), &["--check"]).tells(1, words);
    }

    #[track_caller]
    fn stops(&self, faulty: u32, words: &[&str]) -> &Self {
        for options in [&[][..], &["--check"]] {
            self.project.run(&self.program(faulty), options).tells(1, words);
        }
        self
    }
}

#[test]
fn a_load_past_a_field_is_a_finding_only_if_it_is_used() {
    let Some(project) = Project::new() else { return };
    let sum = Twins::new(&project, "Sum", 1);
    sum.gives(&[10]).finds(&[
        "error[out-of-bounds]: a read at index 4 is outside field `in`",
        &at("loads ahead"),
        "macro `NEXT_WORD`, used at",
        &at("in the loop"),
        &at("stores the sum"),
    ]);
    assert_eq!(project.out::<u32>(&sum.program(1), &["--check", "--allow", "over-read"]), [10]);
}

#[test]
fn a_store_past_a_field_is_one_unless_it_puts_back_what_was_there() {
    let Some(project) = Project::new() else { return };
    let outside = "error[out-of-bounds]: a write at index";
    Twins::new(&project, "Fill", 4).gives(&[3, 2, 1, 0]).finds(&[outside, "index 4", &at("fills")]);
    let halves =
        |out| Twins { input: counting("u16", 2), out, ..Twins::new(&project, "LastHalf", 0) };
    halves(counting("u16", 3)).gives(&[1, 2, 7]).finds(&[outside, "index 3", &at("whole word")]);

    // The half that is put back stays unwritten, and the one that is stored does not.
    project.write("program.json", halves(unwritten("u16", 4)).program(0));
    let dump = |part| project.tilesim(&["run", "program.json", "--check", "--dump", part]);
    dump("out[2]").ok();
    dump("out[3]").tells(1, &["`out[3]` is output, but nothing wrote it"]);
}

#[test]
fn what_an_earlier_vertex_left_is_not_relied_on() {
    let Some(project) = Project::new() else { return };
    let unset = "error[uninitialised]: a result depends on";
    Twins::new(&project, "Register", 1).gives(&[5]).finds(&[
        unset,
        "`$m6`",
        &at("stores the register"),
    ]);
    Twins::new(&project, "Prime", 2).gives(&[3, 3]).finds(&[unset, "`$m6`", &at("// primes")]);
    Twins::new(&project, "Least", 1).gives(&[u32::MAX]).finds(&[unset, &at("stores the least")]);
    Twins::new(&project, "Sign", 1).gives(&[0]).finds(&[unset, "`$m6`", &at("by its sign")]);
    Twins::new(&project, "Difference", 1).gives(&[0]).finds(&[unset, &at("stores the difference")]);
    Twins::new(&project, "Spill", 1).gives(&[1]).finds(&[
        unset,
        "scratch space",
        &at("stores the spill"),
    ]);
    let (input, out) = (counting("f32", 2), unwritten("f32", 2));
    Twins { input, out, ..Twins::new(&project, "Accumulate", 0) }
        .gives(&[1f32.to_bits(), 4f32.to_bits()])
        .finds(&[unset, "an accumulator", &at("stores the squares")]);
}

#[test]
fn an_unwritten_element_is_a_finding_only_if_it_is_used() {
    let Some(project) = Project::new() else { return };
    let run = |faulty| {
        let first = json!({"op": "copy", "from": "out", "to": "in[:1]"});
        let steps = json!([first, vertex("Branch", faulty)]);
        project.run(&assembly_program(unwritten("u32", 2), counting("u32", 1), steps), &["--check"])
    };
    run(0).ok();
    let (load, branch) = (at("loads the condition"), at("// branches"));
    run(1).tells(1, &["error[uninitialised]: `in[1]` is read", &load, &branch]);
}

#[test]
fn a_store_to_an_input_is_warned_of() {
    let Some(project) = Project::new() else { return };
    let twins = Twins::new(&project, "WriteInput", 1);
    let ran = project.run(&twins.gives(&[9]).program(1), &["--check"]);
    ran.tells(0, &["writes to its input `in`", &at("through either")]);
}

#[test]
fn races_follow_the_rule_for_cpp() {
    let Some(project) = Project::new() else { return };
    let stores = "error[race]: two workers write different values to `out[0]`";
    Twins::new(&project, "Share", 6).gives(&[0, 1, 2, 3, 4, 5]).finds(&[stores, &at("// shares")]);
    let (input, out) = (counting("u16", 2), tensor("u16", 12, json!(0)));
    Twins { input, out, ..Twins::new(&project, "Halves", 0) }
        .gives(&[1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0])
        .finds(&[stores, &at("// a half")]);

    Twins::new(&project, "Tally", 6).gives(&[1, 11, 21, 31, 41, 51]).finds(&[
        "error[race]",
        "a global variable",
        &at("reads the tally"),
    ]);

    let load = "error[race]: one worker reads `out[";
    Twins { out: counting("u32", 7), ..Twins::new(&project, "InPlace", 0) }
        .gives(&[2, 4, 6, 8, 10, 12, 7])
        .finds(&[
            load,
            "worker 0 loads and worker 1 stores",
            &at("neighbour's"),
            &at("// doubles"),
        ]);
    Twins::new(&project, "Wait", 3).gives(&[1, 42, 42]).finds(&[
        load,
        &at("receives"),
        &at("sends"),
    ]);
    Twins::new(&project, "Launch", 7).gives(&[1, 2, 3, 4, 5, 6, 6]).finds(&[
        load,
        "the supervisor loads and worker 5 stores",
        &at("collects"),
        &at("produces"),
    ]);
}

#[test]
fn what_stops_a_tile_stops_the_run_at_its_line() {
    let Some(project) = Project::new() else { return };
    let misaligned = ["error[misaligned]", "`in[1]` needs 8-byte alignment", &at("needs 8")];
    Twins::new(&project, "Align", 2).gives(&[1, 2]).stops(1, &misaligned);
    Twins::new(&project, "Wide", 2).gives(&[3, 4]);
    Twins::new(&project, "WideAnywhere", 2).stops(0, &["interleaved", &at("at once")]);
    Twins::new(&project, "Launch", 7).stops(2, &["a worker still running", &at("// again")]);
    Twins::new(&project, "Leave", 1)
        .gives(&[0])
        .stops(1, &["returns while a worker", &at("// leaves")]);
    let stop = Twins::new(&project, "Stop", 1);
    stop.gives(&[0])
        .stops(1, &["error[crash]", "`trap 3`", &at("// traps")])
        .stops(2, &["load from 0 is outside the tile's memory", &at("// null")])
        .stops(4, &["the 256 of scratch space", &at("past the scratch")])
        .stops(5, &["there is no instruction", &at("into data")])
        .stops(6, &["at most 65535 passes", &at("too often")])
        .stops(8, &["in the middle of a bundle", &at("between the halves")]);
    let spins = project.run(&stop.program(3), &["--timeout", "0.2"]);
    spins.tells(1, &["error[timeout]", &at("// spins")]);

    let mut divides = Twins { input: tensor("u32", 1, json!(1 << 30)), ..stop }.program(7);
    project.run(&divides, &["--check"]).ok();
    divides["div0"] = json!(true);
    project.run(&divides, &["--check"]).tells(1, &["error[float-trap]", &at("// divides")]);
}

#[test]
fn inline_assembly_is_checked_alike() {
    let Some(project) = Project::new() else { return };
    let at = |marker| line_of("assembly.cpp", marker);
    Twins::new(&project, "InlineInPlace", 12)
        .gives(&[1; 12])
        .finds(&["error[race]: one worker reads `out[2]`", &at("// uses")]);

    let stop = Twins { input: unwritten("u32", 1), ..Twins::new(&project, "InlineStop", 4) };
    let run = |faulty, options: &[&str]| project.run(&stop.program(faulty), options);
    stop.gives(&[0; 4]);
    run(1, &["--timeout", "0.2"]).tells(1, &["error[timeout]", &at("// spins"), "`bri 1b`"]);
    run(2, &[]).tells(2, &["`$sp` of C++", &at("// stack")]);
    run(3, &[]).tells(2, &["0x123456", &at("too wide")]);
    run(4, &["--check"]).tells(1, &["a write at index 4 is outside field `out`", &at("strays")]);
    run(5, &["--check"]).tells(1, &["`in[0]` is read, but nothing wrote it", &at("// loads")]);
}
