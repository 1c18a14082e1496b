//! The chip's generator, and the instructions that turn its bits into numbers.

mod convert;
mod hardware;
mod jump;
mod mt19937;
mod xoroshiro;

pub use convert::{f16sufromui, f32fromui32, f32sufromui, grand, rmask_keeps};
pub use hardware::{Generator, Seed};
pub use jump::jump_polynomial;
pub use mt19937::Mt19937;
pub use xoroshiro::{Word, Xoroshiro128, Xoroshiro128Aox, Xoroshiro128Plus, advance, aox};
