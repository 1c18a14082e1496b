//! What users should know of their C++ vertices before any runs.

use std::collections::HashSet;

use crate::check::Findings;
use crate::cpp::{Direction, Implementation};
use crate::diag::{Code, Diagnostic, Place};
use crate::graph::{Instance, Step};

/// Says, once for each class in a step, how its vertices differ here from what was written.
pub fn warn<'a>(
    step: &Step,
    instances: impl Iterator<Item = &'a Instance>,
    findings: &mut Findings,
) {
    let mut seen = HashSet::new();
    for instance in instances {
        let class = instance.class();
        let mut add = |message: String, help: String| {
            let place = Place {
                step: Some(step.label.clone()),
                vertex: Some(class.name.clone()),
                ..Place::default()
            };
            findings.add(Diagnostic::new(Code::Codelet, message, help).at(place));
        };
        if class.is_external
            && class.implementation == Implementation::Cpp
            && seen.insert((&class.name, "external", ""))
        {
            add(
                "the chip runs this vertex's assembly, and its C++ body runs here".to_owned(),
                format!(
                    "their results may differ; to run the assembly, add the file that has `.globl {}`",
                    class.entry_symbol()
                ),
            );
        }
        if instance.codelets.file(instance.class.0).wide && seen.insert((&class.name, "wide", "")) {
            add(
                "a `long` or `size_t` field is given 64 bits, and on the chip it has 32".to_owned(),
                "this vertex runs from a build of its own with the host's widths; give the field \
                 32-bit values, or make it a `long long`"
                    .to_owned(),
            );
        }
        for (member, value) in class.members.iter().zip(&*instance.values) {
            let is_state =
                member.shape.as_ref().is_some_and(|shape| shape.direction == Direction::State);
            if is_state && value.is_none() && seen.insert((&class.name, "unset", &member.name)) {
                add(
                    format!("field `{}` has no value, so it starts as zero or empty", member.name),
                    format!(
                        "give `{}` a value; a vertex's constructor and default initialisers never run",
                        member.name
                    ),
                );
            }
        }
    }
}
