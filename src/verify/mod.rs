//! Vector files: running their cases, and making a case of a program's run with [`Recording`].
//!
//! With [`Options::check`], a case also fails if the checker finds an error in it.

mod case;
mod general;
mod poprand;
mod portable;
mod record;
mod results;
mod silicon;

use std::path::Path;

use case::{Case, Setting, parse_cases};
pub use record::Recording;
pub use results::Failure;
use results::Results;

use crate::backend::Backend;
use crate::diag::{Code, Diagnostic, ErrorKind, Result};
use crate::engine::Options;
use crate::io;
use crate::program::folder_of;
use crate::program::registry::Op;

type Runner = fn(&Case, &Setting<'_>) -> Result<Results>;

fn runner(op: &str) -> Result<Runner> {
    Ok(match op {
        "map_linear" => general::map_linear,
        "program" => general::program,
        "table.uniform" => portable::table,
        "buffer.run" => portable::buffer,
        "hash.uniform" => portable::hash_uniform,
        "hash.seeded" => portable::hash_seeded,
        "ipu.draw" => silicon::draw,
        "ipu.round_counts" => silicon::round_counts,
        "ipu.round_sums" => silicon::round_sums,
        _ if Op::find(op)?.name().starts_with("poprand.") => poprand::run,
        _ => general::one_step,
    })
}

/// How one case went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// The case's id.
    pub id: String,
    /// Why it failed, if it did.
    pub failure: Option<Failure>,
    /// The back end that computed its output; none if it was refused or ran no vertex.
    pub backend: Option<Backend>,
    /// The warnings of a chosen back end that declined a step.
    pub declined: Vec<Diagnostic>,
}

/// Runs every case of a `.jsonl` vector file. A file that is malformed or has no cases is refused.
pub fn file(path: impl AsRef<Path>, options: &Options) -> Result<Vec<Verdict>> {
    let path = path.as_ref();
    text(&io::read_text(path)?, folder_of(path), options).map_err(|error| error.in_file(path))
}

/// As [`file()`], for the file's text. Recorded programs name files relative to `folder`.
pub fn text(text: &str, folder: impl AsRef<Path>, options: &Options) -> Result<Vec<Verdict>> {
    let setting = Setting { options, folder: folder.as_ref() };
    parse_cases(text)?.iter().map(|case| judge(case, &setting)).collect()
}

fn judge(case: &Case, setting: &Setting<'_>) -> Result<Verdict> {
    let mut verdict =
        Verdict { id: case.id.clone(), failure: None, backend: None, declined: Vec::new() };
    let fail = |message| Some(Failure::new(&case.id, message));
    let ran = runner(&case.op).and_then(|run| run(case, setting));
    verdict.failure = match (ran, &case.error) {
        (Err(error), must_fail) => match error.kind() {
            ErrorKind::Unavailable => return Err(error),
            // A case that never reaches its op shows nothing of what the op refuses.
            ErrorKind::Malformed | ErrorKind::Compile | ErrorKind::Io => {
                fail(format!("the case cannot be run: {error}"))
            }
            _ if must_fail.is_some() => None,
            ErrorKind::Found => fail(format!("the run failed: {error}")),
            _ => fail(format!("the run was refused: {error}")),
        },
        (Ok(_), Some(why)) => fail(format!("the run must be refused ({why}), but it succeeded")),
        (Ok(results), None) => {
            verdict.backend = results.paths.backend();
            verdict.declined.extend(
                results.findings.iter().filter(|finding| finding.code == Code::Declined).cloned(),
            );
            case.expect
                .iter()
                .find_map(|(name, expected)| results.compare(&case.id, name, expected))
        }
    };
    Ok(verdict)
}
