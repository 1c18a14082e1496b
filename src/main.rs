//! The `tilesim` command.

fn main() -> std::process::ExitCode {
    tilesim::cli::main()
}
