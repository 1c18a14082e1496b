//! Follows the loads and stores of one Rust vertex.

use tilesim_codelets::vertex::{Buffer, Field, Memory};

use super::extents::{Extent, Packed, pack};
use super::finding::{Element, Elements, Finding, Hazard, Subject};
use super::race::{Access, Clash, Manner, Race, Races, WORD};
use super::shadow::{Shadow, Tracked, WRITTEN};
use crate::cpp::runner::protocol::NEAR;
use crate::diag::Place;
use crate::graph::{Placed, Role};
use crate::plan::{Connection, Launch};

/// All the occurrences of a hazard on one field.
struct Occurrence {
    hazard: Hazard,
    slot: usize,
    workers: Vec<u32>,
    /// The first, the lowest and the highest.
    indices: [i64; 3],
    count: u64,
}

/// The checker's view of one vertex while it runs.
pub struct Tracker<'a> {
    fields: &'a [Connection],
    /// For each field, a mark for each element as in a [`Shadow`].
    marks: Vec<Vec<u8>>,
    /// For each `Output`, whether the vertex has yet to store each element.
    stale: Vec<Vec<bool>>,
    /// Where `races` has each field.
    packed: Vec<Packed>,
    races: Races,
    occurrences: Vec<Occurrence>,
}

/// A field's memory. A snapshot lies above every tile address, since no store reaches it.
fn extent(field: &Connection) -> Extent {
    let address = (u64::from(field.is_snapshot) << 32) + field.address as u64;
    Extent { address, size: field.bytes(), is_written: field.is_written() }
}

impl<'a> Tracker<'a> {
    pub fn new(fields: &'a [Connection], shadow: &Shadow) -> Self {
        let extents: Vec<_> = fields.iter().map(extent).collect();
        let (packed, size) = pack(&extents);
        let stale = |field: &Connection| match field.role {
            Role::Output => vec![true; field.layout.len()],
            _ => Vec::new(),
        };
        Self {
            fields,
            marks: fields.iter().map(|field| shadow.marks_of(field)).collect(),
            stale: fields.iter().map(stale).collect(),
            packed,
            races: Races::new(size),
            occurrences: Vec::new(),
        }
    }

    #[cold]
    fn record(&mut self, hazard: Hazard, slot: usize, index: i64, workers: &[u32]) {
        let is_same =
            |known: &&mut Occurrence| known.slot == slot && known.hazard.kind() == hazard.kind();
        if let Some(known) = self.occurrences.iter_mut().find(is_same) {
            let [_, lowest, highest] = &mut known.indices;
            (*lowest, *highest) = (index.min(*lowest), index.max(*highest));
            known.count += 1;
        } else {
            let (workers, indices) = (workers.to_vec(), [index; 3]);
            self.occurrences.push(Occurrence { hazard, slot, workers, indices, count: 1 });
        }
    }

    /// A worker loads an element that holds `old`, or stores `new` in it.
    #[inline]
    fn access(&mut self, worker: u32, slot: usize, index: usize, old: u64, new: Option<u64>) {
        let field = &self.fields[slot];
        let size = field.dtype.size();
        let mark = match field.alias {
            Some((output, offset)) => self.marks[output as usize][index + offset / size],
            None => self.marks[slot][index],
        };
        let is_stale = field.role == Role::Output && self.stale[slot][index];
        if self.packed[slot].may_change {
            self.races.access(Access {
                worker,
                address: self.packed[slot].offset + index * size,
                size,
                manner: Manner::Plain,
                loads: new.is_none(),
                old,
                new,
                is_unset: mark != WRITTEN || is_stale,
            });
        }
        if new.is_some() {
            self.marks[slot][index] = WRITTEN;
            if is_stale {
                self.stale[slot][index] = false;
            }
        } else if mark != WRITTEN {
            self.record(Hazard::Uninitialised, slot, index as i64, &[worker]);
        } else if is_stale {
            self.record(Hazard::StaleOutput, slot, index as i64, &[worker]);
        }
    }

    /// Ends the vertex.
    pub fn finish(mut self, launch: &Launch, vertex: &Placed) -> Tracked {
        let mut last = None;
        for race in std::mem::take(&mut self.races).finish() {
            self.record_race(race, &mut last);
        }
        let mut tracked = Tracked::default();
        for occurrence in self.occurrences {
            let field = &self.fields[occurrence.slot];
            let elements = match occurrence.hazard {
                Hazard::OverRead { .. } | Hazard::OverWrite { .. } => {
                    Some(Elements::outside(&field.name, occurrence.indices))
                }
                _ => Elements::of(&field.layout, occurrence.indices.map(|index| index as usize)),
            };
            let place = Place { workers: occurrence.workers, ..launch.group.place(vertex) };
            let finding = Finding::new(occurrence.hazard, Subject::field(field), place);
            tracked.findings.push(Finding { elements, count: occurrence.count, ..finding });
        }
        let marks = self.marks.into_iter().enumerate();
        tracked.written.extend(marks.filter(|(slot, _)| self.fields[*slot].is_written()));
        tracked
    }

    /// The slot and the index of the written element at an address that `races` gave.
    fn element_at(&self, address: usize) -> (usize, usize) {
        let in_field = |(slot, field): (usize, &Connection)| {
            let offset = address.checked_sub(self.packed[slot].offset)?;
            (field.is_written() && offset < field.bytes())
                .then(|| (slot, offset / field.dtype.size()))
        };
        self.fields.iter().enumerate().find_map(in_field).expect("every race has a store")
    }

    /// Counts each element of a race, unless it is the `last` counted: one may have two words.
    fn record_race(&mut self, race: Race, last: &mut Option<(usize, usize)>) {
        for byte in (0..WORD).filter(|byte| race.bytes >> byte & 1 == 1) {
            let (slot, index) = self.element_at(race.word + byte);
            let field = &self.fields[slot];
            let hazard = match race.clash {
                Clash::Parts(neighbour) => {
                    let (other_slot, other) = self.element_at(neighbour);
                    let other = Element::of(&field.layout, other).filter(|_| other_slot == slot);
                    self.record(Hazard::SubwordRace(other), slot, index as i64, &race.workers);
                    return;
                }
                Clash::Stores(words) => {
                    Hazard::race(words, byte - byte % field.dtype.size(), field.dtype)
                }
                Clash::Load => Hazard::LoadRace,
            };
            if last.replace((slot, index)) != Some((slot, index)) {
                self.record(hazard, slot, index as i64, &race.workers);
            }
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
    fn owns(&self, field: Field) -> bool {
        let slot = field.slot as usize;
        self.tracker.fields.get(slot).is_some_and(|own| own.dtype == field.dtype)
            && field.len <= self.tracker.marks[slot].len()
    }
}

impl Memory for Checked<'_, '_, '_> {
    fn load(&mut self, worker: u32, field: Field, index: usize) -> Option<u64> {
        if !self.owns(field) {
            return None;
        }
        let bits = self.buffers.load(worker, field, index)?;
        self.tracker.access(worker, field.slot as usize, index, bits, None);
        Some(bits)
    }

    fn store(&mut self, worker: u32, field: Field, index: usize, bits: u64) -> Option<()> {
        if !self.owns(field) {
            return None;
        }
        let old = self.buffers.load(worker, field, index)?;
        self.buffers.store(worker, field, index, bits)?;
        self.tracker.access(worker, field.slot as usize, index, old, Some(bits));
        Some(())
    }

    fn wide_access(&mut self, worker: u32, field: Field, index: usize, width: usize) {
        if !self.owns(field) || index >= field.len {
            return;
        }
        let slot = field.slot as usize;
        let alignment = width.next_power_of_two().min(8);
        let past = (self.tracker.fields[slot].address + index * field.dtype.size()) % alignment;
        if past != 0 {
            let hazard = Hazard::Misaligned { alignment, past };
            self.tracker.record(hazard, slot, index as i64, &[worker]);
        }
    }

    fn stray(&mut self, worker: u32, field: Field, index: usize, stores: bool) -> bool {
        // An index that has wrapped around lies before the field.
        let (index, len) = (index.cast_signed(), field.len);
        let distance = index.abs_diff(if index < 0 { 0 } else { len.cast_signed() });
        if !self.owns(field) || distance as u64 >= NEAR / field.dtype.size() as u64 {
            return false;
        }
        let hazard = if stores { Hazard::OverWrite { len } } else { Hazard::OverRead { len } };
        self.tracker.record(hazard, field.slot as usize, index as i64, &[worker]);
        true
    }
}
