#!/usr/bin/env bash
# Builds tilesim for aarch64 Linux on a host of another kind, and tests it under qemu.
#
#   tools/test_arm.sh               every vector, and every test that can run under emulation
#   tools/test_arm.sh cpp_faults::  every vector, and the tests that these arguments choose
#
# It needs Rust's library for the target (`rustup target add aarch64-unknown-linux-gnu`), and
# Debian's qemu-user, g++-aarch64-linux-gnu and clang-16. It changes no setting of the system.
set -euo pipefail
cd "$(dirname "$0")/.."
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target/arm}
export CARGO_BUILD_TARGET=aarch64-unknown-linux-gnu
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$PWD/tools/arm/run
export TILESIM_CACHE=$CARGO_TARGET_DIR/cache
export CXX=$PWD/tools/arm/g++

# A packaged toolchain with this target may be a release behind the crate's.
run_tests() {
  cargo test --locked --ignore-rust-version -p tilesim -p tilesim-codelets --tests --no-fail-fast "$@"
}

run_tests --no-run
# `--simd` is an error unless the CPU has that level, and the summary counts the cases that it ran.
# Only the six cases of silicon.jsonl have no SIMD form.
summary=$(tools/arm/run "$CARGO_TARGET_DIR/$CARGO_BUILD_TARGET/debug/tilesim" \
  verify tests/vectors/*.jsonl --backend simd --simd neon --json) || { echo "$summary"; exit 1; }
echo "$summary"
grep -q '"backends":{"reference":6,"simd":[1-9]' <<<"$summary"

if [ $# = 0 ]; then
  # These need a driver, a debugger or a linker's libraries for Arm.
  skipped=(opencl debugging:: sdk:: every_page_does the_page_on_debugging)
  # These limit the memory, and qemu needs more for itself.
  skipped+=(running_out_of_memory a_huge_view a_full_tile takes_little so_does_a_step)
  # These empty the PATH or look at processes and signals, where they find qemu's.
  skipped+=(without_a_compiler a_damaged_cache what_only_clang ends_a_codelet every_deadly_signal)
  set -- "${skipped[@]/#/--skip=}"
fi
run_tests -- "$@"
