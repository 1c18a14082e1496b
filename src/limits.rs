//! The sizes past which input is refused. `docs/limits.md` lists them for users.

/// IPUs in a target: four times the largest pod that was sold.
pub const IPUS: u32 = 1024;
/// Elements in one tensor: more than the memory of that many IPUs holds.
pub const ELEMENTS: usize = 1 << 40;
/// Dimensions of a tensor.
pub const RANK: usize = 32;
/// Depth of nested steps, and of views of views.
pub const NESTING: usize = 32;
