//! Refuses a compute set or a copy that is wrong under any mapping.

use std::sync::Arc;

use super::overlap::{check_overlap, check_written_once};
use crate::diag::{Code, Diagnostic, Result, refuse};
use crate::graph::{Description, Group, Pattern, Placed, Role, Tensor, Transfer, Uses};

pub fn validate_set(graph: &Description, groups: &[Arc<Group>]) -> Result<()> {
    for group in groups {
        for vertex in group.vertices.iter() {
            graph.check_tile(vertex.tile).map_err(|error| error.at("tile"))?;
            for field in vertex.fields() {
                validate_field(graph, group, vertex, field)?;
            }
        }
    }
    check_overlap(groups)
}

fn validate_field(graph: &Description, group: &Group, vertex: &Placed, field: usize) -> Result<()> {
    let (kind, room) = (group.kind(field), graph.target.tile_bytes());
    // The size comes first, so that no time goes into the elements of a hopeless field.
    if group.bytes(field) as u64 > room {
        let name = group.field_name(vertex, field);
        let bytes = group.layout(field).len() * kind.dtype.size();
        let finding = Diagnostic::new(
            Code::TileMemory,
            format!("field `{name}` needs {bytes} bytes, but a tile has {room}"),
            "split the work over more vertices on more tiles, so that each connects to a smaller slice",
        );
        return Err(finding.at(group.place(vertex)).into());
    }
    let access = match &kind.pattern {
        Pattern::Range(variable) | Pattern::Slab(variable, _) => {
            graph.check_variable(variable, kind.role)
        }
        Pattern::View => graph.check_access(&group.layout(field), kind.role),
    };
    access.map_err(|error| error.at(group.field_name(vertex, field)))
}

pub fn validate_copy(graph: &Description, from: &Tensor, to: &Tensor) -> Result<Transfer> {
    if from.dtype() != to.dtype() {
        refuse!(at "to", "cannot copy {} to {}; use `cast` to change the type", from.dtype(), to.dtype());
    } else if from.len() != to.len() {
        refuse!(at "to", "cannot copy {} elements to {}; slice one of them", from.len(), to.len());
    }
    graph.check_access(&from.layout, Role::Input).map_err(|error| error.at("from"))?;
    graph.check_access(&to.layout, Role::Output).map_err(|error| error.at("to"))?;
    check_written_once(&to.layout)?;
    let mut uses = Uses::default();
    from.layout.slabs(|variable, _| uses.add(variable, false));
    to.layout.slabs(|variable, _| uses.add(variable, true));
    let (overlapping, uses) = (to.overlaps(from), uses.finish());
    Ok(Transfer { from: from.clone(), to: to.clone(), overlapping, uses })
}
