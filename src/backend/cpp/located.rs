//! A C++ vertex of a plan.

use crate::graph::{Instance, Placed, VertexCode};
use crate::plan::Launch;

#[derive(Clone, Copy)]
pub struct Located<'a> {
    pub launch: &'a Launch,
    pub placed: &'a Placed,
}

impl<'a> Located<'a> {
    pub fn all(launch: &'a Launch) -> impl Iterator<Item = Self> {
        launch.group.vertices.iter().map(move |placed| Self { launch, placed })
    }

    pub fn instance(self) -> &'a Instance {
        let VertexCode::Cpp(instances) = &self.launch.group.code else {
            unreachable!("the executor takes only C++ launches")
        };
        &instances[self.placed.value as usize]
    }
}
