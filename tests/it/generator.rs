//! The generator as a library type.

use proptest::prelude::*;
use tilesim::rng::rand_core::{Rng, SeedableRng};
use tilesim::rng::{Xoroshiro128Aox, Xoroshiro128Plus, f16sufromui, f32fromui32, f32sufromui};
use tilesim::{Generator, Seed, f16};

use crate::support::seeded;

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn jumping_equals_stepping(state: [u64; 2], steps in 0..3000u128) {
        let (mut jumped, mut stepped) = (Xoroshiro128Aox::new(state), Xoroshiro128Aox::new(state));
        jumped.jump(steps);
        for _ in 0..steps {
            stepped.next();
        }
        prop_assert_eq!(jumped, stepped);
    }

    #[test]
    fn long_jumps_add_up(state: [u64; 2], a in 0..u128::MAX / 2, b in 0..u128::MAX / 2) {
        let (mut twice, mut once) = (Xoroshiro128Plus::new(state), Xoroshiro128Plus::new(state));
        twice.jump(a);
        twice.jump(b);
        once.jump(a + b);
        prop_assert_eq!(twice, once);
    }

    #[test]
    fn a_long_warm_up_equals_drawing(a: u32, b: u32, warmup in 1000..1100u32) {
        let mut drawn = Generator::seeded(Seed::new(a, b).with_warmup(0), 7, 3);
        for _ in 0..warmup {
            drawn.urand32();
        }
        prop_assert_eq!(Generator::seeded(Seed::new(a, b).with_warmup(warmup), 7, 3), drawn);
    }
}

#[test]
fn the_period_is_full() {
    let mut stream = Xoroshiro128Aox::new([1, 2]);
    stream.jump(u128::MAX);
    assert_eq!(stream.state(), [1, 2]);
}

/// A chip printed these from the registers [0, 1, 2, 3].
#[test]
fn the_rand_core_traits_give_the_chips_draws() {
    let mut generator = Generator::from_registers([0, 1, 2, 3]);
    assert_eq!(
        [(); 3].map(|()| f32fromui32(generator.next_u32())),
        [2.0, 565_199_488.0, 2_983_870_976.0]
    );
    let (mut copy, mut bytes) = (generator, [0; 12]);
    generator.fill_bytes(&mut bytes);
    assert_eq!(
        bytes[..],
        [copy.urand64().to_le_bytes(), copy.urand64().to_le_bytes()].concat()[..12]
    );
    assert_ne!(Generator::from_seed([0; 16]).urand64(), 0, "a zero seed must not stick");
}

#[test]
fn priming_discards_four_steps() {
    let mut plain = Xoroshiro128Plus::new([5, 7]);
    assert_eq!(plain.next(), 12);
    plain.jump(3);
    assert_eq!(plain, Xoroshiro128Plus::initialise_and_prime([5, 7]));
}

#[test]
fn symmetric_uniforms_are_never_zero() {
    let tiny = 0.5 / 4_294_967_296.0;
    assert_eq!([0, 0x7fff_ffff, 0x8000_0000, u32::MAX].map(f32sufromui), [-0.5, -tiny, tiny, 0.5]);
    assert_eq!(
        [0, 0x7fff, 0x8000, u16::MAX].map(|u| f16sufromui(u).to_bits()),
        [0xb800, 0x8080, 0x0080, 0x3800]
    );
}

#[test]
fn masks_compare_sixteen_bits_a_lane() {
    let start = Generator::at_program_load(3, 1);
    let bits = { start }.urand64();
    let kept = |lane: usize| (bits >> (16 * lane)) & 0xffff < 30_000;
    assert_eq!(
        { start }.f16v4rmask([f16::ONE; 4], 30_000).map(|x| x == f16::ONE),
        [0, 1, 2, 3].map(kept)
    );
    assert_eq!({ start }.f32v2rmask([-2.0; 2], 30_000).map(|x| x == -2.0), [0, 1].map(kept));
    assert_eq!({ start }.f32v2rmask([-2.0; 2], 0).map(f32::to_bits), [0, 0]);
    assert_eq!({ start }.f32v2rmask([-2.0; 2], 65_536), [-2.0; 2]);
}
