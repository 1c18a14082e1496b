//! The description of a program: variables on tiles, views of them, compute sets and steps.

mod blocks;
#[allow(dead_code)]
mod chip_state;
mod code;
mod compute_set;
mod connector;
mod cpp_vertex;
mod description;
mod element_set;
mod group;
mod interner;
mod layout;
mod mapping;
mod rebuild;
mod selection;
mod slab;
mod step;
mod tensor;
mod tile_map;
mod variable;

pub use blocks::Blocks;
#[allow(unused_imports)]
pub(crate) use chip_state::chip_state;
pub(crate) use code::{Instance, Placed, RustVertices, VertexCode};
pub use compute_set::ComputeSet;
pub use connector::Connector;
pub use cpp_vertex::CppVertex;
pub(crate) use description::Description;
pub(crate) use element_set::ElementSet;
pub(crate) use group::{FieldEntry, Group, Pattern, Role};
pub(crate) use interner::Interner;
pub(crate) use layout::Layout;
pub(crate) use mapping::LinearSplit;
pub use mapping::{Linear, Mapping};
pub(crate) use rebuild::Rebinding;
pub(crate) use selection::{Selection, Share};
pub(crate) use slab::{Dimension, Slab, SlabList};
pub(crate) use step::{Action, Host, HostAction, ModeChange, SequenceId, SetId, Step, Transfer};
pub use tensor::{Part, Tensor};
pub use tile_map::{Region, TileMap};
pub(crate) use variable::{Kind, LateMapping, Use, Uses, Variable};
