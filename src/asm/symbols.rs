//! The names that one file defines.

use std::collections::HashMap;
use std::sync::Arc;

use tilesim_codelets::headers::control_registers;

use super::expression::{Expression, Label, numbered};
use super::statement::{is_name, shortened, unquoted};
use crate::limits;

/// How other files see a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Global,
    /// A global one of the same name takes its place.
    Weak,
}

#[derive(Default)]
pub struct Symbols {
    /// Each with whether it is a label, which cannot change.
    values: HashMap<Arc<str>, (Expression, bool)>,
    bindings: HashMap<Arc<str>, Binding>,
    /// How often each numbered label has been defined.
    numbered: HashMap<u64, usize>,
}

/// No name of a user's has a line break.
fn numbered_name(number: u64, earlier: usize) -> String {
    format!("{number}\n{earlier}")
}

fn checked(name: &str) -> Result<&str, String> {
    if !is_name(name) || name == "." || name.starts_with(|first: char| first.is_ascii_digit()) {
        return Err(format!("expected the name of a symbol, not `{}`", shortened(name)));
    }
    Ok(unquoted(name))
}

impl Symbols {
    pub fn is_defined(&self, name: &str) -> bool {
        self.values.contains_key(unquoted(name))
    }

    pub fn add_label(&mut self, name: &str, label: Label) -> Result<(), String> {
        let name = match name.parse() {
            Ok(number) => {
                let count = self.numbered.entry(number).or_default();
                *count += 1;
                numbered_name(number, *count - 1)
            }
            Err(_) => name.to_owned(),
        };
        match self.values.insert(name.as_str().into(), (Expression::Label(label), true)) {
            Some(_) => Err(format!("`{}` is already defined", shortened(&name))),
            None => Ok(()),
        }
    }

    pub fn assign(&mut self, name: &str, value: Expression) -> Result<(), String> {
        match self.values.insert(checked(name)?.into(), (value, false)) {
            Some((_, true)) => Err(format!("`{}` is a label, and cannot change", shortened(name))),
            _ => Ok(()),
        }
    }

    pub fn bind(&mut self, name: &str, binding: Binding) -> Result<(), String> {
        let known = self.bindings.entry(checked(name)?.into()).or_insert(binding);
        if binding == Binding::Weak {
            *known = binding;
        }
        Ok(())
    }

    /// The value of a symbol, unless the linker may yet replace it.
    fn value(&self, name: &str) -> Option<&Expression> {
        let (value, _) = self.values.get(name)?;
        (self.bindings.get(name) != Some(&Binding::Weak)).then_some(value)
    }

    /// An expression with the values that its symbols have now, at the address `here`.
    pub fn evaluate(&self, text: &str, here: Label) -> Result<Expression, String> {
        self.resolve(&Expression::parse(text, &|word| self.lookup(word, here))?)
    }

    fn lookup(&self, word: &str, here: Label) -> Result<Expression, String> {
        if word == "." {
            Ok(Expression::Label(here))
        } else if let Some(name) = word.strip_prefix('$') {
            let found = control_registers().find(|(_, known, _)| *known == name);
            found.map(|(.., index)| Expression::Number(index.into())).ok_or_else(|| {
                format!("`{}` is not a register that can stand here", shortened(word))
            })
        } else if let Some((number, is_ahead)) = numbered(word) {
            let count = self.numbered.get(&number).copied().unwrap_or(0);
            let earlier = if is_ahead { Some(count) } else { count.checked_sub(1) };
            let earlier = earlier.ok_or_else(|| format!("no label `{number}` comes before"))?;
            Ok(Expression::Symbol(numbered_name(number, earlier).into()))
        } else {
            Ok(Expression::Symbol(word.into()))
        }
    }

    /// Puts in the values of the symbols that have been defined since it was read.
    fn resolve(&self, expression: &Expression) -> Result<Expression, String> {
        // A value may itself wait for other symbols, and those may form a ring.
        let mut steps = 4 * limits::ASSEMBLY_TERMS;
        let mut current = expression.clone();
        loop {
            let mut waiting = None;
            current = current.map(&mut |term| {
                let Expression::Symbol(name) = term else { return Ok(term.clone()) };
                let Some(value) = self.value(name) else { return Ok(term.clone()) };
                if matches!(value, Expression::Symbol(_) | Expression::Binary(_)) {
                    waiting = Some(name.clone());
                }
                Ok(value.clone())
            })?;
            let Some(name) = waiting else { return Ok(current) };
            steps = steps.checked_sub(current.references().len().max(1)).ok_or_else(|| {
                format!("`{}` is defined by itself, or by too many others", shortened(&name))
            })?;
        }
    }

    /// At the end of the file, when only other files can define what is left.
    pub fn finish(&self, expression: &Expression) -> Result<Expression, String> {
        let expression = self.resolve(expression)?;
        for reference in expression.references() {
            let Expression::Symbol(name) = reference else { continue };
            if let Some((number, _)) = name.split_once('\n') {
                return Err(format!("no label `{number}` follows"));
            } else if name.starts_with(".L") && !self.is_defined(name) {
                return Err(format!("this file has no label `{}`", shortened(name)));
            }
        }
        Ok(expression)
    }

    /// The symbols that other files can use, by name.
    pub fn exported(&self) -> Result<Vec<(Arc<str>, Binding, Expression)>, String> {
        let mut bindings: Vec<_> = self.bindings.iter().collect();
        bindings.sort_by_key(|(name, _)| *name);
        let mut exported = Vec::new();
        for (name, binding) in bindings {
            if let Some((value, _)) = self.values.get(name) {
                exported.push((name.clone(), *binding, self.finish(value)?));
            }
        }
        Ok(exported)
    }
}
