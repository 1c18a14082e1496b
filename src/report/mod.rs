//! Results as people read them.

pub mod compare;
pub mod differences;
pub mod listing;
pub mod page;
mod summary;
