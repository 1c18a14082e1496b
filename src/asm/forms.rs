//! The table of instructions and their operands.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use super::image::File;
use super::operand::Kind;

/// The kind of thread that runs some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Worker,
    Supervisor,
}

#[derive(Debug)]
pub struct Form {
    pub mnemonic: &'static str,
    /// The half of a bundle that it fills.
    pub lane: File,
    /// The only mode that has it, if there is one.
    pub mode: Option<Mode>,
    /// What each operand may be.
    pub operands: Vec<Vec<Kind>>,
}

/// Mnemonics, and the operands of a form that they all have.
///
/// `m` and `a` are registers that are read, and `M` and `A` ones that are written. `2` and `4` make
/// pairs and quads, and a suffix follows. `f32` and `f16` are broadcasts. A range is an immediate;
/// after `?` it is the flags that have a known meaning. `bits` is the low or top 12 of a word, `to`
/// an instruction's address, and `csr` and `ucsr` control registers. `|` parts alternatives.
type Rows = &'static [(&'static str, &'static str)];

const MAIN: Rows = &[
    ("nop", ""),
    ("add cmpeq max min", "M m m|-32768..65535"),
    ("sub", "M m|-32768..65535 m"),
    ("mul cmpslt", "M m m|-32768..32767"),
    ("cmpult", "M m m|0..65535"),
    ("and andc shl shr shrs", "M m m|0..4095"),
    ("or", "M m m|bits"),
    ("cmpne xor xnor movnz", "M m m"),
    ("roll16 roll8l roll8r shuf8x8hi shuf8x8lo", "M m m"),
    ("sort4x16hi sort4x16lo sort8x8hi sort8x8lo", "M m m"),
    ("abs bitrev8 clz cms popc sort8 swap8", "M m"),
    ("setzi", "M 0..1048575"),
    ("tapack", "M2 m m m"),
    ("br", "m"),
    ("bri", "to"),
    ("brneg brnz brpos brz", "m to"),
    ("brnzdec call", "M to"),
    ("get", "M csr"),
    ("put", "csr m"),
    ("trap", "0..15"),
    ("ld32 lds16 lds8 ldz16 ldz8", "M m m m|0..4095"),
    ("ld32step lds16step lds8step ldz16step ldz8step", "M m m+= m|-128..127"),
    ("st32", "m m m 0..4095"),
    ("st32step", "m m m+= -128..127"),
    ("stm32", "m m m"),
    ("stm32step", "m m+= m"),
];

const WORKER_MAIN: Rows = &[
    ("atom", "M a"),
    ("exitneg exitnz exitpos exitz", "m"),
    ("rpt", "m|0..4095 0..255"),
    ("ld32 ldb16", "A m m m|0..4095"),
    ("ld64", "A2 m m m|0..4095"),
    ("ld128", "A4 m m m|0..4095"),
    ("ld32step ldb16step", "A m m+= m|-128..127"),
    ("ld64step", "A2 m m+= m|-128..127"),
    ("ld128step", "A4 m m+= m|-128..127"),
    ("st32", "a m m m|0..4095"),
    ("st64", "a2 m m m|0..4095"),
    ("st32step", "a m m+= m|-128..127"),
    ("st64step", "a2 m m+= m|-128..127"),
    ("ldd16a32 ldd16b16", "A m++ m m@"),
    ("ldd16a64", "A2 m++ m m@"),
    ("ld2x64pace", "A2 A2 m2+= m 0..15"),
    ("ldst64pace", "A2 a2 m2+= m 0..15"),
    ("ld2xst64pace", "A4 a2 m2+= m 0..63"),
    // Only the low two bits have a meaning, but poplibs sets more.
    ("st64pace", "a2 m2+= m 0..15"),
];

const SUPERVISOR: Rows = &[
    ("run runall", "m m 0..65535"),
    ("sync", "?2..2"),
    ("ld64putcs", "0..63"),
    ("ld128putcs", "0..62"),
];

const AUX: Rows = &[
    ("fnop", ""),
    ("setzi", "A 0..1048575"),
    ("and andc or", "A a a|bits"),
    ("and64 andc64 or64 roll32 sort4x32hi sort4x32lo", "A2 a2 a2"),
    ("not", "A a"),
    ("not64", "A2 a2"),
    ("roll16", "A a a"),
    ("sort4x16hi sort4x16lo", "A a|f16 a"),
    ("uget", "A ucsr"),
    ("uput", "ucsr a"),
    // f32
    ("f32add f32sub f32mul f32div f32max f32min f32absadd f32absmax", "A a a"),
    ("f32cmpeq f32cmpne f32cmplt f32cmple f32cmpgt f32cmpge", "A a a"),
    ("f32exp f32exp2 f32ln f32log2 f32oorx f32oox f32sigm f32sqrt f32tanh f32class", "A a"),
    ("f32clamp", "A a a2"),
    ("f32int", "A a ?0..4"),
    ("f32v2add f32v2sub f32v2mul", "A2 a2|f32 a2"),
    ("f32v2cmpeq f32v2cmpne f32v2cmplt f32v2cmple f32v2cmpgt f32v2cmpge", "A2 a2|f32 a2"),
    ("f32v2max f32v2min f32v2absadd f32v2absmax f32v2clamp", "A2 a2 a2"),
    ("f32v2class", "A a2"),
    // f16
    ("f16v2add f16v2sub f16v2mul", "A a|f16 a"),
    ("f16v2cmpeq f16v2cmpne f16v2cmplt f16v2cmple f16v2cmpgt f16v2cmpge", "A a|f16 a"),
    ("f16v2max f16v2min f16v2absadd f16v2absmax f16v2clamp", "A a a"),
    ("f16v2exp f16v2exp2 f16v2ln f16v2log2 f16v2sigm f16v2tanh", "A a"),
    ("f16v2class f16v2maxc f16v2sum", "A a"),
    ("f16v4add f16v4sub f16v4mul", "A2 a2|f16 a2"),
    ("f16v4cmpeq f16v4cmpne f16v4cmplt f16v4cmple f16v4cmpgt f16v4cmpge", "A2 a2|f16 a2"),
    ("f16v4max f16v4min f16v4absadd f16v4absmax", "A2 a2 a2"),
    ("f16v4clamp", "A2 a2 a"),
    ("f16v4class f16v4maxc", "A a2"),
    ("f16v4sum", "A2 a2"),
    // Conversions
    ("f16tof32 f32tof16 f32toi32 f32toui32 f32fromi32 f32fromui32", "A a"),
    ("f16v2tof32", "A2 a"),
    ("f32v2tof16", "A a2"),
    ("f32v4tof16", "A2 a4"),
    // Random numbers
    ("urand32 f16v2grand", "A"),
    ("urand64 f32v2grand", "A2"),
    ("f32sufromui f16v2sufromui", "A a"),
    ("f32v2sufromui f16v4sufromui", "A2 a2"),
    ("f32v2rmask f16v4rmask", "A2 a2 a"),
    // Accumulators
    ("f16v4acc f16v4absacc", "a2"),
    ("f32v4acc f32v4absacc f32v4sqacc f16v8acc f16v8absacc f16v8sqacc", "a4"),
    ("f32mac f16v2cmac", "a a"),
    ("f32v2mac f16v4cmac", "a2 a2"),
    ("f32v2aop", "a2 a2 ?0..0"),
    ("f32v2axpy f16v4mix", "A2 a2 a2"),
    ("f16v4gacc", "A2"),
    ("f16v2gina", "A a 0..4095"),
    ("f32v2gina", "A2 a2 0..4095"),
    ("f16v4stacc", "A2 ?0..1"),
    ("f16v4istacc", "A2 a2 a2 ?0..1"),
    // AMP and SLIC
    ("f16v4hihoamp", "A a2 a ?0..27"),
    ("f16v4sihoamp", "A a2 a2 ?0..27"),
    ("f16v4sisoamp f16v4hihov4amp", "A2 a2 a2 ?0..27"),
    ("f32sisoamp f32sisov2amp", "A2 a a2 ?0..31"),
    ("f16v4hihoslic", "A a2 a ?0..7"),
    ("f16v4sihoslic", "A a2 a2 ?0..7"),
    ("f16v4sisoslic f16v4hihov4slic", "A2 a2 a2 ?0..7"),
];

/// These use the second set of units, which Mk1 lacks.
const SINCE_MK2: [&str; 3] = ["f16v4hihov4amp", "f16v4hihov4slic", "f32sisov2amp"];

static FORMS: LazyLock<BTreeMap<&str, Vec<Form>>> = LazyLock::new(|| {
    let tables = [
        (MAIN, File::Main, None),
        (WORKER_MAIN, File::Main, Some(Mode::Worker)),
        (SUPERVISOR, File::Main, Some(Mode::Supervisor)),
        (AUX, File::Aux, Some(Mode::Worker)),
    ];
    let mut forms: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (rows, lane, mode) in tables {
        for (mnemonics, codes) in rows {
            let kinds = |place: &'static str| place.split('|').map(Kind::parse).collect();
            let operands: Vec<_> = codes.split_whitespace().map(kinds).collect();
            for mnemonic in mnemonics.split(' ') {
                let form = Form { mnemonic, lane, mode, operands: operands.clone() };
                forms.entry(mnemonic).or_default().push(form);
            }
        }
    }
    forms
});

/// Every mnemonic that can appear in an image.
pub fn mnemonics() -> impl Iterator<Item = &'static str> {
    FORMS.keys().copied()
}

pub fn forms_of(mnemonic: &str) -> &'static [Form] {
    FORMS.get(mnemonic).map_or(&[], Vec::as_slice)
}

/// Why tilesim does not run an instruction that the chip has.
pub fn left_out(mnemonic: &str) -> Option<String> {
    let reason = match mnemonic {
        _ if mnemonic.starts_with("f8v") || mnemonic.ends_with("tof8") => {
            "the FP8 instructions are not publicly described"
        }
        "send" | "sendoff" | "sendpic" | "sendpicp" | "sans" | "delay" | "delaypic"
        | "delayxpic" => "only copies between compute sets use the exchange",
        "ld64a32" | "ld64a32pace" | "ld64b16pace" | "ldb16b16" | "ldd16v2a32" | "f32sisoslic"
        | "strap" => "no public code shows what it does",
        _ => return None,
    };
    Some(format!("`{mnemonic}` cannot run here: {reason}"))
}

impl Form {
    pub fn needs_mk2(&self) -> bool {
        SINCE_MK2.contains(&self.mnemonic)
    }

    /// Whether the next instruction never follows it.
    pub fn ends_flow(&self) -> bool {
        matches!(self.mnemonic, "br" | "bri") || self.mnemonic.starts_with("exit")
    }

    pub fn is_branch(&self) -> bool {
        self.ends_flow()
            || self.mnemonic.starts_with("br")
            || matches!(self.mnemonic, "call" | "rpt")
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.mnemonic)?;
        for (place, kinds) in self.operands.iter().enumerate() {
            let kinds: Vec<_> = kinds.iter().map(Kind::to_string).collect();
            write!(f, "{} {}", if place == 0 { "" } else { "," }, kinds.join(" or "))?;
        }
        Ok(())
    }
}
