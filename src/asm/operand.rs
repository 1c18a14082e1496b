//! Registers as they are written, and what a form allows in each of its places.

use std::fmt;
use std::ops::RangeInclusive;

use super::image::{Broadcast, File, Operand};
use super::statement::{OPERAND_MARK, shortened};

/// What marks a register that an instruction changes as it goes.
const SUFFIXES: [&str; 4] = ["+=", "++", "@", ">>"];

/// Registers in a file, with those that only the operands of inline assembly have.
const OPERAND_REGISTERS: u8 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    pub file: File,
    pub index: u8,
    pub count: u8,
    /// `:B` and `:BL` are both `Low`, until a form says what the lanes are.
    pub broadcast: Broadcast,
    pub suffix: &'static str,
}

impl Register {
    pub const MZERO: Self = Self::plain(File::Main, 15, 1);
    pub const AZERO: Self = Self::plain(File::Aux, 15, 1);
    pub const AZEROS: Self = Self::plain(File::Aux, 14, 2);

    const fn plain(file: File, index: u8, count: u8) -> Self {
        Self { file, index, count, broadcast: Broadcast::None, suffix: "" }
    }

    fn named(name: &str) -> Option<Self> {
        let main = |index| Some(Self::plain(File::Main, index, 1));
        match name {
            "bp" => return main(8),
            "fp" => return main(9),
            "lr" => return main(10),
            "sp" => return main(11),
            "mworker_base" => return main(12),
            "mvertex_base" => return main(13),
            "mzero" => return Some(Self::MZERO),
            "azero" => return Some(Self::AZERO),
            "azeros" => return Some(Self::AZEROS),
            _ => {}
        }
        let unmarked = name.strip_prefix(OPERAND_MARK);
        let (file, number) = match unmarked.unwrap_or(name).split_at_checked(1)? {
            ("m", number) => (File::Main, number),
            ("a", number) => (File::Aux, number),
            _ => return None,
        };
        let index: u8 = number.parse().ok().filter(|_| !number.starts_with('+'))?;
        (index < if unmarked.is_some() { OPERAND_REGISTERS } else { 16 })
            .then_some(Self::plain(file, index, 1))
    }

    /// None if the text does not name a register, as that of a control register does not.
    pub fn parse(text: &str) -> Result<Option<Self>, String> {
        let Some(spaced) = text.strip_prefix('$') else { return Ok(None) };
        let whole: String = spaced.split_whitespace().collect();
        let suffix = SUFFIXES.into_iter().find(|suffix| whole.ends_with(suffix)).unwrap_or("");
        let bare = &whole[..whole.len() - suffix.len()];
        let (name, part) = bare.split_once(':').map_or((bare, None), |(a, b)| (a, Some(b)));
        let Some(first) = Self::named(name) else { return Ok(None) };
        let mut register = Self { suffix, ..first };
        let invalid = || {
            let text = shortened(text);
            format!("`{text}` is not an aligned pair or quad such as `$a2:3`, or a broadcast")
        };
        match part {
            None => {}
            Some(_) if first.count > 1 => return Err(invalid()),
            Some("B" | "BL") => register.broadcast = Broadcast::Low,
            Some("BU") => register.broadcast = Broadcast::High,
            Some(last) => {
                let last: u8 = last.parse().map_err(|_| invalid())?;
                register.count = last.saturating_sub(first.index).saturating_add(1);
                let is_aligned = first.index % register.count == 0 || first.index >= 16;
                if !matches!(register.count, 2 | 4) || !is_aligned || last >= OPERAND_REGISTERS {
                    return Err(invalid());
                }
            }
        }
        Ok(Some(register))
    }

    /// Whether a write to both would change one register twice.
    pub fn clashes_with(self, other: Self) -> bool {
        let keeps_writes =
            !(if self.file == File::Main { 12..16 } else { 8..16 }).contains(&self.index);
        self.file == other.file
            && keeps_writes
            && self.index < other.index + other.count
            && other.index < self.index + self.count
    }

    pub fn operand(self) -> Operand {
        let Self { file, index, count, broadcast, .. } = self;
        Operand::Register { file, index, count, broadcast }
    }
}

/// The values that an immediate can have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Values {
    Within(RangeInclusive<i64>),
    /// The low 12 bits of a word, or its top 12.
    LowOrTop,
    /// The address of an instruction.
    Target,
    /// The index of a control register, for `get` and `put`.
    Control,
    /// The same for `uget` and `uput`.
    UpperControl,
    /// A field of flags, of whose values tilesim knows these.
    Flags(RangeInclusive<i64>),
}

impl Values {
    /// The word, if the value fits.
    pub fn check(&self, value: i64) -> Result<u32, String> {
        let word = value as u32;
        let is_word = (i32::MIN.into()..=u32::MAX.into()).contains(&value);
        let fits = match self {
            Self::Within(range) => range.contains(&i64::from(word as i32)),
            Self::LowOrTop => word < 1 << 12 || word.trailing_zeros() >= 20,
            Self::Target => word < 1 << 21 && word.is_multiple_of(4),
            Self::Control | Self::UpperControl => word < 1 << 8,
            Self::Flags(_) => word < 1 << 12,
        };
        if !is_word || !fits {
            return Err(format!("{value} does not fit here, where the operand is {self}"));
        }
        Ok(word)
    }
}

impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Within(range) | Self::Flags(range) => {
                write!(f, "{} to {}", range.start(), range.end())
            }
            Self::LowOrTop => f.write_str("the low 12 or the top 12 bits of a word"),
            Self::Target => f.write_str("an instruction's address"),
            Self::Control | Self::UpperControl => f.write_str("a control register"),
        }
    }
}

/// One thing that a form allows in one of its places.
#[derive(Clone, Debug)]
pub enum Kind {
    Register {
        file: File,
        count: u8,
        suffix: &'static str,
        is_written: bool,
    },
    /// One `$a` register, whose f32 (`Word`) or one of whose f16 (`Low`) fills the lanes.
    Broadcast(Broadcast),
    Immediate(Values),
}

impl Kind {
    /// Reads the notation of the table of forms.
    pub fn parse(code: &'static str) -> Self {
        let range = |text: &str| {
            let (low, high) = text.split_once("..").expect("the table has a range here");
            let bound = |text: &str| text.parse().expect("the table has a number here");
            bound(low)..=bound(high)
        };
        match code {
            "f32" => Self::Broadcast(Broadcast::Word),
            "f16" => Self::Broadcast(Broadcast::Low),
            "bits" => Self::Immediate(Values::LowOrTop),
            "to" => Self::Immediate(Values::Target),
            "csr" => Self::Immediate(Values::Control),
            "ucsr" => Self::Immediate(Values::UpperControl),
            _ if code.starts_with('?') => Self::Immediate(Values::Flags(range(&code[1..]))),
            _ if code.contains("..") => Self::Immediate(Values::Within(range(code))),
            _ => {
                let (letter, rest) = code.split_at(1);
                let suffix = rest.trim_start_matches(['2', '4']);
                Self::Register {
                    file: if letter.eq_ignore_ascii_case("m") { File::Main } else { File::Aux },
                    count: rest[..rest.len() - suffix.len()].parse().unwrap_or(1),
                    suffix,
                    is_written: matches!(letter, "M" | "A"),
                }
            }
        }
    }

    /// The register as this place reads it, if it fits. Its suffix is not looked at.
    pub fn accept(&self, register: Register) -> Option<Register> {
        let fits = match (self, register.broadcast) {
            (Self::Register { file, count, .. }, Broadcast::None) => {
                (register.file, register.count) == (*file, *count)
            }
            (Self::Broadcast(Broadcast::Word), Broadcast::Low) if register.file == File::Aux => {
                return Some(Register { broadcast: Broadcast::Word, ..register });
            }
            (Self::Broadcast(Broadcast::Low), Broadcast::Low | Broadcast::High) => {
                register.file == File::Aux
            }
            _ => false,
        };
        fits.then_some(register)
    }

    pub fn suffix(&self) -> &'static str {
        if let Self::Register { suffix, .. } = self { suffix } else { "" }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register { file, count, suffix, .. } => {
                let letter = if *file == File::Main { 'm' } else { 'a' };
                match count {
                    1 => write!(f, "${letter}0{suffix}"),
                    _ => write!(f, "${letter}0:{}{suffix}", count - 1),
                }
            }
            Self::Broadcast(Broadcast::Word) => f.write_str("$a0:B"),
            Self::Broadcast(_) => f.write_str("$a0:BL or $a0:BU"),
            Self::Immediate(values) => values.fmt(f),
        }
    }
}
