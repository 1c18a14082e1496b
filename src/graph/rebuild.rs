//! The same view made anew: with fewer levels, or over another graph's variables.

use std::sync::Arc;

use tilesim_codelets::num::DType;

use super::layout::Layout;
use super::slab::Slab;
use super::tensor::Tensor;
use super::variable::Variable;
use crate::limits;

/// No one view adds this many levels.
const HEADROOM: usize = 4;

impl Tensor {
    /// Some slabs, each inside its variable of this type, joined in one dimension.
    pub(crate) fn of_slabs(dtype: DType, slabs: Vec<(Arc<Variable>, Slab)>) -> Self {
        let piece = |(variable, slab): (_, Slab)| {
            Layout::whole(variable).strided(slab.start, slab.dimensions)
        };
        let layout = Layout::join(slabs.into_iter().map(piece), 1);
        Self::new(dtype, vec![layout.len()], layout)
    }

    /// The same view, on which more can be built however many came before.
    pub(crate) fn shallow(mut self) -> Self {
        if self.layout.depth() > HEADROOM {
            self.layout = merged(&self.layout);
        }
        if self.layout.depth() + HEADROOM > limits::NESTING {
            let mut slabs = Vec::new();
            self.layout.slabs(|variable, slab| slabs.push((variable.clone(), slab)));
            self.layout = Self::of_slabs(self.dtype(), slabs).layout;
        }
        self
    }
}

/// A join takes in the parts of its one deepest part, unless those are over twice as many as its
/// own. Each level of a chain of `n` joins is then twice as long as the one above it, so the chain
/// is `log n` deep, and takes `n log n` time to make.
fn merged(layout: &Layout) -> Layout {
    let Layout::Joined(joined) = layout else { return layout.clone() };
    let mut parts = joined.parts.clone();
    loop {
        let depth = parts.iter().map(Layout::depth).max();
        let mut deepest = (0..parts.len()).filter(|&at| Some(parts[at].depth()) == depth);
        let (Some(position), None) = (deepest.next(), deepest.next()) else { break };
        let Layout::Joined(inner) = parts[position].clone() else { break };
        if inner.rounds != joined.rounds || inner.parts.len() > 2 * parts.len() {
            break;
        }
        parts.splice(position..=position, inner.parts.iter().cloned());
    }
    Layout::join(parts, joined.rounds)
}

/// Carries views over from one graph to another. What they shared before, they still share.
#[derive(Default)]
pub struct Rebinding {
    /// By their ids in the first graph.
    variables: foldhash::HashMap<usize, Arc<Variable>>,
    /// By address. The old layout is kept, so that no other can take its address.
    layouts: foldhash::HashMap<usize, (Layout, Layout)>,
}

/// Makes the second graph's variable for one of the first's.
type Adopt<'a> = &'a mut dyn FnMut(&Variable) -> Arc<Variable>;

impl Rebinding {
    /// Whether a view of this variable has been carried over.
    pub fn has(&self, variable: usize) -> bool {
        self.variables.contains_key(&variable)
    }

    pub fn tensor(&mut self, tensor: &Tensor, adopt: Adopt<'_>) -> Tensor {
        Tensor::new(tensor.dtype(), tensor.shape().to_vec(), self.layout(&tensor.layout, adopt))
    }

    fn layout(&mut self, layout: &Layout, adopt: Adopt<'_>) -> Layout {
        let address = match layout {
            Layout::Empty => return Layout::Empty,
            Layout::Span { variable, start, len } => {
                let variable = self.variables.entry(variable.id).or_insert_with(|| adopt(variable));
                return Layout::Span { variable: variable.clone(), start: *start, len: *len };
            }
            Layout::Strided(strided) => Arc::as_ptr(strided).addr(),
            Layout::Joined(joined) => Arc::as_ptr(joined).addr(),
        };
        if let Some((_, new)) = self.layouts.get(&address) {
            return new.clone();
        }
        let new = match layout {
            Layout::Strided(old) => {
                self.layout(&old.source, adopt).wrap(old.offset, old.outer.clone(), old.row)
            }
            Layout::Joined(old) => {
                Layout::join(old.parts.iter().map(|part| self.layout(part, adopt)), old.rounds)
            }
            Layout::Empty | Layout::Span { .. } => unreachable!("those have no address"),
        };
        self.layouts.insert(address, (layout.clone(), new.clone()));
        new
    }
}
