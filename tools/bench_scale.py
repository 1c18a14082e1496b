#!/usr/bin/env python3
"""Measures the time and peak memory of whole commands: one IPU against ten, refusals, and
programs that grow tenfold in one respect."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ONE_IPU = 72_351_744
TILES = 1472
SCALE = """#include <poplar/Vertex.hpp>
struct Scale : poplar::Vertex {
  poplar::InOut<poplar::Vector<float>> x;
  float by;
  void compute() { for (float &value : x) value *= by; }
};
"""

Program = dict[str, object]


def measure(command: list[str], folder: str, status: int) -> tuple[float, float]:
    """The least seconds and the most megabytes of three runs."""
    times, peaks = [], []
    for _ in range(3):
        start = time.perf_counter()
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet)
        _, ended, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - start)
        peaks.append(usage.ru_maxrss * 1024 / 1e6)
        process.returncode = os.waitstatus_to_exitcode(ended)
        if process.returncode != status:
            raise RuntimeError(f"{command} ended with {process.returncode}")
    return min(times), max(peaks)


def program(ipus: int) -> str:
    tensor = {"dtype": "f32", "shape": [ipus * 4096, 4096]}
    tensors = {"x": tensor, "y": tensor, "total": {"dtype": "f32", "shape": [4096]}}
    steps = [
        {"op": "poprand.normal", "seed": 1, "out": "x"},
        {"op": "mul", "a": "x", "b": "x", "out": "y"},
        {"op": "sum", "x": "y", "axes": [0], "out": "total"},
    ]
    return json.dumps({"target": {"ipus": ipus}, "tensors": tensors, "steps": steps})


def ones(*shape: int, **keys: object) -> dict[str, object]:
    return {"dtype": "f32", "shape": shape, "values": 1, **keys}


def many_steps(count: int) -> Program:
    tensors = {"x": ones(32 * TILES), "y": ones(32 * TILES)}
    return {"tensors": tensors, "steps": [{"op": "add", "a": "y", "b": "x", "out": "y"}] * count}


def many_cpp_steps(count: int) -> Program:
    vertex = {"vertex": "Scale", "on": "x", "fields": {"x": "x", "by": 1}}
    steps = [{"op": "execute", "vertices": [vertex]}] * count
    return {"codelets": ["scale.cpp"], "tensors": {"x": ones(32 * TILES)}, "steps": steps}


def many_tensors(count: int) -> Program:
    tensors = {f"t{n}": ones(8, tile=n % TILES) for n in range(count)}
    vertices = [
        {"vertex": "Scale", "tile": n % TILES, "fields": {"x": f"t{n}", "by": 2}}
        for n in range(count)
    ]
    steps = [{"op": "execute", "vertices": vertices}]
    return {"codelets": ["scale.cpp"], "tensors": tensors, "steps": steps}


def many_regions(count: int) -> Program:
    x = ones(4 * count, regions=[[n % TILES, 4 * n, 4 * n + 4] for n in range(count)])
    return {"tensors": {"x": x}, "steps": [{"op": "negate", "x": "x", "out": "x"}]}


def many_values(count: int) -> Program:
    return {"tensors": {"x": ones(count, values=[n / 8 for n in range(count)])}}


def transposed_output(count: int) -> Program:
    side = round(count**0.5)
    tensors = {"x": ones(side, side), "y": ones(side, side)}
    views = {"t": {"of": "y", "transpose": [1, 0]}}
    return {"tensors": tensors, "views": views, "steps": [{"op": "negate", "x": "x", "out": "t"}]}


GROWING: dict[str, tuple[Callable[[int], Program], int]] = {
    "steps over 1,472 tiles": (many_steps, 300),
    "C++ steps over 1,472 tiles": (many_cpp_steps, 300),
    "tensors, each with a C++ vertex": (many_tensors, 10_000),
    "regions": (many_regions, 300_000),
    "inline values": (many_values, 1_000_000),
    "elements of a transposed output": (transposed_output, 4_000_000),
}


def growth(tilesim: str, folder: str) -> None:
    Path(folder, "scale.cpp").write_text(SCALE)
    print("\n| what grows tenfold | from | seconds | peak MB |\n| --- | --- | --- | --- |")
    for name, (_, count) in GROWING.items():
        figures = []
        for size in (count, 10 * count):
            # A child inherits its parent's peak memory, so another process makes the program.
            with Path(folder, "growing.json").open("w") as file:
                write = [sys.executable, __file__, "--write", name, str(size)]
                subprocess.run(write, stdout=file, check=True)
            figures.append(measure([tilesim, "run", "growing.json", "--threads", "1"], folder, 0))
        (time_1, peak_1), (time_10, peak_10) = figures
        print(
            f"| {name} | {count:,} | {time_1:.2f} to {time_10:.2f} ({time_10 / time_1:.1f}×) "
            f"| {peak_1:.0f} to {peak_10:.0f} ({peak_10 / peak_1:.1f}×) |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tilesim", type=Path, default=ROOT / "target/release/tilesim")
    parser.add_argument("--write", nargs=2, metavar=("WHAT", "SIZE"), help="print one program")
    arguments = parser.parse_args()
    if arguments.write:
        name, size = arguments.write
        print(json.dumps(GROWING[name][0](int(size))))
        return
    tilesim = str(arguments.tilesim.resolve())
    jobs = [
        ("dump uniform", 0),
        (f"bench uniform --size {ONE_IPU} --seed 1", 0),
        *((f"dump uniform --ipus {n} --size {n * ONE_IPU} --seed 1 -o x.npy", 0) for n in (1, 10)),
        *((f"dump uniform --ipus {n} --size {n * ONE_IPU} --seed 1 -o 0.npy", 0) for n in (1, 10)),
        (f"dump uniform --ipus 256 --size {256 * ONE_IPU} --seed 1 --tile 300000", 0),
        *((f"run ipus-{n}.json", 0) for n in (1, 10)),
        ("dump uniform --ipus 1025", 2),
        (f"dump uniform --size {2**40 + 1}", 2),
        (f"dump uniform --ipus 1024 --size {2**40}", 1),
        ("run huge.json", 2),
        ("run deep.json", 2),
    ]
    with tempfile.TemporaryDirectory() as folder:
        for ipus in (1, 10):
            Path(folder, f"ipus-{ipus}.json").write_text(program(ipus))
        Path(folder, "0.npy").symlink_to(os.devnull)
        Path(folder, "deep.json").write_text("[" * 1_000_000)
        with Path(folder, "huge.json").open("wb") as huge:
            huge.truncate(1 << 30)
        print("| command | exit status | seconds | peak MB |\n| --- | --- | --- | --- |")
        for line, status in jobs:
            seconds, megabytes = measure([tilesim, *line.split()], folder, status)
            print(f"| `{line}` | {status} | {seconds:.3f} | {megabytes:.0f} |")
        growth(tilesim, folder)


if __name__ == "__main__":
    main()
