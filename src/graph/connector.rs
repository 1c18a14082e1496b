//! Connecting the fields of one vertex to tensors.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;
use tilesim_codelets::num::Element;
use tilesim_codelets::vertex::{Field, Handle, InOut, Input, Output};

use super::group::{FieldEntry, FieldKind, Pattern, Role};
use super::layout::Layout;
use super::selection::Selection;
use super::tensor::{Cut, Tensor};
use crate::diag::{Error, Result, refuse};

/// Built-in vertices align their grains to this, so that workers never share a word.
const GRAIN_BYTES: usize = 8;
/// More than any tile holds. A longer field will be refused, so no time goes into its elements.
const MAX_FIELD_BYTES: usize = 1 << 20;
/// Only the start of a share meets a wider alignment than a tile's size, so all those act alike.
const MAX_ALIGN: usize = 1 << 20;

/// The fields of a group that is being built.
#[derive(Default)]
pub(super) struct FieldTable {
    pub fields: Vec<FieldEntry>,
    pub kinds: IndexSet<FieldKind, foldhash::fast::RandomState>,
    pub views: Vec<Layout>,
    names: foldhash::HashSet<Arc<str>>,
}

impl FieldTable {
    fn name(&mut self, name: &str) -> Arc<str> {
        self.names.get(name).cloned().unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            self.names.insert(name.clone());
            name
        })
    }

    /// The pattern and `start` of a field with these elements.
    fn pattern(&mut self, tensor: &Tensor) -> (Pattern, usize) {
        let (layout, bytes) = (&tensor.layout, tensor.len() * tensor.dtype().size());
        let slab = if bytes <= MAX_FIELD_BYTES { layout.single_slab() } else { None };
        match slab {
            Some((variable, slab)) if slab.range().is_some() => {
                (Pattern::Range(variable.clone()), slab.start)
            }
            Some((variable, slab)) => {
                (Pattern::Slab(variable.clone(), slab.dimensions), slab.start)
            }
            None => {
                self.views.push(layout.clone());
                (Pattern::View, self.views.len() - 1)
            }
        }
    }
}

/// The tensor that a vertex was added on, and its tile's elements of that tensor.
#[derive(Clone, Copy)]
pub(super) struct Domain<'a> {
    pub on: &'a Tensor,
    pub elements: &'a Selection,
}

/// How to connect a field, beyond its name and tensor.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub role: Role,
    pub align: usize,
    pub may_alias: bool,
    pub first_row: Option<u32>,
}

/// Connects the fields of one vertex to tensors. The names appear in findings.
pub struct Connector<'a> {
    pub(super) tile: u32,
    pub(super) domain: Option<Domain<'a>>,
    pub(super) table: &'a mut FieldTable,
    /// The position in the table of this vertex's first field.
    pub(super) first: usize,
    /// The set's first mistake.
    pub(super) mistake: &'a mut Option<Error>,
}

impl<'a> Connector<'a> {
    /// The tile that the vertex is on.
    pub fn tile(&self) -> u32 {
        self.tile
    }

    /// Under [`ComputeSet::add_on`](crate::ComputeSet::add_on), this tile's range of each
    /// dimension of `on`. It is an error if the tile's elements are not one block.
    pub fn block(&self) -> Result<Vec<Range<usize>>> {
        let Some(Domain { on, elements }) = self.domain else {
            refuse!(
                "only a vertex that is added on a tensor has a block; use `on` in place of a tile"
            );
        };
        match elements.block(on.shape()) {
            Some(block) => Ok(block),
            None => refuse!(
                "tile {}'s elements of the `on` tensor are not one block of its shape {:?}; map it in blocks",
                self.tile,
                on.shape()
            ),
        }
    }

    /// Connects a field that the vertex reads.
    pub fn input<T: Element>(&mut self, name: &str, tensor: &Tensor) -> Input<T> {
        Input::new(self.typed::<T>(Role::Input, name, tensor))
    }

    /// Connects a field that the vertex writes.
    pub fn output<T: Element>(&mut self, name: &str, tensor: &Tensor) -> Output<T> {
        Output::new(self.typed::<T>(Role::Output, name, tensor))
    }

    /// Connects a field that the vertex reads and writes.
    pub fn in_out<T: Element>(&mut self, name: &str, tensor: &Tensor) -> InOut<T> {
        InOut::new(self.typed::<T>(Role::InOut, name, tensor))
    }

    /// Asks that a field start on a multiple of `bytes`. If it does not, the vertex gets a copy.
    pub fn align(&mut self, field: impl Handle, bytes: usize) {
        let FieldTable { fields, kinds, .. } = &mut *self.table;
        match fields.get_mut(self.first + field.field().slot as usize) {
            Some(entry) if bytes.is_power_of_two() => {
                let mut kind = kinds[entry.kind as usize].clone();
                kind.align = bytes.clamp(kind.dtype.size(), MAX_ALIGN);
                entry.kind = kinds.insert_full(kind).0 as u32;
            }
            _ => {
                let message =
                    format!("needs a field of this vertex and a power of two, not {bytes}");
                self.refuse("align", Error::invalid(message));
            }
        }
    }

    fn typed<T: Element>(&mut self, role: Role, name: &str, tensor: &Tensor) -> Field {
        let (wanted, given) = (T::DTYPE, tensor.dtype());
        // Rust has no type of its own for `bool` and FP8 elements, so `u8` stands in.
        let stands_in = wanted == u8::DTYPE && given.size() == 1 && given != i8::DTYPE;
        if given != wanted && !stands_in {
            let message =
                format!("the field is {wanted}, but its tensor is {given}; cast it first");
            self.refuse(name, Error::invalid(message));
        }
        let tensor = self.cut(tensor).unwrap_or_else(|error| {
            self.refuse(name, error);
            Cow::Borrowed(tensor)
        });
        self.connect(role, name, &tensor)
    }

    /// A field of a built-in vertex that gets the tile's part of a tensor like `on`.
    pub(crate) fn built_in(&mut self, role: Role, name: &str, tensor: &Tensor) -> Field {
        match self.domain {
            Some(domain) => self.built_in_whole(role, name, &tensor.select(domain.elements)),
            None => self.built_in_whole(role, name, tensor),
        }
    }

    /// A field of a built-in vertex. As an input it holds what the tensor did before the vertex ran.
    pub(crate) fn built_in_whole(&mut self, role: Role, name: &str, tensor: &Tensor) -> Field {
        self.push(
            name,
            tensor,
            Settings { role, align: GRAIN_BYTES, may_alias: false, first_row: None },
        )
    }

    /// Connects all of `tensor`, whatever its type.
    pub(crate) fn connect(&mut self, role: Role, name: &str, tensor: &Tensor) -> Field {
        self.push(name, tensor, Settings { role, align: 1, may_alias: true, first_row: None })
    }

    pub(super) fn push(&mut self, name: &str, tensor: &Tensor, settings: Settings) -> Field {
        let Settings { role, align, may_alias, first_row } = settings;
        let (dtype, len, slot) = (tensor.dtype(), tensor.len(), self.slots());
        let (name, align) = (self.table.name(name), align.max(dtype.size()));
        let (pattern, start) = self.table.pattern(tensor);
        let kind = FieldKind { name, first_row, role, dtype, align, may_alias, pattern };
        let kind = self.table.kinds.insert_full(kind).0 as u32;
        self.table.fields.push(FieldEntry { kind, len: len.try_into().unwrap_or(u32::MAX), start });
        Field { slot: slot as u32, dtype, len }
    }

    /// The number of fields so far.
    pub(super) fn slots(&self) -> usize {
        self.table.fields.len() - self.first
    }

    /// This vertex's part of a tensor.
    pub(super) fn cut<'t>(&self, tensor: &'t Tensor) -> Result<Cow<'t, Tensor>> {
        Ok(match self.selection(tensor)? {
            Some(elements) => Cow::Owned(tensor.select(&elements)),
            None => Cow::Borrowed(tensor),
        })
    }

    /// The elements of `tensor` that this vertex gets, unless it gets them all.
    pub(super) fn selection(&self, tensor: &Tensor) -> Result<Option<Cow<'a, Selection>>> {
        match (&tensor.cut, self.domain) {
            (Cut::BySize, Some(Domain { on, elements })) if on.len() == tensor.len() => {
                Ok(Some(Cow::Borrowed(elements)))
            }
            (Cut::Halo(widths), _) => Ok(Some(Cow::Owned(self.halo(tensor.shape(), widths)?))),
            _ => Ok(None),
        }
    }

    /// This vertex's block with its halo, in a tensor of `shape`.
    fn halo(&self, shape: &[usize], widths: &[usize]) -> Result<Selection> {
        let mut block = self.block()?;
        let on = self.domain.map_or(&[][..], |domain| domain.on.shape());
        let wanted: Vec<_> = on
            .iter()
            .zip(widths)
            .map(|(len, width)| width.saturating_mul(2).saturating_add(*len))
            .collect();
        if on.len() != shape.len() {
            refuse!(
                "a tensor with a halo needs the {} dimensions of `on`, not shape {shape:?}",
                on.len()
            );
        } else if wanted != shape {
            refuse!(
                "with a halo of {widths:?} around the {on:?} of `on`, this tensor needs shape {wanted:?}, not {shape:?}; \
                 make `on` the interior, as in `x[1:-1]`, or pad this tensor with `concat`"
            );
        }
        for (range, width) in block.iter_mut().zip(widths) {
            range.end += 2 * width;
        }
        Ok(Selection::of_block(shape, &block))
    }

    pub(super) fn refuse(&mut self, name: &str, error: Error) {
        self.mistake.get_or_insert(error.at(name));
    }
}
