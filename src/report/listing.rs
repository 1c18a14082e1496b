//! A tensor's values tile by tile, as a table, JSON, CSV or hex. Tiles are written as they come.

use std::fmt;
use std::io::{self, Write};
use std::ops::Range;

use serde_json::json;
use tilesim_codelets::num::DType;

use super::mapped::MappedArray;
use super::summary::Summary;
use crate::io::{hex, json};
use crate::tensor::words;

/// A table lists up to this many elements, and summarises more.
const MAX_LISTED: usize = 1024;
/// A summary shows the first row of this many tiles.
const PREVIEWED_TILES: usize = 4;
const COLUMNS: usize = 4;
/// Bytes turned into hex at a time. It is whole elements of any type.
const HEX_CHUNK: usize = 1 << 16;

/// How values are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// For people: the values by tile, or a summary and a histogram if they are many.
    #[default]
    Table,
    /// One line of JSON for each tensor.
    Json,
    /// A row for each element.
    Csv,
    /// A line for each tile, of one fixed-width word an element.
    Hex,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[Self::Table, Self::Json, Self::Csv, Self::Hex];
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The listing of one tensor, which is given its tiles one by one.
pub struct Listing {
    format: Format,
    title: String,
    dtype: DType,
    shape: Vec<usize>,
    /// How many elements the listed tiles hold.
    elements: usize,
    /// The tensor's name, if it has one.
    name: Option<String>,
    /// Where it stands among the tensors of one output.
    is_among_others: bool,
    is_first: bool,
    /// Tiles so far.
    tiles: usize,
    summary: Option<Summary>,
}

impl Listing {
    /// For a tensor of this type and shape, of which the tiles to come hold `elements`. Only a
    /// table shows the title.
    pub fn new(
        format: Format,
        title: &str,
        dtype: DType,
        shape: &[usize],
        elements: usize,
    ) -> Self {
        let is_summarised = format == Format::Table && elements > MAX_LISTED;
        Self {
            format,
            title: title.to_owned(),
            dtype,
            shape: shape.to_vec(),
            elements,
            name: None,
            is_among_others: false,
            is_first: true,
            tiles: 0,
            summary: is_summarised.then(|| Summary::new(dtype)),
        }
    }

    /// Whether every element is written as it comes.
    pub fn streams(&self) -> bool {
        self.summary.is_none()
    }

    fn begin(&self, out: &mut impl Write) -> io::Result<()> {
        let Self { name, title, dtype, shape, .. } = self;
        match self.format {
            Format::Table => {
                writeln!(out, "{}{title}\n", if self.is_first { "" } else { "\n" })
            }
            Format::Json => {
                let name = name
                    .as_ref()
                    .map(|name| format!("\"tensor\":{},", json!(name)))
                    .unwrap_or_default();
                write!(out, "{{{name}\"dtype\":\"{dtype}\",\"shape\":{},\"tiles\":[", json!(shape))
            }
            Format::Csv if self.is_first => {
                writeln!(
                    out,
                    "{}tile,index,value,hex",
                    if self.is_among_others { "tensor," } else { "" }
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
        let dtype = self.dtype;
        let elements = ranges.iter().cloned().flatten().zip(words(dtype, bytes));
        match self.format {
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
                let comma = if self.tiles > 1 { "," } else { "" };
                write!(out, r#"{comma}{{"tile":{tile},"regions":{},"hex":""#, json!(regions))?;
                write_hex(out, dtype, bytes)?;
                out.write_all(br#"","values":["#)?;
                for (position, bits) in words(dtype, bytes).enumerate() {
                    out.write_all(if position > 0 { b"," } else { b"" })?;
                    serde_json::to_writer(&mut *out, &json::value(dtype, bits))?;
                }
                out.write_all(b"]}")
            }
            Format::Csv => {
                let name = self
                    .name
                    .as_deref()
                    .filter(|_| self.is_among_others)
                    .map(csv_cell)
                    .unwrap_or_default();
                // The prefix keeps a spreadsheet from reading `1e000000` as a number.
                elements.into_iter().try_for_each(|(index, bits)| {
                    writeln!(out, "{name}{tile},{index},{},0x{}", dtype.show(bits), dtype.hex(bits))
                })
            }
            Format::Hex => write_hex(out, dtype, bytes).and_then(|()| writeln!(out)),
        }
    }

    /// Ends the listing.
    pub fn finish(self, out: &mut impl Write) -> io::Result<()> {
        if self.tiles == 0 {
            self.begin(out)?;
        }
        match (self.format, self.summary) {
            (Format::Json, _) => writeln!(out, "]}}"),
            (Format::Table, Some(summary)) => {
                writeln!(
                    out,
                    "\n{} elements on {} tiles; --format csv, json or hex lists them all",
                    self.elements, self.tiles
                )?;
                summary.write(out)
            }
            (Format::Table, None) if self.tiles == 0 => writeln!(out, "no elements on these tiles"),
            _ => Ok(()),
        }
    }
}

fn write_hex(out: &mut impl Write, dtype: DType, bytes: &[u8]) -> io::Result<()> {
    for (position, chunk) in bytes.chunks(HEX_CHUNK).enumerate() {
        write!(out, "{}{}", if position > 0 { " " } else { "" }, hex::format(dtype, chunk))?;
    }
    Ok(())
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

/// Lists what some tiles hold of each array, as `tilesim run --dump` does.
pub fn list(
    out: &mut impl Write,
    format: Format,
    arrays: &[MappedArray],
    tiles: Range<u32>,
) -> io::Result<()> {
    for (position, MappedArray { name, values, parts, .. }) in arrays.iter().enumerate() {
        let parts = parts.iter().filter(|part| tiles.contains(&part.tile));
        let (dtype, shape) = (values.dtype(), values.shape());
        let title = format!("{name}: {dtype} {shape:?}");
        let elements = parts.clone().map(|part| part.len()).sum();
        let mut listing = Listing {
            name: Some(name.clone()),
            is_among_others: arrays.len() > 1,
            is_first: position == 0,
            ..Listing::new(format, &title, dtype, shape, elements)
        };
        for part in parts {
            let mut bytes = Vec::new();
            for range in &part.ranges {
                bytes.extend(&values.bytes()[range.start * dtype.size()..range.end * dtype.size()]);
            }
            listing.tile(out, part.tile, &part.ranges, &bytes)?;
        }
        listing.finish(out)?;
    }
    Ok(())
}
