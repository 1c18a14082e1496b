//! What C++ vertices keep on a tile for the whole program, besides tensors.

use std::ptr;
use std::sync::Arc;

use crate::cpp::compile::class::Global;
use crate::graph::{Description, Instance, Placed, VertexCode};

/// A 32-bit pointer and a 32-bit count, which is the most that a field takes on a chip.
const FIELD_BYTES: usize = 8;

fn visit_cpp_vertices<'a>(graph: &'a Description, mut visit: impl FnMut(&Placed, &'a Instance)) {
    for group in graph.sets.iter().flatten() {
        if let VertexCode::Cpp(instances) = &group.code {
            group
                .vertices
                .iter()
                .for_each(|vertex| visit(vertex, &instances[vertex.value as usize]));
        }
    }
}

/// Each tile that has C++ vertices, with each global that they use.
pub fn globals(graph: &Description) -> impl Iterator<Item = (u32, &Global)> {
    let (mut classes, mut all) = (foldhash::HashSet::default(), foldhash::HashMap::default());
    visit_cpp_vertices(graph, |vertex, instance| {
        let (class, file) =
            (instance.class(), (Arc::as_ptr(&instance.codelets.0), instance.class.0));
        if !class.globals.is_empty() && classes.insert((vertex.tile, ptr::from_ref(class))) {
            for global in &class.globals {
                all.insert((vertex.tile, file, &global.symbol), global);
            }
        }
    });
    all.into_iter().map(|((tile, ..), global)| (tile, global))
}

/// For each tile, the bytes of its globals and, as an estimate, of its vertices' state.
pub fn static_bytes(graph: &Description) -> Vec<usize> {
    let mut bytes = vec![0; graph.tiles.len()];
    for (tile, global) in globals(graph) {
        bytes[(tile - graph.tiles.start) as usize] += global.bytes as usize;
    }
    visit_cpp_vertices(graph, |vertex, instance| {
        let values: usize = instance.values.iter().flatten().map(Vec::len).sum();
        let state = vertex.fields.len() * FIELD_BYTES + values.next_multiple_of(4);
        bytes[(vertex.tile - graph.tiles.start) as usize] += state;
    });
    bytes
}
