//! Which global and static variables each vertex uses.
//!
//! A tile holds only those that its own vertices can reach (inferred, from how linkers work). In the
//! object file every function and variable has a section to itself, so relocations say which uses
//! which.

use std::collections::{BTreeSet, HashMap};

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionIndex, SymbolKind};

use super::class::{Class, Global};

/// The number of the vertex whose `Candidate` a function is a member of. The last two `unsigned`
/// arguments of that template are the number and the base.
fn entry_of(symbol: &str) -> Option<u64> {
    let (_, arguments) = symbol.split_once("7tilesim6detail9Candidate")?;
    arguments.rsplit("Lj").nth(1)?.split('E').next()?.parse().ok()
}

/// Fills in the classes' globals, and notes the external ones whose `compute` is only declared.
pub fn find_globals(object: &[u8], classes: &mut [Class]) -> object::Result<()> {
    let file = object::File::parse(object)?;
    let mut entries = HashMap::<u64, Vec<SectionIndex>>::new();
    let mut variables = HashMap::<SectionIndex, Vec<Global>>::new();
    for symbol in file.symbols() {
        let (Some(section), name) = (symbol.section_index(), symbol.name()?) else { continue };
        let is_users = !name.starts_with(".L") && !name.contains("tilesim_");
        match (symbol.kind(), entry_of(name)) {
            (SymbolKind::Text, Some(entry)) => entries.entry(entry).or_default().push(section),
            (SymbolKind::Data, _) if is_users => {
                let global = Global { symbol: name.to_owned(), bytes: symbol.size() };
                variables.entry(section).or_default().push(global);
            }
            _ => {}
        }
    }

    for class in classes {
        let mut waiting = entries.remove(&class.entry).unwrap_or_default();
        let mut reached = BTreeSet::new();
        while let Some(section) = waiting.pop() {
            if !reached.insert(section.0) {
                continue;
            }
            class.globals.extend(variables.get(&section).into_iter().flatten().cloned());
            for (_, relocation) in file.section_by_index(section)?.relocations() {
                if let RelocationTarget::Symbol(target) = relocation.target() {
                    let target = file.symbol_by_index(target)?;
                    let is_missing = target.is_undefined() && target.name()?.contains("7computeE");
                    class.has_body &= !(class.is_external && is_missing);
                    waiting.extend(target.section_index());
                }
            }
        }
    }
    Ok(())
}
