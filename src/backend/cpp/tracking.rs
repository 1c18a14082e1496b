//! What the runner's checker is told of a vertex's memory, and what it tells back.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Zeroable;

use super::arena::Arena;
use super::kept::{Kept, Target};
use crate::check::{Extent, Shadow, WORD, WRITTEN, all_written, pack};
use crate::cpp::runner::protocol::{Access, Content, Span};
use crate::diag::Result;
use crate::graph::Role;
use crate::plan::{Connection, Site};

/// Whose memory a span is.
#[derive(Clone, Copy)]
pub enum Owner {
    /// The connection in this slot.
    Field(usize),
    /// The vertex object.
    Object,
    /// The values or the row pointers of this member.
    Member(usize),
    /// The state of an earlier vertex.
    OtherVertex,
}

/// A vertex's memory that is no tensor's: its object, or the values or row pointers of a member.
pub struct StatePart {
    pub owner: Owner,
    pub address: u64,
    pub size: usize,
    pub is_writable: bool,
}

/// The memory that one vertex may touch.
pub struct Tracking {
    /// The vertex's own, and then those of earlier vertices that it has pointers to.
    pub fields: Vec<Connection>,
    pub own_fields: usize,
    /// Sorted by address.
    pub spans: Vec<(Span, Owner)>,
    /// The addresses and field names of the dead copies that it has pointers to.
    pub dead_copies: Vec<(Range<u64>, Arc<str>)>,
    /// The bytes of the fields, with their overlaps counted once.
    contents_size: usize,
    /// Where the runner finds the spans.
    pub table: u64,
}

impl Tracking {
    /// Each field comes with its address.
    pub fn new<'a>(
        mut fields: Vec<(Connection, u64)>,
        mut state: Vec<StatePart>,
        kept: impl Iterator<Item = &'a Kept>,
    ) -> Self {
        let (own_fields, mut dead_copies) = (fields.len(), Vec::new());
        for &Kept { address, size, ref target, .. } in kept {
            let end = address + size as u64;
            let holds = |(own, begin): &(Connection, u64)| {
                *begin <= address && end <= begin + own.bytes() as u64
            };
            match target {
                Target::Copy(field) => dead_copies.push((address..end, field.name.clone())),
                Target::Tensor(_) if fields[..own_fields].iter().any(holds) => {}
                Target::Tensor(field) => fields.push((field.clone(), address)),
                Target::State { .. } if state.iter().any(|own| own.address == address) => {}
                &Target::State { is_writable } => {
                    state.push(StatePart { owner: Owner::OtherVertex, address, size, is_writable });
                }
            }
        }
        let (spans, contents_size) = spans(&fields, own_fields, &state);
        let fields = fields.into_iter().map(|(field, _)| field).collect();
        Self { fields, own_fields, spans, dead_copies, contents_size, table: 0 }
    }

    /// The bytes of the arena that it needs while its step runs.
    pub fn scratch_size(&self) -> usize {
        self.spans.len() * size_of::<Span>()
            + self.contents_size.next_multiple_of(align_of::<Span>())
    }

    /// Writes the spans from `scratch` on, and after them which bytes have content.
    pub fn track(&mut self, scratch: u64, shadow: &Shadow, arena: &mut Arena) {
        self.table = scratch;
        let contents = scratch + (self.spans.len() * size_of::<Span>()) as u64;
        let slot_of = |owner| if let Owner::Field(slot) = owner { Some(slot) } else { None };
        let mut spans: Vec<_> = self
            .spans
            .iter_mut()
            .filter_map(|(span, owner)| Some((span, slot_of(*owner)?)))
            .collect();
        // What an `Output` held is stale, unless the vertex can also reach it in another way.
        spans.sort_by_key(|(_, slot)| self.fields[*slot].role != Role::Output);
        for (span, slot) in spans {
            let field = &self.fields[slot];
            let marks = shadow.marks_of(field);
            let is_whole = all_written(&marks);
            let written = if field.role == Role::Output { Content::Stale } else { Content::Fresh };
            let bytes = arena.bytes_mut(contents + span.offset, field.bytes());
            let may_cover_output =
                [Access::ChangingInput as u64, Access::Kept as u64].contains(&span.access);
            if !is_whole {
                spread(&marks, written, bytes);
            } else if field.role == Role::Output || may_cover_output {
                bytes.fill(written as u8);
            }
            if !is_whole || field.role == Role::Output {
                span.contents = contents + span.offset;
            }
        }
        let spans: Vec<_> = self.spans.iter().map(|(span, _)| *span).collect();
        arena.write(self.table, &spans);
    }

    /// Notes which bytes have content after the run. A store to an input that is in place counts.
    pub fn tracked(&self, shadow: &mut Shadow, arena: &Arena) -> Result<()> {
        for &(span, owner) in &self.spans {
            let Owner::Field(slot) = owner else { continue };
            let field = &self.fields[slot];
            if span.contents != 0 && (field.is_written() || field.site != Site::Copy) {
                let contents = arena.bytes(span.contents, field.bytes());
                shadow.update(field, gather(contents, field.dtype.size()))?;
            }
        }
        Ok(())
    }

    /// What it means that there is a pointer into the span at this position.
    pub fn kept(&self, position: usize, is_in_globals: bool) -> Option<Kept> {
        let &(span, owner) = self.spans.get(position)?;
        let target = match owner {
            Owner::Field(slot) => Target::field(&self.fields[slot]),
            _ => Target::State { is_writable: span.access != Access::ReadOnly as u64 },
        };
        Some(Kept { address: span.begin, size: span.size as usize, target, is_in_globals })
    }
}

/// The spans, without contents, and the size of the fields among them when packed.
fn spans(
    fields: &[(Connection, u64)],
    own_fields: usize,
    state: &[StatePart],
) -> (Vec<(Span, Owner)>, usize) {
    let extent = |&(ref field, address): &(Connection, u64)| Extent {
        address,
        size: field.bytes(),
        is_written: field.is_written(),
    };
    let (packed, fields_size) = pack(&fields.iter().map(extent).collect::<Vec<_>>());
    let mut spans = Vec::new();
    for (slot, ((field, address), packed)) in fields.iter().zip(packed).enumerate() {
        let access = match field.role {
            _ if slot >= own_fields => Access::Kept,
            Role::Input if packed.may_change => Access::ChangingInput,
            Role::Input => Access::Input,
            Role::Output | Role::InOut => Access::Writable,
        };
        let span = Span {
            begin: *address,
            size: field.bytes() as u64,
            access: access as u64,
            element_size: field.dtype.size() as u64,
            offset: packed.offset as u64,
            may_hold_pointers: (field.is_written() && !field.dtype.is_float()).into(),
            ..Span::zeroed()
        };
        spans.push((span, Owner::Field(slot)));
    }
    let mut offset = fields_size;
    for state in state {
        let span = Span {
            begin: state.address,
            size: state.size as u64,
            access: if state.is_writable { Access::Writable } else { Access::ReadOnly } as u64,
            element_size: WORD as u64,
            offset: offset as u64,
            // The object points to every field, which is not keeping them.
            may_hold_pointers: (state.is_writable && matches!(state.owner, Owner::Member(_)))
                .into(),
            ..Span::zeroed()
        };
        spans.push((span, state.owner));
        offset += state.size.next_multiple_of(WORD);
    }
    spans.sort_by_key(|(span, _)| span.begin);
    let mut reach = 0;
    for (span, _) in &mut spans {
        reach = reach.max(span.begin + span.size);
        span.reach = reach;
    }
    (spans, fields_size)
}

/// Gives each byte of some elements its content, from their marks.
fn spread(marks: &[u8], written: Content, contents: &mut [u8]) {
    contents.fill(Content::Unset as u8);
    let size = contents.len() / marks.len();
    for (element, mark) in contents.chunks_mut(size).zip(marks).filter(|(_, mark)| **mark != 0) {
        for (byte, content) in element.iter_mut().enumerate() {
            if mark >> byte & 1 == 1 {
                *content = written as u8;
            }
        }
    }
}

/// The reverse of [`spread`], for elements of `size` bytes.
fn gather(contents: &[u8], size: usize) -> Vec<u8> {
    let is_set = |content: &u8| *content != Content::Unset as u8;
    if !contents.contains(&(Content::Unset as u8)) {
        return vec![WRITTEN; contents.len() / size];
    }
    let mark = |element: &[u8]| {
        if element.iter().all(is_set) {
            return WRITTEN;
        }
        element.iter().enumerate().map(|(byte, content)| u8::from(is_set(content)) << byte).sum()
    };
    contents.chunks(size).map(mark).collect()
}
