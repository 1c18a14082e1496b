//! The keys of each op, as files and the other front ends give them.

mod cast;
pub mod control;
pub mod execute;
mod math;
pub mod poprand;
mod portable;

use std::sync::LazyLock;

use super::Op;

/// Every op that a file can name. A new family of ops adds one line here.
pub static OPS: LazyLock<Vec<Op>> = LazyLock::new(|| {
    let families: &[fn() -> Vec<Op>] = &[
        control::ops,
        poprand::ops, //
        execute::ops,
        poprand::shaped_ops,
        math::ops,
        cast::ops,
        portable::ops,
    ];
    families.iter().flat_map(|family| family()).collect()
});
