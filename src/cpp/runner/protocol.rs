//! What tilesim and the runner say to each other. `protocol.h` is the other side.

use bytemuck::{Pod, Zeroable};
use tilesim_codelets::num::FloatMode;

/// Where a runner maps the arena.
pub const ARENA_BASE: u64 = 0x1000_0000;

pub fn mode_bits(mode: FloatMode, check: bool) -> u64 {
    let switches = [mode.inv, mode.div0, mode.oflo, mode.esr, mode.nanoo, check];
    switches.into_iter().enumerate().map(|(bit, on)| u64::from(on) << bit).sum()
}

#[derive(Clone, Copy)]
pub enum Access {
    ReadOnly,
    TensorInput,
    TensorOutput,
    VertexState,
}

/// What the checker knows of an element.
pub const UNSET: u8 = 0;
pub const FRESH: u8 = 1;
/// An element of an `Output` that only an earlier step wrote.
pub const STALE: u8 = 2;

/// How every field but a single state value is stored in its vertex.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Pointer {
    pub address: u64,
    pub count: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    pub begin: u64,
    pub size: u64,
    pub reach: u64,
    pub access: u64,
    pub shift: u64,
    pub written: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Job {
    pub id: u64,
    pub tile: u64,
    pub library: u64,
    pub entry: u64,
    pub kind: u64,
    pub first_worker: u64,
    pub object: u64,
    pub generators: u64,
    pub spans: u64,
    pub span_count: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Request {
    pub arena_size: u64,
    pub mode: u64,
    pub jobs: u64,
    pub job_count: u64,
    pub progress: u64,
    pub print_room: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Done,
    Text,
    Race,
    SubwordRace,
    Uninitialised,
    StaleOutput,
    Misaligned,
    InputWritten,
    OutOfBounds,
    Signalled,
    StackOverflow,
    Failed,
    FloatTrap,
    Refused,
    Interrupted,
    CannotLoad,
    /// Never sent: the runner ended with no word of why.
    Vanished,
}

impl Event {
    /// Whether the runner exits after it.
    pub fn is_fatal(self) -> bool {
        self as u64 >= Self::OutOfBounds as u64
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    pub event: u64,
    pub job: u64,
    pub worker: u64,
    pub length: u64,
    pub count: u64,
    pub span: u64,
    pub address: u64,
    pub size: u64,
    /// A signal's number, a trap, a refusal's site, whether an access out of bounds was a store,
    /// or the address of the earlier store of a race.
    pub detail: u64,
    pub other_worker: u64,
    pub other_code: u64,
    /// The aligned 8 bytes around `address`, before and after the store of a race.
    pub values: [u64; 2],
    pub frames: [u64; 16],
}

impl Record {
    pub fn event(&self) -> Event {
        use Event::*;
        let events = [
            Done,
            Text,
            Race,
            SubwordRace,
            Uninitialised,
            StaleOutput,
            Misaligned,
            InputWritten,
            OutOfBounds,
            Signalled,
            StackOverflow,
            Failed,
            FloatTrap,
            Refused,
            Interrupted,
            CannotLoad,
        ];
        events.into_iter().find(|event| *event as u64 == self.event).unwrap_or(Vanished)
    }
}

/// The library and the offset of a code address.
pub fn split_code(code: u64) -> Option<(usize, u64)> {
    Some(((code >> 48).checked_sub(1)? as usize, code & ((1 << 48) - 1)))
}
