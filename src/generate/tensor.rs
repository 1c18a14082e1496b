//! A request for a random tensor, and the graph that makes some tiles of it.

use std::fmt;
use std::ops::Range;

use tilesim_codelets::num::DType;
use tilesim_codelets::poprand::Profile;

use super::chip::{self, Seeding};
use super::generators::GeneratorInfo;
use super::parameters::{Given, OpCall};
use super::portable;
use crate::builder::Graph;
use crate::diag::{Code, Result, refuse};
use crate::graph::{Linear, LinearSplit, Mapping, Region, Tensor};
use crate::io::json::array_from_values;
use crate::ops::poprand;
use crate::plan::{does_not_fit, spread_over_more};
use crate::program::calls::portable::Piecewise;
use crate::program::registry::{Context, Keys};
use crate::target::Target;
use crate::tensor::{Array, Buffer, Storage, element_count};

const DEFAULT_ELEMENTS: usize = 128;

/// What to generate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The name of one of the [`generators`](super::generators).
    pub generator: String,
    /// Its parameters and seeds. A number may also be given as text.
    pub parameters: Keys,
    /// The machine.
    pub target: Target,
    /// The type of the elements: that of `input` by default, or else f32.
    pub dtype: Option<DType>,
    /// The dimensions: those of `input` by default, or else 128 elements.
    pub shape: Option<Vec<usize>>,
    /// What `dropout` reads; ones by default.
    pub input: Option<Array>,
}

impl Request {
    /// A request with every default.
    pub fn new(generator: &str) -> Self {
        Self {
            generator: generator.to_owned(),
            parameters: Keys::new(),
            target: Target::default(),
            dtype: None,
            shape: None,
            input: None,
        }
    }
}

/// A generator's tensor, of which nothing has been computed. It displays as two lines that say
/// what it is, and on which machine.
pub struct RandomTensor {
    generator: &'static GeneratorInfo,
    target: Target,
    dtype: DType,
    shape: Vec<usize>,
    input: Option<Array>,
    split: LinearSplit,
    /// The elements of the fullest tile.
    pub(super) largest_share: usize,
    step: OpCall,
    /// Only the chip's generators have it.
    seeding: Option<Seeding>,
}

impl RandomTensor {
    /// Refuses a request that does not fit the machine, or that has another generator's
    /// parameters. The op itself judges their values, when the first batch is made.
    pub fn new(request: &Request) -> Result<Self> {
        let generator = GeneratorInfo::find(&request.generator)?;
        let (name, target, input) = (generator.name, request.target, request.input.clone());
        let dtype = request.dtype.or(input.as_ref().map(Array::dtype)).unwrap_or(DType::F32);
        let shape = request.shape.as_deref().or(input.as_ref().map(Array::shape));
        let shape = shape.unwrap_or(&[DEFAULT_ELEMENTS]).to_vec();
        let len = element_count(&shape)?;
        match &input {
            Some(_) if !generator.reads_input => {
                refuse!(at "input", "{name} reads no input; only dropout does")
            }
            Some(input) if (input.dtype(), input.len()) != (dtype, len) => {
                refuse!(at "input", "it is {} {:?}, not {dtype} {shape:?}", input.dtype(), input.shape())
            }
            _ => {}
        }

        let mut given = Given::new(&request.parameters);
        let (step, seeding) = if let Some(op) = generator.poprand_op {
            generator.check(&given)?;
            let (step, seeding) = chip::prepare(op, given)?;
            (step, Some(seeding))
        } else {
            portable::rename_range(&mut given, dtype)?;
            generator.check(&given)?;
            if len == 0 {
                refuse!(at "shape", "{shape:?} has no elements; {name} needs at least one");
            }
            (portable::prepare(name, given, dtype)?, None)
        };

        let split = Linear::default().split(dtype, len, target.tiles())?;
        let (largest_share, tile) =
            split.fullest().map_or((0, 0), |region| (region.elements.len(), region.tile));
        let tensor =
            Self { generator, target, dtype, shape, input, split, largest_share, step, seeding };
        tensor.check_fit(tile)?;
        Ok(tensor)
    }

    /// A batch sees only its own tiles, so the fullest of all is checked here.
    fn check_fit(&self, fullest: u32) -> Result<()> {
        let (target, size, len) = (self.target, self.dtype.size(), self.shape.iter().product());
        let is_limited = self
            .seeding
            .as_ref()
            .is_some_and(|seeding| chip::limits_tile_elements(&self.step, seeding));
        let needed = (self.largest_share * size) as u64;
        if needed > target.tile_bytes() {
            let advice = spread_over_more(target, len as u64 * size as u64);
            let help = format!("{advice}; --ipus and --tiles set the machine");
            let mut finding = does_not_fit(target, fullest, needed, &help);
            if is_limited {
                let advice = poprand::enough_tiles(target, len);
                finding = finding.note(format!(
                    "the chip's library also fills at most 98,303 elements a tile: {advice}"
                ));
            }
            return Err(finding.into());
        }
        if is_limited {
            poprand::check_work_split(target, self.largest_share, len)?;
        }
        Ok(())
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The dimensions.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// How many tiles hold elements. They are the first ones.
    pub fn tiles_used(&self) -> u32 {
        self.split.tiles_used
    }

    /// The elements that each of these tiles holds. Tiles that hold none are left out.
    pub fn regions(&self, tiles: Range<u32>) -> impl Iterator<Item = Region> + use<> {
        self.split.regions(tiles)
    }

    /// The flat indices that these tiles hold together.
    pub fn elements(&self, tiles: Range<u32>) -> Range<usize> {
        let last = tiles.end.min(self.tiles_used()).saturating_sub(1);
        match (self.regions(tiles).next(), self.regions(last..last + 1).next()) {
            (Some(first), Some(last)) => first.elements.start..last.elements.end,
            _ => 0..0,
        }
    }

    /// A graph to time, and its flat output. Each run seeds the generator and fills the whole
    /// tensor `repeats` times, with the same values every time.
    pub fn repeating_graph(&self, repeats: u64) -> Result<(Graph, Tensor)> {
        let tiles = 0..self.tiles_used();
        let (mut graph, mapping) =
            (Graph::on_tiles(self.target, tiles.clone()), self.mapping(tiles));
        let len = self.shape.iter().product();
        let out = graph.mapped_tensor("out", self.dtype, &[len], &mapping)?;
        let x = match self.input_values(0..len)? {
            Some(values) => Some(graph.tensor_from("x", &values, &mapping)?),
            None => None,
        };
        graph.repeat(repeats, |graph| {
            if let Some(Seeding { profile: Profile::Hardware, seed: None }) = self.seeding {
                poprand::reset_to_program_load(graph)?;
            }
            self.add_steps(graph, &mut Context::default(), x.as_ref(), &out, 0)
        })?;
        Ok((graph, out))
    }

    /// A graph of these tiles alone, and their share of the tensor, which is computed in `buffer` if
    /// there is one. Graphs that are made with one `context` must come in the order of their tiles.
    pub(super) fn graph(
        &self,
        tiles: Range<u32>,
        buffer: Option<Buffer>,
        context: &mut Context,
    ) -> Result<(Graph, Tensor)> {
        let (mut graph, mapping) =
            (Graph::on_tiles(self.target, tiles.clone()), self.mapping(tiles.clone()));
        let elements = self.elements(tiles);
        // Dropout works in place, which fits wherever the output does.
        let start = match buffer {
            Some(buffer) => Some(self.in_buffer(buffer, elements.clone())?),
            None => self.input_values(elements.clone())?,
        };
        let out = match &start {
            Some(values) => graph.tensor_from("out", values, &mapping)?,
            None => graph.mapped_tensor("out", self.dtype, &[elements.len()], &mapping)?,
        };
        let x = self.generator.reads_input.then_some(&out);
        self.add_steps(&mut graph, context, x, &out, elements.start)?;
        Ok((graph, out))
    }

    /// The buffer as an array of those elements. It holds the request's input, if that has one.
    fn in_buffer(&self, mut buffer: Buffer, elements: Range<usize>) -> Result<Array> {
        let bytes = elements.start * self.dtype.size()..elements.end * self.dtype.size();
        if buffer.len() != bytes.len() {
            refuse!("the batch has {} bytes, but its buffer {}", bytes.len(), buffer.len());
        }
        if let Some(input) = &self.input {
            buffer.copy_from_slice(&input.bytes()[bytes]);
        }
        Array::from_storage(self.dtype, &[elements.len()], Storage::lent(buffer)?)
    }

    /// The mapping of a tensor of just those elements.
    fn mapping(&self, tiles: Range<u32>) -> Mapping {
        let first = self.elements(tiles.clone()).start;
        let shifted = |Region { tile, elements }| {
            Region::new(tile, elements.start - first..elements.end - first)
        };
        Mapping::Regions(self.regions(tiles).map(shifted).collect())
    }

    /// Those elements of dropout's input.
    fn input_values(&self, elements: Range<usize>) -> Result<Option<Array>> {
        let (dtype, shape) = (self.dtype, [elements.len()]);
        Ok(match &self.input {
            _ if !self.generator.reads_input => None,
            Some(input) => {
                let bytes = elements.start * dtype.size()..elements.end * dtype.size();
                Some(Array::from_bytes(dtype, &shape, &input.bytes()[bytes])?)
            }
            None => Some(array_from_values(&serde_json::json!(1), dtype, &shape)?.array),
        })
    }

    /// Seeds the generator, and fills `out` with the elements from flat index `first` on.
    fn add_steps(
        &self,
        graph: &mut Graph,
        context: &mut Context,
        x: Option<&Tensor>,
        out: &Tensor,
        first: usize,
    ) -> Result<()> {
        match &self.seeding {
            Some(Seeding { profile, seed }) => {
                graph.set_profile(*profile);
                let earlier = graph.description.warnings.len();
                seed.iter().try_for_each(|seed| poprand::set_seed(graph, *seed))?;
                // A benchmark's loop is meant to repeat its numbers.
                let of_seed = graph.description.warnings.split_off(earlier).into_iter();
                graph
                    .description
                    .warnings
                    .extend(of_seed.filter(|warning| warning.code != Code::Suspicious));
            }
            // These generators refuse a tensor with no elements, but a selection may have none.
            None if out.is_empty() => return Ok(()),
            None => context.state::<Piecewise>().first = Some(first),
        }
        let mut keys = self.step.keys.clone().with("out", out);
        if let Some(x) = x {
            keys = keys.with("x", x);
        }
        context.add(graph, self.step.op, &keys).map(drop)
    }
}

impl fmt::Display for RandomTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { generator, dtype, shape, target, .. } = self;
        writeln!(f, "{} {dtype} {shape:?}, {}", generator.name, self.step.description)?;
        write!(f, "{target}, of which {} in use", self.tiles_used())
    }
}

impl fmt::Debug for RandomTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RandomTensor").field(&self.to_string()).finish()
    }
}
