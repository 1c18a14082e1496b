//! Integers of every width, bitwise ops, the functions that run only on the CPU, and the
//! reductions that are not sums. Each result is the same on every CPU path.

use tilesim::DType::{self, *};
use tilesim::math::{self, Axes};
use tilesim::registry::{Context, Keys};
use tilesim::{Array, Options, f16};

use crate::math_support::{Job, awkward, from_words, vector, words};

const INTEGERS: [DType; 8] = [I8, U8, I16, U16, I32, U32, I64, U64];

/// An op of the registry, on `x` or on `a` and `b`.
fn named(op: &'static str, inputs: Vec<Array>) -> Job<'static> {
    Job::new(inputs, move |graph, inputs, out| {
        let names: &[&str] = if inputs.len() == 1 { &["x"] } else { &["a", "b"] };
        let keys =
            names.iter().zip(inputs).fold(Keys::new(), |keys, (name, x)| keys.with(*name, x));
        Ok(Context::default().add(graph, op, &keys.with("out", out))?.unwrap())
    })
}

fn values(array: &Array) -> Vec<i128> {
    let (unused, is_signed) =
        (128 - 8 * array.dtype().size(), matches!(array.dtype(), I8 | I16 | I32 | I64));
    let value =
        |word: u64| if is_signed { i128::from(word) << unused >> unused } else { word.into() };
    words(array).into_iter().map(value).collect()
}

#[test]
fn integer_ops_give_the_low_bits_of_the_exact_result() {
    type Exact = fn(i128, i128, u32) -> i128;
    fn low(a: i128, bits: u32) -> i128 {
        a & ((1 << bits) - 1)
    }
    fn count(b: i128) -> u32 {
        if (0..64).contains(&b) { b as u32 } else { 64 }
    }
    let ops: [(&str, usize, Exact); 20] = [
        ("negate", 1, |a, _, _| -a),
        ("abs", 1, |a, _, _| a.abs()),
        ("sign", 1, |a, _, _| a.signum()),
        ("bitwise_not", 1, |a, _, _| !a),
        ("count_ones", 1, |a, _, bits| low(a, bits).count_ones().into()),
        ("leading_zeros", 1, |a, _, bits| (low(a, bits).leading_zeros() + bits - 128).into()),
        ("add", 2, |a, b, _| a + b),
        ("sub", 2, |a, b, _| a - b),
        ("mul", 2, |a, b, _| a.wrapping_mul(b)),
        ("div", 2, |a, b, _| a / b),
        ("mod", 2, |a, b, _| a % b),
        ("floor_mod", 2, |a, b, _| (a % b + b) % b),
        ("max", 2, |a, b, _| a.max(b)),
        ("min", 2, |a, b, _| a.min(b)),
        ("bitwise_and", 2, |a, b, _| a & b),
        ("bitwise_or", 2, |a, b, _| a | b),
        ("bitwise_xor", 2, |a, b, _| a ^ b),
        ("shift_left", 2, |a, b, _| a << count(b)),
        ("shift_right", 2, |a, b, _| a >> count(b)),
        ("shift_right_logical", 2, |a, b, bits| low(a, bits) >> count(b)),
    ];
    for dtype in INTEGERS {
        let a = awkward(dtype, &[70], 1);
        let b = from_words(
            dtype,
            &[70],
            words(&awkward(dtype, &[70], 2)).into_iter().map(|word| word.max(1)),
        );
        for (op, inputs, exact) in ops {
            let pairs = values(&a).into_iter().zip(values(&b));
            let expected = pairs.map(|(a, b)| exact(a, b, 8 * dtype.size() as u32) as u64);
            let found = named(op, [a.clone(), b.clone()][..inputs].to_vec()).words();
            assert_eq!(found, words(&from_words(dtype, &[70], expected)), "{op} {dtype}");
        }
    }
    // 3 has order 2^62 among 64-bit words, so the high half of an exponent counts.
    let powers = named("pow", vec![vector(&[3_u64; 3]), vector(&[5_u64, 1 << 62, 1 << 61])]);
    assert_eq!(powers.values::<u64>(), [243, 1, (1 << 63) + 1]);
    let refusal =
        named("div", vec![vector(&[1_u8]), vector(&[0_u8])]).run(Options::default()).unwrap_err();
    assert!(refusal.to_string().contains("divided by zero"), "{refusal}");
}

#[test]
fn the_further_functions_give_known_values() {
    for (op, x, expected) in [
        ("trunc", [-2.75, 0.5], [-2.0, 0.0]),
        ("round_even", [-2.5, 3.5], [-2.0, 4.0]),
        ("cbrt", [-27.0, 2.0], [-3.0, 1.259_921_049_894_873]),
        ("erf", [0.5, -8.0], [0.520_499_877_813_046_5, -1.0]),
        ("exp2", [-3.0, 0.5], [0.125, std::f64::consts::SQRT_2]),
        ("expm1", [1.0, 0.0], [std::f64::consts::E - 1.0, 0.0]),
    ] {
        let wide = named(op, vec![vector(&x)]).values::<f64>();
        assert!(
            wide.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-15),
            "{op}"
        );
        let (x, expected) = (x.map(|x| x as f32), expected.map(|y| y as f32));
        assert_eq!(named(op, vec![vector(&x)]).values::<f32>(), expected, "{op}");
        assert_eq!(
            named(op, vec![vector(&x.map(f16::from_f32))]).values::<f16>(),
            expected.map(f16::from_f32),
            "{op}"
        );
        for dtype in [F16, F32] {
            named(op, vec![awkward(dtype, &[100], 3)]).with(|mode| mode.esr = true).agreed();
        }
    }
    let angle = named("atan2", vec![vector(&[1_f32]), vector(&[-1_f32])]);
    assert_eq!(angle.values::<f32>(), [(0.75 * std::f64::consts::PI) as f32]);
}

#[test]
fn a_reduction_folds_its_op_under_any_mapping() {
    type Fold = fn(i128, i128) -> i128;
    let folds: [(_, Fold); 4] = [
        ("sum", |a, b| a + b),
        ("prod", i128::wrapping_mul),
        ("reduce_max", i128::max),
        ("reduce_min", i128::min),
    ];
    for (seed, dtype) in (0..).zip(INTEGERS) {
        let x = awkward(dtype, &[200], seed);
        for (op, fold) in folds {
            let expected = values(&x).into_iter().reduce(fold).unwrap() as u64;
            let job = Job { scatter: Some(seed), ..named(op, vec![x.clone()]) };
            assert_eq!(job.words(), words(&from_words(dtype, &[], [expected])), "{op} {dtype}");
        }
    }
    let grid = Array::new(&[2, 3], &[-1_f32, f32::NAN, -3.0, -4.0, 5.0, -0.5]).unwrap();
    let columns =
        Job::new([grid], |graph, x, out| math::reduce_max(graph, &x[0], Axes::of(&[0]), out));
    assert_eq!(columns.words(), [-1.0, f32::NAN, -0.5].map(|y| u64::from(y.to_bits())));
    let halves = vector(&[2.0, f32::NAN, 3.0].map(f16::from_f32));
    assert_eq!(named("reduce_min", vec![halves]).values::<f16>(), [f16::from_f32(2.0)]);
    assert_eq!(named("reduce_max", vec![vector::<i16>(&[])]).values::<i16>(), [i16::MIN]);
    for (bits, all, any) in [(&[1, 1][..], 1, 1), (&[1, 0], 0, 1), (&[0, 0], 0, 0), (&[], 1, 0)] {
        let x = from_words(Bool, &[bits.len()], bits.iter().copied());
        assert_eq!(
            ["reduce_all", "reduce_any"].map(|op| named(op, vec![x.clone()]).words()[0]),
            [all, any]
        );
    }
}
