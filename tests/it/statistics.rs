//! Chi-square and Kolmogorov-Smirnov tests of each distribution, against what its algorithm should
//! give from perfect bits. Run with `--nocapture` to see the p-values.

#![allow(clippy::disallowed_methods, reason = "a p-value need not be the same to the last bit")]

use statrs::distribution::{ChiSquared, ContinuousCDF, Normal};
use tilesim::poprand;
use tilesim::{
    Array, DType, Engine, Generator, Graph, Mapping, Profile, Result, Seed, Target, Tensor, f16,
};

/// A p-value below this rejects. The seeds are fixed, so every run gives the same ones.
const REJECT: f64 = 1e-4;
const SEED: Seed = Seed::new(1, 2);
const CELLS: u32 = 4096;

/// Ascending values, each with the probability of a sample above the one before and up to it.
struct Law(Vec<(f64, f64)>);

impl Law {
    fn of_weights(weights: impl Iterator<Item = (f64, f64)>) -> Self {
        let mut weights: Vec<_> = weights.collect();
        weights.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
        let merge =
            |same: &[(f64, f64)]| (same[0].0, same.iter().map(|(_, weight)| weight / total).sum());
        Self(weights.chunk_by(|a, b| a.0 == b.0).map(merge).collect())
    }

    fn of_quantiles(quantile: impl Fn(f64) -> f64) -> Self {
        Self::of_weights(
            (1..=CELLS).map(|cell| (quantile(f64::from(cell) / f64::from(CELLS)), 1.0)),
        )
    }

    /// The p-values of the chi-square test and of the Kolmogorov-Smirnov test.
    fn test(&self, samples: &[f64]) -> [f64; 2] {
        let n = samples.len() as f64;
        let mut counts = vec![0.0; self.0.len()];
        for &sample in samples {
            let cell = self.0.partition_point(|&(edge, _)| edge < sample);
            *counts.get_mut(cell).unwrap_or_else(|| panic!("{sample} is out of range")) += 1.0;
        }
        let cells = || counts.iter().zip(&self.0).map(|(&count, (_, p))| (count, p * n));
        [chi_square(cells()), kolmogorov_smirnov(cells(), n)]
    }
}

/// Takes each cell's observed and expected count.
fn chi_square(cells: impl Iterator<Item = (f64, f64)>) -> f64 {
    // The statistic has its distribution only when no cell is nearly empty.
    const FEWEST: f64 = 20.0;
    let mut pooled: Vec<(f64, f64)> = Vec::new();
    for (observed, expected) in cells {
        match pooled.last_mut() {
            Some(last) if last.1 < FEWEST => *last = (last.0 + observed, last.1 + expected),
            _ => pooled.push((observed, expected)),
        }
    }
    if let Some(rest) = pooled.pop_if(|last| last.1 < FEWEST) {
        let last = pooled.last_mut().unwrap();
        *last = (last.0 + rest.0, last.1 + rest.1);
    }
    let statistic =
        pooled.iter().map(|(observed, expected)| (observed - expected).powi(2) / expected);
    ChiSquared::new(pooled.len() as f64 - 1.0).unwrap().sf(statistic.sum())
}

/// By Kolmogorov's limiting series, which errs toward passing when there are few cells.
fn kolmogorov_smirnov(cells: impl Iterator<Item = (f64, f64)>, n: f64) -> f64 {
    let (_, widest) = cells.fold((0.0, 0.0f64), |(gap, widest), (observed, expected)| {
        let gap = gap + observed - expected;
        (gap, widest.max(f64::abs(gap)))
    });
    let squared = widest * widest / n;
    let term = |k: i32| (-1f64).powi(k - 1) * (-2.0 * f64::from(k * k) * squared).exp();
    if squared < 0.01 { 1.0 } else { 2.0 * (1..=100).map(term).sum::<f64>() }
}

/// `grand`: twelve 5-bit fields summed, centred, and divided by 32.
fn grand() -> impl Iterator<Item = (f64, f64)> + Clone {
    let add_field = |ways: Vec<f64>, _| {
        let reach = |sum: usize| {
            ways[sum.saturating_sub(31)..ways.len().min(sum + 1)].iter().sum::<f64>() / 32.0
        };
        (0..ways.len() + 31).map(reach).collect()
    };
    (0..).zip((0..12).fold(vec![1.0], add_field)).map(|(sum, p)| (f64::from(sum - 186) / 32.0, p))
}

/// A lane that finds no value within `bound` in so many tries is left at the mean.
fn truncated(bound: f64, tries: i32) -> Law {
    let inside = grand().filter(move |(value, _)| value.abs() <= bound);
    let accepted: f64 = inside.clone().map(|(_, p)| p).sum();
    let gave_up = (1.0 - accepted).powi(tries);
    Law::of_weights(
        inside.map(|(value, p)| (value, p / accepted * (1.0 - gave_up))).chain([(0.0, gave_up)]),
    )
}

/// Four neighbouring masks as one number, so that lanes and workers must be independent too.
fn mask_patterns(samples: Vec<f64>) -> Vec<f64> {
    let pattern = |four: &[f64]| four.iter().fold(0.0, |all, &x| 2.0 * all + f64::from(x != 0.0));
    samples.chunks_exact(4).map(pattern).collect()
}

fn mask_law(prob: f64) -> Law {
    let p = (prob * 65536.0).trunc() / 65536.0;
    let weight = |kept: u32| p.powi(kept as i32) * (1.0 - p).powi(4 - kept as i32);
    Law::of_weights((0..16u32).map(|pattern| (pattern.into(), weight(pattern.count_ones()))))
}

type Op = fn(&mut Graph, &Tensor) -> Result<()>;

struct Case {
    name: &'static str,
    dtype: DType,
    op: Op,
    law: Law,
}

fn cases(profile: Profile) -> Vec<Case> {
    use DType::{F16, F32, I32};

    let half = |x: f64| f16::from_f32(x as f32).to_f64();
    let unit_f16 =
        (0..65536).map(|u| (half(half((f64::from(u) + 0.5) / 65536.0 - 0.5) + 0.5), 1.0));
    let model_f16 = (0..65536).map(|u| (half(half(f64::from(u) / 65536.0 - 0.5) + 0.5), 1.0));
    let on_chip = profile == Profile::Hardware;
    let unit_f16 = if on_chip { Law::of_weights(unit_f16) } else { Law::of_weights(model_f16) };
    let log_f16 =
        (0..1 << 20).map(|u| (half(2f64.powf((f64::from(u) + 0.5) / f64::from(1 << 20))), 1.0));
    let log_i32 = (1..100).map(f64::from).map(|k| (k, (1.0 + 1.0 / k).ln()));
    let case = |name, dtype, op: Op, law| Case { name, dtype, op, law };
    let mut cases = vec![
        case(
            "uniform",
            F32,
            |g, x| poprand::uniform(g, x, -1.0, 3.0),
            Law::of_quantiles(|q| 4.0 * q - 1.0),
        ),
        case("uniform", F16, |g, x| poprand::uniform(g, x, 0.0, 1.0), unit_f16),
        case(
            "uniform, narrow",
            I32,
            |g, x| poprand::uniform(g, x, -5.0, 94.0),
            Law::of_weights((-5..95).map(|k| (k.into(), 1.0))),
        ),
        case(
            "uniform, wide",
            I32,
            |g, x| poprand::uniform(g, x, 1.0, 1e9),
            Law::of_quantiles(|q| q * 1e9),
        ),
        case(
            "uniform, full",
            I32,
            |g, x| poprand::uniform(g, x, i32::MIN.into(), i32::MAX.into()),
            Law::of_quantiles(|q| (q - 0.5) * 2f64.powi(32)),
        ),
        case(
            "log-uniform",
            F32,
            |g, x| poprand::log_uniform(g, x, 1.0, 1024.0, 2.0),
            Law::of_quantiles(|q| 1024f64.powf(q)),
        ),
        case(
            "log-uniform",
            F16,
            |g, x| poprand::log_uniform(g, x, 1.0, 2.0, 2.0),
            Law::of_weights(log_f16),
        ),
        case(
            "log-uniform",
            I32,
            |g, x| poprand::log_uniform(g, x, 1.0, 100.0, 2.0),
            Law::of_weights(log_i32),
        ),
        case("mask: bernoulli", I32, |g, x| poprand::bernoulli(g, x, 0.3), mask_law(0.3)),
    ];
    for dtype in [F32, F16] {
        // The chip's library misreads an f16 `alpha`.
        let bound = if dtype == F16 && on_chip { f16::from_bits(0x3fa6).to_f64() } else { 1.3 };
        let mut cut = truncated(bound, if on_chip { 7 } else { 99 });
        // Where the model gives up, in under 1 lane of 10,000, it draws anywhere up to `alpha`.
        cut.0.last_mut().unwrap().0 = bound;
        cases.extend([
            case(
                "normal",
                dtype,
                |g, x| poprand::normal(g, x, 1.0, 2.0),
                Law::of_weights(grand().map(|(g, p)| (2.0 * g + 1.0, p))),
            ),
            case(
                "truncated normal",
                dtype,
                |g, x| poprand::truncated_normal(g, x, 0.0, 1.0, 1.3),
                cut,
            ),
            case("mask: bernoulli", dtype, |g, x| poprand::bernoulli(g, x, 0.3), mask_law(0.3)),
            case(
                "mask: dropout",
                dtype,
                |g, x| poprand::dropout(g, x, x, 0.8, 1.25),
                mask_law(0.8),
            ),
        ]);
    }
    cases
}

/// Runs `op` over a tensor of ones, with each worker's generator as `start` gives it.
fn sample(
    profile: Profile,
    tiles: u32,
    len: usize,
    (dtype, op): (DType, Op),
    start: fn(u32, u32) -> Generator,
) -> Vec<f64> {
    let mut graph = Graph::new(Target::default().with_tiles(tiles).unwrap());
    graph.set_profile(profile);
    let ones = match dtype {
        DType::F16 => Array::new(&[len], &vec![f16::ONE; len]),
        DType::F32 => Array::new(&[len], &vec![1f32; len]),
        _ => Array::new(&[len], &vec![1; len]),
    };
    let x = graph.tensor_from("x", &ones.unwrap(), &Mapping::default()).unwrap();
    op(&mut graph, &x).unwrap();
    let mut engine = Engine::new(graph).unwrap();
    for (tile, worker) in (0..tiles).flat_map(|tile| (0..6).map(move |worker| (tile, worker))) {
        engine.set_generator(tile, worker, start(tile, worker)).unwrap();
    }
    engine.run().unwrap();
    let values = engine.read(&x).unwrap();
    match dtype {
        DType::F16 => values.values::<f16>().unwrap().iter().map(|x| x.to_f64()).collect(),
        DType::F32 => values.values::<f32>().unwrap().iter().map(|&x| x.into()).collect(),
        _ => values.values::<i32>().unwrap().iter().map(|&x| x.into()).collect(),
    }
}

fn seeded(tile: u32, worker: u32) -> Generator {
    Generator::seeded(SEED, tile, worker)
}

/// Each case's name and p-values.
fn p_values(
    profile: Profile,
    tiles: u32,
    len: usize,
    start: fn(u32, u32) -> Generator,
) -> Vec<(String, [f64; 2])> {
    let run = |Case { name, dtype, op, law }| {
        let samples = sample(profile, tiles, len, (dtype, op), start);
        let p = law.test(&if name.starts_with("mask") { mask_patterns(samples) } else { samples });
        println!(
            "{profile} {name} {dtype}: chi-square {:.4}, Kolmogorov-Smirnov {:.4}",
            p[0], p[1]
        );
        (format!("{profile} {name} {dtype}"), p)
    };
    cases(profile).into_iter().map(run).collect()
}

fn passes([chi_square, kolmogorov_smirnov]: [f64; 2]) -> bool {
    // Counts that fit too well are not random either.
    (REJECT..1.0 - REJECT).contains(&chi_square) && kolmogorov_smirnov >= REJECT
}

fn rejects(p: [f64; 2]) -> bool {
    p.iter().all(|&p| p < REJECT)
}

#[test]
fn each_distribution_follows_its_law() {
    // The model repeats its stream on every tile, so it gets one.
    for (profile, tiles, len) in [
        (Profile::Hardware, 64, 1 << 20),
        (Profile::Model, 1, 1 << 17),
        (Profile::ModelAox, 1, 1 << 17),
    ] {
        for (name, p) in p_values(profile, tiles, len, seeded) {
            assert!(passes(p), "{name}: {p:?}");
        }
    }
}

#[test]
fn a_generator_that_ignores_its_tile_is_rejected() {
    for (name, p) in p_values(Profile::Hardware, 256, 1 << 18, |_, worker| seeded(0, worker)) {
        assert!(rejects(p), "{name}: {p:?}");
    }
}

#[test]
fn a_generator_with_one_stuck_bit_is_rejected() {
    let test = |stuck: u64| {
        let mut generator = seeded(0, 0);
        let fields =
            |bits: u64| (0..12).map(|field| (bits >> (5 * field) & 31) as f64).sum::<f64>();
        let samples: Vec<_> =
            (0..1 << 20).map(|_| (fields(generator.urand64() | stuck) - 186.0) / 32.0).collect();
        Law::of_weights(grand()).test(&samples)
    };
    assert!(passes(test(0)) && rejects(test(1)));
}

#[test]
fn normal_is_not_a_true_normal() {
    let samples = sample(
        Profile::Hardware,
        64,
        1 << 20,
        (DType::F32, |g, x| poprand::normal(g, x, 0.0, 1.0)),
        seeded,
    );
    assert!(rejects(Law::of_quantiles(|q| Normal::standard().inverse_cdf(q)).test(&samples)));
}

/// The p-values of the joint distribution of pairs of values between 0 and 1.
fn test_pairs(pairs: impl Iterator<Item = (f64, f64)>) -> [f64; 2] {
    let joined: Vec<_> = pairs.map(|(a, b)| ((a * 8.0).floor() + b) / 8.0).collect();
    Law::of_quantiles(|q| q).test(&joined)
}

fn uniform(tiles: u32, on_a_tile: usize, start: fn(u32, u32) -> Generator) -> Vec<f64> {
    let op: Op = |graph, x| poprand::uniform(graph, x, 0.0, 1.0);
    sample(Profile::Hardware, tiles, tiles as usize * on_a_tile, (DType::F32, op), start)
}

#[test]
fn neighbouring_streams_are_independent_along_their_length() {
    const ON_A_TILE: usize = 12 * 8000;
    let x = uniform(2, ON_A_TILE, seeded);
    for (neighbour, distance) in [("lane", 1), ("worker", 2), ("draw", 12), ("tile", ON_A_TILE)] {
        let p = test_pairs((0..ON_A_TILE).step_by(24).map(|at| (x[at], x[at + distance])));
        assert!(passes(p), "the next {neighbour}: {p:?}");
    }
}

/// A weakness of the chip's seeding, which the manual describes.
#[test]
fn neighbouring_workers_are_related_at_one_position_across_tiles() {
    const ON_A_TILE: usize = 96;
    let chi_square = |start, at: usize| {
        let x = uniform(1472, ON_A_TILE, start);
        test_pairs(x.chunks(ON_A_TILE).map(|tile| (tile[at], tile[at + 2])))[0]
    };
    let unrelated: fn(u32, u32) -> Generator =
        |tile, worker| Generator::seeded(SEED.with_hashing(true), tile, worker);
    for at in (0..ON_A_TILE).step_by(12) {
        assert!(chi_square(seeded, at) < REJECT, "element {at}");
        assert!(chi_square(unrelated, at) > REJECT, "element {at}");
    }
}

/// The root mean square of the correlations between the tensors of some seeds, as a multiple of
/// that of independent tensors.
fn correlation_between_seeds(on_a_tile: usize, seeds: impl Iterator<Item = Seed>) -> f64 {
    let len = 1472 * on_a_tile;
    let standardised = |seed| {
        let mut graph = Graph::new(Target::default());
        let x = graph.tensor("x", DType::F32, &[len]).unwrap();
        poprand::set_seed(&mut graph, seed).unwrap();
        poprand::uniform(&mut graph, &x, 0.0, 1.0).unwrap();
        let mut engine = Engine::new(graph).unwrap();
        engine.run().unwrap();
        let x = engine.read(&x).unwrap();
        let x = x.values::<f32>().unwrap().iter().map(|&value| f64::from(value));
        let mean = x.clone().sum::<f64>() / len as f64;
        let norm = x.clone().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt();
        x.map(|value| (value - mean) / norm).collect::<Vec<_>>()
    };
    let tensors: Vec<_> = seeds.map(standardised).collect();
    let mut squares = Vec::new();
    for (position, a) in tensors.iter().enumerate() {
        for b in &tensors[..position] {
            squares.push(a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>().powi(2));
        }
    }
    (squares.iter().sum::<f64>() / squares.len() as f64 * len as f64).sqrt()
}

/// Another, which misleads a sweep over seeds.
#[test]
fn tensors_of_different_seeds_are_correlated_unless_the_seeds_are_hashed() {
    let [chip, hashed] = [false, true].map(|hashed| {
        correlation_between_seeds(48, (1..=16).map(|a| Seed::new(a, 0).with_hashing(hashed)))
    });
    println!("times the independent level: {chip:.1} as on the chip, {hashed:.2} if hashed");
    assert!(chip > 15.0 && (0.8..1.2).contains(&hashed));
}

/// Another, of the state in which a program is loaded.
#[test]
fn the_first_unseeded_draws_lie_at_the_ends_of_the_range() {
    let x = uniform(1472, 36, Generator::at_program_load);
    let mut first_grains = x.chunks(36).flat_map(|tile| tile[..12].chunks(2));
    assert!(first_grains.all(|grain| grain[0] < 0.023 && grain[1] > 0.968));
}
