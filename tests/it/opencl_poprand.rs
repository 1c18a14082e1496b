//! The OpenCL kernels of `poprand`, and the prelude's arithmetic, against the reference path.

use proptest::prelude::*;
use tilesim::poprand;
use tilesim::{
    Array, ComputeSet, DType, Fault, Feature, FloatMode, Graph, Input, Kernel, Mapping, Output,
    Profile, Result, Seed, Tensor, Vertex, Worker, f16,
};

use crate::opencl::{device, noisy_tensor};
use crate::poprand::Op;
use crate::support::{on_opencl, seeded, tiles};

#[derive(Clone, Copy, Debug)]
struct Case {
    op: Op,
    dtype: DType,
    profile: Profile,
    len: usize,
    /// Elements before the output in its variable, which move it off every alignment.
    skipped: usize,
    warmup: u32,
    esr: bool,
    nanoo: bool,
}

impl Case {
    fn build(self, graph: &mut Graph) -> Result<Tensor> {
        graph.set_profile(self.profile);
        graph.set_float_mode(move |mode| (mode.esr, mode.nanoo) = (self.esr, self.nanoo))?;
        // The elements on both sides must stay as they are.
        let whole = noisy_tensor(graph, "whole", self.dtype, self.skipped + self.len + 5)?;
        let out = &whole.slice(self.skipped..self.skipped + self.len)?;
        poprand::set_seed(
            graph,
            Seed::new(self.len as u32, 7).with_modifier(3).with_warmup(self.warmup),
        )?;
        self.op.add(graph, out, out).map(|()| whole)
    }

    #[track_caller]
    fn assert_agrees(self) {
        on_opencl(tiles(3)).runs(2).graph(|graph| self.build(graph)).unwrap();
    }
}

/// Parameters of every size, so that results overflow, flush and become f16 subnormals.
fn op_and_type() -> impl Strategy<Value = (Op, DType)> {
    let size = |exponents| (1.0..2.0, exponents).prop_map(|(x, e): (f64, i32)| x * 2_f64.powi(e));
    let floats = |dtype, exponents: std::ops::Range<i32>| {
        let offset = prop_oneof![
            Just(0.0),
            size(exponents.clone()),
            size(exponents.clone()).prop_map(|x| -x)
        ];
        (0..7_u8, offset, size(exponents), 0.0..1.0).prop_map(
            move |(kind, a, b, share): (u8, f64, f64, f64)| {
                let op = match kind {
                    0 | 1 => Op::Uniform(a, a + b.max(a.abs() / 64.0)),
                    2 => Op::Normal(a, b),
                    3 => Op::Truncated(a, b, 0.2 + 3.0 * share),
                    4 => Op::Bernoulli(share),
                    5 => Op::Dropout((1.1 * share).min(1.0), b),
                    _ => Op::LogUniform(1.0 + share, 3.0 + b, 2.0),
                };
                (op, dtype)
            },
        )
    };
    let integers = prop_oneof![
        (-1000..1000_i32, size(0..30)).prop_map(|(min, width)| Op::Uniform(
            min.into(),
            f64::from(min) + (width / 2.0).floor()
        )),
        Just(Op::Uniform(i32::MIN.into(), i32::MAX.into())),
        (0.0..1.0).prop_map(Op::Bernoulli),
        size(1..29).prop_map(|max| Op::LogUniform(1.0, max.floor(), 2.0)),
    ];
    prop_oneof![
        2 => floats(DType::F32, -8..8),
        1 => floats(DType::F32, -135..-100),
        1 => floats(DType::F32, 120..126),
        3 => floats(DType::F16, -26..14),
        1 => floats(DType::F16, 12..14),
        2 => integers.prop_map(|op| (op, DType::I32)),
    ]
}

#[test]
fn every_distribution_agrees_with_the_reference() {
    let Some(_) = device() else { return };
    let profile = prop::sample::select(&[
        Profile::Hardware,
        Profile::Hardware,
        Profile::Model,
        Profile::ModelAox,
    ]);
    let len = prop_oneof![1..100_usize, 100..24_000_usize];
    let cases = (op_and_type(), profile, len, 0..140_usize, 0..130_u32, any::<[bool; 2]>())
        .prop_map(|((op, dtype), profile, len, skipped, warmup, [esr, nanoo])| Case {
            op,
            dtype,
            profile,
            len,
            skipped,
            warmup,
            esr,
            nanoo,
        });
    proptest!(seeded(600), |(case in cases)| case.assert_agrees());
}

#[test]
fn the_programs_for_large_tiles_agree_with_the_reference() {
    let Some(_) = device() else { return };
    let cases = [
        (Op::Uniform(0.0, 1.0), DType::F32, Profile::Hardware, false),
        (Op::Uniform(-1.0, 3.0), DType::F16, Profile::Hardware, false),
        (Op::Normal(0.5, 2.0), DType::F32, Profile::Hardware, false),
        (Op::Truncated(0.5, 2.0, 1.0), DType::F32, Profile::Hardware, false),
        (Op::Dropout(0.7, 1.5), DType::F16, Profile::Hardware, true),
        (Op::Bernoulli(0.3), DType::I32, Profile::ModelAox, false),
    ];
    for (op, dtype, profile, esr) in cases {
        for (len, skipped) in [(3 * 98_000, 0), (200_001, 4), (100_003, 61)] {
            Case { op, dtype, profile, len, skipped, warmup: 15, esr, nanoo: false }
                .assert_agrees();
        }
    }
}

/// Casts each `x`, and adds and multiplies the two halves of its bits as f16 values. A zero pads
/// the three results, so that no two workers share a word.
struct Arithmetic(Input<f32>, Output<f16>);

impl Vertex for Arithmetic {
    fn compute(&self, worker: &mut Worker<'_>) -> Result<(), Fault> {
        for i in (worker.id() as usize..self.0.len()).step_by(6) {
            let x = worker.load(self.0, i)?;
            let [a, b] = [0, 16].map(|shift| f16::from_bits((x.to_bits() >> shift) as u16));
            let [cast, sum, product] =
                [worker.f32_to_f16(x)?, worker.add_f16(a, b)?, worker.mul_f16(a, b)?];
            worker.store_vector(self.1, 4 * i, [cast, sum, product, f16::ZERO])?;
        }
        Ok(())
    }

    fn kernel(&self, _: FloatMode) -> Result<Kernel, &'static str> {
        const SOURCE: &str = "
            int next(const Vertex *v, Generator *g) { return lane_rounding(v->esr, v->esr ? urand64(g) : 0, 0); }
            void compute(const Vertex *v) {
                global const float *x = v->field[0];
                global ushort *out = v->field[1];
                Generator g = v->generators[v->item];
                for (uint i = v->item; i < v->length[0]; i += WORKERS) {
                    ushort2 h = as_ushort2(x[i]);
                    out[4 * i] = chip_f16(x[i], next(v, &g), v->nanoo);
                    out[4 * i + 1] = add_f16(h.x, h.y, next(v, &g), v->nanoo);
                    out[4 * i + 2] = mul_f16(h.x, h.y, next(v, &g), v->nanoo);
                    out[4 * i + 3] = 0;
                }
                v->generators[v->item] = g;
            }";
        Ok(Kernel::new(SOURCE).items(6).generators().needs(Feature::Denormals))
    }
}

#[test]
fn the_prelude_rounds_to_f16_as_the_chip_does() {
    let Some(_) = device() else { return };
    // Every f16, the tie above it, and both of the tie's neighbours; then patterns of all kinds.
    let near = (0..=u16::MAX).flat_map(|bits| {
        let [here, next] = [bits, bits.wrapping_add(1)].map(|bits| f16::from_bits(bits).to_f32());
        let tie = if next.is_finite() { here / 2.0 + next / 2.0 } else { 65520_f32.copysign(here) };
        [here, tie.next_down(), tie, tie.next_up()]
    });
    let any = (0..200_000_u32).map(|i| f32::from_bits(i.wrapping_mul(0x9e37_79b1)));
    let values: Vec<f32> = near.chain(any).collect();
    for (esr, nanoo) in [(false, false), (false, true), (true, false), (true, true)] {
        let agreed = on_opencl(tiles(16)).graph(|graph| {
            graph.set_float_mode(move |mode| (mode.esr, mode.nanoo) = (esr, nanoo))?;
            let x = graph.tensor_from(
                "x",
                &Array::new(&[values.len()], &values)?,
                &Mapping::default(),
            )?;
            let out = graph.tensor("out", DType::F16, &[4 * values.len()])?;
            let mut set = ComputeSet::new();
            for region in x.regions() {
                let elements = region.elements;
                let (x, out) =
                    (x.slice(elements.clone())?, out.slice(4 * elements.start..4 * elements.end)?);
                set.add(region.tile, |vertex| {
                    Arithmetic(vertex.input("x", &x), vertex.output("out", &out))
                });
            }
            graph.execute(set)?;
            Ok(out)
        });
        agreed.unwrap();
    }
}
