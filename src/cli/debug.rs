//! The flags of `run` that stop in a debugger.

use std::path::PathBuf;

use tilesim::{Debugger, Options};

use super::ending;

#[derive(clap::Args)]
#[command(next_help_heading = "Debugging")]
pub struct DebugFlags {
    /// Build C++ codelets without optimisation or time-out, and stop at `compute` in gdb, or in the
    /// gdb or lldb named
    #[arg(long, value_name = "DEBUGGER", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "gdb")]
    debug: Option<PathBuf>,
    /// Stop only in vertices of this name
    #[arg(long, value_name = "NAME", requires = "debug")]
    stop_vertex: Option<String>,
    /// Stop only on this tile
    #[arg(long, value_name = "N", requires = "debug")]
    stop_tile: Option<u32>,
    /// Stop only in this worker
    #[arg(long, value_name = "N", requires = "debug")]
    stop_worker: Option<u32>,
}

impl DebugFlags {
    pub fn apply(&self, options: Options) -> Options {
        let Some(program) = &self.debug else { return options };
        ending::leave_interrupts_to_debugger();
        let mut debugger = Debugger::new(program);
        if let Some(name) = &self.stop_vertex {
            debugger = debugger.vertex(name);
        }
        if let Some(tile) = self.stop_tile {
            debugger = debugger.tile(tile);
        }
        if let Some(worker) = self.stop_worker {
            debugger = debugger.worker(worker);
        }
        options.debug(debugger)
    }
}
