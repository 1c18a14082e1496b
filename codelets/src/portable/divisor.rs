//! Division by a number that stays the same for many dividends.

/// Divides 64-bit words with multiplications.
#[derive(Clone, Copy, Debug)]
pub struct Divisor {
    by: u64,
    /// Also the largest word whose product with `by` does not overflow.
    pub reciprocal: u64,
}

impl Divisor {
    pub fn new(by: u64) -> Self {
        Self { by, reciprocal: u64::MAX.checked_div(by).unwrap_or(u64::MAX) }
    }

    #[inline(always)]
    pub fn quotient(self, x: u64) -> u64 {
        // Right, or one too small.
        let estimate = ((u128::from(x) * u128::from(self.reciprocal)) >> 64) as u64;
        estimate + u64::from(x - estimate * self.by >= self.by)
    }

    #[inline(always)]
    pub fn remainder(self, x: u64) -> u64 {
        x - self.quotient(x) * self.by
    }
}

/// Takes remainders of 32-bit words, in operations that SIMD lanes have.
#[derive(Clone, Copy, Debug)]
pub struct Modulus {
    by: u32,
    reciprocal: u32,
}

impl Modulus {
    pub fn new(by: u64) -> Self {
        // A modulus above every word leaves them as they are, and so does zero here.
        let by = u32::try_from(by).unwrap_or(0);
        Self { by, reciprocal: u32::MAX.checked_div(by).unwrap_or(0) }
    }

    #[inline(always)]
    pub fn remainder(self, x: u32) -> u32 {
        let estimate = ((u64::from(x) * u64::from(self.reciprocal)) >> 32) as u32;
        let rest = x - estimate * self.by;
        rest.min(rest.wrapping_sub(self.by))
    }
}

/// Divides 64-bit words by a small number. SIMD lanes have no high half of a 64-bit product, so
/// this reduces the dividend until an f64 holds it.
#[derive(Clone, Copy, Debug)]
pub struct SmallDivisor {
    /// The quotient and remainder of 2^32.
    whole: u32,
    rest: u32,
    reciprocal: f64,
    /// Centres the fractions `0 / by` to `(by - 1) / by` on zero.
    centre: f64,
}

impl SmallDivisor {
    /// The estimate is within 2^-19 of a fraction that is at least `0.5 / by` from a tie.
    pub const LIMIT: u64 = 1 << 17;

    pub fn new(by: u64) -> Option<Self> {
        (2..Self::LIMIT).contains(&by).then(|| Self {
            whole: ((1 << 32) / by) as u32,
            rest: ((1 << 32) % by) as u32,
            reciprocal: 1.0 / by as f64,
            centre: 0.5 / by as f64 - 0.5,
        })
    }

    #[inline(always)]
    pub fn quotient(self, x: u64) -> u64 {
        // The low bits of these two are whole numbers, which saves the conversions.
        const INTEGERS: f64 = (1u64 << 52) as f64;
        const SIGNED_INTEGERS: f64 = 1.5 * INTEGERS;
        let (high, low) = (x >> 32, x & 0xffff_ffff);
        let reduced = high * u64::from(self.rest) + (low | INTEGERS.to_bits());
        let estimate = (f64::from_bits(reduced) - INTEGERS) * self.reciprocal + self.centre;
        let rounded = (estimate + SIGNED_INTEGERS).to_bits();
        (high * u64::from(self.whole)).wrapping_add(rounded).wrapping_sub(SIGNED_INTEGERS.to_bits())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Dividends on both sides of multiples of `by`, at every magnitude.
    fn dividends(by: u64) -> impl Iterator<Item = u64> {
        let multiples = (0..64).map(move |shift| (u64::MAX >> shift) / by * by);
        multiples.flat_map(move |x| [x.wrapping_sub(1), x, x.saturating_add(by - 1)])
    }

    #[test]
    fn divisors_agree_with_the_operators() {
        let edges = (1..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1]);
        for by in (1..SmallDivisor::LIMIT).step_by(11).chain(edges).chain([u64::MAX]) {
            let (wide, small, modulus) =
                (Divisor::new(by), SmallDivisor::new(by), Modulus::new(by));
            for x in dividends(by) {
                assert_eq!((wide.quotient(x), wide.remainder(x)), (x / by, x % by), "{x} / {by}");
                assert!(small.is_none_or(|small| small.quotient(x) == x / by), "{x} / {by}");
                assert_eq!(u64::from(modulus.remainder(x as u32)), (x & 0xffff_ffff) % by);
            }
        }
    }
}
