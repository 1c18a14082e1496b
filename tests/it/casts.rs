//! Casts against independent oracles: `rustc_apfloat` for f16, and a search among all values for FP8.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use tilesim::DType::{self, *};
use tilesim::math::{CastOptions, Overflow, Rounding, cast};
use tilesim::{Array, Backend, Code, Element, Engine, Fp8, Options, f16};

use crate::math_support::{Job, awkward, from_words, graph, vector, words};

fn plain<T: Element>(values: &[T], to: DType) -> Job<'static> {
    Job::cast(&vector(values), to, CastOptions::default())
}

/// The chip's f16 for a value: IEEE's, but never infinite.
fn expected_f16(x: impl FloatConvert<Half>, nanoo: bool) -> u64 {
    let ieee = x.convert(&mut false).value;
    match (x.is_finite(), ieee.is_finite()) {
        (true, true) => ieee.to_bits() as u64,
        (true, false) if !nanoo => Half::largest().copy_sign(ieee).to_bits() as u64,
        _ => 0x7e00,
    }
}

#[test]
fn every_f16_widens_exactly() {
    let widened =
        Job::cast(&from_words(F16, &[1 << 16], 0..1 << 16), F32, CastOptions::default()).words();
    for (bits, got) in (0..).zip(widened) {
        let expected: Single = Half::from_bits(bits).convert(&mut false).value;
        assert_eq!(
            u128::from(got),
            if expected.is_nan() { 0x7fc0_0000 } else { expected.to_bits() }
        );
    }
}

#[test]
fn values_at_and_around_every_f16_tie_round_correctly() {
    let ties = (0..0x7c00).map(|bits| {
        let next = if bits == 0x7bff { 65536.0 } else { f16::from_bits(bits + 1).to_f32() };
        (f16::from_bits(bits).to_f32() + next) / if bits % 3 == 0 { -2.0 } else { 2.0 }
    });
    let mut singles: Vec<_> =
        ties.clone().flat_map(|tie| [tie.next_down(), tie, tie.next_up()]).collect();
    singles.extend(awkward(F32, &[1000], 1).values::<f32>().unwrap());
    let doubles: Vec<_> =
        ties.map(f64::from).flat_map(|tie| [tie.next_down(), tie.next_up()]).collect();
    for nanoo in [false, true] {
        let expected =
            singles.iter().map(|x| expected_f16(Single::from_bits(x.to_bits().into()), nanoo));
        assert!(
            plain(&singles, F16).with(|mode| mode.nanoo = nanoo).words().into_iter().eq(expected)
        );
        let expected =
            doubles.iter().map(|x| expected_f16(Double::from_bits(x.to_bits().into()), nanoo));
        assert!(
            plain(&doubles, F16).with(|mode| mode.nanoo = nanoo).words().into_iter().eq(expected)
        );
    }
}

#[test]
#[ignore = "takes minutes in release"]
fn every_f32_rounds_to_f16_correctly() {
    const CHUNK: u32 = 1 << 22;
    let mut engines = [Backend::Reference, Backend::Simd].map(|backend| {
        let mut graph = graph(64);
        let x = graph.tensor("x", F32, &[CHUNK as usize]).unwrap();
        let out = cast(&mut graph, &x, F16, CastOptions::default(), "out").unwrap();
        (Engine::with_options(graph, Options::default().backend(backend)).unwrap(), x, out)
    });
    for first in (0..=u32::MAX).step_by(CHUNK as usize) {
        let inputs: Vec<_> = (first..=first + (CHUNK - 1)).map(f32::from_bits).collect();
        let expected: Vec<_> = inputs
            .iter()
            .map(|x| expected_f16(Single::from_bits(x.to_bits().into()), false) as u16)
            .collect();
        for (engine, x, out) in &mut engines {
            engine.write(x, &vector(&inputs)).unwrap();
            engine.run().unwrap();
            assert!(
                engine.read(out).unwrap().bytes() == bytemuck::cast_slice::<_, u8>(&expected),
                "from {first:08x}"
            );
        }
    }
}

/// Each FP8 type that is tested, with its magnitudes in order and then the first that it lacks.
fn fp8_types() -> Vec<(DType, Vec<f64>)> {
    let formats = [(Fp8::F143, 8, -10, 240.0), (Fp8::F152, 4, -17, 57344.0)];
    let with_scale = |(format, per_binade, least, largest): (Fp8, usize, i32, f64), scale: i8| {
        // Steps are equal through the first binade, and double at each one after it.
        let (mut values, mut step) = (vec![0.0], 2f64.powi(least + i32::from(scale)));
        while values.len() <= 128 {
            values.push(values[values.len() - 1] + step);
            if values.len() > 2 * per_binade && (values.len() - 1) % per_binade == 0 {
                step *= 2.0;
            }
        }
        assert_eq!(values[127], largest * 2f64.powi(scale.into()));
        (F8 { format, scale }, values)
    };
    formats
        .into_iter()
        .flat_map(|format| [0, -32, 5, 31].map(|scale| with_scale(format, scale)))
        .collect()
}

fn expected_fp8(magnitudes: &[f64], x: f64, nanoo: bool) -> u64 {
    let distance =
        |code: usize| ((magnitudes[code] - x.abs().min(magnitudes[128])).abs(), code % 2);
    let nearest =
        (0..=128).min_by(|&a, &b| distance(a).partial_cmp(&distance(b)).unwrap()).unwrap() as u64;
    match nearest {
        _ if !x.is_finite() || nanoo && nearest == 128 => 0x80,
        0 => 0,
        _ => nearest.min(127) + if x < 0.0 { 0x80 } else { 0 },
    }
}

#[test]
fn every_fp8_decodes_exactly() {
    for (dtype, magnitudes) in fp8_types() {
        let decoded: Vec<f32> =
            Job::cast(&from_words(dtype, &[256], 0..256), F32, CastOptions::default()).values();
        assert!(decoded[128].is_nan());
        for code in 1..128 {
            assert_eq!([decoded[code], -decoded[code + 128]].map(f64::from), [magnitudes[code]; 2]);
        }
        assert_eq!(decoded[0].to_bits(), 0);
    }
}

#[test]
fn values_at_and_around_every_fp8_value_and_tie_round_correctly() {
    for (dtype, magnitudes) in fp8_types() {
        let points = magnitudes
            .windows(2)
            .flat_map(|pair| [pair[0], (pair[0] + pair[1]) / 2.0])
            .map(|x| x as f32);
        let mut inputs: Vec<_> =
            points.flat_map(|x| [x.next_down(), x, x.next_up()]).flat_map(|x| [x, -x]).collect();
        inputs.extend(awkward(F32, &[200], 2).values::<f32>().unwrap());
        for nanoo in [false, true] {
            let expected: Vec<_> =
                inputs.iter().map(|&x| expected_fp8(&magnitudes, x.into(), nanoo)).collect();
            assert_eq!(
                plain(&inputs, dtype).with(|mode| mode.nanoo = nanoo).words(),
                expected,
                "{dtype}"
            );
        }
    }
}

#[test]
fn every_f16_rounds_to_fp8_correctly() {
    let all: Vec<_> = (0..=u16::MAX).map(f16::from_bits).collect();
    for (dtype, magnitudes) in fp8_types().into_iter().step_by(4) {
        let expected = all.iter().map(|x| expected_fp8(&magnitudes, x.to_f64(), false));
        assert!(plain(&all, dtype).words().into_iter().eq(expected), "{dtype}");
    }
}

#[test]
fn stochastic_rounding_is_unbiased() {
    const COUNT: usize = 40_000;
    let (f143, f152) = (F8 { format: Fp8::F143, scale: 0 }, F8 { format: Fp8::F152, scale: 2 });
    // A value that the type holds, and the distance to the next; normal and subnormal.
    let gaps = [
        (F16, 1.0, -10),
        (F16, -1024.0, 0),
        (F16, 0.0, -24),
        (f143, 16.0, 1),
        (f143, 0.0, -10),
        (f152, -1.0, -2),
    ];
    for (dtype, low, exponent) in gaps {
        let gap = 2f32.powi(exponent).copysign(low);
        for fraction in [0.0, 0.125, 0.5, 0.8125] {
            let x = vector(&vec![low + fraction * gap; COUNT]);
            let rounded =
                Job::cast(&x, dtype, CastOptions::default().rounding(Rounding::Stochastic))
                    .run(Options::default());
            let back = Job::cast(&rounded.unwrap(), F32, CastOptions::default())
                .run(Options::default())
                .unwrap();
            let count =
                |value: f32| back.values::<f32>().unwrap().iter().filter(|&&x| x == value).count();
            assert_eq!(count(low) + count(low + gap), COUNT);
            let (share, deviation) = (
                count(low + gap) as f32 / COUNT as f32,
                (fraction * (1.0 - fraction) / COUNT as f32).sqrt(),
            );
            assert!((share - fraction).abs() <= 4.0 * deviation, "{dtype}: {share} for {fraction}");
        }
    }
}

#[test]
fn options_override_the_mode() {
    let (x, options) = (vector(&[1.0003_f32, 1e6].repeat(50)), CastOptions::default());
    let both = |job: Job<'static>| job.with(|mode| (mode.esr, mode.nanoo) = (true, true)).agreed();
    let untouched = Job::cast(&x, F16, options).agreed();
    let by_mode = both(Job::cast(&x, F16, options));
    let by_options =
        Job::cast(&x, F16, options.rounding(Rounding::Stochastic).overflow(Overflow::Nan)).agreed();
    let overridden =
        both(Job::cast(&x, F16, options.rounding(Rounding::Nearest).overflow(Overflow::Saturate)));
    assert_eq!(words(&untouched.output), [0x3c00, 0x7bff].repeat(50));
    assert!(words(&by_mode.output).contains(&0x3c01) && words(&by_mode.output).contains(&0x7e00));
    assert_eq!(
        (words(&by_options.output), by_options.generators),
        (words(&by_mode.output), by_mode.generators)
    );
    assert_eq!(
        (words(&overridden.output), &overridden.generators),
        (words(&untouched.output), &untouched.generators)
    );
    // The switch is for f16 alone.
    assert_eq!(
        both(Job::cast(&x, F8 { format: Fp8::F152, scale: 0 }, options)).generators,
        untouched.generators
    );
}

#[test]
fn integers_truncate_saturate_and_wrap() {
    let floats = [-1.9, 2.9, 300.0, -1e30, f32::INFINITY, f32::NAN];
    assert_eq!(plain(&floats, I32).values::<i32>(), [-1, 2, 300, i32::MIN, i32::MAX, 0]);
    assert_eq!(plain(&floats, I8).values::<i8>(), [-1, 2, 127, -128, 127, 0]);
    assert_eq!(plain(&floats, U64).values::<u64>(), [0, 2, 300, 0, u64::MAX, 0]);
    assert_eq!(plain(&[0.0, -0.0, 1e-40, 0.25, f32::NAN], Bool).words(), [0, 0, 0, 1, 1]);

    let integers = [-1, 256, 16_777_217, 16_777_219];
    assert_eq!(plain(&integers, U8).values::<u8>(), [255, 0, 1, 3]);
    assert_eq!(plain(&integers, Bool).words(), [1; 4]);
    assert_eq!(plain(&integers, F32).values::<f32>(), [-1.0, 256.0, 16_777_216.0, 16_777_220.0]);
    assert_eq!(plain(&integers, F64).values::<f64>(), integers.map(f64::from));
    assert_eq!(plain(&integers, F16).words(), [0xbc00, 0x5c00, 0x7bff, 0x7bff]);
    let saturating = CastOptions::default().overflow(Overflow::Saturate);
    assert_eq!(Job::cast(&vector(&integers), U8, saturating).values::<u8>(), [0, 255, 255, 255]);
}

#[test]
fn traps_stop_a_cast() {
    let code = |job: Job<'_>| job.run(Options::default()).err().and_then(|error| error.code());
    assert_eq!(code(plain(&[1e6_f32], F16).with(|mode| mode.oflo = true)), Some(Code::FloatTrap));
    assert_eq!(code(plain(&[f32::NAN], I32).with(|mode| mode.inv = true)), Some(Code::FloatTrap));
    assert_eq!(
        code(plain(&[65519_f32], F16).with(|mode| (mode.inv, mode.oflo) = (true, true))),
        None
    );
}

#[test]
fn an_option_that_would_not_be_obeyed_is_refused() {
    let (x, options): (Array, _) = (vector(&[1.5_f64]), CastOptions::default());
    let refused = [
        (F32, options.rounding(Rounding::Stochastic), "rounding: "),
        (I32, options.rounding(Rounding::Nearest), "rounding: "),
        (I32, options.overflow(Overflow::Nan), "overflow: "),
        (F32, options.overflow(Overflow::Saturate), "overflow: "),
    ];
    for (to, options, key) in refused {
        assert!(
            Job::cast(&x, to, options)
                .run(Options::default())
                .err()
                .unwrap()
                .to_string()
                .starts_with(key)
        );
    }
}
