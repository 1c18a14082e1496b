//! The words of the checker's findings, and of the faults that stop a vertex.

use tilesim_codelets::num::DType;
use tilesim_codelets::vertex::{Fault, FaultKind};

use super::finding::{Finding, Hazard, Subject};
use super::race::WORD;
use crate::diag::{Code, Diagnostic, Error, Place, worker_name};
use crate::plan::Connection;

pub const STAY_IN_BOUNDS: &str = "keep indices below the field's length, or connect a larger slice; \
    a chip would damage other data";
const SHARED: &str = "the six workers share one vertex object and the tile's globals";

/// A finding, with the names that its sentences need.
struct Words<'a> {
    finding: &'a Finding,
    /// The subject, as in "`out`" or "a global variable".
    subject: String,
    /// The first element, or else the subject.
    element: String,
    /// Of the subject, if it is a tensor.
    dtype: Option<DType>,
}

pub fn describe(finding: &Finding) -> Diagnostic {
    let (subject, dtype) = match &finding.subject {
        Subject::Field { name, dtype, .. } | Subject::Tensor { name, dtype } => {
            (format!("`{name}`"), Some(*dtype))
        }
        Subject::State(name) => (format!("field `{name}`"), None),
        Subject::Object => ("the vertex object".to_owned(), None),
        Subject::OtherVertex => ("the state of another vertex".to_owned(), None),
        Subject::DeadCopy(name) => (format!("the copy of field `{name}`"), None),
        Subject::Global => ("a global variable".to_owned(), None),
        Subject::Local => ("a local variable".to_owned(), None),
    };
    let first = finding.elements.as_ref().map(|elements| elements.first.name.clone());
    let element = first.as_ref().map_or_else(|| subject.clone(), |name| format!("`{name}`"));
    let mut diagnostic = Words { finding, subject, element, dtype }.hazard();

    let place = &finding.place;
    if let Some(source) = &finding.other_source
        && place.source.as_ref() != Some(source)
    {
        let other = place.workers[usize::from(matches!(finding.hazard, Hazard::LoadRace))];
        diagnostic = diagnostic.note(format!("{} stores at {source}", worker_name(other)));
    }
    diagnostic.notes.extend(finding.callers.iter().cloned());
    if let Some(elements) = &finding.elements
        && elements.lowest != elements.highest
    {
        let (lowest, highest) = (&elements.lowest.name, &elements.highest.name);
        diagnostic = diagnostic.note(format!("it happens from `{lowest}` to `{highest}`"));
    }
    Diagnostic { count: finding.count, ..diagnostic }.at(Place { element: first, ..place.clone() })
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        describe(&finding).into()
    }
}

impl Words<'_> {
    fn say(&self, message: String, help: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.finding.hazard.code(), message, help)
    }

    fn hazard(&self) -> Diagnostic {
        let Self { subject, element, .. } = self;
        match &self.finding.hazard {
            Hazard::Unwritten(used) => self.say(
                format!("{element} is {used}, but nothing wrote it"),
                format!(
                    "give {subject} starting values, or make a step write all of it; a chip shows old data there"
                ),
            ),
            Hazard::Uninitialised => self.uninitialised(),
            Hazard::NeverSet(what) => self.say(
                format!("a result depends on {what}, which the vertex has not set"),
                "set it first; here it starts as zero, but a chip keeps what an earlier vertex left",
            ),
            Hazard::StaleOutput => self.say(
                format!("{element} is read through output {subject} before the vertex writes it"),
                format!(
                    "make {subject} an InOut; an Output keeps its content only while it happens to be used in place"
                ),
            ),
            Hazard::InputWritten => self.say(
                format!("the vertex writes to its input {subject}"),
                format!(
                    "make {subject} an InOut; a store to an Input lasts only while it happens to be used in place"
                ),
            ),
            Hazard::Race(values) => self.race(*values),
            Hazard::LoadRace => self.load_race(),
            Hazard::SubwordRace(neighbour) => {
                self.subword_race(neighbour.as_ref().map(|neighbour| &*neighbour.name))
            }
            Hazard::Misaligned { alignment, past } => self.say(
                format!(
                    "an access at {element} needs {alignment}-byte alignment, but is {past} past that"
                ),
                format!(
                    "ask for that alignment on {subject}, and keep wide accesses to multiples of their width"
                ),
            ),
            Hazard::OverRead { len } => self.say(
                self.outside("read", *len),
                "keep indices below the field's length, or connect a larger slice; \
                 if the value is never used, allow `over-read`",
            ),
            Hazard::OverWrite { len } => self.say(self.outside("write", *len), STAY_IN_BOUNDS),
            Hazard::DeadCopy => self.say(
                format!("a pointer to {subject} is used after that field's compute set"),
                "keep pointers only to fields that are used in place: on the vertex's tile, contiguous, and aligned as they ask",
            ),
            &Hazard::Stacks { data, stacks, room } => self
                .say(
                    format!("the tile needs about {} bytes with its stacks, but has {room}", data + stacks),
                    "make the local arrays or the recursion smaller, or move data to other tiles",
                )
                .note(format!(
                    "it holds {data} bytes of data and vertex state, and its workers' stacks took {stacks} here; a chip's frames are somewhat smaller"
                )),
        }
    }

    fn uninitialised(&self) -> Diagnostic {
        let Self { subject, element, .. } = self;
        let Subject::Field { is_output: true, is_copy, .. } = self.finding.subject else {
            return self.say(
                format!("{element} is read, but nothing wrote it"),
                format!(
                    "give the tensor behind {subject} starting values, or write it in an earlier step"
                ),
            );
        };
        let diagnostic = self.say(
            format!("{element} is read through output {subject} before it is written"),
            format!(
                "write each element of {subject} before reading it, or make it an InOut with starting values"
            ),
        );
        if !is_copy {
            return diagnostic;
        }
        diagnostic
            .note("the vertex works on fresh memory, which is copied to the tensor afterwards")
    }

    fn race(&self, values: Option<[u64; 2]>) -> Diagnostic {
        let Self { subject, element, .. } = self;
        let message = format!("two workers write different values to {element}");
        let Some(dtype) = self.dtype else {
            let help = format!("let one worker write {subject}, or use a local variable; {SHARED}");
            return self.say(message, help);
        };
        let help = format!(
            "give each worker its own elements of {subject}, and combine them in a later compute set"
        );
        let workers = &self.finding.place.workers;
        self.say(message, help).note(match values {
            Some([old, new]) if old != new => format!(
                "{} stores {} and {} stores {}; on a chip either can win",
                worker_name(workers[0]),
                dtype.show(old),
                worker_name(workers[1]),
                dtype.show(new)
            ),
            Some(_) => "one of them stores several values in turn".to_owned(),
            None => "on a chip either can win".to_owned(),
        })
    }

    fn load_race(&self) -> Diagnostic {
        let workers = &self.finding.place.workers;
        self.say(
            format!("one worker reads {} while another changes it", self.element),
            "read it in a later compute set, or wait for the writer through a volatile or atomic flag",
        )
        .note(format!(
            "{} loads and {} stores; on a chip either can come first",
            worker_name(workers[0]), worker_name(workers[1])
        ))
    }

    fn subword_race(&self, neighbour: Option<&str>) -> Diagnostic {
        let Self { subject, element, .. } = self;
        let parts = "two workers write parts of one 32-bit word";
        let diagnostic = match self.dtype {
            Some(dtype) if dtype.size() < WORD => {
                let neighbour = neighbour
                    .map_or("an element of another field".to_owned(), |name| format!("`{name}`"));
                let per_word = WORD / dtype.size();
                self.say(
                    format!("{parts}: {neighbour} and {element}"),
                    format!(
                        "split {subject} among the workers in multiples of {per_word} elements, and align it to 4 bytes"
                    ),
                )
            }
            _ => self.say(
                format!("{parts} of {element}"),
                format!("give each worker whole words of {subject}"),
            ),
        };
        diagnostic.note(
            "a chip stores a part by loading the word and storing it again, so one update can be lost",
        )
    }

    fn outside(&self, verb: &str, len: usize) -> String {
        let Some(elements) = &self.finding.elements else {
            return format!("a {verb} is outside {}", self.subject);
        };
        let is_field = matches!(self.finding.subject, Subject::Field { .. });
        format!(
            "a {verb} at index {} is outside {}{}, which has {len} elements",
            elements.first.index,
            if is_field { "field " } else { "" },
            self.subject
        )
    }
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
                STAY_IN_BOUNDS,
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
