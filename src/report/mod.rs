//! Results as people read them.

pub mod listing;
mod summary;
