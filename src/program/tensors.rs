//! The `tensors` of a program file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use tilesim_codelets::num::DType;

use super::document::{Json, Object, Str, decode_text};
use super::names::{Names, TensorRef};
use super::values::Text;
use crate::builder::Graph;
use crate::diag::{Code, Diagnostic, Error, Result, refuse};
use crate::graph::{Blocks, Kind, Linear, Mapping, Region, Tensor};
use crate::io::{self, Loaded, Wanted};
use crate::tensor::element_count;

/// A tensor. It is mapped linearly unless it has `regions`, `tile`, `blocks` or `like`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'a"))]
pub struct Declaration<'a> {
    dtype: Text<DType>,
    /// For f143 and f152: an element means its value times 2^scale.
    #[schemars(range(min = -32, max = 31))]
    scale: Option<i8>,
    /// Row-major dimensions; [] is a scalar.
    shape: Vec<usize>,
    /// Each [tile, begin, end] puts those flat indices, end excluded, on that tile.
    #[schemars(with = "Option<Vec<RegionTriple>>")]
    regions: Option<Json<'a>>,
    /// Puts the whole tensor on one tile.
    tile: Option<u32>,
    linear: Option<LinearKeys>,
    /// Cuts each dimension into that many near-equal parts. The blocks go to tiles in row-major
    /// order.
    blocks: Option<Vec<usize>>,
    /// With `blocks`: this many elements at each edge are not counted in the cut, and stay with the
    /// blocks beside them.
    border: Option<usize>,
    /// A tensor, slice or view of as many elements, whose mapping this one takes.
    like: Option<TensorRef>,
    /// Starting values: a flat or nested list, or one number for all.
    #[schemars(with = "Option<serde_json::Value>")]
    values: Option<Json<'a>>,
    /// Starting bit patterns: one hex word an element, separated by spaces.
    #[schemars(with = "Option<String>")]
    hex: Option<Str<'a>>,
    /// A tensor file of starting values, relative to the program file.
    pub file: Option<PathBuf>,
    /// Refuses any step that writes the tensor.
    #[serde(default)]
    constant: bool,
    /// Keeps the tensor on the host, as a list of items for `receive` and `send`.
    #[serde(default)]
    stream: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct RegionTriple(u32, usize, usize);

impl RegionTriple {
    pub fn mapping(regions: Vec<Self>) -> Mapping {
        let region = |Self(tile, begin, end)| Region::new(tile, begin..end);
        Mapping::Regions(regions.into_iter().map(region).collect())
    }
}

/// Settings of the linear mapping.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LinearKeys {
    /// Elements that stay together; 8 bytes' worth by default.
    grain: Option<usize>,
    /// The fewest elements worth a tile; 128 bytes' worth by default.
    min_per_tile: Option<usize>,
    /// The tile of the first part.
    #[serde(default)]
    offset: u32,
    /// Counts tiles down from the last.
    #[serde(default)]
    descending: bool,
}

impl<'a> Declaration<'a> {
    pub fn read(keys: &Object<'a>) -> Result<Self> {
        // These may be most of the file, and decoding would pass over their text once more.
        let mut others = keys.clone();
        let mut take = |key| others.remove(key).filter(|json| json.get() != "null");
        let (regions, values) = (take("regions"), take("values"));
        Ok(Self { regions, values, ..others.decode()? })
    }

    /// The tensors that it names, each with its key.
    pub fn references(&self) -> Vec<(String, &TensorRef)> {
        self.like.iter().map(|like| ("like".to_owned(), like)).collect()
    }

    /// Adds the tensor, whether it fits its tiles or not.
    pub fn declare(&self, name: &str, names: &Names, graph: &mut Graph) -> Result<Tensor> {
        let dtype = match (self.dtype.0, self.scale) {
            (dtype, None) => dtype,
            (DType::F8 { format, scale: 0 }, Some(scale @ -32..=31)) => DType::F8 { format, scale },
            (dtype, Some(_)) => {
                refuse!(at "scale", "a scale runs from -32 to 31, and belongs to f143 or f152; this is {dtype}")
            }
        };
        if self.stream {
            let is_mapped = self.regions.is_some()
                || self.tile.is_some()
                || self.linear.is_some()
                || self.blocks.is_some()
                || self.border.is_some()
                || self.like.is_some();
            if is_mapped || self.constant {
                refuse!(at "stream", "a stream lies on the host; leave out `constant` and any mapping");
            }
            return graph.stream(name, dtype, &self.shape);
        }
        let mapping = self.mapping(dtype, names, graph)?;
        let kind = if self.constant { Kind::Constant } else { Kind::Plain };
        graph.declare(kind, name, dtype, &self.shape, &mapping)
    }

    /// Gives the declared tensor its starting values, if it has any.
    pub fn initialise(
        &self,
        name: &str,
        tensor: &Tensor,
        folder: &Path,
        graph: &mut Graph,
    ) -> Result<()> {
        let dtype = tensor.dtype();
        let start: Loaded = match (self.values, &self.hex, &self.file) {
            (None, None, None) if self.constant => {
                refuse!("a constant needs `values`, `hex` or `file`")
            }
            (None, None, None) => return Ok(()),
            (Some(values), None, None) => io::json::array_from_values(values, dtype, &self.shape)
                .map_err(|error| error.at("values"))?,
            (None, Some(Str(hex)), None) => {
                io::hex::parse(dtype, &self.shape, hex).map_err(|error| error.at("hex"))?.into()
            }
            (None, None, Some(file)) => {
                io::read(&folder.join(file), &Wanted::for_tensor(name, tensor))
                    .map_err(|error| Error::malformed(error.to_string()).at("file"))?
            }
            _ => refuse!("give only one of `values`, `hex` and `file`"),
        };
        for warning in start.warnings {
            graph.warn(warning.note(format!("in the starting values of `{name}`")));
        }
        graph.set_initial(tensor, start.array);
        Ok(())
    }

    fn mapping(&self, dtype: DType, names: &Names, graph: &Graph) -> Result<Mapping> {
        if self.border.is_some() && self.blocks.is_none() {
            refuse!(at "border", "it belongs with `blocks`; give both, or neither");
        }
        Ok(match (self.regions, self.tile, &self.linear, &self.blocks, &self.like) {
            (None, None, None, None, None) => Mapping::default(),
            (Some(regions), None, None, None, None) => RegionTriple::mapping(
                decode_text(regions.get()).map_err(|error| error.at("regions"))?,
            ),
            (None, Some(tile), None, None, None) => Mapping::Tile(tile),
            (None, None, Some(linear), None, None) => {
                let &LinearKeys { grain, min_per_tile, offset, descending } = linear;
                Mapping::Linear(Linear { grain, min_per_tile, offset, descending })
            }
            (None, None, None, Some(counts), None) => {
                Mapping::Blocks(Blocks::new(counts).border(self.border.unwrap_or(0)))
            }
            (None, None, None, None, Some(like)) => {
                let len = element_count(&self.shape).map_err(|error| error.at("shape"))?;
                let model = names.resolve(like).map_err(|error| error.at("like"))?;
                if model.len() != len {
                    refuse!(at "like", "`{}` has {} elements, but this tensor has {len}; slice or broadcast it", like.0, model.len());
                }
                check_room(&model, (len * dtype.size()) as u64, graph)?;
                model.mapping()
            }
            _ => refuse!("give only one of `regions`, `tile`, `linear`, `blocks` and `like`"),
        })
    }
}

/// Refuses a tensor of `bytes` that cannot fit the tiles behind a view, without listing the view's
/// regions, of which a broadcast may have billions.
fn check_room(view: &Tensor, bytes: u64, graph: &Graph) -> Result<()> {
    let target = graph.target();
    if bytes <= target.tile_bytes() || view.layout.whole_variable().is_some() {
        return Ok(());
    }
    let shares = view.layout.sources().into_iter().flat_map(|variable| variable.bytes_by_tile());
    let tiles: HashSet<_> = shares.map(|(tile, _)| tile).collect();
    if bytes > tiles.len() as u64 * target.tile_bytes() {
        let message = format!(
            "a tensor of {bytes} bytes is mapped like a view that lies on at most {} tiles, of {} bytes each",
            tiles.len(),
            target.tile_bytes()
        );
        return Err(Diagnostic::new(Code::TileMemory, message, "spread it over more tiles").into());
    }
    Ok(())
}

impl Wanted {
    /// What a file must hold to fill this tensor.
    pub fn for_tensor(name: &str, tensor: &Tensor) -> Self {
        Self {
            dtype: Some(tensor.dtype()),
            shape: Some(tensor.shape().to_vec()),
            name: Some(name.to_owned()),
            ..Self::default()
        }
    }
}
