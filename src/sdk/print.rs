//! The text of `PrintTensor`, in the form that the vendor's tutorials show.

use tilesim_codelets::num::{DType, Number};

use super::wire::{Reader, Writer};
use crate::diag::Result;
use crate::tensor::read_word;

/// More digits than any element has.
const MAX_DIGITS: usize = 64;

/// A title, and a `PrintTensorFmt`.
#[derive(Clone)]
pub struct Format {
    title: String,
    /// A tensor with more elements shows only its edges. With 0, none does.
    threshold: usize,
    edge: usize,
    /// With 0, lines are not broken.
    line_width: usize,
    digits: usize,
    /// The name of a `FloatFormat`.
    floats: String,
    separator: String,
    open: String,
    close: String,
}

impl Format {
    pub fn read(request: &mut Reader<'_>) -> Result<Self> {
        Ok(Self {
            title: request.string()?,
            threshold: request.size()?,
            edge: request.size()?,
            line_width: request.size()?,
            digits: request.size()?.clamp(1, MAX_DIGITS),
            floats: request.string()?,
            separator: request.string()?,
            open: request.string()?,
            close: request.string()?,
        })
    }

    pub fn store(&self, to: &mut Writer) {
        to.bytes(&self.title)
            .size(self.threshold)
            .size(self.edge)
            .size(self.line_width)
            .size(self.digits);
        to.bytes(&self.floats).bytes(&self.separator).bytes(&self.open).bytes(&self.close);
    }

    pub fn text(&self, dtype: DType, shape: &[usize], bytes: &[u8]) -> String {
        let is_summary = self.threshold > 0 && bytes.len() / dtype.size() > self.threshold;
        // For each dimension, the indices that are shown. `None` is the ellipsis.
        let axes: Vec<_> = shape.iter().map(|&len| self.shown(len, is_summary)).collect();
        let mut flat = vec![0];
        for (axis, len) in axes.iter().zip(shape) {
            let within = |outer: usize| axis.iter().flatten().map(move |index| outer * len + index);
            flat = flat.into_iter().flat_map(within).collect();
        }
        let element =
            |index| dtype.decode(read_word(&bytes[index * dtype.size()..][..dtype.size()]));
        let cells = self.cells(dtype, &flat.into_iter().map(element).collect::<Vec<_>>());
        let mut text =
            if self.title.is_empty() { String::new() } else { format!("{}: ", self.title) };
        self.write(&mut text, &axes, &mut cells.into_iter(), 0);
        text + "\n"
    }

    fn shown(&self, len: usize, is_summary: bool) -> Vec<Option<usize>> {
        if is_summary && len > self.edge.saturating_mul(2) {
            (0..self.edge).map(Some).chain([None]).chain((len - self.edge..len).map(Some)).collect()
        } else {
            (0..len).map(Some).collect()
        }
    }

    /// Each number's text, all of one width.
    fn cells(&self, dtype: DType, numbers: &[Number]) -> Vec<String> {
        let sizes = numbers.iter().map(|number| number.to_f64().abs());
        let largest = sizes.filter(|size| size.is_finite()).fold(0.0, f64::max);
        let is_extreme = largest >= 1e8 || largest < 1e-4 && largest != 0.0;
        let decimals = self.digits.saturating_sub(format!("{:.0}", largest.trunc()).len());
        let cell = |number: &Number| match (*number, self.floats.as_str()) {
            (Number::Int(value), _) if dtype == DType::Bool => u8::from(value != 0).to_string(),
            (Number::Int(value), _) => value.to_string(),
            (Number::Float(value), _) if !value.is_finite() => value.to_string().to_lowercase(),
            (Number::Float(value), "None") => (value as f32).to_string(),
            (Number::Float(value), "Scientific") => scientific(value, self.digits - 1),
            (Number::Float(value), "Auto") if is_extreme => scientific(value, self.digits - 1),
            (Number::Float(value), _) => format!("{value:.decimals$}"),
        };
        let cells: Vec<_> = numbers.iter().map(cell).collect();
        let width = cells.iter().map(String::len).max().unwrap_or(0);
        cells.iter().map(|cell| format!("{cell:>width$}")).collect()
    }

    fn write(
        &self,
        text: &mut String,
        axes: &[Vec<Option<usize>>],
        cells: &mut dyn Iterator<Item = String>,
        indent: usize,
    ) {
        let Some((axis, inner)) = axes.split_first() else { return text.extend(cells.next()) };
        let new_line = |text: &mut String, indent: usize| *text += &format!("\n{:indent$}", "");
        *text += &self.open;
        for (position, index) in axis.iter().enumerate() {
            let mut item = String::new();
            match index {
                Some(_) => self.write(&mut item, inner, cells, indent + 2),
                None => item += "...",
            }
            let is_full = |text: &str| {
                let column = text.len() - text.rfind('\n').map_or(0, |end| end + 1);
                column + self.separator.len() + item.len() > self.line_width
            };
            if !inner.is_empty() || position > 0 && self.line_width > 0 && is_full(text) {
                *text += if position > 0 { self.separator.trim_end() } else { "" };
                new_line(text, indent + if inner.is_empty() { 1 } else { 2 });
            } else if position > 0 {
                *text += &self.separator;
            }
            *text += &item;
        }
        if !inner.is_empty() && !axis.is_empty() {
            new_line(text, indent);
        }
        *text += &self.close;
    }
}

/// As C prints it, with a sign and two digits in the exponent.
fn scientific(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$e}");
    let (digits, exponent) = text.split_once('e').expect("the format has an exponent");
    format!("{digits}e{:+03}", exponent.parse::<i32>().expect("an exponent is an integer"))
}
