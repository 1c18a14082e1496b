//! What the runner's checker is told of a vertex's memory, and what it tells back.

use super::arena::Arena;
use crate::check::{Extent, Shadow, Tracked, WORD, WRITTEN, all_written, pack};
use crate::cpp::compile::class::Class;
use crate::cpp::runner::protocol::{Access, Content, Span};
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
}

/// A vertex's memory that is no tensor's: its object, or the values or row pointers of a member.
pub struct State {
    pub owner: Owner,
    pub address: u64,
    pub size: usize,
    pub is_writable: bool,
}

/// The memory that one vertex may touch.
pub struct Tracking {
    /// Sorted by address. Only a checked run hands them over.
    pub spans: Vec<(Span, Owner)>,
    table: u64,
}

/// The bytes of the arena, at any alignment, that a vertex's tracking needs while a checked step runs.
pub fn scratch_size(fields: &[Connection], class: &Class) -> usize {
    let spans = fields.len() + class.members.len() + 1;
    let contents: usize = fields.iter().map(|field| field.bytes() + 2 * WORD).sum();
    align_of::<Span>() + spans * size_of::<Span>() + contents
}

impl Tracking {
    /// `addresses` are those of the fields. Only [`Self::track`] writes to `scratch`.
    pub fn new(fields: &[Connection], addresses: &[u64], state: &[State], scratch: u64) -> Self {
        let table = scratch.next_multiple_of(align_of::<Span>() as u64);
        let contents = table + ((fields.len() + state.len()) * size_of::<Span>()) as u64;
        let extent = |(field, &address): (&Connection, &u64)| Extent {
            address,
            size: field.bytes(),
            is_written: field.is_written(),
        };
        let (packed, mut end) = pack(&fields.iter().zip(addresses).map(extent).collect::<Vec<_>>());

        let mut spans = Vec::new();
        for (slot, (field, packed)) in fields.iter().zip(packed).enumerate() {
            let access = match field.role {
                Role::Input if packed.may_change => Access::ChangingInput,
                Role::Input => Access::Input,
                Role::Output | Role::InOut => Access::Writable,
            };
            let span = Span {
                begin: addresses[slot],
                size: field.bytes() as u64,
                reach: 0,
                access: access as u64,
                element_size: field.dtype.size() as u64,
                offset: packed.offset as u64,
                contents: contents + packed.offset as u64,
            };
            spans.push((span, Owner::Field(slot)));
        }
        for state in state {
            let span = Span {
                begin: state.address,
                size: state.size as u64,
                reach: 0,
                access: if state.is_writable { Access::Writable } else { Access::ReadOnly } as u64,
                element_size: WORD as u64,
                offset: end as u64,
                contents: 0,
            };
            spans.push((span, state.owner));
            end += state.size.next_multiple_of(WORD);
        }
        spans.sort_by_key(|(span, _)| span.begin);
        let mut reach = 0;
        for (span, _) in &mut spans {
            reach = reach.max(span.begin + span.size);
            span.reach = reach;
        }
        Self { spans, table }
    }

    /// Where the runner finds the spans.
    pub fn table(&self) -> u64 {
        self.table
    }

    /// Tells the runner's checker which bytes have content.
    pub fn track(&self, fields: &[Connection], shadow: &Shadow, arena: &mut Arena) {
        let mut spans: Vec<_> = self.spans.iter().map(|(span, _)| *span).collect();
        // What an `Output` held is stale, unless an input is the same memory. So inputs come last.
        for role in [Role::Output, Role::InOut, Role::Input] {
            for (span, (_, owner)) in spans.iter_mut().zip(&self.spans) {
                let Owner::Field(slot) = *owner else { continue };
                let field = &fields[slot];
                if field.role != role {
                    continue;
                }
                let marks = shadow.marks_of(field);
                let is_whole = all_written(&marks);
                let written = if role == Role::Output { Content::Stale } else { Content::Fresh };
                let contents = arena.bytes_mut(span.contents, field.bytes());
                if !is_whole {
                    spread(&marks, written, contents);
                } else if role == Role::Output || span.access == Access::ChangingInput as u64 {
                    contents.fill(written as u8);
                }
                if is_whole && role != Role::Output {
                    span.contents = 0;
                }
            }
        }
        let table = bytemuck::cast_slice(&spans);
        arena.bytes_mut(self.table, table.len()).copy_from_slice(table);
    }

    /// Which bytes have content after the run. A store to an input that is in place counts.
    pub fn tracked(&self, fields: &[Connection], arena: &Arena, wrote_inputs: bool) -> Tracked {
        let spans = arena.bytes(self.table, self.spans.len() * size_of::<Span>());
        let mut tracked = Tracked::default();
        for (span, (_, owner)) in bytemuck::cast_slice::<_, Span>(spans).iter().zip(&self.spans) {
            let Owner::Field(slot) = *owner else { continue };
            let field = &fields[slot];
            let changes = field.is_written() || wrote_inputs && field.site != Site::Copy;
            if changes && span.contents != 0 {
                let contents = arena.bytes(span.contents, field.bytes());
                tracked.written.push((slot, gather(contents, field.dtype.size())));
            }
        }
        tracked
    }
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
