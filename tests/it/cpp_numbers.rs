//! The numbers that C++ codelets compute: against chips' records, and against the Rust forms.

use std::time::Duration;

use serde_json::json;
use tilesim::{Array, Chip, CodeletFile, Codelets, ComputeSet, DType, Element, Engine, Fault};
use tilesim::{FloatMode, Generator, Graph, Input, Mapping, Output, Result, Seed, Target, Tensor};
use tilesim::{Options, Vertex, Worker, Workers, f16, poprand, rng};

use crate::cpp::{Project, execute, program, source};

/// A graph, with the vertices of a test file at hand.
struct Bench {
    graph: Graph,
    codelets: Codelets,
    set: ComputeSet,
}

impl Bench {
    fn new(file: &str, tiles: u32) -> Option<Self> {
        Project::new()?;
        let target = Target::new(Chip::Gc200).with_tiles(tiles).unwrap();
        let codelets = Codelets::compile(&[CodeletFile::new(source(file))], target).unwrap();
        Some(Self { graph: Graph::new(target), codelets, set: ComputeSet::new() })
    }

    fn on_tile_0(&mut self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        self.graph.mapped_tensor("out", dtype, shape, &Mapping::Tile(0))
    }

    fn input<T: Element>(&mut self, values: &[T]) -> Result<Tensor> {
        self.graph.constant("in", &Array::new(&[values.len()], values)?, &Mapping::Tile(0))
    }

    fn end_set(&mut self) -> Result<()> {
        self.graph.execute(std::mem::take(&mut self.set))
    }

    fn engine(mut self, mode: impl FnOnce(&mut FloatMode)) -> Result<Engine> {
        self.end_set()?;
        // The longest of these vertices can take over a minute under an emulator.
        let options = Options::default().timeout(Duration::from_secs(600));
        let mut engine = Engine::with_options(self.graph, options)?;
        mode(engine.float_mode());
        Ok(engine)
    }
}

fn result<T: Element>(engine: &mut Engine, out: &Tensor) -> Result<Vec<T>> {
    engine.run()?;
    Ok(engine.read(out)?.values()?.to_vec())
}

/// Printed by a Mk2 in jordanbchilds/clonal_expansion_Cpp.
#[test]
fn draws_from_a_known_state_are_the_chips() -> Result<()> {
    let whole = "2 565199488 2983870976 4120557568 4019486464 2226499840 24085840 1805839488";
    let symmetric = "-0.5 -0.368404 0.194737 0.459392 0.43586 0.0183974 -0.494392 -0.0795452";
    for (name, row, tolerance) in [("Draws<false>", whole, 0.0), ("Draws<true>", symmetric, 5e-7)] {
        let Some(mut bench) = Bench::new("silicon.cpp", 1) else { return Ok(()) };
        let out = bench.on_tile_0(DType::F32, &[6, 8])?;
        bench.codelets.vertex(name)?.connect("rows", &out)?.add_to(&mut bench.set, 0)?;
        let mut engine = bench.engine(|_| {})?;
        (0..6).try_for_each(|worker| {
            engine.set_generator(0, worker, Generator::from_registers([0, 1, 2, 3]))
        })?;
        for (got, printed) in
            result::<f32>(&mut engine, &out)?.into_iter().zip(row.split(' ').cycle())
        {
            assert!(
                (got - printed.parse::<f32>().unwrap()).abs() <= tolerance,
                "{got} for {printed}"
            );
        }
    }
    Ok(())
}

/// Short prefixes, from the model that reproduces the total of corwinjoy/xpu-benchmark.
#[test]
fn the_estimate_of_pi_starts_as_the_chips_did() -> Result<()> {
    let hits = |tiles: u32, samples: f64| -> Result<Option<Vec<u32>>> {
        let Some(mut bench) = Bench::new("silicon.cpp", tiles) else { return Ok(None) };
        let regions = (0..tiles)
            .map(|tile| tilesim::Region::new(tile, 6 * tile as usize..6 * (tile as usize + 1)));
        let out = bench.graph.mapped_tensor(
            "hits",
            DType::U32,
            &[6 * tiles as usize],
            &Mapping::Regions(regions.collect()),
        )?;
        bench
            .codelets
            .vertex("Pi")?
            .connect("hits", &out)?
            .set("samples", samples)?
            .add_on(&mut bench.set, &out)?;
        result(&mut bench.engine(|_| {})?, &out).map(Some)
    };
    let (Some(two_tiles), Some(chip)) = (hits(2, 1e5)?, hits(1472, 1e3)?) else { return Ok(()) };
    assert_eq!(
        two_tiles,
        [78449, 78565, 78492, 78336, 78350, 78460, 78612, 78507, 78514, 78306, 78485, 78778]
    );
    assert_eq!(chip.iter().sum::<u32>(), 6_938_644);
    Ok(())
}

/// The counts that poplibs' `StochasticRound` test requires of hardware.
#[test]
fn stochastic_casts_round_up_as_often_as_the_chips() -> Result<()> {
    let Some(mut bench) = Bench::new("silicon.cpp", 1) else { return Ok(()) };
    let out = bench.on_tile_0(DType::U32, &[10])?;
    bench.graph.set_first_worker(1)?;
    for tenths in 0..10 {
        poprand::set_seed(&mut bench.graph, Seed::new(0x5555_5555, 0x5555_5555).with_warmup(10))?;
        let vertex =
            bench.codelets.vertex("RoundUps")?.connect("up", &out.slice(tenths..tenths + 1)?)?;
        vertex.set("tenths", tenths as f64)?.set("repeats", 1e4)?.add_to(&mut bench.set, 0)?;
        bench.end_set()?;
    }
    let counts = result::<u32>(&mut bench.engine(|mode| mode.esr = true)?, &out)?;
    assert_eq!(counts, [0, 997, 1984, 3007, 4051, 5091, 6072, 7047, 8080, 9028]);
    Ok(())
}

/// Printed in JuliaIPU/JuliaIpuDemo.
#[test]
fn stochastic_sums_have_the_chips_statistics() -> Result<()> {
    let Some(mut bench) = Bench::new("silicon.cpp", 1) else { return Ok(()) };
    let out = bench.on_tile_0(DType::F16, &[100_000])?;
    bench.graph.set_first_worker(4)?;
    bench
        .codelets
        .vertex("Sums")?
        .connect("sums", &out)?
        .set("x", 0.9)?
        .add_to(&mut bench.set, 0)?;
    let sums: Vec<_> = result(&mut bench.engine(|mode| mode.esr = true)?, &out)?
        .into_iter()
        .map(f16::to_f64)
        .collect();
    let mean = sums.iter().sum::<f64>() / 1e5;
    let deviation =
        (sums.iter().map(|sum| (sum - mean) * (sum - mean)).sum::<f64>() / 99_999.0).sqrt();
    let extremes = [f64::min, f64::max].map(|pick| sums.iter().copied().reduce(pick));
    assert_eq!((extremes, mean), ([Some(879.0), Some(919.0)], 899.90252));
    assert!((deviation - 4.683982498528412).abs() < 1e-9, "{deviation}");
    Ok(())
}

/// The Rust form of `Scalars`.
struct Scalars {
    operands: [Input<f16>; 2],
    wide: Input<f32>,
    out: Output<f16>,
}

impl Vertex for Scalars {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        for i in 0..self.wide.len() {
            let (a, b) = (worker.load(self.operands[0], i)?, worker.load(self.operands[1], i)?);
            let wide = worker.load(self.wide, i)?;
            let results = [
                worker.add_f16(a, b)?,
                worker.add_f16(a, -b)?,
                worker.mul_f16(a, b)?,
                worker.f32_to_f16(a.to_f32() / b.to_f32())?,
                worker.f32_to_f16(wide)?,
            ];
            results
                .into_iter()
                .enumerate()
                .try_for_each(|(at, x)| worker.store(self.out, 5 * i + at, x))?;
        }
        Ok(())
    }

    fn workers(&self) -> Workers {
        Workers::One
    }
}

/// Operands of every exponent, with the edges of the range among them.
fn operands() -> ([Vec<f16>; 2], Vec<f32>) {
    let mut generator = Generator::from_prng_seed(1);
    let edges = [0, 1, 0x3ff, 0x400, 0x3c00, 0x4c00, 0x7bff, 0x7c00, 0x7e00, 0x8000, 0xfbff]
        .map(f16::from_bits);
    let pairs = edges.iter().flat_map(|a| edges.map(|b| (*a, b)));
    let random = std::iter::repeat_with(|| generator.urand32())
        .map(|bits| (f16::from_bits(bits as u16), f16::from_bits((bits >> 16) as u16)));
    let (a, b): (Vec<_>, Vec<_>) = pairs.chain(random).take(20_000).unzip();
    let wide_edges = [65519.996, 65520.0, 2049.0, 2.9802322e-8, 1e-40, f32::INFINITY];
    let nearby = a.iter().map(|x| f32::from_bits(x.to_f32().to_bits() ^ generator.urand32() >> 18));
    let wide = wide_edges.into_iter().chain(nearby).take(a.len()).collect();
    ([a, b], wide)
}

fn bits(values: Vec<f16>) -> Vec<u16> {
    values.into_iter().map(|x| if x.is_nan() { 0x7e00 } else { x.to_bits() }).collect()
}

const MODES: [(bool, bool); 4] = [(false, false), (false, true), (true, false), (true, true)];

#[test]
fn half_arithmetic_has_the_bits_of_the_rust_path_in_every_mode() -> Result<()> {
    let (halves, floats) = operands();
    for (esr, nanoo) in MODES {
        let run = |in_cpp: bool| -> Result<Option<_>> {
            let Some(mut bench) = Bench::new("arithmetic.cpp", 1) else { return Ok(None) };
            let (a, b, wide) =
                (bench.input(&halves[0])?, bench.input(&halves[1])?, bench.input(&floats)?);
            let out = bench.on_tile_0(DType::F16, &[5 * floats.len()])?;
            if in_cpp {
                let vertex =
                    bench.codelets.vertex("Scalars")?.connect("a", &a)?.connect("b", &b)?;
                vertex.connect("wide", &wide)?.connect("out", &out)?.add_to(&mut bench.set, 0)?;
            } else {
                bench.set.add(0, |c| Scalars {
                    operands: [c.input("a", &a), c.input("b", &b)],
                    wide: c.input("wide", &wide),
                    out: c.output("out", &out),
                });
            }
            let mut engine = bench.engine(|mode| (mode.esr, mode.nanoo) = (esr, nanoo))?;
            Ok(Some((bits(result(&mut engine, &out)?), engine.generators()?.to_vec())))
        };
        assert!(run(true)? == run(false)?, "esr {esr}, nanoo {nanoo}");
    }
    Ok(())
}

#[test]
fn random_builtins_are_the_workers_instructions() -> Result<()> {
    let Some(mut bench) = Bench::new("arithmetic.cpp", 1) else { return Ok(()) };
    let out = bench.on_tile_0(DType::F32, &[12])?;
    bench.graph.set_first_worker(3)?;
    bench.codelets.vertex("Random")?.connect("out", &out)?.add_to(&mut bench.set, 0)?;
    let mut engine = bench.engine(|_| {})?;
    let mut generator = Generator::at_program_load(0, 3);
    for _ in 0..20 {
        let mut expected = vec![(generator.urand64() >> 48) as f32];
        expected.extend(generator.f32v2grand());
        expected.extend(generator.f16v2grand().map(f16::to_f32));
        expected.push(rng::f16sufromui(generator.urand32() as u16).to_f32());
        expected.extend(
            generator.f16v4rmask([1.0, 2.0, 3.0, 4.0].map(f16::from_f32), 30000).map(f16::to_f32),
        );
        expected.extend(generator.f32v2rmask([5.0, 6.0], 30000));
        assert_eq!(result::<f32>(&mut engine, &out)?, expected);
    }
    assert_eq!(engine.generators()?[0][3], generator);
    Ok(())
}

#[test]
fn types_and_functions_behave_alike_under_both_compilers() {
    let tensors = json!({"out": {"dtype": "f16", "shape": [1], "values": [2]}});
    let facts = program(
        "arithmetic.cpp",
        tensors,
        json!([execute("Facts", json!({"two": "out", "tiny": 1e-30}))]),
    );
    for project in Project::both() {
        assert_eq!(project.run(&facts, &["--check"]).ok().stderr, "", "{}", project.compiler);
    }
}

#[test]
fn half_vectors_round_as_the_built_in_operations_do() {
    for project in Project::both() {
        for (esr, nanoo) in MODES {
            for (casts, built_in) in [
                (true, json!({"op": "cast", "x": "x", "out": "out"})),
                (false, json!({"op": "mul", "a": "x", "b": "x", "out": "out"})),
            ] {
                let regions = json!([[0, 0, 400]]);
                let tensors = json!({"x": {"dtype": if casts { "f32" } else { "f16" }, "shape": [400], "regions": regions},
                                     "out": {"dtype": "f16", "shape": [400], "regions": regions}});
                let fill = json!({"op": "poprand.normal", "std_dev": if casts { 40000 } else { 200 }, "out": "x"});
                let [ours, theirs] = [
                    execute(&format!("Grains<{casts}>"), json!({"a": "x", "out": "out"})),
                    built_in,
                ]
                .map(|step| {
                    let mut program =
                        program("arithmetic.cpp", tensors.clone(), json!([fill, step]));
                    (program["esr"], program["nanoo"]) = (esr.into(), nanoo.into());
                    bits(project.out(&program, &[]))
                });
                assert!(
                    ours == theirs,
                    "{}: cast {casts}, esr {esr}, nanoo {nanoo}",
                    project.compiler
                );
            }
        }
    }
}
