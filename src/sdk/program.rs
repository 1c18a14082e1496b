//! Poplar's programs, which are values: they belong to no graph, and never change once made.

use std::rc::Rc;

use tilesim_codelets::num::DType;

use super::print::Format;
use crate::graph::Tensor;

pub struct Program {
    /// What findings call it: its name and the line that made it.
    pub label: String,
    pub kind: Kind,
    /// The programs that it runs.
    pub parts: Vec<Rc<Program>>,
}

pub enum Kind {
    Sequence,
    /// A compute set, by its graph's id and its position there.
    Execute {
        graph: u64,
        set: usize,
    },
    Copy {
        from: Tensor,
        to: Tensor,
    },
    Transfer {
        stream: Rc<Stream>,
        tensor: Tensor,
        to_host: bool,
    },
    Print {
        format: Box<Format>,
        tensor: Tensor,
    },
    SetMode([Option<bool>; 5]),
    Repeat(u64),
    /// The parts are what comes before the test, and the body.
    While {
        condition: Tensor,
        wanted: bool,
    },
    If(Tensor),
    /// There is a part for each case, and one more for no match.
    Switch {
        value: Tensor,
        cases: Vec<i64>,
    },
}

/// A named queue between the host and the tiles.
pub struct Stream {
    pub name: String,
    pub dtype: DType,
    pub len: usize,
    pub to_host: bool,
}

impl Program {
    /// The programs that run one after another, however deep its sequences nest.
    pub fn in_order(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            loop {
                let next = waiting.pop()?;
                if !matches!(next.kind, Kind::Sequence) {
                    return Some(next);
                }
                waiting.extend(next.parts.iter().rev().map(Rc::as_ref));
            }
        })
    }
}

/// Each `add` makes a sequence one level deeper, so no recursion may follow the parts.
impl Drop for Program {
    fn drop(&mut self) {
        while let Some(part) = self.parts.pop() {
            if let Some(mut last_use) = Rc::into_inner(part) {
                self.parts.append(&mut last_use.parts);
            }
        }
    }
}
