//! The command line: arguments, printing and exit codes, with a file for each subcommand.
//!
//! It is a module of the binary and of the Python extension, so it names nothing through `crate`.

mod bench;
mod binding;
mod claims;
mod codelets;
mod compare;
mod debug;
mod devices;
mod diff;
mod dump;
mod ending;
mod flags;
mod generator;
mod manual;
mod outputs;
mod printing;
mod progress;
mod record;
mod run;
mod sdk;
#[cfg(unix)]
mod signals;
mod simulation;
mod stream;
mod verify;

use std::ffi::OsString;
use std::path::Path;

use clap::{CommandFactory, Parser, Subcommand};
use tilesim::{Error, Program, Result};

use printing::{Status, Stdout, tell};

const EXAMPLES: &str = "\
Examples:
  tilesim dump uniform --seed 1,2              a random tensor, tile by tile
  tilesim dump normal --size 1000000 -o w.npy  a whole tensor, to a file
  tilesim run program.json --check --dump y    run steps, and find what would break on a chip
  tilesim verify tests/vectors/silicon.jsonl   replay numbers that real chips printed

Exit status: 0 success; 1 a mismatch or an error[CODE]; 2 other input refused.";

/// Simulates Graphcore IPU tiles on an ordinary computer, bit for bit.
#[derive(Parser)]
#[command(name = "tilesim", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run one generator, and show each tile's output
    Dump(dump::Args),
    /// Run a program file
    Run(run::Args),
    /// Run the cases of vector files
    Verify(verify::Args),
    /// Compare two tensor files, by tile and worker
    Diff(diff::Args),
    /// Run a program with its assembly and with the C++ twins, and compare them
    Compare(compare::Args),
    /// Turn a run into a vector file that `verify` replays
    Record(record::Args),
    /// Time one generator
    Bench(bench::Args),
    /// Write raw generator bytes, for statistical test batteries
    Stream(stream::Args),
    /// List the built-in ops, or the vertices of C++ and assembly files
    Codelets(codelets::Args),
    /// List the back ends and OpenCL devices
    Devices(devices::Args),
    /// Write a folder that Poplar host programs build against
    Sdk(sdk::Args),
    /// What that folder's `popc` runs
    #[command(hide = true)]
    SdkPopc(sdk::PopcArgs),
    /// What a Poplar host program starts
    #[command(hide = true)]
    SdkServe(sdk::ServeArgs),
    /// Print the JSON Schema of program files
    Schema,
    /// Print a shell's completion script
    Completions(manual::CompletionsArgs),
    /// Print the man page
    Man(manual::ManArgs),
}

impl Command {
    fn run(self, script: Option<&Path>, out: &mut Stdout) -> Result<Status> {
        match self {
            Self::Dump(args) => dump::run(&args, out),
            Self::Run(args) => run::run(&args, out),
            Self::Verify(args) => verify::run(&args, out),
            Self::Diff(args) => diff::run(&args, out),
            Self::Compare(args) => compare::run(&args, out),
            Self::Record(args) => record::run(&args, out),
            Self::Bench(args) => bench::run(&args, out),
            Self::Stream(args) => stream::run(&args, out),
            Self::Codelets(args) => codelets::run(args, out),
            Self::Devices(args) => Ok(devices::run(&args, out)),
            Self::Sdk(args) => sdk::run(&args, script, out),
            Self::SdkPopc(args) => sdk::popc(&args, out),
            Self::SdkServe(args) => sdk::serve(&args),
            Self::Schema => {
                writeln!(out, "{:#}", Program::schema());
                Ok(Status::Success)
            }
            Self::Completions(args) => Ok(manual::completions(&args, Cli::command(), out)),
            Self::Man(_) => Ok(manual::man(Cli::command(), out)),
        }
    }
}

/// Runs the command, and gives its exit status. `script` is the file that was started, if that is not
/// this process's own executable, as with the Python package's command.
pub fn main(arguments: impl IntoIterator<Item = OsString>, script: Option<&Path>) -> u8 {
    ending::watch();
    let mut out = Stdout::new();
    let ended = Cli::parse_from(arguments).command.run(script, &mut out);
    let lost = out.finish().err();
    let mut status = match ended {
        Ok(status) => status,
        Err(Error::Found(finding)) => {
            tell(finding);
            Status::Failed
        }
        Err(error) => {
            tell(format_args!("error: {error}"));
            Status::Refused
        }
    };
    // Results that a full disk has lost are no success, but a failure stays what it was.
    if let Some(error) = lost {
        tell(format_args!("error: cannot write the results: {error}"));
        if status == Status::Success {
            status = Status::Refused;
        }
    }
    status as u8
}
