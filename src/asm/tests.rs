use super::forms::mnemonics;
use super::*;
use crate::diag::{ErrorKind, Result};
use crate::target::Chip;

const BASE: u32 = 0x1000;

fn unit(text: &str) -> Result<Unit> {
    assemble(text, "a.S", Chip::Gc200, &str::to_owned)
}

fn linked(texts: &[&str], symbols: &[&str]) -> Result<(Image, Vec<Entry>)> {
    let units = texts.iter().map(|text| unit(text)).collect::<Result<Vec<_>>>()?;
    let symbols: Vec<_> = symbols.iter().map(|&symbol| symbol.to_owned()).collect();
    link(&units.iter().collect::<Vec<_>>(), &symbols, BASE..0x40000)
}

fn image(text: &str) -> Image {
    let (image, entries) = linked(&[&format!(".globl e; e: {text}")], &["e"]).unwrap();
    assert_eq!(entries, [Entry::At(BASE)], "{text}");
    image
}

/// Instructions as `add m0 m1 -1`, parted by `;` or, within a bundle, by `|`.
fn listing(image: &Image) -> String {
    let mut text = String::new();
    for instruction in &image.instructions {
        text += instruction.mnemonic;
        for operand in &instruction.operands {
            text += &match *operand {
                Operand::Immediate(word) => format!(" {}", word as i32),
                Operand::Register { file, index, count, broadcast } => {
                    let letter = if file == File::Main { 'm' } else { 'a' };
                    match (count, broadcast) {
                        (1, Broadcast::None) => format!(" {letter}{index}"),
                        (1, _) => format!(" {letter}{index}:{broadcast:?}"),
                        _ => format!(" {letter}{index}x{count}"),
                    }
                }
            };
        }
        text += if instruction.is_bundled { " | " } else { "; " };
    }
    text.trim_end_matches("; ").to_owned()
}

fn assert_listings(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(listing(&image(text)), *expected, "{text}");
    }
}

fn assert_errors(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let error = linked(&[&format!(".globl e; e: {text}")], &["e"]).expect_err(text);
        assert!(error.to_string().contains(expected), "{text}\n{error}");
        assert_eq!(error.kind(), ErrorKind::Compile);
    }
}

#[test]
fn expressions_have_the_assemblers_precedence() {
    for (text, expected) in [
        ("1+2&4", 1),
        ("1+1<<2", 5),
        ("6|1*2^3", 5),
        ("8-2-1", 5),
        ("2+2==4", -1),
        ("1<2&&3>4||1", 1),
        ("!0+!5+~0", 0),
        ("-7/2", -3),
        ("-7%4", -3),
        ("-1>>60", 15),
        ("1<<64", 0),
        ("0x10+0b11+010+9u", 36),
        ("'a'+'\\n'+';'", 166),
        ("1.5h", 0x3e00),
        ("-2.0h", 0xc000),
        ("-infh", 0xfc00),
        ("6.1035e-5h", 0x0400),
        ("$FP_CTL+$CCCSLOAD", 82),
    ] {
        assert_eq!(image(&format!(".quad {text}")).bytes, i64::to_le_bytes(expected), "{text}");
    }
}

#[test]
fn aliases_become_full_forms() {
    assert_listings(&[
        ("ld32 $m0, $mvertex_base, 3", "ld32 m0 m13 m15 3"),
        ("st64 $a2:3, $sp, $azero, $m1", "st64 a2x2 m11 m15 m1"),
        ("mov $lr, $fp; mov $a0, $a1; mov $m0, $a1", "or m10 m9 0; or a0 a1 0; atom m0 a1"),
        ("mov $a0:1, $a6:7; zero $a2:3", "or64 a0x2 a6x2 a14x2; or64 a2x2 a14x2 a14x2"),
        ("zero $m1; zero $a1", "or m1 m15 0; or a1 a15 0"),
        ("ldconst $m0, 0xfffff", "setzi m0 1048575"),
        ("ldconst $a0, 0x100001", "setzi a0 1; or a0 a0 1048576"),
        ("ldconst $m0, -1", "setzi m0 1048575; or m0 m0 -1048576"),
        ("sub $m0, $m1, 5; sub $m0, 5, $m1", "add m0 m1 -5; sub m0 5 m1"),
        ("swap16 $a0, $a1; movz $m0, $m1, $m2", "roll16 a0 a1 a1; movnz m0 m1 m2"),
        ("get $a0, $TAS; put $FP_CLR, $a1; get $m0, $WSR", "uget a0 8; uput 1 a1; get m0 1"),
        ("f32v2mul $a0:1, $a2:BL, $azeros", "f32v2mul a0x2 a2:Word a14x2"),
        ("f16v2add $a0, $a2:B, $a1", "f16v2add a0 a2:Low a1"),
        ("f16v4add $a0:1, $a2:BU, $a0:1", "f16v4add a0x2 a2:High a0x2"),
        ("ldd16a32 $a0, $m0++, $m1, $m2@", "ldd16a32 a0 m0 m1 m2"),
        ("LD128STEP $a4:7, $m0, $m1 +=, -1", "ld128step a4x4 m0 m1 -1"),
    ]);
}

#[test]
fn symbols_have_the_value_of_their_line() {
    assert_listings(&[
        (".equ k, 1; setzi $m0, k; k = k + 1; setzi $m0, k", "setzi m0 1; setzi m0 2"),
        ("setzi $m0, a; .set a, b * 2; .set b, 4", "setzi m0 8"),
        ("1: bri 1f; 1: bri 1b; 1: bri .", "bri 4100; bri 4100; bri 4104"),
        ("7: nop; .if (. - 7b) & 7; fnop; .endif; .if (. - 7b) & 7; nop; .endif", "nop; fnop"),
        ("nop; .align 16; fnop; .p2align 3", "nop; nop; nop; nop; fnop; nop"),
        ("nop # a; b\r\n/* c\n; */ fnop // d\nnop", "nop; fnop; nop"),
    ]);
}

#[test]
fn macros_and_repeats_expand() {
    let set = ".macro S a b=7 c=\"\"; setzi $m0, \\a\\c; setzi $m1, \\b; .endm;";
    let cases = [
        ("S 1 2", "setzi m0 1; setzi m1 2"),
        ("S 1 + 2 (3 + 1)", "setzi m0 3; setzi m1 4"),
        ("S 1,,0", "setzi m0 10; setzi m1 7"),
        ("S b=3, a = 4", "setzi m0 4; setzi m1 3"),
        ("S \"1; nop\"", "setzi m0 1; nop; setzi m1 7"),
        (".macro V op rest:vararg; \\op \\rest; .endm; V add $m0, $m1, 2", "add m0 m1 2"),
        (".macro L t; .L\\t\\()x\\@: bri .L\\t\\()x\\@; .endm; L a; L a", "bri 4096; bri 4100"),
        (".macro O n; .macro I k; S \\n \\k; .endm; .endm; O 1; I 2", "setzi m0 1; setzi m1 2"),
        (".macro R n; .ifeq \\n; .exitm; .endif; nop; R (\\n-1); .endm; R 2", "nop; nop"),
        (".macro G n; a_ \\n: setzi $\\ n, a_m1; .endm; G m1", "setzi m1 4096"),
        (".purgem S; .macro S; nop; .endm; S", "nop"),
        (".rept 2; .irp r, m0 a1; setzi $\\r, 0; .endr; .endr; .rept 0; x; .endr", {
            "setzi m0 0; setzi a1 0; setzi m0 0; setzi a1 0"
        }),
        (".irpc n, 23; setzi $m\\n, 0; .endr", "setzi m2 0; setzi m3 0"),
        (
            ".ifc a,b; .if x; .else; x; .endif; .elseif 1; nop; .elseif 1; x; .else; x; .endif",
            "nop",
        ),
        (".ifdef e; nop; .endif; .ifndef f; fnop; .endif; .ifnc \"\",\"\"; x; .endif", "nop; fnop"),
    ];
    for (text, expected) in cases {
        assert_eq!(listing(&image(&format!("{set} {text}"))), expected, "{text}");
    }
}

#[test]
fn bundles_and_repeats_are_arranged_and_checked() {
    assert_listings(&[
        ("nop; rpt 3, (2f - 1f) / 8 - 1; 1: {nop\nfnop} {nop; fnop} 2:", {
            "nop; rpt 3 1; nop | fnop; nop | fnop"
        }),
        (".allow_optimizations; rpt $m0, 0; {fnop; nop}", "rpt m0 0 | fnop; nop | fnop"),
        (".allow_optimizations; nop; {rpt 1, 0; fnop} {nop; fnop}", "nop; rpt 1 0; nop | fnop"),
    ]);
    assert_errors(&[
        ("{fnop; nop}", "a main instruction and then an auxiliary one"),
        ("{nop}", "has two instructions"),
        ("{nop; ldconst $a0, -1}", "room for two"),
        ("{nop; fnop", "has no `}`"),
        ("{ld64 $a0:1, $m0, 0; mov $a1, $a2}", "write one register"),
        ("rpt 1, 0; {nop; fnop}", "multiple of 8"),
        ("nop; rpt 1, 0; nop; fnop", "only bundles"),
        ("nop; rpt 1, 0; {bri e; fnop}", "cannot branch"),
        ("nop; rpt 1, 1; {nop; fnop}", "2 bundles, and fewer follow"),
    ]);
}

#[test]
fn mistakes_are_named() {
    assert_errors(&[
        ("f32v2ad $a0:1, $a0:1, $a0:1", "did you mean `f32v2add`?"),
        ("add $m0, $a0, 1", "`add $m0, $m0, $m0 or -32768 to 65535`"),
        ("add $m0, $m0, 65536", "65536 does not fit"),
        ("add $m0, $m0, 0x100000001", "does not fit"),
        ("or $m0, $m0, 0x1000", "the low 12 or the top 12"),
        ("and $m0, $m0, e + 4096", "8192 does not fit"),
        ("mov $a0, $m0", "only memory moves"),
        ("ld64 $a1:2, $m0, 0", "aligned pair"),
        ("mov $m16, $m0", "`$m16` is not a register"),
        ("ld32step $m0, $m1, $m2, 1", "operand 3 of `ld32step` must have `+=`"),
        ("f32v2add $a0:1, $a2:BU, $a0:1", "cannot take these operands"),
        (".supervisor; mov $a0, $a1", "only a worker"),
        (".worker; runall $m0, $m1, 0", "only the supervisor"),
        ("bri 1f", "no label `1` follows"),
        ("bri 1b", "no label `1` comes before"),
        ("bri .Lgone", "no label `.Lgone`"),
        ("e:", "`e` is already defined"),
        (".equ e, 1", "is a label"),
        (".int a; .equ a, b; .equ b, a", "defined by itself"),
        (".if later; .endif; .equ later, 1", "must be a constant"),
        (".int 1 / 0", "divides by zero"),
        (".byte 256", "does not fit in 8 bits"),
        (".byte 1; nop", "multiple of 4"),
        (".if 1", "no `.endif`"),
        (".macro M", "no `.endm`"),
        (".macro M a; .endm; M 1 2", "`2` is more than"),
        (".error \"no half\"", "no half"),
        (".algin 8", "no directive `.algin`"),
    ]);
}

#[test]
fn expansion_has_limits() {
    assert_errors(&[
        (".macro M; M; .endm; M", "nest past 64"),
        (&format!(".macro M a; M {}; .endm; M x", "\\a".repeat(9999)), "larger than 64 MiB"),
        (".rept 1 << 62; nop; .endr", "larger than 64 MiB"),
        (".space 1 << 40", "more than 2 MiB"),
        (".p2align 40", "not a power of two that a tile has"),
        (".rept 99; .set a, a + a; .endr", "more than 64 terms"),
        (&format!(".int {}1", "(-".repeat(9999)), "nest past 64"),
        (".space 0x40000", "there is room for 258048"),
    ]);
    assert_eq!(listing(&image(".rept 1 << 62; .endr; nop")), "nop");
}

#[test]
fn lines_and_macros_are_traced() {
    let text = |last: &str| {
        format!(
            "# 1 \"h.inc\"\n.macro IN r\n  add  $\\r, $m1, 1\n.endm\n.macro OUT r\nIN \\r\n.endm\n\
             # 20 \"b.S\" 2\n.globl e /* two\nlines */\ne: OUT {last}"
        )
    };
    let (image, _) = linked(&[&text("m0")], &["e"]).unwrap();
    let macros = vec![("IN".into(), "h.inc".into(), 5), ("OUT".into(), "b.S".into(), 22)];
    let origin = Origin { file: "h.inc".into(), line: 2, text: "add $m0, $m1, 1".into(), macros };
    assert_eq!(image.origin(BASE), Some(origin));
    assert_eq!(image.origin(BASE + 4), None);
    assert_eq!(
        unit(&text("x")).unwrap_err().to_string(),
        "h.inc:2: `$x` is not a register that can stand here\n    add $x, $m1, 1\n   \
         = note: in macro `IN`, used at h.inc:5\n   = note: in macro `OUT`, used at b.S:22"
    );
}

#[test]
fn only_reached_sections_are_linked() {
    let first = ".section .data.d; d: .int f + 4; .asciz \"a\\x42\\n\"
        .section \".text.e\", \"ax\"; .globl e; e: setzi $m0, d; call $lr, f; own: br $lr
        .section .text.f; .weak f; f: fnop";
    let second = ".section .text.unused; trap 0; .section .text.f; .globl f; f: bri own; own: nop";
    let (image, entries) = linked(&[first, second], &["e", "own"]).unwrap();
    assert_eq!(entries, [Entry::At(BASE), Entry::Missing]);
    assert_eq!(listing(&image), "setzi m0 4136; call m10 4120; br m10; bri 4124; nop");
    assert_eq!(image.writable, 4136..4144);
    assert_eq!(image.bytes[40..], [&4124_u32.to_le_bytes()[..], b"aB\n\0"].concat());
    let error = linked(&[second, second], &[]).unwrap_err();
    assert!(error.to_string().contains("`f` is defined in both"), "{error}");
}

#[test]
fn what_cannot_run_stops_only_the_entries_that_reach_it() {
    for (instruction, reason) in [
        ("call $lr, __st16f", "no assembly file defines `__st16f`"),
        ("{nop; f8v4tof16 $a0:1, $a2}", "FP8"),
        ("sync 1", "except with TEXCH_SYNCZONE_LOCAL"),
        ("get $m0, $DBG_DATA", "no control register `$DBG_DATA`"),
        ("uput 77, $a0", "no control register 77"),
        ("uput $FP_SCL, $a0", "gc200 has no control register `$FP_SCL`"),
        ("f16v4sisoamp $a0:1, $a0:1, $a0:1, 4", "flags 4"),
    ] {
        let text = format!(
            ".globl good, bad; good: exitz $mzero\nfar: {instruction}\n\
             bad: setzi $m0, table; br $m0; .section .rodata; table: .int good, far"
        );
        let (_, entries) = linked(&[&text], &["good", "bad"]).unwrap();
        let [Entry::At(BASE), Entry::Refused(message)] = &entries[..] else {
            panic!("{entries:?}")
        };
        assert!(message.starts_with("a.S:2: ") && message.contains(reason), "{message}");
    }
}

#[test]
fn inline_operands_are_substituted() {
    let operands = [
        (None, InlineOperand::Register { file: File::Aux, index: 16, count: 2 }),
        (Some("p"), InlineOperand::Register { file: File::Main, index: 63, count: 1 }),
        (Some("k"), InlineOperand::Constant(-7)),
        (None, InlineOperand::Register { file: File::Aux, index: 3, count: 1 }),
    ];
    let inline = |template| assemble_inline(template, &operands, false, Chip::Gc200, 0x100);
    let image = inline(
        "nop; {rpt 2, 0; mov %3, %3}\n{f32v2mul %0, %3:B, %0; ld32step %3, $mzero, %[p]+=, %[k] %% 4}
        brz %1, end%=; end%=:",
    )
    .unwrap();
    assert_eq!(
        listing(&image),
        "nop; nop; rpt 2 0 | or a3 a3 0; ld32step a3 m15 m63 -3 | f32v2mul a16x2 a3:Word a16x2; brz m63 284"
    );
    assert_eq!(image.end, 284);
    assert_eq!(image.origin(280).unwrap().text, "brz $m63, end1000003");
    for (template, expected) in [
        ("mov $m63, %1", "`$m63` is not a register"),
        ("mov %4, %1", "no operand `%4`"),
        ("mov %[q], %1", "no operand `%[q]`"),
        ("mov %k1, %1", "no operand modifier `%k`"),
        ("call $lr, helper", "defines `helper`"),
    ] {
        let error = inline(template).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn templates_are_screened_without_their_operands() {
    let fine =
        ".macro M op; \\op; .endm; M nop; l%=: {mov %0, %1; fnop}; k = 2; .if %2; send; .endif";
    assert_eq!(refused_mnemonic(fine), None);
    assert!(refused_mnemonic("nop; {nop; f16v2tof8 %0, %1}").unwrap().contains("`f16v2tof8`"));
    assert!(refused_mnemonic("movl %1, %0").unwrap().contains("`movl` is neither"));
    let refused: Vec<_> = mnemonics().filter(|name| refused_mnemonic(name).is_some()).collect();
    assert_eq!(refused, ["exitneg", "exitnz", "exitpos", "exitz", "run", "runall"]);
}

/// The integration tests run what these files hold.
#[test]
fn every_mnemonic_is_run_by_a_test() {
    let files =
        ["it/instructions/mod.rs", "cpp/instructions.cpp", "cpp/sequences.cpp", "cpp/assembly.S"];
    let read =
        |name| std::fs::read_to_string(format!("{}/tests/{name}", env!("CARGO_MANIFEST_DIR")));
    let text = files.map(|name| read(name).unwrap()).concat();
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    // A test of a load also tries its stepping form.
    let is_run =
        |name: &&str| words.contains(name) || words.contains(&name.trim_end_matches("step"));
    assert_eq!(mnemonics().filter(|name| !is_run(name)).collect::<Vec<_>>(), [""; 0]);
}
