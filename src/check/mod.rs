//! The checker: an observer of loads and stores that reports what would go wrong on a chip.

mod allowance;
mod extents;
mod finding;
mod findings;
mod race;
mod shadow;
mod tracker;
mod wording;

pub use allowance::{Allowance, check_vertex, check_vertices, names_vertex};
pub use extents::{Extent, pack};
pub use finding::{Element, Elements, Finding, Hazard, Subject};
pub use findings::{Findings, Report};
pub use race::WORD;
pub use shadow::{Shadow, Tracked, WRITTEN, all_written};
pub use tracker::{Checked, Tracker};
pub use wording::{STAY_IN_BOUNDS, fault_error};
