//! Properties of the `poprand` codelets, on every CPU path.

use proptest::prelude::*;
use tilesim::{
    Backend, Code, DType, Engine, Generator, Graph, Mapping, Options, Profile, Region, Result,
    Seed, Target, Tensor, f16, poprand,
};

use crate::opencl::noise;
use crate::support::{on_cpu, seeded, tiles};

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Uniform(f64, f64),
    Normal(f64, f64),
    Truncated(f64, f64, f64),
    Bernoulli(f64),
    Dropout(f64, f64),
    LogUniform(f64, f64, f64),
}

impl Op {
    /// Only dropout reads `x`.
    pub fn add(self, graph: &mut Graph, x: &Tensor, out: &Tensor) -> Result<()> {
        match self {
            Self::Uniform(min, max) => poprand::uniform(graph, out, min, max),
            Self::Normal(mean, std_dev) => poprand::normal(graph, out, mean, std_dev),
            Self::Truncated(mean, std_dev, alpha) => {
                poprand::truncated_normal(graph, out, mean, std_dev, alpha)
            }
            Self::Bernoulli(prob) => poprand::bernoulli(graph, out, prob),
            Self::Dropout(keep, scale) => poprand::dropout(graph, x, out, keep, scale),
            Self::LogUniform(min, max, base) => poprand::log_uniform(graph, out, min, max, base),
        }
    }
}

#[derive(Clone, Debug)]
struct Job {
    op: Op,
    dtype: DType,
    profile: Profile,
    /// Each region's tile and length.
    regions: Vec<(u32, usize)>,
    seed: u32,
}

impl Job {
    fn new(op: Op, dtype: DType, regions: &[(u32, usize)]) -> Self {
        Self { op, dtype, profile: Profile::Hardware, regions: regions.to_vec(), seed: 1 }
    }

    fn target(&self) -> Target {
        tiles(self.regions.iter().map(|(tile, _)| tile + 1).max().unwrap_or(1))
    }

    fn add(&self, graph: &mut Graph) -> Result<Tensor> {
        let (mut regions, mut len) = (Vec::new(), 0);
        for &(tile, size) in &self.regions {
            regions.push(Region::new(tile, len..len + size));
            len += size;
        }
        let mapping = Mapping::Regions(regions);
        let out = graph.mapped_tensor("out", self.dtype, &[len], &mapping)?;
        let x = graph.tensor_from("x", &noise(self.dtype, len), &mapping)?;
        graph.set_profile(self.profile);
        poprand::set_seed(graph, Seed::new(self.seed, 2).with_warmup(self.seed % 400))?;
        self.op.add(graph, &x, &out).map(|()| out)
    }

    fn run(&self) -> (Engine, Tensor) {
        let mut graph = Graph::new(self.target());
        let out = self.add(&mut graph).unwrap();
        let mut engine = Engine::new(graph).unwrap();
        engine.run().unwrap();
        (engine, out)
    }

    fn samples(&self) -> Vec<f64> {
        let (mut engine, out) = self.run();
        let out = engine.read(&out).unwrap();
        match self.dtype {
            DType::F16 => out.values::<f16>().unwrap().iter().map(|x| x.to_f64()).collect(),
            DType::I32 => out.values::<i32>().unwrap().iter().map(|&x| x.into()).collect(),
            _ => out.values::<f32>().unwrap().iter().map(|&x| x.into()).collect(),
        }
    }

    fn warns(&self) -> bool {
        self.run().0.findings().iter().any(|finding| finding.code == Code::LibraryFault)
    }

    #[track_caller]
    fn assert_agrees(&self) {
        on_cpu(self.target()).graph(|graph| self.add(graph)).unwrap();
    }
}

/// Ordinary values, and those at which f16 saturates or f32 flushes.
fn magnitude() -> impl Strategy<Value = f64> {
    let scale = prop_oneof![4 => Just(1.0), 1 => Just(3e4), 1 => Just(1e-6), 1 => Just(1e-37), 1 => Just(0.0), 1 => Just(1e38)];
    (prop_oneof![3 => 0.01..2.0, 1 => Just(0.5)], scale)
        .prop_map(|(x, scale): (f64, f64)| x * scale)
}

fn signed() -> impl Strategy<Value = f64> {
    (magnitude(), any::<bool>()).prop_map(|(x, negative)| if negative { -x } else { x })
}

fn typed_op() -> impl Strategy<Value = (Op, DType)> {
    let floats = || prop::sample::select(&[DType::F32, DType::F16][..]);
    let all = || prop::sample::select(&[DType::F32, DType::F16, DType::I32][..]);
    let probability = || prop_oneof![6 => 0.0..1.0, 1 => Just(0.0), 1 => Just(1.0)];
    let integers = (any::<i32>(), 0..=32u32).prop_map(|(min, bits)| {
        let min = if bits == 32 { i32::MIN } else { min };
        (
            Op::Uniform(
                min.into(),
                (f64::from(min) + ((1u64 << bits) - 1) as f64).min(i32::MAX.into()),
            ),
            DType::I32,
        )
    });
    prop_oneof![
        ((signed(), magnitude()).prop_map(|(min, width)| Op::Uniform(min, min + width)), floats()),
        integers,
        ((signed(), magnitude()).prop_map(|(mean, std_dev)| Op::Normal(mean, std_dev)), floats()),
        (
            (signed(), magnitude(), 0.05..7.0)
                .prop_map(|(mean, std_dev, alpha)| Op::Truncated(mean, std_dev, alpha)),
            floats()
        ),
        (probability().prop_map(Op::Bernoulli), all()),
        ((probability(), signed()).prop_map(|(keep, scale)| Op::Dropout(keep, scale)), floats()),
        (
            (1..100u32, 1..60_000u32, 1.5..12.0).prop_map(|(min, width, base)| Op::LogUniform(
                min.into(),
                (min + width).into(),
                base
            )),
            all()
        ),
    ]
}

fn job() -> impl Strategy<Value = Job> {
    // Lengths around a grain, a round of six workers and a block.
    let regions = prop::collection::vec(
        (0..9u32, prop_oneof![0..30usize, 90..100usize, 180..700usize]),
        1..12,
    );
    let profile = prop_oneof![4 => Just(Profile::Hardware), 1 => Just(Profile::Model), 1 => Just(Profile::ModelAox)];
    (typed_op(), profile, regions, any::<u32>())
        .prop_map(|((op, dtype), profile, regions, seed)| Job { op, dtype, profile, regions, seed })
        .prop_filter("refused parameters", |job| {
            !matches!(job.add(&mut Graph::new(job.target())), Err(tilesim::Error::Invalid { .. }))
        })
}

fn moments(samples: &[f64]) -> (f64, f64) {
    let mean = samples.iter().sum::<f64>() / samples.len() as f64;
    (mean, samples.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / samples.len() as f64)
}

const MANY: &[(u32, usize)] = &[(0, 10_000), (1, 10_000), (2, 10_000), (3, 10_000)];

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn every_cpu_path_writes_each_element_alike(job in job()) {
        job.assert_agrees();
    }

    #[test]
    fn uniform_samples_lie_in_range_unless_a_fault_is_announced(min in signed(), width in 0.001..100.0, half: bool, seed: u32) {
        let (min, dtype) = (min.clamp(-1e3, 1e3), if half { DType::F16 } else { DType::F32 });
        let job = Job { seed, ..Job::new(Op::Uniform(min, min + width), dtype, &[(0, 3000)]) };
        let is_inside = job.samples().iter().all(|x| (min..=min + width).contains(x));
        prop_assert!(is_inside || half && job.warns());
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn means_and_variances_are_right(mean in -5.0..5.0f64, spread in 0.5..4.0f64, half: bool, seed: u32) {
        let dtype = if half { DType::F16 } else { DType::F32 };
        // Twelve fields of 5 bits have a variance of 1023, and `grand` divides by 32.
        let cases = [(Op::Uniform(mean - spread, mean + spread), 1.0 / 3.0), (Op::Normal(mean, spread), 1023.0 / 1024.0)];
        for (op, variance) in cases {
            let (got_mean, got_variance) = moments(&Job { seed, ..Job::new(op, dtype, MANY) }.samples());
            prop_assert!((got_mean - mean).abs() < 0.03 * spread, "{op:?}: {got_mean}");
            prop_assert!((got_variance / (variance * spread * spread) - 1.0).abs() < 0.04, "{op:?}: {got_variance}");
        }
    }

    #[test]
    fn the_bernoulli_rate_is_right(prob in 0.0..1.0f64, dtype in prop::sample::select(&[DType::F32, DType::F16, DType::I32][..]), seed: u32) {
        let samples = Job { seed, ..Job::new(Op::Bernoulli(prob), dtype, MANY) }.samples();
        prop_assert!(samples.iter().all(|&x| x == 0.0 || x == 1.0));
        prop_assert!((moments(&samples).0 - prob).abs() < 0.013);
    }

    #[test]
    fn other_samples_lie_in_range(min in 1..50u32, width in 1..5000u32, alpha in 0.3..3.0f64, seed: u32) {
        let (min, max) = (f64::from(min), f64::from(min + width));
        let all_within = |op, dtype, low, high| Job { seed, ..Job::new(op, dtype, &[(0, 4000)]) }.samples().iter().all(|x| (low..=high).contains(x));
        prop_assert!(all_within(Op::Uniform(min, max), DType::I32, min, max));
        prop_assert!(all_within(Op::Truncated(0.0, 1.0, alpha), DType::F32, -alpha, alpha));
        for dtype in [DType::F32, DType::F16, DType::I32] {
            prop_assert!(all_within(Op::LogUniform(min, max, 10.0), dtype, min, max));
        }
    }
}

/// Large outputs take streaming stores, from each tile's first whole cache line on.
#[test]
fn streamed_output_equals_reference() {
    let ops = [
        (Op::Uniform(-1.0, 3.0), DType::F32),
        (Op::Uniform(0.0, 1e9), DType::I32),
        (Op::Uniform(0.0, 9.0), DType::I32),
        (Op::Dropout(0.7, 1.5), DType::F16),
    ];
    for (op, dtype) in ops {
        let size = |tile: u32| if tile == 5 { 4 } else { 60_000 + 4 * tile as usize };
        let regions: Vec<_> = (0..150 / dtype.size() as u32)
            .map(|tile| (tile, size(tile)))
            .chain([(99, 3)])
            .collect();
        Job::new(op, dtype, &regions).assert_agrees();
    }
}

#[test]
fn faults_of_the_library_warn_only_where_they_apply() {
    let warns = |op, dtype, len| Job::new(op, dtype, &[(0, len)]).warns();
    assert!(
        warns(Op::Truncated(0.0, 1.0, 1.3), DType::F16, 8)
            && !warns(Op::Truncated(0.0, 1.0, 2.0), DType::F16, 7)
    );
    assert!(
        warns(Op::Truncated(0.0, 1.0, 2.0), DType::F32, 7)
            && !warns(Op::Truncated(0.0, 1.0, 1.3), DType::F32, 8)
    );
    assert!(
        warns(Op::Uniform(0.0, 9.0), DType::I32, 8)
            && !warns(Op::Uniform(i32::MIN.into(), i32::MAX.into()), DType::I32, 8)
    );
    assert!(
        warns(Op::Uniform(0.1, 0.7), DType::F16, 8)
            && !warns(Op::Uniform(-1.0, 1.0), DType::F16, 8)
    );
}

#[test]
fn an_own_seed_leaves_the_streams_as_they_were() -> Result<()> {
    let mut graph = Graph::new(tiles(3));
    let [own, seeded] =
        ["own", "seeded"].map(|name| graph.tensor(name, DType::F32, &[100]).unwrap());
    let state = graph.tensor("state", DType::U32, &[3, 6, 4])?;
    poprand::with_seed(&mut graph, Seed::new(4, 5), |graph| {
        poprand::normal(graph, &own, 0.0, 1.0)
    })?;
    poprand::get_state(&mut graph, &state)?;
    poprand::set_seed(&mut graph, Seed::new(4, 5))?;
    poprand::normal(&mut graph, &seeded, 0.0, 1.0)?;
    let mut engine = Engine::new(graph)?;
    engine.run()?;
    assert_eq!(engine.read(&own)?, engine.read(&seeded)?);
    assert_eq!(
        engine.read(&state)?.values::<u32>()?[4 * 13..][..4],
        Generator::at_program_load(2, 1).registers()
    );
    Ok(())
}

#[test]
fn stochastic_f16_samples_take_the_reference_path_with_a_warning() -> Result<()> {
    let mut graph = Graph::new(tiles(1));
    let out = graph.tensor("out", DType::F16, &[4])?;
    poprand::uniform(&mut graph, &out, 0.0, 0.3)?;
    let mut engine = Engine::with_options(graph, Options::default().backend(Backend::Simd))?;
    engine.float_mode().esr = true;
    engine.run()?;
    assert_eq!(engine.paths().backend(), Some(Backend::Reference));
    assert!(engine.findings().iter().any(|finding| finding.code == Code::Declined));
    // Two conversions, the grain, its multiply and add, and the draw ahead.
    let mut expected = Generator::at_program_load(0, 0);
    expected.skip(6);
    assert_eq!(engine.generators()?[0][0], expected);
    Ok(())
}
