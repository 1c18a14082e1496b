//! Checks a compute set or a copy, and works out where its data lies and what it costs.

mod cost;
mod launch;
mod wave;

pub use cost::Cost;
pub use launch::{Connection, Launch, Placed, Role, Site};
pub use wave::{Source, Wave};

use std::ops::Range;

use tilesim_codelets::vertex::WORKERS;

use crate::builder::Graph;
use crate::diag::{Code, Diagnostic, Place, Result, refuse};
use crate::graph::overlap::Footprint;
use crate::graph::{ComputeSet, Kind, Layout, Tensor, Variable};
use cost::Tally;

/// A compute set that is ready to run.
pub struct Plan {
    pub launches: Vec<Launch>,
    pub cost: Cost,
}

impl Plan {
    /// `first_worker` takes each tile's first single-worker vertex, and the others follow in turn.
    pub fn new(graph: &Graph, set: ComputeSet, first_worker: u32) -> Result<Self> {
        set.mistake.map_or(Ok(()), Err)?;
        let mut launches = set.launches;
        launches.sort_by_key(|launch| launch.round);
        for launch in &mut launches {
            launch.sort_by_tile();
            for vertex in &mut launch.vertices {
                graph.check_tile(vertex.tile).map_err(|error| error.at("tile"))?;
                vertex.worker = vertex.worker.map(|turn| (first_worker + turn) % WORKERS as u32);
                let fields = &mut launch.fields[vertex.fields.clone()];
                if let Some(finding) = oversized(graph, fields) {
                    let (name, tile) = (Some(launch.group.name(vertex)), Some(vertex.tile));
                    return Err(finding
                        .at(Place { vertex: name, tile, ..Place::default() })
                        .into());
                }
                for field in fields.iter_mut() {
                    graph
                        .check_access(&field.layout, field.role)
                        .map_err(|error| error.at(&field.name))?;
                    field.site = site(field, vertex.tile);
                }
                find_aliases(fields);
            }
        }
        check_overlap(&launches)?;

        let mut tally = Tally::default();
        for launch in &mut launches {
            launch.waves = Wave::plan(launch);
            for vertex in &launch.vertices {
                tally.vertex(vertex.tile, vertex.worker, instructions(launch, vertex));
                launch.fields_of(vertex).iter().for_each(|field| tally.field(vertex.tile, field));
            }
        }
        Ok(Self { launches, cost: tally.finish() })
    }
}

/// Refuses a hopeless field before any time is spent on its elements.
fn oversized(graph: &Graph, fields: &[Connection]) -> Option<Diagnostic> {
    let room = graph.target().tile_bytes();
    let field = fields.iter().find(|field| field.bytes() as u64 > room)?;
    Some(Diagnostic::new(
        Code::TileMemory,
        format!("field `{}` needs {} bytes, but a tile has {room}", field.name, field.bytes()),
        "split the work over more vertices on more tiles, so that each connects to a smaller slice",
    ))
}

/// Local, contiguous, aligned data is used in place; the rest is copied. Grade: inferred.
fn site(field: &Connection, tile: u32) -> Site {
    let mut found: Option<(usize, Range<usize>)> = None;
    let mut in_place = true;
    field.layout.runs(|run| {
        in_place &= run.stride == 1 || run.len == 1;
        if !in_place {
            return;
        }
        run.by_region(|region, piece| {
            let Variable { id, regions, offsets, .. } = run.variable;
            let Some(home) = regions.get(region).filter(|home| home.tile == tile) else {
                in_place = false;
                return;
            };
            let offset = offsets[region] + piece.start - home.elements.start;
            let (variable, elements) = found.get_or_insert((*id, offset..offset));
            in_place &= variable == id && elements.end == offset;
            elements.end += piece.len;
        });
    });
    match found.map(|(variable, elements)| (variable, elements.start * field.dtype.size())) {
        Some((variable, address)) if in_place && address.is_multiple_of(field.align) => {
            Site::InPlace { variable, address }
        }
        _ => Site::Copy,
    }
}

fn find_aliases(fields: &mut [Connection]) {
    let outputs: Vec<_> = (0..fields.len()).filter(|&slot| fields[slot].is_written()).collect();
    for slot in 0..fields.len() {
        let input = &fields[slot];
        let (Role::Input, true, Site::InPlace { variable, address }) =
            (input.role, input.may_alias, input.site)
        else {
            continue;
        };
        fields[slot].alias = outputs.iter().find_map(|&slot| {
            let output = &fields[slot];
            let offset = address.checked_sub(output.address())?;
            let shares_variable =
                matches!(output.site, Site::InPlace { variable: own, .. } if own == variable);
            (shares_variable && offset + input.bytes() <= output.bytes())
                .then_some((slot as u32, offset))
        });
    }
}

fn instructions(launch: &Launch, vertex: &Placed) -> u64 {
    launch.group.instructions(vertex).unwrap_or_else(|| {
        let grains: usize =
            launch.fields_of(vertex).iter().map(|field| field.bytes().div_ceil(8)).sum();
        grains.div_ceil(if vertex.worker.is_some() { 1 } else { WORKERS }) as u64
    })
}

#[derive(Clone, Copy)]
struct User<'a> {
    launch: &'a Launch,
    vertex: &'a Placed,
    field: &'a Connection,
}

impl User<'_> {
    fn describe(self, verb: &str) -> String {
        let (name, tile) = (self.launch.group.name(self.vertex), self.vertex.tile);
        format!("{name} on tile {tile} {verb} it through field `{}`", self.field.name)
    }

    fn finding(
        self,
        element: String,
        message: &str,
        verb: &str,
        writer: Self,
        help: &str,
    ) -> Diagnostic {
        Diagnostic::new(Code::Overlap, format!("{message} `{element}`"), help)
            .at(Place { element: Some(element), ..self.launch.place(self.vertex) })
            .note(format!("{}, and {}", writer.describe("writes"), self.describe(verb)))
    }
}

fn check_overlap(launches: &[Launch]) -> Result<()> {
    let users = || {
        launches.iter().flat_map(|launch| {
            launch.vertices.iter().flat_map(move |vertex| {
                launch.fields_of(vertex).iter().map(move |field| User { launch, vertex, field })
            })
        })
    };
    let writers: Vec<_> = users().filter(|user| user.field.is_written()).collect();
    let written = Footprint::new(writers.iter().map(|writer| (&writer.field.layout, writer)));

    let mut collisions = written.collisions();
    if let Some((variable, index, [first, second])) = collisions.next() {
        let help = "give each output its own elements, or move one writer to a later compute set";
        let finding = second.finding(
            variable.element(index),
            "two fields of a compute set write",
            "writes",
            *first,
            help,
        );
        return Err(Diagnostic { count: 1 + collisions.count() as u64, ..finding }.into());
    }

    let mut conflicts = users().filter(|user| !user.field.is_written()).filter_map(|reader| {
        let found = written
            .find(&reader.field.layout, |writer| !std::ptr::eq(writer.vertex, reader.vertex));
        found.map(|found| (reader, found))
    });
    let Some((reader, (variable, index, writer))) = conflicts.next() else { return Ok(()) };
    let help = "vertices of a compute set run in no set order: write to a second tensor, \
                or read in a later compute set";
    let finding = reader.finding(
        variable.element(index),
        "one vertex reads what another writes:",
        "reads",
        *writer,
        help,
    );
    Err(Diagnostic { count: 1 + conflicts.count() as u64, ..finding }.into())
}

/// A copy that is ready to run.
pub struct Transfer {
    pub from: Tensor,
    pub to: Tensor,
    /// Whether all of `from` must be read before any of `to` is written.
    pub overlapping: bool,
    pub cost: Cost,
}

impl Transfer {
    pub fn new(graph: &Graph, from: &Tensor, to: &Tensor) -> Result<Self> {
        if from.dtype() != to.dtype() {
            refuse!(at "to", "cannot copy {} to {}; use `cast` to change the type", from.dtype(), to.dtype());
        } else if from.len() != to.len() {
            refuse!(at "to", "cannot copy {} elements to {}; slice one of them", from.len(), to.len());
        }
        graph.check_access(&from.layout, Role::Input).map_err(|error| error.at("from"))?;
        graph.check_access(&to.layout, Role::Output).map_err(|error| error.at("to"))?;
        let written = Footprint::new([(&to.layout, ())]);
        if let Some((variable, index, _)) = written.collisions().next() {
            let element = variable.element(index);
            let message = format!("a copy writes `{element}` twice");
            let finding = Diagnostic::new(Code::Overlap, message, "name each element of `to` once");
            return Err(finding.at(Place { element: Some(element), ..Place::default() }).into());
        }
        let mut tally = Tally::default();
        to.parts().iter().for_each(|part| tally.fetch(part.tile, &part.of(from).layout));
        let overlapping = written.find(&from.layout, |()| true).is_some();
        Ok(Self { from: from.clone(), to: to.clone(), overlapping, cost: tally.finish() })
    }
}

impl Graph {
    /// Refuses another graph's tensor, and a write to a constant.
    pub(crate) fn check_access(&self, layout: &Layout, role: Role) -> Result<()> {
        let is_barred = |variable: &Variable| {
            variable.graph != self.id || role != Role::Input && variable.kind == Kind::Constant
        };
        let mut barred = None;
        layout.runs(|run| {
            barred = barred.or(Some(run.variable).filter(|variable| is_barred(variable)))
        });
        match barred {
            Some(Variable { name, graph, .. }) if *graph != self.id => {
                refuse!("tensor `{name}` belongs to another graph")
            }
            Some(Variable { name, .. }) => {
                refuse!("`{name}` is a constant; write to another tensor")
            }
            None => Ok(()),
        }
    }
}
