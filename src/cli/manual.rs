//! `tilesim completions` and `tilesim man`, both made from the definition of the command line.

use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::printing::{Status, Stdout};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tilesim completions bash > ~/.local/share/bash-completion/completions/tilesim
  tilesim completions zsh > ~/.zfunc/_tilesim
  tilesim completions fish > ~/.config/fish/completions/tilesim.fish")]
pub struct CompletionsArgs {
    /// The shell to write a script for
    #[arg(ignore_case = true)]
    shell: Shell,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tilesim man | man -l -
  tilesim man > ~/.local/share/man/man1/tilesim.1")]
pub struct ManArgs {}

pub fn completions(args: &CompletionsArgs, mut command: Command, out: &mut Stdout) -> Status {
    // The generator panics if it cannot write, so it does not get stdout itself.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "tilesim", &mut script);
    out.print(|out| out.write_all(&script));
    Status::Success
}

pub fn man(command: Command, out: &mut Stdout) -> Status {
    out.print(|out| out.write_all(&man_page(command)?));
    Status::Success
}

/// One page for all the subcommands, since `cargo install` puts no others beside it.
fn man_page(command: Command) -> io::Result<Vec<u8>> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let overview = Man::new(command.clone());
    overview.render_title(&mut page)?;
    overview.render_name_section(&mut page)?;
    overview.render_synopsis_section(&mut page)?;
    overview.render_options_section(&mut page)?;
    verbatim(Roff::new().control("SH", ["DESCRIPTION"]), command.get_after_help(), &mut page)?;
    for subcommand in command.get_subcommands_mut() {
        let title = format!("TILESIM {}", subcommand.get_name().to_uppercase());
        let mut section = Roff::new();
        section.control("SH", [title.as_str()]);
        section.text([roman(subcommand.get_about().map(ToString::to_string).unwrap_or_default())]);
        section.control("PP", []).text([roman(subcommand.render_usage().to_string())]);
        section.to_writer(&mut page)?;
        let mut options = Vec::new();
        Man::new(subcommand.clone()).render_options_section(&mut options)?;
        page.extend(String::from_utf8_lossy(&options).replace("\n.SH ", "\n.SS ").bytes());
        verbatim(Roff::new().control("PP", []), subcommand.get_after_help(), &mut page)?;
    }
    Ok(page)
}

/// Adds text whose lines must stay as they are.
fn verbatim(roff: &mut Roff, text: Option<impl ToString>, page: &mut Vec<u8>) -> io::Result<()> {
    let Some(text) = text else { return Ok(()) };
    roff.control("nf", []).text([roman(text.to_string())]).control("fi", []).to_writer(page)
}
