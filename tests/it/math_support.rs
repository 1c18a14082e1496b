//! Runs one operation on given values, under a chosen mapping, mode and back end.

use rand_core::{Rng, SeedableRng};
use tilesim::math::{CastOptions, cast};
use tilesim::testing::{Agreed, Agreement};
use tilesim::{
    Array, Backend, Chip, DType, Destination, Element, Engine, FloatMode, Generator, Graph,
    Mapping, Options, Region, Result, Target, Tensor,
};

use crate::support::on_cpu;

pub type Build<'a> = dyn Fn(&mut Graph, &[Tensor], Destination) -> Result<Tensor> + 'a;

pub struct Job<'a> {
    pub inputs: Vec<Array>,
    pub build: Box<Build<'a>>,
    pub tiles: u32,
    pub mode: FloatMode,
    /// Seeds a random mapping of every tensor. Without it they are linear.
    pub scatter: Option<u64>,
}

impl<'a> Job<'a> {
    pub fn new(
        inputs: impl Into<Vec<Array>>,
        build: impl Fn(&mut Graph, &[Tensor], Destination) -> Result<Tensor> + 'a,
    ) -> Self {
        Self {
            inputs: inputs.into(),
            build: Box::new(build),
            tiles: 3,
            mode: FloatMode::default(),
            scatter: None,
        }
    }

    pub fn cast(x: &Array, to: DType, options: CastOptions) -> Self {
        Self::new([x.clone()], move |graph, x, out| cast(graph, &x[0], to, options, out))
    }

    pub fn on(self, tiles: u32) -> Self {
        Self { tiles, ..self }
    }

    pub fn with(mut self, change: impl FnOnce(&mut FloatMode)) -> Self {
        change(&mut self.mode);
        self
    }

    /// `like` is a result whose type and shape a randomly mapped `out` takes.
    fn add_like(&self, graph: &mut Graph, like: Option<&Tensor>) -> Result<Tensor> {
        let mode = self.mode;
        graph.set_float_mode(move |switches| *switches = mode)?;
        let mut random = self.scatter.filter(|_| like.is_some()).map(Generator::seed_from_u64);
        let mut mapping = |len| {
            random.as_mut().map_or_else(Mapping::default, |random| {
                Mapping::Regions(scattered(random, len, self.tiles))
            })
        };
        let inputs = self
            .inputs
            .iter()
            .map(|values| graph.tensor_from("input", values, &mapping(values.len())));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let out = match like {
            Some(like) => {
                (&graph.mapped_tensor("out", like.dtype(), like.shape(), &mapping(like.len()))?)
                    .into()
            }
            None => "out".into(),
        };
        (self.build)(graph, &inputs, out)
    }

    fn add(&self, to: &mut Graph) -> Result<Tensor> {
        let like = self.scatter.map(|_| self.add_like(&mut graph(self.tiles), None)).transpose()?;
        self.add_like(to, like.as_ref())
    }

    /// Runs once. There must be no warning, so a back end that is named cannot decline.
    pub fn run(&self, options: Options) -> Result<Array> {
        let mut graph = graph(self.tiles);
        let out = self.add(&mut graph)?;
        let mut engine = Engine::with_options(graph, options)?;
        engine.run()?;
        assert_eq!(engine.findings(), []);
        engine.read(&out)
    }

    /// The result on some paths, which must agree even on the bits of NaNs, with no warning.
    #[track_caller]
    pub fn agreed_on(&self, paths: fn(Target) -> Agreement) -> Agreed {
        let agreed = paths(c600(self.tiles)).exact_nans().graph(|graph| self.add(graph));
        let Ok(agreed) = agreed else {
            panic!("{agreed:?}\nfor {:?} under {:?}", self.inputs, self.mode)
        };
        assert_eq!(agreed.warnings(), []);
        agreed
    }

    #[track_caller]
    pub fn reference(&self) -> Agreed {
        self.agreed_on(|target| Agreement::on(target).skip(Backend::Simd).skip(Backend::OpenCl))
    }

    #[track_caller]
    pub fn agreed(&self) -> Agreed {
        self.agreed_on(on_cpu)
    }

    #[track_caller]
    pub fn values<T: Element>(&self) -> Vec<T> {
        self.agreed().output.values().unwrap().to_vec()
    }

    #[track_caller]
    pub fn words(&self) -> Vec<u64> {
        words(&self.agreed().output)
    }
}

fn c600(tiles: u32) -> Target {
    Target::new(Chip::C600).with_tiles(tiles).unwrap()
}

pub fn graph(tiles: u32) -> Graph {
    Graph::new(c600(tiles))
}

pub fn scattered(random: &mut Generator, len: usize, tiles: u32) -> Vec<Region> {
    let mut edges: Vec<_> =
        (0..random.next_u32() % 8).map(|_| random.next_u32() as usize % (len + 1)).collect();
    edges.extend([0, len]);
    edges.sort_unstable();
    edges.windows(2).map(|edge| Region::new(random.next_u32() % tiles, edge[0]..edge[1])).collect()
}

pub fn vector<T: Element>(values: &[T]) -> Array {
    Array::new(&[values.len()], values).unwrap()
}

pub fn from_words(dtype: DType, shape: &[usize], words: impl IntoIterator<Item = u64>) -> Array {
    let bytes: Vec<_> = words
        .into_iter()
        .flat_map(|word| word.to_le_bytes().into_iter().take(dtype.size()))
        .collect();
    Array::from_bytes(dtype, shape, &bytes).unwrap()
}

pub fn words(array: &Array) -> Vec<u64> {
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    array.bytes().chunks(array.dtype().size()).map(word).collect()
}

/// Values of a size that a long sum or product survives.
pub fn moderate(dtype: DType, shape: &[usize], seed: u64) -> Array {
    let mut random = Generator::seed_from_u64(seed);
    let value = |_| {
        let fraction = f64::from(random.next_u32() as i32) / f64::from(1 << 30);
        match dtype {
            DType::F16 => tilesim::f16::from_f32(fraction as f32).to_bits().into(),
            DType::F32 => (fraction as f32).to_bits().into(),
            DType::F64 => (fraction / 1.1).to_bits(),
            _ => (fraction * 8.0) as i64 as u64,
        }
    };
    from_words(dtype, shape, (0..shape.iter().product()).map(value))
}

/// Moderate values, edge cases and raw bit patterns, mixed.
pub fn awkward(dtype: DType, shape: &[usize], seed: u64) -> Array {
    const EDGES: [f64; 16] = [
        0.0,
        1.0,
        0.5,
        2.5,
        3.0,
        6e-8,
        6.1e-5,
        240.0,
        65504.0,
        65519.0,
        65520.0,
        1e-40,
        2_147_483_648.0,
        9.3e18,
        f64::INFINITY,
        f64::NAN,
    ];
    let mut random = Generator::seed_from_u64(!seed);
    let sign = 1 << (8 * dtype.size() - 1);
    let value = |moderate: u64| {
        let (bits, choice) = (random.next_u64(), random.next_u32() as usize);
        let edge = EDGES[choice / 4 % EDGES.len()];
        match (dtype, choice % 4) {
            (DType::Bool, _) => bits & 1,
            (_, 0) => bits,
            (DType::F16, 1) => {
                u64::from(tilesim::f16::from_f32(edge as f32).to_bits()) ^ bits & sign
            }
            (DType::F32, 1) => u64::from((edge as f32).to_bits()) ^ bits & sign,
            (DType::F64, 1) => edge.to_bits() ^ bits & sign,
            (_, 1) => sign - (bits & 1),
            _ => moderate,
        }
    };
    from_words(dtype, shape, words(&moderate(dtype, shape, seed)).into_iter().map(value))
}
