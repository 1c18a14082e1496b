//! The `model` profiles. Every tile repeats one stream, so it is made once and copied.

use fearless_simd::dispatch;
use half::f16;

use super::fill::Stream;
use crate::num::DType;
use crate::poprand::model::{dropout_f16, dropout_f32, stream};
use crate::poprand::{Distribution, Sample};
use crate::simd::{SimdLevel, Streaming};

pub fn fill(sample: &Sample, streams: &mut [Stream<'_>], level: SimdLevel) {
    let size = sample.out.dtype.size();
    let longest = streams.iter().map(|stream| stream.out.len()).max().unwrap_or(0);
    let mut words = vec![0u32; longest.div_ceil(4)];
    let pattern: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
    for (element, bits) in pattern.chunks_exact_mut(size).zip(stream(sample)) {
        element.copy_from_slice(&bits.to_le_bytes()[..size]);
    }
    let is_large = Streaming::pays_for(streams.iter().map(|stream| stream.out.len()).sum());
    let mut stores = Streaming::default();
    dispatch!(level.raw(), simd => {
        for Stream { out, x, .. } in streams {
            let pattern = &pattern[..out.len()];
            match sample.distribution {
                Distribution::Dropout { scale, .. } if sample.out.dtype == DType::F16 => {
                    apply(pattern, x, out, |mask: f16, x| dropout_f16(mask, x, scale));
                }
                Distribution::Dropout { scale, .. } => apply(pattern, x, out, |mask, x| dropout_f32(mask, x, scale)),
                _ if is_large => stores.copy(simd, out, pattern),
                _ => out.copy_from_slice(pattern),
            }
        }
    });
}

#[inline(always)]
fn apply<T: bytemuck::Pod>(mask: &[u8], x: &[u8], out: &mut [u8], element: impl Fn(T, T) -> T) {
    let inputs = bytemuck::cast_slice(mask).iter().zip(bytemuck::cast_slice(x));
    for (out, (&mask, &x)) in bytemuck::cast_slice_mut(out).iter_mut().zip(inputs) {
        *out = element(mask, x);
    }
}
