//! The rule of a compute set: no element is written twice, or written by one vertex and read by
//! another.
//!
//! One pass collects all that is written, without its writers. Those are looked for only once
//! there is something to report.

use std::sync::Arc;

use crate::diag::{Code, Diagnostic, Place, Result};
use crate::graph::{ElementSet, Group, Layout, Placed, Variable};

/// A field of a vertex.
#[derive(Clone, Copy)]
struct User<'a> {
    group: &'a Group,
    vertex: &'a Placed,
    field: usize,
}

/// A variable, and an index in it.
type Element<'a> = (&'a Variable, usize);

pub fn check_overlap(groups: &[Arc<Group>]) -> Result<()> {
    let mut written = ElementSet::default();
    let twice = users(groups).filter(User::writes).filter_map(|writer| {
        let mut repeated = None;
        writer.group.slabs(writer.field, |variable, slab| {
            repeated =
                repeated.or(written.insert(variable.id, slab).map(|index| (&**variable, index)));
        });
        Some((writer, repeated?))
    });
    let help = "give each output its own elements, or move one writer to a later compute set";
    report(groups, twice, "two fields of a compute set write", help)?;

    let vertices =
        groups.iter().flat_map(|group| group.vertices.iter().map(move |vertex| (&**group, vertex)));
    let read = vertices.flat_map(|(group, vertex)| foreign_reads(group, vertex, &written));
    let help = "vertices of a compute set run in no set order: write to a second tensor, \
                or read in a later compute set";
    report(groups, read, "one vertex reads what another writes:", help)
}

pub fn check_written_once(to: &Layout) -> Result<()> {
    if to.span().is_some() {
        return Ok(());
    }
    let (mut written, mut repeated) = (ElementSet::default(), None);
    to.all_slabs(|variable, slab| {
        repeated = written.insert(variable.id, slab).map(|index| variable.element(index));
        repeated.is_none()
    });
    let Some(element) = repeated else { return Ok(()) };
    let message = format!("a copy writes `{element}` twice");
    let finding = Diagnostic::new(Code::Overlap, message, "name each element of `to` once");
    Err(finding.at(Place { element: Some(element), ..Place::default() }).into())
}

fn users(groups: &[Arc<Group>]) -> impl Iterator<Item = User<'_>> {
    groups
        .iter()
        .flat_map(|group| group.vertices.iter().flat_map(|vertex| fields_of(group, vertex)))
}

fn fields_of<'a>(group: &'a Group, vertex: &'a Placed) -> impl Iterator<Item = User<'a>> + Clone {
    vertex.fields().map(move |field| User { group, vertex, field })
}

/// Each input of a vertex that has an element which another vertex writes.
fn foreign_reads<'a>(
    group: &'a Group,
    vertex: &'a Placed,
    written: &ElementSet,
) -> Vec<(User<'a>, Element<'a>)> {
    let outputs = fields_of(group, vertex).filter(User::writes);
    let first_output = outputs.clone().next();
    let (mut own, mut reads) = (None, Vec::new());
    for reader in fields_of(group, vertex).filter(|user| !user.writes()) {
        // An op that works in place reads just what it writes.
        if first_output.is_some_and(|output| group.is_same_slab(output.field, reader.field)) {
            continue;
        }
        let mut found = None;
        group.slabs(reader.field, |variable, slab| {
            let is_foreign = |index| {
                !own.get_or_insert_with(|| elements_of(outputs.clone()))
                    .contains(variable.id, index)
            };
            if found.is_none() {
                found =
                    written.find(variable.id, slab, is_foreign).map(|index| (&**variable, index));
            }
        });
        reads.extend(found.map(|element| (reader, element)));
    }
    reads
}

fn elements_of<'a>(users: impl IntoIterator<Item = User<'a>>) -> ElementSet {
    let mut elements = ElementSet::default();
    for user in users {
        user.group.slabs(user.field, |variable, slab| {
            elements.insert(variable.id, slab);
        });
    }
    elements
}

/// The finding for the first of the fields that conflict with a writer, if there is any.
fn report<'a>(
    groups: &'a [Arc<Group>],
    mut conflicts: impl Iterator<Item = (User<'a>, Element<'a>)>,
    message: &str,
    help: &str,
) -> Result<()> {
    let Some((user, (variable, index))) = conflicts.next() else { return Ok(()) };
    let writes_it =
        |writer: &User<'_>| writer.writes() && elements_of([*writer]).contains(variable.id, index);
    let writer = users(groups).find(writes_it).expect("the element is written");
    let element = variable.element(index);
    let mut finding = Diagnostic::new(Code::Overlap, format!("{message} `{element}`"), help)
        .at(Place { element: Some(element), ..user.group.place(user.vertex) })
        .note(format!("{}, and {}", writer.describe(), user.describe()));
    if !std::ptr::eq(writer.group, user.group) || writer.field != user.field {
        finding.notes.extend(common_elements(writer, user, variable));
    }
    finding.count = 1 + conflicts.count() as u64;
    Err(finding.into())
}

/// A note on how much of a variable two fields have in common, if that is more than one element.
fn common_elements(a: User<'_>, b: User<'_>, variable: &Variable) -> Option<String> {
    let (theirs, mut common) = (elements_of([a]), Vec::new());
    b.group.slabs(b.field, |own, slab| {
        if **own == *variable {
            let indices = slab.distinct().ranges().flatten();
            common.extend(indices.filter(|&index| theirs.contains(variable.id, index)));
        }
    });
    common.sort_unstable();
    common.dedup();
    let [first, .., last] = common[..] else { return None };
    let [first, last] = [first, last].map(|index| variable.element(index));
    Some(format!("they have {} elements in common, from `{first}` to `{last}`", common.len()))
}

impl User<'_> {
    fn writes(&self) -> bool {
        self.group.kind(self.field).is_written()
    }

    fn describe(self) -> String {
        let (name, tile) = (self.group.code.name(self.vertex), self.vertex.tile);
        let verb = if self.writes() { "writes" } else { "reads" };
        let field = self.group.field_name(self.vertex, self.field);
        format!("{name} on tile {tile} {verb} it through field `{field}`")
    }
}
