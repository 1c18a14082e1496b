//! Statistics and a histogram of values that arrive a tile at a time.

use std::io::{self, Write};

use tilesim_codelets::num::{DType, Number};

use super::histogram::Histogram;
use super::moments::{Moments, rounded};
use crate::tensor::words;

const BINS: usize = 16;
const BAR_WIDTH: u64 = 40;
/// The histogram's edges are those of the first this many values. Later ones that lie outside
/// them go to the end bins.
const SAMPLE: usize = 1 << 20;

pub struct Summary {
    dtype: DType,
    /// About how many bins the histogram has.
    bins: usize,
    pub not_finite: u64,
    moments: Moments,
    /// The least and the greatest finite value, each with its bit pattern.
    extremes: Option<[(Number, u64); 2]>,
    /// The bit patterns that wait for the histogram's edges.
    sample: Vec<u64>,
    histogram: Option<Histogram>,
}

/// What a summary says of the finite values, rounded for people.
pub struct Figures {
    pub least: String,
    pub greatest: String,
    pub mean: String,
    pub std_dev: f64,
    pub histogram: Histogram,
}

#[inline]
fn is_finite(value: Number) -> bool {
    !matches!(value, Number::Float(float) if !float.is_finite())
}

#[inline]
fn is_less(a: Number, b: Number) -> bool {
    match (a, b) {
        (Number::Int(a), Number::Int(b)) => a < b,
        _ => a.to_f64() < b.to_f64(),
    }
}

impl Summary {
    pub fn new(dtype: DType) -> Self {
        Self {
            dtype,
            bins: BINS,
            not_finite: 0,
            moments: Moments::new(dtype.is_float()),
            extremes: None,
            sample: Vec::new(),
            histogram: None,
        }
    }

    /// Summarises bit patterns that are all at hand, so that the edges can suit every one.
    pub fn of(dtype: DType, elements: impl Iterator<Item = u64> + Clone, bins: usize) -> Self {
        let mut summary = Self { bins, ..Self::new(dtype) };
        for bits in elements.clone() {
            let value = dtype.decode(bits);
            if is_finite(value) {
                summary.widen(value, bits);
            }
        }
        summary.fix_edges();
        elements.for_each(|bits| summary.add_element(bits));
        summary
    }

    #[inline]
    fn widen(&mut self, value: Number, bits: u64) {
        let [least, greatest] = self.extremes.get_or_insert([(value, bits); 2]);
        if is_less(value, least.0) {
            *least = (value, bits);
        } else if is_less(greatest.0, value) {
            *greatest = (value, bits);
        }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        words(self.dtype, bytes).for_each(|bits| self.add_element(bits));
    }

    #[inline]
    fn add_element(&mut self, bits: u64) {
        let value = self.dtype.decode(bits);
        if !is_finite(value) {
            self.not_finite += 1;
            return;
        }
        self.moments.add(value);
        self.widen(value, bits);
        if let Some(histogram) = &mut self.histogram {
            return histogram.add(value);
        }
        self.sample.push(bits);
        if self.sample.len() == SAMPLE {
            self.fix_edges();
        }
    }

    fn fix_edges(&mut self) {
        let (Some([least, greatest]), None) = (self.extremes, &self.histogram) else { return };
        let histogram = self.histogram.insert(Histogram::new(least.0, greatest.0, self.bins));
        for bits in std::mem::take(&mut self.sample) {
            histogram.add(self.dtype.decode(bits));
        }
    }

    /// `None` if no value was finite.
    pub fn finish(mut self) -> Option<Figures> {
        self.fix_edges();
        let [least, greatest] = self.extremes?.map(|(_, bits)| self.dtype.show(bits));
        let (mean, std_dev) = (self.moments.mean(), rounded(self.moments.std_dev()));
        Some(Figures { least, greatest, mean, std_dev, histogram: self.histogram? })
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
        writeln!(out, "min {least}, max {greatest}, mean {mean}, std dev {std_dev:?}\n")?;
        let tallest = histogram.counts.iter().copied().max().unwrap_or(1);
        let edges: Vec<_> = (0..histogram.counts.len()).map(|bin| histogram.edge(bin)).collect();
        let width = edges.iter().map(String::len).fold(13, usize::max);
        for (edge, &count) in edges.iter().zip(&histogram.counts) {
            let bar = "█".repeat((count * BAR_WIDTH).div_ceil(tallest) as usize);
            writeln!(out, "{edge:>width$} │{bar:<0$} {count}", BAR_WIDTH as usize)?;
        }
        Ok(())
    }
}
