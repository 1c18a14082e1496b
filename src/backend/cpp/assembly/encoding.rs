//! An image as the interpreter receives it.

use bytemuck::{Zeroable, bytes_of, cast_slice};
use indexmap::IndexSet;

use crate::asm::{Broadcast, File, Image, Operand};
use crate::cpp::runner::protocol::{
    AUX_SLOT, Assembled, CodeHeader, SINK_SLOT, Spread, WORKER_BASE_SLOT, ZERO_SLOT,
};
use crate::target::Chip;

/// The slots that a register is read from and written to.
fn slots(file: File, index: u8) -> (u64, u64) {
    let index = u64::from(index);
    match file {
        File::Main if (14..16).contains(&index) => (ZERO_SLOT, SINK_SLOT),
        File::Main if (WORKER_BASE_SLOT..14).contains(&index) => (index, SINK_SLOT),
        File::Main => (index, index),
        File::Aux if (8..16).contains(&index) => (ZERO_SLOT, SINK_SLOT),
        File::Aux => (AUX_SLOT + index, AUX_SLOT + index),
    }
}

fn pack(operand: Operand) -> u64 {
    match operand {
        Operand::Immediate(value) => ZERO_SLOT | SINK_SLOT << 8 | u64::from(value) << 32,
        Operand::Register { file, index, count, broadcast } => {
            let (from, to) = slots(file, index);
            let spread = match broadcast {
                Broadcast::None => Spread::Whole,
                Broadcast::Word => Spread::Word,
                Broadcast::Low => Spread::Low,
                Broadcast::High => Spread::High,
            };
            from | to << 8 | u64::from(count) << 16 | (spread as u64) << 24
        }
    }
}

/// `first_code` is the number of the image's first word.
pub fn encode(image: &Image, first_code: u64, chip: Chip) -> Vec<u8> {
    let (mut mnemonics, mut instructions) = (IndexSet::new(), Vec::new());
    for instruction in &image.instructions {
        let mut assembled = Assembled {
            address: instruction.address.into(),
            name: mnemonics.insert_full(instruction.mnemonic).0 as u64,
            is_bundled: instruction.is_bundled.into(),
            operand_count: instruction.operands.len() as u64,
            ..Assembled::zeroed()
        };
        for (word, &operand) in assembled.operands.iter_mut().zip(&instruction.operands) {
            *word = pack(operand);
        }
        instructions.push(assembled);
    }
    let names: String = mnemonics.iter().flat_map(|name| [name, "\0"]).collect();
    let end = image.base + image.bytes.len() as u32;
    let header = CodeHeader {
        base: image.base.into(),
        size: image.bytes.len() as u64,
        writable: if image.writable.is_empty() { end } else { image.writable.start }.into(),
        end_of_code: image.end.into(),
        first_code,
        max_repeats: if chip == Chip::Gc2 { 0xfff } else { 0xffff },
        names_size: names.len() as u64,
        count: instructions.len() as u64,
    };
    [bytes_of(&header), names.as_bytes(), cast_slice(&instructions), &image.bytes].concat()
}
