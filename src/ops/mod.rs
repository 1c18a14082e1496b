//! The built-in operations. Each turns its arguments into vertices in a graph.
//!
//! An op has two faces: a function for the library, and a [`Call`] for program and vector files.

mod call;
mod cast;
mod control;
mod destination;
pub(crate) mod execute;
pub mod math;
mod names;
pub mod poprand;
pub mod portable;
mod shaped_dropout;
mod staging;
mod values;

use std::sync::LazyLock;

pub(crate) use call::{Call, Op, Scope, Shared, decode, nearest};
pub(crate) use control::AnyStep;
pub use destination::Destination;
pub(crate) use names::{Names, TensorRef};
pub(crate) use values::{Integer, Text};

/// Every op that a file can name. A new family of ops adds one line here.
pub(crate) static OPS: LazyLock<Vec<Op>> = LazyLock::new(|| {
    let families: &[fn() -> Vec<Op>] = &[
        control::ops,
        poprand::ops, //
        execute::ops,
        shaped_dropout::ops,
        math::ops,
        cast::ops,
        portable::ops,
    ];
    families.iter().flat_map(|family| family()).collect()
});
