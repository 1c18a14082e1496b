#!/usr/bin/env python3
"""Times tilesim's generators beside Intel MKL, NumPy and memset, on one core, in one run.

    pip install numpy mkl
    cargo build --release && python3 tools/bench_random.py

Everything writes to memory that is already allocated. Each figure is the best of several rounds'
medians, and the rounds take turns, so that a busy moment on the machine favours nobody.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
SFMT19937 = 13 << 20
GAUSSIAN_METHODS = {"Box-Muller": 0, "Box-Muller 2": 1, "ICDF": 2}
MKL_UNIFORM = "MKL uniform f32"
MKL_NORMAL = "MKL normal f32"
NUMPY_UNIFORM = "NumPy uniform f32"


@dataclass(frozen=True)
class Case:
    """A `tilesim bench` command line, and another case or the peers to compare it with."""

    arguments: str
    peer: str = ""


CASES = [
    Case("uniform", MKL_UNIFORM),
    Case("uniform --min -0.3 --max 0.7", MKL_UNIFORM),
    Case("normal", MKL_NORMAL),
    Case("uniform --dtype f16", "uniform"),
    Case("uniform --dtype f16 --min -1.5 --max 1.5", "uniform"),
    Case("normal --dtype f16", "normal"),
    Case("normal --dtype f16 --std-dev 0.02", "normal"),
    Case("uniform --dtype i32 --min 0 --max 999", "MKL uniform i32"),
    Case("bernoulli --dtype i32", "MKL Bernoulli i32"),
    Case("bernoulli --dtype f16"),
    Case("dropout"),
    Case("dropout --dtype f16"),
    Case("truncated-normal", "normal"),
    Case("log-uniform"),
    Case("uniform --profile model", MKL_UNIFORM),
    Case("table", MKL_UNIFORM),
    Case("hash", MKL_UNIFORM),
    Case("buffer", NUMPY_UNIFORM),
    Case("buffer --call relative_unit --buffer-size 72351744", NUMPY_UNIFORM),
    Case("buffer --call relative_unit", NUMPY_UNIFORM),
    Case("uniform --threads 2"),
    Case("normal --threads 2"),
]


def load_mkl(library: str | None) -> ctypes.CDLL:
    os.environ["MKL_THREADING_LAYER"] = "SEQUENTIAL"
    if library:
        return ctypes.CDLL(library)
    files = metadata.files("mkl") or []
    return ctypes.CDLL(next(str(f.locate()) for f in files if f.name.startswith("libmkl_rt.so")))


def peers(size: int, mkl: ctypes.CDLL) -> dict[str, Callable[[], object]]:
    """Functions that each fill `size` elements of four bytes."""
    out = np.ones(size, np.float32)
    stream = ctypes.c_void_p()
    if mkl.vslNewStream(ctypes.byref(stream), SFMT19937, 1) != 0:
        raise RuntimeError("MKL has no SFMT19937 stream")

    def vsl(function: str, method: int, *parameters: object) -> None:
        address = ctypes.c_void_p(out.ctypes.data)
        if getattr(mkl, function)(method, stream, size, address, *parameters) != 0:
            raise RuntimeError(f"{function} failed")

    zero, one = ctypes.c_float(0), ctypes.c_float(1)
    rng = np.random.default_rng(1)
    return {
        "memset": partial(ctypes.memset, out.ctypes.data, 1, out.nbytes),
        MKL_UNIFORM: partial(vsl, "vsRngUniform", 0, zero, one),
        **{
            f"{MKL_NORMAL} ({name})": partial(vsl, "vsRngGaussian", method, zero, one)
            for name, method in GAUSSIAN_METHODS.items()
        },
        "MKL uniform i32": partial(vsl, "viRngUniform", 0, 0, 1000),
        "MKL Bernoulli i32": partial(vsl, "viRngBernoulli", 0, ctypes.c_double(0.5)),
        NUMPY_UNIFORM: partial(rng.random, dtype=np.float32, out=out),
        "NumPy normal f32": partial(rng.standard_normal, dtype=np.float32, out=out),
    }


def peer_rate(fill: Callable[[], object], size: int) -> float:
    fill()
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.5:
        start = time.perf_counter()
        fill()
        times.append(time.perf_counter() - start)
    return size / statistics.median(times)


def tilesim_rate(options: argparse.Namespace, case: Case) -> float:
    arguments = case.arguments.split()
    for flag, value in [("--threads", "1"), ("--seed", "1"), ("--simd", options.simd)]:
        if value and flag not in arguments:
            arguments += [flag, value]
    command = [options.tilesim, "bench", *arguments, "--size", str(options.size)]
    done = subprocess.run([*command, "--backend", "simd", "--json"], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    result = json.loads(done.stdout)
    if result["backend"] != "simd":
        raise RuntimeError(f"`{case.arguments}` ran on {result['backend']}")
    options.simd = result["simd"]
    return float(result["elements_per_second"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tilesim", default=str(ROOT / "target/release/tilesim"))
    parser.add_argument("--size", type=int, default=72_351_744)
    parser.add_argument("--simd", help="a SIMD level other than the widest")
    parser.add_argument("--mkl", metavar="LIBRARY", help="an MKL other than that of the package")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", metavar="CASE", help="such as uniform normal")
    options = parser.parse_args()

    cases = [case for case in CASES if not options.only or case.arguments in options.only]
    wanted = ("memset", *(case.peer for case in cases if case.peer))
    timers: dict[str, Callable[[], float]] = {
        name: partial(peer_rate, fill, options.size)
        for name, fill in peers(options.size, load_mkl(options.mkl)).items()
        if not options.only or name.startswith(wanted)
    }
    peer_names = list(timers)
    timers |= {case.arguments: partial(tilesim_rate, options, case) for case in cases}
    rates = dict.fromkeys(timers, 0.0)
    for _ in range(options.rounds):
        for name, timer in timers.items():
            rates[name] = max(rates[name], timer())

    versions = f"MKL {options.mkl or metadata.version('mkl')}, NumPy {np.__version__}"
    print(f"{options.size:,} elements, {options.simd}, {versions}\n")
    print("| | G elements/s | against |\n| --- | --- | --- |")
    for name in peer_names:
        print(f"| {name} | {rates[name] / 1e9:.2f} | |")
    for case in cases:
        rate, against = rates[case.arguments], ""
        rivals = [name for name in peer_names if case.peer and name.startswith(case.peer)]
        rivals += [case.peer] if case.peer in rates else []
        if rivals:
            best = max(rivals, key=rates.__getitem__)
            against = f"{rate / rates[best]:.2f}× {best}"
        print(f"| `{case.arguments}` | {rate / 1e9:.2f} | {against} |")


if __name__ == "__main__":
    main()
