"""What `tilesim.random` and `tilesim.dask` share: the library's generators, and requests."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter, signature
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _tilesim import native

from ._arguments import Shape, dimensions, keywords, plain
from ._arrays import as_bytes
from ._dtypes import dtype_name
from ._errors import ArgumentError, warn
from ._ops import OPS
from ._progress import Progress
from ._signatures import docstring, library_keys, publish, python_name

GENERATORS = {generator["name"]: generator for generator in json.loads(native.generators())}

# The keywords that every generator has, with their defaults.
MACHINE = {"target": "gc200", "ipus": None, "tiles": None}
BACKEND = {"backend": "auto", "device": None, "threads": None, "simd": None}

_SEED_DOC = """
seed: Two 32-bit words; one word A means (A, 0). By default the state of program load."""
_SHARED_DOC = """
shape: The dimensions, or one length; 128 by default. `size` means the same.
dtype: The type of the elements; float32 by default.
target, ipus, tiles: The machine, as for a `Graph`. The values depend on its tiles.
backend, device, threads, simd: As for an `Engine`. They never change a value."""


@dataclass(frozen=True)
class Request:
    """A random tensor that has not been computed, as the JSON that the extension reads."""

    description: str
    settings: str

    @staticmethod
    def of(generator: str, shape: Shape | None, dtype: Any, keys: dict[str, Any]) -> Request:
        """`keys` has the generator's parameters, and any of `MACHINE` and `BACKEND`."""
        keys = library_keys(keys)
        machine = {name: keys.pop(name, default) for name, default in MACHINE.items()}
        backend = {name: keys.pop(name, default) for name, default in BACKEND.items()}
        if backend["device"] is not None:
            backend["device"] = str(backend["device"])
        for parameter in GENERATORS[generator]["parameters"]:
            if parameter["alias"] in keys and parameter["name"] not in keys:
                keys[parameter["name"]] = keys.pop(parameter["alias"])
        description = keywords(
            generator=generator,
            parameters=plain(keys),
            machine=machine,
            dtype=None if dtype is None else dtype_name(dtype),
            shape=None if shape is None else dimensions(shape),
        )
        return Request(description, keywords(**backend))

    def tensor(self) -> native.RandomTensor:
        return native.RandomTensor(self.description)

    def fill(self, tiles: range, out: NDArray[Any], progress: bool | None = False) -> None:
        """Computes some tiles in a contiguous, aligned array, which holds dropout's input."""
        tensor = self.tensor()
        count = len(range(tiles.start, min(tiles.stop, tensor.tiles_used)))
        with Progress("tiles", count, progress) as tick:
            warnings = tensor.fill((tiles.start, tiles.stop), as_bytes(out), self.settings, tick)
        warn(warnings)


def take_shape(shape: Shape | None, size: Shape | None) -> Shape | None:
    if shape is not None and size is not None:
        raise ArgumentError("`size` means the same as `shape`; give one of them")
    return size if shape is None else shape


def input_type(wanted: Any, own: np.dtype[Any] | None) -> str:
    """The type in which dropout takes an array: by default float32, unless its own is float16."""
    if wanted is not None:
        return dtype_name(wanted)
    return "f16" if own is not None and own.name == "float16" else "f32"


def functions(module: str, generate: Callable[..., Any], doc: str) -> dict[str, Any]:
    """A function for each generator. `generate` takes its name, and all its arguments."""
    return {python_name(name): _function(name, module, generate, doc) for name in GENERATORS}


def _function(name: str, module: str, generate: Callable[..., Any], doc: str) -> Any:
    generator = GENERATORS[name]
    _, shape, *own, _ = signature(generate).parameters.values()
    own = [each for each in own if each.name != "input" or generator["reads_input"]]

    def function(shape: Shape | None = None, **keys: Any) -> Any:
        if keys.get("input") is not None and not generator["reads_input"]:
            raise ArgumentError(f"input: {name} reads no input")
        if isinstance(shape, np.ndarray) and shape.dtype.kind == "f" and generator["reads_input"]:
            raise ArgumentError("the first argument is a shape; give the array as `input=`")
        return generate(name, shape, **keys)

    defaults = {each["name"]: each["default"] for each in generator["parameters"]}
    defaults |= {each.name: each.default for each in own} | MACHINE | BACKEND
    parameters = [Parameter("shape", shape.kind, default=None)]
    for key, default in defaults.items():
        parameters.append(Parameter(python_name(key), Parameter.KEYWORD_ONLY, default=default))

    op = OPS.get(f"poprand.{python_name(name)}")
    summary = f"The tensor of `tilesim dump {name}`" + (f": {op['summary']}." if op else ".")
    text = (
        docstring(summary, generator["parameters"]) + (_SEED_DOC if op else "") + _SHARED_DOC + doc
    )
    if generator["reads_input"]:
        text += "\ninput: The array that it reads, which also gives the shape; ones by default."
    return publish(function, module, python_name(name), text, parameters)
