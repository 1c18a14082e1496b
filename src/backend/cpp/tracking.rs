//! What the runner's checker is told of a vertex's memory, and what it tells back.

use super::arena::Arena;
use crate::check::{Shadow, Tracked};
use crate::cpp::compile::class::Class;
use crate::cpp::runner::protocol::{Access, FRESH, STALE, Span, UNSET};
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
    spans_address: u64,
    /// For each connection, the address of a flag for each of its elements.
    flags: Vec<u64>,
}

/// The bytes of the arena, at any alignment, that a vertex's tracking needs while a checked step runs.
pub fn scratch_size(fields: &[Connection], class: &Class) -> usize {
    let spans = fields.len() + class.members.len() + 1;
    let flags: usize = fields.iter().map(|field| field.layout.len()).sum();
    flags + align_of::<Span>() + spans * size_of::<Span>()
}

fn span(begin: u64, size: usize, access: Access, element: usize) -> Span {
    Span {
        begin,
        size: size as u64,
        reach: 0,
        access: access as u64,
        shift: element.ilog2().into(),
        written: 0,
    }
}

impl Tracking {
    /// `addresses` are those of the fields. Only [`Self::track`] writes to `scratch`.
    pub fn new(fields: &[Connection], addresses: &[u64], state: &[State], scratch: u64) -> Self {
        let (mut spans, mut flags, mut free) = (Vec::new(), Vec::new(), scratch);
        for (slot, (field, &address)) in fields.iter().zip(addresses).enumerate() {
            let access =
                if field.is_written() { Access::TensorOutput } else { Access::TensorInput };
            spans.push((
                span(address, field.bytes(), access, field.dtype.size()),
                Owner::Field(slot),
            ));
            flags.push(free);
            free += field.layout.len() as u64;
        }
        for state in state {
            let access = if state.is_writable { Access::VertexState } else { Access::ReadOnly };
            spans.push((span(state.address, state.size, access, 1), state.owner));
        }
        spans.sort_by_key(|(span, _)| span.begin);
        let mut reach = 0;
        for (span, _) in &mut spans {
            reach = reach.max(span.begin + span.size);
            span.reach = reach;
        }
        Self { spans, spans_address: free.next_multiple_of(align_of::<Span>() as u64), flags }
    }

    /// Where the runner finds the spans.
    pub fn table(&self) -> u64 {
        self.spans_address
    }

    /// Tells the runner's checker which elements have content.
    pub fn track(&self, fields: &[Connection], shadow: &Shadow, arena: &mut Arena) {
        let is_also_input = |output: &Connection| {
            let variable = |field: &Connection| {
                if let Site::InPlace { variable, .. } = field.site { Some(variable) } else { None }
            };
            fields.iter().any(|field| !field.is_written() && variable(field) == variable(output))
        };
        let mut spans = Vec::new();
        for &(mut span, owner) in &self.spans {
            if let Owner::Field(slot) = owner {
                let field = &fields[slot];
                let content = match (field.role, field.site) {
                    // The copy of an output is fresh memory.
                    (Role::Output, Site::Copy) => UNSET,
                    (Role::Output, _) if !is_also_input(field) => STALE,
                    _ => FRESH,
                };
                let flags = arena.bytes_mut(self.flags[slot], field.layout.len());
                flags
                    .iter_mut()
                    .zip(shadow.get(&field.layout))
                    .for_each(|(flag, written)| *flag = written * content);
                let differing = flags.iter().fold(0, |differing, flag| differing | flag ^ FRESH);
                span.written = if differing == 0 { 0 } else { self.flags[slot] };
            }
            spans.push(span);
        }
        arena
            .bytes_mut(self.spans_address, size_of_val(&spans[..]))
            .copy_from_slice(bytemuck::cast_slice(&spans));
    }

    /// Which elements have content after the run. A store to an input that is in place counts.
    pub fn tracked(&self, fields: &[Connection], arena: &Arena, wrote_inputs: bool) -> Tracked {
        let changed =
            |field: &Connection| field.is_written() || wrote_inputs && field.site != Site::Copy;
        let mut slots: Vec<_> = (0..fields.len()).filter(|&slot| changed(&fields[slot])).collect();
        // An output knows better than an input that is the same memory.
        slots.sort_by_key(|&slot| fields[slot].is_written());
        let written = |slot: usize| {
            let flags = arena.bytes(self.flags[slot], fields[slot].layout.len());
            (slot, flags.iter().map(|&flag| u8::from(flag != UNSET)).collect())
        };
        Tracked { findings: Vec::new(), written: slots.into_iter().map(written).collect() }
    }
}
