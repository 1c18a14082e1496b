//! The assembler and linker for tile assembly. Instructions are checked, and never encoded.
//!
//! Text is cut into statements (`statement`), which conditionals and macros turn into others
//! (`expander`). Those fill the sections of a `Unit` (`assembler`), and `link` makes an `Image` of
//! units. All but the linking is one pass, because `.if` may look at addresses.

mod assembler;
mod expander;
mod expression;
mod forms;
mod image;
mod inline;
mod instruction;
mod link;
mod macros;
mod operand;
mod statement;
mod symbols;
#[cfg(test)]
mod tests;
mod unit;

pub use assembler::assemble;
pub use image::{Broadcast, File, Image, Operand, Origin};
pub use inline::{InlineOperand, assemble_inline, lasting_macros, refused_mnemonic, with_macros};
pub use link::{Entry, link};
pub use statement::marked_files;
pub use unit::Unit;
