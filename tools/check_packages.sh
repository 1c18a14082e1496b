#!/usr/bin/env bash
# Installs tilesim as users would: with Cargo from the committed repository and from its packaged
# crates, and with pip from the repository and from a wheel. Each command then runs the main job,
# OpenCL, a C++ codelet and a host program outside the checkout, and each package runs its tests.
#
# `cargo` or `pip` as the first argument checks only that way. Further ones go to `cargo install`.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/target} XDG_CACHE_HOME=$work/cache
cd "$work"
commit=$(git -C "$root" rev-parse HEAD)
ways="cargo pip"
if [[ ${1-} = cargo || ${1-} = pip ]]; then ways=$1 && shift; fi

if [[ $ways = *cargo* ]]; then
  cargo install --locked --git "file://$root" --rev "$commit" tilesim --root from-git "$@"
  cargo package --manifest-path "$root/Cargo.toml" --workspace --exclude tilesim-python --locked --no-verify
  for crate in "$CARGO_TARGET_DIR"/package/tilesim-*.crate; do tar xzf "$crate"; done
  cargo install --path tilesim-[0-9]* --root from-crates "$@" \
    --config "patch.crates-io.tilesim-codelets.path='$(echo "$work"/tilesim-codelets-*)'"
fi

# Installs a requirement in a new environment. Its tests include every example of the manual.
check_python() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet "$2" pytest hypothesis matplotlib
  "$1/bin/pytest" -q -p no:cacheprovider "$root/python/tests"
}
if [[ $ways = *pip* ]]; then
  # pip asks for a partial clone, and from a shallow repository git then starts fetches without end.
  if [ "$(git -C "$root" rev-parse --is-shallow-repository)" = true ]; then
    echo "the checkout is shallow; run \`git fetch --unshallow\` first" >&2
    exit 1
  fi
  check_python from-git-by-pip "tilesim[dask] @ git+file://localhost$root@$commit"
  from-git-by-pip/bin/pip wheel --quiet --no-deps --wheel-dir wheel "$root"
  check_python from-wheel "$(echo wheel/tilesim-*-abi3-*.whl)[dask]"
fi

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
for tilesim in from-*/bin/tilesim; do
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
