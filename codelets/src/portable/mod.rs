//! Generators of other projects: `table`, `buffer` and `hash`.
//!
//! An element depends on its position in a stream and not on its tile or worker. The arithmetic is
//! IEEE, as in the originals, so the chip's floating-point switches play no part.

mod blocks;
pub mod buffer;
mod divisor;
pub mod hash;
pub mod table;

use half::f16;

use crate::num::DType;
use crate::vertex::{Feature, Field, Kernel, WORKERS, Worker};

/// Consecutive elements of a vertex's output that are also consecutive in the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    /// Where it starts in the output.
    pub start: usize,
    /// The number of elements.
    pub len: usize,
    /// The first element's position in the stream.
    pub position: u64,
    /// Where the first element's entry is in the vertex's window of the table. The others follow,
    /// going on from the window's start after its end.
    pub entry: usize,
}

impl Stretch {
    /// What is left after `count` elements.
    fn after(self, count: usize) -> Self {
        Self {
            start: self.start + count,
            len: self.len - count,
            position: self.position + count as u64,
            entry: self.entry + count,
        }
    }
}

/// A worker's elements, each as the stretch that starts with it.
fn elements<'a>(
    worker: &Worker<'_>,
    out: Field,
    mut stretches: &'a [Stretch],
) -> impl Iterator<Item = Stretch> + use<'a> {
    worker.grains(out.len, out.dtype.grain()).flatten().map(move |index| {
        while index >= stretches[0].start + stretches[0].len {
            stretches = &stretches[1..];
        }
        stretches[0].after(index - stretches[0].start)
    })
}

/// The estimate for a worker that issues `each` instructions an element.
fn instructions(out: Field, each: u64) -> u64 {
    out.len.div_ceil(WORKERS) as u64 * each
}

/// Rounds to a float type. As in the originals, the way to f16 is through f32.
pub fn round_to(dtype: DType, value: f64) -> f64 {
    match dtype {
        DType::F16 => f16::from_f32(value as f32).to_f64(),
        DType::F32 => (value as f32).into(),
        _ => value,
    }
}

/// The NaN of every path, since CPUs and devices differ in the one they make.
const F16_NAN: u16 = 0x7e00;

/// The bit pattern of [`round_to`].
fn float_bits(dtype: DType, value: f64) -> u64 {
    match dtype {
        DType::F16 if value.is_nan() => F16_NAN.into(),
        DType::F16 => f16::from_f32(value as f32).to_bits().into(),
        DType::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// The kernel of a vertex that writes `dtype`, with the parameters that `portable.cl` describes.
fn kernel(source: &'static str, dtype: DType, own: &[u64], stretches: &[Stretch]) -> Kernel {
    const ELEMENTS_AN_ITEM: usize = 8;
    let len: usize = stretches.iter().map(|stretch| stretch.len).sum();
    let shared = [dtype.size() as u64, stretches.len() as u64];
    let rows = stretches.iter().flat_map(|s| [s.start as u64, s.position, s.entry as u64]);
    let kernel = Kernel::new(include_str!("../../opencl/portable.cl"))
        .source(source)
        .define("OWN_PARAMETERS", own.len())
        .items(len.div_ceil(ELEMENTS_AN_ITEM));
    let kernel = own.iter().copied().chain(shared).chain(rows).fold(kernel, Kernel::parameter);
    match dtype {
        DType::F64 => kernel.needs(Feature::Denormals).needs(Feature::F64),
        DType::F16 | DType::F32 => kernel.needs(Feature::Denormals),
        _ => kernel,
    }
}

/// Declines a range that could make a NaN, whose bits would be the device's own.
fn finite_range(dtype: DType, low: f64, span: f64) -> Result<(), &'static str> {
    let is_safe = dtype == DType::F16 || low.is_finite() && span.is_finite();
    is_safe.then_some(()).ok_or("the range overflows its type")
}
