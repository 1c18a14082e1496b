#!/usr/bin/env python3
"""Times tilesim's math operations and casts beside NumPy, each on one thread, in one run.

Both sides write to memory that is already allocated and touched. tilesim's figure is the difference
between a program that repeats the step and one that runs it once, which leaves out the set-up.
The best of several rounds counts.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

# OpenBLAS reads these as it loads. A forced core type could hold it back.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np

SIDE = 4096
TILES = 1472
Json = dict[str, Any]


@dataclass
class Case:
    """A step over `a` and `b`, and the NumPy function that takes `a`, `b` and `out`."""

    name: str
    step: Json
    peer: Callable[[Any, Any, Any], object]
    target: float | None = None
    shape: tuple[int, ...] = (SIDE, SIDE)
    dtype: str = "f32"
    b_shape: tuple[int, ...] | None = None
    out_shape: tuple[int, ...] | None = None
    out_dtype: str | None = None

    def tensors(self) -> Json:
        return {
            "a": {"dtype": self.dtype, "shape": self.shape},
            "b": {"dtype": self.dtype, "shape": self.b_shape or self.shape},
            "out": {"dtype": self.out_dtype or self.dtype, "shape": self.out_shape or self.shape},
        }


def unary(op: str, function: Any, target: float | None = None, **more: Any) -> Case:
    step = {"op": op, "x": "a", **more.pop("keys", {})}
    return Case(more.pop("name", op), step, lambda a, _, out: function(a, out=out), target, **more)


def binary(op: str, function: Any, target: float | None = None, **more: Any) -> Case:
    step = {"op": op, "a": "a", "b": "b"}
    return Case(
        more.pop("name", op), step, lambda a, b, out: function(a, b, out=out), target, **more
    )


def along(op: str, axis: int, target: float | None = None, **more: Any) -> Case:
    keys = {"axis": axis} if op == "argmax" else {"axes": [axis]}
    return unary(
        op,
        lambda a, out: getattr(a, op)(axis),
        target,
        name=f"{op}, axis {axis}",
        keys=keys,
        out_shape=(SIDE,),
        **more,
    )


def convert(a: Any, out: Any) -> None:
    np.copyto(out, a, casting="unsafe")


CASES = [
    binary("add", np.add, 0.8),
    binary("mul", np.multiply, 0.8),
    along("sum", 0, 0.8),
    unary("exp", np.exp, 0.5),
    unary("tanh", np.tanh, 0.5),
    unary("cast", convert, 3, name="f32 to f16", out_dtype="f16"),
    binary("mat_mul", np.matmul, 0.4, name="mat_mul 1024", shape=(1024, 1024)),
    binary("add", np.add, name="add a row", b_shape=(SIDE,)),
    along("sum", 1),
    along("argmax", 1, out_dtype="i32"),
    unary("log", np.log, 0.6),
    unary("sin", np.sin, 0.3),
    binary("pow", np.power, 0.4),
    unary("cast", convert, name="f32 to i32", out_dtype="i32"),
    unary("cast", convert, name="stochastic", out_dtype="f16", keys={"rounding": "stochastic"}),
    binary("add", np.add, name="add f16", dtype="f16"),
    binary("mat_mul", np.matmul, name="mat_mul f16 256", shape=(256, 256), dtype="f16"),
]


@dataclass
class Tilesim:
    command: str
    rounds: int
    options: list[str]

    def seconds(self, tensors: Json, steps: list[Json], count: int, *options: str) -> float:
        """The time of one pass through `steps`, once `a` and `b` are filled."""
        fill = [{"op": "poprand.uniform", "min": 0.5, "max": 2, "out": name} for name in "ab"]

        def best(count: int) -> float:
            repeat = {"op": "repeat", "count": count, "steps": steps}
            program = {"format": 1, "tensors": tensors, "steps": [*fill, repeat]}
            return min(self.run(program, options) for _ in range(self.rounds))

        return (best(1 + count) - best(1)) / count

    def run(self, program: Json, options: tuple[str, ...]) -> float:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "program.json")
            path.write_text(json.dumps(program))
            command = [self.command, "run", str(path), "--time", "--threads", "1"]
            command += options or self.options
            ran = subprocess.run(command, capture_output=True, text=True, check=False)
        found = re.search(r"ran in (\S+) s", ran.stderr)
        if ran.returncode != 0 or not found:
            raise SystemExit(ran.stderr)
        return float(found[1])


def numpy_seconds(case: Case, rounds: int) -> float:
    types = {"f16": np.float16, "f32": np.float32, "i32": np.int32}
    random = np.random.default_rng(1)
    a, b, out = (
        (0.5 + 1.5 * random.random(tensor["shape"], np.float32)).astype(types[tensor["dtype"]])
        for tensor in case.tensors().values()
    )

    def once() -> float:
        start = time.perf_counter()
        case.peer(a, b, out)
        return time.perf_counter() - start

    return min(once() for _ in range(3 * rounds))


def against_numpy(tilesim: Tilesim, case: Case) -> str:
    ours = tilesim.seconds(case.tensors(), [{**case.step, "out": "out"}], 10)
    theirs = numpy_seconds(case, tilesim.rounds)
    target = f"  (target {case.target}×)" if case.target else ""
    return f"{ours * 1e3:8.2f} ms, NumPy {theirs * 1e3:8.2f} ms: {theirs / ours:5.2f}×{target}"


def small_sets(tilesim: Tilesim, out: str) -> str:
    tensors = {name: {"dtype": "f32", "shape": [32 * TILES]} for name in ("a", "b", "out")}
    seconds = tilesim.seconds(tensors, [{"op": "add", "a": "a", "b": "b", "out": out}], 10_000)
    return f"{seconds / TILES * 1e9:8.1f} ns a vertex  (target 100)"


def checking(tilesim: Tilesim) -> str:
    tensors = {name: {"dtype": "f32", "shape": [512, 512]} for name in ("a", "b", "out")}
    tensors["sums"] = {"dtype": "f32", "shape": [512]}
    tensors["half"] = {"dtype": "f16", "shape": [512, 512]}
    steps: list[Json] = [
        {"op": "add", "a": "a", "b": "b", "out": "out"},
        {"op": "sum", "x": "out", "axes": [0], "out": "sums"},
        {"op": "cast", "x": "out", "out": "half"},
        {"op": "mat_mul", "a": "a[0:1]", "b": "b", "out": "out[0:1]"},
    ]
    checked = tilesim.seconds(tensors, steps, 5, "--check")
    plain = tilesim.seconds(tensors, steps, 5, "--backend", "reference")
    times = f"{checked * 1e3:8.2f} ms, reference {plain * 1e3:.2f} ms"
    return f"{times}: {checked / plain:.2f}× as long  (target 5×)"


def benchmarks(tilesim: Tilesim) -> Iterator[tuple[str, Callable[[], str]]]:
    for case in CASES:
        yield case.name, partial(against_numpy, tilesim, case)
    yield "small sets", partial(small_sets, tilesim, "out")
    yield "small sets in place", partial(small_sets, tilesim, "a")
    yield "--check", partial(checking, tilesim)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tilesim", default="target/release/tilesim", help="the command to time")
    parser.add_argument("--backend", default="simd", help="the back end to time")
    parser.add_argument("--rounds", type=int, default=3, help="measurements of each figure")
    parser.add_argument("--only", default="", help="a regular expression for the names to run")
    arguments = parser.parse_args()
    tilesim = Tilesim(arguments.tilesim, arguments.rounds, ["--backend", arguments.backend])
    print(f"NumPy {np.__version__}; f32 {SIDE} × {SIDE} unless named otherwise")
    for name, measure in benchmarks(tilesim):
        if re.search(arguments.only, name):
            print(f"{name:20}{measure()}", flush=True)


if __name__ == "__main__":
    main()
