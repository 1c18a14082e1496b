//! Counts of finite values in equal bins.

use tilesim_codelets::num::{Number, pow2};

use super::moments::{exponent, rounded};

/// Bins are a power of two wide and start at multiples of that, so that values on a binary grid fill
/// them evenly, and no edge is rounded.
pub struct Histogram {
    /// The width is 2 to this power.
    power: i32,
    /// The first edge, in widths.
    first: i128,
    is_float: bool,
    pub counts: Vec<u64>,
}

impl Histogram {
    /// About `bins` empty bins that span these two values.
    pub fn new(least: Number, greatest: Number, bins: usize) -> Self {
        let (low, high) = (least.to_f64(), greatest.to_f64());
        let (ideal, narrowest) = match (least, greatest) {
            (Number::Int(least), Number::Int(greatest)) => {
                ((greatest - least) as f64 / bins as f64, 0)
            }
            // Dividing first avoids an overflow. A bin is no narrower than the values are precise.
            _ => {
                let last_place = exponent(low.abs().max(high.abs())) - 52;
                (high / bins as f64 - low / bins as f64, last_place.max(-1022))
            }
        };
        let power = exponent(ideal) + i32::from(ideal > 1.25 * pow2(exponent(ideal)));
        let is_float = matches!(least, Number::Float(_));
        let mut histogram =
            Self { power: power.max(narrowest), first: 0, is_float, counts: Vec::new() };
        if least == greatest {
            histogram.power = narrowest.max(0);
        }
        histogram.first = histogram.widths(least);
        let last = histogram.widths(greatest) - histogram.first;
        // A float that only just reaches the next bin would make a bar of its own.
        let ends_on_edge = is_float && (high * pow2(-histogram.power)).fract() == 0.0;
        histogram.counts = vec![0; (last as usize + usize::from(!ends_on_edge)).max(1)];
        histogram
    }

    /// The edge at or below a value, in widths.
    #[inline]
    fn widths(&self, value: Number) -> i128 {
        match value {
            Number::Int(value) => value >> self.power,
            Number::Float(value) => ((value * pow2(-self.power)).floor() as i64).into(),
        }
    }

    /// A value outside the edges goes to the bin at that end.
    #[inline]
    pub fn add(&mut self, value: Number) {
        let bin = (self.widths(value) - self.first).clamp(0, self.counts.len() as i128 - 1);
        self.counts[bin as usize] += 1;
    }

    /// Where a bin starts, with enough digits to tell it from the next.
    pub fn edge(&self, bin: usize) -> String {
        let widths = self.first + bin as i128;
        if !self.is_float {
            return (widths << self.power).to_string();
        }
        let edge = (widths as f64 * pow2(self.power)).clamp(f64::MIN, f64::MAX);
        format!("{:?}", if self.first.abs() < 100_000 { rounded(edge) } else { edge })
    }
}
