//! `.S` files: preprocessed by the host's compiler, assembled, and linked for the external vertices.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use super::build_dir::BuildDir;
use super::class::{Assembly, Class, Implementation, Layout};
use super::compiler::Compiler;
use super::file::{CodeletFile, shown};
use super::flags;
use super::inputs::Inputs;
use super::log::Log;
use super::store::Store;
use crate::asm::{self, Entry, Unit};
use crate::diag::{Error, ErrorKind, Result};
use crate::io::sha256;
use crate::target::Chip;

/// Where the image lies: below the memory of any tile, so that it takes no field's place.
const ADDRESSES: Range<u32> = 0x1000..0x40000;

const NO_GC2: &str = "assembly files cannot run for gc2, whose layouts and immediates differ; \
    choose another target, or leave them out";

pub struct AssemblyFile {
    pub file: CodeletFile,
    /// The user's files that it read, itself among them.
    pub sources: Vec<PathBuf>,
    /// None for gc2.
    unit: Option<Unit>,
}

impl AssemblyFile {
    /// Only the preprocessing is cached, since assembling takes about as long as reading a cache.
    pub fn build(
        compiler: &Compiler,
        store: &Store,
        file: &CodeletFile,
        chip: Chip,
    ) -> Result<Self> {
        let text = preprocessed(compiler, store, file, chip)?;
        let assemble = || asm::assemble(&text, &shown(&file.path), chip, &|path| shown(path));
        let unit = if chip == Chip::Gc2 { None } else { Some(assemble()?) };
        Ok(Self { file: file.clone(), sources: users_files(&text), unit })
    }
}

/// The relative names are those of our own headers.
fn users_files(text: &str) -> Vec<PathBuf> {
    let paths = asm::marked_files(text).map(PathBuf::from).filter(|path| path.is_absolute());
    paths.collect::<BTreeSet<_>>().into_iter().collect()
}

fn preprocessed(
    compiler: &Compiler,
    store: &Store,
    file: &CodeletFile,
    chip: Chip,
) -> Result<String> {
    let started = SystemTime::now();
    let read = |path: &PathBuf| std::fs::read(path).map_err(|error| Error::io(path, error));
    let key = compiler.key((file, sha256(&read(&file.path)?), chip.facts()));
    if let Some((path, inputs)) = store.find::<Inputs>(&key)
        && inputs.are_current()
    {
        return Ok(String::from_utf8_lossy(&read(&path)?).into_owned());
    }
    let dir = BuildDir::new(store)?;
    dir.write("include/tilesim/definitions.h", file.definitions()?)?;
    let run = dir.run(compiler, flags::preprocess_assembly(file, chip))?;
    if !run.succeeded {
        let log = Log::new(run.log, Vec::new(), None);
        let message = format!("{} cannot be preprocessed:\n{}", shown(&file.path), log.excerpt());
        return Err(Error::invalid(message).of_kind(ErrorKind::Compile));
    }
    let text = String::from_utf8_lossy(&dir.read("plain.s", compiler)?).into_owned();
    let inputs = Inputs::new(&users_files(&text), &file.include, &BTreeSet::new());
    if !inputs.were_edited_since(started) {
        let recorded = store.record(&key, &dir.keep("plain.s")?, &inputs);
        recorded.map_err(|error| store.unwritable(error))?;
    }
    Ok(text)
}

impl Class {
    /// The symbol at which the chip starts the vertex.
    pub(crate) fn entry_symbol(&self) -> String {
        entry_symbol(&self.name)
    }
}

fn entry_symbol(class: &str) -> String {
    let name = class.replace('_', "___").replace("::", "__").replace('<', "___");
    format!("__runCodelet_{}", name.replace([',', ' '], "_").replace('>', ""))
}

/// Why the chip's state cannot be laid out for a class.
fn unknown_layout(class: &Class) -> Option<String> {
    class.members.iter().find_map(|member| {
        let shape = member.shape.as_ref()?;
        let reason = if [Some(shape.layout), shape.table.map(|(layout, _)| layout)]
            .contains(&Some(Layout::Mk1))
        {
            "has a layout that only gc2 has; choose it by the macros of <poplar/AvailableVTypes.h>"
        } else if shape.element.name == "quarter" {
            "holds `quarter`, whose layout on the chip is not public"
        } else {
            return None;
        };
        Some(format!("field `{}` {reason}", member.name))
    })
}

/// Links the files, and gives each class the assembly that it has there.
pub fn link(files: &[AssemblyFile], classes: Vec<&mut Class>) -> Result<()> {
    let units: Option<Vec<_>> = files.iter().map(|file| file.unit.as_ref()).collect();
    let Some(units) = units else {
        for class in classes {
            class.implementation = Implementation::Refused(NO_GC2.to_owned());
        }
        return Ok(());
    };
    let symbols: Vec<_> = classes.iter().map(|class| class.entry_symbol()).collect();
    let (image, entries) = asm::link(&units, &symbols, ADDRESSES)?;
    let image = Arc::new(image);
    for (class, entry) in classes.into_iter().zip(entries) {
        class.implementation = match (entry, unknown_layout(class)) {
            (Entry::Missing, _) => Implementation::Cpp,
            (Entry::Refused(reason), _) | (_, Some(reason)) => Implementation::Refused(reason),
            (Entry::At(entry), None) => {
                Implementation::Assembly(Assembly { image: image.clone(), entry })
            }
        };
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entry_symbols_spell_out_the_name() {
        assert_eq!(
            entry_symbol("ns::F<unsigned int,ns::Op::A_B,true>"),
            "__runCodelet_ns__F___unsigned_int_ns__Op__A___B_true"
        );
    }
}
