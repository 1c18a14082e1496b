//! Reads an instruction: resolves its aliases, and finds its form.

use tilesim_codelets::headers::{ControlFile, control_registers};

use super::expression::Expression;
use super::forms::{Form, Mode, forms_of, left_out, mnemonics};
use super::image::File;
use super::operand::{Kind, Register, Values};
use super::statement::{shortened, split_commas, split_name};
use crate::target::Chip;

/// An operand as it is written.
#[derive(Clone)]
enum Written {
    Register(Register),
    Value(Expression),
}

/// An operand in its place in a form.
#[derive(Clone, Debug)]
pub enum Argument {
    Register { register: Register, is_written: bool },
    Value(Expression, &'static Values),
}

#[derive(Clone, Debug)]
pub enum Operation {
    Known(&'static Form, Vec<Argument>),
    /// One that the chip has and tilesim does not, with the reason.
    Refused(String),
}

/// What an instruction's meaning depends on, beside its text.
pub struct Context<'a> {
    /// None until the text has said.
    pub mode: Option<Mode>,
    pub chip: Chip,
    pub evaluate: &'a dyn Fn(&str) -> Result<Expression, String>,
}

/// Older or more exact names.
const RENAMED: [(&str, &str); 11] = [
    ("movz", "movnz"),
    ("adds", "add"),
    ("addz", "add"),
    ("subs", "sub"),
    ("subz", "sub"),
    ("maxs", "max"),
    ("maxz", "max"),
    ("mins", "min"),
    ("minz", "min"),
    ("cmpeqs", "cmpeq"),
    ("cmpeqz", "cmpeq"),
];

/// Aliases with operands of their own, and how they are used.
const ALIASES: [(&str, &str); 4] = [
    ("mov", "two registers, or two `$a` pairs; only memory moves `$m` to `$a`"),
    ("zero", "a register, or an `$a` pair"),
    ("ldconst", "a register and a constant of 32 bits"),
    ("swap16", "two registers of one file"),
];

/// The loads and stores whose delta may be left out.
const PLAIN_ACCESSES: [&str; 10] =
    ["ld32", "ld64", "ld128", "ldb16", "lds16", "lds8", "ldz16", "ldz8", "st32", "st64"];

/// The bits that `setzi` takes.
const SETZI_MASK: i64 = 0xf_ffff;

fn names() -> impl Iterator<Item = &'static str> {
    mnemonics().chain(RENAMED.iter().chain(&ALIASES).map(|(name, _)| *name))
}

/// Why a word cannot be run as a mnemonic, if it cannot.
pub fn refusal(mnemonic: &str) -> Option<String> {
    if names().any(|known| known == mnemonic) {
        return None;
    }
    left_out(mnemonic).or_else(|| {
        let word = shortened(mnemonic);
        let near = names().map(|known| (strsim::damerau_levenshtein(known, &word), known)).min();
        let hint = near.filter(|(distance, _)| *distance <= 2 && *distance < word.len() / 2 + 1);
        let hint = hint.map(|(_, known)| format!("; did you mean `{known}`?"));
        Some(format!("`{word}` is neither an instruction nor a macro{}", hint.unwrap_or_default()))
    })
}

/// The operation that a statement stands for, or the two of a wide `ldconst`.
pub fn parse(mnemonic: &str, list: &str, context: &Context<'_>) -> Result<Vec<Operation>, String> {
    let texts = split_commas(list);
    if let Some(reason) = left_out(mnemonic).or_else(|| unknown_control(mnemonic, &texts)) {
        return Ok(vec![Operation::Refused(reason)]);
    }
    if forms_of(mnemonic).is_empty()
        && let Some(unknown) = refusal(mnemonic)
    {
        return Err(unknown);
    }
    let mut operands = Vec::new();
    for text in texts {
        operands.push(match Register::parse(text)? {
            Some(register) => Written::Register(register),
            None => Written::Value((context.evaluate)(text)?),
        });
    }
    let renamed = RENAMED.iter().find(|(old, _)| *old == mnemonic);
    let parts = resolve_alias(renamed.map_or(mnemonic, |(_, new)| new), operands)?;
    parts
        .into_iter()
        .map(|(mnemonic, operands)| choose_form(mnemonic, &operands, context))
        .collect()
}

/// The chip has many more control registers than are publicly described.
fn unknown_control(mnemonic: &str, operands: &[&str]) -> Option<String> {
    let operand = match mnemonic {
        "get" | "uget" => operands.get(1)?,
        "put" | "uput" => operands.first()?,
        _ => return None,
    };
    let (name, _) = split_name(operand.strip_prefix('$')?);
    let is_unknown = name.starts_with(|first: char| first.is_ascii_uppercase())
        && control_registers().all(|(_, known, _)| known != name);
    is_unknown.then(|| format!("tilesim has no control register `${}`", shortened(name)))
}

fn resolve_alias(
    mnemonic: &str,
    operands: Vec<Written>,
) -> Result<Vec<(&str, Vec<Written>)>, String> {
    use Written::{Register as R, Value};
    let number = |value| Value(Expression::Number(value));
    let is_main = |register: &Register| (register.file, register.count) == (File::Main, 1);
    let is_aux = |register: &Register| (register.file, register.count) == (File::Aux, 1);
    let is_aux_pair = |register: &Register| (register.file, register.count) == (File::Aux, 2);
    let azeros = R(Register::AZEROS);
    let resolved = match (mnemonic, &operands[..]) {
        ("mov", [R(to), R(from)]) if is_main(to) && is_aux(from) => ("atom", operands),
        ("mov", [R(to), R(from)]) if is_aux_pair(to) && is_aux_pair(from) => {
            ("or64", vec![R(*to), R(*from), azeros])
        }
        ("mov", [R(to), R(from)]) if to.file == from.file && to.count == 1 && from.count == 1 => {
            ("or", vec![R(*to), R(*from), number(0)])
        }
        ("zero", [R(to)]) if is_aux_pair(to) => ("or64", vec![R(*to), azeros.clone(), azeros]),
        ("zero", [R(to)]) if is_aux(to) => ("or", vec![R(*to), R(Register::AZERO), number(0)]),
        ("zero", [R(to)]) if is_main(to) => ("or", vec![R(*to), R(Register::MZERO), number(0)]),
        ("swap16", [R(to), R(from)]) => ("roll16", vec![R(*to), R(*from), R(*from)]),
        ("ldconst", [R(to), Value(Expression::Number(value))]) if *value >> 20 != 0 => {
            if !(i32::MIN.into()..=u32::MAX.into()).contains(value) {
                return Err(format!("{value} has more than 32 bits"));
            }
            return Ok(vec![
                ("setzi", vec![R(*to), number(value & SETZI_MASK)]),
                ("or", vec![R(*to), R(*to), number(value & !SETZI_MASK)]),
            ]);
        }
        ("ldconst", [R(_), Value(_)]) => ("setzi", operands),
        ("sub", [R(to), R(from), Value(value)]) => {
            let negated = Expression::binary("-", Expression::Number(0), value.clone())?;
            ("add", vec![R(*to), R(*from), Value(negated)])
        }
        ("get", [R(to), _]) if is_aux(to) => ("uget", operands),
        ("put", [_, R(from)]) if is_aux(from) => ("uput", operands),
        (_, [value, base, offset] | [value, base, R(Register::AZERO), offset])
            if PLAIN_ACCESSES.contains(&mnemonic) =>
        {
            (mnemonic, vec![value.clone(), base.clone(), R(Register::MZERO), offset.clone()])
        }
        _ => match ALIASES.iter().find(|(alias, _)| *alias == mnemonic) {
            Some((_, usage)) => return Err(format!("`{mnemonic}` takes {usage}")),
            None => (mnemonic, operands),
        },
    };
    Ok(vec![resolved])
}

/// The operand as one of `kinds` takes it, and the suffix which that asks for.
fn place(operand: &Written, kinds: &'static [Kind]) -> Option<(Argument, &'static str)> {
    kinds.iter().find_map(|kind| match (operand, kind) {
        (Written::Value(value), Kind::Immediate(values)) => {
            Some((Argument::Value(value.clone(), values), ""))
        }
        (Written::Register(register), _) => {
            let is_written = matches!(kind, Kind::Register { is_written: true, .. });
            Some((
                Argument::Register { register: kind.accept(*register)?, is_written },
                kind.suffix(),
            ))
        }
        _ => None,
    })
}

fn choose_form(
    mnemonic: &str,
    operands: &[Written],
    context: &Context<'_>,
) -> Result<Operation, String> {
    let forms = forms_of(mnemonic);
    for form in forms.iter().filter(|form| form.operands.len() == operands.len()) {
        let placed = operands.iter().zip(&form.operands).map(|(a, kinds)| place(a, kinds));
        let Some(placed) = placed.collect::<Option<Vec<_>>>() else { continue };
        for (number, (argument, suffix)) in (1..).zip(&placed) {
            match argument {
                Argument::Register { register, .. } if register.suffix != *suffix => {
                    let wanted =
                        if suffix.is_empty() { "no" } else { &format!("`{suffix}` as its") };
                    return Err(format!(
                        "operand {number} of `{mnemonic}` must have {wanted} suffix"
                    ));
                }
                _ => {}
            }
        }
        check_availability(form, context)?;
        return Ok(Operation::Known(
            form,
            placed.into_iter().map(|(argument, _)| argument).collect(),
        ));
    }
    let forms: Vec<_> = forms.iter().map(|form| format!("`{form}`")).collect();
    Err(format!(
        "`{mnemonic}` cannot take these operands; it is written as {}",
        forms.join(", or ")
    ))
}

fn check_availability(form: &Form, context: &Context<'_>) -> Result<(), String> {
    let mnemonic = form.mnemonic;
    match (form.mode, context.mode) {
        (Some(Mode::Worker), Some(Mode::Supervisor)) => {
            Err(format!("only a worker has this `{mnemonic}`, and this is the supervisor's code"))
        }
        (Some(Mode::Supervisor), Some(Mode::Worker)) => {
            Err(format!("only the supervisor has `{mnemonic}`, and this is a worker's code"))
        }
        _ if form.needs_mk2() && context.chip == Chip::Gc2 => {
            Err(format!("gc2 has no `{mnemonic}`"))
        }
        _ => Ok(()),
    }
}

/// Why tilesim does not run an instruction with an immediate that fits its field.
pub fn unknown_value(
    form: &Form,
    values: &Values,
    word: u32,
    mode: Option<Mode>,
    chip: Chip,
) -> Option<String> {
    let mnemonic = form.mnemonic;
    let files: &[_] = match (values, mode) {
        (Values::Flags(known), _) => {
            // The f16 forms of AMP have four phases, in a field that has room for eight.
            let has_no_phase =
                mnemonic.starts_with("f16") && mnemonic.ends_with("amp") && word & 4 != 0;
            return (!known.contains(&word.into()) || has_no_phase).then(|| match mnemonic {
                "sync" => "`sync` cannot run here, except with TEXCH_SYNCZONE_LOCAL".to_owned(),
                _ => format!("`{mnemonic}` cannot run here with the flags {word}"),
            });
        }
        (Values::UpperControl, _) => &[ControlFile::Upper],
        (Values::Control, Some(Mode::Worker)) => &[ControlFile::Worker],
        (Values::Control, Some(Mode::Supervisor)) => &[ControlFile::Supervisor],
        (Values::Control, None) => &[ControlFile::Worker, ControlFile::Supervisor],
        _ => return None,
    };
    let owner = if mode == Some(Mode::Supervisor) { "the supervisor" } else { "a worker" };
    match control_registers().find(|(file, _, index)| files.contains(file) && *index == word) {
        None => Some(format!("tilesim has no control register {word} for `{mnemonic}` on {owner}")),
        Some((_, name @ ("FP_NFMT" | "FP_SCL" | "FP_INFMT" | "FP_ISCL"), _))
            if !chip.facts().has_fp8 =>
        {
            Some(format!("{chip} has no control register `${name}`"))
        }
        Some(_) => None,
    }
}

impl Operation {
    /// `nop` or `fnop`.
    pub fn idle(lane: File) -> Self {
        Self::Known(&forms_of(if lane == File::Main { "nop" } else { "fnop" })[0], Vec::new())
    }

    pub fn form(&self) -> Option<&'static Form> {
        if let Self::Known(form, _) = self { Some(form) } else { None }
    }

    pub fn is(&self, mnemonic: &str) -> bool {
        self.form().is_some_and(|form| form.mnemonic == mnemonic)
    }

    pub fn arguments(&self) -> &[Argument] {
        if let Self::Known(_, arguments) = self { arguments } else { &[] }
    }

    pub fn values(&self) -> impl Iterator<Item = &Expression> {
        self.arguments().iter().filter_map(|argument| match argument {
            Argument::Value(value, _) => Some(value),
            Argument::Register { .. } => None,
        })
    }

    pub fn written(&self) -> impl Iterator<Item = Register> {
        self.arguments().iter().filter_map(|argument| match argument {
            Argument::Register { register, is_written: true } => Some(*register),
            _ => None,
        })
    }
}
