//! `tilesim verify`: runs vector files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;
use tilesim::{Result, verify};

use super::flags::EngineFlags;
use super::printing::{Status, Stdout};
use super::progress::Progress;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tilesim verify tests/vectors/*.jsonl
  tilesim verify pinned.jsonl --check --json")]
pub struct Args {
    /// Vector files: one JSON case a line
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print the counts, the failures and the back ends that ran as JSON
    #[arg(long)]
    json: bool,
    /// Track every access, and fail a case that would go wrong on a chip
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    engine: EngineFlags,
}

pub fn run(args: &Args, out: &mut Stdout) -> Result<Status> {
    let options = args.engine.options()?.check(args.check);
    let mut progress = Progress::new(Some(args.files.len() as u64), "files");
    let (mut passed, mut failures, mut backends) = (0, Vec::new(), BTreeMap::<_, u64>::new());
    for path in &args.files {
        let verdicts = verify::file(path, &options)?;
        let mut declined =
            verdicts.iter().filter_map(|verdict| Some((&verdict.id, verdict.declined.first()?)));
        if let Some((id, warning)) = declined.next() {
            let (mut warning, others) = (warning.clone(), declined.count());
            warning.notes.push(format!("in case `{id}` and {others} more of {}", path.display()));
            progress.tell(warning);
        }
        for verdict in verdicts {
            verdict
                .backend
                .into_iter()
                .for_each(|backend| *backends.entry(backend.name()).or_default() += 1);
            match verdict.failure {
                Some(failure) => failures.push((path, failure)),
                None => passed += 1,
            }
        }
        progress.advance(1);
    }
    drop(progress);

    if args.json {
        let failures: Vec<_> = failures.iter().map(|(_, failure)| failure).collect();
        writeln!(
            out,
            "{}",
            json!({"passed": passed, "failed": failures.len(), "failures": failures, "backends": backends})
        );
    } else {
        for (path, failure) in &failures {
            writeln!(out, "FAILED {} ({}): {}", failure.id, path.display(), failure.message);
        }
        let ran: Vec<_> =
            backends.iter().map(|(backend, cases)| format!("{cases} on {backend}")).collect();
        let ran =
            if ran.is_empty() { String::new() } else { format!(" (computed: {})", ran.join(", ")) };
        writeln!(out, "{passed} passed, {} failed{ran}", failures.len());
    }
    Ok(if failures.is_empty() { Status::Success } else { Status::Failed })
}
