//! The macros that name the control registers, their fields, and the flags of instructions.

use std::fmt::Write;

/// Added to the index of a worker's register that `uget` reads.
const UPPER: u32 = 256;

/// Runs of registers with consecutive indices: `W` for a worker's and `S` for the supervisor's, the
/// first index, and the names.
const REGISTERS: [(&str, u32, &str); 10] = [
    ("W", 0, "PC WSR VERTEX_BASE WORKER_BASE REPEAT_COUNT REPEAT_FIRST REPEAT_END"),
    ("W", 96, "COUNT_L COUNT_U"),
    ("W", UPPER, "FP_STS FP_CLR FP_CTL PRNG_0_0 PRNG_0_1 PRNG_1_0 PRNG_1_1 PRNG_SEED TAS"),
    ("W", UPPER + 9, "FP_NFMT FP_SCL"),
    ("S", 2, "CR TILE_ID"),
    ("S", 32, "FP_ICTL"),
    ("S", 49, "FP_INFMT"),
    ("S", 51, "FP_ISCL"),
    ("S", 80, "CCCSLOAD"),
    ("S", 96, "SCOUNT_L SCOUNT_U"),
];

/// Each field's registers, its name, its shift, and its mask once shifted down.
const FIELDS: [(&str, &str, u32, u32); 8] = [
    ("W_WSR", "CTXTID_M1", 0, 7),
    ("W_FP_CLR", "ZAACC", 3, 1),
    ("W_FP_STS W_FP_CLR W_FP_CTL S_FP_ICTL", "INV", 0, 1),
    ("W_FP_STS W_FP_CLR W_FP_CTL S_FP_ICTL", "DIV0", 1, 1),
    ("W_FP_STS W_FP_CLR W_FP_CTL S_FP_ICTL", "OFLO", 2, 1),
    ("W_FP_CTL S_FP_ICTL", "RND", 16, 7),
    ("W_FP_CTL S_FP_ICTL", "ESR", 19, 1),
    ("W_FP_CTL S_FP_ICTL", "NANOO", 20, 1),
];

/// A set of control registers with indices of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControlFile {
    /// A worker's, for `get` and `put`.
    Worker,
    /// A worker's, for `uget` and `uput`.
    Upper,
    /// The supervisor's.
    Supervisor,
}

/// Each control register's set, its name, and the index that an instruction gives for it.
pub fn control_registers() -> impl Iterator<Item = (ControlFile, &'static str, u32)> {
    REGISTERS.into_iter().flat_map(|(owner, first, names)| {
        let file = match (owner, first) {
            ("S", _) => ControlFile::Supervisor,
            (_, UPPER..) => ControlFile::Upper,
            _ => ControlFile::Worker,
        };
        names.split_whitespace().zip(first % UPPER..).map(move |(name, index)| (file, name, index))
    })
}

pub fn macros() -> String {
    let mut text = String::new();
    let mut define = |name: String, value: u32| {
        let _ = writeln!(text, "#define {name} {value}");
    };
    for (owner, first, names) in REGISTERS {
        for (index, name) in (first..).zip(names.split_whitespace()) {
            define(format!("CSR_{owner}_{name}__INDEX"), index);
        }
    }
    for (registers, field, shift, mask) in FIELDS {
        for register in registers.split_whitespace() {
            define(format!("CSR_{register}__{field}__SHIFT"), shift);
            define(format!("CSR_{register}__{field}__MASK"), mask);
        }
    }
    // In C++ a flag keeps its name, since `asm` statements give that name to the flag's operand.
    let flags = flags();
    let constants: String =
        flags.iter().map(|(name, value)| format!("{name} = {value}, ")).collect();
    let _ = writeln!(text, "#ifndef __ASSEMBLER__\nenum {{ {constants}}};");
    text.extend(flags.iter().map(|(name, _)| format!("#define {name} {name}\n")));
    text += "#else\n";
    text.extend(flags.iter().map(|(name, value)| format!("#define {name} {value}\n")));
    text + "#endif\n"
}

/// The chip's values for these are not public, and code uses them only by name.
fn flags() -> Vec<(String, u32)> {
    let mut flags = Vec::new();
    let mut define = |name: String, value: u32| flags.push((name, value));
    for phase in 0..8 {
        for engines in 1..=4 {
            define(format!("TAMP_F32_E{engines}_P{phase}"), 8 * (engines - 1) + phase);
            if phase < 4 {
                define(format!("TAMP_F16V4_E{engines}_P{phase}"), 8 * (engines - 1) + phase);
            }
        }
    }
    for weights in 0..4 {
        define(format!("TSLIC_F16V4_1x3_W{weights}"), weights);
        define(format!("TSLIC_F16V4_1x4_W{weights}"), 4 + weights);
    }
    for phase in 0..2 {
        define(format!("TSTACC_P{phase}"), phase);
        define(format!("TISTACC_P{phase}"), phase);
    }
    flags
}
