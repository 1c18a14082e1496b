//! A macro's parameters, the arguments of a use, and their substitution.

use std::collections::HashMap;

use super::statement::{Statement, first_piece, shortened, split_name, unquoted};

pub struct Macro {
    parameters: Vec<Parameter>,
    positions: HashMap<String, usize>,
    pub body: Vec<Statement>,
}

struct Parameter {
    name: String,
    default: String,
    is_required: bool,
    /// Whether it takes the rest of the statement, as that was written.
    is_variadic: bool,
}

/// What a use of a macro, or a pass of `.irp`, puts in place of `\name` and `\@`.
pub struct Arguments<'a> {
    positions: &'a HashMap<String, usize>,
    values: Vec<String>,
    counter: usize,
}

fn is_operator(c: char) -> bool {
    "+-*/%~&|^!=<>".contains(c)
}

/// Undoes what GNU's preprocessor does where a backslash meets an expanded name: it makes `$\ a6`
/// and `half_ \T`, and the chip's does not.
pub fn without_pasted_blanks(mut text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    while let Some(piece) = first_piece(text) {
        text = &text[piece.len()..];
        let is_pasted = piece == " "
            && (result.ends_with('\\') || result.ends_with('_') && text.starts_with('\\'));
        if !is_pasted {
            result.push_str(piece);
        }
    }
    result
}

/// Takes the next argument from a list, and the comma or blanks after it.
pub fn take_argument(list: &mut &str) -> String {
    let (mut argument, mut depth) = (String::new(), 0_usize);
    *list = list.trim_start();
    while let Some(piece) = first_piece(list) {
        if depth == 0 && piece.trim().is_empty() {
            *list = list.trim_start();
            // `$m0++` and `$m0+=` are whole operands.
            let goes_on = argument.ends_with(is_operator)
                && !argument.ends_with("++")
                && !argument.ends_with("+=");
            if goes_on || list.starts_with(is_operator) || list.starts_with(',') {
                continue;
            }
            break;
        }
        *list = &list[piece.len()..];
        match piece {
            "," if depth == 0 => break,
            "(" => depth += 1,
            ")" => depth = depth.saturating_sub(1),
            _ => {}
        }
        argument.push_str(unquoted(piece));
    }
    *list = list.trim_start();
    argument
}

/// The word that may name a parameter at the start of a text, and the rest.
fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()))
}

impl Parameter {
    /// Takes `name`, `name=default`, `name:req` or `name:vararg` from a list.
    fn take(list: &mut &str) -> Result<Self, String> {
        let (name, rest) = split_word(list);
        if name.is_empty() {
            return Err(format!("expected a parameter's name, not `{}`", shortened(list)));
        }
        let (qualifier, rest) = match rest.trim_start().strip_prefix(':') {
            Some(rest) => split_name(rest.trim_start()),
            None => ("", rest),
        };
        if !matches!(qualifier, "" | "req" | "vararg") {
            return Err(format!("expected `req` or `vararg`, not `{}`", shortened(qualifier)));
        }
        *list = rest.trim_start();
        let mut default = String::new();
        if let Some(rest) = list.strip_prefix('=') {
            *list = rest;
            default = take_argument(list);
        }
        let (is_required, is_variadic) = (qualifier == "req", qualifier == "vararg");
        Ok(Self { name: name.to_owned(), default, is_required, is_variadic })
    }
}

impl Macro {
    pub fn new(mut list: &str, body: Vec<Statement>) -> Result<Self, String> {
        let (mut parameters, mut positions) = (Vec::<Parameter>::new(), HashMap::new());
        loop {
            list = list.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
            if list.is_empty() {
                return Ok(Self { parameters, positions, body });
            } else if parameters.last().is_some_and(|last| last.is_variadic) {
                return Err("only the last parameter can be `vararg`".to_owned());
            }
            let parameter = Parameter::take(&mut list)?;
            if positions.insert(parameter.name.clone(), parameters.len()).is_some() {
                return Err(format!("two parameters are named `{}`", shortened(&parameter.name)));
            }
            parameters.push(parameter);
        }
    }

    /// The arguments of a use, which may name them. `counter` is how many uses came before.
    pub fn arguments(&self, mut list: &str, counter: usize) -> Result<Arguments<'_>, String> {
        let mut values = vec![String::new(); self.parameters.len()];
        let mut next = 0;
        while !list.is_empty() {
            let (name, rest) = split_word(list);
            let value = rest.trim_start().strip_prefix('=').filter(|rest| !rest.starts_with('='));
            if let Some((position, value)) = self.positions.get(name).zip(value) {
                (next, list) = (*position, value.trim_start());
            }
            let Some(parameter) = self.parameters.get(next) else {
                let (most, extra) = (self.parameters.len(), shortened(list));
                return Err(format!("`{extra}` is more than the macro's {most} parameters take"));
            };
            values[next] = match parameter.is_variadic {
                true => std::mem::take(&mut list).to_owned(),
                false => take_argument(&mut list),
            };
            next += 1;
        }
        for (value, parameter) in values.iter_mut().zip(&self.parameters) {
            if value.is_empty() && parameter.is_required {
                return Err(format!("the macro needs a value for `{}`", parameter.name));
            } else if value.is_empty() {
                value.clone_from(&parameter.default);
            }
        }
        Ok(Arguments { positions: &self.positions, values, counter })
    }

    /// The argument of a pass of `.irp`, whose body is a macro with one parameter.
    pub fn with_only(&self, value: String, counter: usize) -> Result<Arguments<'_>, String> {
        if self.parameters.len() != 1 {
            return Err("expected a name, and then the values that it takes".to_owned());
        }
        Ok(Arguments { positions: &self.positions, values: vec![value], counter })
    }
}

impl Arguments<'_> {
    /// What it costs to hold them.
    pub fn bytes(&self) -> usize {
        self.values.iter().map(|value| value.len() + size_of::<String>()).sum()
    }

    /// None if the result is longer than `most`. Another name stays, for a macro that this defines.
    pub fn substitute(&self, mut text: &str, most: usize) -> Option<String> {
        let mut result = String::new();
        while let Some((plain, escape)) = text.split_once('\\') {
            result.push_str(plain);
            let (name, rest) = split_word(escape);
            if let Some(position) = self.positions.get(name) {
                result.push_str(&self.values[*position]);
                text = rest;
            } else if let Some(rest) = escape.strip_prefix('@') {
                result.push_str(&self.counter.to_string());
                text = rest;
            } else if let Some(rest) = escape.strip_prefix("()") {
                text = rest;
            } else {
                result.push('\\');
                text = escape;
            }
            if result.len() > most {
                return None;
            }
        }
        Some(result + text)
    }
}
