//! `tilesim sdk`, and the two commands that the folder which it writes calls.

use std::path::{Path, PathBuf};

use tilesim::{Error, Result, sdk};

use super::printing::{Status, Stdout, tell};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tilesim sdk ~/sdk && source ~/sdk/enable.sh
  make && TILESIM_CHECK=1 ./program")]
pub struct Args {
    /// A new or empty folder, or one that this command wrote before
    folder: PathBuf,
}

#[derive(clap::Args)]
pub struct PopcArgs {
    /// The arguments of `popc`
    arguments: Vec<String>,
}

#[derive(clap::Args)]
pub struct ServeArgs {
    /// That of the headers which the program was built with
    sdk_version: String,
}

pub fn run(args: &Args, script: Option<&Path>, out: &mut Stdout) -> Result<Status> {
    let command = script
        .map_or_else(std::env::current_exe, std::path::absolute)
        .map_err(|error| Error::Unavailable(format!("tilesim cannot find itself: {error}")))?;
    let script = sdk::install(&args.folder, &command)?;
    writeln!(out, "To build Poplar programs with tilesim, source {}", script.display());
    Ok(Status::Success)
}

pub fn popc(args: &PopcArgs, out: &mut Stdout) -> Result<Status> {
    if args.arguments.iter().any(|argument| argument == "--version") {
        writeln!(out, "POPLAR version {}", sdk::POPLAR_VERSION);
    } else {
        sdk::popc(&args.arguments)?.iter().for_each(tell);
    }
    Ok(Status::Success)
}

pub fn serve(args: &ServeArgs) -> Result<Status> {
    sdk::serve(&args.sdk_version).map(|()| Status::Success)
}
