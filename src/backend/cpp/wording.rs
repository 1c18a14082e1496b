//! Puts a runner's records into words.

use std::time::Duration;

use tilesim_codelets::num::Trap;

use super::libraries::Libraries;
use super::prepared::{Located, Prepared, PreparedSet};
use super::process::Message;
use super::tracking::Owner;
use crate::check::{Hazard, describe, fault_error};
use crate::cpp::compile::class::Base;
use crate::cpp::compile::codelets::portable_branch;
use crate::cpp::compile::names;
use crate::cpp::runner::protocol::{ARENA_BASE, Event, Record, Span, split_code};
use crate::diag::{Code, Diagnostic, Error, Place};
use crate::plan::Launch;

/// An access further than this from every field is not blamed on one.
const NEAR: i64 = 1 << 19;

/// What is needed to understand the records of one run of a batch.
pub struct Decoder<'a> {
    pub batch: &'a PreparedSet,
    pub launches: &'a [Launch],
    pub libraries: &'a mut Libraries,
    pub timeout: Duration,
}

impl<'a> Decoder<'a> {
    fn vertex(&self, job: u64) -> Option<(&'a Prepared, Located<'a>)> {
        let prepared = self.batch.vertices.get(job as usize)?;
        Some((prepared, prepared.locate(self.launches)))
    }

    /// The tag of a printed line.
    pub fn speaker(&self, job: u64, worker: usize) -> String {
        match self.vertex(job) {
            Some((_, vertex)) if is_supervisor(vertex) => {
                format!("tile {} supervisor", vertex.placed.tile)
            }
            Some((_, vertex)) => format!("tile {} worker {worker}", vertex.placed.tile),
            None => "loading".to_owned(),
        }
    }

    fn place(&mut self, record: &Record) -> Place {
        let source = self.libraries.source(&record.frames);
        let Some((_, vertex)) = self.vertex(record.job) else {
            return Place { source, ..Place::default() };
        };
        let workers = if is_supervisor(vertex) { Vec::new() } else { vec![record.worker as u32] };
        Place { workers, source, ..vertex.launch.place(vertex.placed) }
    }

    /// The finding of the checker that a record stands for, if it is one.
    pub fn finding(&mut self, record: &Record) -> Option<Diagnostic> {
        let (event, worker) = (record.event(), record.worker as u32);
        let (prepared, vertex) = self.vertex(record.job).filter(|_| event != Event::Text)?;
        let place = self.place(record);
        let workers = [record.other_worker as u32, worker];
        let mut finding = match prepared.tracking.spans.get(record.span as usize) {
            Some(&(span, Owner::Field(slot))) => {
                let field = &vertex.fields()[slot];
                let index_of = |address: u64| {
                    address
                        .checked_sub(span.begin)
                        .filter(|&offset| offset < span.size)
                        .map(|offset| offset as usize / field.dtype.size())
                };
                let index = index_of(record.address)?;
                let element = |unit: u64| {
                    let start = (span.begin as usize + index * field.dtype.size()) % 8;
                    unit >> (8 * start) & u64::MAX >> (64 - 8 * field.dtype.size())
                };
                let hazard = match event {
                    Event::Race => Hazard::Race { workers, values: record.values.map(element) },
                    Event::SubwordRace => {
                        Hazard::SubwordRace { workers, neighbour: index_of(record.detail) }
                    }
                    Event::Uninitialised => Hazard::Uninitialised { worker },
                    Event::StaleOutput => Hazard::StaleOutput { worker },
                    Event::Misaligned => Hazard::Misaligned {
                        worker,
                        alignment: record.size as usize,
                        past: (record.address % record.size.max(1)) as usize,
                    },
                    _ => {
                        let message = format!("the vertex writes to its input `{}`", field.name);
                        let help = format!(
                            "make `{}` an InOut; a store to an Input lasts only while it happens to be used in place",
                            field.name
                        );
                        return Some(
                            Diagnostic::new(Code::Codelet, message, help)
                                .at(Place { element: field.layout.element(index), ..place }),
                        );
                    }
                };
                describe(hazard, field, index, place)
            }
            other => outside_tensors(
                record,
                &memory_name(vertex, other, record.address),
                Place {
                    workers: if event == Event::Misaligned {
                        vec![worker]
                    } else {
                        workers.to_vec()
                    },
                    ..place
                },
            ),
        };
        let earlier = self.libraries.source(&[record.other_code]);
        if let Some(source) = earlier.filter(|source| Some(source) != finding.place.source.as_ref())
        {
            finding = finding.note(format!("worker {} stores at {source}", record.other_worker));
        }
        Some(Diagnostic { count: record.count, ..finding })
    }

    /// The error for a record that ended a runner.
    pub fn failure(&mut self, Message { record, text }: &Message) -> Error {
        let (mut place, text) = (self.place(record), String::from_utf8_lossy(text));
        let crash = |message: String, help: &str| Diagnostic::new(Code::Crash, message, help);
        let finding = match record.event() {
            Event::OutOfBounds => out_of_bounds(record, self.vertex(record.job), &mut place),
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
                let trap = [Trap::Invalid, Trap::DivisionByZero, Trap::Overflow]
                    [record.detail as usize % 3];
                return fault_error(&trap.into(), record.worker as u32, &[], place);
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
            "{}: {} cannot run here ({place}); {}",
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
             Assembly cannot run here: \"ipu\": false may choose a portable branch"
        ))
    }
}

fn is_supervisor(vertex: Located<'_>) -> bool {
    vertex.instance().class().base == Base::SupervisorVertex
}

/// The name of the field whose memory a span is. The object itself has none.
fn field_name<'a>(vertex: Located<'a>, owner: Owner) -> Option<&'a str> {
    match owner {
        Owner::Field(slot) => Some(&vertex.fields()[slot].name),
        Owner::Member(member) => Some(&vertex.instance().class().members[member].name),
        Owner::Object => None,
    }
}

/// Names memory that is no tensor's.
fn memory_name(vertex: Located<'_>, span: Option<&(Span, Owner)>, address: u64) -> String {
    let Some(&(span, owner)) = span else {
        // The stacks lie below the arena, and the libraries far above it.
        return format!("a {} variable", if address < ARENA_BASE { "local" } else { "global" });
    };
    let members = vertex
        .instance()
        .class()
        .members
        .iter()
        .filter(|member| span.begin + member.offset as u64 <= address);
    let in_object =
        || members.max_by_key(|member| member.offset).map(|member| member.name.as_str());
    format!("field `{}`", field_name(vertex, owner).or_else(in_object).unwrap_or_default())
}

fn outside_tensors(record: &Record, name: &str, place: Place) -> Diagnostic {
    let shared = "the six workers share one vertex object and the tile's globals";
    let finding = match record.event() {
        Event::Race => Diagnostic::new(
            Code::Race,
            format!("two workers write different values to {name}"),
            format!("let one worker write {name}, or use a local variable; {shared}"),
        ),
        Event::SubwordRace => Diagnostic::new(
            Code::SubwordRace,
            format!("two workers write parts of one 32-bit word of {name}"),
            format!(
                "give {name} a 32-bit type; a chip stores a part by loading the word and storing it again"
            ),
        ),
        _ => Diagnostic::new(
            Code::Misaligned,
            format!("an access to {name} needs {}-byte alignment, and lacks it", record.size),
            format!("align {name} to the width of the access"),
        ),
    };
    finding.at(place)
}

fn out_of_bounds(
    record: &Record,
    vertex: Option<(&Prepared, Located<'_>)>,
    place: &mut Place,
) -> Diagnostic {
    let verb = if record.detail == 0 { "read" } else { "write" };
    let nearest = vertex.and_then(|(prepared, vertex)| {
        let as_index = |(span, owner): &(Span, Owner)| {
            let size = match *owner {
                Owner::Member(member) => {
                    vertex.instance().class().members[member].shape.as_ref()?.item_size()
                }
                _ => 1 << span.shift,
            } as i64;
            let index = (record.address.wrapping_sub(span.begin) as i64).div_euclid(size);
            // An unsigned `i - 1` at 0 is the element before on the chip, and far away here.
            let index = u32::try_from(index).map_or(index, |index| index.cast_signed().into());
            let len = span.size as i64 / size;
            // Running off the end is far commoner than starting too early.
            let distance = if index < 0 { index.saturating_mul(-4) } else { index - len };
            Some((distance.saturating_mul(size), field_name(vertex, *owner)?, index, len))
        };
        prepared
            .tracking
            .spans
            .iter()
            .filter_map(as_index)
            .min()
            .filter(|(distance, ..)| *distance < NEAR)
    });
    let message = match nearest {
        Some((_, name, index, len)) => {
            place.element = Some(format!("{name}[{index}]"));
            format!("a {verb} at index {index} is outside field `{name}`, which has {len} elements")
        }
        None => format!("a {verb} of {} bytes is far outside the vertex's fields", record.size),
    };
    let help = "keep indices below the field's length, or connect a larger slice; a chip would damage other data";
    Diagnostic::new(Code::OutOfBounds, message, help)
}

fn signal(record: &Record) -> (String, &'static str) {
    let stray = "run with --check to find the first access that goes astray";
    match record.detail as i32 {
        libc::SIGSEGV if record.address < 4096 => {
            ("a segmentation fault, through a null or invalid pointer".to_owned(), stray)
        }
        libc::SIGSEGV | libc::SIGBUS => {
            ("a segmentation fault: the codelet used memory that is not its own".to_owned(), stray)
        }
        libc::SIGABRT => (
            "the codelet aborted".to_owned(),
            "correct its inputs or its code; a vertex that aborts stops the program",
        ),
        libc::SIGFPE => (
            "an integer division by zero, or one that overflows".to_owned(),
            "test the divisor first",
        ),
        _ => (
            "the codelet reached a trap or an illegal instruction".to_owned(),
            "look for `__builtin_trap` or undefined behaviour on this path",
        ),
    }
}
