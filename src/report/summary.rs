//! Statistics and a histogram of values that arrive a tile at a time.

use std::io::{self, Write};

use tilesim_codelets::num::DType;

use crate::tensor::{Array, words};

const BINS: usize = 16;
const BAR_WIDTH: u64 = 40;
/// The histogram's edges are those of the first this many values. Later ones that lie outside
/// them go to the end bins.
const SAMPLE: usize = 1 << 20;

pub struct Summary {
    dtype: DType,
    /// About how many bins the histogram has.
    bins: usize,
    count: u64,
    pub not_finite: u64,
    /// Sums are of distances from the first value, which keeps the variance accurate.
    origin: Option<f64>,
    sum: f64,
    sum_of_squares: f64,
    least: (f64, u64),
    greatest: (f64, u64),
    sample: Vec<f64>,
    histogram: Option<Histogram>,
}

/// What a summary says of the finite values, rounded for people.
pub struct Figures {
    pub least: String,
    pub greatest: String,
    pub mean: f64,
    pub std_dev: f64,
    pub histogram: Histogram,
}

pub struct Histogram {
    pub start: f64,
    pub width: f64,
    pub counts: Vec<u64>,
}

impl Histogram {
    #[inline]
    fn add(&mut self, value: f64) {
        let bin = (((value - self.start) / self.width) as usize).min(self.counts.len() - 1);
        self.counts[bin] += 1;
    }
}

impl Summary {
    pub fn new(dtype: DType) -> Self {
        let (least, greatest) = ((f64::INFINITY, 0), (f64::NEG_INFINITY, 0));
        Self {
            dtype,
            bins: BINS,
            count: 0,
            not_finite: 0,
            origin: None,
            sum: 0.0,
            sum_of_squares: 0.0,
            least,
            greatest,
            sample: Vec::new(),
            histogram: None,
        }
    }

    /// Summarises values that are all at hand, so that the edges can suit every one.
    pub fn of(values: &Array, bins: usize) -> Self {
        let mut summary = Self { bins, ..Self::new(values.dtype()) };
        let decoded = values.words().map(|bits| (values.dtype().decode(bits).to_f64(), bits));
        decoded
            .filter(|(value, _)| value.is_finite())
            .for_each(|(value, bits)| summary.widen(value, bits));
        if summary.least.0.is_finite() {
            summary.fix_edges();
        }
        summary.add(values.bytes());
        summary
    }

    #[inline]
    fn widen(&mut self, value: f64, bits: u64) {
        if value < self.least.0 {
            self.least = (value, bits);
        }
        if value > self.greatest.0 {
            self.greatest = (value, bits);
        }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        for bits in words(self.dtype, bytes) {
            let value = self.dtype.decode(bits).to_f64();
            if !value.is_finite() {
                self.not_finite += 1;
                continue;
            }
            let distance = value - *self.origin.get_or_insert(value);
            self.count += 1;
            self.sum += distance;
            self.sum_of_squares += distance * distance;
            self.widen(value, bits);
            match &mut self.histogram {
                Some(histogram) => histogram.add(value),
                None if self.sample.len() + 1 < SAMPLE => self.sample.push(value),
                None => self.fix_edges().add(value),
            }
        }
    }

    /// Bins are a power of two wide, so that values on a binary grid fill them evenly.
    fn fix_edges(&mut self) -> &mut Histogram {
        self.histogram.get_or_insert_with(|| {
            let (least, greatest) = (self.least.0, self.greatest.0);
            let ideal =
                (greatest / self.bins as f64 - least / self.bins as f64).max(f64::MIN_POSITIVE);
            let below = f64::from_bits(ideal.to_bits() & !((1 << 52) - 1));
            let width = if ideal > 1.25 * below { 2.0 * below } else { below };
            let width =
                if self.dtype.is_float() && least < greatest { width } else { width.max(1.0) };
            let start = ((least / width).floor() * width).max(f64::MIN);
            // A float that only just reaches the next bin would make a bar of its own.
            let span = greatest / width - start / width;
            let bins =
                if self.dtype.is_float() { span.ceil().max(1.0) } else { span.floor() + 1.0 };
            let mut histogram = Histogram { start, width, counts: vec![0; bins as usize] };
            std::mem::take(&mut self.sample).into_iter().for_each(|value| histogram.add(value));
            histogram
        })
    }

    /// `None` if no value was finite.
    pub fn finish(mut self) -> Option<Figures> {
        let origin = self.origin?;
        let (count, mean) = (self.count as f64, self.sum / self.count as f64);
        let std_dev = rounded((self.sum_of_squares / count - mean * mean).max(0.0).sqrt());
        let [least, greatest] = [self.least, self.greatest].map(|(_, bits)| self.dtype.show(bits));
        self.fix_edges();
        Some(Figures {
            least,
            greatest,
            mean: rounded(origin + mean),
            std_dev,
            histogram: self.histogram?,
        })
    }

    pub fn write(self, out: &mut impl Write) -> io::Result<()> {
        if self.not_finite > 0 {
            writeln!(
                out,
                "{} elements are NaN or infinite, and are left out below",
                self.not_finite
            )?;
        }
        let Some(Figures { least, greatest, mean, std_dev, histogram }) = self.finish() else {
            return Ok(());
        };
        writeln!(out, "min {least}, max {greatest}, mean {mean:?}, std dev {std_dev:?}\n")?;
        let Histogram { start, width, counts } = histogram;
        let tallest = counts.iter().copied().max().unwrap_or(1);
        for (bin, &count) in counts.iter().enumerate() {
            let bar = "█".repeat((count * BAR_WIDTH).div_ceil(tallest) as usize);
            let edge = format!("{:?}", rounded(start + bin as f64 * width));
            writeln!(out, "{edge:>13} │{bar:<0$} {count}", BAR_WIDTH as usize)?;
        }
        Ok(())
    }
}

/// To seven digits.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.6e}").parse().unwrap_or(value)
}
