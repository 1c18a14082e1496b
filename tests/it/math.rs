//! What the math operations compute, how they fit on tiles, and what they refuse.

use tilesim::DType::{F32, I32};
use tilesim::math::{self, Axes, Transpose};
use tilesim::poprand::{self, shaped_dropout};
use tilesim::{
    Array, Backend, DType, Destination, Engine, Graph, Mapping, Options, Result, Seed, Tensor,
};

use crate::math_support::{Job, graph, moderate, vector, words};

/// The result by SIMD code alone, for jobs too large for the checker.
fn large(job: Job<'_>) -> Array {
    job.run(Options::default().backend(Backend::Simd)).unwrap()
}

fn floats(array: &Array) -> &[f32] {
    array.values().unwrap()
}

#[test]
fn a_staged_product_keeps_the_order_of_summation() {
    for (tiles, [m, k, n]) in
        [(1, [150, 410, 130]), (2, [3, 30_000, 2]), (64, [70, 1300, 90]), (3, [9000, 3, 5])]
    {
        let (a, b) = (moderate(F32, &[m, k], 1), moderate(F32, &[k, n], 2));
        let (left, right) = (floats(&a), floats(&b));
        let element =
            |i: usize| (0..k).fold(0.0, |sum, j| sum + left[i / n * k + j] * right[j * n + i % n]);
        let expected: Vec<f32> = (0..m * n).map(element).collect();
        let job = Job::new([a.clone(), b.clone()], |graph, x, out| {
            math::mat_mul(graph, &x[0], &x[1], Transpose::Neither, out)
        });
        assert!(floats(&large(job.on(tiles))) == expected, "{m} × {k} × {n}");
    }
}

#[test]
fn a_product_of_1024_squares_fits_and_counts_its_copies() {
    for tiles in [24, 1472] {
        let mut graph = graph(tiles);
        let [a, b, out] =
            ["a", "b", "out"].map(|name| graph.tensor(name, F32, &[1024, 1024]).unwrap());
        let resident = graph.peak_memory()[0];
        math::mat_mul(&mut graph, &a, &b, Transpose::Neither, &out).unwrap();
        assert!(graph.peak_memory()[0] > resident + 64 * 64 * 4);
        Engine::new(graph).unwrap();
    }
}

#[test]
fn reductions_of_nearly_full_tiles_keep_their_order() {
    let shapes = [[1, 280_000, 1], [1, 9, 30_000], [70_000, 3, 1], [3, 300, 300]];
    for [outer, terms, inner] in shapes {
        let x = moderate(F32, &[outer, terms, inner], 3);
        let values = floats(&x);
        let line = |i: usize| {
            (0..terms).map(move |term| values[(i / inner * terms + term) * inner + i % inner])
        };
        let sums: Vec<f32> =
            (0..outer * inner).map(|i| line(i).fold(0.0, |sum, term| sum + term)).collect();
        let sum =
            Job::new([x.clone()], |graph, x, out| math::sum(graph, &x[0], Axes::of(&[1]), out));
        assert!(floats(&large(sum.on(2))) == sums);

        let first_greatest = |i| {
            let greatest = line(i).fold(f32::MIN, f32::max);
            line(i).position(|term| term == greatest).unwrap() as i32
        };
        let argmax = Job::new([x.clone()], |graph, x, out| math::argmax(graph, &x[0], 1, out));
        assert!(
            large(argmax.on(3)).values::<i32>().unwrap()
                == (0..outer * inner).map(first_greatest).collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_broadcast_that_fills_a_tile_is_staged() {
    let (a, b) = (moderate(F32, &[50, 1, 60], 4), moderate(F32, &[45, 1], 5));
    let expected: Vec<f32> = (0..135_000)
        .map(|i| floats(&a)[i / 2700 * 60 + i % 60] * floats(&b)[i / 60 % 45])
        .collect();
    let job = Job::new([a.clone(), b.clone()], |graph, x, out| math::mul(graph, &x[0], &x[1], out));
    assert!(floats(&large(job.on(1))) == expected);
}

/// What `build` leaves in a tensor that starts as `0, 1, 2, …`.
fn in_place(shape: &[usize], build: impl Fn(&mut Graph, &Tensor) -> Result<Tensor>) -> Vec<i32> {
    let values: Vec<_> = (0..shape.iter().product::<usize>() as i32).collect();
    Job::new([Array::new(shape, &values).unwrap()], |graph, x, _| {
        build(graph, &x[0]).map(|_| x[0].clone())
    })
    .values()
}

#[test]
fn out_may_overlap_the_inputs_in_any_way() {
    let each = |value: fn(i32) -> i32| (0..100).map(value).collect::<Vec<_>>();
    assert_eq!(in_place(&[100], |graph, x| math::add(graph, x, x, x)), each(|i| 2 * i));
    assert_eq!(
        in_place(&[100], |graph, x| math::negate(graph, &x.slice(0..99)?, &x.slice(1..100)?)),
        each(|i| (1 - i).min(0))
    );
    assert_eq!(
        in_place(&[100], |graph, x| math::sub(graph, x, &x.slice(7..8)?, x)),
        each(|i| i - 7)
    );
    assert_eq!(
        in_place(&[100], |graph, x| math::add_n(graph, &[x.clone(), x.clone(), x.clone()], x)),
        each(|i| 3 * i)
    );
    assert_eq!(
        in_place(&[10, 10], |graph, x| math::sub(graph, x, &x.transpose(&[1, 0])?, x)),
        each(|i| 9 * (i / 10 - i % 10))
    );
    assert_eq!(
        in_place(&[2, 2], |graph, x| math::mat_mul(graph, x, x, Transpose::Neither, x)),
        [2, 3, 6, 11]
    );
    let last_row = |x: &Tensor| x.slice(2..3);
    assert_eq!(
        in_place(&[3, 2], |graph, x| math::sum(graph, x, Axes::of(&[0]).keepdims(), &last_row(x)?)),
        [0, 1, 2, 3, 6, 9]
    );
}

#[test]
fn comparisons_follow_ieee_and_select_keeps_bits() {
    let (a, b) = (vector(&[1.0, 2.0, f32::NAN, -0.0]), vector(&[2.0, 1.0, f32::NAN, 0.0_f32]));
    type Comparison = fn(&mut Graph, &Tensor, &Tensor, Destination) -> Result<Tensor>;
    let expected: [(Comparison, _); 6] = [
        (math::equal, [0, 0, 0, 1]),
        (math::not_equal, [1, 1, 1, 0]),
        (math::less, [1, 0, 0, 0]),
        (math::less_equal, [1, 0, 0, 1]),
        (math::greater, [0, 1, 0, 0]),
        (math::greater_equal, [0, 1, 0, 1]),
    ];
    for (compare, expected) in expected {
        assert_eq!(
            Job::new([a.clone(), b.clone()], |graph, x, out| compare(graph, &x[0], &x[1], out))
                .words(),
            expected
        );
    }
    let payloads =
        vector(&[0xff80_0001, 0x7f80_0002, 0xffc0_0003, 0x7fc0_0004].map(f32::from_bits));
    let job = Job::new([a, b, payloads], |graph, x, out| {
        let (below, above) = (
            math::less(graph, &x[0], &x[1], "below")?,
            math::greater(graph, &x[0], &x[1], "above")?,
        );
        let either = math::logical_or(graph, &below, &above, "either")?;
        let not_above = math::logical_not(graph, &above, "not above")?;
        let both = math::logical_and(graph, &either, &not_above, "both")?;
        math::select(graph, &both, &x[2], &x[0].slice(3..4)?, out)
    });
    assert_eq!(job.words(), [0xff80_0001, 0x8000_0000, 0x8000_0000, 0x8000_0000]);
}

#[test]
fn shaped_dropout_broadcasts_a_bernoulli_mask() {
    for dtype in [F32, DType::F16] {
        let x = moderate(dtype, &[5, 40, 3], 6);
        let whole = Job::new([x.clone()], |graph, x, _| {
            poprand::set_seed(graph, Seed::new(1, 2))?;
            shaped_dropout(graph, &x[0], &x[0], &[40, 1], 0.6, 1.25).map(|()| x[0].clone())
        });
        let scale = Job::cast(&vector(&[1.25_f32]), dtype, Default::default()).reference().output;
        let by_hand = Job::new([x.clone(), scale], |graph, x, out| {
            let mask = graph.tensor("mask", dtype, &[40, 1])?;
            poprand::set_seed(graph, Seed::new(1, 2))?;
            poprand::bernoulli(graph, &mask, 0.6)?;
            math::mul(graph, &mask, &x[1], &mask)?;
            math::mul(graph, &x[0], &mask, out)
        });
        let (whole, by_hand) = (whole.reference(), by_hand.reference());
        assert_eq!(
            (words(&whole.output), whole.generators),
            (words(&by_hand.output), by_hand.generators)
        );

        let keep_all = Job::new([x.clone()], |graph, x, _| {
            shaped_dropout(graph, &x[0], &x[0], &[3], 1.0, 7.0).map(|()| x[0].clone())
        });
        assert_eq!(keep_all.words(), words(&x));
    }
}

#[test]
fn shaped_dropout_flushes_f32_subnormals_as_the_chip_does() {
    let job = Job::new([vector(&[-1e-40_f32, 3.0])], |graph, x, _| {
        shaped_dropout(graph, &x[0], &x[0], &[], 0.9999, 2.0).map(|()| x[0].clone())
    });
    assert_eq!(words(&job.reference().output), [0x8000_0000, 6f32.to_bits().into()]);
}

#[test]
fn an_integer_division_by_zero_is_refused_on_every_cpu_path() {
    let job =
        Job::new([vector(&[1; 100]), vector(&(-70..30).collect::<Vec<_>>())], |graph, x, out| {
            math::div(graph, &x[0], &x[1], out)
        });
    for backend in [Backend::Reference, Backend::Simd] {
        let error = job.run(Options::default().backend(backend)).err().unwrap();
        assert!(error.code().is_none() && error.to_string().contains("divided by zero"), "{error}");
    }
}

#[test]
fn mistakes_are_refused_by_key() {
    let graph = &mut graph(2);
    let mut tensor = |dtype, shape: &[usize]| {
        graph.mapped_tensor("t", dtype, shape, &Mapping::default()).unwrap()
    };
    let (matrix, row, integers, empty) =
        (tensor(F32, &[2, 3]), tensor(F32, &[2]), tensor(I32, &[2, 3]), tensor(I32, &[0]));
    let refusals = [
        (
            math::add(graph, &matrix, &row, "out"),
            "b: shape [2] does not broadcast with [2, 3] of `a`",
        ),
        (math::add(graph, &matrix, &integers, "out"), "b: this tensor is i32, but `a` is f32"),
        (math::add(graph, &matrix, &matrix, &row), "out: the result is f32 [2, 3]"),
        (math::less(graph, &row, &row, &row), "out: the result is bool [2]"),
        (math::exp(graph, &integers, "out"), "x: this op takes f16, f32, f64, not i32"),
        (math::select(graph, &row, &row, &row, "out"), "condition: a condition is bool"),
        (math::add_n(graph, &[], "out"), "x0: there is nothing to add"),
        (math::add_n(graph, &[row.clone(), matrix.clone()], "out"), "x1: shape [2, 3] differs"),
        (math::bias_add(graph, &matrix, &row, "out"), "bias: shape [2] does not match"),
        (math::bias_add_grad(graph, &row, "out"), "grad: shape [2] has no rows"),
        (
            math::mat_mul(graph, &matrix, &matrix, Transpose::Neither, "out"),
            "b: cannot multiply 2 × 3 by 2 × 3",
        ),
        (
            math::mat_mul(graph, &row, &matrix, Transpose::Neither, "out"),
            "a: shape [2] is not a matrix",
        ),
        (
            math::sum(graph, &matrix, Axes::of(&[0, 2]), "out"),
            "axes[1]: shape [2, 3] has no axis 2; use -2 to 1",
        ),
        (math::sum(graph, &matrix, Axes::of(&[1, -1]), "out"), "axes[1]: axis 1 is named twice"),
        (math::mean(graph, &empty, Axes::all(), "out"), "x: an i32 mean of 0 elements"),
        (math::argmax(graph, &empty, 0, "out"), "axis: axis 0 has 0 elements"),
        (math::argmax(graph, &row, isize::MIN, "out"), "axis: shape [2] has no axis"),
        (
            shaped_dropout(graph, &matrix, &matrix, &[2], 0.5, 2.0).map(|()| row.clone()),
            "mask_shape: shape [2] does not broadcast",
        ),
    ];
    for (result, start) in refusals {
        let message = result.unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
}
