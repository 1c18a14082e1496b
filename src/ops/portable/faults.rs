//! Warnings that more than one of these generators gives.

use tilesim_codelets::num::DType;
use tilesim_codelets::portable::round_to;

use crate::diag::{Code, Diagnostic};

/// A bias below one part in this many would take billions of samples to show.
const NOTABLE_BIAS: u128 = 1 << 16;
/// A call with a smaller chance than this of reaching the end of its range gets no warning.
const NOTABLE_CHANCE: f64 = 0.01;

pub fn fault(message: impl Into<String>, help: &str) -> Diagnostic {
    Diagnostic::new(Code::LibraryFault, message, help)
}

pub fn slip(message: impl Into<String>, help: &str) -> Diagnostic {
    Diagnostic::new(Code::Suspicious, message, help)
}

/// A float range as the user gave it.
#[derive(Clone, Copy)]
pub struct FloatRange {
    pub dtype: DType,
    pub names: [&'static str; 2],
    pub ends: [f64; 2],
}

impl FloatRange {
    /// Warns of a range that is reversed, empty or too wide, or whose far end some of `count`
    /// elements may reach. `element` is what a uniform word gives, and does not fall as it rises.
    pub fn check(self, count: usize, element: impl Fn(u64) -> f64) -> Option<Diagnostic> {
        let Self { dtype, names: [from, to], ends: [low, high] } = self;
        if low > high {
            let message = format!("the range is reversed: {from} is {low:?} and {to} is {high:?}");
            return Some(slip(message, "swap the bounds, unless the original has them so too"));
        } else if !(element(0).is_finite() && element(u64::MAX).is_finite()) {
            let message = format!(
                "the range from {low:?} to {high:?} overflows, so {dtype} elements can be infinite or NaN"
            );
            return Some(slip(message, "narrow the range"));
        } else if round_to(dtype, low) == round_to(dtype, high) {
            let message =
                format!("{from} and {to} are both {low:?} in {dtype}, so nothing is random");
            return Some(slip(message, "widen the range"));
        }
        let with_bit =
            |word: u64, bit: u32| word | u64::from(!self.reaches(element(word | 1 << bit))) << bit;
        let chance = (u64::MAX - (0..64).rev().fold(0, with_bit)) as f64 / u64::MAX as f64;
        (chance * count as f64 >= NOTABLE_CHANCE)
            .then(|| self.reached(&format!("about one element in {:.0}", 1.0 / chance)))
    }

    /// Whether a value is at or past the far end, which the originals mean to leave out.
    pub fn reaches(self, value: f64) -> bool {
        value >= round_to(self.dtype, self.ends[1])
    }

    pub fn reached(self, which: &str) -> Diagnostic {
        let message =
            format!("rounding takes {which} up to `{}`, {:?}", self.names[1], self.ends[1]);
        fault(message, "clamp the samples if the end of the range must be left out")
    }
}

/// Warns if the remainders by `span` of `words` equally likely numbers are notably uneven.
pub fn modulo_bias(words: u128, span: u128) -> Option<Diagnostic> {
    let (each, favoured) = (words / span, words % span);
    (favoured > 0 && (1..NOTABLE_BIAS).contains(&each)).then(|| {
        let message = format!(
            "modulo bias: the lowest {favoured} of the {span} values each come up {} times for every {each} of the others",
            each + 1
        );
        fault(message, "a much narrower range, or for `hash` a power of two, is even")
    })
}

/// Warns if some of the integers from `low` to `last` do not fit `dtype`.
pub fn wraps(dtype: DType, low: i128, last: i128) -> Option<Diagnostic> {
    let (least, greatest) = dtype.integer_range()?;
    (low < least || last > greatest).then(|| {
        let fate = if dtype == DType::Bool { "are true unless 0" } else { "wrap around" };
        let message = format!(
            "the values run from {low} to {last}, but {dtype} holds {least} to {greatest}; the others {fate}"
        );
        slip(message, "narrow the range, or use a wider type")
    })
}
