//! Turns the addresses in a record of the runner's checker into fields and elements.

use super::assembly::register_name;
use super::tracking::{Owner, Tracking};
use crate::check::{Element, Elements, Finding, Hazard, Subject, WORD};
use crate::cpp::compile::class::Class;
use crate::cpp::runner::protocol::{ARENA_BASE, Event, Record, Span, Unset};
use crate::diag::Place;

/// The memory of the vertex that a record is about.
#[derive(Clone, Copy)]
pub struct VertexMemory<'a> {
    pub tracking: &'a Tracking,
    pub class: &'a Class,
}

impl<'a> VertexMemory<'a> {
    /// The finding that a record stands for, if it is one.
    pub fn finding(self, record: &Record, mut place: Place) -> Option<Finding> {
        if let Some(name) = self.dead_copy(record) {
            let subject = Subject::DeadCopy(name.to_owned());
            return Some(Finding {
                count: record.count,
                ..Finding::new(Hazard::DeadCopy, subject, place)
            });
        }
        if record.event() == Event::NeverSet {
            let hazard = Hazard::NeverSet(never_set(record.address));
            return Some(Finding {
                count: record.count,
                ..Finding::new(hazard, Subject::Local, place)
            });
        }
        let span = match record.event() {
            // The runner knows the spans only in a checked run.
            Event::Unaligned => self
                .tracking
                .spans
                .iter()
                .min_by_key(|(span, _)| {
                    record
                        .address
                        .abs_diff(record.address.clamp(span.begin, span.begin + span.size))
                })
                .filter(|_| record.address >= ARENA_BASE),
            _ => self.tracking.spans.get(record.span as usize),
        };
        let subject = self.subject(span, record.address);
        let field = match span {
            Some(&(_, Owner::Field(slot))) => Some(&self.tracking.fields[slot]),
            _ => None,
        };
        let (begin, size) = span.map_or((0, 0), |(span, _)| (span.begin, span.size));
        let element_size = span.map_or(WORD, |(span, owner)| self.element_size(span, *owner));
        let index =
            |address: u64| (address.wrapping_sub(begin) as i64).div_euclid(element_size as i64);
        let indices = [record.address, record.lowest, record.highest].map(index);
        let len = size as usize / element_size;

        let (worker, other) = (record.worker as u32, record.other_worker as u32);
        let hazard = match record.event() {
            Event::Race => {
                place.workers = vec![other, worker];
                let offset = record.address as usize % WORD / element_size * element_size;
                let words = record.values.map(|word| word as u32);
                field.map_or(Hazard::Race(None), |field| Hazard::race(words, offset, field.dtype))
            }
            Event::LoadRace => {
                place.workers = vec![worker, other];
                Hazard::LoadRace
            }
            Event::SubwordRace => {
                place.workers = vec![other, worker];
                let neighbour = usize::try_from(index(record.detail)).ok();
                let neighbour = field.zip(neighbour.filter(|&index| index < len));
                Hazard::SubwordRace(
                    neighbour.and_then(|(field, at)| Element::of(&field.layout, at)),
                )
            }
            Event::Uninitialised => Hazard::Uninitialised,
            Event::StaleOutput => Hazard::StaleOutput,
            Event::Misaligned => Hazard::Misaligned {
                alignment: record.size as usize,
                past: (record.address % record.size.max(1)) as usize,
            },
            Event::Unaligned => Hazard::Misaligned {
                alignment: record.size as usize,
                past: (record.detail % record.size) as usize,
            },
            Event::InputWritten => Hazard::InputWritten,
            Event::OverRead => Hazard::OverRead { len },
            Event::OverWrite => Hazard::OverWrite { len },
            Event::OutOfBounds if span.is_none() => return None,
            Event::OutOfBounds if record.detail == 0 => Hazard::OverRead { len },
            Event::OutOfBounds => Hazard::OverWrite { len },
            _ => return None,
        };
        let elements = match hazard {
            Hazard::OverRead { .. } | Hazard::OverWrite { .. } => {
                subject.name().map(|name| Elements::outside(name, indices))
            }
            _ => field.and_then(|field| Elements::of(&field.layout, indices.map(|at| at as usize))),
        };
        Some(Finding { elements, count: record.count, ..Finding::new(hazard, subject, place) })
    }

    /// The field whose dead copy an access outside the spans has reached.
    fn dead_copy(self, record: &Record) -> Option<&'a str> {
        if !matches!(record.event(), Event::OverRead | Event::OverWrite | Event::OutOfBounds) {
            return None;
        }
        let mut copies = self.tracking.dead_copies.iter();
        copies.find(|(bytes, _)| bytes.contains(&record.address)).map(|(_, name)| &**name)
    }

    fn element_size(self, span: &Span, owner: Owner) -> usize {
        let Owner::Member(member) = owner else { return span.element_size as usize };
        self.class.members[member].shape.as_ref().map_or(WORD, |shape| shape.item_size())
    }

    fn subject(self, span: Option<&(Span, Owner)>, address: u64) -> Subject {
        let members = &self.class.members;
        match span {
            // The stacks lie below the arena, and the libraries far above it.
            None if address < ARENA_BASE => Subject::Local,
            None => Subject::Global,
            Some(&(_, Owner::OtherVertex)) => Subject::OtherVertex,
            Some(&(_, Owner::Field(slot))) if slot >= self.tracking.own_fields => {
                let field = &self.tracking.fields[slot];
                let variable = field.layout.resolve(0).map(|(variable, _)| variable.name.clone());
                Subject::Tensor { name: variable.unwrap_or_default(), dtype: field.dtype }
            }
            Some(&(_, Owner::Field(slot))) => Subject::field(&self.tracking.fields[slot]),
            Some(&(_, Owner::Member(member))) => Subject::State(members[member].name.clone()),
            Some((_, Owner::Object)) if self.class.assembly().is_some() => Subject::Object,
            Some((span, Owner::Object)) => {
                let offset = address.checked_sub(span.begin).filter(|&offset| offset < span.size);
                let before = members.iter().filter(|member| Some(member.offset as u64) <= offset);
                let member = before.max_by_key(|member| member.offset);
                member.map_or(Subject::Object, |member| Subject::State(member.name.clone()))
            }
        }
    }
}

fn never_set(what: u64) -> String {
    match what.try_into() {
        Ok(Unset::Accumulators) => "an accumulator or `$TAS`".to_owned(),
        Ok(Unset::Stack) => "a word of the stack or the scratch space".to_owned(),
        Err(()) => format!("`{}`", register_name(what)),
    }
}
