//! The assembled code that an engine's runners have asked for, and the way back to its source.

use std::collections::HashMap;
use std::sync::Arc;

use super::encoding::encode;
use crate::asm::{self, File, Image, InlineOperand, Operand, Origin};
use crate::backend::cpp::process::Message;
use crate::cpp::runner::protocol::{
    AUX_SLOT, Event, IMAGE_END, MAX_CODES, VERTEX_BASE_SLOT, assembly_code,
};
use crate::diag::{Error, Result};
use crate::target::Chip;

/// Where each `asm` statement is assembled. Only one runs at a time.
const STATEMENT_BASE: u32 = 0x1000;
const STACK_POINTER: u8 = 11;

/// The C++ calls that lead to an `asm` statement, as code addresses.
type Frames = [u64; 16];

/// An image whose words have numbers.
struct Numbered {
    first_code: u64,
    image: Arc<Image>,
    statement: Option<Frames>,
}

/// An instruction or a bundle.
pub struct Position {
    pub origin: Origin,
    /// If it is inline, its origin is only a line of the template.
    pub statement: Option<Frames>,
}

pub struct Images {
    chip: Chip,
    /// Those of `.S` files. A job names one by its position plus one.
    linked: Vec<Arc<Image>>,
    numbered: Vec<Numbered>,
    /// By the question's detail, frames and text, since each runner asks for the same.
    answers: HashMap<(u64, Frames, Vec<u8>), Arc<[u8]>>,
}

impl Images {
    pub fn new(chip: Chip, linked: Vec<Arc<Image>>) -> Self {
        Self { chip, linked, numbered: Vec::new(), answers: HashMap::new() }
    }

    pub fn has_linked(&self) -> bool {
        !self.linked.is_empty()
    }

    /// What to send to a runner that needs code.
    pub fn answer(&mut self, Message { record, text }: &Message) -> Result<Arc<[u8]>> {
        let key = (record.detail, record.frames, text.clone());
        if let Some(answer) = self.answers.get(&key) {
            return Ok(answer.clone());
        }
        let (image, statement) = if record.event() == Event::NeedsCode {
            (self.linked[record.detail as usize - 1].clone(), None)
        } else {
            let text = String::from_utf8_lossy(text);
            (Arc::new(assemble(&text, record.detail != 0, self.chip)?), Some(record.frames))
        };
        let end = |known: &Numbered| known.first_code + known.image.bytes.len() as u64 / 4;
        let numbered =
            Numbered { first_code: self.numbered.last().map_or(0, end), image, statement };
        if end(&numbered) > MAX_CODES {
            return Err(Error::unsupported(format!(
                "a program may run {MAX_CODES} words of assembly"
            )));
        }
        let answer = Arc::from(encode(&numbered.image, numbered.first_code, self.chip));
        self.numbered.push(numbered);
        Ok(self.answers.entry(key).or_insert(answer).clone())
    }

    /// Of a code address, if it is that of an instruction of assembly.
    pub fn position(&self, code: u64) -> Option<Position> {
        let number = assembly_code(code)?;
        let after = self.numbered.partition_point(|known| known.first_code <= number);
        let Numbered { first_code, image, statement } = self.numbered[..after].last()?;
        let address = image.base + 4 * (number - first_code) as u32;
        let mut origin = image.origin(address)?;
        let index = image.instructions.partition_point(|known| known.address < address);
        if image.instructions[index].is_bundled {
            origin.text = format!("{{ {}; {} }}", origin.text, image.origin(address + 4)?.text);
        }
        Some(Position { origin, statement: *statement })
    }
}

/// A line of the runner's `statement.h`: a slot, a count of words, a constant and a name.
fn parse_operand(line: &str) -> Option<(Option<&str>, InlineOperand)> {
    let [slot, count, constant, name] = line.splitn(4, ' ').collect::<Vec<_>>().try_into().ok()?;
    let (slot, count): (u64, u8) = (slot.parse().ok()?, count.parse().ok()?);
    let operand = match count {
        0 => InlineOperand::Constant(constant.parse().ok()?),
        _ => {
            let file = if slot < AUX_SLOT { File::Main } else { File::Aux };
            InlineOperand::Register { file, index: (slot % AUX_SLOT) as u8, count }
        }
    };
    Some(((!name.is_empty()).then_some(name), operand))
}

fn assemble(mut text: &str, is_supervisor: bool, chip: Chip) -> Result<Image> {
    let mut operands = Vec::new();
    while let Some((line, rest)) = text.split_once('\n') {
        text = rest;
        let Some(operand) = parse_operand(line) else { break };
        operands.push(operand);
    }
    let mut templates: Vec<_> = text.split('\0').collect();
    let own = templates.pop().unwrap_or_default();
    let text = asm::with_macros(&templates, own);
    let image = asm::assemble_inline(&text, &operands, is_supervisor, chip, STATEMENT_BASE)?;
    if u64::from(image.base) + image.bytes.len() as u64 > IMAGE_END {
        return Err(Error::unsupported("this statement is more code than a tile has room for"));
    }
    refuse_host_layout(&image)?;
    Ok(image)
}

/// C++ keeps its stack and its vertex as the host does, so assembly cannot find its way in them.
fn refuse_host_layout(image: &Image) -> Result<()> {
    let names = |operands: &[Operand], wanted: u8| {
        operands.iter().any(|operand| {
            matches!(*operand, Operand::Register { file: File::Main, index, .. } if index == wanted)
        })
    };
    for instruction in &image.instructions {
        let is_transfer = ["ld", "st"].iter().any(|start| instruction.mnemonic.starts_with(start));
        let what = if names(&instruction.operands, STACK_POINTER) {
            "the `$sp` of C++ code; use a local variable, or the space at `$mworker_base`"
        } else if is_transfer && names(&instruction.operands[1..], VERTEX_BASE_SLOT as u8) {
            "the state of a C++ vertex through `$mvertex_base`; pass the field as an operand"
        } else {
            continue;
        };
        let text = image.origin(instruction.address).map(|origin| origin.text).unwrap_or_default();
        return Err(Error::unsupported(format!("`{text}` cannot reach {what}")));
    }
    Ok(())
}
