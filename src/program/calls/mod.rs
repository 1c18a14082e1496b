//! The keys of each op, as files and the other front ends give them.

mod cast;
mod control;
pub mod execute;
mod fields;
mod math;
mod moving;
mod poprand;
pub mod portable;
pub mod seed;

use super::call::Op;

/// Every op but those that hold steps. A new family of ops adds one entry here.
pub fn ops() -> impl Iterator<Item = Op> {
    let families = [
        control::ops(),
        moving::ops(),
        poprand::ops(),
        execute::ops(),
        poprand::shaped_ops(),
        math::ops(),
        cast::ops(),
        portable::ops(),
    ];
    families.into_iter().flatten()
}
