//! Conditionals, macros and repeats, which turn a file's statements into those that are assembled.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::macros::{Arguments, Macro, take_argument};
use super::statement::{
    Expansion, Source, Statement, Statements, shortened, split_commas, split_name, unquoted,
};
use crate::diag::Result;
use crate::limits;

/// What conditions and counts can ask of the statements so far.
pub trait Scope {
    fn constant(&self, expression: &str) -> Result<i64, String>;
    fn is_defined(&self, symbol: &str) -> bool;
}

/// What is left of a use of a macro, or of a repeat.
struct Frame {
    statements: std::vec::IntoIter<Statement>,
    /// For a macro, how many conditionals were open at its start.
    conditionals: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    /// No branch has been taken yet.
    Waiting,
    /// An earlier one was, or the whole conditional is skipped.
    Done,
}

struct Conditional {
    start: Statement,
    branch: Branch,
    has_else: bool,
}

pub struct Expander<'a> {
    file: Statements<'a>,
    frames: Vec<Frame>,
    conditionals: Vec<Conditional>,
    macros: HashMap<String, Rc<Macro>>,
    uses: usize,
    /// What is left of the limit on expansion.
    bytes_left: usize,
}

/// What a statement costs beside its text, so that empty ones count too.
const STATEMENT_BYTES: usize = 64;

fn too_much() -> String {
    let most = limits::ASSEMBLY_EXPANDED_BYTES >> 20;
    format!("the file, with its macros and repeats expanded, is larger than {most} MiB")
}

/// Whether a directive starts a conditional.
pub fn is_if(directive: &str) -> bool {
    let kinds = "def ndef notdef c nc eqs nes b nb eq ne lt le gt ge";
    let kind = directive.strip_prefix(".if");
    kind.is_some_and(|kind| kind.is_empty() || kinds.split(' ').any(|known| known == kind))
}

fn holds(directive: &str, rest: &str, scope: &impl Scope) -> Result<bool, String> {
    // The second text runs to the end, with any further commas.
    let are_same = || match &split_commas(rest)[..] {
        [a, b @ ..] if !b.is_empty() => Ok(b == [*a]),
        _ => Err(format!("`{directive}` compares two texts, with a comma between them")),
    };
    Ok(match directive {
        ".ifdef" => scope.is_defined(rest),
        ".ifndef" | ".ifnotdef" => !scope.is_defined(rest),
        ".ifc" | ".ifeqs" => are_same()?,
        ".ifnc" | ".ifnes" => !are_same()?,
        ".ifb" => rest.is_empty(),
        ".ifnb" => !rest.is_empty(),
        ".ifeq" => scope.constant(rest)? == 0,
        ".iflt" => scope.constant(rest)? < 0,
        ".ifle" => scope.constant(rest)? <= 0,
        ".ifgt" => scope.constant(rest)? > 0,
        ".ifge" => scope.constant(rest)? >= 0,
        _ => scope.constant(rest)? != 0,
    })
}

/// The first word in lower case, or nothing for a label.
pub fn keyword(statement: &Statement) -> String {
    if statement.label().is_some() {
        String::new()
    } else {
        statement.head().0.to_ascii_lowercase()
    }
}

impl<'a> Expander<'a> {
    pub fn new(file: Statements<'a>) -> Self {
        Self {
            file,
            frames: Vec::new(),
            conditionals: Vec::new(),
            macros: HashMap::new(),
            uses: 0,
            bytes_left: limits::ASSEMBLY_EXPANDED_BYTES,
        }
    }

    /// The next statement to assemble. It can depend on all those before it.
    pub fn next(&mut self, scope: &impl Scope) -> Result<Option<Statement>> {
        while let Some(statement) = self.read() {
            match self.expand(&statement, scope) {
                Ok(true) => {}
                Ok(false) => return Ok(Some(statement)),
                Err(message) => return Err(statement.error(message)),
            }
        }
        match self.conditionals.last() {
            Some(open) => Err(open.start.error("this has no `.endif`")),
            None => Ok(None),
        }
    }

    fn read(&mut self) -> Option<Statement> {
        // A frame stays until the statement after its last, so that a tail call counts as nesting.
        while let Some(frame) = self.frames.last_mut() {
            if let Some(statement) = frame.statements.next() {
                return Some(statement);
            }
            self.frames.pop();
        }
        self.file.next()
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        let left = self.bytes_left.checked_sub(bytes + STATEMENT_BYTES);
        self.bytes_left = left.ok_or_else(too_much)?;
        Ok(())
    }

    /// Whether the statement has been dealt with here.
    fn expand(&mut self, statement: &Statement, scope: &impl Scope) -> Result<bool, String> {
        if self.frames.is_empty() {
            self.spend(statement.text.len())?;
        }
        let (directive, (name, rest)) = (keyword(statement), statement.head());
        if self.choose(&directive, statement, scope)? || self.is_skipping() {
            return Ok(true);
        }
        match directive.as_str() {
            "" => return Ok(false),
            ".macro" => self.define(rest)?,
            ".purgem" => {
                let removed = self.macros.remove(rest);
                removed.ok_or_else(|| format!("there is no macro `{}`", shortened(rest)))?;
            }
            ".exitm" => self.exit_macro()?,
            ".rept" | ".rep" => self.repeat(scope.constant(rest)?)?,
            ".irp" | ".irpc" => self.iterate(rest, directive == ".irpc")?,
            ".endm" | ".endmacro" => return Err("no `.macro` is open".to_owned()),
            ".endr" => return Err("no `.rept` or `.irp` is open".to_owned()),
            _ => match self.macros.get(name).cloned() {
                Some(definition) => self.call(&definition, statement)?,
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    fn is_skipping(&self) -> bool {
        self.conditionals.last().is_some_and(|open| open.branch != Branch::Taken)
    }

    /// Whether the statement is a part of a conditional.
    fn choose(
        &mut self,
        directive: &str,
        statement: &Statement,
        scope: &impl Scope,
    ) -> Result<bool, String> {
        let test = || {
            let is_taken = directive == ".else" || holds(directive, statement.head().1, scope)?;
            Ok::<_, String>(if is_taken { Branch::Taken } else { Branch::Waiting })
        };
        if is_if(directive) {
            let branch = if self.is_skipping() { Branch::Done } else { test()? };
            self.conditionals.push(Conditional {
                start: statement.clone(),
                branch,
                has_else: false,
            });
        } else if matches!(directive, ".elseif" | ".else") {
            let open = self.conditionals.last_mut().ok_or("no `.if` is open")?;
            if open.has_else {
                return Err("this follows an `.else`".to_owned());
            }
            open.has_else = directive == ".else";
            open.branch = if open.branch == Branch::Waiting { test()? } else { Branch::Done };
        } else if directive == ".endif" {
            self.conditionals.pop().ok_or("no `.if` is open")?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// The statements up to the one that ends a macro or a repeat. Others of the kind may nest.
    fn body(&mut self, starts: &[&str], ends: &[&str]) -> Result<Vec<Statement>, String> {
        let (mut body, mut depth) = (Vec::new(), 0);
        while let Some(statement) = self.read() {
            self.spend(statement.text.len())?;
            let directive = keyword(&statement);
            if ends.contains(&directive.as_str()) {
                if depth == 0 {
                    return Ok(body);
                }
                depth -= 1;
            } else if starts.contains(&directive.as_str()) {
                depth += 1;
            }
            body.push(statement);
        }
        Err(format!("this has no `{}`", ends[0]))
    }

    fn repeated_body(&mut self) -> Result<Vec<Statement>, String> {
        self.body(&[".rept", ".rep", ".irp", ".irpc"], &[".endr"])
    }

    fn define(&mut self, header: &str) -> Result<(), String> {
        let (name, parameters) = split_name(header);
        if name.is_empty() {
            return Err("a macro needs a name".to_owned());
        }
        let definition = Macro::new(parameters, self.body(&[".macro"], &[".endm", ".endmacro"])?)?;
        match self.macros.insert(name.to_owned(), Rc::new(definition)) {
            Some(_) => Err(format!("macro `{}` is already defined", shortened(name))),
            None => Ok(()),
        }
    }

    fn push(&mut self, statements: Vec<Statement>, is_macro: bool) -> Result<(), String> {
        if self.frames.len() >= limits::ASSEMBLY_NESTING {
            return Err(format!("macros and repeats nest past {}", limits::ASSEMBLY_NESTING));
        }
        let conditionals = is_macro.then_some(self.conditionals.len());
        self.frames.push(Frame { statements: statements.into_iter(), conditionals });
        Ok(())
    }

    /// A body with arguments put in. One of those may hold several statements.
    fn substitute(
        &mut self,
        body: &[Statement],
        arguments: &Arguments<'_>,
        expansion: Option<Arc<Expansion>>,
    ) -> Result<Vec<Statement>, String> {
        self.spend(arguments.bytes())?;
        let mut statements = Vec::new();
        for statement in body {
            let text =
                arguments.substitute(&statement.text, self.bytes_left).ok_or_else(too_much)?;
            self.spend(text.len().max(statement.text.len()))?;
            let expansion = expansion.clone().or_else(|| statement.source.expansion.clone());
            let source = Source { expansion, ..statement.source.clone() };
            for (index, statement) in Statements::new(&text, source).enumerate() {
                if index > 0 {
                    self.spend(0)?;
                }
                statements.push(statement);
            }
        }
        Ok(statements)
    }

    fn call(&mut self, definition: &Macro, statement: &Statement) -> Result<(), String> {
        let (name, list) = statement.head();
        let arguments = definition.arguments(list, self.uses)?;
        self.uses += 1;
        let expansion = Expansion { name: name.to_owned(), at: statement.source.clone() };
        let body = self.substitute(&definition.body, &arguments, Some(Arc::new(expansion)))?;
        self.push(body, true)
    }

    fn exit_macro(&mut self) -> Result<(), String> {
        while let Some(frame) = self.frames.pop() {
            if let Some(open) = frame.conditionals {
                self.conditionals.truncate(open);
                return Ok(());
            }
        }
        Err("no macro is being expanded".to_owned())
    }

    fn repeat(&mut self, count: i64) -> Result<(), String> {
        let count =
            usize::try_from(count).map_err(|_| format!("the count, {count}, is negative"))?;
        let body = self.repeated_body()?;
        let each: usize = body.iter().map(|line| line.text.len() + STATEMENT_BYTES).sum();
        self.spend(each.saturating_mul(count).min(self.bytes_left))?;
        self.push(body.iter().cycle().take(body.len() * count).cloned().collect(), false)
    }

    /// `.irp` has a pass for each argument, and `.irpc` for each character.
    fn iterate(&mut self, header: &str, by_character: bool) -> Result<(), String> {
        let mut list = header;
        let definition = Macro::new(&take_argument(&mut list), self.repeated_body()?)?;
        let mut statements = Vec::new();
        if by_character {
            list = unquoted(list);
        }
        loop {
            let value = if by_character {
                let (first, rest) = list.split_at(list.ceil_char_boundary(1));
                list = rest;
                first.to_owned()
            } else {
                take_argument(&mut list)
            };
            let arguments = definition.with_only(value, self.uses)?;
            statements.extend(self.substitute(&definition.body, &arguments, None)?);
            if list.is_empty() {
                return self.push(statements, false);
            }
        }
    }
}
