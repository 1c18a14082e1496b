#!/usr/bin/env python3
"""Times C++ and assembly codelets under tilesim beside the same loop compiled natively.

Usage: tools/bench_cpp.py [TILESIM]     (target/release/tilesim by default; CXX names the compiler)

A rate is the extra work of a long run over a short one, divided by the extra time, so that neither
side's start-up counts. Each time is the least of a few tries.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

LOOP = "for (unsigned i = 0; i < n; ++i) y[i] = a * x[i] + y[i];"

CODELET = f"""
#include <poplar/Vertex.hpp>
struct Axpy : poplar::Vertex {{
  poplar::Input<poplar::Vector<float>> x;
  poplar::InOut<poplar::Vector<float>> y;
  float a;
  void compute() {{ const unsigned n = y.size(); {LOOP} }}
}};
struct SharedAxpy : poplar::MultiVertex {{
  poplar::Input<poplar::Vector<float>> x;
  poplar::InOut<poplar::Vector<float>> y;
  float a;
  void compute(unsigned id) {{
    const unsigned end = y.size() * (id + 1) / 6;
    for (unsigned i = y.size() * id / 6; i < end; ++i) y[i] = a * x[i] + y[i];
  }}
}};
"""

NATIVE = f"""
#include <cstdlib>
#include <vector>
__attribute__((noinline)) void axpy(const float *x, float *y, float a, unsigned n) {{ {LOOP} }}
int main(int, char **arguments) {{
  const unsigned tiles = atoi(arguments[1]), n = atoi(arguments[2]), repeats = atoi(arguments[3]);
  std::vector<float> x(tiles * n, 1), y(tiles * n, 1);
  for (unsigned r = 0; r < repeats; ++r)
    for (unsigned t = 0; t < tiles; ++t) axpy(&x[t * n], &y[t * n], 0.5f, n);
  return y[0] < 0;
}}
"""

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
TILES = 64
PER_TILE = 32736  # A multiple of 48, so that six workers get whole vectors.
TRIES = 3


def seconds(command: list[str], tries: int = TRIES) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    return min(once() for _ in range(tries))


def rate(command: Callable[[int], list[str]], repeats: int) -> float:
    """Elements a second."""
    extra = seconds(command(repeats + 1)) - seconds(command(1))
    return repeats * TILES * PER_TILE / extra


def program(folder: Path, tiles: int, per_tile: int, repeats: int, name: str = "Axpy") -> str:
    tensor = {"dtype": "f32", "shape": [tiles * per_tile], "values": 1}
    vertex = {"vertex": name, "on": "y", "fields": {"x": "x", "y": "y", "a": 0.5}}
    codelets = ["axpy.cpp"]
    if name == "assembly":
        fields = {"x": "x", "y": "y", "a": 0.5, "pairs": per_tile // 12}
        vertex = {"vertex": "Axpy", "on": "y", "fields": fields}
        codelets = [str(EXAMPLES / "axpy.cpp"), str(EXAMPLES / "axpy.S")]
    step = {"op": "execute", "vertices": [vertex]}
    text = {
        "format": 1,
        "target": {"name": "gc200", "tiles": tiles},
        "codelets": codelets,
        "tensors": {"x": tensor, "y": tensor},
        "steps": [{"op": "repeat", "count": repeats, "steps": [step]}],
    }
    path = folder / f"{tiles}-{repeats}.json"
    path.write_text(json.dumps(text))
    return str(path)


def benchmark(tilesim: str, folder: Path) -> None:
    compiler = os.environ.setdefault("CXX", "g++").split()
    os.environ["TILESIM_CACHE"] = str(folder / "cache")
    (folder / "axpy.cpp").write_text(CODELET)
    (folder / "native.cpp").write_text(NATIVE)

    def native(name: str, flags: str) -> Callable[[int], list[str]]:
        binary = str(folder / name)
        source = str(folder / "native.cpp")
        subprocess.run([*compiler, *flags.split(), source, "-o", binary], check=True)
        return lambda repeats: [binary, str(TILES), str(PER_TILE), str(repeats)]

    def ours(*options: str, name: str = "Axpy") -> Callable[[int], list[str]]:
        return lambda n: [tilesim, "run", program(folder, TILES, PER_TILE, n, name), *options]

    small = [tilesim, "run", program(folder, 1, 8, 1)]
    print(f"first run, empty cache     {seconds(small, 1):6.2f} s")
    (folder / "axpy.cpp").write_text(CODELET + "// edited\n")
    print(f"first run after an edit    {seconds(small, 1):6.2f} s")
    print(f"cached run                 {seconds(small, 10) * 1e3:6.1f} ms")

    small = [tilesim, "run", program(folder, 1, 12, 1, "assembly")]
    print(f"first run of assembly      {seconds(small, 1):6.2f} s")
    print(f"cached run of assembly     {seconds(small, 10) * 1e3:6.1f} ms")

    best = rate(native("best", "-O3 -march=native -ffp-contract=off"), 500)
    scalar = rate(native("scalar", "-O2 -fno-tree-vectorize -ffp-contract=off"), 200)
    one = rate(ours("--threads", "1"), 500)
    every = rate(ours(), 500)
    checked = rate(ours("--threads", "1", "--check"), 10)
    shared = rate(ours("--threads", "1", "--check", name="SharedAxpy"), 10)
    assembly = rate(ours("--threads", "1", name="assembly"), 100)
    parallel = rate(ours(name="assembly"), 100)
    followed = rate(ours("--threads", "1", "--check", name="assembly"), 2)
    for name, value, comparison in [
        ("native, -O3 -march=native", best, ""),
        ("native, unvectorised", scalar, ""),
        ("tilesim, 1 thread", one, f"{one / best:.2f}x native"),
        (f"tilesim, {os.cpu_count()} threads", every, f"{every / one:.2f}x one thread"),
        ("tilesim --check, 1 thread", checked, f"{scalar / checked:.1f}x slower than unvectorised"),
        ("the same, six workers", shared, f"{scalar / shared:.1f}x slower than unvectorised"),
        ("assembly, 1 thread", assembly, f"{scalar / assembly:.1f}x slower than unvectorised"),
        (f"assembly, {os.cpu_count()} threads", parallel, f"{parallel / assembly:.2f}x one thread"),
        ("assembly --check, 1 thread", followed, f"{scalar / followed:.0f}x slower"),
    ]:
        print(f"{name:26} {value / 1e6:6.0f} M elements/s  {comparison}")


if __name__ == "__main__":
    built = Path(__file__).parent.parent / "target/release/tilesim"
    with tempfile.TemporaryDirectory() as scratch:
        benchmark(sys.argv[1] if len(sys.argv) > 1 else str(built), Path(scratch))
