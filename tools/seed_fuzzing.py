#!/usr/bin/env python3
"""Writes starting inputs for the fuzz targets, from the examples and the vectors."""

import io
import json
import shutil
import subprocess
import tempfile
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


def safetensors(dtype: str, elements: bytes) -> bytes:
    array = {"dtype": dtype, "shape": [2, 3], "data_offsets": [0, len(elements)]}
    header = json.dumps({"__metadata__": {"format": "pt"}, "x": array}).encode()
    return len(header).to_bytes(8, "little") + header + elements


def tensor_files() -> Iterator[bytes]:
    """The first byte picks npy, npz, csv, json, bin or safetensors, plus 6 to ask for a type."""
    tables = [b"a;b;c\r\n1,5;2;nan\n4;5;6e1\n", b',0,"1\n",2\n0,1,2,3 # a\n,,,\n1,4,5,6\n']
    numbers = np.arange(6).reshape(3, 2).T
    arrays = [numbers.astype(dtype) for dtype in ("<f4", ">f8", "<i8", "<f2", "?", "g")]
    arrays += [numbers.astype("u1").view(dtype) for dtype in ("V1", [("float8_143", "u1")])]
    files = [(2, table) for table in tables] + [(3, json.dumps(numbers.tolist()).encode())]
    for array in arrays:
        npy, npz = io.BytesIO(), io.BytesIO()
        np.save(npy, array)
        np.savez_compressed(npz, x=array)
        files += [(0, npy.getvalue()), (1, npz.getvalue()), (4, array.tobytes())]
    for name, size in {"F32": 4, "BF16": 2, "BOOL": 1, "F8_E4M3": 1, "F8_E4M3FNUZ": 1}.items():
        files.append((5, safetensors(name, bytes(range(6 * size)))))
    for choice, content in files:
        yield from (bytes([choice + 6 * asked]) + content for asked in range(5))
    yield b'\x03{"dtype": "f143:-2", "shape": [2], "hex": "40 81"}'


def assembly() -> Iterator[bytes]:
    """Each paragraph of the tests' assembly, and some macros, operands and links."""
    for path in sorted(ROOT.glob("tests/cpp/*.S")):
        yield from (b".globl e; e:\n" + part for part in path.read_bytes().split(b"\n\n"))
    yield b".macro M a b=2 c:vararg; .rept \\b; \\c; .endr; .endm; M 1,,nop; .if . - 1f; .endif; 1:"
    yield b"rpt %[p], 0; {ld64step %[x], $mzero, %1+=, %2; f32v2add %0, $a0:B, %0}; l%=: bri l%="
    yield b".globl e; e: call $lr, f; .data; .int e + 4\n\f\n.weak f; f: ldconst $a0, 1.5h"


def sdk_files() -> Iterator[bytes]:
    """The bodies of a `.gp` file and a stored executable, which the built command must make."""
    script = """
        "$0" sdk sdk; . sdk/enable.sh
        popc -Iinclude -DFACTOR=2 scale.cpp -o scale.gp
        g++ api.cpp -lpoplar -o api; ./api store
    """
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "tests/sdk", folder, dirs_exist_ok=True)
        subprocess.run(["sh", "-ec", script, ROOT / "target/debug/tilesim"], cwd=folder, check=True)
        for name in ("scale.gp", "stored"):
            yield Path(folder, name).read_bytes().split(b"\n", 2)[2]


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
    write("assembler", assembly())
    write("sdk_file", sdk_files())
