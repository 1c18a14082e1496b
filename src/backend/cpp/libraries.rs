//! The built files that an engine's runners load, and the way from their code back to the source.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arena::Arena;
use super::assembly::{Images, Position};
use super::debugger::Debugger;
use super::process::Runner;
use crate::cpp::Codelets;
use crate::cpp::compile::build::Built;
use crate::cpp::compile::debug_info::{Binary, Frame};
use crate::cpp::compile::file::{CodeletFile, shown};
use crate::cpp::compile::flags::Variant;
use crate::cpp::runner::protocol::split_code;
use crate::diag::{Error, Result};

/// Where a codelet was, in the user's files.
pub struct Backtrace {
    /// The innermost `file:line`.
    pub source: Option<String>,
    /// A sentence for each call or macro that led there.
    pub callers: Vec<String>,
}

pub struct Libraries {
    runner: PathBuf,
    groups: Vec<(Codelets, Arc<[Built]>)>,
    /// The frames in the user's files of each code address that has been looked up.
    frames: HashMap<u64, Vec<Frame>>,
    pub images: Images,
}

impl Libraries {
    pub fn new(all: &[Codelets], variant: Variant, images: Images) -> Result<Self> {
        let mut groups = Vec::new();
        for codelets in all {
            groups.push((codelets.clone(), codelets.for_run(variant)?));
        }
        let mut files = groups.iter().flat_map(|(_, built)| built.iter());
        let runner =
            all[0].runner(images.has_linked() || files.any(|file| file.facts.has_assembly))?;
        Ok(Self { runner, groups, frames: HashMap::new(), images })
    }

    /// In the order in which a runner numbers them.
    pub fn files(&self) -> impl Iterator<Item = (&CodeletFile, &Built)> {
        self.groups.iter().flat_map(|(codelets, built)| {
            built.iter().enumerate().map(|(file, built)| (codelets.file(file), built))
        })
    }

    pub fn start_runner(&self, arena: &Arena, debugger: Option<Debugger>) -> Result<Runner> {
        let libraries: Vec<_> = self.files().map(|(_, built)| built.library.as_path()).collect();
        Runner::start(&self.runner, &libraries, arena, debugger).map_err(|error| {
            Error::Unavailable(format!(
                "cannot start {} ({error}); set TILESIM_CACHE to a folder from which programs may run, or use fewer threads",
                self.runner.display()
            ))
        })
    }

    /// `codes` are the calls that are under way, the innermost first.
    pub fn backtrace(&mut self, codes: &[u64]) -> Backtrace {
        let Some(Position { origin, statement }) = self.images.position(codes[0]) else {
            return self.cpp_backtrace(codes);
        };
        let mut notes = vec![format!("the instruction is `{}`", origin.text)];
        if let Some(frames) = statement {
            let Backtrace { source, callers } = self.cpp_backtrace(&frames);
            notes.extend(callers);
            return Backtrace { source, callers: notes };
        }
        for (name, file, line) in origin.macros {
            notes.push(format!("it is in macro `{name}`, used at {}:{line}", shown(file)));
        }
        Backtrace {
            source: Some(format!("{}:{}", shown(origin.file), origin.line)),
            callers: notes,
        }
    }

    fn cpp_backtrace(&mut self, codes: &[u64]) -> Backtrace {
        let mut frames = Vec::new();
        for &code in codes {
            if !self.frames.contains_key(&code) {
                self.frames.insert(code, self.look_up(code).unwrap_or_default());
            }
            frames.extend_from_slice(&self.frames[&code]);
        }
        let source = |frame: &Frame| format!("{}:{}", shown(&frame.file), frame.line);
        let call = |[callee, caller]: &[Frame; 2]| {
            let (callee, function) = (&callee.function, &caller.function);
            format!("`{callee}` is called from `{function}` at {}", source(caller))
        };
        let mut callers: Vec<_> = frames.array_windows().map(call).collect();
        callers.dedup();
        Backtrace { source: frames.first().map(source), callers }
    }

    fn look_up(&self, code: u64) -> Option<Vec<Frame>> {
        let (library, offset) = split_code(code)?;
        let (_, Built { library, facts }) = self.files().nth(library)?;
        let mut frames = Binary::parse(&std::fs::read(library).ok()?)?.frames(offset).ok()?;
        frames
            .retain(|frame| facts.files.iter().any(|own| Path::new(own) == Path::new(&frame.file)));
        Some(frames)
    }
}
