//! Connecting a C++ vertex's fields, and adding it to a compute set.

use std::ops::Range;
use std::sync::Arc;

use tilesim_codelets::num::Number;
use tilesim_codelets::vertex::{Fault, Vertex, Worker, Workers};

use super::{ComputeSet, Connector, Role, Tensor};
use crate::cpp::Codelets;
use crate::cpp::compile::class::{Base, Class, Direction, Member, Shape};
use crate::diag::{Result, refuse};
use crate::tensor::Array;

/// A C++ vertex, with the tensors and values given to its fields so far.
#[derive(Clone)]
pub struct CppVertex {
    codelets: Codelets,
    class: (usize, usize),
    /// One for each member.
    connections: Vec<Option<Connected>>,
    values: Arc<Vec<Option<Vec<u8>>>>,
}

#[derive(Clone)]
enum Connected {
    Whole(Tensor),
    Rows(Vec<Tensor>),
}

/// A vertex in a compute set.
pub struct Instance {
    pub(crate) codelets: Codelets,
    /// Its file, and its position there.
    pub(crate) class: (usize, usize),
    /// For each member, the slots of its connections, and its starting bytes if it is state.
    pub(crate) slots: Vec<Range<usize>>,
    pub(crate) values: Arc<Vec<Option<Vec<u8>>>>,
}

impl Instance {
    pub(crate) fn class(&self) -> &Class {
        self.codelets.class(self.class)
    }
}

impl Vertex for Instance {
    fn compute(&self, _: &mut Worker<'_>) -> Result<(), Fault> {
        Err(Fault::new("a C++ vertex runs only in a runner process"))
    }

    /// A supervisor, like a `MultiVertex`, has the tile to itself.
    fn workers(&self) -> Workers {
        if self.class().base == Base::Vertex { Workers::One } else { Workers::All }
    }

    fn name(&self) -> String {
        self.class().name.clone()
    }
}

impl Direction {
    fn role(self) -> Option<Role> {
        match self {
            Self::State => None,
            Self::Input => Some(Role::Input),
            Self::Output => Some(Role::Output),
            Self::InOut => Some(Role::InOut),
        }
    }
}

impl Codelets {
    /// Starts a vertex of the class with this name. Spacing and the spelling of integer types do
    /// not matter.
    pub fn vertex(&self, name: &str) -> Result<CppVertex> {
        let class = self.find(name)?;
        let Class { name, members, .. } = self.class(class);
        if let Some(Member { name: member, .. }) =
            members.iter().find(|member| member.shape.is_none())
        {
            let (what, instead) = match member.starts_with("_vptr") {
                true => ("virtual functions".to_owned(), "a template"),
                false => {
                    (format!("field `{member}`"), "a `Vector`; for a struct, cast a `Vector<char>`")
                }
            };
            refuse!(
                "vertex `{name}` cannot have {what}: Poplar allows only numbers, and `Vector`, `Input`, \
                 `Output` and `InOut` of numbers. Use {instead}"
            );
        }
        let (connections, values) =
            (vec![None; members.len()], Arc::new(vec![None; members.len()]));
        Ok(CppVertex { codelets: self.clone(), class, connections, values })
    }
}

impl CppVertex {
    pub(crate) fn class(&self) -> &Class {
        self.codelets.class(self.class)
    }

    /// The position and shape of the field with this name.
    pub(crate) fn field(&self, name: &str) -> Result<(usize, &Shape)> {
        let Class { name: class, members, .. } = self.class();
        let found = members.iter().enumerate().rfind(|(_, member)| member.name == name);
        if let Some((position, Member { shape: Some(shape), .. })) = found {
            return Ok((position, shape));
        }
        let mut known: Vec<_> = members.iter().map(|member| format!("`{}`", member.name)).collect();
        known.sort_by_key(|known| strsim::levenshtein(known, name));
        match known.is_empty() {
            true => refuse!(at name, "vertex `{class}` has no fields"),
            false => {
                refuse!(at name, "vertex `{class}` has no such field; nearest first, it has {}", known.join(", "))
            }
        }
    }

    /// Connects an `Input`, `Output` or `InOut` field. A list of rows takes the tensor's rows, and
    /// a list of single elements its elements.
    pub fn connect(self, field: &str, tensor: &Tensor) -> Result<Self> {
        self.connected(field, std::slice::from_ref(tensor), Connected::Whole(tensor.clone()))
    }

    /// Connects each item of a list field, such as a `Vector<Input<Vector<T>>>`, to its own tensor.
    pub fn connect_rows(self, field: &str, rows: &[Tensor]) -> Result<Self> {
        let (_, shape) = self.field(field)?;
        if !shape.has_rows && shape.direction != Direction::State {
            refuse!(at field, "a `{shape}` takes one tensor, not a list");
        }
        self.connected(field, rows, Connected::Rows(rows.to_vec()))
    }

    fn connected(mut self, field: &str, tensors: &[Tensor], connection: Connected) -> Result<Self> {
        let (position, shape) = self.field(field)?;
        let wanted = shape.element.dtype();
        if shape.direction == Direction::State {
            refuse!(at field, "a `{shape}` is vertex state, so it takes a value, not a tensor");
        } else if let Some(other) =
            tensors.iter().find(|tensor| !shape.element.takes(tensor.dtype()))
        {
            let is_long = matches!(shape.element.name.as_str(), "long" | "unsigned long");
            let why = if is_long { " (`long` and `size_t` have 64 bits on this host)" } else { "" };
            refuse!(at field, "a `{shape}` needs {wanted} elements{why}, but the tensor is {}; cast it first", other.dtype());
        }
        self.connections[position] = Some(connection);
        Ok(self)
    }

    /// Gives a state field its starting value, rounded to the field's type if that is a float.
    pub fn set(self, field: &str, value: f64) -> Result<Self> {
        let (_, shape) = self.field(field)?;
        let dtype = shape.element.dtype();
        let Some((bits, _)) = dtype.encode(Number::Float(value)) else {
            refuse!(at field, "a `{}` cannot hold {value}", shape.element.name);
        };
        self.set_values(field, &Array::from_bytes(dtype, &[], &bits.to_le_bytes()[..dtype.size()])?)
    }

    /// Gives a state field, such as a `Vector<int>`, starting values of exactly its type.
    pub fn set_values(mut self, field: &str, values: &Array) -> Result<Self> {
        let (position, shape) = self.field(field)?;
        if shape.direction != Direction::State {
            refuse!(at field, "a `{shape}` connects to a tensor, so it takes no value; put the value in a tensor");
        } else if !shape.element.takes(values.dtype()) {
            refuse!(at field, "a `{shape}` needs {} values, not {}", shape.element.dtype(), values.dtype());
        }
        check_length(shape, values.len()).map_err(|error| error.at(field))?;
        Arc::make_mut(&mut self.values)[position] = Some(values.bytes().to_vec());
        Ok(self)
    }

    /// Adds this vertex on one tile. Each one added has state of its own.
    pub fn add_to(&self, set: &mut ComputeSet, tile: u32) -> Result<()> {
        let mut result = self.check_connected();
        set.add(tile, |connector| self.instance(connector, &mut result));
        result
    }

    /// Adds this vertex on each tile that holds part of `on`, as [`ComputeSet::add_on`] does.
    pub fn add_on(&self, set: &mut ComputeSet, on: &Tensor) -> Result<()> {
        let mut result = self.check_connected();
        set.add_on(on, |connector| self.instance(connector, &mut result));
        result
    }

    fn fields(&self) -> impl Iterator<Item = (&str, &Shape, Option<&Connected>)> {
        let members = self.class().members.iter().zip(&self.connections);
        members.filter_map(|(member, connected)| {
            Some((member.name.as_str(), member.shape.as_ref()?, connected.as_ref()))
        })
    }

    fn check_connected(&self) -> Result<()> {
        match self.fields().find(|(_, shape, connected)| {
            shape.direction != Direction::State && connected.is_none()
        }) {
            Some((name, shape, _)) => {
                refuse!(
                    "field `{name}` of `{}` is not connected; give that `{shape}` a tensor",
                    self.class().name
                )
            }
            None => Ok(()),
        }
    }

    /// The first mistake goes to `result`.
    fn instance(&self, connector: &mut Connector<'_>, result: &mut Result<()>) -> Instance {
        let mut slots: Vec<Range<usize>> = Vec::new();
        for (name, shape, connected) in self.fields() {
            let tensors = match connected {
                Some(Connected::Whole(tensor)) if shape.has_rows => rows(connector, tensor, shape),
                Some(Connected::Whole(tensor)) => vec![connector.cut(tensor).into_owned()],
                Some(Connected::Rows(rows)) => {
                    rows.iter().map(|row| connector.cut(row).into_owned()).collect()
                }
                None => Vec::new(),
            };
            let start = slots.last().map_or(0, |earlier| earlier.end);
            slots.push(start..start + tensors.len());
            for (row, tensor) in tensors.iter().enumerate() {
                let name = if shape.has_rows { format!("{name}[{row}]") } else { name.to_owned() };
                if result.is_ok() {
                    *result = check_length(shape, tensor.len()).map_err(|error| error.at(&name));
                }
                let field = connector.connect(
                    shape.direction.role().expect("it is connected"),
                    name,
                    tensor,
                );
                connector.align(field, shape.align);
            }
        }
        Instance {
            codelets: self.codelets.clone(),
            class: self.class,
            slots,
            values: self.values.clone(),
        }
    }
}

impl std::fmt::Debug for CppVertex {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("CppVertex").field(&self.class().name).finish()
    }
}

fn check_length(shape: &Shape, len: usize) -> Result<()> {
    match shape.longest {
        _ if shape.is_single && len != 1 => refuse!("a `{shape}` takes one element, not {len}"),
        Some(longest) if len > longest => {
            refuse!(
                "a SHORT_SPAN counts at most {longest} elements, not {len}; connect fewer, or use SPAN"
            )
        }
        _ => Ok(()),
    }
}

/// The items of a list field: this vertex's elements of `tensor`, broken where its rows end.
fn rows(connector: &Connector<'_>, tensor: &Tensor, shape: &Shape) -> Vec<Tensor> {
    let width = match tensor.shape() {
        _ if shape.is_single => 1,
        [count, _, ..] => tensor.len() / count.max(&1),
        _ => tensor.len(),
    };
    let whole = 0..tensor.len();
    let part = connector.part_of(tensor);
    let ranges = part.map_or(std::slice::from_ref(&whole), |part| &part.ranges);
    let pieces = ranges.iter().filter(|range| !range.is_empty()).flat_map(|range| {
        let rows = range.start / width..range.end.div_ceil(width);
        rows.map(|row| (row * width).max(range.start)..((row + 1) * width).min(range.end))
    });
    pieces.map(|piece| tensor.window(piece)).collect()
}
