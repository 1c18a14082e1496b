//! The templates of `asm` statements in C++.

use std::collections::{BTreeMap, HashSet};

use super::assembler::Assembler;
use super::expander::{is_if, keyword};
use super::forms::Mode;
use super::image::{File, Image};
use super::instruction::refusal;
use super::link::link_alone;
use super::statement::{OPERAND_MARK, Source, Statements, shortened, split_name};
use crate::diag::{Error, ErrorKind, Result};
use crate::target::Chip;

/// The file that a statement's instructions are said to come from. Lines count within the template.
const FILE: &str = "asm";

/// What `%=` stands for. Each statement stands alone, so it need only differ from users' labels.
const UNIQUE: &str = "1000003";

/// The end of the addresses that a branch can name.
const ADDRESSES_END: u32 = 1 << 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InlineOperand {
    /// The index may be up to 63. Users cannot name those past 15.
    Register {
        file: File,
        index: u8,
        count: u8,
    },
    Constant(i64),
}

impl InlineOperand {
    fn text(self) -> String {
        match self {
            Self::Constant(value) => value.to_string(),
            Self::Register { file, index, count } => {
                let mark = if index < 16 { String::new() } else { OPERAND_MARK.to_string() };
                let letter = if file == File::Main { 'm' } else { 'a' };
                let last =
                    if count > 1 { format!(":{}", index + count - 1) } else { String::new() };
                format!("${mark}{letter}{index}{last}")
            }
        }
    }
}

fn substitute(
    mut template: &str,
    operands: &[(Option<&str>, InlineOperand)],
) -> Result<String, String> {
    if template.contains(OPERAND_MARK) {
        return Err("the statement has a control character".to_owned());
    }
    let mut text = String::new();
    while let Some((plain, escape)) = template.split_once('%') {
        text.push_str(plain);
        let digits = escape.bytes().take_while(u8::is_ascii_digit).count();
        let named = escape.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let missing =
            |length| format!("the statement has no operand `%{}`", shortened(&escape[..length]));
        let (replacement, length) = match (escape.as_bytes(), named) {
            (_, Some((name, _))) => {
                let found = operands.iter().find(|(known, _)| *known == Some(name.trim()));
                (found.ok_or_else(|| missing(name.len() + 2))?.1.text(), name.len() + 2)
            }
            _ if digits > 0 => {
                let found =
                    escape[..digits].parse().ok().and_then(|index: usize| operands.get(index));
                (found.ok_or_else(|| missing(digits))?.1.text(), digits)
            }
            ([b'=', ..], _) => (UNIQUE.to_owned(), 1),
            ([b'%' | b'{' | b'}', ..], _) => (escape[..1].to_owned(), 1),
            ([letter, b'0'..=b'9' | b'[', ..], _) if letter.is_ascii_alphabetic() => {
                return Err(format!("the chip has no operand modifier `%{}`", &escape[..1]));
            }
            _ => ("%".to_owned(), 0),
        };
        text.push_str(&replacement);
        template = &escape[length..];
    }
    Ok(text + template)
}

/// Assembles one statement at `base`, a multiple of 8. It ends when it reaches the image's `end`.
pub fn assemble_inline(
    template: &str,
    operands: &[(Option<&str>, InlineOperand)],
    is_supervisor: bool,
    arch: Chip,
    base: u32,
) -> Result<Image> {
    let text = substitute(template, operands)
        .map_err(|message| Error::invalid(message).of_kind(ErrorKind::Compile))?;
    let mode = if is_supervisor { Mode::Supervisor } else { Mode::Worker };
    let statements = Statements::new(&text, Source::start_of(FILE));
    link_alone(&Assembler::inline(arch, mode).run(statements, FILE)?, base..ADDRESSES_END)
}

/// The name and the text, on one line, of each macro that a template defines. None if the template
/// does anything else.
fn definitions(template: &str) -> Option<Vec<(String, String)>> {
    let (mut macros, mut depth) = (Vec::new(), 0_usize);
    for statement in Statements::new(template, Source::start_of(FILE)) {
        let outer = depth;
        match &*keyword(&statement) {
            ".macro" => depth += 1,
            _ if depth == 0 => return None,
            ".endm" | ".endmacro" => depth -= 1,
            _ => {}
        }
        if outer == 0 {
            macros.push((split_name(statement.head().1).0.to_owned(), String::new()));
        }
        macros.last_mut()?.1.extend([&statement.text, ";"]);
    }
    (depth == 0).then_some(macros)
}

/// The macros that a template defines for later ones, if that is all that it does.
pub fn lasting_macros(template: &str) -> Vec<String> {
    definitions(template).into_iter().flatten().map(|(name, _)| name).collect()
}

/// A template with the macros of `earlier` ones before it, and its lines where they were. Of two
/// macros with one name the later holds, since the chip's assembler has seen the other purged.
pub fn with_macros(earlier: &[&str], template: &str) -> String {
    let mut macros: BTreeMap<_, _> =
        earlier.iter().filter_map(|text| definitions(text)).flatten().collect();
    for statement in Statements::new(template, Source::start_of(FILE)) {
        if keyword(&statement) == ".macro" {
            macros.remove(split_name(statement.head().1).0);
        }
    }
    macros.into_values().collect::<String>() + template
}

/// C++ keeps its vertex and its stack as the host does, so it can neither start nor end a worker.
fn needs_own_vertex(mnemonic: &str) -> Option<String> {
    (matches!(mnemonic, "run" | "runall") || mnemonic.starts_with("exit"))
        .then(|| format!("`{mnemonic}` cannot run here: only a `.S` file may start or end workers"))
}

/// Why the first mnemonic of a template that is sure to be refused is so. What is inside a macro or
/// a conditional is not looked at, since it may never be assembled.
pub fn refused_mnemonic(template: &str) -> Option<String> {
    let text = template.replace("%=", UNIQUE);
    let (mut macros, mut depth) = (HashSet::new(), 0_usize);
    for statement in Statements::new(&text, Source::start_of(FILE)) {
        let (first, (word, rest)) = (keyword(&statement), statement.head());
        let is_whole = !statement.text[word.len()..].starts_with(['%', '\\']);
        if first == ".macro" {
            macros.insert(split_name(rest).0.to_owned());
            depth += 1;
        } else if is_if(&first) || matches!(&*first, ".rept" | ".irp" | ".irpc") {
            depth += 1;
        } else if matches!(&*first, ".endm" | ".endmacro" | ".endif" | ".endr") {
            depth = depth.saturating_sub(1);
        } else if depth == 0
            && is_whole
            && first.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && !rest.starts_with('=')
            && !macros.contains(word)
            && let Some(reason) = refusal(&first).or_else(|| needs_own_vertex(&first))
        {
            return Some(reason);
        }
    }
    None
}
