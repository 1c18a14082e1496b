#!/usr/bin/env python3
"""Times the Python package beside the command and NumPy, in one run.

    pip install '.[dask]' && python3 tools/bench_python.py

Each rate is the best of several rounds' medians, and the rounds take turns, so that a busy moment
on the machine favours nobody. The command is the one that the package installs.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client
from numpy.typing import NDArray

import tilesim
import tilesim.dask

CHIP = 72_351_744
COMMAND = str(Path(sysconfig.get_path("scripts")) / "tilesim")
SCALE = """
#include <poplar/Vertex.hpp>
struct Scale : poplar::Vertex {
  poplar::Input<poplar::Vector<float>> in;
  poplar::Output<poplar::Vector<float>> out;
  float by;
  void compute() { for (unsigned i = 0; i < in.size(); ++i) out[i] = in[i] * by; }
};
"""


def row(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


def median_seconds(work: Callable[[], object]) -> float:
    work()
    times: list[float] = []
    while len(times) < 5 or sum(times) < 0.7:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def best_of(rounds: int, *timers: Callable[[], float]) -> list[float]:
    times = [[timer() for timer in timers] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def peak_bytes() -> int:
    # Unlike `getrusage`, this leaves out what the parent had when it started this process.
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def command_seconds(generator: str) -> float:
    flags = f"--size {CHIP} --seed 1,2 --threads 1 --backend simd --json".split()
    result = json.loads(subprocess.check_output([COMMAND, "bench", generator, *flags]))
    return CHIP / float(result["elements_per_second"])


def generators(rounds: int) -> None:
    out, peer = np.ones(CHIP, np.float32), np.random.default_rng(1)
    peers: dict[str, Any] = {"uniform": peer.random, "normal": peer.standard_normal}
    for name, theirs in peers.items():
        ours = partial(getattr(tilesim.random, name), seed=(1, 2), threads=1, backend="simd")
        python, command, numpy = best_of(
            rounds,
            partial(median_seconds, partial(ours, out=out)),
            partial(command_seconds, name),
            partial(median_seconds, partial(theirs, dtype=np.float32, out=out)),
        )
        row(
            f"`{name}(out=)` on one thread",
            f"{CHIP / python / 1e9:.2f} G elements/s: {command / python:.2f}× `tilesim bench`, "
            f"{numpy / python:.1f}× NumPy",
        )


def reading(rounds: int) -> None:
    """It must come first, since it measures by the process's peak memory."""
    graph = tilesim.Graph()
    x = graph.poprand.uniform(out=graph.tensor("x", np.float32, CHIP))
    engine = tilesim.Engine(graph)
    engine.run()
    before = peak_bytes()
    out = engine.read(x)
    copies = (peak_bytes() - before) / out.nbytes
    read, copy = best_of(
        rounds,
        partial(median_seconds, partial(engine.read, x, out)),
        partial(median_seconds, partial(np.copyto, out, out.copy())),
    )
    row("`read` of 289 MB", f"the memory of {copies:.2f} copies, and the time of {read / copy:.2f}")


def vertex(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "scale.cpp")
        source.write_text(SCALE)
        scale = tilesim.Codelets(source)["Scale"]
    fields: dict[str, Any] = {"in": np.arange(64, dtype=np.float32), "by": 2}
    run = partial(scale.run, fields, {"out": 64}, seed=(1, 2))
    (seconds,) = best_of(rounds, partial(median_seconds, run))
    row("a checked `run` of a vertex over 64 elements", f"{seconds * 1e3:.2f} ms")


def import_seconds() -> float:
    script = "import numpy, time; t = time.time(); import tilesim; print(time.time() - t)"
    return float(subprocess.check_output([sys.executable, "-c", script]))


def importing(rounds: int) -> None:
    seconds = statistics.median(import_seconds() for _ in range(3 * rounds))
    row("`import tilesim`, after NumPy", f"{seconds * 1e3:.0f} ms")


def digest(chunk: NDArray[Any]) -> NDArray[Any]:
    return np.array([hashlib.sha256(chunk.data).hexdigest()], object)


def commands_digests(ipus: int, lengths: list[int]) -> list[str]:
    flags = f"--size {ipus * CHIP} --ipus {ipus} --seed 1,2 -o /dev/stdout".split()
    with subprocess.Popen([COMMAND, "dump", "normal", *flags], stdout=subprocess.PIPE) as dump:
        assert dump.stdout
        return [hashlib.sha256(dump.stdout.read(4 * length)).hexdigest() for length in lengths]


def pod(ipus: int) -> None:
    lazy = tilesim.dask.normal(ipus * CHIP, ipus=ipus, seed=(1, 2))
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=2, memory_limit="2GB", **settings) as client:
        client.run(tilesim.dask.normal)  # The workers' imports are not timed.
        start = time.perf_counter()
        total = lazy.sum(dtype=np.float64).compute()
        seconds = time.perf_counter() - start
        peak = max(client.run(peak_bytes).values())
        digests = lazy.map_blocks(digest, chunks=(1,), dtype=object).compute()
    same = sum(digests == commands_digests(ipus, lazy.chunks[0]))
    row(
        f"the sum of {ipus} IPUs' tensor, {lazy.nbytes / 1e9:.1f} GB, on two workers of 2 GB",
        f"{total} in {seconds:.1f} s, with at most {peak / 1e6:.0f} MB in a worker; "
        f"{same} of {len(digests)} chunks have the command's bits",
    )
    if same != len(digests):
        raise SystemExit("some chunks differ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--ipus", type=int, default=32, help="for Dask, which 0 leaves out")
    options = parser.parse_args()
    print(f"Python {sys.version.split()[0]}, NumPy {np.__version__}\n\n| | |\n| --- | --- |")
    for measure in (reading, generators, vertex, importing):
        measure(options.rounds)
    if options.ipus:
        pod(options.ipus)


if __name__ == "__main__":
    main()
