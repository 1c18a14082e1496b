//! A host program's numbers, converted to a tensor's or a field's type.

use tilesim_codelets::num::{DType, Number};

use super::wire::Reader;
use crate::diag::{Result, refuse};
use crate::tensor::{Array, words};

const MAX_HALF: f64 = 65504.0;

pub fn read_values(request: &mut Reader<'_>) -> Result<Array> {
    let (dtype, bytes) = (request.dtype()?, request.bytes()?);
    Array::from_bytes(dtype, &[bytes.len() / dtype.size()], bytes)
}

/// As a C++ conversion does it. A half saturates, as in a cast with all modes off.
pub fn converted(values: &Array, dtype: DType) -> Result<Array> {
    if values.dtype() == dtype {
        return Ok(values.clone());
    }
    let mut bytes = Vec::with_capacity(values.len() * dtype.size());
    for bits in words(values.dtype(), values.bytes()) {
        let bits = convert(values.dtype().decode(bits), dtype);
        bytes.extend(&bits.to_le_bytes()[..dtype.size()]);
    }
    Array::from_bytes(dtype, values.shape(), &bytes)
}

fn convert(number: Number, dtype: DType) -> u64 {
    let nearest = |number| dtype.encode(number).map_or(0, |(bits, _)| bits);
    match (dtype, number) {
        (DType::Bool, _) => u64::from(number.to_f64() != 0.0),
        (DType::F32, Number::Float(value)) => (value as f32).to_bits().into(),
        (DType::F16, Number::Float(value)) if value.is_infinite() => {
            nearest(Number::Float(f64::NAN))
        }
        (DType::F16, _) => nearest(Number::Float(number.to_f64().clamp(-MAX_HALF, MAX_HALF))),
        _ if dtype.is_float() => nearest(number),
        (_, Number::Int(value)) => value as u64,
        (_, Number::Float(value)) => value as i128 as u64,
    }
}

/// The contents of a tensor of `len` elements, from one value for all or a value for each.
pub fn filled(values: &Array, dtype: DType, len: usize) -> Result<Array> {
    let values = converted(values, dtype)?;
    match values.len() {
        given if given == len => Ok(values),
        1 => Array::from_bytes(dtype, &[len], &values.bytes().repeat(len)),
        given => refuse!("{given} values were given for {len} elements; give one, or one for each"),
    }
}
