#!/usr/bin/env bash
# Compiles the library and the command for macOS on Arm and for Windows, without linking or running
# them. The toolchain needs both standard libraries, from `rustup target add` or from conda-forge's
# rust-std-TARGET packages. Debian's clang-16, llvm-16 and mingw-w64-common do the rest. Any
# arguments name other targets.
set -euo pipefail
cd "$(dirname "$0")/.."
targets=("$@")
[ $# -gt 0 ] || targets=(aarch64-apple-darwin x86_64-pc-windows-msvc)

# Only build scripts and macros are run, and they are not worth optimising.
export CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target/platforms}
# Two dependencies have a few lines of C and assembly, for which MinGW's headers will do.
export TARGET_CC=${TARGET_CC:-clang-16} TARGET_AR=${TARGET_AR:-llvm-ar-16}
export CFLAGS_x86_64_pc_windows_msvc="--target=x86_64-w64-mingw32 -isystem /usr/share/mingw-w64/include"
for target in "${targets[@]}"; do
  cargo check --locked --package tilesim --target "$target"
done
