//! Reads two tensor files so that they can be compared.

use std::path::Path;

use tilesim_codelets::num::DType;

use super::kind::Detail;
use super::loaded::{Loaded, Wanted};
use super::reader::read;
use crate::diag::{Result, refuse};

/// Reads two tensor files as one type and shape. What `wanted` leaves open, a file that does not
/// give it takes from the other.
pub fn read_alike(a: &Path, b: &Path, wanted: &Wanted) -> Result<[Loaded; 2]> {
    if Detail::of(a)? >= Detail::of(b)? {
        return read_in_order([a, b], wanted.clone());
    }
    let [b, a] = read_in_order([b, a], wanted.clone())?;
    Ok([a, b])
}

/// The first file says at least as much about its type and shape as the second.
fn read_in_order(paths: [&Path; 2], wanted: Wanted) -> Result<[Loaded; 2]> {
    let details = [Detail::of(paths[0])?, Detail::of(paths[1])?];
    let mut first = read(paths[0], &wanted)?;
    let (dtype, shape) = (first.array.dtype(), first.array.shape());
    // A type that was only inferred from a table is too weak a reason to decode raw bits by it.
    let lends_type = details[0] > details[1] && details[0] > Detail::Numbers;
    let like_first = Wanted {
        dtype: wanted.dtype.or(lends_type.then_some(dtype)),
        shape: wanted.shape.clone().or((shape.len() > 1).then(|| shape.to_vec())),
        name: wanted.name.clone(),
        is_shape_borrowed: wanted.shape.is_none(),
    };
    let second = read(paths[1], &like_first)?;
    let ([a, b], other) = (paths.map(Path::display), second.array.dtype());
    if dtype != other && details[0] == Detail::Typed {
        refuse!(
            "{a} holds {dtype} and {b} holds {other}; say with --dtype which to compare them as"
        );
    } else if dtype != other {
        // Whole numbers also read as floats, and long decimals as the narrower float.
        let rank = |dtype: &DType| {
            (dtype.is_float(), if dtype.is_float() { 8 - dtype.size() } else { dtype.size() })
        };
        return read_in_order(
            paths,
            Wanted { dtype: [dtype, other].into_iter().max_by_key(rank), ..wanted },
        );
    } else if first.array.len() != second.array.len() {
        refuse!(
            "{a} has {} elements and {b} has {}; only tensors of one size can be compared",
            first.array.len(),
            second.array.len()
        );
    }
    first.array = first.array.reshape(second.array.shape())?;
    Ok([first, second])
}
