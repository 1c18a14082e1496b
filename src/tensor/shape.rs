//! Sizes and indices of row-major shapes.

use crate::diag::{Result, refuse};
use crate::limits;

/// The elements in `shape`. Refuses a shape past the limits, so later arithmetic cannot overflow.
pub fn element_count(shape: &[usize]) -> Result<usize> {
    if shape.len() > limits::RANK {
        refuse!("a tensor may have {} dimensions, not {}", limits::RANK, shape.len());
    }
    let without_zeros = shape.iter().try_fold(1usize, |count, &len| count.checked_mul(len.max(1)));
    if without_zeros.is_none_or(|count| count > limits::ELEMENTS) {
        refuse!("shape {shape:?} is past the limit of {} elements a tensor", limits::ELEMENTS);
    }
    Ok(shape.iter().product())
}

/// Names the element at a flat index: `x[2, 3]`, or `x` for a scalar.
pub fn element_name(name: &str, shape: &[usize], mut flat: usize) -> String {
    let mut indices = vec![0; shape.len()];
    for (index, &len) in indices.iter_mut().zip(shape).rev() {
        (*index, flat) = (flat % len.max(1), flat / len.max(1));
    }
    if shape.is_empty() { name.to_owned() } else { format!("{name}{indices:?}") }
}
