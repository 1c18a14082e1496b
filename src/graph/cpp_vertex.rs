//! Connecting a C++ vertex's fields, and adding it to a compute set.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use tilesim_codelets::num::{DType, Number};

use super::code::Instance;
use super::compute_set::ComputeSet;
use super::connector::{Connector, Settings};
use super::group::Role;
use super::tensor::Tensor;
use crate::cpp::{Class, Codelets, Direction, Member, Shape};
use crate::diag::{Error, Result, refuse};
use crate::tensor::Array;

const MAX_ROWS: usize = 1 << 20;

/// A C++ vertex, with the tensors and values given to its fields so far.
#[derive(Clone)]
pub struct CppVertex {
    codelets: Codelets,
    class: (usize, usize),
    /// One for each member.
    connections: Vec<Option<Connected>>,
    values: Arc<Vec<Option<Vec<u8>>>>,
    /// The user's estimate of the instructions that a worker issues.
    pub(crate) instructions: Option<u64>,
}

#[derive(Clone)]
enum Connected {
    Whole(Tensor),
    Rows(Vec<Tensor>),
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
        Ok(CppVertex { codelets: self.clone(), class, connections, values, instructions: None })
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
            if let Some(Ok(wide)) =
                self.widened().map(|wide| wide.connected(field, tensors, connection))
            {
                return Ok(wide);
            }
            refuse!(at field, "a `{shape}` needs {wanted} elements, but the tensor is {}; cast it first", other.dtype());
        }
        self.connections[position] = Some(connection);
        Ok(self)
    }

    /// Gives a state field its starting value, rounded to the field's type if that is a float.
    pub fn set(self, field: &str, value: f64) -> Result<Self> {
        let (_, shape) = self.field(field)?;
        let dtype = shape.element.dtype();
        let Some((bits, _)) = dtype.encode(Number::Float(value)) else {
            if let Some(Ok(wide)) = self.widened().map(|wide| wide.set(field, value)) {
                return Ok(wide);
            }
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
            if let Some(Ok(wide)) = self.widened().map(|wide| wide.set_values(field, values)) {
                return Ok(wide);
            }
            refuse!(at field, "a `{shape}` needs {} values, not {}", shape.element.dtype(), values.dtype());
        }
        check_length(shape, values.len()).map_err(|error| error.at(field))?;
        Arc::make_mut(&mut self.values)[position] = Some(values.bytes().to_vec());
        Ok(self)
    }

    /// This vertex with 64 bits in its `long` and `size_t` fields, if it has any and none of them
    /// is connected yet.
    pub(crate) fn widened(&self) -> Option<Self> {
        let (codelets, class) = self.codelets.widened(self.class)?;
        let mut values = self.values.to_vec();
        let members = self.class().members.iter().zip(&codelets.class(class).members);
        for (position, (narrow, wide)) in members.enumerate() {
            if narrow.dtype() == wide.dtype() {
                continue;
            } else if self.connections[position].is_some() {
                return None;
            }
            let widen = |word: &[u8; 4]| match narrow.dtype() {
                Some(DType::I32) => i64::from(i32::from_le_bytes(*word)).to_le_bytes(),
                _ => u64::from(u32::from_le_bytes(*word)).to_le_bytes(),
            };
            if let Some(bytes) = &mut values[position] {
                *bytes = bytes.as_chunks().0.iter().flat_map(widen).collect();
            }
        }
        Some(Self { codelets, class, values: values.into(), ..self.clone() })
    }

    /// Adds this vertex on one tile. Each one added has state of its own.
    pub fn add_to(&self, set: &mut ComputeSet, tile: u32) -> Result<()> {
        let mut result = Ok(());
        set.place(tile, None, |connector| {
            self.or_note(connector, &mut result, |connector| self.instance(connector))
        });
        result
    }

    /// Adds this vertex on each tile that holds part of `on`, as [`ComputeSet::add_on`] does.
    pub fn add_on(&self, set: &mut ComputeSet, on: &Tensor) -> Result<()> {
        let mut result = self.check_complete();
        set.place_on(on, |connector| {
            self.or_note(connector, &mut result, |connector| self.instance(connector))
        });
        result
    }

    /// As [`add_on`](Self::add_on), where each tile holds one block of `on`. `finish` gets a copy
    /// of this vertex and the block's range of each dimension, and sets the fields that depend on
    /// those.
    pub fn add_on_blocks(
        &self,
        set: &mut ComputeSet,
        on: &Tensor,
        mut finish: impl FnMut(Self, &[Range<usize>]) -> Result<Self>,
    ) -> Result<()> {
        let mut result = Ok(());
        set.place_on(on, |connector| {
            self.or_note(connector, &mut result, |connector| {
                finish(self.clone(), &connector.block()?)?.instance(connector)
            })
        });
        result
    }

    /// The instance that `build` makes. If it fails, `result` keeps the first such mistake, and
    /// the set is marked so that it cannot run with a vertex that is half connected.
    fn or_note(
        &self,
        connector: &mut Connector<'_>,
        result: &mut Result<()>,
        build: impl FnOnce(&mut Connector<'_>) -> Result<Instance>,
    ) -> Instance {
        build(connector).unwrap_or_else(|error| {
            connector.refuse(&self.class().name, Error::invalid(error.to_string()));
            if result.is_ok() {
                *result = Err(error);
            }
            self.with_slots(Vec::new())
        })
    }

    fn with_slots(&self, slots: Vec<Range<usize>>) -> Instance {
        let Self { codelets, class, values, .. } = self;
        Instance {
            codelets: codelets.clone(),
            class: *class,
            slots,
            values: values.clone(),
            instructions: self.instructions,
        }
    }

    fn fields(&self) -> impl Iterator<Item = (&str, &Shape, Option<&Connected>)> {
        let members = self.class().members.iter().zip(&self.connections);
        members.filter_map(|(member, connected)| {
            Some((member.name.as_str(), member.shape.as_ref()?, connected.as_ref()))
        })
    }

    fn check_complete(&self) -> Result<()> {
        self.class().check_runnable()?;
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

    fn instance(&self, connector: &mut Connector<'_>) -> Result<Instance> {
        self.check_complete()?;
        let mut slots = Vec::new();
        for (name, shape, connected) in self.fields() {
            let start = connector.slots();
            if let (Some(role), Some(connected)) = (shape.direction.role(), connected) {
                let first_row = shape.has_rows.then_some(start as u32);
                let settings = Settings { role, align: shape.align, may_alias: true, first_row };
                let tensors = connected.cut(connector, shape).map_err(|error| error.at(name))?;
                for (row, tensor) in tensors.iter().enumerate() {
                    check_length(shape, tensor.len()).map_err(|error| match shape.has_rows {
                        true => error.at(format_args!("{name}[{row}]")),
                        false => error.at(name),
                    })?;
                    connector.push(name, tensor, settings);
                }
            }
            slots.push(start..connector.slots());
        }
        Ok(self.with_slots(slots))
    }
}

impl Connected {
    /// This vertex's elements: one tensor, or one for each item of a list field.
    fn cut(&self, connector: &Connector<'_>, shape: &Shape) -> Result<Vec<Tensor>> {
        let cut = |tensor| connector.cut(tensor).map(Cow::into_owned);
        match self {
            Self::Whole(tensor) if shape.has_rows => rows(connector, tensor, shape),
            Self::Whole(tensor) => Ok(vec![cut(tensor)?]),
            Self::Rows(rows) => rows.iter().map(cut).collect(),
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
fn rows(connector: &Connector<'_>, tensor: &Tensor, shape: &Shape) -> Result<Vec<Tensor>> {
    let width = match tensor.shape() {
        _ if shape.is_single => 1,
        [count, _, ..] => tensor.len() / count.max(&1),
        _ => tensor.len(),
    };
    let whole = || Cow::Owned(std::iter::once(0..tensor.len()).collect());
    let mut items = Vec::new();
    for range in connector.selection(tensor)?.unwrap_or_else(whole).ranges() {
        for row in range.start / width..range.end.div_ceil(width) {
            if items.len() == MAX_ROWS {
                refuse!(
                    "a vertex's list may have {MAX_ROWS} items, which is more than a tile holds; connect fewer"
                );
            }
            items.push(
                tensor.window((row * width).max(range.start)..((row + 1) * width).min(range.end)),
            );
        }
    }
    Ok(items)
}
