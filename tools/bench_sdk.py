#!/usr/bin/env python3
"""Times Poplar host programs: their calls, their compiling, and a stencil beside its program file.

Usage: tools/bench_sdk.py [TILESIM]     (target/release/tilesim by default)

Everything runs on one core. A step's time is that of a long run less a short one. Each time is the
least of a few tries.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# As in `bench_sdk.cpp`.
BLOCKS, SHAPE = [23, 8, 8], [186, 162, 162]
SHORT, LONG = 2, 202


def shell(script: str) -> None:
    subprocess.run(["sh", "-ec", f". sdk/enable.sh; {script}"], check=True)


def seconds(script: str, tries: int = 3) -> float:
    times = []
    for _ in range(tries):
        start = time.perf_counter()
        shell(script)
        times.append(time.perf_counter() - start)
    return min(times)


def heat_program(steps: int) -> str:
    """The example, on a whole chip and with its start from a file."""
    program = json.loads((ROOT / "examples/heat.json").read_text())
    del program["target"]
    program["tensors"]["a"].update(shape=SHAPE, blocks=BLOCKS, file="start.bin")
    program["tensors"]["b"].update(shape=SHAPE)
    _, copy, loop = program["steps"]
    program["steps"] = [copy, {**loop, "count": steps // 2}]
    return json.dumps(program)


def heat() -> None:
    shell(f"./tilesim dump uniform --shape {','.join(map(str, SHAPE))} --seed 1,2 -o start.bin")
    host, file = {}, {}
    for steps in (SHORT, LONG):
        Path("heat.json").write_text(heat_program(steps))
        host[steps] = seconds(f"TILESIM_THREADS=1 ./bench {steps}")
        file[steps] = seconds("./tilesim run heat.json --threads 1 --output a=file.bin")
    if Path("host.bin").read_bytes() != Path("file.bin").read_bytes():
        sys.exit("the stencil's results differ")
    host_step, file_step = ((runs[LONG] - runs[SHORT]) / (LONG - SHORT) for runs in (host, file))
    for name, ours, peer in [
        ("a step", host_step, file_step),
        (f"{SHORT} steps, whole command", host[SHORT], file[SHORT]),
        (f"{LONG} steps, whole command", host[LONG], file[LONG]),
    ]:
        print(f"heat, {name}: {ours:.4f} s; program file {peer:.4f} s; {ours / peer:.2f} x")


def main(tilesim: Path) -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    Path("tilesim").symlink_to(tilesim)
    for name in ("tools/bench_sdk.cpp", "examples/heat.cpp", "tests/sdk/small.cpp"):
        shutil.copy(ROOT / name, ".")
    subprocess.run(["./tilesim", "sdk", "sdk"], check=True, stdout=subprocess.DEVNULL)
    shell("g++ -O2 bench_sdk.cpp -lpoplar -o bench; ./bench")
    print(f"compiling and linking a small host file: {seconds('g++ small.cpp -lpoplar'):.1f} s")
    heat()


if __name__ == "__main__":
    command = Path(sys.argv[1] if sys.argv[1:] else ROOT / "target/release/tilesim").resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(command)
