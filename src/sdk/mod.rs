//! A stand-in for the Poplar SDK, with which whole host programs build and run.
//!
//! [`install`] writes headers, and builds a small client library. A program that is linked with it
//! starts the `tilesim` command, which [`serve`]s its calls. So the graph, its views and its checks
//! are this crate's, and the headers hold only overloads, conversions and exceptions.

mod channel;
mod codelets;
mod draft;
mod exception;
mod executable;
mod gp;
mod install;
mod library;
mod lower;
mod popc;
mod ports;
mod print;
mod program;
mod regions;
mod remote;
mod requests;
mod sealed;
mod session;
mod settings;
mod stored;
mod values;
mod views;
mod wire;

pub use gp::{gp_sources, pack, unpack};
pub use install::install;
pub use popc::popc;
pub use requests::serve;
pub use stored::executable_sources;

/// What `popc --version` and `poplar::versionString` say.
pub const POPLAR_VERSION: &str = concat!("3.3.0 (tilesim ", env!("CARGO_PKG_VERSION"), ")");
