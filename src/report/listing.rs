//! A tensor's values tile by tile, as a table, JSON, CSV or hex. Tiles are written as they come.

use std::fmt;
use std::io::{self, Write};
use std::ops::Range;

use serde_json::json;
use tilesim_codelets::num::DType;

use super::summary::Summary;
use crate::graph::Tensor;
use crate::io::{hex, json};
use crate::tensor::{Array, words};

/// A table lists up to this many elements, and summarises more.
const MAX_LISTED: usize = 1024;
/// A summary shows the first row of this many tiles.
const PREVIEWED_TILES: usize = 4;
const COLUMNS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Hex,
}

impl Format {
    pub const ALL: &[Self] = &[Self::Table, Self::Json, Self::Csv, Self::Hex];
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// What is being listed.
pub struct Heading {
    /// The tensor's name, if it has one.
    pub name: Option<String>,
    pub title: String,
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// How many elements the listed tiles hold.
    pub elements: usize,
}

pub struct Listing {
    style: Style,
    heading: Heading,
    tiles: usize,
    summary: Option<Summary>,
}

/// How a listing looks, and where it stands among others in one output.
#[derive(Clone, Copy)]
pub struct Style {
    pub format: Format,
    pub among_others: bool,
    pub is_first: bool,
}

impl Listing {
    pub fn new(format: Format, heading: Heading) -> Self {
        let summary = (format == Format::Table && heading.elements > MAX_LISTED)
            .then(|| Summary::new(heading.dtype));
        Self {
            style: Style { format, among_others: false, is_first: true },
            heading,
            tiles: 0,
            summary,
        }
    }

    /// Whether every element is written as it comes.
    pub fn streams(&self) -> bool {
        self.summary.is_none()
    }

    fn begin(&self, out: &mut impl Write) -> io::Result<()> {
        let Heading { name, title, dtype, shape, .. } = &self.heading;
        match self.style.format {
            Format::Table => {
                writeln!(out, "{}{title}\n", if self.style.is_first { "" } else { "\n" })
            }
            Format::Json => {
                let name = name
                    .as_ref()
                    .map(|name| format!("\"tensor\":{},", json!(name)))
                    .unwrap_or_default();
                write!(out, "{{{name}\"dtype\":\"{dtype}\",\"shape\":{},\"tiles\":[", json!(shape))
            }
            Format::Csv if self.style.is_first => {
                writeln!(
                    out,
                    "{}tile,index,value,hex",
                    if self.style.among_others { "tensor," } else { "" }
                )
            }
            Format::Csv | Format::Hex => Ok(()),
        }
    }

    /// Adds a tile that holds these elements, joined in `bytes`.
    pub fn tile(
        &mut self,
        out: &mut impl Write,
        tile: u32,
        ranges: &[Range<usize>],
        bytes: &[u8],
    ) -> io::Result<()> {
        if self.tiles == 0 {
            self.begin(out)?;
        }
        self.tiles += 1;
        let dtype = self.heading.dtype;
        let elements = ranges.iter().cloned().flatten().zip(words(dtype, bytes));
        match self.style.format {
            Format::Table => {
                let limit = match &mut self.summary {
                    Some(summary) => {
                        summary.add(bytes);
                        if self.tiles > PREVIEWED_TILES { return Ok(()) } else { COLUMNS }
                    }
                    None => usize::MAX,
                };
                table_rows(out, tile, ranges, dtype, &elements.take(limit).collect::<Vec<_>>())
            }
            Format::Json => {
                let regions: Vec<_> = ranges.iter().map(|range| [range.start, range.end]).collect();
                let values: Vec<_> =
                    words(dtype, bytes).map(|bits| json::value(dtype, bits)).collect();
                let entry = json!({"tile": tile, "regions": regions, "hex": hex::format(dtype, bytes), "values": values});
                out.write_all(if self.tiles > 1 { b"," } else { b"" })?;
                out.write_all(entry.to_string().as_bytes())
            }
            Format::Csv => {
                let name = self
                    .heading
                    .name
                    .as_deref()
                    .filter(|_| self.style.among_others)
                    .map(csv_cell)
                    .unwrap_or_default();
                // The prefix keeps a spreadsheet from reading `1e000000` as a number.
                elements.into_iter().try_for_each(|(index, bits)| {
                    writeln!(out, "{name}{tile},{index},{},0x{}", dtype.show(bits), dtype.hex(bits))
                })
            }
            Format::Hex => writeln!(out, "{}", hex::format(dtype, bytes)),
        }
    }

    pub fn finish(self, out: &mut impl Write) -> io::Result<()> {
        if self.tiles == 0 {
            self.begin(out)?;
        }
        match (self.style.format, self.summary) {
            (Format::Json, _) => writeln!(out, "]}}"),
            (Format::Table, Some(summary)) => {
                writeln!(
                    out,
                    "\n{} elements on {} tiles; --format csv, json or hex lists them all",
                    self.heading.elements, self.tiles
                )?;
                summary.write(out)
            }
            (Format::Table, None) if self.tiles == 0 => writeln!(out, "no elements on these tiles"),
            _ => Ok(()),
        }
    }
}

fn table_rows(
    out: &mut impl Write,
    tile: u32,
    ranges: &[Range<usize>],
    dtype: DType,
    elements: &[(usize, u64)],
) -> io::Result<()> {
    const SHOWN_RANGES: usize = 6;
    let held: Vec<_> = ranges.iter().take(SHOWN_RANGES).map(|range| format!("{range:?}")).collect();
    writeln!(
        out,
        "tile {tile}: elements {}{}",
        held.join(", "),
        if ranges.len() > SHOWN_RANGES { ", …" } else { "" }
    )?;
    let is_cut = elements.len() < ranges.iter().map(Range::len).sum();
    let width = if dtype.size() == 8 { 24 } else { 15 };
    let runs = elements.chunk_by(|a, b| a.0 + 1 == b.0);
    for row in runs.flat_map(|run| run.chunks(COLUMNS)) {
        write!(out, "{:>10} │", row[0].0)?;
        row.iter()
            .try_for_each(|&(_, bits)| write!(out, " {:>1$}", dtype.show(bits), width - 1))?;
        writeln!(out, "{}", if is_cut { "  …" } else { "" })?;
    }
    Ok(())
}

/// A quoted cell and its comma. An apostrophe keeps a spreadsheet from running it as a formula.
fn csv_cell(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
    format!("\"{guard}{}\",", text.replace('"', "\"\""))
}

/// Lists what some tiles hold of a tensor whose values are at hand.
pub fn tensor(
    out: &mut impl Write,
    style: Style,
    name: &str,
    (tensor, values): (&Tensor, &Array),
    tiles: Range<u32>,
) -> io::Result<()> {
    let mut parts = tensor.parts();
    parts.retain(|part| tiles.contains(&part.tile));
    let (dtype, shape) = (tensor.dtype(), tensor.shape().to_vec());
    let title = format!("{name}: {dtype} {shape:?}");
    let elements = parts.iter().map(|part| part.len()).sum();
    let mut listing = Listing {
        style,
        ..Listing::new(
            style.format,
            Heading { name: Some(name.to_owned()), title, dtype, shape, elements },
        )
    };
    for part in parts {
        let pieces: Vec<_> = part
            .ranges
            .iter()
            .map(|range| &values.bytes()[range.start * dtype.size()..range.end * dtype.size()])
            .collect();
        listing.tile(out, part.tile, &part.ranges, &pieces.concat())?;
    }
    listing.finish(out)
}
