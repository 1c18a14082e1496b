//! Tensor arithmetic, as vertices on tiles and workers.
//!
//! Each function adds one step. Its `out` is a tensor to write, which may overlap the inputs, or
//! the name of a new one; it comes back as the result. All inputs share one type.
//!
//! f32 and f64 arithmetic is plain IEEE, and integers wrap. f16 arithmetic rounds after each
//! operation as the chip's [`FloatMode`](crate::FloatMode) says. Unless that rounding is
//! stochastic, results do not depend on the mapping.

pub(crate) mod elementwise;
mod lines;
mod mat_mul;
mod reduce;

pub use super::cast::{CastOptions, Overflow, Rounding, cast};
pub use elementwise::*;
pub use mat_mul::{Transpose, mat_mul};
pub use reduce::{
    Axes, argmax, argmin, bias_add_grad, mean, prod, reduce_all, reduce_any, reduce_max,
    reduce_min, sum,
};

use tilesim_codelets::num::DType;

use crate::diag::{Result, refuse};
use crate::graph::Tensor;

/// The one type of an op's inputs, which must be among `allowed`, if that is given.
fn common_dtype(inputs: &[(&str, &Tensor)], allowed: Option<&[DType]>) -> Result<DType> {
    let (first, dtype) = (inputs[0].0, inputs[0].1.dtype());
    if let Some((key, other)) = inputs.iter().find(|(_, tensor)| tensor.dtype() != dtype) {
        refuse!(at key, "this tensor is {}, but `{first}` is {dtype}; `cast` one of them", other.dtype());
    }
    match allowed {
        Some(allowed) if !allowed.contains(&dtype) => {
            let names: Vec<_> = allowed.iter().map(DType::to_string).collect();
            refuse!(at first, "this op takes {}, not {dtype}; `cast` the tensor first", names.join(", "))
        }
        _ => Ok(dtype),
    }
}
