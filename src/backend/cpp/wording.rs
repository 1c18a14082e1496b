//! Puts a runner's records into words.

use std::time::Duration;

use tilesim_codelets::num::Trap;

use super::libraries::Libraries;
use super::located::Located;
use super::prepared::Prepared;
use super::process::Message;
use super::records::VertexMemory;
use crate::check::{Finding, Hazard, STAY_IN_BOUNDS, Subject, fault_error};
use crate::cpp::compile::class::Base;
use crate::cpp::compile::codelets::portable_branch;
use crate::cpp::compile::names;
use crate::cpp::runner::protocol::{self, Event, Record, SUPERVISOR, split_code};
use crate::diag::{Code, Diagnostic, Error, Place};
use crate::system::Signal;

/// What is needed to understand the records of one run of a batch.
pub struct Decoder<'a> {
    /// In the order of the jobs.
    pub vertices: &'a [Prepared<'a>],
    pub libraries: &'a mut Libraries,
    pub timeout: Duration,
}

impl<'a> Decoder<'a> {
    fn vertex(&self, job: u64) -> Option<(&'a Prepared<'a>, Located<'a>)> {
        let prepared = self.vertices.get(job as usize)?;
        Some((prepared, prepared.vertex))
    }

    /// The tag of a printed line.
    pub fn speaker(&self, job: u64, worker: usize) -> String {
        match self.vertex(job) {
            Some((_, vertex)) if is_supervisor(vertex, worker as u64) => {
                format!("tile {} supervisor", vertex.placed.tile)
            }
            Some((_, vertex)) => format!("tile {} worker {worker}", vertex.placed.tile),
            None => "loading".to_owned(),
        }
    }

    fn place(&mut self, record: &Record) -> Place {
        let source = self.libraries.backtrace(&record.frames).source;
        let Some((_, vertex)) = self.vertex(record.job) else {
            return Place { source, ..Place::default() };
        };
        let is_worker = !is_supervisor(vertex, record.worker);
        let workers = if is_worker { vec![record.worker as u32] } else { Vec::new() };
        Place { workers, source, ..vertex.launch.group.place(vertex.placed) }
    }

    /// The finding of the checker that a record stands for, if it is one.
    pub fn finding(&mut self, record: &Record) -> Option<Finding> {
        let (prepared, vertex) = self.vertex(record.job)?;
        let memory =
            VertexMemory { tracking: &prepared.tracking, class: vertex.instance().class() };
        let finding = memory.finding(record, self.place(record))?;
        let other_source = self.libraries.backtrace(&[record.other_code]).source;
        let mut callers = self.libraries.backtrace(&record.frames).callers;
        // Outside a race, the other instruction is the one that uses what assembly loaded.
        if !matches!(record.event(), Event::Race | Event::LoadRace | Event::SubwordRace) {
            callers.extend(other_source.map(|source| format!("the value is used at {source}")));
            return Some(Finding { callers, ..finding });
        }
        Some(Finding { other_source, callers, ..finding })
    }

    pub fn about_locals(&mut self, hazard: Hazard, record: &Record) -> Finding {
        Finding::new(hazard, Subject::Local, self.place(record))
    }

    /// The error for a record that ended a runner.
    pub fn failure(&mut self, stop: &Message) -> Error {
        if let Some(finding) = self.finding(&stop.record) {
            return finding.into();
        }
        let mut error = self.cause(stop);
        if let Error::Found(finding) = &mut error {
            finding.notes.extend(self.libraries.backtrace(&stop.record.frames).callers);
        }
        error
    }

    fn cause(&mut self, stop @ Message { record, text }: &Message) -> Error {
        let (place, text) = (self.place(record), String::from_utf8_lossy(text));
        let crash = |message: String, help: &str| Diagnostic::new(Code::Crash, message, help);
        let finding = match record.event() {
            Event::OutOfBounds => far_outside(record),
            Event::Failed => crash(
                text.into_owned(),
                "correct its inputs or its code; a vertex that fails stops the program",
            ),
            Event::StackOverflow => crash(
                "the codelet overflowed its stack".to_owned(),
                "remove the deep recursion or the large local array; a worker's stack on a chip is far smaller",
            ),
            Event::Signalled => {
                let (message, help) = signal(record);
                crash(message, help)
            }
            Event::Interrupted => Diagnostic::new(
                Code::Timeout,
                format!("the codelet was still running after {:?}", self.timeout),
                "end its loop, or allow more time with --timeout; a flag that another worker sets must be volatile",
            ),
            Event::FloatTrap => {
                let trap = match record.detail.try_into() {
                    Ok(protocol::Trap::DivisionByZero) => Trap::DivisionByZero,
                    Ok(protocol::Trap::Overflow) => Trap::Overflow,
                    _ => Trap::Invalid,
                };
                return fault_error(&trap.into(), record.worker as u32, &[], place);
            }
            Event::NeedsCode | Event::NeedsStatement => return self.unassembled(stop, place),
            Event::Refused if !text.is_empty() => {
                let notes = self.libraries.backtrace(&record.frames).callers;
                let notes: String = notes.iter().flat_map(|note| ["\n   = note: ", note]).collect();
                return Error::unsupported(format!("{text} cannot run here ({place}){notes}"));
            }
            Event::Refused => return self.refusal(record, place),
            _ if text.contains("undefined symbol: ") => return self.undefined(&text, place),
            Event::CannotLoad => {
                return Error::Unavailable(format!("cannot run the C++ codelets: {text}"));
            }
            _ => crash(
                format!("the codelet's process ended ({text})"),
                "look for a stray store with --check, or for a shortage of memory",
            ),
        };
        finding.at(place).into()
    }

    /// The error of an `asm` statement that a runner asked for.
    fn unassembled(&mut self, question: &Message, place: Place) -> Error {
        let error = self.libraries.images.answer(question).expect_err("it had no answer before");
        let source = place.source.clone().unwrap_or_default();
        let place = Place { source: None, workers: Vec::new(), ..place };
        Error::invalid(format!("{source}: this `asm` statement cannot run ({place}):\n{error}"))
            .of_kind(error.kind())
    }

    fn refusal(&self, record: &Record, place: Place) -> Error {
        let found = split_code(record.other_code)
            .and_then(|(library, _)| self.libraries.files().nth(library));
        let Some((file, (site, _))) = found.and_then(|(file, built)| {
            Some((file, built.facts.refusals.get(record.detail as usize)?))
        }) else {
            return Error::unsupported(format!(
                "the codelet reached something that cannot run here ({place})"
            ));
        };
        let place = Place { source: None, ..place };
        Error::unsupported(format!(
            "{}: {} ({place}); {}",
            site.source(),
            site.what,
            portable_branch(file)
        ))
    }

    /// Rewords the loader's `undefined symbol: _Z3foov`.
    fn undefined(&self, complaint: &str, place: Place) -> Error {
        let symbol = complaint
            .split("undefined symbol: ")
            .nth(1)
            .and_then(|rest| rest.split_whitespace().next());
        let name = names::of_symbol(symbol.unwrap_or_default());
        let site = self
            .libraries
            .files()
            .flat_map(|(_, built)| &built.facts.undefined)
            .find(|site| site.what == name);
        let place = Place { source: site.map(|site| site.source()), ..place };
        Error::invalid(format!(
            "`{name}` is declared, but no codelet file defines it ({place}); add the C++ file that does. \
             C++ cannot call a function of a `.S` file here: \"ipu\": false may choose a portable branch"
        ))
    }
}

/// A supervisor in C++ runs in the place of a worker.
fn is_supervisor(vertex: Located<'_>, worker: u64) -> bool {
    let class = vertex.instance().class();
    worker == SUPERVISOR || class.base == Base::SupervisorVertex && class.assembly().is_none()
}

fn far_outside(record: &Record) -> Diagnostic {
    let verb = if record.detail == 0 { "read" } else { "write" };
    let message = format!("a {verb} of {} bytes is far outside the vertex's fields", record.size);
    Diagnostic::new(Code::OutOfBounds, message, STAY_IN_BOUNDS)
}

fn signal(record: &Record) -> (String, &'static str) {
    let stray = "find the first access that goes astray; --check reports it if it is near a field";
    match Signal::from_named_raw(record.detail as i32) {
        Some(Signal::SEGV) if record.address < 4096 => {
            ("a segmentation fault, through a null or invalid pointer".to_owned(), stray)
        }
        Some(Signal::SEGV | Signal::BUS) => {
            ("a segmentation fault: the codelet used memory that is not its own".to_owned(), stray)
        }
        Some(Signal::ABORT) => (
            "the codelet aborted".to_owned(),
            "correct its inputs or its code; a vertex that aborts stops the program",
        ),
        Some(Signal::FPE) => (
            "an integer division by zero, or one that overflows".to_owned(),
            "test the divisor first",
        ),
        _ => (
            "the codelet reached a trap or an illegal instruction".to_owned(),
            "look for `__builtin_trap` or undefined behaviour on this path",
        ),
    }
}
