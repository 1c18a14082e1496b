//! The description of a program: variables on tiles, views of them, compute sets and steps.

mod compute_set;
pub(crate) mod cpp_vertex;
mod group;
mod layout;
mod mapping;
pub(crate) mod overlap;
mod step;
mod tensor;
mod variable;

pub use crate::plan::Role;
pub use compute_set::{ComputeSet, Connector};
pub use cpp_vertex::CppVertex;
pub(crate) use group::Group;
pub(crate) use layout::{Layout, Run};
pub use mapping::{Linear, Mapping, Region};
pub(crate) use mapping::{LinearSplit, check_tile};
pub(crate) use step::{Action, Host, HostAction, Step};
pub use tensor::{Part, Tensor};
pub(crate) use variable::{Kind, Variable, tile_offsets};
