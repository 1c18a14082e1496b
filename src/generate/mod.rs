//! One generator's tensor, a batch of tiles at a time, so that it may be larger than memory.
//!
//! This is `tilesim dump`. The tensor is mapped linearly, and any range of its tiles costs only as
//! much as those tiles do.
//!
//! ```
//! use tilesim::Options;
//! use tilesim::generate::{RandomTensor, Request};
//! use tilesim::registry::Keys;
//!
//! let mut request = Request::new("uniform");
//! request.shape = Some(vec![1000]);
//! request.parameters = Keys::new().with("max", 1).with("seed", [1, 2]);
//! let tensor = RandomTensor::new(&request)?;
//! let first = tensor.batches(0..tensor.tiles_used(), &Options::default()).next().unwrap()?;
//! assert_eq!(first.values.values::<f32>()?[0], 0.54574096);
//! # Ok::<(), tilesim::Error>(())
//! ```

mod batches;
mod chip;
mod generators;
mod parameters;
mod portable;
mod tensor;

pub use batches::{Batch, Batches};
pub use chip::seed;
pub use generators::{GeneratorInfo, generators};
pub use parameters::Parameter;
pub use tensor::{RandomTensor, Request};

pub use crate::tensor::Buffer;
