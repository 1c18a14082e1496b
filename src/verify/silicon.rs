//! Cases that replay what programs on real chips did, each as a vertex on one worker.

use half::f16;
use serde::Deserialize;
use tilesim_codelets::num::{DType, FloatMode};
use tilesim_codelets::rng::{Generator, Seed, f32fromui32, f32sufromui};
use tilesim_codelets::vertex::{
    Fault, Feature, InOut, Input, Kernel, Output, Vertex, Worker, Workers,
};

use super::case::{Case, Setting};
use super::results::{Origin, Results};
use crate::builder::Graph;
use crate::diag::{Error, Result, refuse};
use crate::engine::Engine;
use crate::graph::{ComputeSet, Mapping, Role};
use crate::program::Integer;
use crate::report::WorkerSplit;
use crate::target::Target;
use crate::tensor::Array;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Instruction {
    Urand32,
    Urand64,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Conversion {
    F32fromui32,
    F32sufromui,
}

fn kernel(name: &'static str) -> Kernel {
    Kernel::new(include_str!("silicon.cl")).define(name, "").generators()
}

struct Draw {
    conversion: Option<Conversion>,
    out: tilesim_codelets::vertex::Field,
}

impl Vertex for Draw {
    fn workers(&self) -> Workers {
        Workers::One
    }

    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        (0..self.out.len).try_for_each(|index| {
            let bits = worker.rng().urand64();
            match self.conversion {
                None => worker.store_bits(self.out, index, bits),
                Some(Conversion::F32fromui32) => {
                    worker.store(self.out, index, f32fromui32(bits as u32))
                }
                Some(Conversion::F32sufromui) => {
                    worker.store(self.out, index, f32sufromui(bits as u32))
                }
            }
        })
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        let form = match self.conversion {
            None => u32::from(self.out.dtype == DType::U64),
            Some(conversion) => 2 + conversion as u32,
        };
        Ok(kernel("DRAW").parameter(form))
    }
}

pub fn draw(case: &Case, setting: &Setting<'_>) -> Result<Results> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Args {
        state: Option<[Integer<u32>; 4]>,
        prng_seed: Option<Integer<u32>>,
        instruction: Instruction,
        count: usize,
        convert: Option<Conversion>,
    }
    let args: Args = case.args()?;
    let generator = match (args.state, args.prng_seed) {
        (Some(registers), None) => Generator::from_registers(registers.map(|word| word.0)),
        (None, Some(seed)) => Generator::from_prng_seed(seed.0),
        _ => return Err(Error::malformed("give either `state` or `prng_seed`").at("args")),
    };
    let dtype = match (args.instruction, args.convert) {
        (Instruction::Urand32, None) => DType::U32,
        (Instruction::Urand32, Some(_)) => DType::F32,
        (Instruction::Urand64, None) => DType::U64,
        (Instruction::Urand64, Some(_)) => {
            refuse!(at "args.convert", "only `urand32` can be converted")
        }
    };
    let mut graph = Graph::new(Target::default());
    let out = graph.tensor("out", dtype, &[args.count])?;
    // One worker makes every value, a tile's share at a time, so the count may exceed its memory.
    for part in out.parts() {
        let mut set = ComputeSet::new();
        set.add(0, |vertex| Draw {
            conversion: args.convert,
            out: vertex.connect(Role::Output, "out", &part.of(&out)),
        });
        graph.execute(set)?;
    }
    let mut engine = Engine::with_options(graph, setting.options.clone())?;
    engine.set_generator(0, 0, generator)?;
    let mut results = Results::of_run(&mut engine, [])?;
    results.tensors.insert("out".into(), (engine.read(&out)?, Origin::Host));
    Ok(results)
}

/// A graph in which a single-worker vertex on `tile` takes `worker`, and rounds stochastically.
fn stochastic_graph(tile: u32, worker: u32) -> Result<Graph> {
    let mut graph = Graph::new(Target::default().with_tiles(tile.saturating_add(1))?);
    graph.set_first_worker(worker)?;
    graph.set_float_mode(|mode| mode.esr = true)?;
    Ok(graph)
}

struct RoundCounts {
    seed: Seed,
    repeats: u32,
    x: Input<f32>,
    up: Output<u32>,
}

impl Vertex for RoundCounts {
    fn workers(&self) -> Workers {
        Workers::One
    }

    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        for index in 0..self.x.len() {
            *worker.rng() = Generator::seeded(self.seed, worker.tile(), worker.id());
            let x = worker.load(self.x, index)?;
            let mut up = 0;
            for _ in 0..self.repeats {
                up += u32::from(worker.f32_to_f16(x)?.to_f32().abs() > x.abs());
            }
            worker.store(self.up, index, up)?;
        }
        Ok(())
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        let kernel =
            self.seed.registers(0, 0).into_iter().fold(kernel("ROUND_COUNTS"), Kernel::parameter);
        let kernel = kernel.parameter(self.repeats).jumps(2, self.seed.warmup.into());
        Ok(kernel.items(self.x.len()).needs(Feature::Denormals))
    }
}

pub fn round_counts(case: &Case, setting: &Setting<'_>) -> Result<Results> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Args {
        seed: [Integer<u32>; 2],
        #[serde(default)]
        modifier: Integer<u32>,
        warmup: Option<u32>,
        tile: u32,
        worker: u32,
        repeats: u32,
    }
    let Args { seed: [a, b], modifier, warmup, tile, worker, repeats } = case.args()?;
    let seed =
        Seed::new(a.0, b.0).with_modifier(modifier.0).with_warmup(warmup.unwrap_or(Seed::WARMUP));
    let mut graph = stochastic_graph(tile, worker)?;
    let x = graph.tensor_from("x", case.input("x")?, &Mapping::Tile(tile))?;
    let up = graph.mapped_tensor("up", DType::U32, x.shape(), &Mapping::Tile(tile))?;
    let mut set = ComputeSet::new();
    set.add(tile, |vertex| RoundCounts {
        seed,
        repeats,
        x: vertex.input("x", &x),
        up: vertex.output("up", &up),
    });
    graph.execute(set)?;
    let mut engine = Engine::with_options(graph, setting.options.clone())?;
    let mut results = Results::of_run(&mut engine, [])?;
    results.tensors.insert(
        "up".into(),
        (engine.read(&up)?, Origin::Tiles(up, WorkerSplit::One(worker as usize))),
    );
    Ok(results)
}

struct RoundSums {
    terms: u32,
    repeats: u32,
    x: Input<f16>,
    /// How many sums had each bit pattern.
    counts: InOut<u32>,
}

impl Vertex for RoundSums {
    fn workers(&self) -> Workers {
        Workers::One
    }

    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        let x = worker.load(self.x, 0)?;
        for _ in 0..self.repeats {
            let sum = (1..self.terms).try_fold(x, |sum, _| worker.add_f16(sum, x))?;
            let count = worker.load(self.counts, sum.to_bits().into())?;
            worker.store(self.counts, sum.to_bits().into(), count + 1)?;
        }
        Ok(())
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        const ITEMS: u32 = 256;
        let draws = u64::from(self.repeats / ITEMS) * u64::from(self.terms - 1);
        let kernel = kernel("ROUND_SUMS").parameter(self.terms).parameter(self.repeats);
        Ok(kernel.jumps(ITEMS, draws).group(ITEMS, 0))
    }
}

pub fn round_sums(case: &Case, setting: &Setting<'_>) -> Result<Results> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Args {
        tile: u32,
        worker: u32,
        terms: std::num::NonZeroU32,
        repeats: std::num::NonZeroU32,
    }
    let Args { tile, worker, terms, repeats } = case.args()?;
    let mut graph = stochastic_graph(tile, worker)?;
    let x = graph.tensor_from("x", &case.input("x")?.reshape(&[])?, &Mapping::Tile(tile))?;
    let counts = graph.tensor_from(
        "counts",
        &Array::new(&[1 << 16], &vec![0u32; 1 << 16])?,
        &Mapping::Tile(tile),
    )?;
    let mut set = ComputeSet::new();
    set.add(tile, |vertex| RoundSums {
        terms: terms.get(),
        repeats: repeats.get(),
        x: vertex.input("x", &x),
        counts: vertex.in_out("counts", &counts),
    });
    graph.execute(set)?;
    let mut engine = Engine::with_options(graph, setting.options.clone())?;
    let mut results = Results::of_run(&mut engine, [])?;

    let counts = engine.read(&counts)?;
    let counts = counts.values::<u32>()?;
    let least = counts.iter().position(|&count| count > 0).unwrap_or(0);
    let greatest = counts.iter().rposition(|&count| count > 0).unwrap_or(0);
    let scalar = |bits: usize| Array::new(&[], &[f16::from_bits(bits as u16)]);
    let seen = &counts[least..=greatest];
    for (name, values) in [
        ("min", scalar(least)?),
        ("max", scalar(greatest)?),
        ("counts", Array::new(&[seen.len()], seen)?),
    ] {
        results.tensors.insert(name.into(), (values, Origin::Host));
    }
    Ok(results)
}
