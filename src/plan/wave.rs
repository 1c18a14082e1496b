//! How the host reaches a launch's fields. This is separate from what the chip would copy: the
//! host uses consecutive elements where they are, whichever tile they belong to.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Connection, Launch};

/// A wave ends once this much is staged, which bounds memory and keeps the copies in cache.
const STAGING_BYTES: usize = 8 << 20;
/// Fewer worker instructions than this are done before other threads would have woken.
const WORTH_THREADS: u64 = 20_000;

/// Where the host keeps a field while its vertex runs.
#[derive(Clone, Debug)]
pub enum Source {
    /// These bytes of a variable that the wave does not write.
    Read { variable: usize, bytes: Range<usize> },
    /// A piece of a variable, listed in [`Wave::written`].
    Write,
    /// Gathered into the staging area, and scattered back if it is written.
    Staged,
    /// Inside another field of the vertex.
    Alias { slot: u32, offset: usize },
}

/// Consecutive vertices of a launch whose memory is lent out all at once.
#[derive(Debug)]
pub struct Wave {
    pub vertices: Range<usize>,
    pub fields: Range<usize>,
    /// One for each of those fields.
    pub sources: Vec<Source>,
    /// For each variable that is written in place: its pieces in ascending order, each with its
    /// position in `sources`.
    pub written: BTreeMap<usize, Vec<(Range<usize>, usize)>>,
    /// The positions in `sources` that are staged.
    pub staged: Vec<usize>,
    pub has_aliases: bool,
    pub worth_threads: bool,
}

impl Wave {
    /// Cuts a launch, whose vertices must not overlap, into waves.
    pub fn plan(launch: &Launch) -> Vec<Self> {
        let written = written_spans(&launch.fields);
        let is_staged = |field: &&Connection| {
            field
                .layout
                .span()
                .is_none_or(|(id, _)| !field.is_written() && written.contains_key(&id))
        };
        let mut waves = Vec::new();
        let (mut first, mut staged) = (0, 0);
        for (position, vertex) in launch.vertices.iter().enumerate() {
            staged += launch
                .fields_of(vertex)
                .iter()
                .filter(is_staged)
                .map(Connection::bytes)
                .sum::<usize>();
            if staged >= STAGING_BYTES || position + 1 == launch.vertices.len() {
                waves.push(Self::new(launch, first..position + 1));
                (first, staged) = (position + 1, 0);
            }
        }
        waves
    }

    fn new(launch: &Launch, vertices: Range<usize>) -> Self {
        let placed = &launch.vertices[vertices.clone()];
        let fields = placed[0].fields.start..placed[placed.len() - 1].fields.end;
        let connections = &launch.fields[fields.clone()];
        let written = written_spans(connections);
        let source = |field: &Connection| match (field.alias, field.layout.span()) {
            (Some((slot, offset)), _) => Source::Alias { slot, offset },
            (_, Some(_)) if field.is_written() => Source::Write,
            (_, Some((variable, bytes))) if !written.contains_key(&variable) => {
                Source::Read { variable, bytes }
            }
            _ => Source::Staged,
        };
        let sources: Vec<_> = connections.iter().map(source).collect();
        // A vertex with no estimate may do anything, however small its fields.
        let work =
            placed.iter().map(|vertex| launch.group.instructions(vertex).unwrap_or(WORTH_THREADS));
        Self {
            staged: (0..sources.len())
                .filter(|&at| matches!(sources[at], Source::Staged))
                .collect(),
            has_aliases: connections.iter().any(|field| field.alias.is_some()),
            worth_threads: placed.len() > 1 && work.fold(0, u64::saturating_add) >= WORTH_THREADS,
            vertices,
            fields,
            sources,
            written,
        }
    }
}

fn written_spans(fields: &[Connection]) -> BTreeMap<usize, Vec<(Range<usize>, usize)>> {
    let mut written = BTreeMap::<_, Vec<_>>::new();
    for (position, field) in fields.iter().enumerate().filter(|(_, field)| field.is_written()) {
        if let Some((variable, bytes)) = field.layout.span() {
            written.entry(variable).or_default().push((bytes, position));
        }
    }
    written.values_mut().for_each(|pieces| pieces.sort_by_key(|(bytes, _)| bytes.start));
    written
}
