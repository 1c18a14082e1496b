//! The OpenCL form of casts. One program serves all the types.

use super::Cast;
use crate::math::batch::rounding::Grid;
use crate::math::kernel::{BITS, sharing};
use crate::num::DType::{self, *};
use crate::num::FloatMode;
use crate::vertex::{Feature, Kernel};

pub fn cast(vertex: &Cast, mode: FloatMode) -> Kernel {
    let (mode, dtypes) = (vertex.mode(mode), [vertex.x.dtype, vertex.out.dtype]);
    let mut kernel = sharing(vertex.out.len, 4, mode.esr.into())
        .elementwise()
        .source(BITS)
        .source(include_str!("../../opencl/cast.cl"));
    if dtypes.contains(&F64) && !vertex.copies() {
        kernel = kernel.needs(Feature::F64).needs(Feature::Denormals);
    }
    let switches = [vertex.copies(), mode.nanoo, vertex.wraps()].map(u32::from);
    switches
        .into_iter()
        .chain(dtypes.into_iter().flat_map(describe))
        .fold(kernel, Kernel::parameter)
}

/// The members of the kernel's `Type`.
fn describe(dtype: DType) -> [u32; 4] {
    let size = dtype.size() as u32;
    let kind = match dtype {
        Bool => 0,
        I8 | I16 | I32 | I64 => 1,
        U8 | U16 | U32 | U64 => 2,
        F8 { format, scale } => {
            let least_normal = Grid::fp8(format, scale, false, false).least_normal as f32;
            return [3, size, format.fraction_bits(), least_normal.to_bits()];
        }
        F16 => 4,
        F32 => 5,
        F64 => 6,
    };
    [kind, size, 0, 0]
}
