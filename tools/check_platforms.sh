#!/usr/bin/env bash
# Compiles the library and the command for macOS on Arm and for Windows, without linking or running
# them. The toolchain needs both standard libraries, from `rustup target add` or from conda-forge's
# rust-std-TARGET packages. Any arguments name other targets.
set -euo pipefail
cd "$(dirname "$0")/.."
targets=("$@")
[ $# -gt 0 ] || targets=(aarch64-apple-darwin x86_64-pc-windows-msvc)

# Only build scripts and macros are run, and they are not worth optimising.
export CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target/platforms}
for target in "${targets[@]}"; do
  cargo clippy --locked --package tilesim --target "$target" -- -D warnings
done
