//! Any text is refused or assembled, and an image holds only what the interpreter can trust.
#![no_main]
#![allow(dead_code, unused_imports, reason = "the library uses the rest")]

#[path = "../../src/asm/mod.rs"]
mod asm;
#[path = "../../src/diag.rs"]
mod diag;
#[path = "../../src/limits.rs"]
mod limits;
#[path = "../../src/target.rs"]
mod target;

use asm::{Entry, File, Image, InlineOperand, Operand};
use target::Chip;

fn check(image: &Image, registers: u8) {
    let end = image.base + image.bytes.len() as u32;
    assert!(image.writable.start >= image.base && image.writable.end == end);
    for (index, instruction) in image.instructions.iter().enumerate() {
        let (address, next) = (instruction.address, image.instructions.get(index + 1));
        assert!(address % 4 == 0 && (image.base..end).contains(&address));
        assert!(next.is_none_or(|next| next.address > address));
        let has_partner = next.is_some_and(|aux| aux.address == address + 4 && !aux.is_bundled);
        assert!(has_partner || !instruction.is_bundled);
        assert!(image.origin(address).is_some());
        for operand in &instruction.operands {
            if let Operand::Register { index, count, .. } = operand {
                assert!(index + count <= registers);
            }
        }
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A line that is only a form feed starts another file.
    let assemble = |text| asm::assemble(text, "a.S", Chip::Gc200, &str::to_owned).ok();
    let units: Vec<_> = text.split("\n\x0c\n").filter_map(assemble).collect();
    let symbols = ["e".to_owned(), "f".to_owned()];
    if let Ok((image, entries)) = asm::link(&Vec::from_iter(&units), &symbols, 0x1000..0x40000) {
        check(&image, 16);
        assert!(
            entries.iter().any(|entry| matches!(entry, Entry::At(_))) || image.bytes.is_empty()
        );
    }

    asm::refused_mnemonic(text);
    let operands = [
        (Some("x"), InlineOperand::Register { file: File::Aux, index: 16, count: 2 }),
        (Some("p"), InlineOperand::Register { file: File::Main, index: 63, count: 1 }),
        (None, InlineOperand::Constant(-3)),
    ];
    if let Ok(image) = asm::assemble_inline(text, &operands, false, Chip::C600, 0x1000) {
        check(&image, 64);
    }
});
