//! How the host reaches the fields of Rust vertices. This is separate from what the chip would
//! copy: the host uses consecutive elements where they are, whichever tile they belong to.

use std::ops::Range;
use std::sync::Arc;

use crate::graph::{Group, Interner, Pattern, Use, VertexCode};

/// A wave ends once this much is staged for each thread, which keeps the copies in a core's cache,
/// or this much in all.
const STAGING_A_THREAD: usize = 640 << 10;
const MAX_STAGING: usize = 8 << 20;
/// Fewer worker instructions than this are done before other threads would have woken.
const WORTH_THREADS: u64 = 20_000;

/// Where the host keeps a kind of field while its vertex runs. A number is a position in the
/// launch's `uses`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// In a variable that no vertex of the launch writes where it lies.
    Read(usize),
    /// In a variable that is cut into a piece for each writer.
    Write(usize),
    /// Gathered into the staging area, and scattered back if it is written.
    Staged,
}

/// The source of each of a group's kinds of field.
pub fn sources(group: &Group, uses: &[Use]) -> Vec<Source> {
    let position = |pattern: &Pattern| match pattern {
        Pattern::Range(variable) => {
            uses.binary_search_by_key(&variable.id, |used| used.variable).ok()
        }
        _ => None,
    };
    let mut is_cut = vec![false; uses.len()];
    for kind in group.kinds.iter().filter(|kind| kind.is_written()) {
        if let Some(position) = position(&kind.pattern) {
            is_cut[position] = true;
        }
    }
    let kinds = group.kinds.iter();
    kinds
        .map(|kind| match position(&kind.pattern) {
            Some(position) if kind.is_written() => Source::Write(position),
            Some(position) if !is_cut[position] => Source::Read(position),
            _ => Source::Staged,
        })
        .collect()
}

/// Consecutive vertices of a launch whose memory is lent out all at once.
pub struct Wave {
    pub vertices: Range<usize>,
    pub fields: Range<usize>,
    /// The fields whose source is `Write`, in the order of their variables and elements.
    pub written: Arc<Vec<u32>>,
    /// The 8-byte words that its staged fields take.
    pub staged_words: usize,
    pub worth_threads: bool,
}

impl Wave {
    /// Cuts a group of Rust vertices, which must not overlap, into waves.
    pub fn cut(
        group: &Group,
        sources: &[Source],
        threads: usize,
        tables: &mut Interner<Vec<u32>>,
    ) -> Vec<Self> {
        let room = threads.saturating_mul(STAGING_A_THREAD).min(MAX_STAGING);
        let mut waves = Vec::new();
        if !matches!(group.code, VertexCode::Rust(_)) {
            return waves;
        }
        let source = |field: usize| sources[group.fields[field].kind as usize];
        let (mut first, mut staged, mut work, mut written) = (0, 0, 0u64, Vec::new());
        for (position, vertex) in group.vertices.iter().enumerate() {
            for field in vertex.fields() {
                match source(field) {
                    Source::Staged => staged += group.bytes(field).div_ceil(8),
                    Source::Write(variable) => {
                        written.push((variable, group.fields[field].start, field as u32));
                    }
                    Source::Read(_) => {}
                }
            }
            // A vertex with no estimate may do anything, however small its fields.
            work = work.saturating_add(group.code.instructions(vertex).unwrap_or(WORTH_THREADS));
            if staged * 8 >= room || position + 1 == group.vertices.len() {
                written.sort_unstable();
                waves.push(Self {
                    vertices: first..position + 1,
                    fields: group.vertices[first].fields().start..vertex.fields().end,
                    written: tables
                        .intern(Vec::from_iter(written.drain(..).map(|(.., field)| field))),
                    staged_words: staged,
                    worth_threads: position > first && work >= WORTH_THREADS,
                });
                (first, staged, work) = (position + 1, 0, 0);
            }
        }
        waves.shrink_to_fit();
        waves
    }
}
