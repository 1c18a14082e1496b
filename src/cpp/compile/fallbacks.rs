//! Looks for the least change under which a file compiles.
//!
//! A compiler's wording plays no part in this. A change is kept if the first error goes away, which
//! the places of the errors are enough to tell.

use std::collections::BTreeMap;

use super::attempt::{Build, Goal, Outcome, Settings};
use super::log::Log;
use super::relaxation::Relaxation;
use super::rewrite::{Language, Repair, SourceLine};
use crate::diag::Result;

/// Builds a file, with the repairs and relaxations that it needs.
pub fn search(build: Build<'_>) -> Result<Outcome> {
    let mut settings = Settings::default();
    settings.relaxed.extend(build.file.wide.then_some(Relaxation::HostLong));
    // The line that needed each relaxation.
    let mut causes = BTreeMap::new();
    let mut outcome = build.attempt(&settings, Goal::Library)?;
    while let Outcome::Stopped(log) = &outcome {
        if log.error_count() == 0 || log.version.is_none() {
            break;
        } else if add_repairs(build, &mut settings)? {
            let repaired = build.attempt(&settings, Goal::Library)?;
            // Errors that stay read better about the code as it was written.
            match &repaired {
                Outcome::Stopped(new)
                    if !new.is_past(log) && new.error_count() >= log.error_count() => {}
                _ => outcome = repaired,
            }
        } else if let Some((relaxation, relaxed)) = relax(build, &settings, log)? {
            settings = settings.with(&[relaxation]);
            causes.insert(relaxation, log.users_line());
            outcome = relaxed;
        } else {
            break;
        }
    }
    if let Outcome::Built(facts, _) = &mut outcome {
        if causes.contains_key(&Relaxation::HostLong) {
            causes.remove(&Relaxation::DistinctLong);
        }
        for (relaxation, cause) in causes {
            let Some(what) = relaxation.warning() else { continue };
            let (file, line) = cause.unwrap_or((build.file.path.to_string_lossy().into(), 1));
            facts.warnings.push(SourceLine { what: what.to_owned(), file, line });
        }
    }
    Ok(outcome)
}

/// Whether an outcome is rid of the first error of an earlier one.
pub fn gets_further(outcome: &Outcome, earlier: &Log) -> bool {
    match outcome {
        Outcome::Built(..) => true,
        Outcome::Stopped(log) => log.is_past(earlier),
    }
}

/// Says whether a survey found any new ones.
fn add_repairs(build: Build<'_>, settings: &mut Settings) -> Result<bool> {
    let known = settings.repairs.len();
    if build.language != Language::C
        && let Outcome::Stopped(log) = build.attempt(settings, Goal::Survey)?
    {
        settings.repairs.extend(log.error_lines().filter_map(Repair::of_survey_line));
    }
    Ok(settings.repairs.len() > known)
}

/// The first relaxation that gets past the first error of `log`, and what came of it.
fn relax(
    build: Build<'_>,
    settings: &Settings,
    log: &Log,
) -> Result<Option<(Relaxation, Outcome)>> {
    let is_clang = log.version.is_some_and(|version| version.is_clang);
    let could_help = |relaxation: &Relaxation| match relaxation {
        _ if settings.relaxed.contains(relaxation) => false,
        Relaxation::FewerNames | Relaxation::HostLong => true,
        _ if build.language == Language::C => false,
        Relaxation::PlainCopies => is_clang && build.variant.check,
        Relaxation::FoldedMath => !is_clang,
        // Elsewhere `wchar_t` has no sign.
        Relaxation::DistinctLong => cfg!(target_arch = "x86_64"),
        _ => true,
    };
    let mut candidates: Vec<_> = Relaxation::USUAL.into_iter().filter(could_help).collect();
    // Most errors are the user's own, and one run can show that.
    if !gets_further(&build.attempt(&settings.with(&candidates), Goal::Errors)?, log) {
        candidates.clear();
    }
    let preprocessed = build.dir.read("plain.ii", build.compiler)?;
    if is_clang
        && could_help(&Relaxation::NativeVectors)
        && String::from_utf8_lossy(&preprocessed).contains("ext_vector_type")
    {
        candidates.push(Relaxation::NativeVectors);
    }
    for relaxation in candidates {
        let outcome = build.attempt(&settings.with(&[relaxation]), Goal::Library)?;
        if gets_further(&outcome, log) {
            return Ok(Some((relaxation, outcome)));
        }
    }
    Ok(None)
}
