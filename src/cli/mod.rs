//! The command line: arguments, printing and exit codes, with a file for each subcommand.

mod bench;
mod codelets;
mod devices;
mod diff;
mod dump;
mod flags;
mod manual;
mod progress;
mod record;
mod run;
mod simulation;
mod stream;
mod verify;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::diag::Error;
use crate::program::Program;

const EXAMPLES: &str = "\
Examples:
  tilesim dump uniform --seed 1,2              each tile's output, as an IPU makes it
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
    /// Turn a run into a vector file that `verify` replays
    Record(record::Args),
    /// Time one generator
    Bench(bench::Args),
    /// Write raw generator bytes, for statistical test batteries
    Stream(stream::Args),
    /// List the built-in ops, or the vertices of C++ files
    Codelets(codelets::Args),
    /// List the back ends and OpenCL devices
    Devices(devices::Args),
    /// Print the JSON Schema of program files
    Schema,
    /// Print a shell's completion script
    Completions(manual::CompletionsArgs),
    /// Print the man page
    Man(manual::ManArgs),
}

/// How a command that was not refused ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Success,
    /// A mismatch or a finding, which the command has printed.
    Failed,
}

impl Status {
    /// A reader that stops early, as `head` does, must not turn a mismatch into a success.
    fn after_printing(self, printed: io::Result<()>) -> Result<Self> {
        match printed {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(self),
        }
    }
}

/// Why a command stopped early.
enum Stop {
    Error(Error),
    Stdout(io::Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Stdout(error)
    }
}

type Result<T, E = Stop> = std::result::Result<T, E>;

/// Runs the command.
pub fn main() -> ExitCode {
    crate::io::clean_up_on_interrupt();
    let ended = match Cli::parse().command {
        Command::Dump(args) => dump::run(args),
        Command::Run(args) => run::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Stream(args) => stream::run(args),
        Command::Completions(args) => manual::completions(args),
        Command::Man(_) => manual::man(),
        Command::Record(args) => record::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Codelets(args) => codelets::run(args),
        Command::Devices(args) => devices::run(args),
        Command::Schema => print(format_args!("{:#}", Program::schema())),
    };
    let (message, status) = match ended {
        Ok(status) => return ExitCode::from(u8::from(status == Status::Failed)),
        Err(Stop::Stdout(source) | Stop::Error(Error::Io { source, .. }))
            if source.kind() == io::ErrorKind::BrokenPipe =>
        {
            return ExitCode::SUCCESS;
        }
        Err(Stop::Stdout(error)) => (format!("error: cannot write the results: {error}"), 2),
        Err(Stop::Error(Error::Found(finding))) => (finding.to_string(), 1),
        Err(Stop::Error(error)) => (format!("error: {error}"), 2),
    };
    tell(message);
    ExitCode::from(status)
}

/// Where results go. Flush it at the end, to learn of a full disk.
fn stdout() -> BufWriter<io::StdoutLock<'static>> {
    BufWriter::new(io::stdout().lock())
}

/// Prints a command's whole result.
fn print(result: impl std::fmt::Display) -> Result<Status> {
    writeln!(io::stdout(), "{result}")?;
    Ok(Status::Success)
}

/// Prints a warning or a finding. Unlike `eprintln!`, it does not panic if stderr is closed.
fn tell(message: impl std::fmt::Display) {
    // Messages quote users' text, which must not steer the terminal.
    let is_unsafe = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    let _ = writeln!(io::stderr(), "{}", message.to_string().replace(is_unsafe, "\u{fffd}"));
}
