//! The checker: an observer of loads and stores that reports what would go wrong on a chip.

mod findings;
mod shadow;
mod tracker;
mod wording;

pub use findings::Findings;
pub use shadow::Shadow;
pub use tracker::{Checked, Tracked, Tracker};
pub use wording::{Hazard, describe, fault_error};
