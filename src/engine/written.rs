//! Which elements something has written, where no checker follows each of them.

use crate::graph::{ElementSet, Layout, Slab, Variable};

#[derive(Default)]
pub struct Written {
    /// The variables that are written in full, which is the usual case and needs no bitmap.
    whole: foldhash::HashSet<usize>,
    parts: ElementSet,
}

impl Written {
    pub fn add(&mut self, layout: &Layout) {
        layout.slabs(|variable, slab| self.add_slab(variable, slab));
    }

    pub fn add_slab(&mut self, variable: &Variable, slab: Slab) {
        if slab.range() == Some(0..variable.len()) {
            self.whole.insert(variable.id);
        } else if !self.whole.contains(&variable.id) {
            self.parts.insert(variable.id, slab);
        }
    }

    /// Sets the flag of each element of a view that is written.
    pub fn mark(&self, layout: &Layout, flags: &mut [bool]) {
        let mut start = 0;
        layout.slabs(|variable, slab| {
            for range in slab.ranges() {
                let flags = &mut flags[start..][..range.len()];
                start += range.len();
                if self.whole.contains(&variable.id) {
                    flags.fill(true);
                    continue;
                }
                // No element is wanted, so each one that is in the set is visited.
                self.parts.find(variable.id, Slab::from_range(range.clone()), |index| {
                    flags[index - range.start] = true;
                    false
                });
            }
        });
    }
}
