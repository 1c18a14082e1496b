#!/usr/bin/env bash
# Installs tilesim from the committed repository, and from its packaged crates, as users would. Each
# binary then runs the main job, OpenCL, a C++ codelet and a host program, outside the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/target} XDG_CACHE_HOME=$work/cache

cargo install --locked --git "file://$root" --rev "$(git -C "$root" rev-parse HEAD)" tilesim --root "$work/from-git" "$@"
cargo package --manifest-path "$root/Cargo.toml" --workspace --locked --no-verify
cd "$work"
for crate in "$CARGO_TARGET_DIR"/package/tilesim-*.crate; do tar xzf "$crate"; done
cargo install --path tilesim-[0-9]* --root "$work/from-crates" "$@" \
  --config "patch.crates-io.tilesim-codelets.path='$(echo "$work"/tilesim-codelets-*)'"

cat >twice.cpp <<'CPP'
#include <poplar/Vertex.hpp>
struct Twice : poplar::Vertex {
  poplar::InOut<float> x;
  void compute() { *x *= 2; }
};
CPP
cat >twice.json <<'JSON'
{"codelets": ["twice.cpp"], "tensors": {"x": {"dtype": "f32", "shape": [], "values": 21}},
 "steps": [{"op": "execute", "vertices": [{"vertex": "Twice", "tile": 0, "fields": {"x": "x"}}]}]}
JSON
for tilesim in from-git/bin/tilesim from-crates/bin/tilesim; do
  rm -rf "$XDG_CACHE_HOME"
  for backend in simd opencl; do
    [ "$($tilesim dump uniform --size 2 --seed 1,2 --format hex --backend $backend)" = "3f0bb5ae 3f13213a" ]
  done
  [ "$($tilesim run twice.json --check --dump x --format hex)" = 42280000 ]
  $tilesim sdk sdk
  cp -r "$root/tests/sdk" host
  (source sdk/enable.sh && cd host && make && [ "$(TILESIM_CHECK=1 ./small)" = "1472 tiles" ])
  rm -r sdk host
  echo "$tilesim works"
done
