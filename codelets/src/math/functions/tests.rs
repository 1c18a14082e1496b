//! Accuracy against `pxfm`, whose f64 results are far better than f32 can show.

use half::f16;

use super::wide;
use crate::math::Op;
use crate::math::real::Real;
use crate::num::{DType, Element, nearest_f16};

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + pxfm::f_exp(-x))
}

type Function = fn(f64) -> f64;

/// An operation, its wide form, its exact value, and its f32 bound in ulp.
const FUNCTIONS: [(Op, Function, Function, u128); 9] = [
    (Op::Exp, wide::exp, pxfm::f_exp, 1),
    (Op::Log, wide::log, pxfm::f_log, 1),
    (Op::Log1p, wide::log1p, pxfm::f_log1p, 1),
    (Op::Sin, wide::sin, pxfm::f_sin, 1),
    (Op::Cos, wide::cos, pxfm::f_cos, 1),
    (Op::Tan, wide::tan, pxfm::f_tan, 1),
    (Op::Asin, wide::asin, pxfm::f_asin, 1),
    (Op::Acos, wide::acos, pxfm::f_acos, 1),
    (Op::Tanh, wide::tanh, pxfm::f_tanh, 3),
];

const EDGES: [f32; 9] = [0.0, 1e-45, 0.5, 1.0, 2.0, 3.0, f32::MAX, f32::INFINITY, f32::NAN];

fn edges() -> impl Iterator<Item = f32> + Clone {
    EDGES.into_iter().flat_map(|x| [x, -x])
}

#[track_caller]
fn assert_within(bound: u128, op: Op, [a, b]: [f32; 2], exact: f64) {
    let (got, exact) = (f32::apply(op, a, b), exact as f32);
    let distance = DType::F32.ulp_distance(got.to_word(), exact.to_word());
    let special = exact == 0.0 && got == 0.0 || exact.is_infinite();
    let close = if special {
        got.to_word() == exact.to_word()
    } else {
        distance.is_some_and(|ulp| ulp <= bound)
    };
    assert!(close, "{op:?}({a:e}, {b:e}) is {got:e}, not {exact:e}");
}

fn check_f32(step: usize) {
    for x in (0..=u32::MAX).step_by(step).map(f32::from_bits).chain(edges()) {
        let wide = f64::from(x);
        for (op, _, exact, bound) in FUNCTIONS {
            assert_within(bound, op, [x, x], exact(wide));
        }
        if x >= -80.0 {
            assert_within(4, Op::Sigmoid, [x, x], sigmoid(wide));
        }
        if x.abs() <= 1.0 {
            assert_within(16, Op::TanhGrad, [x, x], 1.0 - pxfm::f_tanh(wide) * pxfm::f_tanh(wide));
        }
        if x.abs() <= 2.0 {
            assert_within(32, Op::SigmoidGrad, [x, 1.5], 1.5 * sigmoid(wide) * sigmoid(-wide));
        }
    }
}

#[test]
fn f32_functions_keep_their_bounds() {
    check_f32(20_011);
}

#[test]
#[ignore = "takes a minute in release"]
fn f32_functions_keep_their_bounds_on_a_fine_grid() {
    check_f32(61);
}

#[test]
fn arguments_next_to_a_multiple_of_a_quarter_turn_lose_nothing() {
    // No f32 is closer to one than the first.
    for x in
        [16_367_173.0 * crate::num::pow2(72), 252.898_21, std::f64::consts::PI].map(|x| x as f32)
    {
        for (op, _, exact, _) in &FUNCTIONS[3..6] {
            assert_within(0, *op, [x, x], exact(x.into()));
        }
    }
}

#[test]
fn tanh_saturates_exactly() {
    for x in [20.0, 1e10, f32::INFINITY] {
        assert_eq!([f32::apply(Op::Tanh, x, x), f32::apply(Op::Tanh, -x, x)], [1.0, -1.0]);
        assert_eq!(f64::apply(Op::Tanh, x.into(), 0.0), 1.0);
    }
}

#[test]
fn pow_keeps_its_bound_and_the_special_cases_of_c() {
    let bases = (0..=u32::MAX).step_by(8_000_009).map(f32::from_bits);
    let near_one = (-50..50).map(|steps| f32::from_bits(1f32.to_bits().wrapping_add_signed(steps)));
    let exponents =
        (-60..60).flat_map(|n| [n as f32, n as f32 / 7.0, n as f32 * 1e6]).chain(edges());
    for a in bases.chain(near_one).chain(edges()) {
        for b in exponents.clone() {
            assert_within(1, Op::Pow, [a, b], libm::pow(a.into(), b.into()));
        }
    }
}

#[test]
fn exact_powers_are_exact() {
    for (base, exponent) in
        (1..40_u32).flat_map(|base| (0..5).map(move |exponent| (base, exponent)))
    {
        assert_eq!(wide::pow(base.into(), exponent.into()), f64::from(base.pow(exponent)));
        assert_eq!(wide::pow((base * base).into(), 0.5), f64::from(base));
    }
}

#[test]
fn every_f16_result_is_correctly_rounded() {
    for x in (0..=u16::MAX).map(|bits| f16::from_bits(bits).to_f64()) {
        for (op, ours, exact, _) in FUNCTIONS {
            assert_eq!(
                nearest_f16(ours(x)).to_bits(),
                nearest_f16(exact(x)).to_bits(),
                "{op:?}({x})"
            );
        }
    }
}
