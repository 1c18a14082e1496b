//! Attaches gdb or lldb to a runner, which waits for it before the chosen worker starts.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

use tilesim_codelets::vertex::WORKERS;

use super::located::Located;
use crate::check::{check_vertex, names_vertex};
use crate::cpp::compile::class::Base;
use crate::diag::{Result, refuse};

/// The names are those of `debugger.h` in the runner, which has no debug information.
const GDB: [&str; 6] = [
    "set width 0",
    "break -qualified tilesim_stops",
    "break compute if *(int *)&tilesim_is_chosen",
    "skip -rfunction ^tilesim::",
    "set var *(int *)&tilesim_is_attached = 1",
    "continue",
];
const LLDB: [&str; 5] = [
    "breakpoint set --name tilesim_stops",
    "breakpoint set --basename compute --condition '*(int *)&tilesim_is_chosen'",
    "settings set target.process.thread.step-avoid-regexp ^(std|tilesim)::",
    "expression -- (void)(*(int *)&tilesim_is_attached = 1)",
    "continue",
];

/// A debugger, and the C++ vertices at whose `compute` it stops: all of them, unless narrowed.
///
/// It reads this process's standard input, and writes to its standard error.
#[derive(Clone, Debug)]
pub struct Debugger {
    program: PathBuf,
    vertex: Option<String>,
    tile: Option<u32>,
    worker: Option<u32>,
}

impl Debugger {
    /// `program` is taken for lldb if its name says so, and otherwise for gdb.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), vertex: None, tile: None, worker: None }
    }

    /// Stops only in vertices of this name. A template's name alone stands for all its instances.
    pub fn vertex(self, name: impl Into<String>) -> Self {
        Self { vertex: Some(name.into()), ..self }
    }

    /// Stops only on this tile.
    pub fn tile(self, tile: u32) -> Self {
        Self { tile: Some(tile), ..self }
    }

    /// Stops only in this worker.
    pub fn worker(self, worker: u32) -> Self {
        Self { worker: Some(worker), ..self }
    }

    /// A bit for each of a vertex's workers at which it stops.
    pub(super) fn chosen_workers(&self, vertex: Located<'_>) -> u64 {
        let class = vertex.instance().class();
        if class.assembly().is_some()
            || self.tile.is_some_and(|tile| tile != vertex.placed.tile)
            || self.vertex.as_ref().is_some_and(|name| !names_vertex(name, &class.name))
        {
            return 0;
        }
        let runs =
            |worker| class.base == Base::MultiVertex || worker == vertex.placed.first_worker();
        let workers = (0..WORKERS as u32).filter(|&worker| runs(worker));
        workers.filter(|&worker| self.worker.is_none_or(|own| own == worker)).map(|w| 1 << w).sum()
    }

    /// Refuses a choice that none of a program's C++ vertices meets.
    pub(super) fn check(&self, vertices: &[Located<'_>]) -> Result<()> {
        if vertices.is_empty() {
            refuse!("the program has no C++ vertex to debug");
        }
        if let Some(name) = &self.vertex {
            let known: BTreeSet<_> =
                vertices.iter().map(|vertex| &vertex.instance().class().name).collect();
            check_vertex(name, &known.into_iter().cloned().collect())?;
        }
        if vertices.iter().all(|&vertex| self.chosen_workers(vertex) == 0) {
            let tile = self.tile.map(|tile| format!(" on tile {tile}")).unwrap_or_default();
            let worker =
                self.worker.map(|worker| format!(" in worker {worker}")).unwrap_or_default();
            let vertex = self.vertex.as_ref().map_or("vertex".into(), |name| format!("`{name}`"));
            if vertices.iter().any(|vertex| vertex.instance().class().assembly().is_some()) {
                refuse!("no {vertex} runs C++{tile}{worker}; to follow assembly, use --trace");
            }
            refuse!("no {vertex} runs C++{tile}{worker}; choose a place where one does");
        }
        Ok(())
    }

    pub(super) fn attach(&self, runner: &Child) -> io::Result<Child> {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy();
        let (quiet, flag, commands) = match name.contains("lldb") {
            true => ("--source-quietly", "--one-line", &LLDB[..]),
            false => ("--quiet", "--eval-command", &GDB[..]),
        };
        let mut command = Command::new(&self.program);
        command.args([quiet, "-p", &runner.id().to_string()]);
        command.args(commands.iter().flat_map(|line| [flag, line]));
        command.stdout(io::stderr()).spawn().map_err(|error| {
            let program = self.program.display();
            io::Error::other(format!("cannot start {program} ({error}); install gdb or lldb"))
        })
    }
}
