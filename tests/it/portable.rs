//! `table`, `buffer` and `hash`: their vectors, and that neither path nor mapping changes a bit.

use proptest::prelude::*;
use proptest::sample::select;
use tilesim::buffer::{Buffer, Draw, Method};
use tilesim::hash::{self, Seeds};
use tilesim::table::Table;
use tilesim::testing::Agreement;
use tilesim::{
    Array, Backend, DType, Engine, Graph, Mapping, Options, Region, Result, SimdLevel, Target,
    Tensor, verify,
};

use crate::command::repository;
use crate::opencl;
use crate::support::{on_cpu, on_opencl, seeded, tiles};

const FLOATS: &[DType] = &[DType::F16, DType::F32, DType::F64];

fn check_vectors(backend: Backend, options: Options) {
    let options = options.backend(backend);
    for (name, computed) in [("table", 44), ("buffer", 50), ("hash", 82)] {
        let path = repository(&format!("tests/vectors/{name}.jsonl"));
        let verdicts = verify::file(path, &options).unwrap();
        let failure = verdicts.iter().find_map(|verdict| verdict.failure.as_ref());
        assert!(failure.is_none(), "{options:?}: {failure:?}");
        let on_path = verdicts.iter().filter(|verdict| verdict.backend == Some(backend));
        assert_eq!(on_path.count(), computed, "{name}, {options:?}");
    }
}

#[test]
fn vectors_pass_on_every_cpu_path() {
    check_vectors(Backend::Reference, Options::default());
    for level in SimdLevel::available() {
        check_vectors(Backend::Simd, Options::default().simd_level(level));
    }
}

#[test]
fn vectors_pass_on_opencl() {
    let Some(_) = opencl::device() else { return };
    check_vectors(Backend::OpenCl, Options::default());
}

#[derive(Clone, Debug)]
enum Call {
    Table { seed: i64, range: [f64; 2] },
    Hash { seeds: Seeds, range: [f64; 2] },
    HashIntegers { seeds: Seeds, low: i64, span: u64 },
    Buffer { seed: i64, size: u64, skip: u64, amplifier: Option<i64>, draw: Draw },
}

impl Call {
    /// Adds the call twice, so that the second shows the state that the first left.
    fn add(&self, graph: &mut Graph, out: &Tensor) -> Result<()> {
        match *self {
            Self::Table { seed, range: [low, high] } => {
                let mut table = Table::new(Some(seed));
                graph.repeat(2, |graph| table.uniform(graph, out, None, low, high))
            }
            Self::Hash { seeds, range: [low, high] } => hash::uniform(graph, out, seeds, low, high),
            Self::HashIntegers { seeds, low, span } => {
                hash::uniform(graph, out, seeds, low, low.saturating_add_unsigned(span))
            }
            Self::Buffer { seed, size, skip, amplifier, draw } => {
                let buffer = Buffer::new(graph, seed, size)?;
                buffer.rewind(graph, skip)?;
                buffer.reseed(graph, amplifier.unwrap_or(seed))?;
                graph.repeat(2, |graph| buffer.draw(graph, out, draw))
            }
        }
    }

    /// The result on one tile.
    fn run(&self, dtype: DType, len: usize) -> Array {
        let mut graph = Graph::new(tiles(1));
        let out = graph.tensor("out", dtype, &[len]).unwrap();
        self.add(&mut graph, &out).unwrap();
        let mut engine = Engine::new(graph).unwrap();
        engine.run().unwrap();
        engine.read(&out).unwrap()
    }

    /// The result under a mapping, once these paths have agreed on it, even on the bits of NaNs.
    fn agreed(&self, dtype: DType, regions: &[Region], paths: fn(Target) -> Agreement) -> Array {
        let len = regions.iter().map(|region| region.elements.len()).sum();
        let target = tiles(regions.iter().map(|region| region.tile + 1).max().unwrap());
        let mapping = Mapping::Regions(regions.to_vec());
        let agreed = paths(target).exact_nans().graph(|graph| {
            let out = graph.mapped_tensor("out", dtype, &[len], &mapping)?;
            self.add(graph, &out).map(|()| out)
        });
        agreed.unwrap().output
    }
}

/// Numbers of every magnitude up to `bits` bits, with the powers of two and their neighbours.
fn magnitudes(bits: u32) -> impl Strategy<Value = u64> + Clone {
    let any_size = (any::<u64>(), 64 - bits..64).prop_map(|(word, shift)| word >> shift);
    let edges = (0..bits, 0..3u64).prop_map(|(bit, step)| (1 << bit) + step - 1);
    prop_oneof![any_size, edges]
}

fn float_range() -> impl Strategy<Value = [f64; 2]> {
    let scale = select(&[1e-41, 1e-6, 1.0, 1.0, 6e4, 1e20][..]);
    (-1.0..1.0, -1.0..1.0, scale).prop_map(|(low, high, scale)| [low * scale, high * scale])
}

fn draws() -> impl Strategy<Value = (DType, Draw)> {
    use Method::*;
    let plain =
        |dtypes: &'static [DType], methods: &'static [Method]| (select(dtypes), select(methods));
    let integers = (any::<i32>(), magnitudes(31));
    let methods = prop_oneof![
        1 => plain(&[DType::U64], &[NextUint, RelativeUint]).prop_map(|(t, m)| (t, m, Draw::new(m))),
        1 => plain(&[DType::I32], &[NextInt, RelativeInt]).prop_map(|(t, m)| (t, m, Draw::new(m))),
        1 => plain(FLOATS, &[NextMaxT, NextT, RelativeT]).prop_map(|(t, m)| (t, m, Draw::new(m))),
        3 => (select(&[NextInt, RelativeInt][..]), integers).prop_map(|(method, (from, span))| {
            (DType::I32, method, Draw::new(method).range(from, i64::from(from) + span.max(1) as i64))
        }),
        3 => (plain(FLOATS, &[NextT, RelativeT, RelativeUnit]), float_range())
            .prop_map(|((t, m), [from, to])| (t, m, Draw::new(m).range(from, to))),
    ];
    (methods, magnitudes(60)).prop_map(|((dtype, method, draw), index)| match method {
        NextUint | NextInt | NextMaxT | NextT => (dtype, draw),
        _ => (dtype, draw.index(index)),
    })
}

fn calls() -> impl Strategy<Value = (DType, Call)> {
    use DType::*;
    let seeds = || {
        let near_the_top = (magnitudes(32), magnitudes(64));
        near_the_top.prop_map(|(narrow, wide)| Seeds::new(!narrow as u32, !wide))
    };
    let integers = select(&[Bool, I8, U8, I16, U16, I32, U32, I64, U64][..]);
    let low = prop_oneof![-3..3i64, i64::MIN..i64::MAX];
    let state = (any::<i64>(), magnitudes(14), prop_oneof![Just(0), magnitudes(60)]);
    let amplifier = proptest::option::weighted(0.3, magnitudes(64).prop_map(|bits| bits as i64));
    prop_oneof![
        1 => (select(&[F32, F64][..]), any::<i64>(), float_range())
            .prop_map(|(dtype, seed, range)| (dtype, Call::Table { seed, range })),
        3 => (select(&[F16, F32][..]), seeds(), float_range())
            .prop_map(|(dtype, seeds, range)| (dtype, Call::Hash { seeds, range })),
        6 => (integers, seeds(), low, magnitudes(64)).prop_map(|(dtype, seeds, low, span)| {
            (dtype, Call::HashIntegers { seeds, low, span: span.max(1) })
        }),
        20 => (draws(), state, amplifier).prop_map(|((dtype, draw), (seed, size, skip), amplifier)| {
            (dtype, Call::Buffer { seed, size: size.max(1), skip, amplifier, draw })
        }),
    ]
}

/// Pieces of any length on any of a few tiles, so that a tile often has several.
fn mappings() -> impl Strategy<Value = Vec<Region>> {
    let piece = (0..5u32, prop_oneof![1..10usize, 240..270usize, 1..700usize]);
    proptest::collection::vec(piece, 1..8).prop_map(|pieces| {
        let mut end = 0;
        let region = |(tile, len)| {
            end += len;
            Region::new(tile, end - len..end)
        };
        pieces.into_iter().map(region).collect()
    })
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn neither_path_nor_mapping_changes_a_bit((dtype, call) in calls(), regions in mappings()) {
        let mapped = call.agreed(dtype, &regions, on_cpu);
        prop_assert!(mapped.bytes() == call.run(dtype, mapped.len()).bytes());
    }
}

#[test]
fn opencl_gives_the_reference_bits() {
    let Some(_) = opencl::device() else { return };
    proptest!(seeded(200), |((dtype, call) in calls(), regions in mappings())| {
        call.agreed(dtype, &regions, on_opencl);
    });
}

/// Outputs this large take the stores that bypass the cache, and go round the table.
#[test]
fn large_outputs_agree_from_any_alignment() {
    let region =
        |tile: u32| Region::new(tile, tile as usize * 33_001..(tile as usize + 1) * 33_001);
    let regions: Vec<_> = (0..65).map(region).collect();
    let draw = Draw::new(Method::RelativeUnit);
    for call in [
        Call::Table { seed: 1, range: [-1.0, 3.0] },
        Call::Hash { seeds: Seeds::new(1, 2), range: [-1.0, 3.0] },
        Call::Buffer { seed: 1, size: 100_003, skip: 7, amplifier: None, draw },
    ] {
        call.agreed(DType::F32, &regions, on_cpu);
    }
}

const SAMPLES: usize = 40_000;

fn sample(dtype: DType, call: &Call) -> Vec<f64> {
    let array = call.run(dtype, SAMPLES);
    match dtype {
        DType::I32 => array.values::<i32>().unwrap().iter().map(|&x| x.into()).collect(),
        DType::U32 => array.values::<u32>().unwrap().iter().map(|&x| x.into()).collect(),
        _ => array.values::<f32>().unwrap().iter().map(|&x| x.into()).collect(),
    }
}

/// Pearson's statistic over 16 equal bins. An even sample passes 60 less than once in a million.
fn unevenness(values: &[f64], low: f64, high: f64) -> f64 {
    let mut bins = [0.0; 16];
    for value in values {
        assert!((low..=high).contains(value), "{value} is outside {low} to {high}");
        bins[(((value - low) / (high - low) * 16.0) as usize).min(15)] += 1.0;
    }
    let even = values.len() as f64 / 16.0;
    bins.iter().map(|count| (count - even) * (count - even) / even).sum()
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn samples_cover_their_range_evenly(seed in any::<i64>(), low in -999..999i32, width in 1..99i32) {
        let (span, seeds) = (16 * width, Seeds::new(seed as u32, 0));
        let range = [low, low + span].map(f64::from);
        let buffer = |method, size| {
            let draw = Draw::new(method).range(low, low + span);
            Call::Buffer { seed, size, skip: 0, amplifier: None, draw }
        };
        for (dtype, call) in [
            (DType::F32, Call::Table { seed, range }),
            (DType::F32, Call::Hash { seeds, range }),
            (DType::I32, Call::HashIntegers { seeds, low: low.into(), span: span as u64 }),
            (DType::F32, buffer(Method::NextT, 1 << 20)),
            (DType::I32, buffer(Method::NextInt, 1 << 20)),
            (DType::F32, buffer(Method::RelativeUnit, 1000)),
            (DType::I32, buffer(Method::RelativeInt, 1000)),
        ] {
            let values = sample(dtype, &call);
            prop_assert!(unevenness(&values, range[0], range[1]) < 60.0, "{call:?}");
            prop_assert!(dtype == DType::F32 || !values.contains(&range[1]), "{call:?}");
        }
    }

    #[test]
    fn the_documented_departures_are_there(seed in any::<u32>()) {
        let biased = Call::HashIntegers { seeds: Seeds::new(seed, 0), low: 0, span: 3 << 30 };
        let lowest_third = sample(DType::U32, &biased).into_iter().filter(|&x| x < (1 << 30).into());
        prop_assert!((lowest_third.count() as f64 / SAMPLES as f64 - 0.5).abs() < 0.02);

        let draw = Draw::new(Method::RelativeT);
        let wide = Call::Buffer { seed: seed.into(), size: 1 << 20, skip: 0, amplifier: None, draw };
        prop_assert!(unevenness(&sample(DType::F32, &wide), 0.0, 4_294_967_296.0) < 60.0);
    }
}
