//! The rule for races among the workers of one vertex. The runner's `races.h` is a fast form of
//! it, and the tests hold both to the same traces.
//!
//! **Order.** A *signal* is a volatile or atomic access. A worker that loads a word by a signal
//! comes after all that was done before each earlier signal that stored to it. Nothing else orders
//! two workers. In particular a fence does not, but a flag can be built from one: the first store
//! after a fence counts as a signal, as does any load of it, unless the worker stores real signals.
//!
//! **Visits.** A *turn* is what a worker does between signals and fences, and a signal is a turn of
//! its own. A *visit* sums up what one turn did to one word. [`conflict`] compares unordered visits,
//! and is symmetric in effect, so a verdict does not depend on which worker happened to run first.

use std::collections::{HashMap, HashSet};

use tilesim_codelets::vertex::WORKERS;

/// The chip stores whole words of this many bytes. Grade: source.
pub const WORD: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(dead_code, reason = "a Rust vertex makes only plain accesses")]
pub enum Manner {
    Plain,
    /// A plain store that follows a fence.
    Fenced,
    Volatile,
    Atomic,
}

/// A load, a store, or both at once, of at most 8 bytes.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub worker: u32,
    pub address: usize,
    pub size: usize,
    pub manner: Manner,
    pub loads: bool,
    /// What the bytes hold, with the first in the lowest bits.
    pub old: u64,
    /// What is stored, if anything is.
    pub new: Option<u64>,
    /// Whether the bytes have no content that the vertex may rely on, so that any store changes them.
    pub is_unset: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clash {
    /// Both store, and leave these values in the word.
    Stores([u32; 2]),
    /// The first worker loads what the second changes.
    Load,
    /// They store different parts of the word. The first worker's part starts at this address.
    Parts(usize),
}

/// A race. A word has at most one of [`Clash::Parts`], and one of another kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Race {
    pub clash: Clash,
    pub workers: [u32; 2],
    /// The address of the word.
    pub word: usize,
    pub bytes: Bytes,
}

/// Some bytes of a word: bit `n` stands for byte `n`.
pub type Bytes = u8;

/// For each worker, how many visits had been made when it last did something that is known of.
type Clock = [usize; WORKERS];

#[derive(Clone, Copy)]
struct Visit {
    word: usize,
    /// The position of the visit to this word before this one.
    earlier: Option<u32>,
    worker: u8,
    manner: Manner,
    /// Loaded before this turn stored them.
    loaded: Bytes,
    stored: Bytes,
    /// Stored with more than one value.
    varied: Bytes,
    /// Stored when they had no content.
    unset: Bytes,
    before: [u8; WORD],
    after: [u8; WORD],
}

fn differing(a: [u8; WORD], b: [u8; WORD]) -> Bytes {
    (0..WORD).map(|byte| Bytes::from(a[byte] != b[byte]) << byte).sum()
}

impl Visit {
    /// The bytes to which it stored anything but those of `value`.
    fn changes(&self, value: [u8; WORD]) -> Bytes {
        self.stored & (self.varied | self.unset | differing(value, self.after))
    }

    /// A visit makes its worker's last one of the same shape redundant.
    fn shape(&self) -> (u8, Manner, [Bytes; 3]) {
        (self.worker, self.manner, [self.loaded, self.stored, self.changes(self.before)])
    }
}

/// What is wrong with two visits that nothing orders. `restored` are bytes that were stored between
/// them by a visit that `later` follows, so that `later` does not depend on `earlier` for them.
fn conflict(earlier: &Visit, later: &Visit, restored: Bytes) -> Option<Race> {
    let race = |clash, first: &Visit, second: &Visit, bytes| {
        let workers = [first.worker.into(), second.worker.into()];
        Some(Race { clash, workers, word: later.word, bytes })
    };
    let are_signals = earlier.manner != Manner::Plain && later.manner != Manner::Plain;
    if are_signals && (earlier.manner == Manner::Atomic || later.manner == Manner::Atomic) {
        return None;
    }

    let disagree = earlier.varied | later.varied | differing(earlier.after, later.after);
    let contested = earlier.stored & later.stored & disagree;
    if contested != 0 {
        let values = [earlier.after, later.after].map(u32::from_le_bytes);
        return race(Clash::Stores(values), earlier, later, contested);
    }

    if !are_signals && later.manner != Manner::Fenced {
        let loaded_too_soon = earlier.loaded & later.changes(earlier.before);
        if loaded_too_soon != 0 {
            return race(Clash::Load, earlier, later, loaded_too_soon);
        }
        let loaded_by_luck = later.loaded & !restored & earlier.changes(earlier.before);
        if loaded_by_luck != 0 {
            return race(Clash::Load, later, earlier, loaded_by_luck);
        }
    }

    // To store a part, the chip loads the word and stores it again, which can undo another part.
    if earlier.stored != 0 && later.stored != 0 && earlier.stored != later.stored {
        let (first, second) =
            if later.stored & !earlier.stored != 0 { (earlier, later) } else { (later, earlier) };
        let neighbour = later.word + first.stored.trailing_zeros() as usize;
        return race(Clash::Parts(neighbour), first, second, second.stored & !first.stored);
    }
    None
}

/// Finds the races in one run of a vertex, given its accesses in the order that they happen.
#[derive(Default)]
pub struct Races {
    visits: Vec<Visit>,
    /// For each word, the position of its latest visit.
    latest: Vec<Option<u32>>,
    /// The worker whose turn it is, and the position of the turn's first visit.
    worker: usize,
    turn: usize,
    clocks: [Clock; WORKERS],
    /// What a signal that loads each word comes after.
    released: HashMap<usize, Clock>,
    /// The words that have had a fenced store.
    flags: HashSet<usize>,
    follows_fence: [bool; WORKERS],
    stores_signals: [bool; WORKERS],
    /// The words that have a race, each with whether it is of parts.
    reported: HashSet<(usize, bool)>,
    found: Vec<Race>,
}

fn join(clock: &mut Clock, other: &Clock) {
    for (time, other) in clock.iter_mut().zip(other) {
        *time = (*time).max(*other);
    }
}

impl Races {
    /// For addresses below `size`.
    pub fn new(size: usize) -> Self {
        Self { latest: vec![None; size.div_ceil(WORD)], ..Self::default() }
    }

    pub fn access(&mut self, mut access: Access) {
        let worker = access.worker as usize;
        let first_word = access.address / WORD * WORD;
        let words = (first_word..access.address + access.size).step_by(WORD);
        if access.new.is_some() {
            self.stores_signals[worker] |= access.manner != Manner::Plain;
            if std::mem::take(&mut self.follows_fence[worker]) && !self.stores_signals[worker] {
                access.manner = Manner::Fenced;
                self.flags.extend(words.clone());
            }
        }
        let is_signal = access.manner != Manner::Plain;
        if is_signal || worker != self.worker {
            self.end_turn();
            self.worker = worker;
        }

        for word in words.clone() {
            if access.loads && (is_signal || self.flags.contains(&word)) {
                self.acquire(word);
            }
        }
        for word in words.clone() {
            self.visit(word, &access);
        }
        if is_signal {
            self.end_turn();
            self.clocks[worker][worker] = self.visits.len();
            for word in words.filter(|_| access.new.is_some()) {
                join(self.released.entry(word).or_default(), &self.clocks[worker]);
            }
        }
    }

    #[allow(dead_code, reason = "a Rust vertex has no fences")]
    pub fn fence(&mut self, worker: u32) {
        self.end_turn();
        self.follows_fence[worker as usize] = true;
    }

    pub fn finish(mut self) -> Vec<Race> {
        self.end_turn();
        self.found
    }

    fn acquire(&mut self, word: usize) {
        let mut clock = self.clocks[self.worker];
        join(&mut clock, self.released.get(&word).unwrap_or(&Clock::default()));
        clock[self.worker] = self.clocks[self.worker][self.worker];
        if clock != self.clocks[self.worker] {
            self.end_turn();
            self.clocks[self.worker] = clock;
        }
    }

    /// Adds an access to this turn's visit to one of its words.
    fn visit(&mut self, word: usize, access: &Access) {
        let latest = &mut self.latest[word / WORD];
        let position = match *latest {
            Some(position) if position as usize >= self.turn => position as usize,
            earlier => {
                *latest = Some(self.visits.len() as u32);
                self.visits.push(Visit {
                    word,
                    earlier,
                    worker: access.worker as u8,
                    manner: access.manner,
                    loaded: 0,
                    stored: 0,
                    varied: 0,
                    unset: 0,
                    before: [0; WORD],
                    after: [0; WORD],
                });
                self.visits.len() - 1
            }
        };
        let visit = &mut self.visits[position];
        for address in access.address.max(word)..(access.address + access.size).min(word + WORD) {
            let (byte, shift) = (address - word, 8 * (address - access.address));
            let bit = 1 << byte;
            if visit.stored & bit == 0 {
                visit.before[byte] = (access.old >> shift) as u8;
                visit.loaded |= if access.loads { bit } else { 0 };
            }
            let Some(new) = access.new else { continue };
            let new = (new >> shift) as u8;
            visit.varied |= if visit.after[byte] != new { visit.stored & bit } else { 0 };
            visit.unset |= if access.is_unset { bit } else { 0 };
            visit.stored |= bit;
            visit.after[byte] = new;
        }
    }

    fn end_turn(&mut self) {
        for position in self.turn..self.visits.len() {
            self.judge(position);
        }
        self.turn = self.visits.len();
    }

    /// Compares a visit of this turn with the earlier ones to its word, the newest first.
    fn judge(&mut self, position: usize) {
        let visit = self.visits[position];
        let (mut newer, mut restored) = (position, 0);
        while let Some(older) = self.visits[newer].earlier {
            let (older, earlier) = (older as usize, self.visits[older as usize]);
            let other = earlier.worker as usize;
            if other == self.worker || older < self.clocks[self.worker][other] {
                restored |= earlier.stored;
            } else if let Some(race) = conflict(&earlier, &visit, restored) {
                self.report(race);
            }
            // This bounds a word's history, however long its workers spin on it.
            if earlier.shape() == visit.shape() {
                self.visits[newer].earlier = earlier.earlier;
            } else {
                newer = older;
            }
        }
    }

    fn report(&mut self, race: Race) {
        let is_of_parts = matches!(race.clash, Clash::Parts(_));
        if !self.reported.contains(&(race.word, false))
            && self.reported.insert((race.word, is_of_parts))
        {
            self.found.push(race);
        }
    }
}
