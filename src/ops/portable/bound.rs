//! An end of a range, which may be an integer too large for an f64.

use std::fmt;

use tilesim_codelets::num::Number;

use crate::diag::{Result, refuse};

/// An end of a range: any integer of up to 64 bits, held exactly, or a float.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound(pub(crate) Number);

macro_rules! bound_from {
    ($variant:ident: $($type:ty),*) => {$(
        impl From<$type> for Bound {
            fn from(value: $type) -> Self {
                Self(Number::$variant(value.into()))
            }
        }
    )*};
}
bound_from!(Int: i8, u8, i16, u16, i32, u32, i64, u64);
bound_from!(Float: f32, f64);

impl Bound {
    /// The nearest f64. `key` names the bound if it is not finite.
    pub(crate) fn finite(self, key: &str) -> Result<f64> {
        match self.0.to_f64() {
            value if value.is_finite() => Ok(value),
            value => refuse!(at key, "{value} is not allowed; a bound must be a finite number"),
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
