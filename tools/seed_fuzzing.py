#!/usr/bin/env python3
"""Writes starting inputs for the fuzz targets, from the examples and the vectors."""

import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent

# The fuzz target compiles no C++, so the example with these keys never runs there.
BLOCKS = {
    "target": {"tiles": 4},
    "tensors": {
        "y": {"dtype": "f32", "shape": [16], "like": "inside.T"},
        "x": {"dtype": "f32", "shape": [6, 6], "blocks": [2, 2], "border": 1},
        "key": {"dtype": "u32", "shape": [2], "values": [1, 2]},
    },
    "views": {"inside": {"of": "x[1:-1, 1:-1]"}},
    "steps": [
        {"op": "poprand.uniform", "seed": "key", "out": "x"},
        {"op": "add", "a": "inside", "b": "x[:4, 2:]", "out": "y.reshape(4, -1)"},
    ],
}


def cases() -> Iterator[str]:
    for path in sorted(ROOT.glob("tests/vectors/*.jsonl")):
        yield from (line for line in path.read_text().splitlines() if len(line) < 1500)


def programs() -> Iterator[str]:
    """The examples, and each small case with inputs as a program of one step."""
    yield from (path.read_text() for path in sorted(ROOT.glob("examples/*.json")))
    yield json.dumps(BLOCKS)
    for case in map(json.loads, cases()):
        if "out" in case.get("expect", {}) and "inputs" in case:
            out = {key: case["expect"]["out"][key] for key in ("dtype", "shape")}
            tensors = {**case["inputs"], "out": out}
            step = {"op": case["op"], **case.get("args", {}), **{name: name for name in tensors}}
            yield json.dumps({"target": {"tiles": 3}, "tensors": tensors, "steps": [step]})


def tensor_files() -> Iterator[bytes]:
    """The first byte picks the format: npy, npz, csv, json or bin, plus 5 to ask for a type."""
    for dtype in ("<f4", ">f8", "<i8", "<f2", "?"):
        values = np.arange(6).reshape(3, 2).T.astype(dtype)
        npy, npz = io.BytesIO(), io.BytesIO()
        np.save(npy, values)
        np.savez_compressed(npz, x=values)
        texts = [b"a;b;c\r\n1,5;2;nan\n4;5;6e1\n", json.dumps(values.tolist()).encode()]
        for choice, content in enumerate(
            [npy.getvalue(), npz.getvalue(), *texts, values.tobytes()]
        ):
            yield from (bytes([choice + 5 * asked]) + content for asked in range(4))
    yield b'\x03{"dtype": "f143:-2", "shape": [2], "hex": "40 81"}'


def write(target: str, inputs: Iterable[bytes]) -> None:
    folder = ROOT / "fuzz/corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(content)


if __name__ == "__main__":
    write("program_file", map(str.encode, programs()))
    write("vector_file", map(str.encode, cases()))
    reshapes = [b"x.reshape((6, -1))[1:].T", b"x.transpose(2, 0, 1).flatten()[::7]", b"-1, 10"]
    write("slice", [b"x[1:, ::2][-1]", b"0, 1:3", b"-2:, :, 4", *reshapes])
    write("rewriter", (b"\xff" + path.read_bytes() for path in ROOT.glob("tests/cpp/*.cpp")))
    write("tensor_file", tensor_files())
