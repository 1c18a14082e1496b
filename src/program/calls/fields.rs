//! What an `execute` step gives to the fields of its vertices.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tilesim_codelets::num::{DType, Fit, Number};

use crate::cpp::{Direction, Shape};
use crate::diag::{Error, Result, refuse};
use crate::graph::{ComputeSet, CppVertex, Tensor};
use crate::io::json::flat_values;
use crate::program::call::Scope;
use crate::program::document::{Json, Object, decode_text};
use crate::program::names::TensorRef;
use crate::program::values::Integer;
use crate::tensor::Array;

/// A tensor, a list of tensors, values, or an object that says what each vertex under `on` gets.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "for the schema only, since values may be too many for a `Value`")]
pub enum FieldValue<'a> {
    Keys(FieldKeys<'a>),
    Other(Value),
}

/// Give `whole`, or `halo` with `of`, or `extent`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FieldKeys<'a> {
    /// A tensor or values that each vertex gets uncut, even if they are as many as `on`.
    #[serde(borrow)]
    #[schemars(with = "Option<Value>")]
    whole: Option<Json<'a>>,
    /// Each vertex gets its block of `of`, and this many more elements on every side.
    halo: Option<Widths>,
    /// A tensor whose interior, inside the halo, has the shape of `on`.
    of: Option<TensorRef>,
    /// Each vertex gets the length of its block of `on` along this dimension.
    extent: Option<usize>,
}

/// One width, or one for each dimension.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a halo is one width, or a list with one for each dimension")]
enum Widths {
    All(Integer<usize>),
    Each(Vec<Integer<usize>>),
}

/// What a field's value, or one row of it, comes to.
enum Given<'a> {
    Plain(Json<'a>),
    Whole(Json<'a>),
    Halo(TensorRef, Vec<usize>),
    Extent(usize),
}

impl<'a> Given<'a> {
    fn read(value: Json<'a>) -> Result<Self> {
        if !value.get().starts_with('{') {
            return Ok(Self::Plain(value));
        }
        let FieldKeys { whole, halo, of, extent } = decode_text::<Object>(value.get())?.decode()?;
        Ok(match (whole, halo, of, extent) {
            (Some(whole), None, None, None) => Self::Whole(whole),
            (None, Some(Widths::All(width)), Some(of), None) => Self::Halo(of, vec![width.0]),
            (None, Some(Widths::Each(widths)), Some(of), None) => {
                Self::Halo(of, widths.iter().map(|width| width.0).collect())
            }
            (None, None, None, Some(axis)) => Self::Extent(axis),
            _ => refuse!("give `whole`, or `halo` with `of`, or `extent`"),
        })
    }
}

/// A field that takes the length of each vertex's block along a dimension.
struct Extent<'a> {
    field: &'a str,
    axis: usize,
}

/// Gives the vertices of one step their fields.
pub struct Fields<'s, 'a> {
    pub scope: &'s mut Scope<'a>,
    /// The inputs that hold values from the step. Vertices that give a field equal values share one.
    constants: HashMap<(String, DType, Vec<u8>), Tensor>,
}

impl<'s, 'a> Fields<'s, 'a> {
    pub fn new(scope: &'s mut Scope<'a>) -> Self {
        Self { scope, constants: HashMap::new() }
    }

    /// Adds a vertex with these fields on one tile.
    pub fn add_to(
        &mut self,
        vertex: CppVertex,
        fields: &Object,
        set: &mut ComputeSet,
        tile: u32,
    ) -> Result<()> {
        self.give(vertex, fields, None)?.0.add_to(set, tile)
    }

    /// Adds a vertex with these fields on each tile that holds part of `on`.
    pub fn add_on(
        &mut self,
        vertex: CppVertex,
        fields: &Object,
        set: &mut ComputeSet,
        on: &Tensor,
    ) -> Result<()> {
        let (vertex, extents) = self.give(vertex, fields, Some(on))?;
        if extents.is_empty() {
            return vertex.add_on(set, on);
        }
        vertex.add_on_blocks(set, on, |vertex, block| self.give_extents(vertex, &extents, block))
    }

    /// Gives a vertex all of `fields` but the extents, which come back to be given for each block.
    fn give<'f>(
        &mut self,
        vertex: CppVertex,
        fields: &'f Object,
        on: Option<&Tensor>,
    ) -> Result<(CppVertex, Vec<Extent<'f>>)> {
        // Values written in the step take a field's type, so they are read again if it must widen.
        self.give_each(vertex.clone(), fields, on).or_else(|error| {
            vertex.widened().and_then(|wide| self.give_each(wide, fields, on).ok()).ok_or(error)
        })
    }

    fn give_each<'f>(
        &mut self,
        mut vertex: CppVertex,
        fields: &'f Object,
        on: Option<&Tensor>,
    ) -> Result<(CppVertex, Vec<Extent<'f>>)> {
        let mut extents = Vec::new();
        for (field, value) in fields.iter() {
            let shape = vertex.field(field).map_err(Error::into_malformed)?.1.clone();
            let at_field = |error: Error| error.at(field);
            match Given::read(value).map_err(at_field)? {
                Given::Extent(axis) => {
                    check_extent(&shape, axis, on).map_err(at_field)?;
                    extents.push(Extent { field, axis });
                }
                given if shape.direction == Direction::State => {
                    vertex = vertex.set_values(field, &state(&shape, given).map_err(at_field)?)?;
                }
                Given::Plain(rows) if shape.has_rows && rows.get().starts_with('[') => {
                    vertex = vertex.connect_rows(field, &self.rows(field, &shape, rows)?)?;
                }
                given => {
                    let tensor = self.tensor(field, &shape, given).map_err(at_field)?;
                    vertex = vertex.connect(field, &tensor)?;
                }
            }
        }
        Ok((vertex, extents))
    }

    fn give_extents(
        &mut self,
        mut vertex: CppVertex,
        extents: &[Extent],
        block: &[Range<usize>],
    ) -> Result<CppVertex> {
        for &Extent { field, axis } in extents {
            let (_, shape) = vertex.field(field)?;
            let (dtype, len) = (shape.element.dtype(), block[axis].len());
            let Some((bits, Fit::Exact)) = dtype.encode(Number::Int(len as i128)) else {
                refuse!(at field, "a `{shape}` cannot hold the extent {len}; use a wider type");
            };
            let value = Array::from_bytes(dtype, &[1], &bits.to_le_bytes()[..dtype.size()])?;
            vertex = if shape.direction == Direction::State {
                vertex.set_values(field, &value)?
            } else {
                vertex.connect(field, &self.constant(field, value)?)?
            };
        }
        Ok(vertex)
    }

    fn rows(&mut self, field: &str, shape: &Shape, rows: Json) -> Result<Vec<Tensor>> {
        let mut tensors = Vec::new();
        for (position, row) in decode_text::<Vec<Json>>(rows.get())?.into_iter().enumerate() {
            let tensor = Given::read(row).and_then(|given| self.tensor(field, shape, given));
            tensors.push(tensor.map_err(|error| error.at(format_args!("{field}[{position}]")))?);
        }
        Ok(tensors)
    }

    fn tensor(&mut self, field: &str, shape: &Shape, given: Given) -> Result<Tensor> {
        match given {
            Given::Plain(value) => self.plain(field, shape, value),
            Given::Whole(value) => {
                Ok(self.plain(field, shape, value).map_err(|error| error.at("whole"))?.uncut())
            }
            Given::Halo(of, widths) => {
                self.scope.tensor("of", &of)?.with_halo(&widths).map_err(|error| error.at("halo"))
            }
            Given::Extent(_) => refuse!(at "extent", "it is for a whole field, not for a row"),
        }
    }

    /// A tensor's name, a list of names to join, or values.
    fn plain(&mut self, field: &str, shape: &Shape, value: Json) -> Result<Tensor> {
        if let Ok(reference) = TensorRef::deserialize(value) {
            return self.scope.resolve(&reference);
        }
        if !shape.has_rows
            && let Ok(pieces) = Vec::<TensorRef>::deserialize(value)
            && !pieces.is_empty()
        {
            let pieces = pieces.iter().map(|piece| Ok(self.scope.resolve(piece)?.flatten()));
            return Tensor::concat(&pieces.collect::<Result<Vec<_>>>()?, 0);
        }
        if shape.direction != Direction::Input {
            refuse!(
                "a `{shape}` connects to a tensor; write the name of one, as in \"x\" or \"x[0:4]\""
            );
        }
        self.constant(field, flat_values(value, shape.element.dtype())?)
    }

    fn constant(&mut self, field: &str, values: Array) -> Result<Tensor> {
        match self.constants.entry((field.to_owned(), values.dtype(), values.bytes().to_vec())) {
            Entry::Occupied(known) => Ok(known.get().clone()),
            Entry::Vacant(new) => {
                let graph = &mut *self.scope.graph;
                let tensor = graph.host_tensor(field, values.dtype(), values.shape())?;
                graph.set_initial(&tensor, values);
                Ok(new.insert(tensor).clone())
            }
        }
    }
}

fn state(shape: &Shape, given: Given) -> Result<Array> {
    if let Given::Plain(value) = given {
        let values = flat_values(value, shape.element.dtype());
        // A string that is no number was meant as a tensor's name.
        if values.is_ok() || !value.get().starts_with('"') {
            return values;
        }
    }
    refuse!("a `{shape}` is vertex state, so it takes a value, not a tensor")
}

fn check_extent(shape: &Shape, axis: usize, on: Option<&Tensor>) -> Result<()> {
    let Some(on) = on else {
        refuse!("`extent` is a length of the vertex's block of `on`; give `on` in place of `tile`");
    };
    let is_one_input = shape.direction == Direction::Input && shape.is_single && !shape.has_rows;
    if axis >= on.shape().len() {
        refuse!(at "extent", "`on` has shape {:?}, so it has no dimension {axis}", on.shape());
    } else if shape.direction != Direction::State && !is_one_input {
        refuse!("`extent` is one number, for vertex state or an `Input<T>`; this is a `{shape}`");
    }
    Ok(())
}
