//! The trace of the instructions that a tile issues.

use std::fmt::Write;
use std::str::FromStr;

use tilesim_codelets::vertex::WORKERS;

use crate::cpp::runner::protocol::{AUX_SLOT, SUPERVISOR, ZERO_SLOT};

/// Whose instructions of assembly a run prints. As text it is `TILE`, `TILE:WORKER` or
/// `TILE:supervisor`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trace {
    pub(crate) tile: u32,
    /// A bit for each worker, and then for the supervisor.
    contexts: u64,
}

impl Trace {
    pub(crate) fn contexts_on(self, tile: u32) -> u64 {
        if tile == self.tile { self.contexts } else { 0 }
    }
}

impl FromStr for Trace {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (tile, who) = text.split_once(':').unwrap_or((text, "all"));
        let contexts = match who.trim().parse::<usize>() {
            Ok(worker) if worker < WORKERS => Some(1 << worker),
            _ if who.trim().eq_ignore_ascii_case("supervisor") => Some(1 << SUPERVISOR),
            _ => (who == "all").then_some(u64::MAX),
        };
        match (tile.trim().parse(), contexts) {
            (Ok(tile), Some(contexts)) => Ok(Self { tile, contexts }),
            _ => Err(format!(
                "`{text}` names no tile and worker; write TILE, TILE:supervisor, or TILE:WORKER with a worker from 0 to 5"
            )),
        }
    }
}

/// Of one of the interpreter's slots, or of an accumulator after them.
pub fn register_name(slot: u64) -> String {
    match slot {
        ZERO_SLOT.. => format!("A{}", slot - ZERO_SLOT),
        AUX_SLOT.. => format!("$a{}", slot - AUX_SLOT),
        _ => format!("$m{slot}"),
    }
}

/// The registers that an instruction changed, from the text of its record.
pub fn changes(text: &[u8]) -> String {
    let (mut list, mut separator) = (String::new(), "  ->");
    for [slot, value] in bytemuck::pod_collect_to_vec::<u8, [u32; 2]>(text) {
        let _ = write!(list, "{separator} {} = {value:#010x}", register_name(slot.into()));
        separator = ",";
    }
    list
}
