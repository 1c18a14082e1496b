//! Finds elements that several layouts share.

use std::ops::Range;

use super::{Layout, Variable};

struct Claim<'a, Owner> {
    variable: &'a Variable,
    elements: Range<usize>,
    owner: Owner,
}

/// The elements that some owners claim, sorted for searching.
pub struct Footprint<'a, Owner> {
    claims: Vec<Claim<'a, Owner>>,
}

impl<'a, Owner: Copy> Footprint<'a, Owner> {
    pub fn new(layouts: impl IntoIterator<Item = (&'a Layout, Owner)>) -> Self {
        let mut claims = Vec::new();
        for (layout, owner) in layouts {
            layout.runs(|run| {
                let times = if run.stride == 0 && run.len > 1 { 2 } else { 1 };
                let ranges = (0..times).flat_map(|_| run.ranges());
                claims.extend(ranges.map(|elements| Claim {
                    variable: run.variable,
                    elements,
                    owner,
                }));
            });
        }
        claims.sort_by_key(|claim| (claim.variable.id, claim.elements.start));
        Self { claims }
    }

    /// Each element at which a claim starts inside the one before it, with the two owners.
    pub fn collisions(&self) -> impl Iterator<Item = (&'a Variable, usize, [Owner; 2])> {
        self.claims.array_windows().filter_map(|[a, b]| {
            (a.variable.id == b.variable.id && b.elements.start < a.elements.end).then_some((
                b.variable,
                b.elements.start,
                [a.owner, b.owner],
            ))
        })
    }

    /// The first element of `layout` that a `wanted` owner claims. Where claims collide, one that
    /// lies inside another may hide it.
    pub fn find(
        &self,
        layout: &Layout,
        wanted: impl Fn(Owner) -> bool,
    ) -> Option<(&'a Variable, usize, Owner)> {
        let mut found = None;
        layout.runs(|run| {
            let claims = &self.claims
                [self.claims.partition_point(|claim| claim.variable.id < run.variable.id)..];
            let claims =
                &claims[..claims.partition_point(|claim| claim.variable.id == run.variable.id)];
            if found.is_some() || claims.is_empty() {
                return;
            }
            found = run.ranges().find_map(|range| {
                let first = claims.partition_point(|claim| claim.elements.end <= range.start);
                let mut touching =
                    claims[first..].iter().take_while(|claim| claim.elements.start < range.end);
                let claim = touching.find(|claim| wanted(claim.owner))?;
                Some((claim.variable, claim.elements.start.max(range.start), claim.owner))
            });
        });
        found
    }
}
