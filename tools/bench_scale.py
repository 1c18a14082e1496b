#!/usr/bin/env python3
"""Measures the time and peak memory of whole commands: one IPU against ten, and refusals."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ONE_IPU = 72_351_744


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tilesim", type=Path, default=ROOT / "target/release/tilesim")
    tilesim = str(parser.parse_args().tilesim.resolve())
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


if __name__ == "__main__":
    main()
