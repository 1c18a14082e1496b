//! Results as people read them: values tile by tile, comparisons, and a page about a run.
//!
//! ```
//! use tilesim::report::{Comparison, MappedArray, Tolerance};
//! use tilesim::{Array, Profile, Target};
//!
//! let (got, expected) = (Array::new(&[2], &[1f32, 2.0])?, Array::new(&[2], &[1f32, 2.1])?);
//! let got = MappedArray::linear("got", got, Target::default(), Profile::default())?;
//! let exact = Comparison::new(&got, "expected", &expected, Tolerance::default())?;
//! assert!(exact.to_string().contains("element [1] (tile 0, worker 0)"));
//! let loose = Comparison::new(&got, "expected", &expected, Tolerance::default().relative(0.1))?;
//! assert_eq!(loose.differing(), 0);
//! # Ok::<(), tilesim::Error>(())
//! ```

mod compare;
mod differences;
mod histogram;
mod listing;
mod mapped;
mod moments;
mod origin;
mod page;
mod summary;
mod tolerance;

pub use compare::Comparison;
pub(crate) use compare::with_hex;
pub use listing::{Format, Listing, list};
pub use mapped::{MappedArray, check_size};
pub(crate) use origin::WorkerSplit;
pub use page::Page;
pub use tolerance::Tolerance;
