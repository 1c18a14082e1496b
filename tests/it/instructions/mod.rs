//! The tile's instructions, through inline assembly.

mod model;

use model::{ESR, Machine, NANOO, State};
use serde_json::{Value, json};
use tilesim::rng::f32sufromui;
use tilesim::{Generator, f16};

use crate::cpp::{Project, execute, line_of, program, source};

/// Mnemonics, and the operands that each is tried with, parted by `|`. A destination is register 0.
const CASES: &[(&str, &str)] = &[
    ("add min max cmpeq cmpslt mul", "$m0, $m1, $m2|$m0, $m1, -3"),
    ("sub", "$m0, $m1, $m2|$m0, 40000, $m2"),
    ("cmpult shl shr shrs xor xnor cmpne", "$m0, $m1, $m2"),
    ("and andc or", "$m0, $m1, $m2|$m0, $m1, 4000|$a0, $a4, $a6|$a0, $a4, 2146435072"),
    ("abs popc clz cms bitrev8 sort8 swap8", "$m0, $m1"),
    ("setzi", "$m0, 1048575|$a0, 7"),
    ("atom", "$m0, $a4"),
    ("sort8x8lo sort8x8hi shuf8x8lo shuf8x8hi roll8l roll8r", "$m0, $m1, $m2"),
    ("sort4x16lo sort4x16hi roll16", "$m0, $m1, $m2|$a0, $a4, $a6"),
    ("and64 andc64 or64 sort4x32lo sort4x32hi roll32", "$a0:1, $a4:5, $a6:7"),
    ("not64 f16v4sum f32v2sufromui f16v4sufromui", "$a0:1, $a4:5"),
    (
        "f32add f32sub f32mul f32div f32absadd f32min f32max f32absmax f32cmpeq f32cmpne f32cmplt \
         f32cmple f32cmpgt f32cmpge f16v2add f16v2sub f16v2mul f16v2absadd f16v2min f16v2max \
         f16v2absmax f16v2clamp f16v2cmpeq f16v2cmpne f16v2cmplt f16v2cmple f16v2cmpgt f16v2cmpge",
        "$a0, $a4, $a6",
    ),
    (
        "f32v2add f32v2sub f32v2mul f32v2absadd f32v2min f32v2max f32v2absmax f32v2clamp f32v2cmpeq \
         f32v2cmpne f32v2cmplt f32v2cmple f32v2cmpgt f32v2cmpge f16v4add f16v4sub f16v4mul \
         f16v4absadd f16v4min f16v4max f16v4absmax f16v4cmpeq f16v4cmpne f16v4cmplt f16v4cmple \
         f16v4cmpgt f16v4cmpge f32v2axpy f16v4mix",
        "$a0:1, $a4:5, $a6:7",
    ),
    ("f32v2sub f32v2cmplt", "$a0:1, $a5:B, $a6:7"),
    ("f16v2sub", "$a0, $a5:BL, $a6|$a0, $a5:BU, $a6"),
    ("f16v4mul f16v4cmpgt", "$a0:1, $a5:BL, $a6:7|$a0:1, $a5:BU, $a6:7"),
    ("f32clamp", "$a0, $a4, $a6:7"),
    ("f16v4clamp f32v2rmask f16v4rmask", "$a0:1, $a4:5, $a6"),
    (
        "not f32class f16v2class f16v2maxc f16v2sum f16tof32 f32tof16 f32fromi32 f32fromui32 f32toi32 \
         f32toui32 f32sufromui f16v2sufromui f32sqrt f32oox f32oorx f32exp f32exp2 f32ln f32log2 \
         f32tanh f32sigm f16v2exp f16v2exp2 f16v2ln f16v2log2 f16v2tanh f16v2sigm",
        "$a0, $a4",
    ),
    ("f32v2class f16v4class f16v4maxc f32v2tof16", "$a0, $a4:5"),
    ("f16v2tof32", "$a0:1, $a4"),
    ("f32v4tof16", "$a0:1, $a4:7"),
    ("f32int", "$a0, $a4, 0|$a0, $a4, 1|$a0, $a4, 2|$a0, $a4, 3|$a0, $a4, 4"),
    ("urand32 f16v2grand", "$a0"),
    ("urand64 f32v2grand f16v4gacc", "$a0:1"),
    ("f32v4acc f32v4absacc f32v4sqacc f16v8acc f16v8absacc f16v8sqacc", "$a4:7"),
    ("f16v4acc f16v4absacc", "$a4:5"),
    ("f32mac f16v2cmac", "$a4, $a6"),
    ("f32v2mac f16v4cmac", "$a4:5, $a6:7"),
    ("f32v2aop", "$a4:5, $a6:7, 0"),
    ("f32v2gina", "$a0:1, $a4:5, 0|$a0:1, $a4:5, 3|$a0:1, $a4:5, 4"),
    ("f16v2gina", "$a0, $a4, 1|$a0, $a4, 2"),
    ("f16v4stacc", "$a0:1, 0|$a0:1, 1"),
    ("f16v4istacc", "$a0:1, $a4:5, $a6:7, 0|$a0:1, $a4:5, $a6:7, 1"),
    (
        "f32sisoamp f32sisov2amp",
        "$a0:1, $a4, $a6:7, 24|$a0:1, $a4, $a6:7, 31|$a0:1, $a4, $a6:7, 10",
    ),
    ("f16v4sisoamp f16v4hihov4amp", "$a0:1, $a4:5, $a6:7, 24|$a0:1, $a4:5, $a6:7, 11"),
    ("f16v4sihoamp", "$a0, $a4:5, $a6:7, 25"),
    ("f16v4hihoamp", "$a0, $a4:5, $a6, 0"),
    ("f16v4sisoslic f16v4hihov4slic", "$a0:1, $a4:5, $a6:7, 5|$a0:1, $a4:5, $a6:7, 2"),
    ("f16v4sihoslic", "$a0, $a4:5, $a6:7, 4"),
    ("f16v4hihoslic", "$a0, $a4:5, $a6, 7"),
];

/// How many states each case is tried on.
const STATES: usize = 120;

const EDGES: [u32; 18] = [
    0,
    1,
    0x8000_0000,
    0xffff_ffff,
    0x7f80_0000,
    0xff80_0000,
    0x7fc0_0000,
    0x7f7f_ffff,
    0x3f80_0000,
    0x4020_0000,
    0x4f00_0000,
    0x477f_f000,
    0x7c00_fc00,
    0x7bff_7bff,
    0x7d00_8001,
    0x3c00_3c00,
    0x8000_8000,
    0x1_0000,
];

/// A word that suits f32 arithmetic, or f16 arithmetic, or is an edge of either, or is any bits.
fn word(generator: &mut Generator, style: usize) -> u32 {
    let bits = generator.urand32();
    let spread = f32sufromui(bits) * [1.0, 9.0, 300.0, 1e5][bits as usize % 4];
    match style {
        0 => spread.to_bits(),
        1 => bytemuck::cast([f16::from_f32(spread / 2.0), f16::from_f32(f32sufromui(bits << 16))]),
        2 => EDGES[bits as usize % EDGES.len()],
        _ => bits,
    }
}

fn read(state: &State, operand: &str) -> Vec<u32> {
    let Some(register) = operand.strip_prefix('$') else {
        return vec![operand.parse::<i64>().unwrap() as u32];
    };
    let file = if register.starts_with('m') { &state.m[..] } else { &state.a[..] };
    let first: usize = register[1..2].parse().unwrap();
    match register.get(3..) {
        None => vec![file[first]],
        Some("B") => vec![file[first]; 2],
        Some("BL") => vec![(file[first] & 0xffff) * 0x1_0001; 2],
        Some("BU") => vec![(file[first] >> 16) * 0x1_0001; 2],
        Some(last) => file[first..=last.parse().unwrap()].to_vec(),
    }
}

/// The state that the model has after an instruction.
fn after(mnemonic: &str, operands: &str, mut machine: Machine<'_>) -> State {
    let has_destination = operands[2..].starts_with('0');
    let sources = operands.split(", ").skip(has_destination.into());
    let sources: Vec<_> = sources.map(|operand| read(&machine.state, operand)).collect();
    machine.state.status = 0;
    let result = machine.run(mnemonic, &sources);
    let mut state = machine.state;
    let file = if operands.starts_with("$m") { &mut state.m[..] } else { &mut state.a[..] };
    file[..result.len()].copy_from_slice(&result);
    State { generator: machine.generator.registers()[0], ..state }
}

#[test]
fn computing_instructions_agree_with_a_model_in_results_flags_and_draws() {
    let mut cases = Vec::new();
    for (mnemonics, forms) in CASES {
        for mnemonic in mnemonics.split_whitespace() {
            cases.extend(forms.split('|').map(|operands| (mnemonic, operands)));
        }
    }
    let mut generator = Generator::from_prng_seed(5);
    // These are finite both as f32 and as f16 values.
    let weights: Vec<_> = (0..128).map(|_| generator.urand32() & 0xbbff_bbff | 1 << 29).collect();
    let mut before = Vec::new();
    for state in 0..STATES {
        before.extend((0..45).map(|_| word(&mut generator, state % 4)));
        before.extend([[0, ESR, NANOO][state % 3], 0, 0]);
    }

    let tiles = cases.len();
    let on_each_tile = |vertex: &str, fields: &dyn Fn(usize) -> Value| {
        let on = |tile| json!({"vertex": vertex, "tile": tile, "fields": fields(tile)});
        json!({"op": "execute", "vertices": (0..tiles).map(on).collect::<Value>()})
    };
    let size = before.len();
    let regions: Vec<_> = (0..tiles).map(|tile| [tile, tile * size, (tile + 1) * size]).collect();
    let program = json!({
        "codelets": [{"file": source("instructions.cpp"), "include": ["."]}],
        "tensors": {"before": {"dtype": "u32", "shape": [size], "values": before},
                    "weights": {"dtype": "u32", "shape": [128], "values": weights},
                    "out": {"dtype": "u32", "shape": [tiles, size], "regions": regions}},
        "steps": [on_each_tile("LoadWeights", &|_| json!({"weights": "weights"})),
                  on_each_tile("Try", &|tile| json!({"before": "before", "after": format!("out[{tile}]")}))]});
    let numbered = cases.iter().enumerate();
    let lines: String = numbered
        .map(|(tile, (m, operands))| format!(" CASE({tile}, \"{m} {operands}\")"))
        .collect();

    for project in Project::both() {
        project.write("cases.h", format!("#define CASES{lines}\n"));
        let options: &[&str] = if project.compiler == "g++" { &["--check"] } else { &[] };
        let out = project.out::<u32>(&program, options);
        let mut wrong = String::new();
        for (tile, (mnemonic, operands)) in cases.iter().enumerate() {
            let generator = &mut Generator::at_program_load(tile as u32, 0);
            let found = out[tile * size..].chunks(State::WORDS).map(State::from_words);
            for (state, found) in before.chunks(State::WORDS).map(State::from_words).zip(found) {
                let machine = Machine { state: state.clone(), generator, weights: &weights };
                let expected = after(mnemonic, operands, machine);
                if found != expected {
                    wrong += &format!(
                        "{mnemonic} {operands}
from {state:x?}
gave {found:x?}
not  {expected:x?}
"
                    );
                    break;
                }
            }
        }
        assert!(
            wrong.is_empty(),
            "with {}:
{wrong}",
            project.compiler
        );
    }
}

#[test]
fn memory_branches_and_whole_products_follow_their_formulas() {
    let numbers: Vec<_> = (0..128).map(|i| i * 7 % 11 - 5).collect();
    let tensors = json!({"out": {"dtype": "i32", "shape": [1], "values": 0},
                         "floats": {"dtype": "f32", "shape": [128], "values": numbers},
                         "halves": {"dtype": "f16", "shape": [128], "values": numbers}});
    let mut steps = Vec::new();
    for vertex in ["Plain", "Paced", "Deltas", "Branches", "Transpose"] {
        steps.push(execute(vertex, json!({"in": "floats"})));
    }
    for (weights, vertex, tensor) in [
        ("Weights<float>", "FloatProduct", "floats"),
        ("Weights<half>", "HalfProduct", "halves"),
        ("Weights<half>", "Filter", "halves"),
    ] {
        steps.extend([weights, vertex].map(|vertex| execute(vertex, json!({"in": tensor}))));
    }
    let Some(project) = Project::new() else { return };
    let program = program("sequences.cpp", tensors, steps.into());
    for options in [&[][..], &["--check"]] {
        assert_eq!(project.run(&program, options).ok().stderr, "");
    }
}

#[test]
fn operands_take_their_registers_by_type_and_the_rest_is_refused_by_line() {
    let with = |vertices: &[&str]| {
        let steps = vertices.iter().map(|vertex| execute(vertex, json!({"one": "out"}))).collect();
        program("operands.cpp", json!({"out": {"dtype": "u32", "shape": [1], "values": 1}}), steps)
    };
    for project in Project::both() {
        for options in [&[][..], &["--check"]] {
            project.run(&with(&["Types", "Pins", "Registers", "Macros"]), options).ok();
        }
        for (vertex, marker, status, why) in [
            ("InMemory", "\"m\"(", 2, "the constraint \"m\" cannot run here"),
            ("Jumps", "asm goto", 2, "`asm goto` cannot run here"),
            ("Quarters", "f8v4tof16", 2, "`f8v4tof16` cannot run here"),
            ("Flags", "float2{}, 4", 2, "`f32v2aop` with flags other than 0 cannot run here"),
            ("Overflows", "f16v2mul", 1, "an overflow, with `oflo` on"),
        ] {
            project
                .run(&with(&[vertex]), &[])
                .tells(status, &[&line_of("operands.cpp", marker), why]);
        }
    }
}
