//! Users' Poplar C++ codelets as files: compiling them, and the runner that loads them.

pub(crate) mod compile;
mod description;
pub(crate) mod runner;

pub use compile::class::Direction;
pub(crate) use compile::class::{Base, Class, Implementation, Layout, Member, Shape};
pub use compile::codelets::Codelets;
pub use compile::file::CodeletFile;
pub(crate) use compile::flags::Variant;
pub use compile::twins::Twins;
pub use description::{CppClass, CppField, CppFieldType};
