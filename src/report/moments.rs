//! The mean and the standard deviation of finite values, over the whole range of every type.

use tilesim_codelets::num::{Number, pow2};

/// The greatest power of two that is normal, and whose reciprocal is too.
const GREATEST_POWER: i32 = 1022;

pub struct Moments {
    count: u64,
    /// The first value. Sums of distances from it keep the variance accurate.
    origin: Option<Number>,
    /// Floats are multiplied by this power of two, which brings the largest so far close to 1. Their
    /// squares then neither overflow nor vanish.
    scale: f64,
    distances: f64,
    squares: f64,
    integer_total: i128,
    float_total: f64,
    /// What rounding has taken from `float_total`, as in Neumaier's summation.
    lost: f64,
}

impl Moments {
    pub fn new(is_float: bool) -> Self {
        Self {
            count: 0,
            origin: None,
            scale: if is_float { pow2(GREATEST_POWER) } else { 1.0 },
            distances: 0.0,
            squares: 0.0,
            integer_total: 0,
            float_total: 0.0,
            lost: 0.0,
        }
    }

    #[inline]
    pub fn add(&mut self, value: Number) {
        let distance = match (value, *self.origin.get_or_insert(value)) {
            (Number::Int(value), Number::Int(origin)) => {
                self.integer_total += value;
                (value - origin) as f64
            }
            (value, origin) => self.add_float(value.to_f64()) - origin.to_f64() * self.scale,
        };
        self.count += 1;
        self.distances += distance;
        self.squares += distance * distance;
    }

    /// Gives the value as it is scaled.
    #[inline]
    fn add_float(&mut self, value: f64) -> f64 {
        if value.abs() * self.scale >= 4.0 {
            let scale = pow2(-exponent(value));
            let factor = scale / self.scale;
            self.scale = scale;
            self.distances *= factor;
            self.squares *= factor * factor;
            self.float_total *= factor;
            self.lost *= factor;
        }
        let (value, before) = (value * self.scale, self.float_total);
        self.float_total += value;
        let (larger, smaller) =
            if before.abs() >= value.abs() { (before, value) } else { (value, before) };
        self.lost += larger - self.float_total + smaller;
        value
    }

    /// The mean in seven digits, or in full if seven would hide how the values differ.
    pub fn mean(&self) -> String {
        let total = self.integer_total as f64 + self.float_total + self.lost;
        let (mean, std_dev) = (self.unscaled(total / self.count as f64), self.std_dev());
        let is_narrow = std_dev < mean.abs() * 1e-5;
        match self.origin {
            Some(Number::Int(_)) if is_narrow => {
                let count = u128::from(self.count);
                let (whole, rest) = (
                    self.integer_total.unsigned_abs() / count,
                    self.integer_total.unsigned_abs() % count,
                );
                format!("{}{whole}.{:02}", if mean < 0.0 { "-" } else { "" }, 100 * rest / count)
            }
            _ if is_narrow && std_dev > 0.0 => format!("{mean:?}"),
            _ => format!("{:?}", rounded(mean)),
        }
    }

    pub fn std_dev(&self) -> f64 {
        let [distance, square] = [self.distances, self.squares].map(|sum| sum / self.count as f64);
        self.unscaled((square - distance * distance).max(0.0).sqrt())
    }

    fn unscaled(&self, value: f64) -> f64 {
        (value / self.scale).clamp(f64::MIN, f64::MAX)
    }
}

/// The power of two at or below a magnitude, kept within those that can scale a value.
pub fn exponent(value: f64) -> i32 {
    ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(-GREATEST_POWER, GREATEST_POWER)
}

/// To seven digits.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.6e}").parse().unwrap_or(value)
}
