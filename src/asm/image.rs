//! Linked assembly, as the interpreter takes it.

use std::ops::Range;
use std::sync::Arc;

use super::statement::Statement;

/// A file of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    /// `$m`: integers and addresses.
    Main,
    /// `$a`: floats.
    Aux,
}

/// The part of a register that stands in every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Broadcast {
    None,
    /// The f32.
    Word,
    /// The low f16.
    Low,
    /// The high f16.
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// `count` registers from `index` on: 1, 2 or 4. It is 1 with a broadcast.
    Register { file: File, index: u8, count: u8, broadcast: Broadcast },
    /// Sign-extended, with a label as its address.
    Immediate(u32),
}

/// An instruction in its full form, with no alias left.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub address: u32,
    pub mnemonic: &'static str,
    pub operands: Vec<Operand>,
    /// Whether it is the main half of a bundle. The other half is the next instruction.
    pub is_bundled: bool,
    pub(super) statement: Arc<Statement>,
}

/// Where an instruction was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub file: String,
    pub line: u32,
    /// The instruction, after macros are expanded.
    pub text: String,
    /// The name, file and line of each use of a macro that led here, innermost first.
    pub macros: Vec<(String, String, u32)>,
}

#[derive(Clone, Debug, Default)]
pub struct Image {
    pub base: u32,
    /// All sections, from `base` on. Instructions read as zeros.
    pub bytes: Vec<u8>,
    /// The addresses of the sections that may be written, which come last.
    pub writable: Range<u32>,
    /// By ascending address. A gap between sections keeps one from running into the next.
    pub instructions: Vec<Instruction>,
    /// The address after the first section, at which an inline statement ends.
    pub end: u32,
}

impl Image {
    /// Of the instruction at an address, if there is one.
    pub fn origin(&self, address: u32) -> Option<Origin> {
        let index = self.instructions.binary_search_by_key(&address, |known| known.address).ok()?;
        let statement = &self.instructions[index].statement;
        let uses = statement.source.expansions();
        Some(Origin {
            file: statement.source.file.to_string(),
            line: statement.source.line,
            text: statement.shown(),
            macros: uses
                .map(|used| (used.name.clone(), used.at.file.to_string(), used.at.line))
                .collect(),
        })
    }
}
