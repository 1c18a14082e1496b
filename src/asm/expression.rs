//! Expressions, which are worked out as far as the symbols so far allow.

use std::sync::Arc;

use tilesim_codelets::num::nearest_f16;

use super::statement::{literal_length, shortened, split_name, unescaped, unquoted};
use crate::limits;

/// An address before linking: an offset into one of a unit's sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub section: usize,
    pub offset: i64,
}

#[derive(Clone, Debug)]
pub enum Expression {
    Number(i64),
    Label(Label),
    /// One that has no value yet.
    Symbol(Arc<str>),
    Binary(Arc<Binary>),
}

#[derive(Debug)]
pub struct Binary {
    operator: &'static str,
    sides: [Expression; 2],
    terms: usize,
}

/// Each operator with its precedence, which is not C's. A longer one comes before its prefix.
const OPERATORS: [(&str, u8); 20] = [
    ("||", 1),
    ("&&", 2),
    ("<<", 6),
    (">>", 6),
    ("==", 3),
    ("!=", 3),
    ("<>", 3),
    ("<=", 3),
    (">=", 3),
    ("<", 3),
    (">", 3),
    ("+", 4),
    ("-", 4),
    ("|", 5),
    ("&", 5),
    ("^", 5),
    ("!", 5),
    ("*", 6),
    ("/", 6),
    ("%", 6),
];

fn apply(operator: &str, a: i64, b: i64) -> Result<i64, String> {
    let shift = u32::try_from(b).unwrap_or(u32::MAX);
    Ok(match operator {
        "/" | "%" if b == 0 => return Err("this divides by zero".to_owned()),
        "*" => a.wrapping_mul(b),
        "/" => a.wrapping_div(b),
        "%" => a.wrapping_rem(b),
        "<<" => a.unbounded_shl(shift),
        ">>" => (a as u64).unbounded_shr(shift) as i64,
        "|" => a | b,
        "&" => a & b,
        "^" => a ^ b,
        "!" => a | !b,
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "==" => -i64::from(a == b),
        "!=" | "<>" => -i64::from(a != b),
        "<" => -i64::from(a < b),
        "<=" => -i64::from(a <= b),
        ">" => -i64::from(a > b),
        ">=" => -i64::from(a >= b),
        "&&" => i64::from(a != 0 && b != 0),
        _ => i64::from(a != 0 || b != 0),
    })
}

impl Expression {
    /// `lookup` gives what a name stands for, and so `.`, `1b`, `1f` and `$NAME`.
    pub fn parse(
        text: &str,
        lookup: &dyn Fn(&str) -> Result<Self, String>,
    ) -> Result<Self, String> {
        let mut parser = Parser { rest: text, lookup, depth: 0 };
        let expression = parser.expression(1)?;
        match parser.rest.trim() {
            "" => Ok(expression),
            rest => Err(format!("expected an operator or a comma before `{}`", shortened(rest))),
        }
    }

    pub fn number(&self) -> Option<i64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    fn terms(&self) -> usize {
        if let Self::Binary(binary) = self { binary.terms } else { 1 }
    }

    pub fn binary(operator: &'static str, left: Self, right: Self) -> Result<Self, String> {
        Ok(match (operator, &left, &right) {
            (_, Self::Number(a), Self::Number(b)) => Self::Number(apply(operator, *a, *b)?),
            ("+" | "-", Self::Label(label), Self::Number(distance))
            | ("+", Self::Number(distance), Self::Label(label)) => {
                Self::Label(Label { offset: apply(operator, label.offset, *distance)?, ..*label })
            }
            ("-" | "==" | "!=" | "<" | "<=" | ">" | ">=", Self::Label(a), Self::Label(b))
                if a.section == b.section =>
            {
                Self::Number(apply(operator, a.offset, b.offset)?)
            }
            _ => {
                let terms = left.terms() + right.terms();
                if terms > limits::ASSEMBLY_TERMS {
                    let most = limits::ASSEMBLY_TERMS;
                    return Err(format!("more than {most} terms here wait for later symbols"));
                }
                Self::Binary(Arc::new(Binary { operator, sides: [left, right], terms }))
            }
        })
    }

    /// The same with each label and symbol replaced.
    pub fn map(
        &self,
        replace: &mut dyn FnMut(&Self) -> Result<Self, String>,
    ) -> Result<Self, String> {
        match self {
            Self::Number(_) => Ok(self.clone()),
            Self::Label(_) | Self::Symbol(_) => replace(self),
            Self::Binary(binary) => {
                let [left, right] = &binary.sides;
                Self::binary(binary.operator, left.map(replace)?, right.map(replace)?)
            }
        }
    }

    /// Its labels and symbols.
    pub fn references(&self) -> Vec<&Self> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Label(_) | Self::Symbol(_) => vec![self],
            Self::Binary(binary) => binary.sides.iter().flat_map(Self::references).collect(),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    lookup: &'a dyn Fn(&str) -> Result<Expression, String>,
    depth: usize,
}

impl Parser<'_> {
    fn accept(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(token);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    /// Reads on while the operators bind at least as tightly as `lowest`.
    fn expression(&mut self, lowest: u8) -> Result<Expression, String> {
        let mut left = self.nested_term()?;
        loop {
            self.rest = self.rest.trim_start();
            match OPERATORS.into_iter().find(|(operator, _)| self.rest.starts_with(operator)) {
                Some((operator, precedence)) if precedence >= lowest => {
                    self.rest = &self.rest[operator.len()..];
                    left = Expression::binary(operator, left, self.expression(precedence + 1)?)?;
                }
                _ => return Ok(left),
            }
        }
    }

    fn nested_term(&mut self) -> Result<Expression, String> {
        if self.depth > limits::ASSEMBLY_NESTING {
            return Err(format!("brackets and signs nest past {}", limits::ASSEMBLY_NESTING));
        }
        self.depth += 1;
        let term = self.term();
        self.depth -= 1;
        term
    }

    fn term(&mut self) -> Result<Expression, String> {
        self.rest = self.rest.trim_start();
        if let Some((bits, rest)) = half_literal(self.rest) {
            self.rest = rest;
            Ok(Expression::Number(bits.into()))
        } else if self.accept("(") {
            let inner = self.expression(1)?;
            if self.accept(")") { Ok(inner) } else { Err("a `)` is missing".to_owned()) }
        } else if self.accept("+") {
            self.nested_term()
        } else if self.accept("-") {
            Expression::binary("-", Expression::Number(0), self.nested_term()?)
        } else if self.accept("~") {
            Expression::binary("^", self.nested_term()?, Expression::Number(-1))
        } else if self.accept("!") {
            let is_zero = Expression::binary("==", self.nested_term()?, Expression::Number(0))?;
            Expression::binary("&", is_zero, Expression::Number(1))
        } else if let Some(length) = literal_length(self.rest) {
            let (literal, rest) = self.rest.split_at(length);
            self.rest = rest;
            match literal.strip_prefix('\'') {
                Some(inside) => Ok(Expression::Number(unescaped(inside)[0].into())),
                None => (self.lookup)(unquoted(literal)),
            }
        } else {
            self.word()
        }
    }

    fn word(&mut self) -> Result<Expression, String> {
        let (word, rest) = split_name(self.rest);
        if self.rest.is_empty() {
            return Err("a value is missing".to_owned());
        } else if word.is_empty() {
            return Err(format!("expected a value, not `{}`", shortened(rest)));
        }
        self.rest = rest;
        if !word.starts_with(|first: char| first.is_ascii_digit()) || numbered(word).is_some() {
            return (self.lookup)(word);
        }
        integer(word).map(Expression::Number).ok_or_else(|| {
            format!(
                "`{}` is not a whole number of 64 bits, or an f16 such as 1.5h",
                shortened(word)
            )
        })
    }
}

/// The number of a reference such as `1f`, and whether it looks ahead.
pub fn numbered(word: &str) -> Option<(u64, bool)> {
    Some((word.strip_suffix(['b', 'f'])?.parse().ok()?, word.ends_with('f')))
}

/// C's suffixes are allowed, for the sake of headers that C++ shares.
fn integer(word: &str) -> Option<i64> {
    let word = word.to_ascii_lowercase();
    let word = word.trim_end_matches(['u', 'l']);
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x', ..] => (&word[2..], 16),
        [b'0', b'b', ..] => (&word[2..], 2),
        [b'0', ..] => (word, 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|value| value as i64)
}

/// The bits of a literal such as `-1.5e-3h` or `infh` that starts a text, and the rest.
fn half_literal(text: &str) -> Option<(u16, &str)> {
    let unsigned = text.strip_prefix('-').unwrap_or(text).trim_start();
    let length = if unsigned.starts_with("inf") {
        3
    } else {
        // The bound keeps a long sum from being scanned once for each of its terms.
        let is_part = |c: &u8| c.is_ascii_digit() || b".eE+-".contains(c);
        unsigned.bytes().take(64).take_while(is_part).count()
    };
    let (digits, rest) = unsigned.split_at(length);
    let ("h", rest) = split_name(rest) else { return None };
    let size: f64 = digits.parse().ok().filter(|_| digits.contains(['.', 'e', 'E', 'i']))?;
    let value = if text.starts_with('-') { -size } else { size };
    Some((nearest_f16(value).to_bits(), rest))
}
