//! Every math operation and cast gives the same bits on every path and, unless it rounds
//! stochastically, under every mapping.

use proptest::prelude::*;
use tilesim::DType::{self, *};
use tilesim::math::{self, Axes, Transpose};
use tilesim::math::{CastOptions, Overflow, Rounding};
use tilesim::{Array, Destination, Fp8, Graph, Result, Tensor};

use crate::math_support::{Job, awkward, moderate, words};
use crate::support::{on_opencl, seeded};

const NUMBERS: &[DType] = &[F16, F32, F64, I32];
const FLOATS: &[DType] = &[F16, F32, F64];
const ORDERED: &[DType] = &[F16, F32, F64, Bool, I8, U8, I16, U16, I32, U32, I64, U64];
const FP8: [DType; 4] = [
    F8 { format: Fp8::F143, scale: 0 },
    F8 { format: Fp8::F152, scale: -3 },
    F8 { format: Fp8::F143, scale: 31 },
    F8 { format: Fp8::F152, scale: -32 },
];

type Function = fn(&mut Graph, &[Tensor], Destination) -> Result<Tensor>;

/// Each elementwise op's name, types, number of inputs and function.
fn elementwise() -> Vec<(&'static str, &'static [DType], usize, Function)> {
    macro_rules! ops {
        ($dtypes:expr, $count:literal $inputs:tt: $($name:ident)*) => {
            vec![$((stringify!($name), $dtypes, $count, ops!(@call $name $inputs) as Function)),*]
        };
        (@call $name:ident ($($input:literal)*)) => { |graph, x, out| math::$name(graph, $(&x[$input],)* out) };
    }
    [
        ops!(NUMBERS, 1 (0): negate abs sign square reciprocal),
        ops!(FLOATS, 1 (0): sqrt floor ceil round exp log log1p sin cos tan asin acos tanh sigmoid tanh_grad),
        ops!(NUMBERS, 2 (0 1): add sub mul div floor_div r#mod floor_mod max min squared_difference pow),
        ops!(FLOATS, 2 (0 1): sigmoid_grad),
        ops!(ORDERED, 2 (0 1): equal not_equal less less_equal greater greater_equal),
        ops!(&[Bool][..], 2 (0 1): logical_and logical_or),
        ops!(&[Bool][..], 1 (0): logical_not),
    ]
    .concat()
}

/// The same values, but none that an i32 form of `op` would refuse as its last operand.
fn acceptable(op: &str, array: Array) -> Array {
    let Ok(values) = array.values::<i32>() else { return array };
    let accepted = |&value: &i32| match op {
        "pow" => value & i32::MAX,
        "reciprocal" | "div" | "floor_div" | "r#mod" | "floor_mod" if value == 0 => -1,
        _ => value,
    };
    Array::new(array.shape(), &values.iter().map(accepted).collect::<Vec<_>>()).unwrap()
}

/// `esr` and `nanoo`, in each combination that matters to a type.
fn modes(dtype: DType) -> &'static [(bool, bool)] {
    &[(false, false), (false, true), (true, false), (true, true)]
        [..if dtype == F16 { 4 } else { 1 }]
}

/// Calls `check` with each elementwise op and type.
fn each_elementwise(len: usize, check: impl Fn(&str, DType, Job<'_>)) {
    for (seed, (name, dtypes, count, function)) in (0..).step_by(2).zip(elementwise()) {
        for &dtype in dtypes {
            let mut inputs: Vec<_> =
                (0..count).map(|n| awkward(dtype, &[len], seed + n as u64)).collect();
            inputs[count - 1] = acceptable(name, inputs[count - 1].clone());
            for &switches in modes(dtype) {
                check(
                    name,
                    dtype,
                    Job::new(inputs.clone(), function)
                        .with(|mode| (mode.esr, mode.nanoo) = switches),
                );
            }
        }
    }
    for dtype in [F16, F32, I64, FP8[1]] {
        let inputs =
            [awkward(Bool, &[len], 1), awkward(dtype, &[len], 2), awkward(dtype, &[2, 1], 3)];
        check(
            "select",
            dtype,
            Job::new(inputs, |graph, x, out| math::select(graph, &x[0], &x[1], &x[2], out)),
        );
    }
}

fn each_cast(len: usize, check: impl Fn(Job<'_>)) {
    let dtypes = || ORDERED.iter().copied().chain(FP8);
    for (seed, from) in (0..).zip(dtypes()) {
        let (x, plain) = (awkward(from, &[len], seed), CastOptions::default());
        for to in dtypes() {
            check(Job::cast(&x, to, plain));
            if matches!(to, F16 | F8 { .. }) {
                check(Job::cast(&x, to, plain.rounding(Rounding::Stochastic)));
                check(
                    Job::cast(&x, to, plain.overflow(Overflow::Nan)).with(|mode| mode.esr = true),
                );
            } else if !to.is_float() {
                check(Job::cast(&x, to, plain.overflow(Overflow::Saturate)));
            }
        }
    }
}

#[test]
fn every_elementwise_op_agrees_on_every_simd_level() {
    each_elementwise(1301, |_, _, job| drop(job.agreed()));
}

#[test]
fn every_cast_agrees_on_every_simd_level() {
    each_cast(1301, |job| drop(job.agreed()));
}

/// What an arbitrary job does.
#[derive(Clone, Debug)]
enum Work {
    /// Which dimensions each of two operands keeps, and how many leading ones the second lacks.
    Broadcast {
        kept: [u8; 2],
        lacking: usize,
    },
    Reduce {
        which: usize,
        axes: u8,
    },
    Position {
        greatest: bool,
        axis: usize,
    },
    MatMul {
        transpose: Transpose,
        batched: [bool; 2],
    },
    AddN(u64),
}

#[derive(Clone, Debug)]
struct Case {
    work: Work,
    dtype: DType,
    shape: [usize; 4],
    tiles: u32,
    switches: (bool, bool),
    seed: u64,
}

fn cases() -> impl Strategy<Value = Case> {
    let transposes = prop::sample::select(
        &[Transpose::Neither, Transpose::A, Transpose::B, Transpose::Both][..],
    );
    let work = prop_oneof![
        (any::<[u8; 2]>(), 0..5_usize)
            .prop_map(|(kept, lacking)| Work::Broadcast { kept, lacking }),
        (0..3_usize, any::<u8>()).prop_map(|(which, axes)| Work::Reduce { which, axes }),
        (any::<bool>(), 0..4_usize).prop_map(|(greatest, axis)| Work::Position { greatest, axis }),
        (transposes, any::<[bool; 2]>())
            .prop_map(|(transpose, batched)| Work::MatMul { transpose, batched }),
        (1..5_u64).prop_map(Work::AddN),
    ];
    let shape = [1..4_usize, 1..10, 1..8, 1..70];
    (work, prop::sample::select(NUMBERS), shape, 1..9_u32, any::<(bool, bool)>(), any::<u64>())
        .prop_map(|(work, dtype, shape, tiles, switches, seed)| Case {
            work,
            dtype,
            shape,
            tiles,
            switches,
            seed,
        })
}

impl Case {
    fn job(&self) -> Job<'static> {
        let Self { dtype, shape, seed, .. } = *self;
        let values = if seed % 4 == 0 { awkward } else { moderate };
        let input = |shape: &[usize], n: u64| values(dtype, shape, seed ^ n);
        let job = match self.work {
            Work::Broadcast { kept, lacking } => {
                let [a, b] = kept.map(|kept| {
                    [0, 1, 2, 3].map(|axis| if kept >> axis & 1 == 1 { shape[axis] } else { 1 })
                });
                Job::new([input(&a, 0), input(&b[lacking..], 1)], |graph, x, out| {
                    math::sub(graph, &x[0], &x[1], out)
                })
            }
            Work::Reduce { which, axes } => Job::new([input(&shape, 0)], move |graph, x, out| {
                let axes: Vec<_> = (0..4).filter(|axis| axes >> axis & 1 == 1).collect();
                [math::sum, math::prod, math::mean][which](graph, &x[0], Axes::of(&axes), out)
            }),
            Work::Position { greatest, axis } => {
                Job::new([input(&shape, 0)], move |graph, x, out| {
                    [math::argmin, math::argmax][usize::from(greatest)](
                        graph,
                        &x[0],
                        axis as isize,
                        out,
                    )
                })
            }
            Work::MatMul { transpose, batched } => {
                let [batch, m, k, n] = shape;
                let a = if matches!(transpose, Transpose::A | Transpose::Both) {
                    [batch, k, m]
                } else {
                    [batch, m, k]
                };
                let b = if matches!(transpose, Transpose::B | Transpose::Both) {
                    [batch, n, k]
                } else {
                    [batch, k, n]
                };
                let inputs = [
                    input(&a[usize::from(!batched[0])..], 0),
                    input(&b[usize::from(!batched[1])..], 1),
                ];
                Job::new(inputs, move |graph, x, out| {
                    math::mat_mul(graph, &x[0], &x[1], transpose, out)
                })
            }
            Work::AddN(count) => {
                Job::new((0..count).map(|n| input(&shape, n)).collect::<Vec<_>>(), math::add_n)
            }
        };
        let job = job.on(self.tiles).with(|mode| (mode.esr, mode.nanoo) = self.switches);
        Job { scatter: (seed % 3 > 0).then_some(seed), ..job }
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn results_depend_on_neither_path_nor_mapping(case in cases()) {
        let job = case.job();
        let mapped = job.agreed();
        if !(case.dtype == F16 && job.mode.esr) {
            let on_one_tile = Job { scatter: None, ..job }.on(1).reference();
            prop_assert_eq!(words(&mapped.output), words(&on_one_tile.output));
        }
    }
}

#[test]
fn every_elementwise_op_and_cast_agrees_on_opencl() {
    const LEFT_TO_THE_CPU: &str =
        "exp log log1p sin cos tan asin acos tanh sigmoid tanh_grad pow sigmoid_grad";
    if crate::opencl::device().is_some() {
        each_elementwise(2501, |name, dtype, job| {
            if dtype != F64 || !LEFT_TO_THE_CPU.split(' ').any(|left| left == name) {
                job.agreed_on(on_opencl);
            }
        });
        each_cast(1301, |job| drop(job.agreed_on(on_opencl)));
    }
}

#[test]
fn arbitrary_jobs_agree_on_opencl() {
    if crate::opencl::device().is_some() {
        proptest!(seeded(200), |(case in cases())| drop(case.job().agreed_on(on_opencl)));
    }
}
