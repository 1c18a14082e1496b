//! A random vertex of one's own, with a fast form, and its tests.
//!
//! ```text
//! cargo run --example own_vertex
//! cargo test --example own_vertex
//! ```

use tilesim::rng::f32sufromui;
use tilesim::testing::{Agreed, Agreement, Failure};
use tilesim::{
    Backend, ComputeSet, DType, Fault, Generator, Outcome, Output, Seed, SimdLevel, Target, Tile,
    Vertex, WORKERS, Worker, poprand,
};

/// Samples from a triangle that peaks at 0 and falls to nothing at `-width` and `width`.
struct Triangular {
    width: f32,
    out: Output<f32>,
}

impl Triangular {
    /// The sum of two uniform values from -1/2 to 1/2, which the halves of one draw give.
    fn sample(&self, generator: &mut Generator) -> f32 {
        let bits = generator.urand64();
        self.width * (f32sufromui(bits as u32) + f32sufromui((bits >> 32) as u32))
    }
}

impl Vertex for Triangular {
    /// The definition: worker `w` makes elements `w`, `w + 6`, `w + 12` and so on.
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        for index in (worker.id() as usize..self.out.len()).step_by(WORKERS) {
            let sample = self.sample(worker.rng());
            worker.store(self.out, index, sample)?;
        }
        Ok(())
    }

    /// The same, a row of six at a time. The streams are independent, so the CPU overlaps them.
    fn batch(group: &mut [(&Self, Tile<'_>)], _: SimdLevel) -> Outcome {
        for (vertex, tile) in group {
            let (out, generators) = tile.output_and_generators(vertex.out);
            for row in out.chunks_mut(WORKERS) {
                for (element, generator) in row.iter_mut().zip(generators.iter_mut()) {
                    *element = vertex.sample(generator);
                }
            }
        }
        Outcome::Done
    }
}

/// Draws on every path. They must agree, and `batch` must really run.
fn triangular(seed: Seed, width: f32, len: usize) -> Result<Agreed, Failure> {
    let target = Target::default().with_tiles(5).expect("a chip has five tiles");
    Agreement::on(target).require(Backend::Simd).graph(|graph| {
        let out = graph.tensor("out", DType::F32, &[len])?;
        poprand::set_seed(graph, seed)?;
        let mut set = ComputeSet::new();
        set.add_on(&out, |vertex| Triangular { width, out: vertex.output("out", &out) });
        graph.execute(set)?;
        Ok(out)
    })
}

fn main() -> Result<(), Failure> {
    let agreed = triangular(Seed::new(1, 2), 1.0, 1000)?;
    println!("{agreed}{:?}", agreed.output);
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The share of the samples that should lie below `x`, for a width of 1.
    fn cdf(x: f64) -> f64 {
        0.5 + x - x * x.abs() / 2.0
    }

    proptest! {
        // A fixed seed gives the same cases every time, so a statistical test cannot be flaky.
        #![proptest_config(ProptestConfig {
            cases: 24,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn samples_lie_in_range(seed: (u32, u32), width in 1e-3..1e6_f32, len in 0..400_usize) {
            let samples = triangular(Seed::new(seed.0, seed.1), width, len)?.output;
            prop_assert!(samples.values::<f32>()?.iter().all(|x| x.abs() <= width));
        }

        /// Kolmogorov's test, which a true distribution fails about once in a million.
        #[test]
        fn samples_form_a_triangle(seed: (u32, u32), width in 1e-3..1e6_f32) {
            const COUNT: usize = 10_000;
            let samples = triangular(Seed::new(seed.0, seed.1), width, COUNT)?.output;
            let mut samples = samples.values::<f32>()?.to_vec();
            samples.sort_by(f32::total_cmp);
            for (rank, x) in samples.into_iter().enumerate() {
                let distance = cdf((x / width).into()) - rank as f64 / COUNT as f64;
                prop_assert!(distance.abs() * (COUNT as f64).sqrt() < 2.7, "at {x}");
            }
        }
    }
}
