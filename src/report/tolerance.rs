//! How far apart two elements may be and still agree.

use std::fmt;

use tilesim_codelets::num::{DType, Number};

/// When two elements agree. By default their bits must, except that any NaN equals any NaN.
///
/// With a tolerance, they also agree if they are within the [`ulp`](Self::ulp), or if
/// `|value - reference| <= absolute + relative * |reference|`. That is NumPy's `isclose` with
/// `equal_nan`: an infinity is close only to itself, and `-0.0` is close to `0.0`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    ulp: Option<u64>,
    absolute: Option<f64>,
    relative: Option<f64>,
}

impl Tolerance {
    /// Allows this many units in the last place.
    #[must_use]
    pub fn ulp(self, units: u64) -> Self {
        Self { ulp: Some(units), ..self }
    }

    /// Allows this difference.
    #[must_use]
    pub fn absolute(self, difference: f64) -> Self {
        Self { absolute: Some(difference), ..self }
    }

    /// Allows this fraction of the reference's magnitude.
    #[must_use]
    pub fn relative(self, fraction: f64) -> Self {
        Self { relative: Some(fraction), ..self }
    }

    /// Whether two bit patterns of this type agree.
    pub(crate) fn allows(&self, dtype: DType, value: u64, reference: u64) -> bool {
        let is_within = |units: u64| {
            dtype.ulp_distance(value, reference).is_some_and(|distance| distance <= units.into())
        };
        dtype.same(value, reference)
            || self.ulp.is_some_and(is_within)
            || self.is_close(dtype.decode(value), dtype.decode(reference))
    }

    fn is_close(&self, value: Number, reference: Number) -> bool {
        if self.absolute.is_none() && self.relative.is_none() {
            return false;
        }
        let difference = match (value, reference) {
            // Large integers that differ may round to one f64.
            (Number::Int(a), Number::Int(b)) => a.abs_diff(b) as f64,
            _ => (value.to_f64() - reference.to_f64()).abs(),
        };
        let scaled = self.relative.unwrap_or(0.0) * reference.to_f64().abs();
        value.to_f64().is_finite()
            && reference.to_f64().is_finite()
            && difference <= self.absolute.unwrap_or(0.0) + scaled
    }
}

/// As in `2 ulp or atol 0.001 + rtol 0.01`.
impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut terms = Vec::new();
        terms.extend(self.absolute.map(|difference| format!("atol {difference:?}")));
        terms.extend(self.relative.map(|fraction| format!("rtol {fraction:?}")));
        match self.ulp {
            None if terms.is_empty() => f.write_str("no tolerance"),
            None => f.write_str(&terms.join(" + ")),
            Some(units) if terms.is_empty() => write!(f, "{units} ulp"),
            Some(units) => write!(f, "{units} ulp or {}", terms.join(" + ")),
        }
    }
}
