//! Follows the loads and stores of one vertex.

use std::collections::BTreeMap;
use std::ops::Range;

use tilesim_codelets::vertex::{Buffer, Field, Memory};

use super::Shadow;
use super::wording::{Hazard, describe};
use crate::diag::Diagnostic;
use crate::graph::Role;
use crate::plan::{Connection, Launch, Placed, Site};

/// The chip stores whole words of this many bytes. Grade: source.
const WORD: usize = 4;

// An element's state is one byte: these flags, or else a bit for each worker that has stored to it.
const UNWRITTEN: u8 = 0;
const WORKER_BITS: u8 = 0x3f;
/// Written before this vertex ran.
const EARLIER: u8 = 0x40;
/// With worker bits: the stores were not all of one value.
const VARIED: u8 = 0x80;

/// The first of a kind of hazard on one field, and how many there were.
struct Occurrence {
    hazard: Hazard,
    index: usize,
    count: u64,
}

/// The checker's view of one vertex while it runs.
pub struct Tracker<'a> {
    fields: &'a [Connection],
    states: Vec<Vec<u8>>,
    occurrences: BTreeMap<(usize, u8), Occurrence>,
}

/// What a [`Tracker`] saw, for [`Shadow::absorb`].
pub struct Tracked {
    pub findings: Vec<Diagnostic>,
    /// For the slot of each output, which of its elements have content now.
    pub written: Vec<(usize, Vec<u8>)>,
}

impl<'a> Tracker<'a> {
    pub fn new(fields: &'a [Connection], shadow: &Shadow) -> Self {
        let start = |field: &Connection| match (field.role, field.site) {
            // The copy of an output is fresh memory.
            (Role::Output, Site::Copy) => vec![UNWRITTEN; field.layout.len()],
            _ => shadow.get(&field.layout).into_iter().map(|written| written * EARLIER).collect(),
        };
        Self { fields, states: fields.iter().map(start).collect(), occurrences: BTreeMap::new() }
    }

    #[cold]
    fn record(&mut self, slot: usize, index: usize, hazard: Hazard) {
        self.occurrences
            .entry((slot, hazard.kind()))
            .or_insert(Occurrence { hazard, index, count: 0 })
            .count += 1;
    }

    /// A worker loads an element that the field has.
    #[inline]
    pub fn load(&mut self, worker: u32, slot: usize, index: usize) {
        let field = &self.fields[slot];
        let state = match field.alias {
            Some((output, offset)) => {
                self.states[output as usize][index + offset / field.dtype.size()]
            }
            None => self.states[slot][index],
        };
        if state == UNWRITTEN {
            self.record(slot, index, Hazard::Uninitialised { worker });
        } else if state == EARLIER && field.role == Role::Output {
            self.record(slot, index, Hazard::StaleOutput { worker });
        }
    }

    /// A worker stores `new` over `old`, in an element that the field has.
    #[inline]
    pub fn store(&mut self, worker: u32, slot: usize, index: usize, [old, new]: [u64; 2]) {
        let state = &mut self.states[slot][index];
        let (before, own) = (*state, 1 << worker);
        let varied = before & VARIED != 0 || before & WORKER_BITS != 0 && old != new;
        *state = before & WORKER_BITS | own | if varied { VARIED } else { 0 };
        let others = before & WORKER_BITS & !own;
        let raced_before = before & VARIED != 0 && (before & WORKER_BITS).count_ones() > 1;
        if varied && others != 0 && !raced_before {
            self.record(
                slot,
                index,
                Hazard::Race { workers: [others.ilog2(), worker], values: [old, new] },
            );
        }
    }

    /// A worker accesses `width` bytes at once, from an element on.
    pub fn wide_access(&mut self, worker: u32, slot: usize, index: usize, width: usize) {
        let field = &self.fields[slot];
        let alignment = width.next_power_of_two().min(8);
        let past = (field.address() + index * field.dtype.size()) % alignment;
        if past != 0 {
            self.record(slot, index, Hazard::Misaligned { worker, alignment, past });
        }
    }

    /// Ends the vertex.
    pub fn finish(mut self, launch: &Launch, vertex: &Placed) -> Tracked {
        if vertex.worker.is_none() {
            self.find_subword_races();
        }
        let findings = self.occurrences.iter().map(|(&(slot, _), occurrence)| {
            let finding = describe(
                occurrence.hazard,
                &self.fields[slot],
                occurrence.index,
                launch.place(vertex),
            );
            Diagnostic { count: occurrence.count, ..finding }
        });
        let findings = findings.collect();
        let outputs =
            self.states.into_iter().enumerate().filter(|(slot, _)| self.fields[*slot].is_written());
        let has_content = |states: Vec<u8>| {
            states.into_iter().map(|state| u8::from(state != UNWRITTEN)).collect()
        };
        Tracked {
            findings,
            written: outputs.map(|(slot, states)| (slot, has_content(states))).collect(),
        }
    }

    /// A word is safe only if the same workers store all the parts of it that are stored at all.
    fn find_subword_races(&mut self) {
        // The words at a field's ends may be shared with another field of the same variable.
        let mut end_words = BTreeMap::<_, Vec<_>>::new();
        for (slot, field) in self.fields.iter().enumerate() {
            let size = field.dtype.size();
            if size >= WORD || !field.is_written() {
                continue;
            }
            let (first, len, per_word) = (field.address() / size, field.layout.len(), WORD / size);
            for word in first / per_word..(first + len).div_ceil(per_word) {
                let elements = (word * per_word).saturating_sub(first)
                    ..((word + 1) * per_word - first).min(len);
                match field.site {
                    Site::InPlace { variable, .. } if elements.len() < per_word => {
                        end_words.entry((variable, word)).or_default().push((slot, elements));
                    }
                    _ => self.check_word(&[(slot, elements)]),
                }
            }
        }
        end_words.values().for_each(|parts| self.check_word(parts));
    }

    #[inline]
    fn check_word(&mut self, parts: &[(usize, Range<usize>)]) {
        let elements = parts
            .iter()
            .flat_map(|(slot, elements)| elements.clone().map(move |index| (*slot, index)));
        let writers =
            elements.map(|(slot, index)| (slot, index, self.states[slot][index] & WORKER_BITS));
        let mut stored = writers.filter(|&(_, _, writers)| writers != 0);
        let Some((first_slot, first_index, first)) = stored.next() else { return };
        if let Some((slot, index, second)) = stored.find(|&(_, _, writers)| writers != first) {
            let differing = (first ^ second).trailing_zeros();
            let other = (if first >> differing & 1 == 1 { second } else { first }).trailing_zeros();
            let neighbour = (first_slot == slot).then_some(first_index);
            self.record(
                slot,
                index,
                Hazard::SubwordRace {
                    workers: [differing.min(other), differing.max(other)],
                    neighbour,
                },
            );
        }
    }
}

/// A vertex's memory with a tracker listening.
pub struct Checked<'t, 'a, 'b> {
    pub buffers: &'b mut [Buffer<'b>],
    pub tracker: &'t mut Tracker<'a>,
}

impl Checked<'_, '_, '_> {
    /// A handle of another vertex may claim a type or length that this one's field lacks.
    fn has(&self, field: Field, index: usize) -> bool {
        let connection = self.tracker.fields.get(field.slot as usize);
        connection.is_some_and(|own| {
            own.dtype == field.dtype && index < self.tracker.states[field.slot as usize].len()
        })
    }
}

impl Memory for Checked<'_, '_, '_> {
    fn load(&mut self, worker: u32, field: Field, index: usize) -> Option<u64> {
        self.has(field, index).then_some(())?;
        self.tracker.load(worker, field.slot as usize, index);
        self.buffers.load(worker, field, index)
    }

    fn store(&mut self, worker: u32, field: Field, index: usize, bits: u64) -> Option<()> {
        self.has(field, index).then_some(())?;
        let old = self.buffers.load(worker, field, index)?;
        self.buffers.store(worker, field, index, bits)?;
        self.tracker.store(worker, field.slot as usize, index, [old, bits]);
        Some(())
    }

    fn wide_access(&mut self, worker: u32, field: Field, index: usize, width: usize) {
        if self.has(field, index) {
            self.tracker.wide_access(worker, field.slot as usize, index, width);
        }
    }
}
