//! The words of the findings that are made while a vertex runs.

use tilesim_codelets::vertex::{Fault, FaultKind};

use crate::diag::{Code, Diagnostic, Error, Place};
use crate::graph::Role;
use crate::plan::{Connection, Site};

/// Something that a vertex did to an element, which a chip would not forgive.
#[derive(Clone, Copy, Debug)]
pub enum Hazard {
    Uninitialised {
        worker: u32,
    },
    StaleOutput {
        worker: u32,
    },
    Race {
        workers: [u32; 2],
        values: [u64; 2],
    },
    /// `neighbour` is the other element in the word, if it is in the same field.
    SubwordRace {
        workers: [u32; 2],
        neighbour: Option<usize>,
    },
    Misaligned {
        worker: u32,
        alignment: usize,
        past: usize,
    },
}

impl Hazard {
    pub fn kind(self) -> u8 {
        match self {
            Self::Uninitialised { .. } => 0,
            Self::StaleOutput { .. } => 1,
            Self::Race { .. } => 2,
            Self::SubwordRace { .. } => 3,
            Self::Misaligned { .. } => 4,
        }
    }

    fn workers(self) -> Vec<u32> {
        match self {
            Self::Uninitialised { worker }
            | Self::StaleOutput { worker }
            | Self::Misaligned { worker, .. } => vec![worker],
            Self::Race { workers, .. } | Self::SubwordRace { workers, .. } => workers.to_vec(),
        }
    }
}

/// The finding for a hazard at an element of a field, in the vertex at `place`.
pub fn describe(hazard: Hazard, field: &Connection, index: usize, place: Place) -> Diagnostic {
    let (name, element) = (&field.name, field.layout.element(index).unwrap_or_default());
    let finding = match hazard {
        Hazard::Uninitialised { .. } if field.role == Role::Output => {
            let finding = Diagnostic::new(
                Code::Uninitialised,
                format!("`{element}` is read through output `{name}` before it is written"),
                format!(
                    "write each element of `{name}` before reading it, or make it an InOut with starting values"
                ),
            );
            match field.site {
                Site::Copy => finding.note(
                    "the vertex works on fresh memory, which is copied to the tensor afterwards",
                ),
                Site::InPlace { .. } => finding,
            }
        }
        Hazard::Uninitialised { .. } => Diagnostic::new(
            Code::Uninitialised,
            format!("`{element}` is read, but nothing wrote it"),
            format!(
                "give the tensor behind field `{name}` starting values, or write it in an earlier step"
            ),
        ),
        Hazard::StaleOutput { .. } => Diagnostic::new(
            Code::StaleOutput,
            format!("`{element}` is read through output `{name}` before the vertex writes it"),
            format!(
                "make `{name}` an InOut; an Output keeps its content only while it happens to be used in place"
            ),
        ),
        Hazard::Race { workers: [first, second], values } => {
            let [old, new] = values.map(|bits| field.dtype.show(bits));
            Diagnostic::new(
                Code::Race,
                format!("two workers write different values to `{element}`"),
                format!("give each worker its own elements of `{name}`, and combine them in a later compute set"),
            )
            .note(if old == new {
                format!("worker {first} stores several values in turn, and worker {second} stores {new}")
            } else {
                format!("worker {first} stores {old} and worker {second} stores {new}; on a chip either can win")
            })
        }
        Hazard::SubwordRace { neighbour, .. } => {
            let neighbour = neighbour.and_then(|index| field.layout.element(index));
            let neighbour = neighbour
                .map_or("an element of another field".into(), |other| format!("`{other}`"));
            let per_word = 4 / field.dtype.size();
            Diagnostic::new(
                Code::SubwordRace,
                format!("two workers write parts of one 32-bit word: {neighbour} and `{element}`"),
                format!("split `{name}` among the workers in multiples of {per_word} elements, and align it to 4 bytes"),
            )
            .note("a chip stores a part by loading the word and storing it again, so one update can be lost")
        }
        Hazard::Misaligned { alignment, past, .. } => Diagnostic::new(
            Code::Misaligned,
            format!(
                "an access at `{element}` needs {alignment}-byte alignment, but is {past} past that"
            ),
            format!(
                "ask for that alignment on field `{name}`, and keep wide accesses to multiples of their width"
            ),
        ),
    };
    finding.at(Place { element: Some(element), workers: hazard.workers(), ..place })
}

/// The error for a fault that stopped a worker of the vertex at `place`.
pub fn fault_error(fault: &Fault, worker: u32, fields: &[Connection], place: Place) -> Error {
    let mut place = Place { workers: vec![worker], ..place };
    let finding = match fault.kind() {
        FaultKind::OutOfBounds { field, index } => {
            let name = fields.get(field.slot as usize).map_or("?", |field| &field.name);
            place.element = Some(format!("{name}[{index}]"));
            Diagnostic::new(
                Code::OutOfBounds,
                format!(
                    "index {index} is outside field `{name}`, which has {} elements",
                    field.len
                ),
                "keep indices below the field's length, or connect a larger slice; a chip would damage other data",
            )
        }
        FaultKind::Trap(trap) => Diagnostic::new(
            Code::FloatTrap,
            format!("the chip would stop on {trap}"),
            "keep the values in range, or turn that switch off",
        ),
        FaultKind::Failed(message) => Diagnostic::new(
            Code::Crash,
            format!("the vertex reported failure: {message}"),
            "correct its inputs or its code; a vertex that fails stops the program",
        ),
        FaultKind::Refused(message) => return Error::invalid(format!("{message} ({place})")),
    };
    finding.at(place).into()
}
