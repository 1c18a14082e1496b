//! What can be told, after a run, of how a tensor came by its values.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use tilesim_codelets::cast::Cast;
use tilesim_codelets::math::{Elementwise, MatMul, Reduce};
use tilesim_codelets::num::DType;
use tilesim_codelets::poprand::{Profile, Sample};
use tilesim_codelets::vertex::WORKERS;

use crate::engine::{Engine, Written};
use crate::graph::{Action, Group, Kind, Pattern, Placed, Tensor, Variable, VertexCode};

/// How the workers of a tile share its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkerSplit {
    /// In turn, this many elements at a time, as in the built-in codelets.
    Grains(usize),
    /// This worker takes them all, as worker 0 does in the vendor's host model.
    One(usize),
}

impl WorkerSplit {
    /// How the generators of `profile` share out elements of this type.
    pub fn of(profile: Profile, dtype: DType) -> Self {
        if profile == Profile::Hardware { Self::Grains(dtype.grain()) } else { Self::One(0) }
    }

    /// The worker of the element at `offset` in a tile's share.
    pub fn worker(self, offset: usize) -> usize {
        match self {
            Self::Grains(grain) => offset / grain % WORKERS,
            Self::One(worker) => worker,
        }
    }
}

/// The work that has run and may have written a tensor.
pub struct Writers<'a> {
    engine: &'a Engine,
    tensor: &'a Tensor,
    sets: Vec<&'a [Arc<Group>]>,
    /// What copies and the like wrote.
    targets: Vec<&'a Tensor>,
}

impl<'a> Writers<'a> {
    pub fn of(engine: &'a Engine, tensor: &'a Tensor) -> Self {
        let variables: BTreeSet<_> =
            tensor.layout.sources().iter().map(|source| source.id).collect();
        let may_write = |group: &Arc<Group>| {
            group.kinds.iter().filter(|kind| kind.is_written()).any(|kind| match &kind.pattern {
                Pattern::Range(variable) | Pattern::Slab(variable, _) => {
                    variables.contains(&variable.id)
                }
                Pattern::View => true,
            })
        };
        let graph = &engine.graph().description;
        let (mut sets, mut targets) = (BTreeSet::new(), Vec::new());
        let ran = graph.steps.iter().filter(|step| engine.record(step).runs > 0);
        for action in ran.flat_map(|step| &step.actions) {
            sets.extend(action.set().filter(|&set| graph.sets[set].iter().any(may_write)));
            match action {
                Action::Copy(transfer) => targets.push(&transfer.to),
                Action::MovingCopy(copy) if copy.writes_whole => targets.push(&copy.whole),
                Action::MovingCopy(copy) => targets.push(&copy.part),
                Action::Receive { tensor, .. } | Action::CountCycles { tensor, .. } => {
                    targets.push(tensor);
                }
                _ => {}
            }
        }
        targets.retain(|target| {
            target.layout.sources().iter().any(|source| variables.contains(&source.id))
        });
        let sets = sets.into_iter().map(|set| &graph.sets[set][..]).collect();
        Self { engine, tensor, sets, targets }
    }

    /// For each element, whether it has been written; `None` if all have. Without the checker, a
    /// vertex that has run is taken to have written all of its outputs.
    pub fn written(&self) -> Option<Arc<[bool]>> {
        let layout = &self.tensor.layout;
        // A stream starts as zeros.
        if layout.sources().iter().all(|source| source.kind == Kind::Host) {
            return None;
        }
        let flags = self.engine.checked_as_written(layout).unwrap_or_else(|| {
            let mut by_steps = Written::default();
            self.targets.iter().for_each(|target| by_steps.add(&target.layout));
            for group in self.sets.iter().copied().flatten() {
                for field in (0..group.fields.len()).filter(|&field| group.kind(field).is_written())
                {
                    group.slabs(field, |variable, slab| by_steps.add_slab(variable, slab));
                }
            }
            let mut flags = vec![false; layout.len()];
            self.engine.written_by_host().mark(layout, &mut flags);
            by_steps.mark(layout, &mut flags);
            flags
        });
        flags.contains(&false).then(|| flags.into())
    }

    /// Values do not record who wrote them. The workers are known only if every step that wrote the
    /// tensor is built in, wrote all of it, and shared it out as the others did.
    pub fn split(&self) -> Option<WorkerSplit> {
        let variable = self.tensor.layout.whole_variable().filter(|_| self.targets.is_empty())?;
        let mut common = None;
        for groups in &self.sets {
            let mut elements = 0;
            for group in *groups {
                for vertex in group.vertices.iter() {
                    for field in vertex.fields().filter(|&field| writes(group, field, variable)) {
                        let split = split_of(group, vertex, field)?;
                        if *common.get_or_insert(split) != split {
                            return None;
                        }
                        elements += group.len(field);
                    }
                }
            }
            if elements != 0 && elements != variable.len() {
                return None;
            }
        }
        common
    }
}

fn writes(group: &Group, field: usize, variable: &Variable) -> bool {
    let mut found = false;
    if group.kind(field).is_written() {
        group.slabs(field, |own, _| found |= own.id == variable.id);
    }
    found
}

/// How a built-in vertex shares out its output, if that is its tile's share of a variable.
fn split_of(group: &Group, vertex: &Placed, field: usize) -> Option<WorkerSplit> {
    let (variable, range) = group.range(field)?;
    let VertexCode::Rust(vertices) = &group.code else { return None };
    if variable.tile_of(range.start) != Some(vertex.tile)
        || variable.bytes_on(vertex.tile) != group.bytes(field) as u64
    {
        return None;
    }
    let (vertices, position): (&dyn Any, _) = (&**vertices, vertex.value as usize);
    if let Some(samples) = vertices.downcast_ref::<Vec<Sample>>() {
        return match &samples[position] {
            sample if sample.distribution.copies() => None,
            sample if sample.profile == Profile::Hardware => {
                Some(WorkerSplit::Grains(sample.grain()))
            }
            _ => Some(WorkerSplit::One(0)),
        };
    }
    if let Some(casts) = vertices.downcast_ref::<Vec<Cast>>() {
        return Some(WorkerSplit::Grains(casts[position].grain()));
    }
    let is_math = vertices.is::<Vec<Elementwise>>()
        || vertices.is::<Vec<MatMul>>()
        || vertices.is::<Vec<Reduce>>();
    is_math.then(|| WorkerSplit::Grains(variable.dtype.grain()))
}
