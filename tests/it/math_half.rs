//! f16 arithmetic: the chip's rounding, draws, overflow and traps.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Half;
use tilesim::DType::F16;
use tilesim::math::{self, Axes, Transpose};
use tilesim::{
    Array, Code, Destination, FloatMode, Generator, Graph, Options, Result, Tensor, f16,
};

use crate::math_support::{Job, awkward, moderate, vector, words};

type Binary = fn(&mut Graph, &Tensor, &Tensor, Destination) -> Result<Tensor>;

fn halves(values: &[f32]) -> Array {
    vector(&values.iter().copied().map(f16::from_f32).collect::<Vec<_>>())
}

fn binary(op: Binary, a: &Array, b: &Array) -> Job<'static> {
    Job::new([a.clone(), b.clone()], move |graph, x, out| op(graph, &x[0], &x[1], out))
}

fn soft(array: &Array) -> Vec<Half> {
    words(array).into_iter().map(|bits| Half::from_bits(bits.into())).collect()
}

#[test]
fn arithmetic_matches_softfloat_but_saturates() {
    let (a, b) = (awkward(F16, &[20_000], 1), awkward(F16, &[20_000], 2));
    type Oracle = fn(Half, Half) -> Half;
    let ops: [(Binary, Oracle); 5] = [
        (math::add, |a, b| (a + b).value),
        (math::sub, |a, b| (a - b).value),
        (math::mul, |a, b| (a * b).value),
        (math::div, |a, b| (a / b).value),
        (math::r#mod, |a, b| (a % b).value),
    ];
    for (op, oracle) in ops {
        let results = binary(op, &a, &b).words();
        for ((a, b), got) in soft(&a).into_iter().zip(soft(&b)).zip(results) {
            if a.is_finite() && b.is_finite_non_zero() {
                let ieee = oracle(a, b);
                let expected =
                    if ieee.is_infinite() { Half::largest().copy_sign(ieee) } else { ieee };
                assert_eq!(u128::from(got), expected.to_bits(), "{a} and {b}");
            }
        }
    }
}

#[test]
fn a_product_rounds_each_multiply_and_add() {
    let (a, b) = (moderate(F16, &[7, 90], 3), moderate(F16, &[11, 90], 4));
    let (rows, columns) = (soft(&a), soft(&b));
    let dot = |row: &[Half], column: &[Half]| {
        row.iter().zip(column).fold(Half::ZERO, |sum, (&a, &b)| (sum + (a * b).value).value)
    };
    let expected = rows
        .chunks(90)
        .flat_map(|row| columns.chunks(90).map(|column| dot(row, column).to_bits() as u64));
    let job =
        Job::new([a, b], |graph, x, out| math::mat_mul(graph, &x[0], &x[1], Transpose::B, out));
    assert_eq!(job.words(), expected.collect::<Vec<_>>());
}

#[test]
fn special_values_follow_the_chip() {
    let (infinity, nan) = (f32::INFINITY, f32::NAN);
    let cases: [(Binary, [f32; 2], f32, f32); 8] = [
        (math::add, [65504.0, 16.0], 65504.0, nan),
        (math::add, [65504.0, 15.0], 65504.0, 65504.0),
        (math::add, [infinity, 1.0], nan, nan),
        (math::div, [1.0, 0.0], nan, nan),
        (math::div, [1.0, infinity], 0.0, 0.0),
        (math::pow, [-1000.0, 1001.0], -65504.0, nan),
        (math::max, [nan, -2.0], -2.0, -2.0),
        (math::min, [3.0, nan], 3.0, 3.0),
    ];
    for (op, [a, b], saturated, with_nanoo) in cases {
        let job = binary(op, &halves(&[a]), &halves(&[b]));
        assert_eq!(job.words(), words(&halves(&[saturated])), "{a} and {b}");
        assert_eq!(
            job.with(|mode| mode.nanoo = true).words(),
            words(&halves(&[with_nanoo])),
            "{a} and {b}"
        );
    }
}

#[test]
fn each_trap_stops_only_its_own_exception() {
    let switches: [fn(&mut FloatMode); 3] =
        [|mode| mode.oflo = true, |mode| mode.div0 = true, |mode| mode.inv = true];
    let cases: [(Binary, [f32; 2], [bool; 3]); 5] = [
        (math::mul, [300.0, 300.0], [true, false, false]),
        (math::div, [1.0, 0.0], [false, true, true]),
        (math::div, [0.0, 0.0], [false, false, true]),
        (math::less, [f32::NAN, 1.0], [false, false, true]),
        (math::add, [1.0, 2.0], [false, false, false]),
    ];
    for (op, [a, b], stops) in cases {
        for (switch, stops) in switches.into_iter().zip(stops) {
            let ran = binary(op, &halves(&[a]), &halves(&[b])).with(switch).run(Options::default());
            assert_eq!(
                ran.err().map(|error| error.code()),
                stops.then_some(Some(Code::FloatTrap)),
                "{a} and {b}"
            );
        }
    }
}

#[test]
fn each_grain_takes_one_draw_from_its_worker() {
    // 1 + 2^-12 lies a quarter of the way to the next f16.
    let len = 4 * 8 + 1;
    let job = binary(math::add, &halves(&vec![1.0; len]), &halves(&[1.0 / 4096.0]));
    let ran = job.on(1).with(|mode| mode.esr = true).agreed();
    let mut generators: [_; 6] =
        std::array::from_fn(|worker| Generator::at_program_load(0, worker as u32));
    for (grain, results) in words(&ran.output).chunks(4).enumerate() {
        let draw = generators[grain % 6].urand64();
        for (lane, &result) in results.iter().enumerate() {
            assert_eq!(result, 0x3c00 + ((draw >> (16 * lane) & 0x1fff) + 0x800) / 0x2000);
        }
    }
    assert_eq!(ran.generators, [generators]);
}

#[test]
fn a_sum_stalls_to_nearest_but_not_stochastically() {
    let total = |esr| {
        let job = Job::new([halves(&[1.0; 10_000])], |graph, x, out| {
            math::sum(graph, &x[0], Axes::all(), out)
        });
        job.with(|mode| mode.esr = esr).values::<f16>()[0].to_f32()
    };
    assert_eq!(total(false), 2048.0);
    assert!((total(true) - 10_000.0).abs() < 800.0, "{}", total(true));
}
