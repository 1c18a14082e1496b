#!/usr/bin/env python3
"""Times tilesim's OpenCL back end beside cuRAND's Philox and PyTorch, on one GPU in one run.

Every contender seeds a generator and fills device memory that is already allocated. Several
repetitions are queued for each wait, the host's clock is read around them, and the median counts.
It needs an NVIDIA GPU, PyTorch and libcurand.
"""

import argparse
import ctypes
import json
import statistics
import subprocess
import time
from collections.abc import Callable

import torch  # type: ignore[import-not-found]

PHILOX4_32_10 = 161  # CURAND_RNG_PSEUDO_PHILOX4_32_10
QUEUED = 32
SAMPLES = 25

Fill = Callable[[], object]


class Curand:
    """cuRAND's host interface, from the library that PyTorch has loaded."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libcurand.so.10")
        self.generator = ctypes.c_void_p()
        self.call("CreateGenerator", ctypes.byref(self.generator), PHILOX4_32_10)

    def call(self, name: str, *arguments: object) -> None:
        status = getattr(self.library, "curand" + name)(*arguments)
        if status != 0:
            raise RuntimeError(f"curand{name} failed with status {status}")

    def fill(self, name: str, out: torch.Tensor, seeded: bool, *parameters: float) -> Fill:
        place = (ctypes.c_void_p(out.data_ptr()), ctypes.c_size_t(out.numel()))

        def run() -> None:
            if seeded:
                self.call("SetPseudoRandomGeneratorSeed", self.generator, ctypes.c_ulonglong(1))
            self.call(name, self.generator, *place, *map(ctypes.c_float, parameters))

        return run


def rate(fill: Fill, size: int) -> float:
    """The median number of elements a second."""
    seconds = []
    for _ in range(SAMPLES):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(QUEUED):
            fill()
        torch.cuda.synchronize()
        seconds.append((time.perf_counter() - start) / QUEUED)
    return size / statistics.median(seconds)


def tilesim_rate(command: str, op: str, dtype: str, size: int) -> float:
    """The rate on the GPU, once its digest is known to be that of the CPU's result."""

    def bench(backend: str) -> dict[str, str]:
        options = ["--size", str(size), "--dtype", dtype, "--seed", "1,2", "--backend", backend]
        # Dropout's two tensors do not fit one IPU.
        options += ["--keep", "0.5", "--ipus", "2"] if op == "dropout" else []
        output = subprocess.check_output([command, "bench", op, *options, "--json"])
        result: dict[str, str] = json.loads(output)
        return result

    gpu = bench("opencl")
    if gpu["backend"] != "opencl" or gpu["sha256"] != bench("simd")["sha256"]:
        raise RuntimeError(f"{op} {dtype} did not give the CPU's bits on OpenCL: {gpu}")
    return float(gpu["elements_per_second"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tilesim", default="target/release/tilesim", help="the command to time")
    parser.add_argument("--size", type=int, default=1 << 27, help="elements in the tensor")
    arguments = parser.parse_args()
    size = arguments.size

    f32 = torch.empty(size, dtype=torch.float32, device="cuda")
    f16 = torch.empty(size, dtype=torch.float16, device="cuda")
    curand = Curand()

    def philox(name: str, *parameters: float) -> float:
        # Seeding may make cuRAND set its state up again; it gets the better of the two figures.
        return max(
            rate(curand.fill(name, f32, seeded, *parameters), size) for seeded in (True, False)
        )

    ones = torch.ones(size, device="cuda")

    def dropout() -> float:
        return rate(lambda: torch.nn.functional.dropout(ones, 0.5), size)

    def truncated() -> float:
        return rate(lambda: torch.nn.init.trunc_normal_(f32), size)

    cases: list[tuple[str, str, str, Callable[[], float]]] = [
        ("uniform", "f32", "cuRAND Philox", lambda: philox("GenerateUniform")),
        ("normal", "f32", "cuRAND Philox", lambda: philox("GenerateNormal", 0.0, 1.0)),
        ("uniform", "f16", "PyTorch", lambda: rate(f16.uniform_, size)),
        ("dropout", "f32", "PyTorch", dropout),
        ("truncated-normal", "f32", "PyTorch", truncated),
    ]
    print(f"{torch.cuda.get_device_name()}, {size} elements, in G elements a second")
    print(f"a constant f32 fill: {rate(lambda: f32.fill_(0.3), size) / 1e9:.0f}")
    for op, dtype, peer, peer_rate in cases:
        theirs, ours = peer_rate(), tilesim_rate(arguments.tilesim, op, dtype, size)
        print(
            f"{op} {dtype}: tilesim {ours / 1e9:.0f}, {peer} {theirs / 1e9:.0f}, "
            f"ratio {ours / theirs:.2f}"
        )


if __name__ == "__main__":
    main()
