//! Poplar's programs, which are values: they belong to no graph, and never change once made.

use std::rc::Rc;

use serde_json::{Map, Value};
use tilesim_codelets::num::DType;

use super::print::Format;
use super::wire::{Reader, Writer};
use crate::diag::{Error, Result, refuse};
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
    /// A copy to or from the rows of a remote buffer that `rows` names.
    Remote {
        buffer: Rc<Stream>,
        tensor: Tensor,
        rows: Tensor,
        to_host: bool,
    },
    CountCycles {
        tensor: Tensor,
        subtracts: bool,
    },
    HostCall {
        function: String,
        inputs: Vec<Tensor>,
        outputs: Vec<Tensor>,
    },
    WriteUndef(Tensor),
    Abort(String),
    /// An op of the registry.
    Op {
        name: String,
        keys: Map<String, Value>,
        tensors: Vec<(String, Tensor)>,
    },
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

/// A named queue between the host and the tiles, or a remote buffer.
pub struct Stream {
    pub name: String,
    pub dtype: DType,
    pub len: usize,
    pub to_host: bool,
    /// Those of a remote buffer, each of which is an item; 0 for a queue.
    pub rows: usize,
}

impl Program {
    pub fn sequence(parts: Vec<Rc<Self>>) -> Rc<Self> {
        Rc::new(Self { label: String::new(), kind: Kind::Sequence, parts })
    }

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

/// Where a program's tensors and streams come from: a request names them, and a file holds them.
pub trait Operands {
    fn tensor(&mut self, from: &mut Reader<'_>) -> Result<Tensor>;
    fn stream(&mut self, from: &mut Reader<'_>) -> Result<Rc<Stream>>;
}

impl Program {
    /// Reads the arguments of the kind of program with this name.
    pub fn read(
        name: &str,
        label: String,
        parts: Vec<Rc<Self>>,
        from: &mut Reader<'_>,
        operands: &mut dyn Operands,
    ) -> Result<Rc<Self>> {
        let kind = Kind::read(name, from, operands).map_err(|error| error.at(&label))?;
        let wanted = match &kind {
            Kind::Sequence => parts.len(),
            Kind::Repeat(_) => 1,
            Kind::While { .. } | Kind::If(_) => 2,
            Kind::Switch { cases, .. } => cases.len() + 1,
            _ => 0,
        };
        if parts.len() != wanted {
            refuse!("a `{name}` holds {wanted} programs, not {}", parts.len());
        }
        Ok(Rc::new(Self { label, kind, parts }))
    }
}

impl Kind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Sequence => "Sequence",
            Self::Execute { .. } => "Execute",
            Self::Copy { .. } => "Copy",
            Self::Transfer { .. } => "Transfer",
            Self::Print { .. } => "PrintTensor",
            Self::SetMode(_) => "SetMode",
            Self::Remote { .. } => "Remote",
            Self::CountCycles { .. } => "CountCycles",
            Self::HostCall { .. } => "HostCall",
            Self::WriteUndef(_) => "WriteUndef",
            Self::Abort(_) => "Abort",
            Self::Op { .. } => "Op",
            Self::Repeat(_) => "Repeat",
            Self::While { .. } => "While",
            Self::If(_) => "If",
            Self::Switch { .. } => "Switch",
        }
    }

    fn read(name: &str, from: &mut Reader<'_>, operands: &mut dyn Operands) -> Result<Self> {
        Ok(match name {
            "Sequence" => Self::Sequence,
            "Execute" => Self::Execute { graph: from.number()?, set: from.size()? },
            "Copy" => Self::Copy { from: operands.tensor(from)?, to: operands.tensor(from)? },
            "Transfer" => Self::Transfer {
                tensor: operands.tensor(from)?,
                stream: operands.stream(from)?,
                to_host: from.flag()?,
            },
            "PrintTensor" => Self::Print {
                tensor: operands.tensor(from)?,
                format: Box::new(Format::read(from)?),
            },
            "SetMode" => {
                let mut switches = [None; 5];
                for switch in &mut switches {
                    // Any other number leaves the switch as it is.
                    *switch = [false, true].get(from.size()?).copied();
                }
                Self::SetMode(switches)
            }
            "Remote" => Self::Remote {
                tensor: operands.tensor(from)?,
                rows: operands.tensor(from)?,
                buffer: operands.stream(from)?,
                to_host: from.flag()?,
            },
            "CountCycles" => {
                Self::CountCycles { tensor: operands.tensor(from)?, subtracts: from.flag()? }
            }
            "HostCall" => Self::HostCall {
                function: from.string()?,
                inputs: from.list(|from| operands.tensor(from))?,
                outputs: from.list(|from| operands.tensor(from))?,
            },
            "WriteUndef" => Self::WriteUndef(operands.tensor(from)?),
            "Abort" => Self::Abort(from.string()?),
            "Op" => Self::Op {
                name: from.string()?,
                keys: serde_json::from_str(from.text()?).map_err(Error::custom)?,
                tensors: from.list(|from| Ok((from.string()?, operands.tensor(from)?)))?,
            },
            "Repeat" => Self::Repeat(from.number()?),
            "While" => Self::While { condition: operands.tensor(from)?, wanted: from.flag()? },
            "If" => Self::If(operands.tensor(from)?),
            "Switch" => {
                Self::Switch { value: operands.tensor(from)?, cases: from.list(Reader::signed)? }
            }
            _ => refuse!("there is no such program as `{name}`"),
        })
    }

    /// The reverse of [`read`](Self::read), for a file.
    pub fn write(&self, to: &mut Writer, put: fn(&mut Writer, &Tensor)) {
        match self {
            Self::Sequence => {}
            Self::Execute { graph, set } => _ = to.number(*graph).size(*set),
            Self::Copy { from, to: target } => {
                [from, target].into_iter().for_each(|tensor| put(to, tensor))
            }
            Self::Transfer { tensor, stream, to_host } => {
                put(to, tensor);
                stream.write(to);
                to.flag(*to_host);
            }
            Self::Print { tensor, format } => {
                put(to, tensor);
                format.store(to);
            }
            Self::SetMode(switches) => {
                switches.iter().for_each(|switch| _ = to.number(switch.map_or(2, u64::from)))
            }
            Self::Remote { buffer, tensor, rows, to_host } => {
                put(to, tensor);
                put(to, rows);
                buffer.write(to);
                to.flag(*to_host);
            }
            Self::HostCall { function, inputs, outputs } => {
                _ = to.bytes(function).list(inputs, put).list(outputs, put)
            }
            Self::Abort(message) => _ = to.bytes(message),
            Self::Op { name, keys, tensors } => {
                to.bytes(name).bytes(Value::from(keys.clone()).to_string());
                to.list(tensors, |to, (key, tensor)| put(to.bytes(key), tensor));
            }
            Self::Repeat(count) => _ = to.number(*count),
            Self::While { condition: tensor, wanted: flag }
            | Self::CountCycles { tensor, subtracts: flag } => {
                put(to, tensor);
                to.flag(*flag);
            }
            Self::If(tensor) | Self::WriteUndef(tensor) => put(to, tensor),
            Self::Switch { value, cases } => {
                put(to, value);
                to.list(cases, |to, case| _ = to.number(case.cast_unsigned()));
            }
        }
    }
}

impl Stream {
    pub fn item_bytes(&self) -> usize {
        self.len.saturating_mul(self.dtype.size())
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self> {
        Ok(Self {
            name: from.string()?,
            dtype: from.dtype()?,
            len: from.size()?,
            to_host: from.flag()?,
            rows: from.size()?,
        })
    }

    pub fn write(&self, to: &mut Writer) {
        to.bytes(&self.name)
            .bytes(self.dtype.to_string())
            .size(self.len)
            .flag(self.to_host)
            .size(self.rows);
    }
}
