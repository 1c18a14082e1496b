//! The built files that an engine's runners load, and the way from their code back to the source.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arena::Arena;
use super::process::Runner;
use crate::cpp::Codelets;
use crate::cpp::compile::build::Built;
use crate::cpp::compile::debug_info::Binary;
use crate::cpp::compile::file::{CodeletFile, shown};
use crate::cpp::compile::flags::Variant;
use crate::cpp::runner::protocol::split_code;
use crate::diag::{Error, Result};

pub struct Libraries {
    runner: PathBuf,
    groups: Vec<(Codelets, Arc<[Built]>)>,
    sources: HashMap<u64, Option<String>>,
}

impl Libraries {
    pub fn new(all: &[Codelets], variant: Variant) -> Result<Self> {
        let mut this = Self { runner: PathBuf::new(), groups: Vec::new(), sources: HashMap::new() };
        for codelets in all {
            let (runner, built) = codelets.for_run(variant)?;
            this.runner = runner;
            this.groups.push((codelets.clone(), built));
        }
        Ok(this)
    }

    /// In the order in which a runner numbers them.
    pub fn files(&self) -> impl Iterator<Item = (&CodeletFile, &Built)> {
        self.groups.iter().flat_map(|(codelets, built)| {
            built.iter().enumerate().map(|(file, built)| (codelets.file(file), built))
        })
    }

    pub fn start_runner(&self, arena: &Arena) -> Result<Runner> {
        let libraries: Vec<_> = self.files().map(|(_, built)| built.library.as_path()).collect();
        Runner::start(&self.runner, &libraries, arena).map_err(|error| {
            Error::Unavailable(format!(
                "cannot start {} ({error}); set TILESIM_CACHE to a folder from which programs may run, or use fewer threads",
                self.runner.display()
            ))
        })
    }

    /// The user's `file:line` in the innermost of these frames that has one.
    pub fn source(&mut self, frames: &[u64]) -> Option<String> {
        frames.iter().find_map(|&code| {
            if !self.sources.contains_key(&code) {
                self.sources.insert(code, self.look_up(code));
            }
            self.sources[&code].clone()
        })
    }

    fn look_up(&self, code: u64) -> Option<String> {
        let (library, offset) = split_code(code)?;
        let (_, Built { library, facts }) = self.files().nth(library)?;
        let lines = Binary::parse(&std::fs::read(library).ok()?)?.lines(offset).ok()?;
        let is_users = |file: &str| facts.files.iter().any(|own| Path::new(own) == Path::new(file));
        lines
            .into_iter()
            .find(|(file, _)| is_users(file))
            .map(|(file, line)| format!("{}:{line}", shown(file)))
    }
}
