//! Gives addresses to the sections that entry points reach, and makes one image of them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::expression::Expression;
use super::image::{Image, Instruction, Operand};
use super::instruction::{Argument, Operation};
use super::statement::{Statement, shortened};
use super::symbols::Binding;
use super::unit::{Contents, Placed, Section, Unit, encode};
use crate::diag::{Error, ErrorKind, Result};

/// Left after each section, so that code which runs off its end finds no instruction.
const GAP: usize = 8;

/// What became of an entry symbol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// No file exports it.
    Missing,
    /// It can reach something that cannot run here, which the message places.
    Refused(String),
    At(u32),
}

/// A unit's position, and a section's in it.
type SectionId = (usize, usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Location {
    section: SectionId,
    offset: i64,
}

/// What a label or a symbol stands for.
enum Meaning {
    Number(i64),
    Location(Location),
}

struct Linker<'a> {
    units: &'a [&'a Unit],
    /// Each global symbol's unit, binding and value.
    globals: HashMap<&'a str, (usize, Binding, &'a Expression)>,
}

fn link_error(message: String) -> Error {
    Error::invalid(message).of_kind(ErrorKind::Compile)
}

/// Links what the entry symbols reach, within `addresses`, and says what became of each.
pub fn link(
    units: &[&Unit],
    symbols: &[String],
    addresses: Range<u32>,
) -> Result<(Image, Vec<Entry>)> {
    let linker = Linker::new(units)?;
    let mut starts = Vec::new();
    for symbol in symbols {
        starts.push(match linker.global(symbol) {
            Some(Meaning::Location(start)) => {
                linker.check_reach(start).map(|()| start).map_err(Entry::Refused)
            }
            _ => Err(Entry::Missing),
        });
    }
    let roots = starts.iter().flatten().map(|start| start.section);
    let layout = Layout::new(&linker, roots.collect(), addresses)?;
    let entry = |start: Result<_, _>| {
        start.map_or_else(|entry| entry, |at| Entry::At(layout.address(at) as u32))
    };
    Ok((layout.image()?, starts.into_iter().map(entry).collect()))
}

/// Links a unit whose first section starts at `base`, and is its entry.
pub fn link_alone(unit: &Unit, addresses: Range<u32>) -> Result<Image> {
    let units = [unit];
    let linker = Linker::new(&units)?;
    linker.check_reach(Location { section: (0, 0), offset: 0 }).map_err(Error::unsupported)?;
    Layout::new(&linker, vec![(0, 0)], addresses)?.image()
}

impl<'a> Linker<'a> {
    fn new(units: &'a [&'a Unit]) -> Result<Self> {
        let mut globals = HashMap::new();
        for (index, unit) in units.iter().enumerate() {
            for (name, binding, value) in &unit.exported {
                match (globals.get(&**name), binding) {
                    (Some((first, Binding::Global, _)), Binding::Global) => {
                        let first: &Unit = units[*first];
                        return Err(link_error(format!(
                            "`{}` is defined in both {} and {}; rename one, or leave a file out",
                            shortened(name),
                            first.file,
                            unit.file
                        )));
                    }
                    (Some(_), Binding::Weak) => {}
                    _ => _ = globals.insert(&**name, (index, *binding, value)),
                }
            }
        }
        Ok(Self { units, globals })
    }

    fn section(&self, (unit, section): SectionId) -> &'a Section {
        &self.units[unit].sections[section]
    }

    fn global(&self, name: &str) -> Option<Meaning> {
        let (mut unit, _, mut value) = *self.globals.get(name)?;
        // One file may give a second name to a symbol of another.
        if let Expression::Symbol(other) = value {
            (unit, _, value) = *self.globals.get(&**other)?;
        }
        if let Expression::Symbol(_) = value { None } else { self.meaning(unit, value) }
    }

    fn meaning(&self, unit: usize, term: &Expression) -> Option<Meaning> {
        match term {
            Expression::Number(number) => Some(Meaning::Number(*number)),
            Expression::Label(label) => Some(Meaning::Location(Location {
                section: (unit, label.section),
                offset: label.offset,
            })),
            Expression::Symbol(name) => self.global(name),
            Expression::Binary(_) => None,
        }
    }

    /// The places that a value refers to, or else the message for a symbol that nothing defines.
    fn targets(&self, unit: usize, value: &Expression) -> Result<Vec<Location>, String> {
        let mut targets = Vec::new();
        for term in value.references() {
            match (self.meaning(unit, term), term) {
                (Some(Meaning::Location(location)), _) => targets.push(location),
                (None, Expression::Symbol(name)) => {
                    return Err(format!(
                        "no assembly file defines `{}`; assembly cannot use C++, or the SDK's own routines",
                        shortened(name)
                    ));
                }
                _ => {}
            }
        }
        Ok(targets)
    }

    /// Follows branches, and every address that is taken, in search of what cannot run.
    fn check_reach(&self, start: Location) -> Result<(), String> {
        let (mut seen, mut seen_data) = (HashSet::new(), HashSet::new());
        let mut waiting = vec![start];
        while let Some(location) = waiting.pop() {
            if !seen.insert(location) {
                continue;
            }
            let (section, unit) = (self.section(location.section), location.section.0);
            let targets = |value, at: &Statement| {
                self.targets(unit, value).map_err(|text| at.describe(&text))
            };
            let Some(position) = section.position(location.offset) else {
                // This is data, and any of it may be read.
                if seen_data.insert(location.section) {
                    for fixup in &section.fixups {
                        waiting.extend(targets(&fixup.value, &fixup.statement)?);
                    }
                }
                continue;
            };
            let first = &section.code[position];
            let issued = &section.code[position..=position + usize::from(first.is_bundled)];
            for Placed { operation, statement, .. } in issued {
                if let Operation::Refused(reason) = operation {
                    return Err(statement.describe(reason));
                }
                for value in operation.values() {
                    waiting.extend(targets(value, statement)?);
                }
            }
            if first.operation.form().is_some_and(|form| !form.ends_flow()) {
                waiting.push(Location {
                    offset: location.offset + 4 * issued.len() as i64,
                    ..location
                });
            }
        }
        Ok(())
    }

    /// Some sections, and all that anything in those refers to.
    fn closure(&self, mut waiting: Vec<SectionId>) -> BTreeSet<SectionId> {
        let mut reached = BTreeSet::new();
        while let Some(id) = waiting.pop() {
            if reached.insert(id) {
                let section = self.section(id);
                let operands = section.code.iter().flat_map(|placed| placed.operation.values());
                for value in operands.chain(section.fixups.iter().map(|fixup| &fixup.value)) {
                    let targets = self.targets(id.0, value).unwrap_or_default();
                    waiting.extend(targets.iter().map(|target| target.section));
                }
            }
        }
        reached
    }
}

/// The sections of an image, with their addresses.
struct Layout<'a> {
    linker: &'a Linker<'a>,
    /// By ascending address.
    sections: Vec<SectionId>,
    starts: HashMap<SectionId, usize>,
    addresses: Range<usize>,
}

impl<'a> Layout<'a> {
    fn new(linker: &'a Linker<'a>, roots: Vec<SectionId>, room: Range<u32>) -> Result<Self> {
        let mut sections: Vec<_> = linker.closure(roots).into_iter().collect();
        sections.sort_by_key(|id| linker.section(*id).contents);
        let (mut starts, mut end) = (HashMap::new(), room.start as usize);
        for id in &sections {
            let section = linker.section(*id);
            let start =
                if starts.is_empty() { end } else { (end + GAP).next_multiple_of(section.align) };
            starts.insert(*id, start);
            end = start + section.bytes.len();
        }
        if end > room.end as usize {
            return Err(link_error(format!(
                "the assembly has {} bytes of code and data, and there is room for {}",
                end - room.start as usize,
                room.len()
            )));
        }
        Ok(Self { linker, sections, starts, addresses: room.start as usize..end })
    }

    fn address(&self, location: Location) -> i64 {
        location.offset.wrapping_add(self.starts[&location.section] as i64)
    }

    /// None if it has an undefined symbol, in which case no entry reaches it.
    fn value(&self, unit: usize, value: &Expression) -> Result<Option<i64>, String> {
        if self.linker.targets(unit, value).is_err() {
            return Ok(None);
        }
        let known = value.map(&mut |term| {
            Ok(match self.linker.meaning(unit, term) {
                Some(Meaning::Number(number)) => Expression::Number(number),
                Some(Meaning::Location(location)) => Expression::Number(self.address(location)),
                None => term.clone(),
            })
        })?;
        Ok(known.number())
    }

    fn instruction(&self, id: SectionId, placed: &Placed) -> Result<Option<Instruction>, String> {
        let Operation::Known(form, arguments) = &placed.operation else { return Ok(None) };
        let mut operands = Vec::new();
        for argument in arguments {
            operands.push(match argument {
                Argument::Register { register, .. } => register.operand(),
                Argument::Value(value, values) => match self.value(id.0, value)? {
                    Some(number) => Operand::Immediate(values.check(number)?),
                    None => return Ok(None),
                },
            });
        }
        Ok(Some(Instruction {
            address: (self.starts[&id] + placed.offset) as u32,
            mnemonic: form.mnemonic,
            operands,
            is_bundled: placed.is_bundled,
            statement: placed.statement.clone(),
        }))
    }

    /// A section's instructions, without those that cannot run and the other halves of their bundles.
    fn instructions(&self, id: SectionId) -> Result<Vec<Instruction>> {
        let mut instructions = Vec::new();
        for issued in self.linker.section(id).code.chunk_by(|first, _| first.is_bundled) {
            let mut halves = Vec::new();
            for placed in issued {
                halves.extend(
                    self.instruction(id, placed).map_err(|text| placed.statement.error(text))?,
                );
            }
            if halves.len() == issued.len() {
                instructions.append(&mut halves);
            }
        }
        Ok(instructions)
    }

    fn bytes(&self, id: SectionId) -> Result<Vec<u8>> {
        let section = self.linker.section(id);
        let mut bytes = section.bytes.clone();
        for fixup in &section.fixups {
            let item = self
                .value(id.0, &fixup.value)
                .and_then(|value| encode(value.unwrap_or(0), fixup.size));
            let item = item.map_err(|message| fixup.statement.error(message))?;
            bytes[fixup.offset..][..fixup.size].copy_from_slice(&item);
        }
        Ok(bytes)
    }

    fn image(&self) -> Result<Image> {
        let (base, end) = (self.addresses.start as u32, self.addresses.end as u32);
        let mut image = Image { base, writable: end..end, end: base, ..Image::default() };
        for (index, id) in self.sections.iter().enumerate() {
            let start = self.starts[id];
            image.bytes.resize(start - self.addresses.start, 0);
            image.bytes.extend(self.bytes(*id)?);
            image.instructions.extend(self.instructions(*id)?);
            if index == 0 {
                image.end += image.bytes.len() as u32;
            }
            if self.linker.section(*id).contents == Contents::Variables {
                image.writable.start = image.writable.start.min(start as u32);
            }
        }
        Ok(image)
    }
}
